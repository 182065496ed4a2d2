//! What makes a row that is set aside the same as one that is delivered.

use std::cmp::Ordering;

use crate::shape::plan::Mode;
use crate::store::ledger::reject_keys::{Digest, digest};
use crate::store::merge::target::Target;
use crate::value::{Checksum, Row, Rows, Value};

pub struct Identity<'a> {
    target: &'a Target<'a>,
    /// The key, or else the columns by which an overlap is matched.
    pub columns: Vec<usize>,
    checksum: Checksum,
}

impl<'a> Identity<'a> {
    /// `None` for a table in which no row can take the place of one that is set aside.
    pub fn of(target: &'a Target<'a>) -> Option<Self> {
        let plan = target.plan;
        let columns = match plan.mode {
            Mode::Upsert { .. } => plan.key().to_vec(),
            Mode::Child { .. } if target.has_own_records() && !plan.key().is_empty() => plan.key().to_vec(),
            // A `ref` into a record that is set aside has no value, so none counts.
            Mode::Append(_) if plan.watermark().is_some() => {
                target.checksummed().into_iter().filter(|&index| plan.columns[index].refers_to.is_none()).collect()
            }
            _ => return None,
        };
        Some(Self { target, columns: target.by_name(columns), checksum: Checksum::default() })
    }

    /// `parent` is the staged id of a child's parent.
    pub fn digest(&mut self, parent: Value<'_>, values: Row<'_>) -> Digest {
        let named = self.columns.iter().map(|&index| (self.target.plan.columns[index].name(), values.get(index)));
        digest(self.checksum.of(std::iter::once(("", parent)).chain(named)))
    }
}

/// The first of a row's `version` columns that is not NULL. A row with none is older than any other.
#[derive(Default)]
pub struct Version(Option<Box<Rows>>);

impl Version {
    pub fn of(columns: &[usize], values: Row<'_>) -> Self {
        let value = columns.iter().map(|&column| values.get(column)).find(|value| !value.is_null());
        Self(value.map(|value| {
            let mut row = Box::new(Rows::new(1));
            row.push(value);
            row
        }))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Some(own), Some(other)) => own.row(0).get(0).compare(other.row(0).get(0)).unwrap_or(Ordering::Equal),
            (own, other) => own.is_some().cmp(&other.is_some()),
        }
    }
}
