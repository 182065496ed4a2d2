//! Resolves a lookup for a page of rows at a time. The source finds candidates by its collation and indexes; which of
//! them match exactly is decided here.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::slots::{InputRow, ValueSlot};
use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::shape::feed::Missing;
use crate::shape::plan::{AsOf, Caster, Lookup};
use crate::table::validity::{in_force, instant};
use crate::table::{InForce, Interval};
use crate::value::{Checksum, OpenRow, Row, Rows, Value};

/// The tables that lookups read. Each of `keys` has one value for each key of the lookup.
pub trait LookupSource {
    /// Calls `on_rows` with the candidate rows, each with its keys, its value and, for `as_of`, its two bounds.
    fn search(&mut self, lookup: &Lookup, keys: &[Row<'_>], on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()>;

    /// Adds a row for each of `keys`. `load_ids` has the load that first asked for each.
    fn insert(&mut self, lookup: &Lookup, keys: &[Row<'_>], load_ids: &[i64]) -> Result<()>;
}

const KEYS_PER_QUERY: usize = 2000;
const MAX_CACHED: usize = 100_000;
const MAX_CACHED_BYTES: usize = 8 << 20;

type Key = [u8; 32];

#[derive(Clone, Copy)]
enum Matches {
    Nothing,
    /// Exactly one row matches, and its value has this index in `values`.
    One(usize),
    Several,
    /// For `as_of`: the key's versions, from the first index in `versions` up to the second.
    Versions(u32, u32),
    /// For `as_of`: the key has versions, but none is in force. Holds the index of the nearest one's value.
    OnlyAtOtherTimes(usize),
}

#[derive(Clone, Copy)]
struct PendingKey<'a> {
    key: Key,
    /// The load that first asks for the key.
    load_id: i64,
    values: Row<'a>,
}

/// The key that a row looks up.
enum LookupKey {
    /// A part of the key, or the time, is NULL.
    Null,
    Valid(Key),
    /// No row can match a value that the column cannot hold.
    Unfit(Violation),
    Invalid(Violation),
}

/// What is done about a key that no row has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissPolicy {
    /// The lookup's `missing` setting applies.
    Handled,
    /// Nothing is inserted, and the answer is NULL for now.
    Deferred,
    /// There is no source to ask, so every answer is NULL and unknown.
    Unknown,
}

pub struct Lookups<'a> {
    pub lookup: &'a Lookup,
    /// The source of each of the lookup's keys, and then of its time.
    slots: Vec<ValueSlot<'a>>,
    misses: MissPolicy,
    found: HashMap<Key, Matches>,
    values: Rows,
    /// The key of each row of the current page.
    row_keys: Vec<LookupKey>,
    /// For `as_of`: the interval and the index in `values` of each cached version, and the time of each row of the page.
    versions: Vec<(Interval, usize)>,
    row_times: Vec<i64>,
    checksum: Checksum,
    /// How many rows each load has added to the table.
    pub inserted: BTreeMap<i64, u64>,
}

impl<'a> Lookups<'a> {
    pub fn new(lookup: &'a Lookup, slots: Vec<ValueSlot<'a>>, misses: MissPolicy) -> Self {
        Self {
            lookup,
            slots,
            misses,
            found: HashMap::new(),
            values: Rows::new(1),
            row_keys: Vec::new(),
            versions: Vec::new(),
            row_times: Vec::new(),
            checksum: Checksum::default(),
            inserted: BTreeMap::new(),
        }
    }

    /// Finds the answers for the rows of a page. A row that needs no answer is `None`.
    pub fn prepare<'r>(
        &mut self,
        source: Option<&mut (dyn LookupSource + '_)>,
        rows: impl Iterator<Item = Result<Option<InputRow<'r>>>>,
        caster: &mut Caster<'_>,
    ) -> Result<()> {
        if self.found.len() > MAX_CACHED || self.values.bytes() > MAX_CACHED_BYTES {
            self.versions = Vec::new();
            self.found = HashMap::new();
            self.values = Rows::new(1);
        }
        // The keys that are not cached: the load that first asks for each, and in the same order their values.
        let mut first_loads = IndexMap::<Key, i64>::new();
        let mut new_keys = Rows::new(self.lookup.keys.len());
        let mut key_values = OpenRow::default();
        self.row_keys.clear();
        self.row_times.clear();
        for row in rows {
            let row = row?;
            let mut row_key = row.map_or(LookupKey::Null, |row| self.key_of_row(&row, caster, &mut key_values));
            if let Some(as_of) = &self.lookup.as_of {
                let time = row.map_or(Ok(None), |row| self.time_of_row(as_of, &row, caster));
                self.row_times.push(if let Ok(Some(time)) = time { time } else { i64::MIN });
                match time {
                    _ if matches!(row_key, LookupKey::Null | LookupKey::Invalid(_)) => {}
                    Ok(Some(_)) => {}
                    Ok(None) => row_key = LookupKey::Null,
                    // With no database, the time may be meant for a column of another type.
                    Err(_) if source.is_none() && as_of.column.cast.is_none() => {}
                    Err(violation) => row_key = LookupKey::Invalid(violation),
                }
            }
            if let (&LookupKey::Valid(key), Some(row)) = (&row_key, row)
                && !self.found.contains_key(&key)
                && !first_loads.contains_key(&key)
            {
                first_loads.insert(key, row.load.id);
                new_keys.push_open(&key_values);
            }
            self.row_keys.push(row_key);
        }
        let Some(source) = source else {
            self.misses = MissPolicy::Unknown;
            return Ok(());
        };
        let wanted = first_loads.into_iter().zip(new_keys.iter());
        let wanted: Vec<PendingKey<'_>> =
            wanted.map(|((key, load_id), values)| PendingKey { key, load_id, values }).collect();
        for chunk in wanted.chunks(KEYS_PER_QUERY) {
            self.search(source, chunk)?;
            if self.lookup.missing == Missing::Insert && self.misses == MissPolicy::Handled {
                self.insert_missing(source, chunk)?;
            }
        }
        Ok(())
    }

    fn key_of_row(&mut self, row: &InputRow<'_>, caster: &mut Caster<'_>, keys: &mut OpenRow) -> LookupKey {
        keys.reset(self.lookup.keys.len());
        let mut unfit = None;
        for (index, (slot, (column, _))) in self.slots.iter().zip(&self.lookup.keys).enumerate() {
            let staged = match slot.get(row) {
                Ok(value) => value,
                Err(violation) => return LookupKey::Invalid(violation),
            };
            match caster.cast(staged, column, &mut None) {
                Ok(Value::Null) => return LookupKey::Null,
                Ok(value) => keys.set(index, value),
                Err(violation) if column.cast.is_some() => return LookupKey::Invalid(violation),
                Err(violation) => unfit = Some(violation),
            }
        }
        unfit.map_or_else(|| LookupKey::Valid(key_of(&mut self.checksum, keys.view(), self.lookup)), LookupKey::Unfit)
    }

    fn time_of_row(&self, as_of: &AsOf, row: &InputRow<'_>, caster: &mut Caster<'_>) -> Result<Option<i64>, Violation> {
        let converter = caster.converter;
        let empty_as_null = caster.empty_as_null;
        let sent = self.slots[self.lookup.keys.len()].get(row)?;
        let exact = as_of.as_timestamp.as_ref().and_then(|column| instant(caster.cast(sent, column, &mut None).ok()?));
        let time = caster.cast(sent, &as_of.column, &mut None)?;
        if empty_as_null && time == Value::Text("") {
            return Ok(None);
        }
        let time = as_of.validity.time_of(time, converter)?;
        if exact.is_some() && exact != time {
            let message = format!(
                "{} has a time of day, which the date {} does not keep",
                Quoted(&sent.to_string()),
                as_of.column.name()
            );
            let hint =
                "add a timestamp column with the path of as_of, or give as_of type = \"date\" to join by midnight";
            return Err(Violation::new("asOf", message).hint(hint));
        }
        Ok(time)
    }

    fn search_versions(
        &mut self,
        source: &mut dyn LookupSource,
        as_of: &AsOf,
        wanted: &[PendingKey<'_>],
    ) -> Result<()> {
        let lookup = self.lookup;
        let width = lookup.keys.len();
        let keys: Vec<Row<'_>> = wanted.iter().map(|wanted| wanted.values).collect();
        let mut candidates: Vec<(Key, Interval, usize)> = Vec::new();
        source.search(lookup, &keys, &mut |page| {
            for row in page.iter() {
                let interval = as_of.validity.interval(row.get(width + 1), row.get(width + 2));
                candidates.push((key_of(&mut self.checksum, row, lookup), interval, self.values.len()));
                self.values.push(row.get(width));
            }
            Ok(())
        })?;
        candidates.sort_unstable();
        for &PendingKey { key, .. } in wanted {
            let first = self.versions.len() as u32;
            let of_key = candidates[candidates.partition_point(|candidate| candidate.0 < key)..].iter();
            self.versions.extend(
                of_key.take_while(|candidate| candidate.0 == key).map(|&(_, interval, value)| (interval, value)),
            );
            let end = self.versions.len() as u32;
            self.found.insert(key, if end > first { Matches::Versions(first, end) } else { Matches::Nothing });
        }
        Ok(())
    }

    /// Narrows a key's versions to the one at a row's time.
    fn at_time(&self, found: Matches, row: &InputRow<'_>) -> Matches {
        let Matches::Versions(first, end) = found else { return found };
        match in_force(&self.versions[first as usize..end as usize], self.row_times[row.index]) {
            InForce::One(value) => Matches::One(value),
            InForce::Several => Matches::Several,
            InForce::Nearest(value) => Matches::OnlyAtOtherTimes(value),
            InForce::NoVersions => Matches::Nothing,
        }
    }

    fn search(&mut self, source: &mut dyn LookupSource, wanted: &[PendingKey<'_>]) -> Result<()> {
        let lookup = self.lookup;
        if let Some(as_of) = &lookup.as_of {
            return self.search_versions(source, as_of, wanted);
        }
        let keys: Vec<Row<'_>> = wanted.iter().map(|wanted| wanted.values).collect();
        let mut answers: HashMap<Key, Matches> = wanted.iter().map(|wanted| (wanted.key, Matches::Nothing)).collect();
        source.search(lookup, &keys, &mut |page| {
            for row in page.iter() {
                match answers.get_mut(&key_of(&mut self.checksum, row, lookup)) {
                    Some(answer @ Matches::Nothing) => {
                        *answer = Matches::One(self.values.len());
                        self.values.push(row.get(lookup.keys.len()));
                    }
                    Some(answer) => *answer = Matches::Several,
                    None => {}
                }
            }
            Ok(())
        })?;
        self.found.extend(answers);
        Ok(())
    }

    fn insert_missing(&mut self, source: &mut dyn LookupSource, wanted: &[PendingKey<'_>]) -> Result<()> {
        let is_missing = |wanted: &PendingKey<'_>| matches!(self.found.get(&wanted.key), Some(Matches::Nothing));
        let missing: Vec<PendingKey<'_>> = wanted.iter().copied().filter(is_missing).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (keys, load_ids): (Vec<Row<'_>>, Vec<i64>) =
            missing.iter().map(|wanted| (wanted.values, wanted.load_id)).unzip();
        source.insert(self.lookup, &keys, &load_ids)?;
        load_ids.into_iter().for_each(|load_id| *self.inserted.entry(load_id).or_default() += 1);
        self.search(source, &missing)
    }

    /// Whether only a database could answer for a row of the current page.
    pub fn is_unknown(&self, row: &InputRow<'_>) -> bool {
        self.misses == MissPolicy::Unknown
            && matches!(self.row_keys[row.index], LookupKey::Valid(_) | LookupKey::Unfit(_))
    }

    /// Whether a row of the current page has no answer yet.
    fn is_deferred(&self, row: &InputRow<'_>) -> bool {
        let is_missed = |key: &Key| matches!(self.found.get(key), None | Some(Matches::Nothing));
        self.misses == MissPolicy::Deferred
            && matches!(&self.row_keys[row.index], LookupKey::Valid(key) if is_missed(key))
    }

    /// [`Self::answer`], unless that is a problem or may yet change.
    pub fn settled_answer(&self, row: &InputRow<'_>) -> Option<Value<'_>> {
        self.answer(row).ok().filter(|_| !self.is_deferred(row) || self.lookup.missing == Missing::Null)
    }

    /// The value for a row of the current page.
    pub fn answer(&self, row: &InputRow<'_>) -> Result<Value<'_>, Violation> {
        let found = match &self.row_keys[row.index] {
            LookupKey::Null => return Ok(Value::Null),
            _ if self.is_unknown(row) => return Ok(Value::Null),
            LookupKey::Valid(key) => self.found.get(key).map_or(Matches::Nothing, |&found| self.at_time(found, row)),
            LookupKey::Unfit(_) if self.lookup.missing != Missing::Insert => Matches::Nothing,
            LookupKey::Unfit(violation) | LookupKey::Invalid(violation) => return Err(violation.clone()),
        };
        let sought = || {
            let keys = self.lookup.keys.iter().zip(&self.slots).map(|((column, _), slot)| {
                format!("{} = {}", column.name(), Quoted(&slot.get(row).unwrap_or(Value::Null).to_string()))
            });
            let time = self.slots.get(self.lookup.keys.len()).and_then(|slot| slot.get(row).ok());
            let time = time.map(|time| format!(" as of {}", Quoted(&time.to_string())));
            keys.collect::<Vec<_>>().join(" and ") + &time.unwrap_or_default()
        };
        match found {
            Matches::One(value) => Ok(self.values.row(value).get(0)),
            Matches::OnlyAtOtherTimes(nearest) if self.lookup.missing == Missing::Insert => {
                Ok(self.values.row(nearest).get(0))
            }
            Matches::Nothing | Matches::OnlyAtOtherTimes(_)
                if self.lookup.missing == Missing::Null || self.is_deferred(row) =>
            {
                Ok(Value::Null)
            }
            Matches::Nothing | Matches::OnlyAtOtherTimes(_) => {
                let message = format!("{} has no row with {}", self.lookup.table, sought());
                Err(Violation::new("lookup", message)
                    .hint("missing = \"null\" or \"insert\", in the lookup, loads such a row"))
            }
            Matches::Several if self.lookup.as_of.is_some() => Err(Violation::new(
                "lookup",
                format!("{} has several rows with {}, since its versions overlap", self.lookup.table, sought()),
            )),
            Matches::Several | Matches::Versions(..) => {
                Err(Violation::new("lookup", format!("{} has several rows with {}", self.lookup.table, sought())))
            }
        }
    }
}

fn key_of(checksum: &mut Checksum, row: Row<'_>, lookup: &Lookup) -> Key {
    checksum.of(lookup.keys.iter().enumerate().map(|(index, (column, _))| (column.name(), row.get(index))))
}
