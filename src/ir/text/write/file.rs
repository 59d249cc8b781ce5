//! What stands before and after the module: alias definitions and metadata.

use super::{Elide, Writer};
use crate::text::{FileMetadata, Resource, ResourceGroups};

type Group<'m> = (&'m str, Vec<(&'m [u8], &'m Resource)>);

impl<'a> Writer<'a> {
    /// Appends the alias definitions that come before the module, one a line.
    pub fn leading_definitions(&mut self) {
        self.definitions(false);
    }

    /// Appends the definitions of the location aliases that come after the module, one a line.
    pub fn trailing_definitions(&mut self) {
        self.definitions(true);
    }

    fn definitions(&mut self, deferred: bool) {
        for definition in self.aliases.definitions.iter().filter(|definition| definition.deferred == deferred) {
            self.alias_name(definition.value, &definition.name);
            self.str(" = ");
            self.spell(definition.value, Elide::Never);
            self.byte(b'\n');
        }
    }

    /// Appends a blank line and the `{-# ... #-}` section, unless it would be empty.
    pub fn file_metadata(&mut self, metadata: &FileMetadata) {
        let mut dialects = groups(&metadata.dialect_resources);
        if let Some((name, entries)) = dialects.iter_mut().find(|(name, _)| *name == "builtin") {
            let blobs = &metadata.dialect_resources[*name];
            let used = self.aliases.resources.iter().filter_map(|&key| blobs.get_key_value(self.bytes_of(key)));
            *entries = used.map(|(key, blob)| (&key[..], blob)).collect();
        }
        let mut sections =
            vec![("dialect_resources", dialects), ("external_resources", groups(&metadata.external_resources))];
        sections.retain_mut(|(_, groups)| {
            groups.retain(|(_, entries)| !entries.is_empty());
            !groups.is_empty()
        });
        if sections.is_empty() {
            return;
        }
        self.str("\n{-#");
        self.lines(1, sections, |writer, (name, groups)| {
            writer.braced(1, name, groups, |writer, (name, entries)| writer.braced(2, name, entries, Self::resource));
        });
        self.str("\n#-}\n");
    }

    fn new_line(&mut self, level: usize) {
        self.byte(b'\n');
        (0..level).for_each(|_| self.str("  "));
    }

    fn lines<T>(&mut self, level: usize, items: Vec<T>, write: impl Fn(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.str(if index > 0 { "," } else { "" });
            self.new_line(level);
            write(self, item);
        }
    }

    fn braced<T>(&mut self, level: usize, name: &str, items: Vec<T>, write: impl Fn(&mut Self, T)) {
        self.str(name);
        self.str(": {");
        self.lines(level + 1, items, write);
        self.new_line(level);
        self.byte(b'}');
    }

    fn resource(&mut self, (key, resource): (&[u8], &Resource)) {
        self.keyword_or_string(key);
        self.str(": ");
        match resource {
            Resource::Bool(value) => self.bool(*value),
            Resource::String(bytes) => self.string_literal(bytes),
            Resource::Blob { alignment, data } => self.hex_string(&[&alignment.to_le_bytes(), data]),
        }
    }
}

fn groups(groups: &ResourceGroups) -> Vec<Group<'_>> {
    groups
        .iter()
        .map(|(name, entries)| (&name[..], entries.iter().map(|(key, value)| (&key[..], value)).collect()))
        .collect()
}
