//! The default tables and the tools for a first look at unknown XML.

mod choices;
mod companions;
mod maps;
mod nothing_collapses;
mod places;
mod prose;
mod whole_runs;

use crate::harness::{Outcome, Sandbox};

/// Loads a file under `infer`, with an `<r>` for each record.
fn load(s: &Sandbox, records: &[&str]) -> Outcome {
    s.write("a.xml", document(records)).run("load a.xml --infer")
}

fn document(records: &[&str]) -> String {
    format!("<rs>{}</rs>", records.iter().map(|record| format!("<r>{record}</r>")).collect::<String>())
}
