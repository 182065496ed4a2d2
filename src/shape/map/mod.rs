//! The mapper: evaluates a written plan while a file is read, and makes a row for each element that a table takes.
//!
//! A row is made when the element at its *horizon* ends: the outermost one whose content it reads. Until then the
//! `tree` holds what it will read, and nothing else. Mostly the horizon is the row's own element.

mod evaluate;
mod mapper;
mod places;
mod program;
pub mod row;
mod rows;
mod site;
mod stream;
mod tree;

pub use mapper::{MappedPiece, Mapper, MapperSeed, OwnText};
pub use places::SentName;
pub use stream::LastRows;
