//! `--view-op-graph`: the IR as a Graphviz graph.

use std::collections::HashMap;
use std::fmt::Display;

use oxlir_ir::pass::{OptionField, Options, Pass, PassContext};
use oxlir_ir::{Block, Body, Module, Op, OpRef, Result, Value, with_stack};

#[derive(Clone)]
struct Style {
    max_label_len: usize,
    attributes: bool,
    result_types: bool,
    data_flow: bool,
    control_flow: bool,
}

impl Options for Style {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![
            OptionField::new(
                "max-label-len",
                "The most characters shown of a type or attribute",
                &mut self.max_label_len,
            ),
            OptionField::new("print-attrs", "Show properties and attributes", &mut self.attributes),
            OptionField::new("print-result-types", "Show the types of results", &mut self.result_types),
            OptionField::new("print-data-flow-edges", "Draw an edge from each value to each use", &mut self.data_flow),
            OptionField::new(
                "print-control-flow-edges",
                "Draw a dashed edge to each op that may run next",
                &mut self.control_flow,
            ),
        ]
    }
}

pub(super) fn pass() -> Pass {
    let style = Style { max_label_len: 20, attributes: true, result_types: true, data_flow: true, control_flow: false };
    Pass::module_with("view-op-graph", style, run)
        .with_title("ViewOpGraph")
        .with_summary("Write the IR to standard error as a Graphviz graph")
}

fn run(module: &mut Module, cx: &mut PassContext<'_>, style: &Style) -> Result<()> {
    let mut graph = Graph { style, nodes: Vec::new(), edges: Vec::new(), numbers: HashMap::new() };
    graph.op(cx.anchor().map_or(module.root(), |anchor| module.top().at(anchor)));
    super::io::report(format_args!("digraph G {{\n{}\n}}", [graph.nodes, graph.edges].concat().join("\n")));
    cx.set_changed(false);
    Ok(())
}

/// What a node stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Op(Op),
    Block(Block),
    Argument(Value),
}

struct Graph<'a> {
    style: &'a Style,
    nodes: Vec<String>,
    /// Written last, because an edge within a cluster would pull both its ends into it.
    edges: Vec<String>,
    /// Ids are unique only within their body.
    numbers: HashMap<(*const Body, Node), usize>,
}

/// The inside of a quoted label, with each line set flush left.
fn label(lines: &[String]) -> String {
    let escape = |line: &String| {
        let line = line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        line.replace(char::is_control, "\u{fffd}") + "\\l"
    };
    lines.iter().map(escape).collect()
}

impl Graph<'_> {
    fn number(&mut self, body: &Body, node: Node) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry((body, node)).or_insert(next)
    }

    fn shortened(&self, item: impl Display) -> String {
        let text = item.to_string();
        match text.char_indices().nth(self.style.max_label_len) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    fn node(&mut self, body: &Body, node: Node, shape: &str, lines: &[String]) {
        let number = self.number(body, node);
        self.nodes.push(format!("  v{number} [label = \"{}\", shape = {shape}];", label(lines)));
    }

    fn edge(&mut self, body: &Body, from: Node, to: Node, attributes: impl Display) {
        let (from, to) = (self.number(body, from), self.number(body, to));
        self.edges.push(format!("  v{from} -> v{to} [{attributes}];"));
    }

    fn cluster(&mut self, body: &Body, node: Node, contents: impl FnOnce(&mut Self)) {
        let number = self.number(body, node);
        self.nodes.push(format!("  subgraph cluster_{number} {{"));
        with_stack(|| contents(self));
        self.nodes.push("  }".into());
    }

    fn describe(&self, op: OpRef<'_>) -> Vec<String> {
        let (body, cx, mut lines) = (op.body, op.cx(), vec![op.name().to_owned()]);
        if self.style.attributes {
            let slots = op.def().properties.iter().zip(body.properties(op.id));
            let properties = slots.filter(|&(slot, &value)| !slot.name.is_empty() && slot.is_notable(cx, value));
            let properties = properties.filter_map(|(slot, &value)| Some((slot.name.into(), value?)));
            let name = |name: oxlir_ir::Attribute| String::from_utf8_lossy(name.as_bytes(cx).unwrap_or_default());
            let all = properties.chain(body.attributes(op.id).iter().map(|entry| (name(entry.name), entry.value)));
            lines.extend(all.map(|(name, value)| format!("{name}: {}", self.shortened(value.display(cx)))));
        }
        if self.style.result_types {
            lines.extend(body.types(op.results()).map(|ty| format!("-> {}", self.shortened(ty.display(cx)))));
        }
        lines
    }

    fn op(&mut self, op: OpRef<'_>) {
        let (node, lines, (inner, regions)) = (Node::Op(op.id), self.describe(op), op.regions());
        if regions.is_empty() {
            self.node(op.body, node, "box", &lines);
        } else {
            self.cluster(op.body, node, |graph| {
                graph.node(op.body, node, "box", &lines);
                regions.iter().flat_map(|&region| inner.blocks(region)).for_each(|&block| graph.block(op, block));
            });
        }
        if self.style.data_flow {
            for (index, &operand) in op.operands().iter().enumerate() {
                let source = op.body.defining_op(operand).map_or(Node::Argument(operand), Node::Op);
                self.edge(op.body, source, node, format_args!("label = \"{index}\""));
            }
        }
        if self.style.control_flow {
            let branches = op.body.successors(op.id).iter().filter_map(|&block| op.body.first_op(block));
            for next in op.body.next_op(op.id).into_iter().chain(branches) {
                self.edge(op.body, node, Node::Op(next), "style = dashed");
            }
        }
    }

    fn block(&mut self, owner: OpRef<'_>, block: Block) {
        let body = owner.regions().0;
        self.cluster(body, Node::Block(block), |graph| {
            for (index, &argument) in body.arguments(block).iter().enumerate() {
                let line = format!("argument {index}: {}", graph.shortened(body.ty(argument).display(body.cx())));
                graph.node(body, Node::Argument(argument), "ellipse", &[line]);
            }
            body.ops(block).for_each(|op| graph.op(owner.child(op)));
        });
    }
}
