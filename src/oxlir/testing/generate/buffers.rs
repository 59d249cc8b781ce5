//! The memory that a program has, and the ways to reach it. Each type has a few small buffers, and most have several
//! names, so that accesses often meet where a pass may think that they cannot.

use oxlir_ir::Type;
use oxlir_ir::interpret::Val;

use super::Arg;
use super::choices::Choices;
use super::scope::{Generator, Ty};

/// The elements of a buffer. Any view has half as many.
pub(super) const LENGTH: u64 = 4;

/// A name and a type.
pub(super) type Reference = (String, String);

/// Some names of memory, of which at least two mean the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    /// A parameter, and another that is given the same buffer.
    Shared,
    Global,
    /// An allocation whose address may get out.
    Local,
    /// The operands and results of `memref.distinct_objects`.
    Distinct,
}

impl Family {
    pub fn new(c: &Choices<'_>) -> Self {
        c.weighted(&[(4, Self::Shared), (2, Self::Global), (3, Self::Local), (3, Self::Distinct)])
    }
}

pub(super) fn buffer(ty: Ty, length: usize, element: impl Fn(i128) -> i128) -> Arg {
    let elements = (0..length as i128).map(|index| Val::Int(ty.wrap(element(index)))).collect();
    Arg::Buffer { elements, shape: None, element: Type::I64 }
}

fn whole(ty: Ty) -> String {
    format!("memref<{LENGTH}x{ty}>")
}

impl Generator {
    /// The position of the parameter `name`, which is given `argument` if it is new.
    fn declare(&mut self, name: &str, spelled: &str, argument: Arg) -> usize {
        self.parameters.iter().position(|(own, ..)| own == name).unwrap_or_else(|| {
            self.parameters.push((name.into(), spelled.into(), argument));
            self.parameters.len() - 1
        })
    }

    /// The parameter `name`, which points at different numbers of type `ty`, and its position.
    fn parameter(&mut self, name: &str, spelled: &str, ty: Ty) -> (String, usize) {
        (name.into(), self.declare(name, spelled, buffer(ty, LENGTH as usize, |index| 3 + 5 * index)))
    }

    /// The same, or if `is_twin`, another parameter for that memory.
    fn parameter_or_twin(&mut self, name: &str, spelled: &str, ty: Ty, is_twin: bool) -> String {
        let ((name, position), twin) = (self.parameter(name, spelled, ty), format!("{name}_twin"));
        if !is_twin {
            return name;
        }
        self.declare(&twin, spelled, Arg::Alias(position));
        twin
    }

    pub fn data(&mut self, ty: Ty) -> Reference {
        (self.parameter(&format!("%data_{ty}"), &whole(ty), ty).0, whole(ty))
    }

    /// Adds lines to the start and to the end of the function, unless they are there.
    fn frame(&mut self, start: &[String], end: &[String]) {
        if !self.prologue.contains(&start[0]) {
            self.prologue.extend_from_slice(start);
            self.epilogue.extend_from_slice(end);
        }
    }

    pub fn global(&mut self, ty: Ty) -> String {
        self.callees.insert(format!("memref.global @global_{ty} : {} = dense<1>\n", whole(ty)));
        format!("memref.get_global @global_{ty} : {}", whole(ty))
    }

    /// An allocation that starts as a copy of a parameter. It is copied back at the end, unless it `is_freed` at once.
    fn allocation(&mut self, ty: Ty, op: &str, is_freed: bool) -> String {
        let (name, whole) = (format!("%{}_{ty}", if is_freed { "freed" } else { op }), whole(ty));
        let (home, _) = self.parameter(&format!("{name}_home"), &whole, ty);
        let mut start = vec![
            format!("{name} = memref.{op}() : {whole}"),
            format!("memref.copy {home}, {name} : {whole} to {whole}"),
        ];
        let mut end = vec![format!("memref.copy {name}, {home} : {whole} to {whole}")];
        let release = format!("memref.dealloc {name} : {whole}");
        if is_freed {
            start.push(release);
            end.clear();
        } else if op == "alloc" {
            end.push(release);
        }
        self.frame(&start, &end);
        name
    }

    /// One name of `family`, for a whole buffer.
    pub fn member(&mut self, c: &Choices<'_>, family: Family, ty: Ty) -> Reference {
        let (whole, which) = (whole(ty), c.below(4));
        let name = match family {
            Family::Shared => self.parameter_or_twin(&format!("%data_{ty}"), &whole, ty, which == 3),
            Family::Global => {
                let op = self.global(ty);
                define!(self, "{op}")
            }
            Family::Local if which == 3 && self.place.is_dead => self.allocation(ty, "alloc", true),
            Family::Local => self.allocation(ty, if which == 2 { "alloca" } else { "alloc" }, false),
            Family::Distinct => {
                let [left, right] =
                    ["left", "right"].map(|side| self.parameter(&format!("%{side}_{ty}"), &whole, ty).0);
                let promise =
                    format!("{left}_only, {right}_only = memref.distinct_objects {left}, {right} : {whole}, {whole}");
                self.frame(&[promise], &[]);
                [format!("{left}_only"), format!("{right}_only"), format!("{left}_only"), left][which as usize].clone()
            }
        };
        (self.disguised(c, name, &whole), whole)
    }

    /// `name`, or sometimes a value that is the same although no pass can tell.
    fn disguised(&mut self, c: &Choices<'_>, name: String, spelled: &str) -> String {
        match c.weighted(&[(14, ""), (1, "select"), (1, "call")]) {
            "" => name,
            "select" => {
                let condition = self.known(Ty::BOOL, 1, true);
                define!(self, "arith.select {condition}, {name}, {name} : {spelled}")
            }
            _ => {
                let callee = format!("@same_{}", spelled.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
                self.callees.insert(format!(
                    "func.func {callee}(%x: {spelled}) -> {spelled} {{\n  return %x : {spelled}\n}}\n"
                ));
                define!(self, "func.call {callee}({name}) : ({spelled}) -> {spelled}")
            }
        }
    }

    /// A buffer of `family` or a view of one, and its rank.
    pub fn view(&mut self, c: &Choices<'_>, family: Family, ty: Ty) -> (Reference, usize) {
        let ((data, whole), half) = (self.member(c, family, ty), LENGTH / 2);
        let (kind, stride, offset) = (c.below(9), 1 + c.below(2), c.below(2));
        let strided = |stride| format!("memref<{half}x{ty}, strided<[{stride}], offset: {offset}>>");
        let (op, view) = match kind {
            0..4 => return ((data, whole), 1),
            4 => (format!("cast {data}"), format!("memref<?x{ty}>")),
            5 => (format!("subview {data}[{offset}] [{half}] [{stride}]"), strided(stride)),
            6 => {
                let layout = format!("offset: [{offset}], sizes: [{half}], strides: [{}]", stride - 1);
                (format!("reinterpret_cast {data} to {layout}"), strided(stride - 1))
            }
            _ => {
                let layout = format!("offset: [0], sizes: [{half}, {half}], strides: [{half}, 1]");
                (format!("reinterpret_cast {data} to {layout}"), format!("memref<{half}x{half}x{ty}>"))
            }
        };
        let name = define!(self, "memref.{op} : {whole} to {view}");
        if kind < 8 {
            return ((name, view), if kind == 7 { 2 } else { 1 });
        }
        let dynamic = format!("memref<?x?x{ty}>");
        ((define!(self, "memref.cast {name} : {view} to {dynamic}"), dynamic), 2)
    }

    /// A pointer to memory of `family` that has room for a buffer of `ty`. A parameter is read at several widths.
    pub fn pointer(&mut self, c: &Choices<'_>, family: Family, ty: Ty) -> String {
        let (is_cast, is_second) = (c.chance(30), c.chance(35));
        let pointer = match family {
            Family::Shared if !is_cast => self.parameter_or_twin("%pointer", "!llvm.ptr", Ty(64), is_second),
            Family::Distinct => {
                self.parameter(["%own", "%other"][usize::from(is_second)], "!llvm.ptr {llvm.noalias}", Ty(64)).0
            }
            _ => {
                let (data, whole) = self.member(c, family, ty);
                let address = define!(self, "memref.extract_aligned_pointer_as_index {data} : {whole} -> index");
                let address = define!(self, "arith.index_cast {address} : index to i64");
                define!(self, "llvm.inttoptr {address} : i64 to !llvm.ptr")
            }
        };
        self.disguised(c, pointer, "!llvm.ptr")
    }
}
