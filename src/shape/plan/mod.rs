//! The plan of a load: which main tables it writes, from which rows, and how.
//!
//! The planner turns a feed's `[tables]` into a [`Plan`], which the mapper and the merge execute. A feed with no
//! `[tables]` gets a [`CopyPlan`], which copies the element rows.

mod caster;
mod column;
mod default;
mod existing;
mod extra;
mod facts;
mod folds;
mod ids;
mod input;
mod label;
mod mode;
mod node;
mod planner;
mod selection;
mod table;
mod watermark;

pub use caster::Caster;
pub use column::{ColumnPlan, LINEAGE};
pub use default::{CopyOptions, CopyPlan, CopyTable, JoinPath};
pub use existing::{Database, EmptyDatabase, ExistingTable, KeyedTable, NoDatabase, UserTable, column_index};
pub use extra::ExtraColumns;
pub use facts::{FactLink, Follower, KeyPart, PLACEHOLDER_HASH};
pub use folds::FoldPlan;
pub use ids::{ColumnId, PerColumn, PerTable, TableId};
pub use input::{AsOf, ColumnSource, ElementLink, Field, Input, Lookup, PartialFields, Presence, Stream};
pub use label::{PathLabel, RowPlace};
pub use mode::{Chunking, FormerCase, FormerKey, Increment, Mode, PageColumns, Scd2, SnapshotVersion, ValueTest};
pub use node::LayoutNode;
pub use planner::{RootNames, check_type_paths, choose_types, written_plan};
pub use selection::{FieldReading, InRecord, Numbering, RowSelection, Selector};
pub use table::{Owner, TablePlan};
pub use watermark::{Watermark, WatermarkValue};

use crate::read::infer::Shapes;
use crate::shape::feed::Missing;
use crate::table::TableName;

#[derive(Debug, Default)]
pub struct Plan {
    /// In dependency order: each table comes after the tables that it needs.
    pub tables: PerTable<TablePlan>,
    unmatched_paths: Vec<UnmatchedPath>,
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

/// A path of the feed that the layout lacks.
#[derive(Debug, Clone)]
struct UnmatchedPath {
    warning: String,
    /// The local name that was not found, if it is an element's.
    element: Option<String>,
}

impl Plan {
    /// [`TablePlan::checksummed_columns`] of each table.
    pub fn checksummed_columns(&self) -> PerTable<Vec<ColumnId>> {
        self.tables.iter().map(TablePlan::checksummed_columns).collect()
    }

    /// Warnings about paths that no file has had so far. The layout omits elements within running text, but the shapes
    /// know them.
    pub fn path_warnings(&self, shapes: &Shapes) -> impl Iterator<Item = String> {
        let is_in_prose =
            |path: &UnmatchedPath| path.element.as_ref().is_some_and(|name| shapes.names_in_prose.contains(name));
        self.unmatched_paths.iter().filter(move |path| !is_in_prose(path)).map(|path| path.warning.clone())
    }

    /// The user tables that a load writes, and the tables that its lookups insert into.
    pub fn shared_written_tables(&self) -> Vec<&TableName> {
        let filled = self.tables.iter().filter(|table| table.user_table().is_some()).map(|table| &table.name);
        let lookups = self.tables.iter().flat_map(TablePlan::lookups);
        let inserted_into = lookups.filter(|lookup| lookup.missing == Missing::Insert).map(|lookup| &lookup.table);
        filled.chain(inserted_into).collect()
    }

    /// The tables at which merges take turns: those that several feeds may write, and the dimensions of facts.
    pub fn locked_tables(&self) -> Vec<&TableName> {
        let keyed = self.tables.iter().filter(|table| table.is_keyed()).map(|table| &table.name);
        let lookups = self.tables.iter().flat_map(TablePlan::lookups);
        let read_as_of = lookups.filter(|lookup| lookup.as_of.is_some()).map(|lookup| &lookup.table);
        self.shared_written_tables().into_iter().chain(keyed).chain(read_as_of).collect()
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
        self.children(table).next().is_some()
    }

    pub fn children(&self, table: TableId) -> impl Iterator<Item = TableId> {
        self.tables.keys().filter(move |&other| self.tables[other].parent() == Some(table))
    }

    /// The bit that stands for a child table in a set of its parent's child tables.
    pub fn child_bit(&self, child: TableId) -> i64 {
        let parent = self.tables[child].parent();
        1 << self.tables[..child].iter().filter(|other| other.parent() == parent).count()
    }

    /// Whether the table is an `scd2` table or a descendant of one.
    pub fn is_versioned(&self, table: TableId) -> bool {
        self.tables[self.top_of(table)].scd2().is_some()
    }

    /// All streams that phase 1 produces. A batch of mapped rows identifies its stream by the index in this order.
    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        let inputs = self.tables.iter().flat_map(|table| &table.inputs);
        let of_inputs = inputs.flat_map(|input| std::iter::once(&input.rows).chain(&input.scopes));
        of_inputs.chain(self.snapshot_tests())
    }

    pub fn snapshot_tests(&self) -> impl Iterator<Item = &Stream> {
        self.tables.iter().flat_map(|table| &table.snapshot_test)
    }

    /// The table and the row count of each input that has rows, given a count for each of [`Self::streams`].
    pub fn rows_by_table(&self, counts: &[u64]) -> impl Iterator<Item = (&TableName, u64)> {
        let inputs = self.tables.iter().flat_map(|table| table.inputs.iter().map(move |input| (&table.name, input)));
        let names = inputs.flat_map(|(name, input)| [Some(name)].into_iter().chain(input.scopes.iter().map(|_| None)));
        names.zip(counts).filter(|(_, rows)| **rows > 0).filter_map(|(name, &rows)| Some((name?, rows)))
    }
}
