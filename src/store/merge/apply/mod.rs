//! The only code that writes a written plan's rows to their main tables. `history` and `journal` observe each write.

mod delete;
mod direct;
pub mod history;
pub mod journal;
mod new_rows;
mod self_references;
mod write;

pub use delete::delete;
pub use direct::DirectWriter;
pub use write::write;
