//! The facts whose column must change, and the statements that change them.

use super::fact_column::FactColumn;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Ident, Sql};
use crate::table::StoredColumn;
use crate::value::{Checksum, Row, Spool, Value};

/// The database tries the branches of a CASE in turn, so a statement must not have too many.
const FACTS_PER_STATEMENT: usize = 250;

/// A row with the [`Moves::read_columns`].
#[derive(Clone, Copy)]
pub(super) struct StoredFact<'a>(pub Row<'a>);

impl<'a> StoredFact<'a> {
    fn value(self) -> Value<'a> {
        self.0.get(0)
    }

    pub fn as_of(self) -> Value<'a> {
        self.0.get(1)
    }

    pub fn link(self, index: usize) -> Value<'a> {
        self.0.get(2 + index)
    }
}

/// The columns of a move. The fact's locator follows.
const OLD_VALUE: usize = 0;
const NEW_VALUE: usize = 1;
const OLD_HASH: usize = 2;
const NEW_HASH: usize = 3;
const AS_OF: usize = 4;
const LOCATOR: usize = 5;

pub struct Moves<'a> {
    pub fact: &'a FactColumn,
    rows: Spool,
    checksum: Checksum,
    /// How many facts are left at a version that is not in force at their time.
    pub stranded: u64,
    /// How many facts get a NULL that no later version can fill, since they do not store their key.
    pub unlinked: u64,
}

impl<'a> Moves<'a> {
    pub(super) fn new(fact: &'a FactColumn) -> Self {
        Self {
            fact,
            rows: Spool::new(LOCATOR + fact.locator().len()),
            checksum: Checksum::default(),
            stranded: 0,
            unlinked: 0,
        }
    }

    /// The column, the time and the link, followed by the locator, the checksum and the columns that it covers.
    pub(super) fn read_columns(&self) -> Vec<&'a StoredColumn> {
        let fact = self.fact;
        let checksummed = fact.checksum.iter().flat_map(|(hash, covered)| std::iter::once(hash).chain(covered));
        [&fact.column, &fact.as_of].into_iter().chain(&fact.link).chain(fact.locator()).chain(checksummed).collect()
    }

    /// Notes the value that a fact must have, unless it has that already.
    pub(super) fn set(&mut self, stored: StoredFact<'_>, value: Value<'_>) -> Result<()> {
        let fact = self.fact;
        fact.with_cast(
            value,
            &fact.column,
            |value| if value == stored.value() { Ok(()) } else { self.push(stored, value) },
        )?
    }

    fn push(&mut self, stored: StoredFact<'_>, value: Value<'_>) -> Result<()> {
        let fact = self.fact;
        let locator = 2 + fact.link.len()..2 + fact.link.len() + fact.locator().len();
        let hash = fact.checksum.as_ref().map(|(_, covered)| {
            let named = covered.iter().zip(locator.end + 1..).map(|(column, index)| {
                (column.name.as_str(), if column.name == fact.column.name { value } else { stored.0.get(index) })
            });
            self.checksum.of(named)
        });
        let hashes = hash.as_ref().map_or([Value::Null; 2], |hash| [stored.0.get(locator.end), Value::Bytes(hash)]);
        let values = [stored.value(), value, hashes[0], hashes[1], stored.as_of()].into_iter();
        self.rows.push_row(&values.chain(locator.map(|index| stored.0.get(index))).collect::<Vec<Value<'_>>>())
    }

    pub fn count(&self) -> u64 {
        self.rows.row_count()
    }

    /// Changes the facts, and returns their number.
    pub fn apply(&self, db: &mut Db) -> Result<u64> {
        let mut count = 0;
        for page in self.rows.pages() {
            let page = page?;
            for moves in Vec::from_iter(page.iter()).chunks(FACTS_PER_STATEMENT) {
                count += db.execute(&self.update(db.engine, moves, &self.fact.column, NEW_VALUE)?)?;
                if let Some((hash, _)) = &self.fact.checksum {
                    db.execute(&self.update(db.engine, moves, hash, NEW_HASH)?)?;
                }
            }
        }
        Ok(count)
    }

    /// The statement that sets a column to the value with this index in each move.
    fn update(&self, engine: &dyn Engine, moves: &[Row<'_>], column: &StoredColumn, index: usize) -> Result<Sql> {
        let fact = self.fact;
        let locator = fact.locator();
        let sought =
            |row: &Row<'_>, offset: usize| engine.collated(&engine.literal(row.get(LOCATOR + offset)), locator[offset]);
        let is_fact = |row: &Row<'_>| {
            Sql::all(locator.iter().enumerate().map(|(offset, column)| {
                sql!("{} = {}", engine.ordered(&Sql::of(Ident(&column.name)), column), sought(row, offset))
            }))
        };
        let value = |row: &Row<'_>| engine.write(&engine.literal(row.get(index)), column);
        let cases = Sql::join(moves.iter().map(|row| sql!("WHEN {} THEN {}", is_fact(row), value(row))), "\n");
        let mut condition =
            sql!("{} IN ({})", Ident(&locator[0].name), Sql::list(moves.iter().map(|row| sought(row, 0))));
        if locator.len() > 1 {
            condition.push(sql!(" AND ({})", Sql::join(moves.iter().map(is_fact), " OR ")));
        }
        let (part, _) = fact.table.find(&column.name).ok_or_else(|| Error::internal("a fact has lost a column"))?;
        let table = &fact.table.parts[part].name;
        let name = Ident(&column.name);
        Ok(sql!(
            "UPDATE {table} SET {name} = CASE {cases} ELSE {name} END WHERE {condition}",
            table,
            name,
            cases,
            condition
        ))
    }

    /// Visits each fact before and after its move, as its column, its checksum, its time and its id.
    pub fn for_each(&self, mut visit: impl FnMut([[Value<'_>; 4]; 2]) -> Result<()>) -> Result<()> {
        self.rows.for_each_row(|row| {
            let image = |value: usize, hash: usize| [value, hash, AS_OF, LOCATOR].map(|index| row.get(index));
            visit([image(OLD_VALUE, OLD_HASH), image(NEW_VALUE, NEW_HASH)])
        })
    }
}
