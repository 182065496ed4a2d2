//! Finds the rows that a merge has just added to a user table, and copies them to its shadow.
//!
//! Nothing in a user table says which load a row is from. So several queries are tried in turn, until one finds exactly
//! as many rows as were added.

use crate::error::Result;
use crate::rows::State;
use crate::sql::db::Db;
use crate::sql::{Assignment, Ident, Sql};
use crate::store::journal::entry::TableEntry;
use crate::store::journal::shadow::{CopyKind, copy_assignments};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::IdSearch;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::has_state;
use crate::table::{StoredColumn, TablePart};
use crate::value::ColumnType;

pub struct NewRows<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    table: &'a TableEntry,
    shadow: &'a TablePart,
    /// The id column if it is an integer, and its highest value before the insert.
    highest_id: Option<(&'a StoredColumn, i64)>,
    was_empty: bool,
}

struct NewRowsQuery {
    /// `FROM … WHERE …` for the new rows, under [`Target::STORED_ALIAS`].
    rows: Sql,
    tag: Vec<Assignment>,
}

/// Rows that refer to one another may have to be undone one at a time, so each copy needs a distinct number.
pub(super) fn copy_number(target: &Target<'_>) -> Sql {
    let mut keys = target.plan.user_table().into_iter().flat_map(|table| &table.foreign_keys);
    if keys.any(|key| target.is_named(&key.table)) { sql!("row_number() OVER ()") } else { sql!("0") }
}

impl<'a> NewRows<'a> {
    pub(super) fn before_insert(
        db: &mut Db,
        job: &'a Job<'a>,
        target: &'a Target<'a>,
        table: &'a TableEntry,
        shadow: &'a TablePart,
    ) -> Result<Self> {
        let mut highest_id = None;
        if let Some(id) = &target.id
            && matches!(id.column_type, ColumnType::Integer | ColumnType::BigInt)
        {
            let query = sql!("SELECT max({}) FROM {}", db.engine.read(&Sql::of(Ident(&id.name)), id), target.name());
            // In an empty table, every id will be new.
            highest_id = Some((id, db.integer(&query)?.unwrap_or(i64::MIN + 1)));
        }
        let was_empty = db.count_up_to(&target.plan.name, 1)? == 0;
        Ok(Self { job, target, table, shadow, highest_id, was_empty })
    }

    pub(super) fn copy(&self, db: &mut Db, inserted: u64) -> Result<()> {
        let target = self.target;
        for NewRowsQuery { rows, tag } in self.queries()? {
            let values =
                [tag, copy_assignments(db.engine, Target::STORED_ALIAS, &target.table.first()?.columns)].concat();
            let statement = self.shadow.insert_select(&values, &rows);
            if db.with_savepoint(|db| db.execute(&statement), |&found| found == inserted)? == inserted {
                return Ok(());
            }
        }
        let mut values = CopyKind::Delivered.tag(self.job.load_id_of_row(), sql!("s._id"));
        values.extend(target.columns.iter_enumerated().map(|(id, column)| (column.name.clone(), target.delivered(id))));
        db.execute(&self.shadow.insert_select(&values, &self.delivered()))?;
        Ok(())
    }

    fn queries(&self) -> Result<Vec<NewRowsQuery>> {
        let Self { target, table, .. } = *self;
        if table.identity.is_empty() {
            return Ok(Vec::new());
        }
        let mut queries = Vec::from_iter(self.whole_table());
        if table.shares_identity {
            queries.push(self.by_parent()?);
            return Ok(queries);
        }
        let by_id = (target.strategy.id_search != IdSearch::NotNeeded).then(|| target.is_same_row());
        let joins = [target.has_delivered(&table.identity), by_id, target.has_delivered(&table.full_key())];
        for condition in joins.into_iter().flatten() {
            let join = sql!("JOIN {} AS m ON {condition}", target.name(), condition);
            queries.push(NewRowsQuery {
                rows: sql!("FROM {} {join} WHERE {}", target.change_set(), has_state(State::Insert), join),
                tag: CopyKind::Inserted.tag(self.job.load_id_of_row(), sql!("s._id")),
            });
        }
        queries.extend(self.highest_id.map(|(id, highest)| self.by_higher_id(id, highest)));
        Ok(queries)
    }

    /// Applies if all the table's rows are from this load. The query needs no join, and so no index.
    fn whole_table(&self) -> Option<NewRowsQuery> {
        let is_one_write = !self.job.delivery.is_group() && self.target.plan.chunking.is_none();
        (self.was_empty && is_one_write).then(|| NewRowsQuery {
            rows: sql!("FROM {} AS m", self.target.name()),
            tag: CopyKind::Inserted.tag(Sql::of(self.job.load().id), copy_number(self.target)),
        })
    }

    fn delivered(&self) -> Sql {
        sql!("FROM {} WHERE {}", self.target.change_set(), has_state(State::Insert))
    }

    /// All children of the new rows' parents are new, since the earlier children have just been deleted.
    fn by_parent(&self) -> Result<NewRowsQuery> {
        let target = self.target;
        let link = target.required_link()?;
        let parents = sql!("SELECT DISTINCT w._parent, {} AS _load {}", self.job.load_id_of_row(), self.delivered());
        let is_child = target.equals(&target.stored_column(link), &sql!("p._parent"), link);
        Ok(NewRowsQuery {
            rows: sql!("FROM ({parents}) AS p JOIN {} AS m ON {is_child}", target.name(), parents, is_child),
            tag: CopyKind::Inserted.tag(sql!("p._load"), sql!("0")),
        })
    }

    /// The database has numbered the new rows in the order of the change set.
    fn by_higher_id(&self, id: &StoredColumn, highest: i64) -> NewRowsQuery {
        let target = self.target;
        let load_id = self.job.load().id;
        let table = target.name();
        let id = target.stored_column(id);
        let mut is_new = sql!("{id} > {highest}", id, highest);
        if target.plan.chunking.is_some_and(|chunking| chunking.parts > 1) {
            // The other writers commit their rows and their copies together.
            is_new.push(sql!(
                " AND NOT EXISTS (SELECT 1 FROM {} AS j WHERE {} AND j._undo_row = {id})",
                self.shadow.name,
                CopyKind::Inserted.condition("j", &(load_id..=load_id)),
                id,
            ));
        }
        let new_rows = sql!("FROM {table} AS m WHERE {is_new}", table, is_new);
        if !self.job.delivery.is_group() {
            return NewRowsQuery { rows: new_rows, tag: CopyKind::Inserted.tag(Sql::of(load_id), &id) };
        }
        let rows = sql!(
            "FROM (SELECT {id} AS _own, row_number() OVER (ORDER BY {id}) AS _rank {new_rows}) AS n
             JOIN {table} AS m ON {id} = n._own
             LEFT JOIN (SELECT w._load, row_number() OVER (ORDER BY coalesce({depth}, 0), s._id) AS _rank {delivered})
               AS d ON d._rank = n._rank",
            id,
            new_rows,
            table,
            depth = target.workspace.state_value_or_null("_depth"),
            delivered = self.delivered(),
        );
        NewRowsQuery { rows, tag: CopyKind::Inserted.tag(sql!("d._load"), &id) }
    }
}
