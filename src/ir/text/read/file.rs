//! What holds for a whole file: aliases, distinct numbers and the metadata sections.

use std::sync::{Arc, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::Reader;
use crate::text::{FileMetadata, Resource, ResourceGroups, chars};
use crate::{AttrKind, Attribute, DistinctId, Result, TypeOrAttr};

/// What a reader shares with its forks.
#[derive(Default)]
pub(super) struct FileState {
    distinct: FxHashMap<u64, Attribute>,
    metadata: FileMetadata,
    /// The total size of the large values that aliases have stood for.
    pub copied: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn file_state(&self) -> MutexGuard<'_, FileState> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The value of an alias that is defined before the current position.
    pub(super) fn visible_alias(&self, sigil: u8, name: &'a [u8]) -> Option<TypeOrAttr> {
        let (value, defined) = self.aliases.get(sigil, name)?;
        (defined as usize <= self.offset).then_some(value)
    }

    /// The value of `#name`, wherever in the text read so far it was defined.
    pub fn attr_alias(&self, name: &[u8]) -> Option<Attribute> {
        self.aliases.get(b'#', name).map(|(value, _)| value.unwrap_attr())
    }

    /// Consumes `#name = attribute` or `!name = type`.
    pub fn alias_definition(&mut self) -> Result<()> {
        let start = self.offset;
        let (sigil, noun) = if self.peek() == b'!' { (b'!', "type") } else { (b'#', "attribute") };
        let name = self.sigil_name(sigil)?;
        if self.aliases.get(sigil, name).is_some() {
            return Err(self.error_at(start, format_args!("redefinition of {noun} alias id '{}'", name.escape_ascii())));
        }
        if name.contains(&b'.') {
            return Err(
                self.error_at(start, format_args!("{noun} names with a '.' are reserved for dialect-defined names"))
            );
        }
        if !self.eat(b'=') {
            return Err(self.expected(format_args!("'=' in {noun} alias definition")));
        }
        let value = if sigil == b'!' { self.ty()?.into() } else { self.attribute()?.into() };
        self.check_limits(start, value)?;
        Arc::make_mut(&mut self.aliases).insert(sigil, name, (value, self.offset as u32));
        Ok(())
    }

    pub(super) fn distinct_id(&self, number: u64) -> DistinctId {
        DistinctId { source: Some(self.source), number }
    }

    pub(super) fn distinct(&mut self) -> Result<Attribute> {
        let start = self.offset;
        self.skip(b"distinct");
        self.expect_in(b'[', " after 'distinct'")?;
        let number = self.unsigned("distinct ID")?;
        self.expect_in(b']', " to close distinct ID")?;
        self.expect_in(b'<', " after distinct ID")?;
        let referenced = if self.peek() == b'>' { Attribute::UNIT } else { self.attribute()? };
        self.expect_in(b'>', " to close distinct attribute")?;
        self.distinct_attr(start, number, referenced)
    }

    fn distinct_attr(&self, start: usize, number: u64, referenced: Attribute) -> Result<Attribute> {
        let earlier = *self.file_state().distinct.entry(number).or_insert(referenced);
        if earlier != referenced {
            let earlier = earlier.display(self.cx);
            return Err(self
                .error_at(start, format_args!("referenced attribute does not match previous definition: {earlier}")));
        }
        Ok(Attribute::new(self.cx, AttrKind::Distinct { id: self.distinct_id(number), referenced }))
    }

    /// Consumes a `{-# ... #-}` section.
    pub fn file_metadata(&mut self) -> Result<()> {
        self.expect_str("{-#")?;
        let mut metadata = std::mem::take(&mut self.file_state().metadata);
        let mut more = !self.at("#-}");
        while more {
            let start = self.offset;
            let key =
                self.identifier().ok_or_else(|| self.error("expected identifier key in file metadata dictionary"))?;
            self.expect(b':')?;
            match key {
                "dialect_resources" => self.resource_groups(&mut metadata.dialect_resources, true)?,
                "external_resources" => self.resource_groups(&mut metadata.external_resources, false)?,
                _ => return Err(self.error_at(start, format_args!("unknown key '{key}' in file metadata dictionary"))),
            }
            more = self.eat(b',');
        }
        self.file_state().metadata = metadata;
        self.expect_str("#-}")
    }

    fn resource_groups(&mut self, groups: &mut ResourceGroups, of_dialects: bool) -> Result<()> {
        self.delimited(*b"{}", "", |reader| {
            let start = reader.offset;
            let name =
                reader.identifier().ok_or_else(|| reader.error("expected identifier key for 'resource' entry"))?;
            let registry = reader.cx.registry();
            if of_dialects && !registry.knows_dialect(name) && !reader.allows_unregistered() {
                return Err(reader.error_at(start, format_args!("dialect '{name}' is unknown")));
            }
            reader.expect(b':')?;
            let entries = groups.entry(name.to_owned()).or_default();
            reader.delimited(*b"{}", "", |reader| {
                let key = reader.keyword_or_string("identifier key for 'resource' entry")?;
                reader.expect(b':')?;
                let resource = reader.resource(&key, of_dialects && name == "builtin")?;
                entries.insert(key.into_owned(), resource);
                Ok(())
            })
        })
    }

    fn resource(&mut self, key: &[u8], must_be_blob: bool) -> Result<Resource> {
        let start = self.offset;
        if !must_be_blob && let word @ (b"true" | b"false") = self.peek_word() {
            self.skip(word);
            return Ok(Resource::Bool(word == b"true"));
        }
        let text = self.string()?;
        if !must_be_blob && !text.starts_with(b"0x") {
            return Ok(Resource::String(text.into_owned()));
        }
        let error = |detail: &str| {
            self.error_at(start, format_args!("expected hex string blob for key '{}'{detail}", key.escape_ascii()))
        };
        let bytes = chars::decode_hex(&text).ok_or_else(|| error(""))?;
        match bytes.split_first_chunk().map(|(&alignment, data)| (u32::from_le_bytes(alignment), data)) {
            Some((alignment, data)) if alignment.count_ones() <= 1 => {
                Ok(Resource::Blob { alignment, data: data.into() })
            }
            Some(_) => Err(error(" to encode alignment in first 4 bytes, but got non-power-of-2 value")),
            None => Err(error(" to encode alignment in first 4 bytes")),
        }
    }

    /// Takes the metadata of all sections that this reader and its forks have read.
    pub fn finish(&self) -> Result<FileMetadata> {
        Ok(std::mem::take(&mut self.file_state().metadata))
    }
}
