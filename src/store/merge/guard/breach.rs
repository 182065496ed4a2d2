//! Turns the delivered rows that break a rule into located problems.

use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::rows::{Faults, Spot};
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{ColumnType, Row};

/// The types of [`spot_columns`].
pub const SPOT: [ColumnType; 4] = [ColumnType::BigInt; 4];

/// SQL for the number of a work row `w`, and for what [`read_spot`] takes.
pub fn spot_columns(job: &Job<'_>, target: &Target<'_>) -> String {
    format!("w._id, w._line, {}, {}", target.scratch.work.at_or_null("w", "_record"), job.load_id_of_row())
}

pub fn read_spot<'p>(row: Row<'_>, path: &'p str) -> Spot<'p> {
    Spot { load_id: row.integer(3), line: row.count(1), path, record: row.get(2).as_integer().map(i64::unsigned_abs) }
}

/// A rule that is broken.
#[derive(Clone)]
pub struct Breach {
    /// On the change set.
    pub condition: String,
    /// Those whose values the message shows.
    pub columns: Vec<usize>,
    /// It follows those values.
    pub reason: String,
}

impl Breach {
    pub fn report(&self, db: &mut Db, job: &Job<'_>, target: &Target<'_>, faults: &mut Faults) -> Result<()> {
        self.report_among(db, job, target, faults, |_| true)
    }

    /// `counts` takes the number of a work row.
    pub fn report_among(
        &self,
        db: &mut Db,
        job: &Job<'_>,
        target: &Target<'_>,
        faults: &mut Faults,
        counts: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let outputs: String = self.columns.iter().map(|&index| format!(", {}", target.delivered(index))).collect();
        let own_types = self.columns.iter().map(|&index| target.columns[index].column_type);
        let types: Vec<ColumnType> = SPOT.into_iter().chain(own_types).collect();
        let (spot, from, condition) = (spot_columns(job, target), target.change_set(), &self.condition);
        let sql = format!("SELECT DISTINCT {spot}{outputs}\nFROM {from}\nWHERE {condition} ORDER BY 1");
        db.query(&sql, &types, &mut |page| {
            for row in page.iter().filter(|row| counts(row.count(0))) {
                let violation = Violation::new("key", format!("{} {}", self.subject(target, row), self.reason));
                faults.report(violation, read_spot(row, target.plan.path()))?;
            }
            Ok(())
        })
    }

    fn subject(&self, target: &Target<'_>, row: Row<'_>) -> String {
        if self.columns.is_empty() {
            return "the row".to_owned();
        }
        let values =
            self.columns.iter().zip(SPOT.len()..).map(|(&index, place)| {
                format!("{} = {}", target.columns[index].name, Quoted(&row.get(place).to_string()))
            });
        values.collect::<Vec<String>>().join(" with ")
    }
}
