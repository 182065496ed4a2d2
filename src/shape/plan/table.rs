//! The plan of one main table.

use indexmap::IndexSet;

use super::existing::KeyedTable;
use super::facts::Follower;
use super::input::Stream;
use super::mode::Scd2;
use super::{
    Chunking, ColumnId, ColumnPlan, ColumnSource, FormerKey, Increment, Input, Lookup, Mode, PageColumns, PerColumn,
    RowPlace, SnapshotVersion, TableId, UserTable, Watermark,
};
use crate::error::Result;
use crate::problem::Violation;
use crate::shape::feed::{DeleteMissing, RowLimit};
use crate::shape::xpath::PathPattern;
use crate::table::{StoredColumn, TableName, TableSpec};
use crate::value::{Checksum, ColumnType, Row, Value};

#[derive(Debug)]
pub struct TablePlan {
    pub name: TableName,
    pub owner: Owner,
    pub mode: Mode,
    pub columns: PerColumn<ColumnPlan>,
    /// The inputs of rows, followed by the inputs of deletes.
    pub inputs: Vec<Input>,
    /// How the rows that the inputs of deletes name are deleted.
    pub announced_deletes: Option<DeleteMissing>,
    pub pages: Option<PageColumns>,
    pub former_key: Option<FormerKey>,
    /// Set if `version` is read from an ancestor of the rows, and so dates a snapshot as a whole.
    pub snapshot_version: Option<SnapshotVersion>,
    /// A row for each document, whose one field is the result of the `snapshot` test.
    pub snapshot_test: Option<Stream>,
    /// The columns that are pointed at other versions when their dimension gets a late one.
    pub followers: Vec<Follower>,
    pub history: Option<TableSpec>,
    /// Whether a later table needs the ids of this table's rows.
    pub is_referred_to: bool,
    /// Set if the table is in one of the plan's families.
    pub chunking: Option<Chunking>,
    pub max_deleted: Option<RowLimit>,
    pub max_updated: Option<RowLimit>,
}

#[derive(Debug)]
pub enum Owner {
    /// A managed table, which xmlstage creates and alters as needed.
    Managed(TableSpec),
    /// A user table, which xmlstage fills but never alters.
    User(UserTable),
}

impl TablePlan {
    /// The inputs that deliver rows, as opposed to deletes.
    pub(super) fn row_inputs(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| !input.is_delete)
    }

    /// The sources of all columns in all inputs.
    pub(super) fn sources(&self) -> impl Iterator<Item = &ColumnSource> {
        self.inputs.iter().flat_map(|input| &input.sources)
    }

    /// The patterns of the elements that become rows.
    pub fn patterns(&self) -> impl Iterator<Item = &PathPattern> {
        self.row_inputs().flat_map(|input| &input.rows.selection).flat_map(|selection| &selection.patterns)
    }

    /// Whether the table takes rows from a root element with one of these local names.
    pub fn takes_any_root(&self, roots: &[String]) -> bool {
        self.patterns().any(|pattern| roots.iter().any(|root| pattern.root().is_none_or(|name| name == root)))
    }

    /// Whether the table has soft deletes, which only set `_deleted_at`.
    pub fn has_soft_deletes(&self) -> bool {
        self.scd2().is_none() && [self.delete_missing(), self.announced_deletes].contains(&Some(DeleteMissing::Soft))
    }

    /// Whether a load can remove rows, other than together with their parents.
    pub(super) fn removes_rows(&self) -> bool {
        matches!(self.mode, Mode::Replace { .. })
            || self.pages.is_some()
            || [self.delete_missing(), self.announced_deletes].contains(&Some(DeleteMissing::Hard))
    }

    pub fn key(&self) -> &[ColumnId] {
        match &self.mode {
            Mode::Upsert { key, .. } | Mode::Child { key, .. } => key,
            Mode::Scd2(scd2) => &scd2.key,
            Mode::Append(_) | Mode::Replace { .. } | Mode::Dimension => &[],
        }
    }

    /// The key columns whose values an input takes from the file, and which its sender therefore knows.
    pub fn sent_key<'a>(&'a self, input: &'a Input) -> impl Iterator<Item = ColumnId> + 'a {
        self.key().iter().copied().filter(|&column| matches!(input.sources[column], ColumnSource::Field(..)))
    }

    /// Whether the mode is `upsert` or `scd2`.
    pub fn is_keyed(&self) -> bool {
        matches!(self.mode, Mode::Upsert { .. } | Mode::Scd2(_))
    }

    pub fn as_keyed(&self) -> Option<KeyedTable> {
        self.is_keyed().then(|| KeyedTable {
            key: self.column_names(self.key()),
            columns: self.columns.iter().map(|column| column.name().to_owned()).collect(),
            validity: self.scd2().map(|scd2| scd2.validity.clone()),
        })
    }

    #[inline]
    pub fn scd2(&self) -> Option<&Scd2> {
        if let Mode::Scd2(scd2) = &self.mode { Some(scd2) } else { None }
    }

    /// The key, followed in an `scd2` table by the start of a version.
    pub fn unique_columns(&self) -> Vec<ColumnId> {
        self.key().iter().copied().chain(self.scd2().map(|scd2| scd2.valid_from)).collect()
    }

    /// Whether deltas come between the table's snapshots, and a version says how old each snapshot is.
    pub fn has_dated_deltas(&self) -> bool {
        self.snapshot_test.is_some() && self.snapshot_version.is_some()
    }

    pub fn has_partial_rows(&self) -> bool {
        self.inputs.iter().any(|input| input.partial.is_some())
    }

    pub fn column_names(&self, columns: &[ColumnId]) -> Vec<String> {
        columns.iter().map(|&id| self.columns[id].name().to_owned()).collect()
    }

    /// The key columns without the page number.
    pub fn document_key(&self) -> Vec<ColumnId> {
        self.key().iter().copied().filter(|&column| !self.is_page_number(column)).collect()
    }

    pub fn is_page_number(&self, column: ColumnId) -> bool {
        self.pages.as_ref().is_some_and(|pages| pages.number == column)
    }

    /// Whether the former key lacks a key column, so that stored rows may have NULL or another value in it.
    pub fn is_new_to_key(&self, column: ColumnId) -> bool {
        self.former_key.as_ref().is_some_and(|former| !former.columns.contains(&column))
    }

    pub fn version(&self) -> &[ColumnId] {
        if let Mode::Upsert { version, .. } = &self.mode { version } else { &[] }
    }

    /// The columns that order the changes of a key: `version`, or `valid_from`.
    pub(super) fn ordering_columns(&self) -> &[ColumnId] {
        self.scd2().map_or(self.version(), |scd2| std::slice::from_ref(&scd2.valid_from))
    }

    pub fn parent(&self) -> Option<TableId> {
        if let Mode::Child { parent, .. } = self.mode { Some(parent) } else { None }
    }

    /// The column that holds the parent's id, if this is a user table with a parent.
    pub fn link(&self) -> Option<ColumnId> {
        if let Mode::Child { link, .. } = self.mode { link } else { None }
    }

    fn increment(&self) -> Option<&Increment> {
        match &self.mode {
            Mode::Append(increment) | Mode::Upsert { increment, .. } => Some(increment),
            Mode::Scd2(scd2) => Some(&scd2.increment),
            Mode::Replace { .. } | Mode::Dimension | Mode::Child { .. } => None,
        }
    }

    pub fn scope(&self) -> &[ColumnId] {
        match &self.mode {
            Mode::Replace { scope } => scope,
            _ => self.increment().map_or(&[], |increment| &increment.scope),
        }
    }

    pub fn watermark(&self) -> Option<&Watermark> {
        self.increment()?.watermark.as_ref()
    }

    pub(super) fn watermark_columns(&self) -> &[ColumnId] {
        self.watermark().map_or(&[], |watermark| &watermark.columns)
    }

    pub fn delete_missing(&self) -> Option<DeleteMissing> {
        self.increment()?.delete_missing
    }

    pub fn user_table(&self) -> Option<&UserTable> {
        if let Owner::User(table) = &self.owner { Some(table) } else { None }
    }

    /// Whether this table's rows reference the rows of `table`, as their parent or by a `ref`.
    pub fn references(&self, table: TableId) -> bool {
        let lookup_keys = self.lookups().flat_map(|lookup| &lookup.keys).map(|(_, source)| source);
        let mut sources = self.sources().chain(lookup_keys);
        self.parent() == Some(table) || sources.any(|source| source.referenced_table() == Some(table))
    }

    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.sources().filter_map(ColumnSource::lookup)
    }

    /// Whether a load deletes the rows of the scopes that it delivers.
    pub fn deletes_in_scope(&self) -> bool {
        matches!(self.mode, Mode::Replace { .. }) || self.delete_missing().is_some()
    }

    pub fn has_row_limit(&self) -> bool {
        self.max_deleted.is_some() || self.max_updated.is_some()
    }

    /// Whether `max_deleted` or `max_updated` is a share of the stored rows.
    pub fn has_share_limit(&self) -> bool {
        [self.max_deleted, self.max_updated].into_iter().flatten().any(RowLimit::is_share)
    }

    /// Whether a merge lists the scopes that a load delivers.
    pub fn lists_scopes(&self) -> bool {
        self.deletes_in_scope() || (self.has_share_limit() && !self.scope().is_empty())
    }

    /// The scope columns in which a row has NULL.
    pub fn null_scope_columns(&self, values: Row<'_>) -> Vec<ColumnId> {
        self.scope().iter().copied().filter(|&column| values.get(column).is_null()).collect()
    }

    /// Whether a column only records the row's location in its file.
    pub fn is_lineage(&self, column: ColumnId) -> bool {
        self.inputs.iter().any(|input| input.sources[column].is_lineage())
    }

    /// Whether a row can be rejected while its parent row is loaded.
    pub fn rejects_without_parent(&self) -> bool {
        self.inputs.iter().any(|input| input.rejects_without_parent)
    }

    /// The paths that a column's values come from, separated by commas. `None` if they come from no path.
    pub fn paths_of(&self, column: ColumnId) -> Option<String> {
        let labels = self.row_inputs().filter_map(|input| input.sources[column].path());
        let paths: IndexSet<&str> = labels.map(|label| label.text.as_str()).collect();
        (!paths.is_empty()).then(|| Vec::from_iter(paths).join(", "))
    }

    /// Whether rows differ in the path that a message names for them.
    pub fn has_several_places(&self) -> bool {
        self.row_inputs().count() > 1 || self.row_inputs().any(|input| input.place.is_some())
    }

    /// The path of all the rows, for messages. Empty if they have several.
    pub fn path(&self) -> &str {
        self.path_at(None, None)
    }

    /// The path of a row, or of its value for a column. `place` is from [`RowPlace::to_number`].
    pub fn path_at(&self, place: Option<i64>, column: Option<ColumnId>) -> &str {
        let only = || (!self.has_several_places()).then_some(RowPlace { input: 0, place: None });
        let Some(RowPlace { input, place }) = place.map(RowPlace::of_number).or_else(only) else { return "" };
        let Some(input) = self.inputs.get(input) else { return "" };
        column.and_then(|column| input.sources[column].path()).unwrap_or(&input.path).at(place)
    }

    /// Checks that a row may have NULL in a column. A dimension's row is checked as a whole instead.
    #[inline]
    pub fn check_null(&self, column: ColumnId) -> Result<(), Violation> {
        if self.key().contains(&column) {
            return Err(Violation::new("key", "the key has no value"));
        }
        match self.scd2() {
            Some(scd2) if column == scd2.valid_from => {
                return Err(Violation::new("validFrom", "valid_from has no value, so the change has no time"));
            }
            Some(scd2) if scd2.derives(column) => return Ok(()),
            _ => {}
        }
        if self.columns[column].stored.is_required && !matches!(self.mode, Mode::Dimension) {
            return Err(ColumnPlan::null_violation());
        }
        Ok(())
    }

    /// Checks that a row of an input may have NULL in a column. A delete needs only its key, and in `scd2` its time.
    #[inline]
    pub fn check_null_in(&self, input: &Input, column: ColumnId) -> Result<(), Violation> {
        if input.is_delete && !self.unique_columns().contains(&column) { Ok(()) } else { self.check_null(column) }
    }

    /// Adds the names of the table and the column to a violation's message.
    pub fn column_violation(&self, violation: Violation, column: ColumnId) -> Violation {
        let message = format!("{} (for {}.{})", violation.message, self.name, self.columns[column].name());
        Violation { message, ..violation }
    }

    pub fn row_violation(&self, violation: Violation) -> Violation {
        Violation { message: format!("{} (for {})", violation.message, self.name), ..violation }
    }

    /// Sorts columns by name, which is their order in a checksum.
    pub fn sorted_by_name(&self, mut columns: Vec<ColumnId>) -> Vec<ColumnId> {
        columns.sort_by_key(|&column| self.columns[column].name());
        columns
    }

    /// The columns that a row's checksum covers, in checksum order.
    pub fn checksummed_columns(&self) -> Vec<ColumnId> {
        // A row that an earlier load appended has that load's metadata, but is still the same row.
        let is_load_metadata = |column: ColumnId| {
            let is_meta = self.inputs.iter().any(|input| matches!(input.sources[column], ColumnSource::Meta(_)));
            is_meta && !self.scope().contains(&column)
        };
        let is_append = matches!(self.mode, Mode::Append(_));
        let is_covered = |&id: &ColumnId| self.columns[id].is_checksummed && !(is_append && is_load_metadata(id));
        self.sorted_by_name(self.columns.keys().filter(is_covered).collect())
    }

    /// The checksum of a scope, given its columns sorted by name and the value of each. This is a stored format.
    pub fn scope_checksum<'v>(
        &'v self,
        checksum: &mut Checksum,
        columns: &[ColumnId],
        value: impl Fn(ColumnId) -> Value<'v>,
    ) -> [u8; 32] {
        // A stored watermark is valid only for the columns that it was taken from, so their names are included.
        let watermark = self.watermark_columns().iter().map(|&column| ("", self.columns[column].name().into()));
        checksum.of(watermark.chain(columns.iter().map(|&column| (self.columns[column].name(), value(column)))))
    }

    /// The column that is mapped to the user table's primary key.
    pub fn mapped_id(&self) -> Option<ColumnId> {
        self.column_id(&self.user_table()?.id()?.name)
    }

    pub fn column_id(&self, name: &str) -> Option<ColumnId> {
        self.columns.position(|column| column.name() == name)
    }

    /// The column that identifies a row. A user table may have none.
    pub fn id(&self) -> Option<StoredColumn> {
        self.user_table().map_or(Some(StoredColumn::new("_id", ColumnType::BigInt)), |table| table.id().cloned())
    }
}
