//! Tells whether a feed's rows are identified by the name of their file, or of their archive member.

use super::{ColumnOptions, FeedFile, Meta, ModeName, TableSection};

impl FeedFile {
    /// If so, equal content under another name gives other rows, and is no repeat.
    pub fn identifies_rows_by(&self, meta: Meta) -> bool {
        self.tables().values().any(|table| {
            let mut columns = table.listed_columns();
            columns.any(|(name, column)| reads(&column.get_ref().0, meta) && identifies(table, name.get_ref(), meta))
                || (meta == Meta::Member && is_in_key_or_scope(table, "_member"))
        })
    }
}

fn reads(column: &ColumnOptions, meta: Meta) -> bool {
    column.meta == Some(meta) || column.matches.iter().flatten().any(|(_, matched)| reads(&matched.0, meta))
}

fn identifies(table: &TableSection, column: &str, meta: Meta) -> bool {
    let is_dimension = table.mode.as_ref().is_some_and(|mode| *mode.get_ref() == ModeName::Dimension);
    let is_ignored = table.ignore_changes.iter().flat_map(|names| &names.get_ref().0).any(|name| name == column);
    is_in_key_or_scope(table, column) || (is_dimension && !is_ignored && !meta.is_lineage())
}

fn is_in_key_or_scope(table: &TableSection, column: &str) -> bool {
    let mut names = table.key.iter().chain(&table.scope).flat_map(|names| &names.get_ref().0);
    names.any(|name| name.eq_ignore_ascii_case(column))
}
