//! Infers a model from the documents themselves, for feeds with no XSD.
//!
//! Without `infer`, all elements of one name share a shape, and every value is text. With `infer`, there is one shape
//! for each name and parent name, so that `<value>` can be a date under one parent and a number under another.

mod kind;
mod model;
mod roots;
mod scan;
mod scanner;
mod shapes;

pub use kind::ValueKind;
pub use roots::{Root, roots};
pub use scan::{FileScan, ScanOptions};
pub use scanner::scan;
pub use shapes::Shapes;
