//! The mapper evaluates a written plan while a file is read, and emits a row for each element that a table selects.
//!
//! A row is emitted when the element at its *horizon* ends: the outermost element whose content the row reads, which is
//! usually the row's own. Until then the `tree` holds the nodes that the row will read, and nothing else.

mod emit;
mod evaluate;
mod fields;
mod mapper;
mod path_table;
mod program;
mod resolve;
mod route;
pub mod row;
mod stream;
mod tree;

pub use mapper::{LeafNode, MappedPiece, Mapper, MapperSeed, NodeValue};
pub use resolve::RawName;
pub use stream::RemainingRows;
