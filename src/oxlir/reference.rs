//! Markdown reference pages, made from the declarations of dialects and passes. It needs the feature `testing`, since
//! a test is what keeps such a page current:
//!
//! ```no_run
//! use oxlir::testing::expect_file;
//!
//! let page = oxlir::reference::dialect(&oxlir::dialects::registry(), &oxlir::dialects::scf::DIALECT);
//! expect_file!["scf.md"].assert_eq(&page);
//! ```

use std::collections::BTreeSet;

use fancy_regex::Regex;
use oxlir_ir::pass::{OptionInfo, Pass, PassRegistry};
use oxlir_ir::{Arity, BlockCount, Dialect, OpDef, ParamDef, Registry, ValueDef};

/// The page of one dialect. `registry` adds the interfaces that are attached to its ops from outside.
pub fn dialect(registry: &Registry, dialect: &Dialect) -> String {
    let mut ops = dialect.ops.to_vec();
    ops.sort_by_key(|def| def.name);
    let link = |def: &&OpDef| format!("[`{}`](#{})", def.name, def.name.replace('.', ""));
    let mut parts = vec![format!("# The `{}` dialect", dialect.name), join(ops.iter().map(link))];
    let members = dialect.types.iter().chain(dialect.attributes).map(|def| type_or_attribute(def));
    parts.push(table(["Type or attribute", "Parameters"], members));
    let links = Regex::new(r"\[(`[^`]+`)\](?:\([^)]*\))?").expect("the expression is valid");
    for def in ops {
        let lines: Vec<_> = def.doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        // Rustdoc's links lead nowhere outside it.
        parts.extend([format!("## `{}`", def.name), links.replace_all(&lines.join("\n"), "$1").into_owned()]);
        parts.extend([table(["Field", "Kind", "Accepts"], fields(def)), facts(registry, def)]);
    }
    page(parts)
}

/// The page of all the passes in `registry`.
pub fn passes(registry: &PassRegistry) -> String {
    page(["# Passes".into()].into_iter().chain(registry.passes().iter().flat_map(pass)).collect())
}

fn pass(pass: &Pass) -> [String; 4] {
    let kind = if pass.is_module_pass() { "A module pass." } else { "A function pass." };
    let aliases = labelled("Also called", pass.names().skip(1).map(|name| format!("--{name}")));
    let row = |OptionInfo { name, help, value }| {
        [code(name), if value.is_empty() { value } else { code(value) }, help.into()]
    };
    [
        format!("## `--{}`", pass.name()),
        pass.summary().into(),
        format!("{kind} {}", aliases.unwrap_or_default()),
        table(["Option", "Default", "Meaning"], pass.options().into_iter().map(row)),
    ]
}

fn type_or_attribute(def: &ParamDef) -> [String; 2] {
    let sign = if def.is_type { '!' } else { '#' };
    let parameters: Vec<_> = def.params.iter().map(|class| class.description).collect();
    [code(format!("{sign}{}", def.name)), parameters.join("; ")]
}

fn counted(arity: Arity, noun: &str) -> String {
    match arity {
        Arity::One => noun.into(),
        Arity::Optional => format!("optional {noun}"),
        Arity::Variadic => format!("{noun}s"),
    }
}

fn fields(def: &'static OpDef) -> impl Iterator<Item = [String; 3]> {
    let values = |noun, fields: &'static [ValueDef]| {
        fields.iter().map(move |field| {
            let effects: String = field.effects.iter().map(|effect| format!(", effect `{effect:?}`")).collect();
            [code(field.name), counted(field.arity, noun) + &effects, field.class.description.into()]
        })
    };
    let properties = def.properties.iter().filter(|slot| !slot.name.is_empty()).map(|slot| {
        let arity = if slot.optional || slot.default.is_some() { Arity::Optional } else { Arity::One };
        [code(slot.name), counted(arity, "property"), slot.class.description.into()]
    });
    let regions = def.regions.iter().map(|region| {
        let blocks = match region.blocks {
            BlockCount::Any => "any number of blocks",
            BlockCount::One => "one block",
            BlockCount::AtMostOne => "at most one block",
        };
        [code(region.name), counted(region.arity, "region"), blocks.into()]
    });
    let successors = def.successors.iter().map(|&arity| [String::new(), counted(arity, "successor"), "a block".into()]);
    values("operand", def.operands)
        .chain(properties)
        .chain(values("result", def.results))
        .chain(regions)
        .chain(successors)
}

fn facts(registry: &Registry, def: &'static OpDef) -> String {
    let sentences = [
        labelled("Traits:", def.traits.names()),
        labelled("Interfaces:", registry.interface_names(def).collect::<BTreeSet<_>>()),
        labelled("Only directly within", def.parents),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// A sentence of `label` and `names`, if there are any.
fn labelled(label: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let names = join(names.into_iter().map(code));
    (!names.is_empty()).then(|| format!("{label} {names}."))
}

fn code(text: impl AsRef<str>) -> String {
    format!("`{}`", text.as_ref())
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// Empty if there are no rows.
fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let escape = |cell: String| cell.replace('|', "\\|").replace('\n', " ");
    let rows: String = rows.map(|row| format!("\n| {} |", row.map(escape).join(" | "))).collect();
    if rows.is_empty() { rows } else { format!("| {} |\n|{}{rows}", heading.join(" | "), "---|".repeat(N)) }
}

fn page(paragraphs: Vec<String>) -> String {
    let filled: Vec<_> = paragraphs.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).collect();
    format!("<!-- Generated from the declarations. Edit those. -->\n\n{}\n", filled.join("\n\n"))
}
