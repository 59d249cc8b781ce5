//! Statements that touch memory. Each type has one small buffer, so that accesses often meet.

use oxlir_ir::Type;
use oxlir_ir::interpret::Val;

use super::Arg;
use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish};

/// The elements of a buffer. Any view has half as many.
pub(super) const LENGTH: u64 = 4;

/// A name and a type.
type Reference = (String, String);

fn buffer(ty: Ty, length: usize, element: impl Fn(i128) -> i128) -> Arg {
    let elements = (0..length as i128).map(|index| Val::Int(ty.wrap(element(index)))).collect();
    Arg::Buffer { elements, shape: None, element: Type::I64 }
}

impl Generator {
    /// The parameter `name`, which points at different numbers of type `ty`.
    fn parameter(&mut self, name: String, spelled: String, ty: Ty) -> Reference {
        if self.parameters.iter().all(|(own, ..)| *own != name) {
            self.parameters.push((name.clone(), spelled.clone(), buffer(ty, LENGTH as usize, |index| 3 + 5 * index)));
        }
        (name, spelled)
    }

    pub fn data(&mut self, ty: Ty) -> Reference {
        self.parameter(format!("%data_{ty}"), format!("memref<{LENGTH}x{ty}>"), ty)
    }

    /// The buffer of `ty`, or a view of it.
    fn view(&mut self, c: &Choices<'_>, ty: Ty) -> Reference {
        let ((data, whole), half) = (self.data(ty), LENGTH / 2);
        let (kind, stride, offset) = (c.below(5), 1 + c.below(2), c.below(2));
        let part = format!("memref<{half}x{ty}, strided<[{stride}], offset: {offset}>>");
        let layout = format!("offset: [{offset}], sizes: [{half}], strides: [{stride}]");
        let dynamic = format!("memref<?x{ty}>");
        match kind {
            0 | 1 => (data, whole),
            2 => (define!(self, "memref.cast {data} : {whole} to {dynamic}"), dynamic),
            3 => (define!(self, "memref.subview {data}[{offset}] [{half}] [{stride}] : {whole} to {part}"), part),
            _ => (define!(self, "memref.reinterpret_cast {data} to {layout} : {whole} to {part}"), part),
        }
    }

    /// A position within any view. Where nothing runs, it may be far outside.
    fn position(&mut self, c: &Choices<'_>, ty: Ty) -> Var {
        if c.chance(if self.place.is_dead { 40 } else { 0 }) {
            return self.known(ty, 1 << 20, true);
        }
        if !c.chance(45) {
            return self.known(ty, c.below(LENGTH / 2).into(), c.chance(30));
        }
        let value = self.operand(c, None, Wish::Sound);
        let value = self.cast(&value, ty, false, "");
        self.with_constant("andi", &value, (LENGTH / 2 - 1).into())
    }

    fn load(&mut self, c: &Choices<'_>, ty: Ty) -> Var {
        let ((view, spelled), at) = (self.view(c, ty), self.position(c, Ty::INDEX));
        Var::new(define!(self, "memref.load {view}[{at}] : {spelled}"), ty, Growth::Other)
    }

    fn store(&mut self, c: &Choices<'_>, value: &Var) {
        let ((view, spelled), at) = (self.view(c, value.ty), self.position(c, Ty::INDEX));
        emit!(self, "memref.store {value}, {view}[{at}] : {spelled}");
    }

    pub fn memref_access(&mut self, c: &Choices<'_>) -> Vec<Var> {
        if !c.chance(45) {
            return vec![self.load(c, self.ty(c))];
        }
        let value = self.operand(c, None, Wish::Sound);
        self.store(c, &value);
        Vec::new()
    }

    /// A load, and a store that may or may not reach the same element through another view.
    pub fn update(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let addend = self.operand(c, None, Wish::Sound);
        let old = self.load(c, addend.ty);
        let new = self.binary("addi", &old, &addend, "");
        self.store(c, &new);
        vec![old]
    }

    /// A load or store through a pointer: a parameter that is read at several widths, or the address of a buffer.
    pub fn pointer_access(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let ty = Some(self.ty(c)).filter(|ty| [8, 16, 32].contains(&ty.0)).unwrap_or(Ty(64));
        let mut pointer = if c.chance(30) {
            let (data, whole) = self.data(ty);
            let address = define!(self, "memref.extract_aligned_pointer_as_index {data} : {whole} -> index");
            let address = define!(self, "arith.index_cast {address} : index to i64");
            define!(self, "llvm.inttoptr {address} : i64 to !llvm.ptr")
        } else {
            self.parameter("%pointer".into(), "!llvm.ptr".into(), Ty(64)).0
        };
        for c in c.list(1, 2).iter().take(2) {
            let (at, flags) = (self.position(c, c.one_of(&[Ty(64), Ty(32)])), c.one_of(&["", " inbounds", " nuw"]));
            pointer =
                define!(self, "llvm.getelementptr{flags} {pointer}[{at}] : (!llvm.ptr, {}) -> !llvm.ptr, {ty}", at.ty);
        }
        if !c.chance(50) {
            return vec![Var::new(define!(self, "llvm.load {pointer} : !llvm.ptr -> {ty}"), ty, Growth::Other)];
        }
        let value = self.operand(c, Some(ty), Wish::Sound);
        emit!(self, "llvm.store {value}, {pointer} : {ty}, !llvm.ptr");
        Vec::new()
    }

    /// A call that adds to the first element of a buffer, and gives what that was.
    pub fn call(&mut self, c: &Choices<'_>) -> Var {
        let value = self.operand(c, None, Wish::Sound);
        let (ty, (data, whole)) = (value.ty, self.data(value.ty));
        let lines = [
            format!("func.func @add_{ty}(%data: {whole}, %x: {ty}) -> {ty} {{"),
            "%first = arith.constant 0 : index".into(),
            format!("%old = memref.load %data[%first] : {whole}"),
            format!("%new = arith.addi %old, %x : {ty}"),
            format!("memref.store %new, %data[%first] : {whole}"),
            format!("return %old : {ty}\n}}\n"),
        ];
        self.callees.insert(lines.join("\n  "));
        Var::new(define!(self, "func.call @add_{ty}({data}, {value}) : ({whole}, {ty}) -> {ty}"), ty, Growth::Other)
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
