//! `init`, `schema`, `replay`, the library, and the program at a terminal.

mod init;
mod library;
mod replay;
mod schema;
mod terminal;

use crate::harness::Sandbox;

fn read(s: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(s.path(name)).unwrap()
}
