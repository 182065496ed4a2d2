//! A model from the documents themselves, for feeds with no XSD.
//!
//! Without `infer`, the elements of one name have one shape, and every value is text. With it, they have a shape under
//! each name of a parent, so that `<value>` can be a date in one and a number in another.

mod kind;
mod model;
mod roots;
mod scan;
mod scanner;
mod shapes;

pub use kind::Kind;
pub use roots::{Root, roots};
pub use scan::{Scan, ScanOptions};
pub use scanner::scan;
pub use shapes::Shapes;
