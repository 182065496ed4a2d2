//! Infers a model from the documents themselves, for feeds with no XSD.
//!
//! Without `infer`, all elements of one name share a shape, and every value is text. With `infer`, there is one shape
//! for each name and parent name, so that `<value>` can be a date under one parent and a number under another.

mod kind;
mod model;
mod places;
mod prose;
mod roots;
mod rules;
mod scan;
mod scanner;
mod shapes;
mod spellings;

pub use kind::ValueKind;
pub use roots::{Root, roots};
pub use rules::{InferenceRules, RowsInProse};
pub use scan::FileScan;
pub use scanner::{StructureScanner, scan};
pub use shapes::Shapes;
pub use spellings::SpellingLog;
