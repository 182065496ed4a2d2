//! Digests the descendants of versions, delivered or stored. A change among a row's children starts a version.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::contents::{ValueHasher, id_number, short, with_children};
use crate::error::{Error, Result};
use crate::shape::plan::{ColumnId, TableId};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::conditions::row_column;
use crate::store::merge::job::Job;
use crate::store::merge::order::{ColumnScan, ScannedColumns, ScannedRow};
use crate::store::merge::target::Target;
use crate::table::StoredColumn;
use crate::value::{ColumnType, Value};

/// How many values one query respells.
const VALUES_PER_QUERY: usize = 500;

/// For each child table, the digest of each parent's rows there. A parent is known by the key of its element if it is
/// delivered, and by the [`id_number`] of its id if it is stored.
#[derive(Default)]
pub struct ChildDigests(Vec<Vec<(i64, u64)>>);

impl ChildDigests {
    /// One digest for each child table, which is 0 if the parent has no rows there.
    #[inline]
    pub fn of(&self, parent: i64) -> impl Iterator<Item = u64> {
        self.0.iter().map(move |digests| {
            digests.binary_search_by_key(&parent, |&(parent, _)| parent).map_or(0, |found| digests[found].1)
        })
    }

    /// Reads the delivered descendants of the scan's table.
    pub fn delivered(db: &mut Db, scan: &mut ColumnScan<'_, '_>) -> Result<Self> {
        let job = scan.job;
        let mut tables = Vec::new();
        for child in job.plan.children(scan.target.index) {
            let target = &job.targets[child];
            let mut scan = ColumnScan { target, merged: &mut *scan.merged, ..*scan };
            let descendants = Self::delivered(db, &mut scan)?;
            let plan = target.plan;
            let is_grouped = plan.inputs.iter().all(|input| input.has_grouped_rows);
            let mut digester = Digester::new(job, target, &descendants, is_grouped);
            let columns = digester.values.columns.clone();
            for (index, input) in plan.inputs.iter().enumerate() {
                scan.run(db, ScannedColumns { input: index, stream: &input.rows, columns: &columns }, |db, rows| {
                    let respelt = respell_foreign_values(db, target, &columns, rows)?;
                    for row in rows {
                        let value = |column: ColumnId| match row.values.get(column) {
                            Value::Text(text) => respelt.get(&(column, text)).map_or(text, String::as_str).into(),
                            other => other,
                        };
                        let parent = row.parent.ok_or_else(|| Error::internal("a child has no parent"))?;
                        digester.add(parent, row.element, row.element, value);
                    }
                    Ok(())
                })?;
            }
            tables.push(digester.finish());
        }
        Ok(Self(tables))
    }

    /// Reads the stored descendants of some rows. `ids` is a query for the ids of those rows.
    pub fn stored(db: &mut Db, job: &Job<'_>, table: TableId, ids: &Sql) -> Result<Self> {
        let mut tables = Vec::new();
        for target in job.plan.children(table).map(|child| &job.targets[child]) {
            let link = target.required_link()?;
            let mut descendants = Self::default();
            if job.plan.has_children(target.index) {
                let id = row_column(target, &target.required_id()?.name);
                let children = sql!(
                    "SELECT {id} FROM {} WHERE {} IN ({ids})",
                    target.name(),
                    row_column(target, &link.name),
                    id,
                    ids
                );
                descendants = Self::stored(db, job, target.index, &children)?;
            }
            let mut digester = Digester::new(job, target, &descendants, true);
            let columns = digester.values.columns.clone();
            let order = target.table.column("_pos").filter(|_| target.strategy.is_managed).or(target.id.as_ref());
            let system = [Some(link), target.id.as_ref(), order].map(|column| column.unwrap_or(link));
            let read: Vec<&StoredColumn> =
                system.into_iter().chain(columns.iter().map(|&id| &target.columns[id])).collect();
            let outputs = Sql::list(read.iter().map(|column| target.read_stored(column)));
            let link = target.stored_column(link);
            let query = sql!(
                "SELECT {outputs} FROM {} WHERE {link} IN ({ids}) ORDER BY {link}",
                target.stored_rows(),
                outputs,
                link,
                ids
            );
            db.query(
                &query,
                &read.iter().map(|column| column.column_type).collect::<Vec<ColumnType>>(),
                &mut |page| {
                    for row in page.iter() {
                        let [parent, id, order] = [0, 1, 2].map(|index| id_number(row.get(index)));
                        let place = |column: ColumnId| columns.iter().position(|&other| other == column);
                        digester.add(parent, id, order, |column| {
                            place(column).map(|place| row.get(system.len() + place)).into()
                        });
                    }
                    Ok(())
                },
            )?;
            tables.push(digester.finish());
        }
        Ok(Self(tables))
    }
}

struct ChildRow {
    parent: i64,
    /// The hash of the child's key, or 0 in a table with none.
    key: u64,
    order: i64,
    digest: u64,
}

/// Folds one table's rows into a digest for each parent.
struct Digester<'a, 'd> {
    values: ValueHasher<'a>,
    key: ValueHasher<'a>,
    descendants: &'d ChildDigests,
    /// The order of siblings counts if they have no key, and the table keeps it.
    is_ordered: bool,
    /// Each parent's rows are consecutive, so only one parent's need be held.
    is_grouped: bool,
    pending: Vec<ChildRow>,
    digests: Vec<(i64, u64)>,
}

impl<'a, 'd> Digester<'a, 'd> {
    fn new(job: &Job<'a>, target: &Target<'a>, descendants: &'d ChildDigests, is_grouped: bool) -> Self {
        let plan = target.plan;
        let is_compared = |&id: &ColumnId| plan.columns[id].refers_to.is_none_or(|table| Some(table) != plan.parent());
        Self {
            values: ValueHasher::new(job, plan, plan.checksummed_columns().into_iter().filter(is_compared).collect()),
            key: ValueHasher::new(job, plan, plan.key().iter().copied().filter(is_compared).collect()),
            descendants,
            is_ordered: plan.key().is_empty() && target.id.as_ref().is_some_and(|id| id.column_type.is_exact_number()),
            is_grouped,
            pending: Vec::new(),
            digests: Vec::new(),
        }
    }

    /// `row` is what the row's own children know it by. `order` rises among siblings.
    fn add<'v>(&mut self, parent: i64, row: i64, order: i64, value: impl Fn(ColumnId) -> Value<'v>) {
        if self.is_grouped && self.pending.last().is_some_and(|last| last.parent != parent) {
            self.fold();
        }
        let key = if self.key.columns.is_empty() { 0 } else { short(&self.key.hash(|column, _| value(column))) };
        let digest = with_children(self.values.hash(|column, _| value(column)), self.descendants.of(row));
        self.pending.push(ChildRow { parent, key, order, digest: short(&digest) });
    }

    fn fold(&mut self) {
        let has_key = !self.key.columns.is_empty();
        self.pending.sort_unstable_by_key(|row| {
            (row.parent, row.key, if self.is_ordered || has_key { row.order } else { row.digest.cast_signed() })
        });
        for siblings in self.pending.chunk_by(|left, right| left.parent == right.parent) {
            let mut hasher = blake3::Hasher::new();
            // Of two children with one key, the last wins.
            for winner in siblings.chunk_by(|left, right| has_key && left.key == right.key).filter_map(<[_]>::last) {
                hasher.update(&winner.digest.to_le_bytes());
            }
            self.digests.push((siblings[0].parent, short(hasher.finalize().as_bytes())));
        }
        self.pending.clear();
    }

    fn finish(mut self) -> Vec<(i64, u64)> {
        self.fold();
        self.digests.sort_unstable();
        self.digests
    }
}

/// How the database would spell the delivered values of types that only it knows, such as `jsonb`.
fn respell_foreign_values<'r>(
    db: &mut Db,
    target: &Target<'_>,
    columns: &[ColumnId],
    rows: &[ScannedRow<'r>],
) -> Result<HashMap<(ColumnId, &'r str), String>> {
    let mut respelt = HashMap::new();
    for &id in columns.iter().filter(|&&id| target.columns[id].is_foreign) {
        let column = &target.columns[id];
        let texts: IndexSet<&str> = rows.iter().filter_map(|row| row.values.get(id).as_text()).collect();
        for texts in Vec::from_iter(texts).chunks(VALUES_PER_QUERY) {
            let engine = db.engine;
            let outputs =
                texts.iter().map(|&text| engine.read(&engine.write(&engine.literal(text.into()), column), column));
            let query = sql!("SELECT {}", Sql::list(outputs));
            // The merge of the child table reports a value that is not of the type.
            let Ok(found) = db.try_writing(|db| db.fetch(&query, &vec![ColumnType::Text; texts.len()]))? else {
                continue;
            };
            for row in found.iter() {
                respelt.extend(texts.iter().zip(0..).map(|(&text, index)| ((id, text), row.get(index).to_string())));
            }
        }
    }
    Ok(respelt)
}
