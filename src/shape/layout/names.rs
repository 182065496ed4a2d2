//! XML names to SQL names that every engine takes.

use std::collections::HashSet;

use heck::ToSnakeCase;

/// In bytes; PostgreSQL's limit, and the lowest.
pub const MAX_NAME_BYTES: usize = 63;

/// Columns that PostgreSQL or InnoDB keep for themselves.
const RESERVED_COLUMNS: [&str; 10] =
    ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"];

/// Lower-case words joined by single underscores, so never with one in front.
pub fn snake(local: &str) -> String {
    // MySQL's identifiers end at U+FFFF.
    let name = local.replace(|c: char| c > '\u{FFFF}', "_").to_snake_case();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}

pub fn is_reserved_column(name: &str) -> bool {
    RESERVED_COLUMNS.contains(&name)
}

/// Names that nobody may give to a table. They are the same on every engine, so that a feed works on all of them.
pub fn is_bookkeeping_table(name: &str) -> bool {
    ["xmlstage_", "sqlite_"].iter().any(|start| name.starts_with(start))
}

/// Names that are never generated for a main table.
pub fn is_reserved_table(name: &str) -> bool {
    is_bookkeeping_table(name) || ["pg_", "stg_"].iter().any(|start| name.starts_with(start))
}

/// Hands out names that differ from all that it knows.
pub struct Namer {
    taken: HashSet<String>,
    longest: usize,
}

impl Namer {
    pub fn new<'a>(taken: impl Iterator<Item = &'a str>, longest: usize) -> Self {
        Self { taken: taken.map(str::to_owned).collect(), longest }
    }

    pub fn for_columns<'a>(taken: impl Iterator<Item = &'a str>) -> Self {
        Self::new(taken.chain(RESERVED_COLUMNS), MAX_NAME_BYTES)
    }

    /// The first free one of `wishes`, or else the first of them with a number.
    pub fn pick(&mut self, wishes: &[String]) -> String {
        let first = wishes.first().map_or("", String::as_str);
        let plain = wishes.iter().map(|wish| cut(wish, self.longest).to_owned());
        let numbered =
            (2_usize..).map(|number| format!("{}_{number}", cut(first, self.longest - number.ilog10() as usize - 2)));
        let name = plain.chain(numbered).find(|name| !self.taken.contains(name)).unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }
}

fn cut(name: &str, longest: usize) -> &str {
    name[..name.floor_char_boundary(longest)].trim_end_matches('_')
}

/// Joins the steps of a folded name, less as many leading ones as it takes to fit.
pub fn join_steps(steps: &[String]) -> String {
    let fitting = (0..steps.len()).map(|dropped| steps[dropped..].join("_")).find(|name| name.len() <= MAX_NAME_BYTES);
    fitting.or_else(|| steps.last().cloned()).unwrap_or_default()
}
