//! Mappings in XPath, the keys that go with them, the count of values, and the presets.

mod deletes;
mod expressions;
mod presets;
mod selections;
mod sources;
mod values;

use crate::harness::{Outcome, Sandbox};

/// Loads `xml`, as `a.xml`, by `feed.toml`.
fn load(s: &Sandbox, xml: &str) -> Outcome {
    s.write("a.xml", xml).run("load a.xml --feed feed.toml --json")
}
