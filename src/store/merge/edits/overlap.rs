//! Matches the overlap of a watermarked `append` table with stored rows that are older than some of its columns.

use std::collections::{BTreeSet, HashMap};

use super::Review;
use crate::error::Result;
use crate::shape::plan::{Level, Mode, TablePlan, Watermark};
use crate::store::db::Db;
use crate::store::ledger::mappings::Mapping;
use crate::store::merge::target::Target;
use crate::value::{Checksum, ColumnType, Converter, Row, Spool, Value};

type Hash = [u8; 32];

fn watermark_of(table: &TablePlan) -> Option<&Watermark> {
    table.watermark().filter(|_| matches!(table.mode, Mode::Append(_)))
}

/// Notes in `new` how far the stored rows go, for each column that those were loaded without.
pub(super) fn note_added_columns(
    db: &mut Db,
    review: &Review<'_>,
    old: Option<&Mapping>,
    new: &mut Mapping,
) -> Result<()> {
    let (table, file) = (review.table, &review.settings.file);
    let Some(watermark) = watermark_of(table) else { return Ok(()) };
    // A table that takes all of its element lacks a value only because the file did, unless it had a list until now.
    let is_listed = file.tables().get(table.name.to_string().as_str()).is_some_and(|section| section.columns.is_some());
    let could_be_left_out = is_listed || file.is_for_sync() || table.user_table().is_some();
    let mut newest: Option<Option<String>> = None;
    for (name, column) in &mut new.columns {
        let is_added = match (old, review.stored.column(name)) {
            (Some(old), _) => !old.columns.contains_key(name),
            (None, Some(_)) => !review.has_row(db, &format!("{} IS NOT NULL", review.stored.at("m", name)))?,
            (None, None) => true,
        };
        if is_added && (could_be_left_out || review.past(db)?.is_edited_now) {
            if newest.is_none() {
                newest = Some(highest_level(db, review, watermark)?.map(|level| watermark.text(level)));
            }
            column.added_at = newest.clone().flatten();
        }
    }
    Ok(())
}

fn highest_level(db: &mut Db, review: &Review<'_>, watermark: &Watermark) -> Result<Option<Level>> {
    let mut highest = None;
    for stored in watermark.columns.iter().filter_map(|&index| review.stored.column(review.table.columns[index].name()))
    {
        let column = review.stored.at("m", &stored.name);
        let key = db.engine.sort_key(&db.engine.ordered(&column, stored), stored.column_type);
        let sql = format!(
            "SELECT {column} FROM {} WHERE {column} IS NOT NULL ORDER BY {key} DESC LIMIT 1",
            review.stored.joined("m")
        );
        highest = highest.max(db.fetch(&sql, &[stored.column_type])?.first().and_then(|row| Level::of(row.get(0))));
    }
    Ok(highest)
}

/// Each added column's index, and the level of the newest row that may lack it.
pub(super) fn added_columns(table: &TablePlan, mapping: &Mapping, converter: &Converter) -> Vec<(usize, Level)> {
    let level = |index: usize| {
        let added_at = mapping.columns.get(table.columns[index].name())?.added_at.as_ref()?;
        Some((index, watermark_of(table)?.level(added_at, converter).ok()?))
    };
    (0..table.columns.len()).filter_map(level).collect()
}

/// The stored rows of the overlap that lack an added column.
pub struct OlderRows<'a> {
    target: &'a Target<'a>,
    /// Their numbers in the mirror, by the columns that they lack and their checksum.
    rows: HashMap<(Vec<usize>, Hash), Vec<i64>>,
}

impl<'a> OlderRows<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self { target, rows: HashMap::new() }
    }

    /// Takes in a stored row with its number in the mirror.
    #[inline]
    pub fn note(&mut self, number: i64, hash: Hash, values: Row<'_>) {
        let added = &self.target.revision.added;
        let Some(watermark) = self.target.plan.watermark().filter(|_| !added.is_empty()) else { return };
        let mark = watermark.columns.iter().map(|&index| values.get(index)).find(|value| !value.is_null());
        let Some(level) = mark.and_then(Level::of) else { return };
        let lacking = added.iter().filter(|&&(index, newest)| level <= newest && values.get(index).is_null());
        let lacking: Vec<usize> = lacking.map(|&(index, _)| index).collect();
        if !lacking.is_empty() {
            self.rows.entry((lacking, hash)).or_default().push(number);
        }
    }

    /// Pairs them with the delivered rows that equal them in all their other columns and equal no stored row exactly.
    /// Returns the checksum that each of those is to have in the mirror, whose rows are in `mirror`.
    pub fn pair(mut self, db: &mut Db, mirror: &Spool) -> Result<HashMap<i64, Hash>> {
        let (target, mut paired) = (self.target, HashMap::new());
        if self.rows.is_empty() {
            return Ok(paired);
        }
        let columns = target.checksummed();
        let outputs: String = columns.iter().map(|&index| format!(", {}", target.delivered(index))).collect();
        let types: Vec<ColumnType> = [ColumnType::Checksum]
            .into_iter()
            .chain(columns.iter().map(|&index| target.columns[index].column_type))
            .collect();
        let sql = format!("SELECT w._hash{outputs} FROM {} WHERE w._skip = 0 ORDER BY w._id", target.work.joined("w"));
        let delivered = db.spool(&sql, &types)?;
        // For each checksum, the stored rows less the delivered ones.
        let mut surplus: HashMap<Hash, i64> = HashMap::new();
        for (spool, column, step) in [(mirror, 2, 1), (&delivered, 0, -1)] {
            for page in spool.pages() {
                page?
                    .iter()
                    .filter_map(|row| hash_of(row.get(column)))
                    .for_each(|hash| *surplus.entry(hash).or_default() += step);
            }
        }
        let shapes: BTreeSet<Vec<usize>> = self.rows.keys().map(|(lacking, _)| lacking.clone()).collect();
        let mut checksum = Checksum::default();
        for page in delivered.pages() {
            for row in page?.iter() {
                let Some(hash) = hash_of(row.get(0)).filter(|hash| surplus.get(hash).is_some_and(|&count| count < 0))
                else {
                    continue;
                };
                for lacking in &shapes {
                    let kept = columns.iter().zip(1..).filter(|(index, _)| !lacking.contains(index));
                    let older =
                        checksum.of(kept.map(|(&index, place)| (target.columns[index].name.as_str(), row.get(place))));
                    let is_spare = surplus.get(&older).is_some_and(|&count| count > 0);
                    if let Some(number) =
                        self.rows.get_mut(&(lacking.clone(), older)).filter(|_| is_spare).and_then(Vec::pop)
                    {
                        paired.insert(number, hash);
                        *surplus.entry(older).or_default() -= 1;
                        *surplus.entry(hash).or_default() += 1;
                        break;
                    }
                }
            }
        }
        Ok(paired)
    }
}

fn hash_of(value: Value<'_>) -> Option<Hash> {
    if let Value::Bytes(bytes) = value { bytes.try_into().ok() } else { None }
}
