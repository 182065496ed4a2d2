//! Runs statements whose rows may have to go in some order, for a unique index or a foreign key of a table to itself.
//! That order is not worked out: what the database refuses is halved, and tried again once the rest has gone through.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::store::db::Db;

pub struct Statement {
    /// It has [`MORE`] after its conditions on the copies `j`, if it has any.
    pub sql: String,
    /// The numbers of its copies, if it may be cut into pieces.
    pub numbers: Option<RangeInclusive<i64>>,
}

/// Where a statement takes a further condition. No name can hold this character.
pub const MORE: &str = "\0";

struct Piece<'a> {
    sql: &'a str,
    numbers: Option<RangeInclusive<i64>>,
}

impl Piece<'_> {
    fn attempt(&self, db: &mut Db) -> Result<Option<String>> {
        let more =
            self.numbers.as_ref().map(|own| format!(" AND j._undo_row BETWEEN {} AND {}", own.start(), own.end()));
        db.attempt(&[self.sql.replace(MORE, &more.unwrap_or_default())])
    }

    fn halves(&self) -> Option<[Self; 2]> {
        let (first, last) = self.numbers.clone().filter(|own| own.start() < own.end())?.into_inner();
        let middle = first.midpoint(last - 1).min(last - 1);
        Some([first..=middle, middle + 1..=last].map(|numbers| Self { sql: self.sql, numbers: Some(numbers) }))
    }
}

/// Fails with the database's reason once it refuses all that is left.
pub fn run(db: &mut Db, statements: &[Statement]) -> Result<()> {
    let whole = statements.iter().rev().map(|own| Piece { sql: &own.sql, numbers: own.numbers.clone() });
    let mut stack: Vec<Piece<'_>> = whole.collect();
    loop {
        let (mut refused, mut last_reason, mut has_advanced) = (Vec::new(), None, false);
        while let Some(piece) = stack.pop() {
            match (piece.attempt(db)?, piece.halves()) {
                (None, _) => has_advanced = true,
                (Some(_), Some(halves)) => stack.extend(halves),
                (reason, None) => {
                    refused.push(piece);
                    last_reason = reason;
                }
            }
        }
        match last_reason {
            None => return Ok(()),
            Some(reason) if !has_advanced => return Err(Error::Data(reason)),
            // The next round goes the other way.
            Some(_) => stack = refused,
        }
    }
}
