//! The table of a file's aliases.

use rustc_hash::FxHashMap;

use crate::TypeOrAttr;

/// One place for each last digit, and one for the name without a digit.
const GROUP: usize = 11;

/// What an alias stands for, and the offset from which it may be used.
type Definition = (TypeOrAttr, u32);

/// A file with locations has an alias for every op, numbered in a row. Names that differ only in a last digit lie side
/// by side here, so most look-ups find their place in the processor's cache.
#[derive(Clone, Default)]
pub(super) struct AliasTable<'a> {
    /// By sigil and name without its last digit.
    places: FxHashMap<(u8, &'a [u8]), u32>,
    groups: Vec<[Option<Definition>; GROUP]>,
}

fn split_last_digit(name: &[u8]) -> (&[u8], usize) {
    match name {
        [stem @ .., digit @ b'0'..=b'9'] => (stem, usize::from(digit - b'0')),
        _ => (name, GROUP - 1),
    }
}

impl<'a> AliasTable<'a> {
    pub fn get(&self, sigil: u8, name: &[u8]) -> Option<Definition> {
        let (stem, digit) = split_last_digit(name);
        self.groups[*self.places.get(&(sigil, stem))? as usize][digit]
    }

    pub fn insert(&mut self, sigil: u8, name: &'a [u8], definition: Definition) {
        let (stem, digit) = split_last_digit(name);
        let place = *self.places.entry((sigil, stem)).or_insert_with(|| {
            self.groups.push([None; GROUP]);
            self.groups.len() as u32 - 1
        });
        self.groups[place as usize][digit] = Some(definition);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Attribute;

    #[test]
    fn names_that_share_a_stem_stay_apart() {
        let (mut table, value) = (AliasTable::default(), Attribute::UNIT.into());
        let names: [&[u8]; _] = [b"a", b"a0", b"a1", b"a9", b"a10", b"a01", b"1", b"11"];
        names.iter().zip(0..).for_each(|(name, offset)| table.insert(b'#', name, (value, offset)));
        for (name, offset) in names.iter().zip(0..) {
            assert_eq!((table.get(b'#', name), table.get(b'!', name)), (Some((value, offset)), None));
        }
        assert_eq!(table.get(b'#', b"a2"), None);
    }
}
