//! What a load does: which main tables it writes, from which rows, and how.
//!
//! A feed's `[tables]` give a [`Plan`], which the mapper and the merge carry out. With none, a [`CopyPlan`] copies the
//! element rows.

mod caster;
mod casts;
mod columns;
mod default;
mod deletes;
mod existing;
mod extra;
mod families;
mod folded;
mod folds;
mod identity;
mod input;
mod lineage;
mod lookup;
mod modes;
mod names;
mod origins;
mod ownership;
mod selection;
mod snapshots;
mod sourced;
mod specs;
mod spots;
mod streams;
mod watermark;
mod written;

pub use caster::Caster;
pub use default::{CopyOptions, CopyPlan, CopyTable, Way};
pub use existing::{Database, EmptyDatabase, Existing, NoDatabase, UserTable, column_index};
pub use extra::ExtraColumns;
pub use families::{Chunking, Family};
pub use folds::FoldPlan;
pub use identity::{FormerCase, FormerKey, Pages, ValueTest};
pub use input::{Field, Input, Link, Lookup, Source, Stream};
pub use lineage::LINEAGE;
pub use origins::RootNames;
pub use selection::{InRecord, Numbering, Reading, Selection, Selector};
pub use snapshots::SnapshotVersion;
pub use spots::Spot;
pub use watermark::{Level, Watermark};
pub use written::written_plan;

use crate::problem::Violation;
use crate::shape::feed::{DeleteMissing, Missing, RowLimit};
use crate::shape::table::{StoredColumn, TableName, TableSpec};
use crate::shape::xpath::Pattern;
use crate::value::{Checksum, ColumnType, Notation, Row, Value};

#[derive(Debug, Default)]
pub struct Plan {
    /// Each stands after those that it rests on.
    pub tables: Vec<TablePlan>,
    /// Warnings about paths that no file has had so far.
    pub unmatched: Vec<String>,
    /// The tables that are written in chunks, after all others, in this order.
    pub families: Vec<Family>,
    /// The subtrees that may stay unmapped.
    pub ignored: Vec<Selection>,
}

impl Plan {
    /// The tables of the user's that a load writes, those that its lookups add rows to included.
    pub fn written_user_tables(&self) -> Vec<&TableName> {
        let filled = self.tables.iter().filter(|table| table.user_table().is_some()).map(|table| &table.name);
        let lookups = self.tables.iter().flat_map(TablePlan::lookups);
        let added_to = lookups.filter(|lookup| lookup.missing == Missing::Insert).map(|lookup| &lookup.table);
        filled.chain(added_to).collect()
    }

    /// The index of the table that has no parent, among a table and its ancestors.
    pub fn top_of(&self, mut table: usize) -> usize {
        while let Some(parent) = self.tables[table].parent() {
            table = parent;
        }
        table
    }

    /// Whether a record can be set aside from among the rows of a table or its ancestors, while their parent is loaded.
    pub fn is_under_child_records(&self, table: usize) -> bool {
        let mut lineage = std::iter::successors(Some(table), |&table| self.tables[table].parent());
        lineage.any(|table| self.tables[table].has_own_records())
    }

    /// Whether a record can be set aside from among the descendants of a table that has no parent.
    pub fn has_child_records(&self, top: usize) -> bool {
        (0..self.tables.len()).any(|table| self.tables[table].has_own_records() && self.top_of(table) == top)
    }

    pub fn has_children(&self, table: usize) -> bool {
        self.tables.iter().any(|other| other.parent() == Some(table))
    }

    /// All that phase 1 makes for it. A batch of mapped rows names its stream by the index here.
    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        let inputs = self.tables.iter().flat_map(|table| &table.inputs);
        inputs.flat_map(|input| std::iter::once(&input.rows).chain(&input.scopes))
    }

    /// Given a count for each of [`Self::streams`]: each input that has rows, as its table and its count.
    pub fn rows_by_table(&self, counts: &[u64]) -> impl Iterator<Item = (&TableName, u64)> {
        let inputs = self.tables.iter().flat_map(|table| table.inputs.iter().map(move |input| (&table.name, input)));
        let streams =
            inputs.flat_map(|(name, input)| [Some(name)].into_iter().chain(input.scopes.iter().map(|_| None)));
        streams.zip(counts).filter_map(|(name, &rows)| name.filter(|_| rows > 0).map(|name| (name, rows)))
    }
}

#[derive(Debug)]
pub struct TablePlan {
    pub name: TableName,
    pub owner: Owner,
    pub mode: Mode,
    pub columns: Vec<ColumnPlan>,
    /// Each place in the documents that rows come from, with a source for each column. Those of deletes are last.
    pub inputs: Vec<Input>,
    /// What becomes of the rows whose keys its inputs of deletes name.
    pub announced_deletes: Option<DeleteMissing>,
    pub pages: Option<Pages>,
    pub former_key: Option<FormerKey>,
    /// `None` unless its `version` is read from above the rows, and so dates a snapshot as a whole.
    pub snapshot_version: Option<SnapshotVersion>,
    pub history: Option<TableSpec>,
    /// A later table needs the ids of its rows.
    pub is_referred_to: bool,
    /// It is in one of the plan's families.
    pub chunking: Option<Chunking>,
    pub max_deleted: Option<RowLimit>,
    pub max_updated: Option<RowLimit>,
}

#[derive(Debug)]
pub enum Owner {
    /// Made and altered as need be.
    Ours(TableSpec),
    /// Filled as it stands.
    User(UserTable),
}

/// Columns are given by their index in the table's plan.
#[derive(Debug)]
pub enum Mode {
    Append(Increment),
    Replace {
        scope: Vec<usize>,
    },
    Upsert {
        key: Vec<usize>,
        version: Vec<usize>,
        increment: Increment,
    },
    Dimension,
    /// Matched by position if it has no key. `link` is the column that holds the parent's id in a user's table.
    Child {
        parent: usize,
        key: Vec<usize>,
        link: Option<usize>,
    },
}

/// What a file says about the rows that it does not deliver.
#[derive(Debug, Default)]
pub struct Increment {
    pub scope: Vec<usize>,
    pub watermark: Option<Watermark>,
    pub delete_missing: Option<DeleteMissing>,
}

impl Mode {
    /// Whether a table of ours stores `_hash` in this mode.
    pub fn has_checksums(&self) -> bool {
        matches!(self, Self::Upsert { .. } | Self::Dimension | Self::Child { .. })
    }
}

impl TablePlan {
    /// Those of the elements that become its rows.
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let selections = self.inputs.iter().filter(|input| !input.deletes).flat_map(|input| &input.rows.selection);
        selections.flat_map(|selection| &selection.patterns)
    }

    /// Whether it takes rows from a root with one of these local names.
    pub fn takes_any_of(&self, roots: &[String]) -> bool {
        self.patterns().any(|pattern| roots.iter().any(|root| pattern.root().is_none_or(|own| own == root)))
    }

    /// Whether some of its deletes only set `_deleted_at`.
    pub fn marks_deletion(&self) -> bool {
        [self.delete_missing(), self.announced_deletes].contains(&Some(DeleteMissing::Soft))
    }

    /// Whether a load can remove rows of it, other than along with their parents.
    pub fn removes_rows(&self) -> bool {
        matches!(self.mode, Mode::Replace { .. })
            || self.pages.is_some()
            || [self.delete_missing(), self.announced_deletes].contains(&Some(DeleteMissing::Hard))
    }

    pub fn key(&self) -> &[usize] {
        match &self.mode {
            Mode::Upsert { key, .. } | Mode::Child { key, .. } => key,
            _ => &[],
        }
    }

    pub fn version(&self) -> &[usize] {
        if let Mode::Upsert { version, .. } = &self.mode { version } else { &[] }
    }

    pub fn parent(&self) -> Option<usize> {
        if let Mode::Child { parent, .. } = self.mode { Some(parent) } else { None }
    }

    /// In a user's child table, the column that holds the parent's id.
    pub fn link(&self) -> Option<usize> {
        if let Mode::Child { link, .. } = self.mode { link } else { None }
    }

    fn increment(&self) -> Option<&Increment> {
        if let Mode::Append(increment) | Mode::Upsert { increment, .. } = &self.mode { Some(increment) } else { None }
    }

    pub fn scope(&self) -> &[usize] {
        if let Mode::Replace { scope } = &self.mode {
            scope
        } else {
            self.increment().map_or(&[], |increment| &increment.scope)
        }
    }

    pub fn watermark(&self) -> Option<&Watermark> {
        self.increment()?.watermark.as_ref()
    }

    pub fn delete_missing(&self) -> Option<DeleteMissing> {
        self.increment()?.delete_missing
    }

    pub fn user_table(&self) -> Option<&UserTable> {
        if let Owner::User(table) = &self.owner { Some(table) } else { None }
    }

    /// Whether its rows point at those of the plan's table with this index, as their parent or by a `ref`.
    pub fn points_at(&self, table: usize) -> bool {
        let sources = self.inputs.iter().flat_map(|input| &input.sources);
        let lookup_keys = self.lookups().flat_map(|lookup| &lookup.keys).map(|(_, source)| source);
        let refers = |source: &Source| matches!(source, Source::Reference(link, _) if link.table == table);
        self.parent() == Some(table) || sources.chain(lookup_keys).any(refers)
    }

    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.inputs.iter().flat_map(|input| &input.sources).filter_map(Source::lookup)
    }

    /// Whether a load deletes the rows of the scopes that it delivers.
    pub fn deletes_in_scope(&self) -> bool {
        matches!(self.mode, Mode::Replace { .. }) || self.delete_missing().is_some()
    }

    pub fn is_limited(&self) -> bool {
        self.max_deleted.is_some() || self.max_updated.is_some()
    }

    /// Whether a limit of its is a share of the stored rows.
    pub fn has_share_limit(&self) -> bool {
        [self.max_deleted, self.max_updated].into_iter().flatten().any(RowLimit::is_share)
    }

    /// Whether a merge lists the scopes that a load delivers.
    pub fn lists_scopes(&self) -> bool {
        self.deletes_in_scope() || (self.has_share_limit() && !self.scope().is_empty())
    }

    /// The columns of the scope in which a row has NULL.
    pub fn null_scope_columns(&self, values: Row<'_>) -> Vec<usize> {
        self.scope().iter().copied().filter(|&index| values.get(index).is_null()).collect()
    }

    /// Whether a column only says where its row stood.
    pub fn is_lineage(&self, column: usize) -> bool {
        self.inputs.iter().any(|input| input.sources[column].is_lineage())
    }

    /// Whether a record can be set aside while the parent of its rows is loaded.
    pub fn has_own_records(&self) -> bool {
        self.inputs.iter().any(|input| input.has_own_records)
    }

    /// The paths that a column's values come from, separated by commas. `None` if they are from no path.
    pub fn paths_of(&self, column: usize) -> Option<String> {
        let inputs = self.inputs.iter().filter(|input| !input.deletes);
        let paths: indexmap::IndexSet<&str> = inputs.filter_map(|input| input.sources[column].path()).collect();
        (!paths.is_empty()).then(|| Vec::from_iter(paths).join(", "))
    }

    /// Where its rows stand in the document, for messages.
    pub fn path(&self) -> &str {
        self.inputs.first().map_or("", |input| &input.path)
    }

    /// Where a column's values stand in the document, for messages.
    pub fn path_of(&self, column: usize) -> &str {
        self.inputs.first().and_then(|input| input.sources[column].path()).unwrap_or(self.path())
    }

    /// Whether a row may have NULL in a column. A dimension is judged by the row as a whole.
    pub fn check_null(&self, column: usize) -> Result<(), Violation> {
        if self.key().contains(&column) {
            return Err(Violation::new("key", "the key has no value"));
        }
        if self.columns[column].stored.is_required && !matches!(self.mode, Mode::Dimension) {
            return Err(ColumnPlan::required());
        }
        Ok(())
    }

    /// Whether a row of an input may have NULL in a column. A delete needs only its key.
    pub fn check_null_in(&self, input: &Input, column: usize) -> Result<(), Violation> {
        if input.deletes && !self.key().contains(&column) { Ok(()) } else { self.check_null(column) }
    }

    /// Says whose problem it is.
    pub fn for_column(&self, violation: Violation, column: usize) -> Violation {
        let message = format!("{} (for {}.{})", violation.message, self.name, self.columns[column].name());
        Violation { message, ..violation }
    }

    pub fn for_row(&self, violation: Violation) -> Violation {
        Violation { message: format!("{} (for {})", violation.message, self.name), ..violation }
    }

    /// Columns in the order that a checksum takes them.
    pub fn by_name(&self, mut columns: Vec<usize>) -> Vec<usize> {
        columns.sort_by_key(|&index| self.columns[index].name());
        columns
    }

    /// The columns that a row's checksum covers, in the order that it takes them.
    pub fn checksummed(&self) -> Vec<usize> {
        // The rows that an earlier load appended have that load's facts, and are the same rows all the same.
        let is_fact = |index: usize| {
            let is_meta = self.inputs.iter().any(|input| matches!(input.sources[index], Source::Meta(_)));
            is_meta && !self.scope().contains(&index)
        };
        let is_append = matches!(self.mode, Mode::Append(_));
        let counts = |&index: &usize| self.columns[index].is_checksummed && !(is_append && is_fact(index));
        self.by_name((0..self.columns.len()).filter(counts).collect())
    }

    /// The checksum of a scope, given its columns by name and the value of each. A stored format.
    pub fn scope_checksum<'v>(
        &'v self,
        checksum: &mut Checksum,
        columns: &[usize],
        value: impl Fn(usize) -> Value<'v>,
    ) -> [u8; 32] {
        // A mark means nothing to other columns than those that it was taken from.
        let followed = self.watermark().into_iter().flat_map(|watermark| &watermark.columns);
        let followed = followed.map(|&index| ("", self.columns[index].name().into()));
        checksum.of(followed.chain(columns.iter().map(|&index| (self.columns[index].name(), value(index)))))
    }

    /// The index of the column that is the user's primary key.
    pub fn mapped_id(&self) -> Option<usize> {
        self.column_index(&self.user_table()?.id()?.name)
    }

    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name() == name)
    }

    /// The column that identifies a row. A user's table may have none.
    pub fn id(&self) -> Option<StoredColumn> {
        self.user_table().map_or(Some(StoredColumn::new("_id", ColumnType::BigInt)), |table| table.id().cloned())
    }
}

#[derive(Debug, Clone)]
pub struct ColumnPlan {
    /// Its name, and what it holds.
    pub stored: StoredColumn,
    /// The type that the feed casts the value to first.
    pub cast: Option<(ColumnType, Notation)>,
    pub is_checksummed: bool,
    /// The table of the plan whose ids it holds.
    pub refers_to: Option<usize>,
}

impl ColumnPlan {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self { stored: StoredColumn::new(name, column_type), cast: None, is_checksummed: true, refers_to: None }
    }

    pub fn required() -> Violation {
        Violation::new("required", "there is no value, but the column is NOT NULL")
    }

    pub fn name(&self) -> &str {
        &self.stored.name
    }

    /// The type whose spelling its values have. In a text column of the user's, that is the cast's.
    pub fn value_type(&self) -> ColumnType {
        match &self.cast {
            Some((cast, _)) if self.stored.column_type.is_text() => *cast,
            _ => self.stored.column_type,
        }
    }
}
