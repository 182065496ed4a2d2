//! What each element of a table became, for the `ref`s and children that point at it.
//!
//! Keys rise in the order of the document, and so do the keys that a run of rows points at. So a pointer is resolved by
//! walking along a spool, with no join.

use rustc_hash::FxHashMap;

use super::state::State;
use crate::error::{Error, Result};
use crate::shape::plan::TableId;
use crate::value::{Cursor, Rows, Spool, Value};

/// A row's number or its element's key, and then its `_target`, `_state` and `_chunk`.
pub const STATE_WIDTH: usize = 4;

/// The elements of one input, each with the number of its row in the work table.
pub struct Elements {
    /// The number is negated for an element that shares an earlier one's row.
    spool: Spool,
    /// The highest number that is shared.
    max_shared: u64,
    /// An element has no row, although its record is loaded.
    pub has_gaps: bool,
}

impl Elements {
    pub fn new() -> Self {
        Self { spool: Spool::new(2), max_shared: 0, has_gaps: false }
    }

    #[inline]
    pub fn push(&mut self, element: i64, number: u64) -> Result<()> {
        self.spool.push_row(&[element.into(), Value::count(number)])
    }

    /// Calls `visit` with the key of each element that has its own work row, and the number of that row.
    pub fn for_each(&self, mut visit: impl FnMut(i64, u64)) -> Result<()> {
        self.spool.for_each_row(|row| {
            if let number @ 1.. = row.integer(1)? {
                visit(row.integer(0)?, number.unsigned_abs());
            }
            Ok(())
        })
    }

    #[inline]
    pub fn push_shared(&mut self, element: i64, number: u64) -> Result<()> {
        self.max_shared = self.max_shared.max(number);
        self.spool.push_row(&[element.into(), (-number.cast_signed()).into()])
    }
}

pub struct Outcomes {
    /// The outcomes of each input, sorted by element key.
    inputs: Vec<Spool>,
    pub has_gaps: bool,
    adoptions: Adoptions,
}

/// Children that pass from a row to the later partial row with its key. Maps a child table and the element of the
/// first row to the element of the second.
pub type Adoptions = FxHashMap<(TableId, i64), i64>;

impl Outcomes {
    /// Creates empty outcomes for a table with `inputs` inputs, to be filled by [`Self::push`].
    pub(super) fn new(inputs: usize) -> Self {
        Self {
            inputs: (0..inputs).map(|_| Spool::new(STATE_WIDTH)).collect(),
            has_gaps: false,
            adoptions: Adoptions::default(),
        }
    }

    /// Notes that the next element of an input has become the new row with this id.
    #[inline]
    pub(super) fn push(&mut self, input: usize, element: i64, id: i64) -> Result<()> {
        self.inputs[input].push_row(&[element.into(), id.into(), (State::Insert as i64).into(), Value::Null])
    }

    /// Joins a table's elements with the states of its change set, which are `None` if nothing can point at a row.
    pub fn join(inputs: &[Elements], states: Option<&Spool>) -> Result<Self> {
        let mut outcomes = Self { has_gaps: inputs.iter().any(|input| input.has_gaps), ..Self::new(0) };
        let Some(states) = states else { return Ok(outcomes) };
        let mut shared_ids = Rows::new(1);
        let mut cursor = states.cursor();
        for number in 1..=inputs.iter().map(|input| input.max_shared).max().unwrap_or(0) {
            shared_ids.push(cursor.seek(number.cast_signed())?.ok_or_else(no_state)?.get(1));
        }
        for input in inputs {
            let mut joined = Spool::new(STATE_WIDTH);
            input.spool.for_each_row(|row| {
                let number = row.integer(1)?;
                if number < 0 {
                    let id = shared_ids.row(number.unsigned_abs() as usize - 1).get(0);
                    return joined.push_row(&[row.get(0), id, (State::Superseded as i64).into(), Value::Null]);
                }
                let state = cursor.seek(number)?.ok_or_else(no_state)?;
                joined.push_row(&[row.get(0), state.get(1), state.get(2), state.get(3)])
            })?;
            outcomes.inputs.push(joined);
        }
        Ok(outcomes)
    }

    pub fn with_adoptions(self, adoptions: Adoptions) -> Self {
        Self { adoptions, ..self }
    }

    /// `table` is the table whose rows point at these.
    pub fn resolver(&self, table: TableId) -> Resolver<'_> {
        Resolver { cursors: self.inputs.iter().map(Spool::cursor).collect(), adoptions: &self.adoptions, table }
    }
}

fn no_state() -> Error {
    Error::internal("a row of a change set has no state")
}

pub struct Resolver<'a> {
    cursors: Vec<Cursor<'a>>,
    adoptions: &'a Adoptions,
    table: TableId,
}

impl Resolver<'_> {
    /// Adds the id, the state and the chunk of the row that an element has become, or three NULLs.
    #[inline]
    pub fn resolve(&mut self, element: Value<'_>, outcomes: &mut Rows) -> Result<()> {
        if let Some(element) = element.as_integer() {
            let element = self.adoptions.get(&(self.table, element)).copied().unwrap_or(element);
            for cursor in &mut self.cursors {
                if let Some(outcome) = cursor.seek(element)? {
                    outcomes.push_row(&[outcome.get(1), outcome.get(2), outcome.get(3)]);
                    return Ok(());
                }
            }
        }
        outcomes.push_row(&[Value::Null; 3]);
        Ok(())
    }
}
