//! Compares the values of columns in memory, where a join would need an index or a common type.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::error::Result;
use crate::shape::table::StoredColumn;
use crate::sql::db::Db;
use crate::sql::quote;
use crate::value::ColumnType;

/// A set of rows' values, in 8 bytes for each. A value counts by its spelling, so the number 1 equals the text "1".
#[derive(Default)]
pub struct Digests(Vec<u64>);

impl Digests {
    pub fn contains(&self, digest: u64) -> bool {
        self.0.binary_search(&digest).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.sort();
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.retain(|&digest| !other.contains(digest));
        self
    }
}

/// The values of some columns of the rows `alias`. `rows` is `FROM … WHERE …`.
pub fn read(db: &mut Db, alias: &str, columns: &[&StoredColumn], rows: &str) -> Result<Digests> {
    let mut digests = Vec::new();
    each(db, alias, columns, rows, |digest| digests.push(digest))?;
    digests.sort_unstable();
    Ok(Digests(digests))
}

/// Counts the rows whose digests pass a test.
pub fn count(
    db: &mut Db,
    alias: &str,
    columns: &[&StoredColumn],
    rows: &str,
    test: impl Fn(u64) -> bool,
) -> Result<u64> {
    let mut count = 0;
    each(db, alias, columns, rows, |digest| count += u64::from(test(digest)))?;
    Ok(count)
}

fn each(db: &mut Db, alias: &str, columns: &[&StoredColumn], rows: &str, mut take: impl FnMut(u64)) -> Result<()> {
    let output = |column: &&StoredColumn| db.engine.read(&format!("{alias}.{}", quote(&column.name)), column);
    let outputs: Vec<String> = columns.iter().map(output).collect();
    let types: Vec<ColumnType> = columns.iter().map(|column| column.column_type).collect();
    db.query(&format!("SELECT {} {rows}", outputs.join(", ")), &types, &mut |page| {
        for row in page.iter() {
            let mut hasher = DefaultHasher::new();
            for value in (0..types.len()).map(|index| row.get(index)) {
                (!value.is_null()).then(|| value.to_string()).hash(&mut hasher);
            }
            take(hasher.finish());
        }
        Ok(())
    })
}
