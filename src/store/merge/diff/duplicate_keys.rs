//! Warns of each row that loses to a different one with its key, where no `version` decides between them.
//!
//! Two rows with equal values differ if their descendants do. Only the child tables, which are read later, show that.

use rustc_hash::FxHashMap;

use super::classify::key_window;
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Violation};
use crate::rows::{Elements, InputRow, Reader, State, Version};
use crate::shape::plan::{ColumnId, PerTable, Plan, TableId};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;
use crate::value::ColumnType::{self, BigInt};
use crate::value::{Checksum, Row, Spool, Value};

/// The columns that [`losers_query`] returns for the loser, and then for the winner. The load and the key follow.
const COMPARED: [&str; 6] = ["_id", "_line", "_skip", "_hash", "_version", "_place"];
const LOAD: usize = 2 * COMPARED.len();

#[derive(Default)]
pub struct DuplicateKeys {
    ties: Vec<Ties>,
    checksum: Checksum,
}

/// The pairs of equal rows of one table, whose descendants are yet to be compared.
struct Ties {
    table: TableId,
    /// For each pair: the indexes of its two rows in `digests`, their lines, their load, their key and the
    /// loser's place.
    pairs: Spool,
    /// For each row of a pair, a hash of its descendants so far.
    digests: Vec<u64>,
    /// The rows of the pairs and their descendants, sorted by element.
    descendants: PerTable<Vec<TiedElement>>,
}

#[derive(Clone, Copy)]
struct TiedElement {
    element: i64,
    /// The index in `digests` of the tied row that this element is or descends from.
    digest: usize,
    /// Distinguishes this element from the other descendants of the tied row.
    position_hash: u64,
}

struct CompetingRow<'a> {
    number: u64,
    line: u64,
    skip: i64,
    hash: Value<'a>,
    version: Version,
    place: Option<i64>,
}

impl<'a> CompetingRow<'a> {
    fn read(row: Row<'a>, first: usize) -> Result<Self> {
        Ok(Self {
            number: row.count(first)?,
            line: row.count(first + 1)?,
            skip: row.integer(first + 2)?,
            hash: row.get(first + 3),
            version: Version::of(row.get(first + 4)),
            place: row.get(first + 5).as_integer(),
        })
    }

    fn is_live(&self) -> bool {
        self.skip == 0
    }

    /// A retry's rows compete with the rows from the first load of their file.
    fn competes(&self) -> bool {
        self.is_live() || self.skip == State::Context as i64
    }
}

pub struct Duplicate<'a> {
    pub loser_line: u64,
    pub winner_line: u64,
    /// The loser's `_place`.
    pub place: Option<i64>,
    /// Such as `sku = "K-17"`.
    pub key: &'a str,
}

impl DuplicateKeys {
    /// Call after a table's work rows are written, if some share a key. `elements` has an entry for each input.
    pub fn find(
        &mut self,
        db: &mut Db,
        job: &Job<'_>,
        target: &Target<'_>,
        elements: &[Elements],
        merged: &mut MergeResult,
    ) -> Result<()> {
        if target.strategy.matching != Matching::Key {
            return Ok(());
        }
        let has_children = job.plan.has_children(target.index);
        let mut pairs = Spool::new(7);
        // The index in `digests` of each work row that is in a pair, by its number.
        let mut tied = FxHashMap::<u64, usize>::default();
        db.query(&losers_query(job, target), &result_types(target), &mut |page| {
            for row in page.iter() {
                let loser = CompetingRow::read(row, 0)?;
                let winner = CompetingRow::read(row, COMPARED.len())?;
                let compete = loser.competes() && winner.competes() && (loser.is_live() || winner.is_live());
                if !compete || loser.version != winner.version {
                    continue;
                }
                let key = describe_key(target, row);
                if loser.hash != winner.hash {
                    let duplicate =
                        Duplicate { loser_line: loser.line, winner_line: winner.line, place: loser.place, key: &key };
                    merged.warn(row.integer(LOAD)?, duplicate.warning(job, target.index, "other values"));
                } else if has_children && loser.is_live() && winner.is_live() {
                    let [loser_index, winner_index] = [loser.number, winner.number].map(|number| {
                        let next = tied.len();
                        Value::count(*tied.entry(number).or_insert(next) as u64)
                    });
                    let [loser_line, winner_line] = [loser.line, winner.line].map(Value::count);
                    let key = key.as_str().into();
                    pairs.push_row(&[
                        loser_index,
                        winner_index,
                        loser_line,
                        winner_line,
                        row.get(LOAD),
                        key,
                        loser.place.into(),
                    ])?;
                }
            }
            Ok(())
        })?;
        if tied.is_empty() {
            return Ok(());
        }
        let mut descendants = PerTable::from(vec![Vec::new(); job.plan.tables.len()]);
        for input in elements {
            input.for_each(|element, number| {
                descendants[target.index].extend(tied.get(&number).map(|&digest| TiedElement {
                    element,
                    digest,
                    position_hash: 0,
                }));
            })?;
        }
        self.ties.push(Ties { table: target.index, pairs, digests: vec![0; tied.len()], descendants });
        self.end_table(target.index);
        Ok(())
    }

    /// Adds a row of a child table to the hash of each tied row that it descends from.
    #[inline]
    pub fn note_child(&mut self, plan: &Plan, table: TableId, reader: &Reader<'_>, row: &InputRow<'_>) {
        if self.ties.is_empty() {
            return;
        }
        let child = &plan.tables[table];
        let parent_element = reader.parent.and_then(|parent| parent.element(row).as_integer());
        let Some((parent_table, parent_element)) = child.parent().zip(parent_element) else { return };
        // References within the family are not compared, since the losing row's descendants get no ids.
        let is_compared = |&id: &ColumnId| {
            let column = &child.columns[id];
            column.is_checksummed && column.refers_to.is_none_or(|other| plan.top_of(other) != plan.top_of(table))
        };
        for ties in &mut self.ties {
            let parents = &ties.descendants[parent_table];
            let Ok(found) = parents.binary_search_by_key(&parent_element, |descendant| descendant.element) else {
                continue;
            };
            let parent = parents[found];
            let so_far = [ties.digests[parent.digest], parent.position_hash, usize::from(table) as u64];
            // An invalid value counts as NULL here, and is reported when the row is cast.
            let value = |column| reader.value(column, row).unwrap_or(Value::Null);
            let values = child.columns.keys().filter(is_compared).map(value);
            let position_hash = self.checksum.quick_hash(so_far, values);
            ties.digests[parent.digest] = position_hash;
            if plan.has_children(table) {
                ties.descendants[table].push(TiedElement { element: row.key(), digest: parent.digest, position_hash });
            }
        }
    }

    /// Call after all rows of a table have been noted.
    pub fn end_table(&mut self, table: TableId) {
        for ties in &mut self.ties {
            ties.descendants[table].sort_unstable_by_key(|descendant| descendant.element);
        }
    }

    /// Warns of the pairs whose descendants differ, once all tables have been read.
    pub fn report_ties(&self, job: &Job<'_>, merged: &mut MergeResult) -> Result<()> {
        for ties in &self.ties {
            ties.pairs.for_each_row(|pair| {
                let digest = |column: usize| {
                    let index = pair.count(column)? as usize;
                    ties.digests.get(index).ok_or_else(|| Error::internal("a tied row has no hash"))
                };
                if digest(0)? != digest(1)? {
                    let duplicate = Duplicate {
                        loser_line: pair.count(2)?,
                        winner_line: pair.count(3)?,
                        place: pair.get(6).as_integer(),
                        key: pair.text(5)?,
                    };
                    merged.warn(pair.integer(4)?, duplicate.warning(job, ties.table, "other children"));
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Duplicate<'_> {
    pub fn warning(&self, job: &Job<'_>, table: TableId, difference: &str) -> Problem {
        let Self { loser_line, winner_line, place, key } = *self;
        let table = &job.plan.tables[table];
        let name = &table.name;
        let (message, position) = if job.delivery.extracts.is_empty() {
            let message = format!(
                "the row of {name} with {key} on line {loser_line} gives way to the one on line {winner_line}, \
                 which has {difference}"
            );
            (message, Position { line: loser_line, column: 0 })
        } else {
            (format!("a source row of {name} with {key} gives way to one with {difference}"), Position::default())
        };
        Violation::new("duplicateKey", message).at(position, table.path_at(place, None))
    }
}

/// A query for each work row that is not the first of its key, together with the first.
fn losers_query(job: &Job<'_>, target: &Target<'_>) -> Sql {
    let workspace = &target.workspace;
    let of_loser = COMPARED.map(|name| workspace.work_value_or_null(name));
    let of_winner = COMPARED.map(|name| match workspace.work.column(name) {
        Some(_) => sql!("first_value({}) OVER same", workspace.work_value_or_null(name)),
        None => sql!("NULL"),
    });
    let key = target.delivered_values(target.plan.key());
    let outputs = of_loser.into_iter().chain(of_winner).chain([job.load_id_of_row()]).chain(key);
    sql!(
        "SELECT * FROM (SELECT {outputs} FROM {work} WINDOW same AS ({window})) AS d WHERE c0 <> c{winner} ORDER BY c0",
        outputs = Sql::list(outputs.enumerate().map(|(index, output)| sql!("{output} AS c{index}", output, index))),
        work = workspace.work_rows(),
        window = key_window(target),
        winner = COMPARED.len(),
    )
}

fn result_types(target: &Target<'_>) -> Vec<ColumnType> {
    let compared = [BigInt, BigInt, BigInt, ColumnType::Checksum, target.common_type(target.plan.version()), BigInt];
    compared.into_iter().chain(compared).chain([BigInt]).chain(target.types_of(target.plan.key())).collect()
}

fn describe_key(target: &Target<'_>, row: Row<'_>) -> String {
    let offsets = target.plan.key().iter().zip(LOAD + 1..);
    let values: Vec<String> = offsets.map(|(&column, offset)| target.describe_value(column, row.get(offset))).collect();
    values.join(" and ")
}
