//! Programs over 4-bit integers, in which every wrap-around, flag and comparison soon matters. Many are undefined or
//! never end.

use std::fmt::Write;

use fastrand::Rng;

const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const FLAGS: [&str; 5] = ["", "", "overflow<nsw>", "overflow<nsw>", "overflow<nuw>"];

struct Writer {
    rng: Rng,
    text: String,
    /// The `i4` values in scope.
    values: Vec<String>,
    count: usize,
}

/// A module whose function `main` takes two `i4`.
pub fn program(seed: u64) -> String {
    let values = vec!["%a".into(), "%b".into()];
    let mut writer = Writer { rng: Rng::with_seed(seed), text: String::new(), values, count: 0 };
    writer.statements(2);
    format!("func.func @main(%a: i4, %b: i4) {{\n{}return\n}}", writer.text)
}

impl Writer {
    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn fresh(&mut self) -> String {
        self.count += 1;
        format!("%v{}", self.count)
    }

    fn define(&mut self, op: impl std::fmt::Display) -> String {
        let name = self.fresh();
        self.line(format_args!("{name} = {op}"));
        name
    }

    fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn constant(&mut self, range: std::ops::Range<i8>) -> String {
        let number = self.rng.i8(range);
        self.define(format_args!("arith.constant {number} : i4"))
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..6) {
            0 => self.constant(-8..8),
            1 => self.constant(-2..3),
            2 | 3 => self.values[self.values.len().saturating_sub(self.rng.usize(1..4))].clone(),
            _ => self.values[self.rng.usize(..self.values.len())].clone(),
        }
    }

    fn arithmetic(&mut self, names: &[&str], lhs: &str, rhs: &str) -> String {
        let (name, flag) = (self.one_of(names), self.one_of(&FLAGS));
        self.define(format_args!("arith.{name} {lhs}, {rhs} {flag} : i4"))
    }

    fn update(&mut self, value: &str) -> String {
        let step = if self.rng.bool() { self.constant(-2..4) } else { self.operand() };
        self.arithmetic(&["addi", "addi", "subi"], value, &step)
    }

    fn comparison(&mut self, lhs: &str, rhs: &str) -> String {
        let (predicate, [lhs, rhs]) = (self.one_of(&PREDICATES), if self.rng.bool() { [lhs, rhs] } else { [rhs, lhs] });
        self.define(format_args!("arith.cmpi {predicate}, {lhs}, {rhs} : i4"))
    }

    fn condition(&mut self, subject: &str) -> String {
        let bound = self.operand();
        let first = self.comparison(subject, &bound);
        if self.rng.u8(..5) > 0 {
            return first;
        }
        let (subject, name) = (self.operand(), self.one_of(&["andi", "andi", "ori", "xori"]));
        let second = if name == "xori" { self.define("arith.constant true") } else { self.condition(&subject) };
        self.define(format_args!("arith.{name} {first}, {second} : i1"))
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..=2 + depth) {
            let [lhs, rhs] = [self.operand(), self.operand()];
            let value = match self.rng.u8(..if depth > 0 { 14 } else { 7 }) {
                0..3 => self.arithmetic(&["addi", "subi", "muli"], &lhs, &rhs),
                3 => {
                    let name = self.one_of(&["minsi", "maxsi", "minui", "maxui", "xori"]);
                    self.define(format_args!("arith.{name} {lhs}, {rhs} : i4"))
                }
                4 => {
                    let (amount, name) = (
                        self.constant(1..4),
                        self.one_of(&["divui", "divsi", "shli", "shrui", "shrsi", "remui", "remsi", "andi"]),
                    );
                    self.define(format_args!("arith.{name} {lhs}, {amount} : i4"))
                }
                5 => {
                    let (condition, other) = (self.comparison(&lhs, &rhs), self.operand());
                    let other = if self.rng.bool() { rhs } else { other };
                    self.define(format_args!("arith.select {condition}, {lhs}, {other} : i4"))
                }
                6 => self.through_an_affine_map(&lhs),
                7 | 8 => {
                    let condition = self.condition(&lhs);
                    self.line(format_args!("scf.if {condition} {{"));
                    self.scoped(&[], |writer| writer.statements(depth - 1));
                    self.line("} else {");
                    self.scoped(&[], |writer| writer.statements(depth - 1));
                    self.line("}");
                    continue;
                }
                9 | 10 => self.counted_loop(&lhs, &rhs, depth - 1),
                _ => self.tested_loop(&lhs, &rhs, depth - 1),
            };
            self.values.push(value);
        }
    }

    fn through_an_affine_map(&mut self, input: &str) -> String {
        let (operator, divisor) = (self.one_of(&["floordiv", "ceildiv", "mod", "*"]), self.rng.u8(2..5));
        let wide = self.define(format_args!("arith.index_cast {input} : i4 to index"));
        let result = self.define(format_args!("affine.apply affine_map<(d0) -> (d0 {operator} {divisor})>({wide})"));
        self.define(format_args!("arith.index_cast {result} : index to i4"))
    }

    fn scoped(&mut self, arguments: &[String], write: impl FnOnce(&mut Self)) {
        let outer = self.values.len();
        self.values.extend_from_slice(arguments);
        write(self);
        self.values.truncate(outer);
    }

    fn counted_loop(&mut self, lower: &str, upper: &str, depth: u32) -> String {
        let step = if self.rng.u8(..8) == 0 { self.operand() } else { self.constant(1..4) };
        let ([first, second], reading) = ([self.operand(), self.operand()], self.one_of(&["", "", "unsigned"]));
        let [result, i, x, y] = [(); 4].map(|()| self.fresh());
        self.line(format_args!(
            "{result}:2 = scf.for {reading} {i} = {lower} to {upper} step {step} \
             iter_args({x} = {first}, {y} = {second}) -> (i4, i4) : i4 {{"
        ));
        self.scoped(&[x.clone(), y.clone(), i], |writer| {
            writer.statements(depth);
            let [x, y] = [writer.update(&x), if writer.rng.bool() { writer.update(&y) } else { writer.operand() }];
            writer.line(format_args!("scf.yield {x}, {y} : i4, i4\n}}"));
        });
        format!("{result}#0")
    }

    fn tested_loop(&mut self, first: &str, second: &str, depth: u32) -> String {
        let ([result, x, y, u, v], tests_last) = ([(); 5].map(|()| self.fresh()), self.rng.bool());
        self.line(format_args!("{result}:2 = scf.while ({x} = {first}, {y} = {second}) : (i4, i4) -> (i4, i4) {{"));
        self.scoped(&[], |writer| {
            let (mut x, mut y) = (x, y);
            if writer.rng.u8(..3) == 0 {
                writer.values.push(y.clone());
            }
            if tests_last {
                (x, y) = (writer.update(&x), writer.update(&y));
            }
            let condition = writer.condition(&x);
            writer
                .line(format_args!("scf.condition({condition}) {x}, {y} : i4, i4\n}} do {{\n^bb0({u}: i4, {v}: i4):"));
        });
        self.scoped(&[], |writer| {
            let (mut x, mut y) = (u.clone(), v.clone());
            if !tests_last {
                y = writer.update(&y);
                writer.values.push(v);
                x = writer.update(&x);
            }
            writer.values.push(u);
            writer.statements(depth);
            writer.line(format_args!("scf.yield {x}, {y} : i4, i4\n}}"));
        });
        format!("{result}#{}", self.rng.u8(..2))
    }
}
