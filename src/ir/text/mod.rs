//! MLIR's text format, in and out.

mod chars;
mod metadata;
mod read;
mod write;

pub use metadata::{FileMetadata, Resource, ResourceGroups};
pub use read::{MAX_AFFINE_DEPTH, MAX_NESTING, Reader};
pub use write::{Aliases, Mentions, Writer};
