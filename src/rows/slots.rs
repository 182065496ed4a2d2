//! Where each column's value is found in a mapped row.

use super::faults::Spot;
use super::state::State;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::problem::Violation;
use crate::shape::feed::Meta;
use crate::shape::map::row::{self, Faults, Record};
use crate::shape::members::Members;
use crate::value::{Row, Rows, Value};

/// Where mapped rows come from, which their `meta` columns tell.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    /// By rising id.
    pub loads: &'a [Load],
    pub members: &'a Members,
    /// The time of the first load. Each further one is a microsecond later.
    pub now: i64,
}

/// For each pointer of a row: the id, the state and the chunk of the row that it points at.
pub const OUTCOME_WIDTH: usize = 3;

/// Mapped rows of one input, with their pointers resolved.
pub struct Page {
    pub(super) rows: Rows,
    pub(super) outcomes: Rows,
    /// How many of the input's rows came before.
    pub(super) offset: u64,
}

impl Page {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn row<'r>(&'r self, provenance: Provenance<'r>, index: usize) -> Result<InputRow<'r>> {
        let Provenance { loads, members, now } = provenance;
        let mapped = self.rows.row(index);
        let load_id = mapped.integer(row::LOAD_ID);
        let Ok(load) = loads.binary_search_by_key(&load_id, |load| load.id) else {
            return Err(Error::internal(format_args!("a mapped row names the unknown load {load_id}")));
        };
        Ok(InputRow { page: self, index, mapped, load: &loads[load], now: now + load as i64, members })
    }
}

#[derive(Clone, Copy)]
pub struct InputRow<'r> {
    page: &'r Page,
    /// In its page.
    pub index: usize,
    mapped: Row<'r>,
    pub load: &'r Load,
    /// Its load's time.
    pub now: i64,
    members: &'r Members,
}

impl<'r> InputRow<'r> {
    /// That of its element.
    pub fn key(&self) -> i64 {
        self.mapped.integer(row::KEY)
    }

    /// Its index among all rows of its input.
    pub fn serial(&self) -> u64 {
        self.page.offset + self.index as u64
    }

    pub fn line(&self) -> u64 {
        self.mapped.count(row::LINE)
    }

    pub fn record(&self) -> Record {
        Record::of(self.mapped)
    }

    /// What the mapper has found wrong with it as a whole.
    #[inline]
    pub fn violations(&self) -> Vec<Violation> {
        Faults::of(self.mapped).map(|faults| faults.row).unwrap_or_default()
    }

    pub fn position(&self) -> Value<'r> {
        self.mapped.get(row::POSITION)
    }

    pub fn spot<'p>(&self, path: &'p str) -> Spot<'p> {
        Spot { load_id: self.load.id, line: self.line(), path, record: self.record().ordinal() }
    }
}

/// A field of the mapped rows.
#[derive(Clone, Copy)]
pub struct FieldSlot<'a> {
    pub name: &'a str,
    pub column: usize,
}

impl FieldSlot<'_> {
    #[inline]
    fn get<'r>(self, row: &InputRow<'r>) -> Result<Value<'r>, Violation> {
        row::field(row.mapped, self.column, self.name)
    }
}

/// A `ref` or a parent.
#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    /// It holds the key of the element that is pointed at.
    pub element: FieldSlot<'a>,
    /// The first of its columns among a page's outcomes.
    pub outcome: usize,
}

/// The row that an element has become.
#[derive(Clone, Copy)]
pub struct Pointee<'r> {
    pub element: i64,
    /// NULL if it has none, or none yet.
    pub id: Value<'r>,
    pub state: State,
    pub chunk: Option<u64>,
}

impl Pointer<'_> {
    #[inline]
    pub fn element<'r>(self, row: &InputRow<'r>) -> Value<'r> {
        row.mapped.get(self.element.column)
    }

    /// `None` if there is no such element, or it has not become a row.
    #[inline]
    pub fn follow<'r>(self, row: &InputRow<'r>) -> Result<Option<Pointee<'r>>> {
        let outcome = row.page.outcomes.row(row.index);
        let Some((element, state)) = self.element(row).as_integer().zip(outcome.get(self.outcome + 1).as_integer())
        else {
            return Ok(None);
        };
        let chunk = outcome.get(self.outcome + 2).as_integer().map(i64::unsigned_abs);
        Ok(Some(Pointee { element, id: outcome.get(self.outcome), state: State::from_number(state)?, chunk }))
    }

    /// Whether it points at an element that has not become a row.
    #[inline]
    pub fn dangles(self, row: &InputRow<'_>) -> bool {
        !self.element(row).is_null() && row.page.outcomes.row(row.index).get(self.outcome + 1).is_null()
    }
}

pub enum Slot<'a> {
    Fixed(Value<'a>),
    Meta(Meta),
    Field(FieldSlot<'a>),
    Reference(Pointer<'a>),
}

impl<'a> Slot<'a> {
    #[inline]
    pub fn get<'r>(&self, row: &InputRow<'r>) -> Result<Value<'r>, Violation>
    where
        'a: 'r,
    {
        match *self {
            Self::Fixed(value) => Ok(value),
            Self::Meta(Meta::FileName) => Ok(Value::Text(&row.load.file_name)),
            Self::Meta(Meta::LoadId) => Ok(Value::Integer(row.load.id)),
            Self::Meta(Meta::LoadedAt) => Ok(Value::Timestamp(row.now)),
            Self::Meta(Meta::Line) => Ok(Value::count(row.line())),
            Self::Meta(Meta::Member) => Ok(row.members.name(row.load.id, row.key())),
            Self::Field(field) => field.get(row),
            Self::Reference(pointer) => {
                pointer.element.get(row).map(|_| row.page.outcomes.row(row.index).get(pointer.outcome))
            }
        }
    }
}
