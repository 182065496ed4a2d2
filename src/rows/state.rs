//! The state that a merge gives each delivered row.

use crate::changes::Counts;
use crate::error::{Error, Result};

/// Rows in the states up to `Moved` are live, so their children count too. The numbers are a stored format, since the
/// change set of an unfinished merge has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Insert = 1,
    Update,
    Unchanged,
    /// Unchanged except for the position among its siblings.
    Moved,
    /// The row is outside the records that a retry loads, and is there only for them to point at.
    Context,
    /// An earlier load of the same content has written the row, so neither it nor its children are merged again.
    Repeated,
    /// A newer version of the row, of its delete or of its snapshot is stored.
    OlderVersion,
    /// The row is below its watermark, has a stale parent, or is retried after a later file has superseded it.
    Stale,
    /// Another occurrence of its key wins.
    Superseded,
}

const STATES: [State; 9] = [
    State::Insert,
    State::Update,
    State::Unchanged,
    State::Moved,
    State::Context,
    State::Repeated,
    State::OlderVersion,
    State::Stale,
    State::Superseded,
];

impl State {
    /// The counts for a number of rows in this state.
    pub fn counts(self, rows: u64) -> Counts {
        let mut states = StateCounts::default();
        states.add(self, rows);
        states.counts()
    }

    #[inline]
    pub fn from_number(number: i64) -> Result<Self> {
        let state = usize::try_from(number - 1).ok().and_then(|index| STATES.get(index));
        state.copied().ok_or_else(|| Error::internal(format_args!("a change set has a row in the state {number}")))
    }
}

/// How many rows are in each state.
#[derive(Debug, Clone, Copy, Default)]
pub struct StateCounts {
    rows: [u64; STATES.len() + 1],
    /// The state table omits some unchanged rows: every stored row that the workspace does not list as unmatched.
    pub has_omitted: bool,
}

impl StateCounts {
    pub fn of(self, state: State) -> u64 {
        self.rows[state as usize]
    }

    pub fn add(&mut self, state: State, rows: u64) {
        self.rows[state as usize] += rows;
    }

    pub fn add_omitted(&mut self, rows: u64) {
        self.add(State::Unchanged, rows);
        self.has_omitted = true;
    }

    pub fn total(self) -> u64 {
        self.rows.iter().sum()
    }

    pub fn written(self) -> u64 {
        self.of(State::Insert) + self.of(State::Update)
    }

    /// The live rows that were stored before.
    pub fn matched(self) -> u64 {
        self.between(State::Update, State::Moved)
    }

    /// The number of rows in the states from `first` to `last`, inclusive.
    pub fn between(self, first: State, last: State) -> u64 {
        self.rows[first as usize..=last as usize].iter().sum()
    }

    pub fn counts(self) -> Counts {
        Counts {
            inserted: self.of(State::Insert),
            updated: self.of(State::Update),
            deleted: 0,
            unchanged: self.of(State::Unchanged) + self.of(State::Moved) + self.of(State::Repeated),
            stale: self.of(State::OlderVersion) + self.of(State::Stale),
        }
    }
}
