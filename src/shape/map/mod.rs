//! The mapper: evaluates a written plan while a file is read, and makes a row for each element that a table takes.
//!
//! A stream's rows are made when the element at its *horizon* ends: the outermost one whose content they read. Until
//! then the `tree` holds what they will read, and nothing else. Mostly the horizon is the row's own element.

mod evaluate;
mod mapper;
mod places;
mod program;
pub mod row;
mod tree;

pub use mapper::{Mapped, Mapper};
