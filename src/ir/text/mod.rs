//! MLIR's text format, in and out.

mod chars;
mod index_list;
mod metadata;
mod parse;
mod print;
mod read;
mod write;

pub use index_list::{INDEX_LIST, Mixed};
pub use metadata::{FileMetadata, Resource, ResourceGroups};
pub use parse::{Argument, OperandName, ParseOptions, ParsedOp, Parser, parse};
pub use print::{PrintOptions, Printer, RegionStyle, ResultNames, ValueNames, to_string, write};
pub use read::{MAX_AFFINE_DEPTH, MAX_ELEMENT_WIDTH, MAX_NESTING, Reader};
pub use write::{Aliases, Mentions, Writer};
