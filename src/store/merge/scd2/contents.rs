//! Digests of rows that are equal for a delivered row and the stored row that it would become.

use crate::shape::plan::{Caster, ColumnId, TablePlan};
use crate::store::merge::job::Job;
use crate::table::ColumnLimit;
use crate::value::{Checksum, Digest, OpenRow, Row, Value, digest};

/// Hashes some columns of a table's rows.
pub struct ValueHasher<'a> {
    plan: &'a TablePlan,
    /// Sorted by name.
    pub columns: Vec<ColumnId>,
    caster: Caster<'a>,
    checksum: Checksum,
    values: OpenRow,
}

impl<'a> ValueHasher<'a> {
    pub fn new(job: &Job<'a>, plan: &'a TablePlan, columns: Vec<ColumnId>) -> Self {
        let columns = plan.sorted_by_name(columns);
        Self { plan, columns, caster: job.caster(), checksum: Checksum::default(), values: OpenRow::default() }
    }

    /// `value` gives the value of each of the columns, given its id and its place among them.
    #[inline]
    pub fn hash<'v>(&mut self, value: impl Fn(ColumnId, usize) -> Value<'v>) -> [u8; 32] {
        self.values.reset(self.columns.len());
        for (place, &id) in self.columns.iter().enumerate() {
            let column = &self.plan.columns[id];
            let value = match value(id, place) {
                Value::Text(text) if column.stored.limits.contains(&ColumnLimit::Padded) => {
                    text.trim_end_matches(' ').into()
                }
                Value::Double(number) if column.stored.limits.contains(&ColumnLimit::SinglePrecision) => {
                    Value::Double(f64::from(number as f32))
                }
                other => other,
            };
            self.values.set(place, self.caster.normalize_stored(value, column));
        }
        let values = self.values.view();
        self.checksum.of(self
            .columns
            .iter()
            .enumerate()
            .map(|(place, &id)| (self.plan.columns[id].name(), values.get(place))))
    }

    /// `values` starts with the table's columns.
    pub fn of_row(&mut self, values: Row<'_>) -> [u8; 32] {
        self.hash(|column, _| values.get(column))
    }

    pub fn digest_of_row(&mut self, values: Row<'_>) -> Digest {
        digest(self.of_row(values))
    }
}

/// Combines the hash of a row's values with the digest of its rows in each child table.
#[inline]
pub fn with_children(hash: [u8; 32], children: impl Iterator<Item = u64>) -> Digest {
    let mut children = children.peekable();
    if children.peek().is_none() {
        return digest(hash);
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update(&hash);
    for child in children {
        hasher.update(&child.to_le_bytes());
    }
    digest(hasher.finalize().into())
}

/// A number for a row's id, which is the id itself if that is an integer.
#[inline]
pub fn id_number(id: Value<'_>) -> i64 {
    match id {
        Value::Integer(id) => id,
        other => other
            .to_string()
            .parse()
            .unwrap_or_else(|_| short(blake3::hash(other.to_string().as_bytes()).as_bytes()).cast_signed()),
    }
}

/// The first eight bytes of a digest.
pub fn short(digest: &[u8]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
}

/// The id by which a bitmap can hold a version.
pub fn bitmap_id(id: Value<'_>) -> Option<u64> {
    if let Value::Integer(id) = id { Some(id.cast_unsigned()) } else { None }
}
