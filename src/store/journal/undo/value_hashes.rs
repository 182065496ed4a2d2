//! Compares the values of columns in memory, where a join would need an index or a common type.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::journal::fragments;
use crate::table::StoredColumn;

/// A sorted set of 8-byte hashes, one for each row. Values are hashed as text, so the number 1 equals the text "1".
#[derive(Default)]
pub struct ValueHashes(Vec<u64>);

impl ValueHashes {
    pub fn contains(&self, hash: u64) -> bool {
        self.0.binary_search(&hash).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.sort();
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.retain(|&hash| !other.contains(hash));
        self
    }
}

/// Hashes some columns of the rows `alias`. `rows` is `FROM … WHERE …`.
pub fn read(db: &mut Db, alias: &'static str, columns: &[&StoredColumn], rows: &Sql) -> Result<ValueHashes> {
    let mut hashes = Vec::new();
    for_each(db, alias, columns, rows, |hash| hashes.push(hash))?;
    hashes.sort_unstable();
    Ok(ValueHashes(hashes))
}

/// Counts the rows whose hashes pass a test.
pub fn count(
    db: &mut Db,
    alias: &'static str,
    columns: &[&StoredColumn],
    rows: &Sql,
    test: impl Fn(u64) -> bool,
) -> Result<u64> {
    let mut count = 0;
    for_each(db, alias, columns, rows, |hash| count += u64::from(test(hash)))?;
    Ok(count)
}

fn for_each(
    db: &mut Db,
    alias: &'static str,
    columns: &[&StoredColumn],
    rows: &Sql,
    mut visit: impl FnMut(u64),
) -> Result<()> {
    let (select, types) = fragments::select(db.engine, alias, columns);
    db.query(&sql!("{select} {rows}", select, rows), &types, &mut |page| {
        for row in page.iter() {
            let mut hasher = DefaultHasher::new();
            for value in (0..types.len()).map(|index| row.get(index)) {
                (!value.is_null()).then(|| value.to_string()).hash(&mut hasher);
            }
            visit(hasher.finish());
        }
        Ok(())
    })
}
