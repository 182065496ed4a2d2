//! Input as people download it: packed, in folders, damaged, and with no XSD.

mod any_order;
mod archives;
mod damage;
mod folders;
mod hints;
mod inference;

use crate::harness::Sandbox;

fn log(id: &str) -> String {
    format!("<log><e id='{id}'/></log>")
}

/// Those of [`log`] that are loaded, in order.
fn ids(s: &Sandbox) -> Vec<String> {
    if s.count("e") == 0 { Vec::new() } else { s.rows("select id from e order by _id") }
}
