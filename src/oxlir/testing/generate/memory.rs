//! Statements that touch memory.

use super::buffers::{Family, LENGTH, buffer};
use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish, join};

/// One element, as a load or store spells it.
enum Element {
    /// A dialect, and the memref with its subscripts and type.
    Subscripted(&'static str, String),
    /// A pointer, and ` volatile` or nothing.
    Pointed(String, &'static str),
}

/// Whether every pointer has room for an access of `ty`, with no padding.
fn fits_pointers(ty: Ty) -> bool {
    [8, 16, 32, 64].contains(&ty.0)
}

impl Generator {
    /// A position within any view. Where nothing runs, it may be far outside.
    fn position(&mut self, c: &Choices<'_>, ty: Ty) -> Var {
        if c.chance(if self.place.is_dead { 40 } else { 0 }) {
            return self.known(ty, c.one_of(&[1 << 20, LENGTH.into(), -1]), !c.chance(40));
        }
        if !c.chance(35) {
            return self.known(ty, c.below(LENGTH / 2).into(), c.chance(30));
        }
        let value = self.operand(c, None, Wish::Sound);
        let value = self.cast(&value, ty, false, "");
        let bit = self.with_constant("andi", &value, (LENGTH / 2 - 1).into());
        if !c.chance(25) {
            return bit;
        }
        let one = self.constant(ty, 1);
        self.binary("subi", &one, &bit, "")
    }

    fn memref_element(&mut self, c: &Choices<'_>, family: Family, ty: Ty) -> Element {
        let ((view, spelled), rank) = self.view(c, family, ty);
        let is_affine = c.chance(15);
        let mut subscript = || match is_affine {
            true => format!("symbol({})", self.symbol(c, c.below(LENGTH / 2).into())),
            false => self.position(c, Ty::INDEX).name,
        };
        let subscripts = join((0..rank).map(|_| subscript()));
        Element::Subscripted(if is_affine { "affine" } else { "memref" }, format!("{view}[{subscripts}] : {spelled}"))
    }

    fn pointed_element(&mut self, c: &Choices<'_>, family: Family, ty: Ty) -> Element {
        let mut pointer = self.pointer(c, family, ty);
        for c in c.list(0, 2).iter().take(2) {
            let (at, flags) = (self.position(c, c.one_of(&[Ty(64), Ty(32)])), c.one_of(&["", " inbounds", " nuw"]));
            let unit = if c.chance(20) { Ty(8) } else { ty };
            pointer = define!(
                self,
                "llvm.getelementptr{flags} {pointer}[{at}] : (!llvm.ptr, {}) -> !llvm.ptr, {unit}",
                at.ty
            );
        }
        Element::Pointed(pointer, if c.chance(5) { " volatile" } else { "" })
    }

    fn element(&mut self, c: &Choices<'_>, family: Family, ty: Ty, is_pointed: bool) -> Element {
        match is_pointed && fits_pointers(ty) {
            true => self.pointed_element(c, family, ty),
            false => self.memref_element(c, family, ty),
        }
    }

    fn load(&mut self, element: &Element, ty: Ty) -> Var {
        let name = match element {
            Element::Subscripted(dialect, place) => define!(self, "{dialect}.load {place}"),
            Element::Pointed(pointer, flag) => define!(self, "llvm.load{flag} {pointer} : !llvm.ptr -> {ty}"),
        };
        Var::new(name, ty, Growth::Other)
    }

    fn store(&mut self, element: &Element, value: &Var) {
        match element {
            Element::Subscripted(dialect, place) => emit!(self, "{dialect}.store {value}, {place}"),
            Element::Pointed(pointer, flag) => {
                emit!(self, "llvm.store{flag} {value}, {pointer} : {}, !llvm.ptr", value.ty)
            }
        }
    }

    fn access(&mut self, c: &Choices<'_>, element: &Element, ty: Ty) -> Vec<Var> {
        if !c.chance(45) {
            return vec![self.load(element, ty)];
        }
        let value = self.operand(c, Some(ty), Wish::Sound);
        self.store(element, &value);
        Vec::new()
    }

    pub fn memref_access(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let ty = self.ty(c);
        let element = self.memref_element(c, Family::new(c), ty);
        self.access(c, &element, ty)
    }

    pub fn pointer_access(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let ty = Some(self.ty(c)).filter(|&ty| fits_pointers(ty)).unwrap_or(Ty(64));
        let element = self.pointed_element(c, Family::new(c), ty);
        self.access(c, &element, ty)
    }

    /// Adds `addend` to what is at `from`, stores that at `to`, and gives what was loaded.
    fn add_into(&mut self, from: &Element, addend: &Var, to: &Element) -> Var {
        let old = self.load(from, addend.ty);
        let new = self.binary("addi", &old, addend, "");
        self.store(to, &new);
        old
    }

    /// A load, and a store to the same element or to one that may be the same by another name. What follows may touch
    /// it again, in a branch, in a loop, in a call, or by a third name.
    pub fn update(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let (addend, family, is_pointed) = (self.operand(c, None, Wish::Sound), Family::new(c), c.chance(35));
        let cell = self.element(c, family, addend.ty, is_pointed);
        let other = c.chance(45).then(|| self.element(c, family, addend.ty, is_pointed != c.chance(20)));
        let mut values = Vec::new();
        if !c.chance(10) {
            values.push(self.add_into(&cell, &addend, other.as_ref().unwrap_or(&cell)));
        }
        for c in c.list(0, 2) {
            let header = match c.below(5) {
                0 => {
                    let ty = if is_pointed && family == Family::Distinct && c.chance(40) { Ty(16) } else { addend.ty };
                    let element = self.element(&c, family, ty, is_pointed);
                    values.extend(self.access(&c, &element, ty));
                    continue;
                }
                1 => {
                    values.push(self.call_with(&c, family, &addend));
                    continue;
                }
                2 | 3 => format!("scf.if {}", self.condition(&c, Wish::Sound)),
                _ => {
                    let [zero, one] = [0, 1].map(|number| self.constant(Ty::INDEX, number));
                    let trips = self.known(Ty::INDEX, c.below(3).into(), c.chance(60));
                    format!("scf.for {} = {zero} to {trips} step {one}", self.fresh("i"))
                }
            };
            emit!(self, "{header} {{");
            self.region(|g| g.add_into(&cell, &addend, &cell));
            self.line("}");
        }
        values
    }

    /// A call that adds to the first element of a buffer, and gives what that was.
    pub fn call(&mut self, c: &Choices<'_>) -> Var {
        let value = self.operand(c, None, Wish::Sound);
        self.call_with(c, Family::new(c), &value)
    }

    /// The callee is handed the buffer, unless that is a global.
    fn call_with(&mut self, c: &Choices<'_>, family: Family, value: &Var) -> Var {
        let (ty, (data, whole)) = (value.ty, self.member(c, family, value.ty));
        let is_handed = family != Family::Global;
        let (callee, parameter, argument, spelled) = match is_handed {
            true => (format!("@add_{ty}"), format!(", %data: {whole}"), format!(", {data}"), format!(", {whole}")),
            false => (format!("@add_to_global_{ty}"), String::new(), String::new(), String::new()),
        };
        let mut lines = vec![format!("func.func {callee}(%x: {ty}{parameter}) -> {ty} {{")];
        lines.extend((!is_handed).then(|| format!("%data = {}", self.global(ty))));
        lines.extend([
            "%first = arith.constant 0 : index".into(),
            format!("%old = memref.load %data[%first] : {whole}"),
            format!("%new = arith.addi %old, %x : {ty}"),
            format!("memref.store %new, %data[%first] : {whole}"),
            format!("return %old : {ty}\n}}\n"),
        ]);
        self.callees.insert(lines.join("\n  "));
        Var::new(define!(self, "func.call {callee}({value}{argument}) : ({ty}{spelled}) -> {ty}"), ty, Growth::Other)
    }

    /// Stores `value` where nothing else does, either alone or added to those of earlier trips. Unlike a result, it may
    /// be poison.
    pub fn observe(&mut self, c: &Choices<'_>, value: &Var) {
        let (ty, count) = (value.ty, self.observed.entry(value.ty).or_default());
        let slot = std::mem::replace(count, *count + 1);
        let place = format!("%seen_{ty}[{}] : memref<?x{ty}>", self.constant(Ty::INDEX, slot as i128));
        let mut value = value.name.clone();
        if c.chance(30) {
            let earlier = define!(self, "memref.load {place}");
            value = define!(self, "arith.addi {earlier}, {value} : {ty}");
        }
        emit!(self, "memref.store {value}, {place}");
    }

    /// Adds the parameters that [`Generator::observe`] has used.
    pub fn declare_observations(&mut self) {
        let declare = |(&ty, &count)| (format!("%seen_{ty}"), format!("memref<?x{ty}>"), buffer(ty, count, |_| 0));
        self.parameters.extend(self.observed.iter().map(declare));
    }
}
