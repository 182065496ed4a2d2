//! Converts XML names to SQL names that every engine accepts.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::{Captures, Regex};
use unicode_normalization::char::is_combining_mark;

/// PostgreSQL's limit, which is the lowest of all engines.
pub const MAX_NAME_BYTES: usize = 63;

/// Column names that PostgreSQL or InnoDB reserve.
const RESERVED_COLUMNS: [&str; 10] =
    ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"];

/// Converts a name to lower-case words joined by single underscores, with no leading underscore.
pub fn snake(local: &str) -> String {
    // heck would split a word at a combining mark, so a caseless letter stands in for each. No name keeps that letter,
    // since MySQL's identifiers end at U+FFFF.
    const STAND_IN: char = '\u{10000}';
    let local = local.replace(|c: char| c > '\u{FFFF}', "_");
    let is_mark = |c: char| is_combining_mark(c) && !c.is_alphanumeric();
    let mut marks = local.chars().filter(|&c| is_mark(c));
    let words = local.replace(is_mark, STAND_IN.encode_utf8(&mut [0; 4])).to_snake_case();
    let name: String = words.chars().filter_map(|c| if c == STAND_IN { marks.next() } else { Some(c) }).collect();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}

/// Replaces each `_x0020_`, as ADO.NET writes a character that an XML name cannot hold, with that character.
pub fn decode_escapes(local: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("_x([0-9A-Fa-f]{4})_").ok());
    let character = |found: &Captures<'_>| {
        let decoded = u32::from_str_radix(&found[1], 16).ok().and_then(char::from_u32);
        decoded.unwrap_or('_').to_string()
    };
    ESCAPE.as_ref().map_or(Cow::Borrowed(local), |escape| escape.replace_all(local, character))
}

pub fn is_reserved_column(name: &str) -> bool {
    RESERVED_COLUMNS.contains(&name)
}

/// Names that no feed may give to a table. The rule is the same on every engine, so that feeds are portable.
pub fn is_bookkeeping_table(name: &str) -> bool {
    ["xmlstage_", "sqlite_"].iter().any(|start| name.starts_with(start))
}

/// Names that are never generated for a main table.
pub fn is_reserved_table(name: &str) -> bool {
    is_bookkeeping_table(name) || ["pg_", "stg_"].iter().any(|start| name.starts_with(start))
}

/// Generates names that are not yet taken.
pub struct Namer {
    taken: HashSet<String>,
    max_bytes: usize,
}

impl Namer {
    pub fn new<'a>(taken: impl Iterator<Item = &'a str>, max_bytes: usize) -> Self {
        Self { taken: taken.map(str::to_owned).collect(), max_bytes }
    }

    pub fn for_columns<'a>(taken: impl Iterator<Item = &'a str>) -> Self {
        Self::new(taken.chain(RESERVED_COLUMNS), MAX_NAME_BYTES)
    }

    /// Returns the first free candidate, or else the first candidate with a numeric suffix.
    pub fn pick(&mut self, candidates: &[String]) -> String {
        let first = candidates.first().map_or("", String::as_str);
        let plain = candidates.iter().map(|candidate| truncate(candidate, self.max_bytes).to_owned());
        let numbered = (2_usize..)
            .map(|number| format!("{}_{number}", truncate(first, self.max_bytes - number.ilog10() as usize - 2)));
        let name = plain.chain(numbered).find(|name| !self.taken.contains(name)).unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }
}

fn truncate(name: &str, max_bytes: usize) -> &str {
    name[..name.floor_char_boundary(max_bytes)].trim_end_matches('_')
}

/// Joins the steps of a folded name, dropping as many leading steps as it takes to fit.
pub fn join_steps(steps: &[String]) -> String {
    let fitting = (0..steps.len()).map(|dropped| steps[dropped..].join("_")).find(|name| name.len() <= MAX_NAME_BYTES);
    fitting.or_else(|| steps.last().cloned()).unwrap_or_default()
}
