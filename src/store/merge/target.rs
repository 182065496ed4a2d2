//! A main table made ready for a merge, and the pieces of SQL that speak of it.

use super::edits::Revision;
use super::scratch::work_column;
use crate::error::{Error, Result};
use crate::shape::feed::DeleteMissing;
use crate::shape::plan::{Input, Mode, Owner, Source, TablePlan};
use crate::shape::table::{StoredColumn, Table, TableName};
use crate::store::db::Db;
use crate::store::engine::Engine;
use crate::store::evolve;
use crate::store::ledger::{Feed, Load};
use crate::value::ColumnType;

const MANY_NEW_ROWS: u64 = 5000;

/// What is to become of a delivered row. Those up to `Moved` are live: their children count too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Insert = 1,
    Update,
    Unchanged,
    /// Unchanged but for its place among its siblings.
    Moved,
    /// It stands outside the records that a retry loads, and is there only for them to point at.
    Context,
    /// It is bound for an append table that took it from an earlier load.
    Repeated,
    /// The stored row has a later version.
    Older,
    Stale,
    /// Another occurrence of its key wins.
    Superseded,
}

impl std::fmt::Display for State {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (*self as i64).fmt(out)
    }
}

#[derive(Clone)]
pub struct Target<'a> {
    pub plan: &'a TablePlan,
    pub engine: &'static dyn Engine,
    pub table: Table,
    /// The stored form of each of the plan's columns.
    pub columns: Vec<StoredColumn>,
    pub id: Option<StoredColumn>,
    /// The column that holds the parent's id.
    pub link: Option<StoredColumn>,
    pub history: Option<Table>,
    pub work: Table,
    /// For each row of the work table, its `_state` and the id of its stored row, `_target`.
    pub state: Table,
    /// The scopes that the load delivers, where it deletes within them.
    pub scopes: Table,
    /// Checksums of stored rows that have none of their own.
    pub mirror: Table,
    /// The keys that an audit table has logged, if only those were read.
    pub logged: Table,
    /// A new row's id is this plus its number in the work table.
    pub id_base: i64,
    /// What an edit of the feed means for its stored rows.
    pub revision: Revision,
    /// The load commits in steps, so the ledger must know which rows it has appended in case it fails.
    pub notes_appended: bool,
    /// The failed loads of the same file whose appended rows are still there.
    pub earlier_tries: Vec<i64>,
}

impl<'a> Target<'a> {
    /// Its scratch tables come apart.
    pub fn prepare(db: &mut Db, feed: &Feed, own: &'a TablePlan) -> Result<Self> {
        let table = match &own.owner {
            Owner::Ours(spec) => evolve::ensure_table(db, feed, spec)?,
            Owner::User(user) => Table { parts: vec![user.part.clone()] },
        };
        let history = own.history.as_ref().map(|spec| evolve::ensure_table(db, feed, spec)).transpose()?;
        if history.as_ref().is_some_and(|history| history.parts.len() > 1) {
            return Err(Error::Usage(format!("{} has too many columns for this engine to keep its history", own.name)));
        }
        // Ours may have been widened past what the plan asks for.
        let columns = own.columns.iter().map(|column| {
            table.column(column.name()).filter(|_| own.user_table().is_none()).unwrap_or(&column.stored).clone()
        });
        let columns: Vec<StoredColumn> = columns.collect();
        let link = match own.mode {
            Mode::Child { link: Some(link), .. } => Some(columns[link].clone()),
            Mode::Child { .. } if own.user_table().is_none() => table.column("_parent_id").cloned(),
            _ => None,
        };
        let none = Table::default;
        let target = Self {
            plan: own,
            engine: db.engine,
            table,
            columns,
            id: own.id(),
            link,
            history,
            work: none(),
            state: none(),
            scopes: none(),
            mirror: none(),
            logged: none(),
            id_base: 0,
            revision: Revision::default(),
            notes_appended: false,
            earlier_tries: Vec::new(),
        };
        if !db.engine.abilities().has_transactional_ddl {
            target.ensure_indexes(db)?;
        }
        Ok(target)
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
        if inserted < MANY_NEW_ROWS || matches!(self.plan.mode, Mode::Copy { .. }) {
            return Ok(());
        }
        let indexed = spec.indexes.iter().flatten().map(String::as_str).chain(["_id"]);
        let columns: indexmap::IndexSet<&str> = indexed.filter(|name| first.column(name).is_some()).collect();
        db.analyze(&first.name, &columns.into_iter().collect::<Vec<&str>>())
    }

    pub fn is_users(&self) -> bool {
        self.plan.user_table().is_some()
    }

    /// Whether `_deleted_at` tells the live rows. In a table of ours it does so even after soft deletes are turned off.
    pub fn marks_deletion(&self) -> bool {
        if self.is_users() {
            self.plan.delete_missing() == Some(DeleteMissing::Soft)
        } else {
            self.table.column("_deleted_at").is_some()
        }
    }

    /// Whether the stored rows carry a checksum that the plan keeps up.
    pub fn has_checksums(&self) -> bool {
        !self.is_users() && matches!(self.plan.mode, Mode::Upsert { .. } | Mode::Dimension | Mode::Child { .. })
    }

    /// Whether delivered rows are matched by all their values with stored rows that have no checksum.
    pub fn needs_mirror(&self, load: &Load) -> bool {
        match self.plan.mode {
            Mode::Dimension => self.is_users(),
            Mode::Append(_) => {
                self.plan.watermark().is_some()
                    || !self.earlier_tries.is_empty()
                    || (self.plan.is_referred_to
                        && self.plan.inputs.iter().any(|input| self.standing(input, load).is_some()))
            }
            _ => false,
        }
    }

    /// The state of all of an input's rows, if the kind of load settles it.
    pub fn standing(&self, input: &Input, load: &Load) -> Option<State> {
        match self.plan.mode {
            Mode::Dimension => None,
            _ if load.retry_of.is_some() => input.record.is_none().then_some(State::Context),
            Mode::Append(_) => load.repeat_of.map(|_| State::Repeated),
            _ => None,
        }
    }

    /// Whether a child's place among its siblings of one name is its place among its parent's children too.
    pub fn has_staged_positions(&self) -> bool {
        let [input] = self.plan.inputs.as_slice() else { return false };
        let below =
            input.parent.as_ref().and_then(|parent| input.route.steps.get(parent.element.from + 1..)?.split_last());
        input.leaf == 0
            && below.is_some_and(|(own, between)| own.tests.is_empty() && between.iter().all(|step| !step.repeats))
    }

    /// Whether a record can be set aside while the parent of its rows is loaded.
    pub fn has_own_records(&self) -> bool {
        self.plan
            .inputs
            .iter()
            .any(|input| input.parent.as_ref().is_some_and(|parent| input.record > Some(parent.element.from)))
    }

    /// Whether children are matched by counting them, so that those after one that is set aside move up.
    pub fn renumbers_children(&self) -> bool {
        self.has_own_records() && self.plan.key().is_empty() && (self.is_users() || !self.has_staged_positions())
    }

    /// Where the ranks have closed, a retried child has no place kept for it, and goes at the end.
    pub fn appends_retried_rows(&self, load: &Load) -> bool {
        load.retry_of.is_some() && self.renumbers_children()
    }

    /// For a retry: that a row of ours, given its `_load_id`, was written from a file that came after the retried one.
    pub fn written_after(&self, load: &Load, load_id: &str) -> Option<String> {
        let earlier = load.retry_of.filter(|_| !self.is_users())?;
        Some(format!(
            "({load_id} > {earlier} AND {load_id} NOT IN (SELECT id FROM xmlstage_loads WHERE id > {earlier} AND retry_of <= {earlier}))"
        ))
    }

    /// With no key to find a new row by, the id that the database gives it is known only as it goes in.
    pub fn inserts_singly(&self) -> bool {
        self.is_users()
            && self.plan.is_referred_to
            && self.plan.key().is_empty()
            && !matches!(self.plan.mode, Mode::Dimension)
            && self.plan.mapped_id().is_none()
    }

    /// The foreign keys from a user's table to itself, as the indexes of the column and of the one that it refers to.
    pub fn self_references(&self) -> Vec<(usize, usize)> {
        let keys = self.plan.user_table().into_iter().flat_map(|table| &table.foreign_keys);
        let own = keys.filter(|key| self.is_named(&key.table));
        own.filter_map(|key| Some((self.mapped(&key.column)?, self.mapped(&key.key)?))).collect()
    }

    /// Whether a table that a foreign key names is this one.
    pub fn is_named(&self, table: &TableName) -> bool {
        let own = &self.plan.name;
        table.name.eq_ignore_ascii_case(&own.name)
            && (table.schema.is_none() || own.schema.is_none() || table.schema == own.schema)
    }

    /// Where a column's values stand in the document, for messages.
    pub fn path_of(&self, column: usize) -> &'a str {
        self.plan.inputs.first().map_or("", |input| input.sources[column].path().unwrap_or(&input.path))
    }

    /// The index of a mapped column.
    pub fn mapped(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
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
        let work =
            if self.work.parts.len() > 1 { format!("({})", self.work.joined("w")) } else { self.work.joined("w") };
        format!("{} JOIN {work} ON w._id = s._id", self.state.joined("s"))
    }

    /// A delivered value in [`Self::change_set`].
    pub fn delivered(&self, column: usize) -> String {
        self.work.at("w", &work_column(column))
    }

    /// Whether a stored value equals one of ours, exactly.
    pub fn equals(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        if self.is_users() { self.engine.equals_exactly(stored, ours, column) } else { format!("{stored} = {ours}") }
    }

    /// Whether writing a value of ours would leave a stored one as it is. Either may be NULL.
    pub fn is_same(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        let equal =
            if self.is_users() { self.engine.is_same(stored, ours, column) } else { format!("{stored} = {ours}") };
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

    /// The first of some stored columns that is not NULL.
    pub fn first_of(&self, columns: &[usize], stored: impl Fn(&str) -> String) -> String {
        let ordered = |&index: &usize| match (stored(&self.columns[index].name), self.is_users()) {
            (theirs, true) => self.engine.ordered(&theirs, &self.columns[index]),
            (ours, false) => ours,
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

    /// An expression that sorts as a version does.
    pub fn version_key(&self, version: &str) -> String {
        self.engine.sort_key(version, self.common_type(self.plan.version()))
    }

    /// The columns that a checksum covers, in the order that it takes them.
    pub fn checksummed(&self) -> Vec<usize> {
        // The rows that an earlier load appended have that load's facts, and are the same rows all the same.
        let is_fact =
            |index: usize| self.plan.inputs.iter().any(|input| matches!(input.sources[index], Source::Meta(_)));
        let counts = |&index: &usize| {
            self.plan.columns[index].is_checksummed && !(matches!(self.plan.mode, Mode::Append(_)) && is_fact(index))
        };
        self.by_name((0..self.columns.len()).filter(counts).collect())
    }

    pub fn by_name(&self, mut columns: Vec<usize>) -> Vec<usize> {
        columns.sort_by_key(|&index| &self.columns[index].name);
        columns
    }
}
