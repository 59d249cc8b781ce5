//! The `{-# ... #-}` sections of a file.

use std::sync::Arc;

use indexmap::IndexMap;

/// The resources of a file, which attributes refer to by key.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct FileMetadata {
    /// By dialect. Those of `builtin` are the blobs of `dense_resource<key>`, and are printed only if used.
    pub dialect_resources: ResourceGroups,
    /// By owner. They belong to tools, not to the IR.
    pub external_resources: ResourceGroups,
}

/// Resources by the name of their group, then by key, in the order of the file.
pub type ResourceGroups = IndexMap<String, IndexMap<Vec<u8>, Resource>>;

/// One entry of the file's metadata.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Resource {
    /// `true` or `false`.
    Bool(bool),
    /// A string that does not start with `0x`.
    String(Vec<u8>),
    /// Binary data, written as a hexadecimal string.
    Blob {
        /// The alignment that the data needs in memory.
        alignment: u32,
        /// The bytes.
        data: Arc<[u8]>,
    },
}

impl FileMetadata {
    /// Sets the data of `dense_resource<key>`.
    ///
    /// # Panics
    /// If `alignment` is no power of two.
    pub fn set_blob(&mut self, key: impl Into<Vec<u8>>, alignment: u32, data: impl Into<Arc<[u8]>>) {
        assert!(alignment.is_power_of_two(), "a blob's alignment must be a power of two");
        let blobs = self.dialect_resources.entry("builtin".into()).or_default();
        blobs.insert(key.into(), Resource::Blob { alignment, data: data.into() });
    }

    /// The data of `dense_resource<key>`, unless the file leaves it out.
    pub fn blob(&self, key: &[u8]) -> Option<&[u8]> {
        match self.dialect_resources.get("builtin")?.get(key)? {
            Resource::Blob { data, .. } => Some(data),
            _ => None,
        }
    }
}
