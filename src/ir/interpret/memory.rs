//! Allocations, and the loads and stores that check them.
//!
//! No address is given out twice. The record of a freed allocation is reused, under a new generation, so that memory
//! does not grow with the number of allocations ever made.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::view::Shapes;
use super::{Datum, Fault, FloatType, IntType, Machine, Pointer, StopKind};
use crate::{Context, Type};

/// What an allocation, a shape or a stored pointer counts against the limit, apart from its data.
pub(super) const OVERHEAD: u64 = 128;
/// The least alignment of an allocation.
const ALIGNMENT: u64 = 64;
/// The unused addresses before each allocation, so that a small overrun by integer arithmetic finds nothing.
const GAP: u64 = 4096;
/// Allocating this many bytes costs a unit of fuel.
const BYTES_PER_FUEL: u64 = 1024;
/// The low half of a provenance is the number of a record, and the high half its generation, from one.
const GENERATION: u64 = 1 << 32;

/// What ends an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// [`Memory::free`] does.
    Heap,
    /// The end of its function or [scope](Memory::unwind) does.
    Stack,
    /// Nothing does.
    Global,
}

/// How a value lies in memory. Numbers are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// How many bytes an access touches.
    size: usize,
    /// `None` for a pointer or memref.
    width: Option<u32>,
}

impl Encoding {
    /// A pointer or a memref: its address, with the rest kept on the side.
    pub const REFERENCE: Self = Self { size: 8, width: None };

    /// The encoding of an integer, a float or a memref.
    pub fn of(cx: &Context, ty: Type) -> Result<Self, Fault> {
        let width = match ty.float_format(cx) {
            Some(_) => FloatType::of(cx, ty)?.format().width(),
            None if ty.as_memref(cx).is_some() || ty.is_unranked_memref(cx) => return Ok(Self::REFERENCE),
            None => IntType::of(cx, ty)?.width(),
        };
        Ok(Self { size: width.div_ceil(8) as usize, width: Some(width) })
    }

    /// The distance in bytes between the elements of an array.
    #[inline]
    pub fn stride(self) -> i64 {
        self.size.next_power_of_two() as i64
    }
}

struct Allocation {
    /// The provenance of the pointers that may use it.
    object: u64,
    address: u64,
    lifetime: Lifetime,
    read_only: bool,
    bytes: Vec<u8>,
    /// For each byte, one if it holds a value and zero if it is poison.
    defined: Vec<u8>,
    /// The last pointer or memref that was stored at each offset.
    references: FxHashMap<usize, Datum>,
}

/// All the allocations of a program.
pub struct Memory {
    records: Vec<Allocation>,
    spare_records: Vec<usize>,
    /// The provenance of each live allocation, by its address.
    live: BTreeMap<u64, u64>,
    stack: Vec<Pointer>,
    next_address: u64,
    globals: FxHashMap<u128, Datum>,
    pub(super) shapes: Shapes,
    used: u64,
    limit: u64,
}

fn zeros(length: u64) -> Option<Vec<u8>> {
    let (length, mut items) = (usize::try_from(length).ok()?, Vec::new());
    items.try_reserve_exact(length).ok()?;
    items.resize(length, 0);
    Some(items)
}

/// Calls a method whose first parameter is a size. The common sizes are passed as constants, so that once the method
/// is inlined, its copies become single moves.
macro_rules! by_size {
    ($size:expr, $record:ident.$method:ident($($argument:expr),*)) => {
        match $size {
            8 => $record.$method(8, $($argument),*),
            4 => $record.$method(4, $($argument),*),
            1 => $record.$method(1, $($argument),*),
            size => $record.$method(size, $($argument),*),
        }
    };
}

impl Machine {
    /// Allocates `size` bytes of poison. `None` stands for a size that overflowed.
    pub fn allocate(&mut self, size: Option<u64>, alignment: u64, lifetime: Lifetime) -> Result<Pointer, Fault> {
        let size = size.unwrap_or(u64::MAX);
        self.memory.check_limit(size.saturating_add(OVERHEAD))?;
        self.burn(size / BYTES_PER_FUEL)?;
        let refused = || Fault::new(StopKind::Memory, format_args!("needs {size} bytes, which the system refuses"));
        self.memory.insert(size, alignment, lifetime).ok_or_else(refused)
    }
}

impl Memory {
    pub(super) fn new(limit: u64) -> Self {
        let (records, spare_records, live, stack, globals, shapes) = Default::default();
        Self { records, spare_records, live, stack, next_address: 0, globals, shapes, used: 0, limit }
    }

    fn check_limit(&self, bytes: u64) -> Result<(), Fault> {
        if bytes <= self.limit - self.used {
            return Ok(());
        }
        Err(Fault::new(StopKind::Memory, format_args!("exceeds the memory limit of {} bytes", self.limit)))
    }

    pub(super) fn charge(&mut self, bytes: u64) -> Result<(), Fault> {
        self.check_limit(bytes).map(|()| self.used += bytes)
    }

    pub(super) fn refund(&mut self, bytes: u64) {
        self.used -= bytes;
    }

    fn insert(&mut self, size: u64, alignment: u64, lifetime: Lifetime) -> Option<Pointer> {
        let address = self.next_address.checked_add(GAP)?.checked_next_multiple_of(alignment.max(ALIGNMENT))?;
        let (bytes, defined, references) = (zeros(size)?, zeros(size)?, FxHashMap::default());
        self.next_address = address.checked_add(size)?;
        let spare = self.spare_records.pop();
        let object = spare.map_or(GENERATION + self.records.len() as u64, |spare| self.records[spare].object);
        let record = Allocation { object, address, lifetime, read_only: false, bytes, defined, references };
        match spare {
            Some(spare) => self.records[spare] = record,
            None => self.records.push(record),
        }
        self.used += size + OVERHEAD;
        self.live.insert(address, object);
        let pointer = Pointer { address, object };
        self.stack.extend((lifetime == Lifetime::Stack).then_some(pointer));
        Some(pointer)
    }

    fn remove(&mut self, number: usize) {
        let record = &mut self.records[number];
        self.used -= record.bytes.len() as u64 + OVERHEAD * (1 + record.references.len() as u64);
        self.live.remove(&record.address);
        (record.bytes, record.defined, record.references) = Default::default();
        // A record whose generations are used up is retired.
        record.object = record.object.checked_add(GENERATION).unwrap_or(0);
        self.spare_records.extend((record.object != 0).then_some(number));
    }

    /// Ends the heap allocation that `pointer` was derived from.
    pub fn free(&mut self, pointer: Pointer) -> Result<(), Fault> {
        let number = self.record(pointer).map_err(|_| Fault::undefined("the memory is already freed"))?;
        match self.records[number].lifetime {
            Lifetime::Heap => self.remove(number),
            Lifetime::Stack => return Err(Fault::undefined("it frees memory of the stack")),
            Lifetime::Global => return Err(Fault::undefined("it frees a global")),
        }
        Ok(())
    }

    /// How many stack allocations are live.
    pub fn stack_height(&self) -> usize {
        self.stack.len()
    }

    /// Ends the stack allocations that were made since the stack had this height.
    pub fn unwind(&mut self, height: usize) {
        while self.stack.len() > height
            && let Some(pointer) = self.stack.pop()
        {
            self.remove((pointer.object % GENERATION) as usize);
        }
    }

    /// Makes each later store to the allocation of `pointer` undefined behaviour.
    pub fn make_read_only(&mut self, pointer: Pointer) -> Result<(), Fault> {
        self.record(pointer).map(|number| self.records[number].read_only = true)
    }

    /// The value of the global with this [symbol number](super::Compiler::symbol), once it has been set.
    pub fn global(&self, symbol: u128) -> Option<Datum> {
        self.globals.get(&symbol).copied()
    }

    /// Sets the value of a global.
    pub fn set_global(&mut self, symbol: u128, datum: Datum) {
        self.globals.insert(symbol, datum);
    }

    /// A pointer into the live allocation that holds `address` or ends at it. If there is none, the search is repeated
    /// whenever the pointer is used.
    pub fn pointer_at(&self, address: u64) -> Pointer {
        let holds = |(&start, &object): (&u64, &u64)| {
            (address - start <= self.records[(object % GENERATION) as usize].bytes.len() as u64).then_some(object)
        };
        Pointer { address, object: self.live.range(..=address).next_back().and_then(holds).unwrap_or(0) }
    }

    /// Whether `pointer` lies within its allocation or just behind it. A freed one's bounds are forgotten, so there
    /// the answer is yes: the access will fail.
    #[inline]
    pub fn is_in_bounds(&self, pointer: Pointer) -> bool {
        match self.record(pointer).map(|number| &self.records[number]) {
            Ok(record) => pointer.address.wrapping_sub(record.address) <= record.bytes.len() as u64,
            Err(_) => pointer.object != 0,
        }
    }

    #[inline(always)]
    fn record(&self, pointer: Pointer) -> Result<usize, Fault> {
        let object = if pointer.object == 0 { self.pointer_at(pointer.address).object } else { pointer.object };
        let number = (object % GENERATION) as usize;
        match self.records.get(number) {
            _ if object == 0 => Err(Fault::undefined("the address lies in no live allocation")),
            Some(record) if record.object == object => Ok(number),
            _ => Err(Fault::undefined("the memory is freed, or its scope has ended")),
        }
    }

    /// The record and the offset of an access of `size` bytes.
    #[inline(always)]
    fn locate(&self, pointer: Pointer, size: usize) -> Result<(usize, usize), Fault> {
        let number = self.record(pointer)?;
        let record = &self.records[number];
        let (offset, length) = (pointer.address.wrapping_sub(record.address), record.bytes.len());
        if offset.saturating_add(size as u64) > length as u64 {
            return Err(out_of_bounds(size, offset as i64, length));
        }
        Ok((number, offset as usize))
    }

    /// Reads a value. It is poison if any of its bytes is.
    #[inline(always)]
    pub fn load(&self, pointer: Pointer, encoding: Encoding) -> Result<Datum, Fault> {
        let (number, offset) = self.locate(pointer, encoding.size)?;
        let record = &self.records[number];
        let Some(bits) = by_size!(encoding.size, record.read(offset)) else { return Ok(Datum::POISON) };
        Ok(match encoding.width {
            Some(width) if width % 8 == 0 => bits.into(),
            Some(width) => (bits & ((1 << width) - 1)).into(),
            None => self.recall(record, offset, bits as u64),
        })
    }

    /// The reference that was stored at `offset`, unless its address has been overwritten since.
    fn recall(&self, record: &Allocation, offset: usize, address: u64) -> Datum {
        let stored = record.references.get(&offset).filter(|stored| stored.low == address);
        stored.copied().unwrap_or_else(|| self.pointer_at(address).into())
    }

    /// Writes a value, which may be poison.
    #[inline(always)]
    pub fn store(&mut self, pointer: Pointer, encoding: Encoding, datum: Datum) -> Result<(), Fault> {
        let (number, offset) = self.locate(pointer, encoding.size)?;
        if self.records[number].read_only {
            return Err(Fault::undefined("it writes to a constant"));
        }
        if encoding.width.is_none() {
            self.remember(number, offset, datum)?;
        }
        let record = &mut self.records[number];
        by_size!(encoding.size, record.write(offset, datum));
        Ok(())
    }

    fn remember(&mut self, number: usize, offset: usize, reference: Datum) -> Result<(), Fault> {
        if !self.records[number].references.contains_key(&offset) {
            self.charge(OVERHEAD)?;
        }
        self.records[number].references.insert(offset, reference);
        Ok(())
    }
}

#[cold]
fn out_of_bounds(size: usize, offset: i64, length: usize) -> Fault {
    Fault::undefined(format_args!("an access of {size} bytes at offset {offset} is out of bounds of {length} bytes"))
}

impl Allocation {
    #[inline(always)]
    fn read(&self, size: usize, offset: usize) -> Option<u128> {
        let mut bytes = [0; 16];
        bytes[..size].copy_from_slice(&self.bytes[offset..][..size]);
        (self.defined[offset..][..size] == [1; 16][..size]).then_some(u128::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn write(&mut self, size: usize, offset: usize, datum: Datum) {
        self.bytes[offset..][..size].copy_from_slice(&datum.bits().unwrap_or_default().to_le_bytes()[..size]);
        self.defined[offset..][..size].copy_from_slice(&[u8::from(!datum.is_poison()); 16][..size]);
    }
}
