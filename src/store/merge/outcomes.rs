//! What each element of a table became, for the `ref`s and children that point at it.
//!
//! Staged ids rise in the order of the document, and so do the ids that a run of rows points at.
//! So a pointer is resolved by walking along a spool, with no join.

use super::read::Pointer;
use super::target::{State, Target};
use crate::error::Result;
use crate::store::db::Db;
use crate::value::{ColumnType, Cursor, Rows, Spool, Value};

const ROWS_PER_PAGE: usize = 4096;
/// An outcome is the element's staged id, and then the `_target`, `_state` and `_chunk` of its row.
pub const WIDTH: usize = 4;

/// The elements of one input, each with the number of its row in the work table.
pub struct Elements {
    leaf: usize,
    spool: Spool,
    latest: Rows,
    /// The highest number that a duplicate has been given.
    most_shared: i64,
}

impl Elements {
    pub fn new(leaf: usize) -> Self {
        Self { leaf, spool: Spool::new(2), latest: Rows::new(2), most_shared: 0 }
    }

    #[inline]
    pub fn push(&mut self, element: i64, number: u64, is_duplicate: bool) {
        let number = number.cast_signed();
        self.most_shared = self.most_shared.max(if is_duplicate { number } else { 0 });
        self.latest.push_row(&[element.into(), (if is_duplicate { -number } else { number }).into()]);
    }

    pub fn flush(&mut self) -> Result<()> {
        self.spool.push(self.latest.take())
    }
}

/// For each input, its `leaf` and the outcomes of its elements.
#[derive(Default)]
pub struct Outcomes(Vec<(usize, Spool)>);

/// Each row of a change set: its number, and then its outcome.
pub fn read_states(db: &mut Db, target: &Target<'_>) -> Result<Spool> {
    let id = target.id.as_ref().map_or(ColumnType::BigInt, |id| id.column_type);
    let (chunk, states) = (target.state.at("s", "_chunk"), target.state.joined("s"));
    let sql = format!("SELECT _id, _target, _state, {chunk} FROM {states} ORDER BY 1");
    db.spool(&sql, &[ColumnType::BigInt, id, ColumnType::BigInt, ColumnType::BigInt])
}

impl Outcomes {
    /// Joins a table's elements with the states of its change set.
    pub fn join(inputs: &[Elements], states: &Spool) -> Result<Self> {
        let (mut shared, mut cursor) = (Rows::new(1), states.cursor());
        for number in 1..=inputs.iter().map(|input| input.most_shared).max().unwrap_or(0) {
            shared.push(cursor.seek(number)?.map(|row| row.get(1)).into());
        }
        let mut cursor = states.cursor();
        let join = |input: &Elements| {
            let (mut spool, mut latest) = (Spool::new(WIDTH), Rows::new(WIDTH));
            for page in input.spool.pages() {
                for row in page?.iter() {
                    if row.integer(1) < 0 {
                        let id = shared.row(row.count(1) as usize - 1).get(0);
                        latest.push_row(&[row.get(0), id, (State::Superseded as i64).into(), Value::Null]);
                    } else if let Some(state) = cursor.seek(row.integer(1))? {
                        latest.push_row(&[row.get(0), state.get(1), state.get(2), state.get(3)]);
                    }
                    if latest.len() >= ROWS_PER_PAGE {
                        spool.push(latest.take())?;
                    }
                }
            }
            spool.push(latest).map(|()| (input.leaf, spool))
        };
        inputs.iter().map(join).collect::<Result<_>>().map(Self)
    }

    pub fn resolver<'a>(&'a self, pointer: &'a Pointer) -> Resolver<'a> {
        let own = self.0.iter().filter(|(leaf, _)| *leaf == pointer.leaf);
        Resolver { pointer, cursors: own.map(|(_, spool)| spool.cursor()).collect() }
    }
}

pub struct Resolver<'a> {
    pointer: &'a Pointer,
    cursors: Vec<Cursor<'a>>,
}

impl Resolver<'_> {
    /// Fills in the pointer's columns in the next page of its query.
    pub fn resolve(&mut self, page: &mut Rows) -> Result<()> {
        for index in 0..page.len() {
            let Some(element) = page.row(index).get(self.pointer.element).as_integer() else { continue };
            for cursor in &mut self.cursors {
                if let Some(outcome) = cursor.seek(element)? {
                    self.pointer
                        .columns
                        .clone()
                        .zip(1..)
                        .for_each(|(column, own)| page.set(index, column, outcome.get(own)));
                    break;
                }
            }
        }
        Ok(())
    }
}
