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
    /// The data of `dense_resource<key>`, unless the file leaves it out.
    pub fn blob(&self, key: &[u8]) -> Option<&[u8]> {
        match self.dialect_resources.get("builtin")?.get(key)? {
            Resource::Blob { data, .. } => Some(data),
            _ => None,
        }
    }
}
