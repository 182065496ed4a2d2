//! Finds out how a feed uses metadata, such as the name of a file or of an archive member.

use super::{ColumnOptions, FeedFile, Meta, ModeName, TableSection};

impl FeedFile {
    /// Whether `meta` identifies rows. If so, the same content under another name gives other rows, and is no repeat.
    pub fn identifies_rows_by(&self, meta: Meta) -> bool {
        self.tables().values().any(|table| {
            let mut columns = table.listed_columns();
            columns.any(|(name, column)| reads(&column.get_ref().0, meta) && identifies(table, name.get_ref(), meta))
                || (meta == Meta::Member && identifies_or_orders(table, "_member"))
        })
    }
}

fn reads(column: &ColumnOptions, meta: Meta) -> bool {
    let mut nested = column.matches.iter().flat_map(|matches| matches.values()).chain(column.as_of.as_deref());
    column.meta == Some(meta) || nested.any(|nested| reads(&nested.0, meta))
}

fn identifies(table: &TableSection, column: &str, meta: Meta) -> bool {
    let is_dimension = table.mode_name() == ModeName::Dimension;
    let is_ignored = table.ignore_changes.iter().flat_map(|names| &names.get_ref().0).any(|name| name == column);
    identifies_or_orders(table, column) || (is_dimension && !is_ignored && !meta.is_lineage())
}

fn identifies_or_orders(table: &TableSection, column: &str) -> bool {
    let lists = [&table.key, &table.scope, &table.version, &table.watermark];
    lists.into_iter().flatten().flat_map(|names| &names.get_ref().0).any(|name| name.eq_ignore_ascii_case(column))
}
