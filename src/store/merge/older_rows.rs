//! Matches the overlap of a watermarked `append` table with stored rows that are older than some of its columns.

use std::collections::{BTreeSet, HashMap};

use super::target::Target;
use crate::error::Result;
use crate::shape::plan::{ColumnId, WatermarkValue};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::value::{Checksum, ColumnType, Row, Spool};

type RowHash = [u8; 32];

/// The stored rows of the overlap that lack an added column.
pub struct OlderRows<'a> {
    target: &'a Target<'a>,
    /// The rows' numbers among the stored hashes, by the columns that they lack and their checksum.
    numbers: HashMap<(Vec<ColumnId>, RowHash), Vec<i64>>,
}

impl<'a> OlderRows<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self { target, numbers: HashMap::new() }
    }

    /// Remembers a stored row, if it lacks an added column.
    #[inline]
    pub fn note(&mut self, number: i64, hash: RowHash, values: Row<'_>) {
        let added = &self.target.revision.added;
        if !added.is_empty()
            && let Some(watermark) = self.target.plan.watermark()
            && let Some(level) = values.first_of(&watermark.columns).and_then(WatermarkValue::of)
        {
            let lacking = added.iter().filter(|&&(column, newest)| level <= newest && values.get(column).is_null());
            let lacking: Vec<ColumnId> = lacking.map(|&(column, _)| column).collect();
            if !lacking.is_empty() {
                self.numbers.entry((lacking, hash)).or_default().push(number);
            }
        }
    }

    /// Pairs the older rows with delivered rows that equal them in all other columns and equal no stored row exactly.
    /// Returns the delivered row's checksum for each paired row of `stored_hashes`, by that row's number.
    pub fn pair(mut self, db: &mut Db, stored_hashes: &Spool) -> Result<HashMap<i64, RowHash>> {
        let mut paired = HashMap::new();
        if self.numbers.is_empty() {
            return Ok(paired);
        }
        let target = self.target;
        let columns = target.plan.checksummed_columns();
        let outputs = Sql::list([sql!("w._hash")].into_iter().chain(target.delivered_values(&columns)));
        let types: Vec<ColumnType> = [ColumnType::Checksum].into_iter().chain(target.types_of(&columns)).collect();
        let query =
            sql!("SELECT {outputs} FROM {} WHERE w._skip = 0 ORDER BY w._id", target.workspace.work_rows(), outputs);
        let delivered = db.spool(&query, &types)?;
        // For each checksum, the number of stored rows minus the number of delivered rows.
        let mut surplus: HashMap<RowHash, i64> = HashMap::new();
        for (spool, hash_column, step) in [(stored_hashes, 2, 1), (&delivered, 0, -1)] {
            for page in spool.pages() {
                for hash in page?.iter().filter_map(|row| row.get(hash_column).as_array()) {
                    *surplus.entry(hash).or_default() += step;
                }
            }
        }
        let lacking_sets: BTreeSet<Vec<ColumnId>> = self.numbers.keys().map(|(lacking, _)| lacking.clone()).collect();
        let mut checksum = Checksum::default();
        delivered.for_each_row(|row| {
            let is_unmatched = |hash: &RowHash| surplus.get(hash).is_some_and(|&count| count < 0);
            let Some(hash) = row.get(0).as_array().filter(is_unmatched) else { return Ok(()) };
            for lacking in &lacking_sets {
                let kept = columns.iter().zip(1..).filter(|(column, _)| !lacking.contains(column));
                let older = checksum.of(kept.map(|(&column, offset)| (&*target.columns[column].name, row.get(offset))));
                if surplus.get(&older).is_some_and(|&count| count > 0)
                    && let Some(number) = self.numbers.get_mut(&(lacking.clone(), older)).and_then(Vec::pop)
                {
                    paired.insert(number, hash);
                    *surplus.entry(older).or_default() -= 1;
                    *surplus.entry(hash).or_default() += 1;
                    break;
                }
            }
            Ok(())
        })?;
        Ok(paired)
    }
}
