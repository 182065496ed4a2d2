//! Nothing is lost and nothing jams: under the constraints, types and edits that real databases and feeds have.

mod chunks;
mod decimals;
mod edits;
mod jams;
mod misreadings;
mod mysql_tables;
mod postgres_tables;
mod retries;
mod user_tables;

use crate::harness::{Outcome, Sandbox};

/// A feed with one table, `t`, of the elements `/r/i`. `keys` start on line 3.
fn feed<'s>(s: &'s Sandbox, keys: &str) -> &'s Sandbox {
    s.write("feed.toml", format!("[tables.t]\nfrom = '/r/i'\n{keys}"))
}

/// A document whose nth `i` stands on line n and has these attributes.
fn document(rows: &[&str]) -> String {
    let rows: Vec<String> = rows.iter().map(|attributes| format!("<i {attributes}/>")).collect();
    format!("<r>{}</r>", rows.join("\n"))
}

/// Loads a [`document`], as `a.xml`, by `feed.toml`.
fn load(s: &Sandbox, rows: &[&str]) -> Outcome {
    load_with(s, rows, "")
}

fn load_with(s: &Sandbox, rows: &[&str], flags: &str) -> Outcome {
    s.write("a.xml", document(rows)).run(&format!("load a.xml --feed feed.toml --json {flags}"))
}

const REJECT: &str = "--on-error reject-record --record /r/i";

#[track_caller]
fn assert_nothing_waits(s: &Sandbox) {
    assert_eq!(s.rows("select count(*) from xmlstage_loads where status in ('staging', 'staged')"), ["0"]);
}

/// Text of so many characters that no database compresses.
fn noise(length: usize) -> String {
    (0..length.div_ceil(64)).map(|seed| blake3::hash(&seed.to_le_bytes()).to_hex().to_string()).collect::<String>()
        [..length]
        .to_owned()
}
