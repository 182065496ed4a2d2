//! Where each column's value is found in a mapped row.

use super::state::State;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::problem::Violation;
use crate::shape::feed::Meta;
use crate::shape::map::row::{self, MappingFaults, Record};
use crate::shape::members::Members;
use crate::value::{Row, Rows, Value};

/// The origin of mapped rows, which supplies their `meta` columns.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    /// The loads in ascending id order.
    pub loads: &'a [Load],
    pub members: &'a Members,
    /// The time of the first load. Each further one is a microsecond later.
    pub now: i64,
}

/// For each pointer of a row: the id, the state and the chunk of the row that it points at.
pub const OUTCOME_WIDTH: usize = 3;

/// Mapped rows of one input, with their pointers resolved.
pub struct InputPage {
    pub(super) rows: Rows,
    pub(super) outcomes: Rows,
    /// How many of the input's rows came before.
    pub(super) offset: u64,
}

impl InputPage {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn row<'r>(&'r self, provenance: Provenance<'r>, index: usize) -> Result<InputRow<'r>> {
        let Provenance { loads, members, now } = provenance;
        let mapped = self.rows.row(index);
        let load_id = mapped.integer(row::LOAD_ID)?;
        let Ok(load) = loads.binary_search_by_key(&load_id, |load| load.id) else {
            return Err(Error::internal(format_args!("a mapped row names the unknown load {load_id}")));
        };
        Ok(InputRow {
            page: self,
            index,
            mapped,
            key: mapped.integer(row::KEY)?,
            line: mapped.count(row::LINE)?,
            record: Record::of(mapped)?,
            load: &loads[load],
            now: now + load as i64,
            members,
        })
    }
}

#[derive(Clone, Copy)]
pub struct InputRow<'r> {
    page: &'r InputPage,
    /// The row's index in its page.
    pub index: usize,
    mapped: Row<'r>,
    key: i64,
    line: u64,
    record: Record,
    pub load: &'r Load,
    /// The time of the row's load.
    pub now: i64,
    members: &'r Members,
}

impl<'r> InputRow<'r> {
    /// The key of the row's element.
    pub fn key(&self) -> i64 {
        self.key
    }

    /// The row's index among all rows of its input.
    pub fn serial(&self) -> u64 {
        self.page.offset + self.index as u64
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn record(&self) -> Record {
        self.record
    }

    #[inline]
    pub fn has_faults(&self) -> bool {
        !self.mapped.get(row::FAULTS).is_null()
    }

    /// What the mapper has found wrong with the row as a whole.
    #[inline]
    pub fn violations(&self) -> Vec<Violation> {
        MappingFaults::of(self.mapped).map(|faults| faults.row).unwrap_or_default()
    }

    /// The field with this index in the row's stream.
    pub fn field(&self, index: usize) -> Value<'r> {
        self.mapped.get(row::FIRST_FIELD + index)
    }

    pub fn position(&self) -> Value<'r> {
        self.mapped.get(row::POSITION)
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
    pub fn get<'r>(self, row: &InputRow<'r>) -> Result<Value<'r>, Violation> {
        row::field(row.mapped, self.column, self.name)
    }
}

/// A link to an earlier table: a `ref` or a parent.
#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    /// The field with the key of the element that is pointed at.
    pub element: FieldSlot<'a>,
    /// The pointer's first column among a page's outcomes.
    pub outcome: usize,
}

/// The row that an element has become.
#[derive(Clone, Copy)]
pub struct Pointee<'r> {
    pub element: i64,
    /// NULL if the row has no id, or none yet.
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

    /// Whether the pointer names an element that has not become a row.
    #[inline]
    pub fn dangles(self, row: &InputRow<'_>) -> bool {
        !self.element(row).is_null() && row.page.outcomes.row(row.index).get(self.outcome + 1).is_null()
    }
}

pub enum ValueSlot<'a> {
    Fixed(Value<'a>),
    Meta(Meta),
    Field(FieldSlot<'a>),
    Reference(Pointer<'a>),
}

impl<'a> ValueSlot<'a> {
    /// [`Self::get`] for a row with no faults. `None` for metadata, and for a reference that has no id.
    #[inline(always)]
    pub fn plain_value<'r>(&self, row: &InputRow<'r>) -> Option<Value<'r>>
    where
        'a: 'r,
    {
        match *self {
            Self::Field(field) => Some(row.mapped.get(field.column)),
            Self::Fixed(value) => Some(value),
            Self::Reference(pointer) => {
                Some(row.page.outcomes.row(row.index).get(pointer.outcome)).filter(|id| !id.is_null())
            }
            Self::Meta(_) => None,
        }
    }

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
