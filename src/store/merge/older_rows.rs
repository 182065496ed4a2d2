//! Matches the overlap of a watermarked `append` table with stored rows that are older than some of its columns.

use std::collections::{BTreeSet, HashMap};

use super::target::Target;
use crate::error::Result;
use crate::shape::plan::Level;
use crate::sql::db::Db;
use crate::value::{Checksum, ColumnType, Row, Spool};

type Hash = [u8; 32];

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
        let Some(level) = values.first_of(&watermark.columns).and_then(Level::of) else { return };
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
        let columns = target.plan.checksummed();
        let outputs: String = columns.iter().map(|&index| format!(", {}", target.delivered(index))).collect();
        let types: Vec<ColumnType> = [ColumnType::Checksum]
            .into_iter()
            .chain(columns.iter().map(|&index| target.columns[index].column_type))
            .collect();
        let sql = format!(
            "SELECT w._hash{outputs} FROM {} WHERE w._skip = 0 ORDER BY w._id",
            target.scratch.work.joined("w")
        );
        let delivered = db.spool(&sql, &types)?;
        // For each checksum, the stored rows less the delivered ones.
        let mut surplus: HashMap<Hash, i64> = HashMap::new();
        for (spool, column, step) in [(mirror, 2, 1), (&delivered, 0, -1)] {
            for page in spool.pages() {
                page?
                    .iter()
                    .filter_map(|row| row.get(column).as_array())
                    .for_each(|hash| *surplus.entry(hash).or_default() += step);
            }
        }
        let shapes: BTreeSet<Vec<usize>> = self.rows.keys().map(|(lacking, _)| lacking.clone()).collect();
        let mut checksum = Checksum::default();
        for page in delivered.pages() {
            for row in page?.iter() {
                let Some(hash) = row.get(0).as_array().filter(|hash| surplus.get(hash).is_some_and(|&count| count < 0))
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
