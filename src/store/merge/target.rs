//! A main table made ready for a merge, and the pieces of SQL that speak of it.

use super::revision::Revision;
use super::strategy::{Comparison, Completeness, RetryRule, Situation, Strategy};
use super::workspace::{Workspace, work_column};
use crate::error::{Error, Result};
use crate::shape::plan::{Mode, Owner, Plan, TablePlan};
use crate::shape::table::{StoredColumn, Table, TableName};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::value::ColumnType;

const MANY_NEW_ROWS: u64 = 5000;

#[derive(Clone)]
pub struct Target<'a> {
    /// The table's index in the plan.
    pub index: usize,
    pub plan: &'a TablePlan,
    pub strategy: Strategy,
    situation: Situation,
    pub engine: &'static dyn Engine,
    pub table: Table,
    /// The stored form of each of the plan's columns.
    pub columns: Vec<StoredColumn>,
    pub id: Option<StoredColumn>,
    /// The column that holds the parent's id.
    pub link: Option<StoredColumn>,
    pub history: Option<Table>,
    /// Whether `_deleted_at` tells the live rows. In a table of ours it does so even after soft deletes are turned off.
    pub marks_deletion: bool,
    pub scratch: Workspace,
    /// A new row's id is this plus its number in the work table.
    pub id_base: i64,
    pub revision: Revision,
}

impl<'a> Target<'a> {
    /// Makes or alters the plan's table with this index, if it is ours. Its workspace comes apart.
    pub fn prepare(db: &mut Db, feed: &Feed, plan: &'a Plan, index: usize, situation: Situation) -> Result<Self> {
        let own = &plan.tables[index];
        let mut columns: Vec<StoredColumn> = own.columns.iter().map(|column| column.stored.clone()).collect();
        let (table, marks_deletion) = match &own.owner {
            Owner::Ours(spec) => {
                let table = evolve::ensure_table(db, feed, spec)?;
                // It may have been widened past what the plan asks for.
                columns = columns.iter().map(|column| existing(&table, &column.name)).collect::<Result<_>>()?;
                let marks_deletion = table.column("_deleted_at").is_some();
                (table, marks_deletion)
            }
            Owner::User(user) => (Table { parts: vec![user.part.clone()] }, own.marks_deletion()),
        };
        let history = own.history.as_ref().map(|spec| evolve::ensure_table(db, feed, spec)).transpose()?;
        if history.as_ref().is_some_and(|history| history.parts.len() > 1) {
            return Err(Error::Usage(format!("{} has too many columns for this engine to keep its history", own.name)));
        }
        let link = match own.mode {
            Mode::Child { link: Some(link), .. } => Some(columns[link].clone()),
            Mode::Child { link: None, .. } => Some(existing(&table, "_parent_id")?),
            _ => None,
        };
        let target = Self {
            index,
            plan: own,
            strategy: Strategy::decide(plan, index, &situation),
            situation,
            engine: db.engine,
            table,
            columns,
            id: own.id(),
            link,
            history,
            marks_deletion,
            scratch: Workspace::default(),
            id_base: 0,
            revision: Revision::default(),
        };
        if !db.engine.abilities().has_transactional_ddl {
            target.ensure_indexes(db)?;
        }
        Ok(target)
    }

    /// The same table with the strategy for a load that has turned out to be less than whole.
    pub fn with_completeness(&self, plan: &Plan, completeness: Completeness) -> Self {
        let situation = Situation { completeness, ..self.situation.clone() };
        Self { strategy: Strategy::decide(plan, self.index, &situation), situation, ..self.clone() }
    }

    /// Where DDL is transactional this comes after the rows, since an index is much cheaper to build then.
    pub fn ensure_indexes(&self, db: &mut Db) -> Result<()> {
        let ours = if let Owner::Ours(spec) = &self.plan.owner { Some((&self.table, spec)) } else { None };
        ours.into_iter()
            .chain(self.history.as_ref().zip(self.plan.history.as_ref()))
            .try_for_each(|(table, spec)| evolve::ensure_indexes(db, table, spec))
    }

    /// Without statistics on the columns that it joins on, the next merge might read the whole of a table that has grown.
    pub fn analyze(&self, db: &mut Db, inserted: u64) -> Result<()> {
        let (Owner::Ours(spec), Some(first)) = (&self.plan.owner, self.table.parts.first()) else { return Ok(()) };
        if inserted < MANY_NEW_ROWS {
            return Ok(());
        }
        let indexed = spec.indexes.iter().flatten().map(String::as_str).chain(["_id"]);
        let columns: indexmap::IndexSet<&str> = indexed.filter(|name| first.column(name).is_some()).collect();
        db.analyze(&first.name, &columns.into_iter().collect::<Vec<&str>>())
    }

    /// The column that identifies a row, for a step that the plan allows only where there is one.
    pub fn required_id(&self) -> Result<&StoredColumn> {
        self.id.as_ref().ok_or_else(|| Error::internal(format_args!("the rows of {} have no id", self.plan.name)))
    }

    pub fn required_link(&self) -> Result<&StoredColumn> {
        self.link.as_ref().ok_or_else(|| Error::internal(format_args!("the rows of {} have no parent", self.plan.name)))
    }

    /// That a stored row, given its `_load_id`, was written from a file that came after the one being retried.
    pub fn written_after_retried(&self, load_id: impl FnOnce() -> String) -> Option<String> {
        let RetryRule::YieldsToLaterLoads { whole } = self.strategy.retry else { return None };
        let (load_id, retries) =
            (load_id(), format!("SELECT id FROM xmlstage_loads WHERE id > {whole} AND retry_of <= {whole}"));
        Some(format!("({load_id} > {whole} AND {load_id} NOT IN ({retries}))"))
    }

    /// The foreign keys from a user's table to itself, as the indexes of the column and of the one that it refers to.
    pub fn self_references(&self) -> Vec<(usize, usize)> {
        let keys = self.plan.user_table().into_iter().flat_map(|table| &table.foreign_keys);
        let own = keys.filter(|key| self.is_named(&key.table));
        own.filter_map(|key| Some((self.plan.column_index(&key.column)?, self.plan.column_index(&key.key)?))).collect()
    }

    /// Whether a table that a foreign key names is this one.
    pub fn is_named(&self, table: &TableName) -> bool {
        let own = &self.plan.name;
        table.name.eq_ignore_ascii_case(&own.name)
            && (table.schema.is_none() || own.schema.is_none() || table.schema == own.schema)
    }

    pub fn name(&self) -> String {
        self.plan.name.sql()
    }

    /// The main table for a FROM clause, with the alias `m` and any further parts.
    pub fn stored(&self) -> String {
        if self.table.parts.len() > 1 { format!("({})", self.table.joined("m")) } else { self.table.joined("m") }
    }

    /// A column of [`Self::stored`].
    pub fn stored_column(&self, column: &StoredColumn) -> String {
        self.table.at("m", &column.name)
    }

    /// `FROM` for the delivered rows, `w`, with their states, `s`.
    pub fn change_set(&self) -> String {
        let Workspace { work, state, .. } = &self.scratch;
        let work = if work.parts.len() > 1 { format!("({})", work.joined("w")) } else { work.joined("w") };
        format!("{} JOIN {work} ON w._id = s._id", state.joined("s"))
    }

    /// A delivered value in [`Self::change_set`].
    pub fn delivered(&self, column: usize) -> String {
        self.scratch.work.at("w", &work_column(column))
    }

    /// A query for the number, `_id`, and the value, `_key`, of a column of the delivered rows that meet a condition.
    pub fn delivered_keys(&self, column: usize, condition: &str) -> String {
        let key = self.engine.collated(&self.delivered(column), &self.columns[column]);
        format!("SELECT w._id, {key} AS _key FROM {} WHERE {condition}", self.change_set())
    }

    /// Whether a stored value equals one of ours, exactly.
    pub fn equals(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        match self.strategy.comparison {
            Comparison::Checksums => format!("{stored} = {ours}"),
            Comparison::Columns => self.engine.equals_exactly(stored, ours, column),
        }
    }

    /// Whether writing a value of ours would leave a stored one as it is. Either may be NULL.
    pub fn is_same(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        let equal = match self.strategy.comparison {
            Comparison::Checksums => format!("{stored} = {ours}"),
            Comparison::Columns => self.engine.is_same(stored, ours, column),
        };
        format!("({equal} OR {stored} IS NULL AND {ours} IS NULL)")
    }

    /// That a stored row has a delivered row's key, and its parent. Each closure gives the SQL for one side's column.
    pub fn has_key(&self, stored: impl Fn(&str) -> String, delivered: impl Fn(usize) -> String) -> String {
        let parent = self.link.iter().map(|link| self.equals(&stored(&link.name), "w._parent", link));
        let key = self
            .plan
            .key()
            .iter()
            .map(|&index| self.equals(&stored(&self.columns[index].name), &delivered(index), &self.columns[index]));
        parent.chain(key).collect::<Vec<_>>().join(" AND ")
    }

    /// That the stored row `m` is the one for the delivered row in [`Self::change_set`].
    pub fn is_same_row(&self) -> String {
        match &self.id {
            Some(id) => format!("{} = {}", self.stored_column(id), self.engine.collated("s._target", id)),
            None => self.has_key(|name| self.table.at("m", name), |index| self.delivered(index)),
        }
    }

    /// That it has the delivered values in some columns. `None` unless there are any, and all are mapped.
    pub fn has_delivered(&self, names: &[String]) -> Option<String> {
        let equals = |name: &String| {
            let index = self.plan.column_index(name)?;
            Some(self.equals(&self.stored_column(&self.columns[index]), &self.delivered(index), &self.columns[index]))
        };
        let conditions: Vec<String> = names.iter().map(equals).collect::<Option<_>>()?;
        (!conditions.is_empty()).then(|| conditions.join(" AND "))
    }

    /// The first of some stored columns that is not NULL.
    pub fn first_of(&self, columns: &[usize], stored: impl Fn(&str) -> String) -> String {
        let ordered = |&index: &usize| match self.strategy.comparison {
            Comparison::Checksums => stored(&self.columns[index].name),
            Comparison::Columns => self.engine.ordered(&stored(&self.columns[index].name), &self.columns[index]),
        };
        match columns.iter().map(ordered).collect::<Vec<_>>().as_slice() {
            [only] => only.clone(),
            several => format!("coalesce({})", several.join(", ")),
        }
    }

    /// The type of [`Self::first_of`] these columns.
    pub fn common_type(&self, columns: &[usize]) -> ColumnType {
        let types = columns.iter().map(|&index| self.columns[index].column_type);
        types.reduce(ColumnType::widen).unwrap_or(ColumnType::Text)
    }

    /// That the first of some stored columns that is not NULL is not below `floor`.
    pub fn is_at_least(&self, columns: &[usize], stored: impl Fn(&str) -> String, floor: &str) -> String {
        self.engine.is_at_least(&self.first_of(columns, stored), floor, self.common_type(columns))
    }

    /// That the delivered row `w` has a lower version than its stored row `m`. No version is lower than any other.
    pub fn is_older(&self) -> String {
        self.version_precedes("w._version", &self.stored_version())
    }

    /// That the delivered row `w` has a higher version than its stored row `m`.
    pub fn is_newer(&self) -> String {
        self.version_precedes(&self.stored_version(), "w._version")
    }

    fn stored_version(&self) -> String {
        self.first_of(self.plan.version(), |name| self.table.at("m", name))
    }

    /// That one version is lower than another. Either may be NULL, but the condition never is.
    pub fn version_precedes(&self, lower: &str, higher: &str) -> String {
        let is_lower = format!("{} < {}", self.version_key(lower), self.version_key(higher));
        format!("{higher} IS NOT NULL AND ({lower} IS NULL OR {is_lower})")
    }

    /// An expression that sorts as a version does.
    pub fn version_key(&self, version: &str) -> String {
        self.engine.sort_key(version, self.common_type(self.plan.version()))
    }
}

fn existing(table: &Table, name: &str) -> Result<StoredColumn> {
    table.column(name).cloned().ok_or_else(|| Error::internal(format_args!("a main table lacks its column {name}")))
}
