//! Formats text tables and counts.

use unicode_width::UnicodeWidthStr;

use super::terminal::print;
use crate::changes::Counts;
use crate::problem::Printable;

/// Prints a table, unless it has no rows. A heading that starts with `>` marks a right-aligned column.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| Printable(&cell).to_string())).collect();
    if rows.is_empty() {
        return;
    }
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().chain([&titles]).map(|row| row[column].width()).max().unwrap_or(0));
    for row in std::iter::once(&titles).chain(&rows) {
        let cells = row.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
            let padding = " ".repeat(width - cell.width());
            if heading.starts_with('>') { format!("{padding}{cell}") } else { format!("{cell}{padding}") }
        });
        print(cells.collect::<Vec<_>>().join("  ").trim_end());
    }
    print("");
}

pub fn counts<'a>(tables: impl Iterator<Item = (String, &'a Counts)>) {
    let rows = tables.map(|(name, counts)| {
        let [inserted, updated, deleted, unchanged, stale] =
            [counts.inserted, counts.updated, counts.deleted, counts.unchanged, counts.stale]
                .map(|count| count.to_string());
        [name, inserted, updated, deleted, unchanged, stale]
    });
    table(["table", ">inserted", ">updated", ">deleted", ">unchanged", ">stale"], rows);
}

/// A count with its noun, such as `1 row` or `2 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A name as a line of a tree.
pub fn indented(name: &str, depth: usize) -> String {
    format!("{}{name}", "  ".repeat(depth))
}
