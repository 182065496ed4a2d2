//! Rejected records as rows, for the ledger and for `_rejects` in Parquet.

use crate::problem::Problem;
use crate::shape::sink::RejectedRecord;
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::{Rows, Value};

pub const COLUMNS: [(&str, ColumnType); 7] = [
    ("load_id", BigInt),
    ("ordinal", BigInt),
    ("line", BigInt),
    ("path", Text),
    ("reason", Text),
    ("record_xml", Text),
    ("parent_id", BigInt),
];

/// Returns one row with the [`COLUMNS`] for each record. Its line and path are those of the record's first problem.
pub fn reject_rows(records: &[RejectedRecord]) -> Rows {
    let mut rows = Rows::new(COLUMNS.len());
    for record in records {
        let Some((first, others)) = record.problems.split_first() else { continue };
        rows.push_row(&[
            record.load_id.into(),
            Value::count(record.ordinal),
            Value::count(first.position.line),
            first.path.as_str().into(),
            reason(first, others).as_str().into(),
            record.xml.as_deref().into(),
            record.parent_id.into(),
        ]);
    }
    rows
}

fn reason(first: &Problem, others: &[Problem]) -> String {
    let mut reason = first.violation.message.clone();
    if let Some(member) = &first.member {
        reason += &format!(" (in {})", member.replace('\0', " "));
    }
    for other in others {
        reason += &format!("\nline {}: {}: {}", other.position.line, other.path, other.violation.message);
    }
    reason
}
