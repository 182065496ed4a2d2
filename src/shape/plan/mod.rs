//! The plan of a load: which main tables it writes, from which rows, and how.
//!
//! The planner turns a feed's `[tables]` into a [`Plan`], which the mapper and the merge execute. A feed with no
//! `[tables]` gets a [`CopyPlan`], which copies the element rows.

mod caster;
mod column;
mod default;
mod existing;
mod extra;
mod folds;
mod ids;
mod input;
mod mode;
mod node;
mod planner;
mod selection;
mod table;
mod watermark;

pub use caster::Caster;
pub use column::{ColumnPlan, LINEAGE};
pub use default::{CopyOptions, CopyPlan, CopyTable, JoinPath};
pub use existing::{Database, EmptyDatabase, ExistingTable, NoDatabase, UserTable, column_index};
pub use extra::ExtraColumns;
pub use folds::FoldPlan;
pub use ids::{ColumnId, PerColumn, PerTable, TableId};
pub use input::{ColumnSource, ElementLink, Field, Input, Lookup, Stream};
pub use mode::{Chunking, FormerCase, FormerKey, Increment, Mode, PageColumns, SnapshotVersion, ValueTest};
pub use node::LayoutNode;
pub use planner::{RootNames, written_plan};
pub use selection::{FieldReading, InRecord, Numbering, RowSelection, Selector};
pub use table::{Owner, TablePlan};
pub use watermark::{Watermark, WatermarkValue};

use crate::shape::feed::Missing;
use crate::table::TableName;

#[derive(Debug, Default)]
pub struct Plan {
    /// In dependency order: each table comes after the tables that it needs.
    pub tables: PerTable<TablePlan>,
    /// Warnings about paths that no file has had so far.
    pub unmatched_paths: Vec<String>,
    /// The tables that are written in chunks. They are written after all others, in this order.
    pub families: Vec<TableFamily>,
    /// The subtrees that may stay unmapped.
    pub ignored: Vec<RowSelection>,
}

/// A top table and its descendants, whose rows commit together.
#[derive(Debug)]
pub struct TableFamily {
    /// The top table comes first.
    pub tables: Vec<TableId>,
    pub chunking: Chunking,
}

impl Plan {
    /// The user tables that a load writes, including those that its lookups insert into.
    pub fn written_user_tables(&self) -> Vec<&TableName> {
        let filled = self.tables.iter().filter(|table| table.user_table().is_some()).map(|table| &table.name);
        let lookups = self.tables.iter().flat_map(TablePlan::lookups);
        let inserted_into = lookups.filter(|lookup| lookup.missing == Missing::Insert).map(|lookup| &lookup.table);
        filled.chain(inserted_into).collect()
    }

    fn self_and_ancestors(&self, table: TableId) -> impl Iterator<Item = TableId> {
        std::iter::successors(Some(table), |&table| self.tables[table].parent())
    }

    /// The table's topmost ancestor, or the table itself if it has no parent.
    pub fn top_of(&self, table: TableId) -> TableId {
        self.self_and_ancestors(table).last().unwrap_or(table)
    }

    /// Whether rows of the table, or of one of its ancestors, can be rejected while their parent row is loaded.
    pub fn is_under_child_records(&self, table: TableId) -> bool {
        self.self_and_ancestors(table).any(|table| self.tables[table].rejects_without_parent())
    }

    /// Whether rows of a descendant of the top table can be rejected while their parent row is loaded.
    pub fn has_child_records(&self, top: TableId) -> bool {
        self.tables.iter_enumerated().any(|(id, table)| table.rejects_without_parent() && self.top_of(id) == top)
    }

    pub fn has_children(&self, table: TableId) -> bool {
        self.tables.iter().any(|other| other.parent() == Some(table))
    }

    /// All streams that phase 1 produces. A batch of mapped rows identifies its stream by the index in this order.
    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        let inputs = self.tables.iter().flat_map(|table| &table.inputs);
        inputs.flat_map(|input| std::iter::once(&input.rows).chain(&input.scopes))
    }

    /// The table and the row count of each input that has rows, given a count for each of [`Self::streams`].
    pub fn rows_by_table(&self, counts: &[u64]) -> impl Iterator<Item = (&TableName, u64)> {
        let inputs = self.tables.iter().flat_map(|table| table.inputs.iter().map(move |input| (&table.name, input)));
        let names = inputs.flat_map(|(name, input)| [Some(name)].into_iter().chain(input.scopes.iter().map(|_| None)));
        names.zip(counts).filter(|(_, rows)| **rows > 0).filter_map(|(name, &rows)| Some((name?, rows)))
    }
}
