//! Warns of each row that loses to a different one with its key, where no `version` decides between them.
//!
//! Two rows with equal values differ if their descendants do. That is known only once those tables have been read.

use rustc_hash::FxHashMap;

use super::classify::identity_window;
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Quoted, Violation};
use crate::rows::{Elements, InputRow, Reader, State, Version};
use crate::shape::plan::Plan;
use crate::sql::db::Db;
use crate::store::merge::counts::Merged;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;
use crate::value::ColumnType::{self, BigInt};
use crate::value::{Checksum, Row, Spool, Value};

/// The columns that the query gives for the losing row, and then for the winning one. The load and the key follow.
const COMPARED: [&str; 5] = ["_id", "_line", "_skip", "_hash", "_version"];
const LOAD: usize = 2 * COMPARED.len();

#[derive(Default)]
pub struct DuplicateKeys {
    ties: Vec<Ties>,
    checksum: Checksum,
}

/// The pairs of equal rows of one table, whose descendants are yet to be compared.
struct Ties {
    table: usize,
    /// For each pair: the indexes of its two rows in `digests`, their lines, their load and their key.
    pairs: Spool,
    /// For each row of a pair, a hash of its descendants so far.
    digests: Vec<u64>,
    /// For each table of the plan, the rows of the pairs or their descendants, sorted by element.
    members: Vec<Vec<Member>>,
}

#[derive(Clone, Copy)]
struct Member {
    element: i64,
    /// The index in `digests` of the row that it is or descends from.
    digest: usize,
    /// Tells it from the other descendants of that row.
    place: u64,
}

struct Occurrence<'a> {
    number: u64,
    line: u64,
    skip: i64,
    hash: Value<'a>,
    version: Version,
}

impl<'a> Occurrence<'a> {
    fn read(row: Row<'a>, first: usize) -> Self {
        Self {
            number: row.count(first),
            line: row.count(first + 1),
            skip: row.integer(first + 2),
            hash: row.get(first + 3),
            version: Version::of(row.get(first + 4)),
        }
    }

    fn is_live(&self) -> bool {
        self.skip == 0
    }

    /// A retry's rows compete with those that the first load of their file has had.
    fn competes(&self) -> bool {
        self.is_live() || self.skip == State::Context as i64
    }
}

struct Duplicate<'a> {
    loser_line: u64,
    winner_line: u64,
    /// Such as `sku = "K-17"`.
    key: &'a str,
}

impl DuplicateKeys {
    /// Comes once a table's work rows are written, if some share a key. `elements` are those of its inputs.
    pub fn find(
        &mut self,
        db: &mut Db,
        job: &Job<'_>,
        target: &Target<'_>,
        elements: &[Elements],
        merged: &mut Merged,
    ) -> Result<()> {
        let Some(window) = identity_window(target).filter(|_| target.strategy.matching == Matching::Key) else {
            return Ok(());
        };
        let has_children = job.plan.has_children(target.index);
        let mut pairs = Spool::new(6);
        // The index in `digests` of each work row that is in a pair, by its number.
        let mut tied = FxHashMap::<u64, usize>::default();
        db.query(&losers_query(job, target, &window), &result_types(target), &mut |page| {
            for row in page.iter() {
                let loser = Occurrence::read(row, 0);
                let winner = Occurrence::read(row, COMPARED.len());
                let compete = loser.competes() && winner.competes() && (loser.is_live() || winner.is_live());
                if !compete || loser.version != winner.version {
                    continue;
                }
                let key = describe_key(target, row);
                if loser.hash != winner.hash {
                    let duplicate = Duplicate { loser_line: loser.line, winner_line: winner.line, key: &key };
                    merged.warn(row.integer(LOAD), duplicate.warning(job, target.index, "other values"));
                } else if has_children && loser.is_live() && winner.is_live() {
                    let [loser_index, winner_index] = [loser.number, winner.number].map(|number| {
                        let next = tied.len();
                        Value::count(*tied.entry(number).or_insert(next) as u64)
                    });
                    let [loser_line, winner_line] = [loser.line, winner.line].map(Value::count);
                    let key = key.as_str().into();
                    pairs.push_row(&[loser_index, winner_index, loser_line, winner_line, row.get(LOAD), key])?;
                }
            }
            Ok(())
        })?;
        if tied.is_empty() {
            return Ok(());
        }
        let mut members = vec![Vec::new(); job.plan.tables.len()];
        for input in elements {
            input.for_each(|element, number| {
                members[target.index].extend(tied.get(&number).map(|&digest| Member { element, digest, place: 0 }));
            })?;
        }
        self.ties.push(Ties { table: target.index, pairs, digests: vec![0; tied.len()], members });
        self.end_table(target.index);
        Ok(())
    }

    /// Adds a row of a child table to the hash of each tied row that it descends from.
    #[inline]
    pub fn note_child(&mut self, plan: &Plan, table: usize, reader: &Reader<'_>, row: &InputRow<'_>) {
        if self.ties.is_empty() {
            return;
        }
        let child = &plan.tables[table];
        let parent_element = reader.parent.and_then(|parent| parent.element(row).as_integer());
        let Some((parent_table, parent_element)) = child.parent().zip(parent_element) else { return };
        // The rows of the losing family get no ids to refer to.
        let is_compared = |&index: &usize| {
            let column = &child.columns[index];
            column.is_checksummed && column.refers_to.is_none_or(|other| plan.top_of(other) != plan.top_of(table))
        };
        for ties in &mut self.ties {
            let parents = &ties.members[parent_table];
            let Ok(found) = parents.binary_search_by_key(&parent_element, |member| member.element) else { continue };
            let parent = parents[found];
            let so_far = [ties.digests[parent.digest], parent.place, table as u64];
            let so_far = so_far.into_iter().map(|number| Value::Integer(number.cast_signed()));
            let values = (0..child.columns.len()).filter(is_compared).flat_map(|index| {
                let value = reader.value(index, row).unwrap_or(Value::Null);
                [Value::Boolean(value.is_null()), value]
            });
            let place = self.checksum.quick_hash(so_far.chain(values));
            ties.digests[parent.digest] = place;
            if plan.has_children(table) {
                ties.members[table].push(Member { element: row.key(), digest: parent.digest, place });
            }
        }
    }

    /// Comes once all rows of a table have been noted.
    pub fn end_table(&mut self, table: usize) {
        for ties in &mut self.ties {
            ties.members[table].sort_unstable_by_key(|member| member.element);
        }
    }

    /// Warns of the pairs whose descendants differ, once all tables have been read.
    pub fn report_ties(&self, job: &Job<'_>, merged: &mut Merged) -> Result<()> {
        for ties in &self.ties {
            ties.pairs.for_each_row(|pair| {
                let digest = |column: usize| {
                    ties.digests
                        .get(pair.count(column) as usize)
                        .ok_or_else(|| Error::internal("a tied row has no hash"))
                };
                if digest(0)? != digest(1)? {
                    let duplicate =
                        Duplicate { loser_line: pair.count(2), winner_line: pair.count(3), key: pair.text(5) };
                    merged.warn(pair.integer(4), duplicate.warning(job, ties.table, "other children"));
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Duplicate<'_> {
    fn warning(&self, job: &Job<'_>, table: usize, difference: &str) -> Problem {
        let Self { loser_line, winner_line, key } = *self;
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
        Violation::new("duplicateKey", message).at(position, table.path())
    }
}

/// A query for each work row that is not the first of its key, beside the one that is.
fn losers_query(job: &Job<'_>, target: &Target<'_>, window: &str) -> String {
    let work = &target.scratch.work;
    let compared = COMPARED.map(|name| work.at_or_null("w", name));
    let of_loser = compared.iter().cloned();
    let of_winner = COMPARED.iter().zip(&compared).map(|(name, sql)| match work.column(name) {
        Some(_) => format!("first_value({sql}) OVER same"),
        None => sql.clone(),
    });
    let key = target.plan.key().iter().map(|&index| target.delivered(index));
    let outputs = of_loser.chain(of_winner).chain([job.load_id_of_row()]).chain(key);
    let outputs: Vec<String> = outputs.enumerate().map(|(index, sql)| format!("{sql} AS c{index}")).collect();
    format!(
        "SELECT * FROM (SELECT {}\n  FROM {} WINDOW same AS ({window})) AS d\nWHERE c0 <> c{} ORDER BY c0",
        outputs.join(", "),
        work.joined("w"),
        COMPARED.len()
    )
}

fn result_types(target: &Target<'_>) -> Vec<ColumnType> {
    let compared = [BigInt, BigInt, BigInt, ColumnType::Checksum, target.common_type(target.plan.version())];
    let key = target.plan.key().iter().map(|&index| target.columns[index].column_type);
    compared.into_iter().chain(compared).chain([BigInt]).chain(key).collect()
}

fn describe_key(target: &Target<'_>, row: Row<'_>) -> String {
    let parts = target
        .plan
        .key()
        .iter()
        .zip(LOAD + 1..)
        .map(|(&index, place)| format!("{} = {}", target.columns[index].name, Quoted(&row.get(place).to_string())));
    parts.collect::<Vec<String>>().join(" and ")
}
