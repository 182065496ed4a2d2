//! Resolves a lookup for a page of rows at a time. The database finds the candidates by its own
//! collation and indexes; which of them match exactly is decided here.

use std::collections::BTreeMap;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::slots::{InputRow, Slot};
use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::shape::feed::Missing;
use crate::shape::plan::{Caster, Lookup};
use crate::shape::table::StoredColumn;
use crate::store::db::Db;
use crate::store::engine::Engine;
use crate::store::merge::journal::Journal;
use crate::store::sql::quote;
use crate::value::{Checksum, ColumnType, OpenRow, Row, Rows, Value};

const KEYS_PER_QUERY: usize = 2000;
const MAX_CACHED: usize = 100_000;

type Key = [u8; 32];

#[derive(Clone, Copy)]
enum Found {
    Nothing,
    /// The index of its value.
    One(usize),
    Several,
}

/// What a row asks for.
enum Question {
    /// One of its keys is NULL.
    Null,
    Key(Key),
    /// No row can match a value that the column cannot hold.
    Unfit(Violation),
    Broken(Violation),
}

/// What is done about a key that no row has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misses {
    /// What `missing` says.
    Handled,
    /// Nothing is inserted, and the answer is NULL for now.
    Deferred,
}

pub struct Lookups<'a> {
    pub lookup: &'a Lookup,
    /// One for each of its keys.
    slots: Vec<Slot<'a>>,
    misses: Misses,
    found: HashMap<Key, Found>,
    values: Rows,
    /// For each row of the current page.
    questions: Vec<Question>,
    checksum: Checksum,
    /// How many rows each load has added to the table.
    pub inserted: BTreeMap<i64, u64>,
}

impl<'a> Lookups<'a> {
    pub fn new(lookup: &'a Lookup, slots: Vec<Slot<'a>>, misses: Misses) -> Self {
        Self {
            lookup,
            slots,
            misses,
            found: HashMap::new(),
            values: Rows::new(1),
            questions: Vec::new(),
            checksum: Checksum::default(),
            inserted: BTreeMap::new(),
        }
    }

    /// Finds the answers for the rows of a page. Those that need none are `None`.
    pub fn prepare<'r>(
        &mut self,
        db: &mut Db,
        journal: &Journal,
        rows: impl Iterator<Item = Result<Option<InputRow<'r>>>>,
        caster: &mut Caster<'_>,
    ) -> Result<()> {
        if self.found.len() > MAX_CACHED || self.values.bytes() > 8 << 20 {
            (self.found, self.values) = (HashMap::new(), Rows::new(1));
        }
        // Each key that is not known yet, as SQL literals.
        let (mut unknown, mut keys) = (IndexMap::<Key, Vec<String>>::new(), OpenRow::default());
        let mut first_loads: HashMap<Key, i64> = HashMap::new();
        self.questions.clear();
        for row in rows {
            let row = row?;
            let question = row.map_or(Question::Null, |row| self.ask(&row, caster, &mut keys));
            if let (&Question::Key(key), Some(row)) = (&question, row)
                && !self.found.contains_key(&key)
            {
                first_loads.entry(key).or_insert(row.load.id);
                unknown
                    .entry(key)
                    .or_insert_with(|| (0..self.slots.len()).map(|index| db.literal(keys.view().get(index))).collect());
            }
            self.questions.push(question);
        }
        let unknown: Vec<(Key, Vec<String>)> = unknown.into_iter().collect();
        for some in unknown.chunks(KEYS_PER_QUERY) {
            self.search(db, some)?;
            let missed: Vec<(Key, Vec<String>)> =
                some.iter().filter(|(key, _)| matches!(self.found.get(key), Some(Found::Nothing))).cloned().collect();
            if self.lookup.missing == Missing::Insert && self.misses == Misses::Handled && !missed.is_empty() {
                let rows: Vec<(i64, &[String])> =
                    missed.iter().map(|(key, literals)| (first_loads[key], literals.as_slice())).collect();
                self.insert(db, &rows)?;
                journal.note_lookup_rows(db, self.lookup, &rows)?;
                self.search(db, &missed)?;
            }
        }
        Ok(())
    }

    fn ask(&mut self, row: &InputRow<'_>, caster: &mut Caster<'_>, keys: &mut OpenRow) -> Question {
        keys.reset(self.slots.len());
        let mut unfit = None;
        for (index, (slot, (column, _))) in self.slots.iter().zip(&self.lookup.keys).enumerate() {
            let staged = match slot.get(row) {
                Ok(value) => value,
                Err(violation) => return Question::Broken(violation),
            };
            match caster.cast(staged, column, &mut None) {
                Ok(Value::Null) => return Question::Null,
                Ok(value) => keys.set(index, value),
                Err(violation) if column.cast.is_some() => return Question::Broken(violation),
                Err(violation) => unfit = Some(violation),
            }
        }
        unfit.map_or_else(|| Question::Key(key_of(&mut self.checksum, keys.view(), self.lookup)), Question::Unfit)
    }

    fn search(&mut self, db: &mut Db, wanted: &[(Key, Vec<String>)]) -> Result<()> {
        let (lookup, engine) = (self.lookup, db.engine);
        let columns = || lookup.keys.iter().map(|(column, _)| &column.stored);
        let condition = is_among(engine, &columns().collect::<Vec<&StoredColumn>>(), wanted);
        let outputs: Vec<String> =
            columns().chain([&lookup.value]).map(|column| engine.read(&quote(&column.name), column)).collect();
        let types: Vec<ColumnType> = columns().chain([&lookup.value]).map(|column| column.column_type).collect();
        let sql =
            format!("SELECT {} FROM {} WHERE {condition}", outputs.join(", "), db.actual_name(&lookup.table).sql());
        let mut answers: HashMap<Key, Found> = wanted.iter().map(|&(key, _)| (key, Found::Nothing)).collect();
        db.query(&sql, &types, &mut |page| {
            for row in page.iter() {
                match answers.get_mut(&key_of(&mut self.checksum, row, lookup)) {
                    Some(answer @ Found::Nothing) => {
                        *answer = Found::One(self.values.len());
                        self.values.push(row.get(lookup.keys.len()));
                    }
                    Some(answer) => *answer = Found::Several,
                    None => {}
                }
            }
            Ok(())
        })?;
        self.found.extend(answers);
        Ok(())
    }

    /// Each row is the load that first asks for it, and its keys as literals.
    fn insert(&mut self, db: &mut Db, missed: &[(i64, &[String])]) -> Result<()> {
        let names: Vec<String> = self.lookup.keys.iter().map(|(column, _)| quote(column.name())).collect();
        let tuples: Vec<String> = missed.iter().map(|(_, literals)| format!("({})", literals.join(", "))).collect();
        db.execute(&format!(
            "INSERT INTO {} ({}) VALUES {}",
            self.lookup.table.sql(),
            names.join(", "),
            tuples.join(", ")
        ))?;
        missed.iter().for_each(|&(load_id, _)| *self.inserted.entry(load_id).or_default() += 1);
        Ok(())
    }

    /// Whether a row of the current page has no answer yet.
    fn is_deferred(&self, row: &InputRow<'_>) -> bool {
        let is_missed = |key: &Key| matches!(self.found.get(key), None | Some(Found::Nothing));
        self.misses == Misses::Deferred && matches!(&self.questions[row.index], Question::Key(key) if is_missed(key))
    }

    /// [`Self::answer`], unless that is a problem or may yet change.
    pub fn settled_answer(&self, row: &InputRow<'_>) -> Option<Value<'_>> {
        self.answer(row).ok().filter(|_| !self.is_deferred(row) || self.lookup.missing == Missing::Null)
    }

    /// The value for a row of the current page.
    pub fn answer(&self, row: &InputRow<'_>) -> Result<Value<'_>, Violation> {
        let found = match &self.questions[row.index] {
            Question::Null => return Ok(Value::Null),
            Question::Key(key) => self.found.get(key).copied().unwrap_or(Found::Nothing),
            Question::Unfit(_) if self.lookup.missing != Missing::Insert => Found::Nothing,
            Question::Unfit(violation) | Question::Broken(violation) => return Err(violation.clone()),
        };
        let sought = || {
            let keys = self.lookup.keys.iter().zip(&self.slots).map(|((column, _), slot)| {
                format!("{} = {}", column.name(), Quoted(&slot.get(row).unwrap_or(Value::Null).to_string()))
            });
            keys.collect::<Vec<_>>().join(" and ")
        };
        match found {
            Found::One(value) => Ok(self.values.row(value).get(0)),
            Found::Nothing if self.lookup.missing == Missing::Null || self.is_deferred(row) => Ok(Value::Null),
            Found::Nothing => {
                let message = format!("{} has no row with {}", self.lookup.table, sought());
                Err(Violation::new("lookup", message)
                    .hint("missing = \"null\" or \"insert\", in the lookup, loads such a row"))
            }
            Found::Several => {
                Err(Violation::new("lookup", format!("{} has several rows with {}", self.lookup.table, sought())))
            }
        }
    }
}

fn key_of(checksum: &mut Checksum, row: Row<'_>, lookup: &Lookup) -> Key {
    checksum.of(lookup.keys.iter().enumerate().map(|(index, (column, _))| (column.name(), row.get(index))))
}

/// That a row has one of the keys, by the columns' own collations and so by their indexes.
fn is_among(engine: &dyn Engine, columns: &[&StoredColumn], keys: &[(Key, Vec<String>)]) -> String {
    let stored = |column: &&StoredColumn| {
        let name = quote(&column.name);
        if column.is_foreign { engine.read(&name, column) } else { name }
    };
    let sought = |(literal, column): (&String, &&StoredColumn)| {
        if column.is_foreign { literal.clone() } else { engine.collated(literal, column) }
    };
    let names: Vec<String> = columns.iter().map(stored).collect();
    let tuples: Vec<Vec<String>> =
        keys.iter().map(|(_, literals)| literals.iter().zip(columns).map(sought).collect()).collect();
    match names.as_slice() {
        [name] => format!("{name} IN ({})", tuples.concat().join(", ")),
        _ => engine.is_among_tuples(&names, &tuples),
    }
}
