//! What every test stands on: a folder and a database of its own, the program, and short ways to write its input.

mod contents;
mod database;
mod engine;
mod outcome;
pub mod pack;
mod sandbox;
mod seeded;
pub mod xsd;

pub use engine::{Engine, leave_out};
pub use outcome::Outcome;
pub use sandbox::{Sandbox, on_each_engine, on_engine, sample};
pub use seeded::for_seeded_cases;
