//! Finds the rows that a merge has just added to a user's table, and copies them to its shadow.
//!
//! Nothing in such a table says which load a row is from. So each way to find them is tried in turn, until one finds
//! just as many as were added.

use super::journal::number_of_copy;
use crate::error::Result;
use crate::rows::State;
use crate::shape::table::{Part, StoredColumn};
use crate::sql::db::Db;
use crate::sql::{Assignment, quote};
use crate::store::journal::entry::TableEntry;
use crate::store::journal::shadow::{Kind, copies};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::IdSearch;
use crate::store::merge::target::Target;
use crate::value::ColumnType;

pub struct NewRows<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    table: &'a TableEntry,
    shadow: &'a Part,
    /// The table's id if that is a number, and the highest that it had.
    counter: Option<(&'a StoredColumn, i64)>,
    was_empty: bool,
}

/// A way to find the rows: `FROM … WHERE …` for them as `m`, and their tag.
struct Search {
    rows: String,
    tag: Vec<Assignment>,
}

impl<'a> NewRows<'a> {
    /// Comes before they are written.
    pub(super) fn expect(
        db: &mut Db,
        job: &'a Job<'a>,
        target: &'a Target<'a>,
        table: &'a TableEntry,
        shadow: &'a Part,
    ) -> Result<Self> {
        let mut counter = None;
        if let Some(id) =
            target.id.as_ref().filter(|id| matches!(id.column_type, ColumnType::Integer | ColumnType::BigInt))
        {
            let highest = format!("SELECT max({}) FROM {}", db.engine.read(&quote(&id.name), id), target.name());
            counter = Some((id, db.integer(&highest)?.unwrap_or(i64::MIN + 1)));
        }
        let was_empty = db.count_up_to(&target.plan.name, 1)? == 0;
        Ok(Self { job, target, table, shadow, counter, was_empty })
    }

    pub(super) fn copy(&self, db: &mut Db, inserted: u64) -> Result<()> {
        let (target, columns) = (self.target, &self.target.table.first()?.columns);
        for Search { rows, tag } in self.searches()? {
            let sql = self.shadow.insert_select(&[tag, copies(db.engine, "m", columns)].concat(), &rows);
            if db.tentatively(|db| db.execute(&sql), |&found| found == inserted)? == inserted {
                return Ok(());
            }
        }
        let mut values = Kind::Delivered.tag(&self.job.load_id_of_row(), "s._id");
        values.extend(
            target.columns.iter().enumerate().map(|(index, column)| (column.name.clone(), target.delivered(index))),
        );
        db.execute(&self.shadow.insert_select(&values, &self.delivered())).map(drop)
    }

    fn searches(&self) -> Result<Vec<Search>> {
        let (target, table) = (self.target, self.table);
        if table.identity.is_empty() {
            return Ok(Vec::new());
        }
        let mut searches = Vec::from_iter(self.whole_table());
        if table.shares_identity {
            searches.push(self.by_parent()?);
            return Ok(searches);
        }
        let by_id = (target.strategy.id_search != IdSearch::Needless).then(|| target.is_same_row());
        let conditions = [target.has_delivered(&table.identity), by_id, target.has_delivered(&table.full_key())];
        let by_condition = conditions.into_iter().flatten().map(|condition| Search {
            rows: format!(
                "FROM {} JOIN {} AS m ON {condition}\nWHERE s._state = {}",
                target.change_set(),
                target.name(),
                State::Insert
            ),
            tag: Kind::Inserted.tag(&self.job.load_id_of_row(), "s._id"),
        });
        searches.extend(by_condition);
        searches.extend(self.counter.map(|(id, highest)| self.by_counter(id, highest)));
        Ok(searches)
    }

    /// If all its rows are this load's. That needs no join, and so no index.
    fn whole_table(&self) -> Option<Search> {
        let is_one_write = !self.job.delivery.is_group() && self.target.plan.chunking.is_none();
        (self.was_empty && is_one_write).then(|| Search {
            rows: format!("FROM {} AS m", self.target.name()),
            tag: Kind::Inserted.tag(&self.job.load().id.to_string(), number_of_copy(self.target)),
        })
    }

    fn delivered(&self) -> String {
        format!("FROM {} WHERE s._state = {}", self.target.change_set(), State::Insert)
    }

    /// The earlier children of their parents have just been deleted.
    fn by_parent(&self) -> Result<Search> {
        let (target, link) = (self.target, self.target.required_link()?);
        let parents = format!("SELECT DISTINCT w._parent, {} AS _load {}", self.job.load_id_of_row(), self.delivered());
        let is_child = target.equals(&target.stored_column(link), "p._parent", link);
        Ok(Search {
            rows: format!("FROM ({parents}) AS p JOIN {} AS m ON {is_child}", target.name()),
            tag: Kind::Inserted.tag("p._load", "0"),
        })
    }

    /// The database has numbered them in the order of the change set.
    fn by_counter(&self, id: &StoredColumn, highest: i64) -> Search {
        let (target, load_id) = (self.target, self.job.load().id);
        let (name, id) = (target.name(), format!("m.{}", quote(&id.name)));
        let mut is_new = format!("{id} > {highest}");
        if target.plan.chunking.is_some_and(|chunking| chunking.parts > 1) {
            // The other writers commit their rows and their copies together.
            is_new += &format!(
                " AND NOT EXISTS (SELECT 1 FROM {} AS j WHERE {} AND j._undo_row = {id})",
                self.shadow.name.sql(),
                Kind::Inserted.among("j", &(load_id..=load_id))
            );
        }
        if !self.job.delivery.is_group() {
            return Search {
                rows: format!("FROM {name} AS m WHERE {is_new}"),
                tag: Kind::Inserted.tag(&load_id.to_string(), &id),
            };
        }
        let stored =
            format!("SELECT {id} AS _own, row_number() OVER (ORDER BY {id}) AS _rank FROM {name} AS m WHERE {is_new}");
        let order = format!("coalesce({}, 0), s._id", target.scratch.state.at_or_null("s", "_depth"));
        let delivered = format!("SELECT w._load, row_number() OVER (ORDER BY {order}) AS _rank {}", self.delivered());
        Search {
            rows: format!(
                "FROM ({stored}) AS n JOIN {name} AS m ON {id} = n._own\nLEFT JOIN ({delivered}) AS d ON d._rank = n._rank"
            ),
            tag: Kind::Inserted.tag("d._load", &id),
        }
    }
}
