//! A main table that is prepared for a merge, and the SQL fragments that compare its rows with the delivered rows.

use indexmap::IndexSet;

use super::revision::Revision;
use super::strategy::{Completeness, LoadContext, RetryRule, RowComparison, Strategy};
use super::workspace::{Workspace, work_column};
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::shape::plan::{ColumnId, Mode, Owner, PerColumn, Plan, Scd2, TableId, TablePlan};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::table::{StoredColumn, StoredTable, TableName};
use crate::value::{ColumnType, Row, Value};

const MIN_INSERTS_TO_ANALYZE: u64 = 5000;

#[derive(Clone)]
pub struct Target<'a> {
    pub index: TableId,
    pub plan: &'a TablePlan,
    pub strategy: Strategy,
    situation: LoadContext,
    pub engine: &'static dyn Engine,
    pub table: StoredTable,
    /// The stored form of each of the plan's columns.
    pub columns: PerColumn<StoredColumn>,
    pub id: Option<StoredColumn>,
    /// The column that holds the parent's id.
    pub link: Option<StoredColumn>,
    pub history: Option<StoredTable>,
    /// Whether `_deleted_at` marks the deleted rows. A managed table keeps it after soft deletes are turned off.
    pub marks_deletion: bool,
    pub workspace: Workspace,
    /// A new row's id is this plus its number in the work table.
    pub id_base: i64,
    pub revision: Revision,
}

impl<'a> Target<'a> {
    /// Creates or alters the table if it is managed. The workspace is created separately.
    pub fn prepare(db: &mut Db, feed: &Feed, plan: &'a Plan, index: TableId, situation: LoadContext) -> Result<Self> {
        let table_plan = &plan.tables[index];
        let mut columns: PerColumn<_> = table_plan.columns.iter().map(|column| column.stored.clone()).collect();
        let (table, marks_deletion) = match &table_plan.owner {
            Owner::Managed(spec) => {
                let table = evolve::ensure_table(db, feed, spec)?;
                // A stored column may be wider than the plan asks for.
                columns = columns.iter().map(|column| required_column(&table, &column.name)).collect::<Result<_>>()?;
                let marks_deletion = table.column("_deleted_at").is_some() && table_plan.scd2().is_none();
                (table, marks_deletion)
            }
            Owner::User(user) => (StoredTable { parts: vec![user.part.clone()] }, table_plan.has_soft_deletes()),
        };
        let history = table_plan.history.as_ref().map(|spec| evolve::ensure_table(db, feed, spec)).transpose()?;
        if history.as_ref().is_some_and(|history| history.parts.len() > 1) {
            let name = &table_plan.name;
            return Err(Error::Usage(format!("{name} has too many columns for this engine to keep its history")));
        }
        let link = match table_plan.mode {
            Mode::Child { link: Some(link), .. } => Some(columns[link].clone()),
            Mode::Child { link: None, .. } => Some(required_column(&table, "_parent_id")?),
            _ => None,
        };
        let target = Self {
            index,
            plan: table_plan,
            strategy: Strategy::decide(plan, index, &situation),
            situation,
            engine: db.engine,
            table,
            columns,
            id: table_plan.id(),
            link,
            history,
            marks_deletion,
            workspace: Workspace::default(),
            id_base: 0,
            revision: Revision::default(),
        };
        if !db.engine.capabilities().has_transactional_ddl {
            target.ensure_indexes(db)?;
        }
        Ok(target)
    }

    /// Returns a copy whose strategy suits a load that has turned out to be partial or outdated.
    pub fn with_completeness(&self, plan: &Plan, completeness: Completeness) -> Self {
        let situation = LoadContext { completeness, ..self.situation.clone() };
        Self { strategy: Strategy::decide(plan, self.index, &situation), situation, ..self.clone() }
    }

    /// Where DDL is transactional, call this after writing the rows: an index is much cheaper to build then.
    pub fn ensure_indexes(&self, db: &mut Db) -> Result<()> {
        if let Owner::Managed(spec) = &self.plan.owner {
            evolve::ensure_indexes(db, &self.table, spec)?;
        }
        let (Some(history), Some(spec)) = (&self.history, &self.plan.history) else { return Ok(()) };
        evolve::ensure_indexes(db, history, spec)
    }

    /// Without statistics on the join columns, the next merge might scan the whole of a table that has grown.
    pub fn analyze(&self, db: &mut Db, inserted: u64) -> Result<()> {
        let (Owner::Managed(spec), Some(first)) = (&self.plan.owner, self.table.parts.first()) else { return Ok(()) };
        if inserted < MIN_INSERTS_TO_ANALYZE {
            return Ok(());
        }
        let indexed = spec.indexes.iter().flatten().map(String::as_str).chain(["_id"]);
        let columns: IndexSet<&str> = indexed.filter(|name| first.column(name).is_some()).collect();
        db.analyze(&first.name, &Vec::from_iter(columns))
    }

    /// The column that identifies a row, for a step that the plan allows only if there is one.
    pub fn required_id(&self) -> Result<&StoredColumn> {
        self.id.as_ref().ok_or_else(|| Error::internal(format_args!("the rows of {} have no id", self.plan.name)))
    }

    pub fn required_scd2(&self) -> Result<&'a Scd2> {
        self.plan.scd2().ok_or_else(|| Error::internal(format_args!("{} has no versions", self.plan.name)))
    }

    pub fn required_link(&self) -> Result<&StoredColumn> {
        self.link.as_ref().ok_or_else(|| Error::internal(format_args!("the rows of {} have no parent", self.plan.name)))
    }

    /// The foreign keys from a user table to itself, each as the referring column and the referenced column.
    pub fn self_references(&self) -> Vec<(ColumnId, ColumnId)> {
        let keys = self.plan.user_table().into_iter().flat_map(|table| &table.foreign_keys);
        keys.filter(|key| self.is_named(&key.table))
            .filter_map(|key| self.plan.column_id(&key.column).zip(self.plan.column_id(&key.key)))
            .collect()
    }

    /// Whether the table that a foreign key names is this table.
    pub fn is_named(&self, other: &TableName) -> bool {
        self.plan.name.may_be(other)
    }

    pub fn types_of(&self, columns: &[ColumnId]) -> impl Iterator<Item = ColumnType> {
        columns.iter().map(|&column| self.columns[column].column_type)
    }

    /// Formats a value for a message, as in `sku = "K-17"`.
    pub fn describe_value(&self, column: ColumnId, value: Value<'_>) -> String {
        format!("{} = {}", self.columns[column].name, Quoted(&value.to_string()))
    }

    /// Formats a row's key for a message.
    pub fn describe_key(&self, values: Row<'_>) -> String {
        let parts = self.plan.key().iter().map(|&column| self.describe_value(column, values.get(column)));
        parts.collect::<Vec<String>>().join(" and ")
    }

    pub fn name(&self) -> Sql {
        Sql::of(&self.plan.name)
    }

    /// The alias of a stored row. The engines give the same alias to the table that an UPDATE writes.
    pub const STORED_ALIAS: &'static str = "m";

    /// The main table with all its parts, for a FROM clause.
    pub fn stored_rows(&self) -> Sql {
        self.table.joined(Self::STORED_ALIAS)
    }

    /// [`Self::stored_rows`] as the right side of a JOIN.
    pub fn stored(&self) -> Sql {
        join_operand(&self.table, Self::STORED_ALIAS)
    }

    /// A column of [`Self::stored_rows`].
    pub fn stored_column(&self, column: &StoredColumn) -> Sql {
        self.stored_value(&column.name)
    }

    /// A column of [`Self::stored_rows`], by its name.
    pub fn stored_value(&self, name: &str) -> Sql {
        self.table.at(Self::STORED_ALIAS, name)
    }

    /// A column of [`Self::stored_rows`], converted to its [`ColumnType`].
    pub fn read_stored(&self, column: &StoredColumn) -> Sql {
        self.engine.read(&self.stored_column(column), column)
    }

    /// The condition that a row of [`Self::stored_rows`] is not soft-deleted. `None` if the table marks no deletes.
    pub fn stored_is_live(&self) -> Option<Sql> {
        self.marks_deletion.then(|| sql!("{} IS NULL", self.stored_value("_deleted_at")))
    }

    /// [`Workspace::state_rows`] joined with [`Workspace::work_rows`], for a FROM clause.
    pub fn change_set(&self) -> Sql {
        sql!("{} JOIN {} ON w._id = s._id", self.workspace.state_rows(), self.work_operand())
    }

    /// [`Workspace::work_rows`] as the right side of a JOIN.
    pub fn work_operand(&self) -> Sql {
        join_operand(&self.workspace.work, Workspace::WORK_ALIAS)
    }

    /// A mapped column of [`Workspace::work_rows`].
    pub fn delivered(&self, column: ColumnId) -> Sql {
        self.workspace.work.at(Workspace::WORK_ALIAS, &work_column(column))
    }

    pub fn delivered_values(&self, columns: &[ColumnId]) -> impl Iterator<Item = Sql> {
        columns.iter().map(|&column| self.delivered(column))
    }

    /// A query for the number, `_id`, and one value, `_key`, of the delivered rows that meet a condition.
    pub fn delivered_keys(&self, column: ColumnId, condition: &Sql) -> Sql {
        let key = self.engine.collated(&self.delivered(column), &self.columns[column]);
        sql!("SELECT w._id, {key} AS _key FROM {} WHERE {condition}", self.change_set(), key, condition)
    }

    /// The condition that a stored value equals a delivered value exactly.
    pub fn equals(&self, stored: &Sql, delivered: &Sql, column: &StoredColumn) -> Sql {
        match self.strategy.comparison {
            RowComparison::Checksums => sql!("{stored} = {delivered}", stored, delivered),
            RowComparison::Columns => self.engine.equals_exactly(stored, delivered, column),
        }
    }

    /// The condition that writing a delivered value would leave a stored value unchanged. Either may be NULL.
    pub fn is_same(&self, stored: &Sql, delivered: &Sql, column: &StoredColumn) -> Sql {
        let equal = match self.strategy.comparison {
            RowComparison::Checksums => sql!("{stored} = {delivered}", stored, delivered),
            RowComparison::Columns => self.engine.is_same(stored, delivered, column),
        };
        sql!("({equal} OR {stored} IS NULL AND {delivered} IS NULL)", equal, stored, delivered)
    }

    /// The condition that a stored row has a delivered row's key and parent. Each closure names one side's columns.
    pub fn has_key(&self, stored: impl Fn(&str) -> Sql, delivered: impl Fn(ColumnId) -> Sql) -> Sql {
        let equals = |column: &StoredColumn, value: Sql| self.equals(&stored(&column.name), &value, column);
        let parent = self.link.iter().map(|link| equals(link, sql!("w._parent")));
        let key = self.plan.key().iter().map(|&column| equals(&self.columns[column], delivered(column)));
        Sql::join(parent.chain(key), " AND ")
    }

    /// [`Self::has_key`] between [`Self::stored_rows`] and [`Workspace::work_rows`].
    pub fn has_delivered_key(&self) -> Sql {
        self.has_key(|name| self.stored_value(name), |column| self.delivered(column))
    }

    /// The condition that joins a row of [`Self::change_set`] to its stored row.
    pub fn is_same_row(&self) -> Sql {
        match &self.id {
            Some(id) => sql!("{} = {}", self.stored_column(id), self.engine.collated(&sql!("s._target"), id)),
            None => self.has_delivered_key(),
        }
    }

    /// The condition that the stored row has the delivered value in a column.
    pub fn equals_delivered(&self, column: ColumnId) -> Sql {
        self.equals(&self.stored_column(&self.columns[column]), &self.delivered(column), &self.columns[column])
    }

    /// [`Self::equals_delivered`] for all the named columns. `None` if there are none, or if one is not mapped.
    pub fn has_delivered(&self, names: &[String]) -> Option<Sql> {
        let equals = |name: &String| Some(self.equals_delivered(self.plan.column_id(name)?));
        let conditions: Vec<Sql> = names.iter().map(equals).collect::<Option<_>>()?;
        (!conditions.is_empty()).then(|| Sql::all(conditions))
    }

    /// The condition that a stored row, given its `_load_id`, was written from a later file than the one being retried.
    pub fn written_after_retried(&self, load_id: impl FnOnce() -> Sql) -> Option<Sql> {
        let RetryRule::YieldsToLaterLoads { whole } = self.strategy.retry else { return None };
        let retries = sql!("SELECT id FROM xmlstage_loads WHERE id > {whole} AND retry_of <= {whole}", whole);
        Some(sql!("({load_id} > {whole} AND {load_id} NOT IN ({retries}))", load_id = load_id(), whole, retries))
    }

    /// The first of some stored columns that is not NULL.
    pub fn first_of(&self, columns: &[ColumnId], stored: impl Fn(&str) -> Sql) -> Sql {
        let ordered = |&column: &ColumnId| match self.strategy.comparison {
            RowComparison::Checksums => stored(&self.columns[column].name),
            RowComparison::Columns => self.engine.ordered(&stored(&self.columns[column].name), &self.columns[column]),
        };
        match columns {
            [only] => ordered(only),
            _ => sql!("coalesce({})", Sql::list(columns.iter().map(ordered))),
        }
    }

    /// The type of [`Self::first_of`] these columns.
    pub fn common_type(&self, columns: &[ColumnId]) -> ColumnType {
        self.types_of(columns).reduce(ColumnType::widen).unwrap_or(ColumnType::Text)
    }

    /// The condition that [`Self::first_of`] some stored columns is not below `floor`.
    pub fn is_at_least(&self, columns: &[ColumnId], stored: impl Fn(&str) -> Sql, floor: &Sql) -> Sql {
        self.engine.is_at_least(&self.first_of(columns, stored), floor, self.common_type(columns))
    }

    /// The condition that the delivered row has a lower version than its stored row.
    pub fn is_older(&self) -> Sql {
        self.version_precedes(&sql!("w._version"), &self.stored_version())
    }

    /// The condition that the delivered row has a higher version than its stored row.
    pub fn is_newer(&self) -> Sql {
        self.version_precedes(&self.stored_version(), &sql!("w._version"))
    }

    fn stored_version(&self) -> Sql {
        self.first_of(self.plan.version(), |name| self.stored_value(name))
    }

    /// The condition that one version is lower than another. NULL is the lowest version, so the result is never NULL.
    pub fn version_precedes(&self, lower: &Sql, higher: &Sql) -> Sql {
        let is_lower = sql!("{} < {}", self.version_key(lower), self.version_key(higher));
        sql!("{higher} IS NOT NULL AND ({lower} IS NULL OR {is_lower})", higher, lower, is_lower)
    }

    /// An expression that sorts in the order of versions.
    pub fn version_key(&self, version: &Sql) -> Sql {
        self.engine.sort_key(version, self.common_type(self.plan.version()))
    }
}

/// A split table is itself a join, and so needs parentheses.
fn join_operand(table: &StoredTable, alias: &'static str) -> Sql {
    if table.parts.len() > 1 { sql!("({})", table.joined(alias)) } else { table.joined(alias) }
}

fn required_column(table: &StoredTable, name: &str) -> Result<StoredColumn> {
    table.column(name).cloned().ok_or_else(|| Error::internal(format_args!("a main table lacks its column {name}")))
}
