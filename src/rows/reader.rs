//! Takes one input's mapped rows a page at a time, and gives each column's value before its cast.

use typed_index_collections::TiSlice;

use super::faults::RowLocation;
use super::lookups::{LookupSource, Lookups, MissPolicy};
use super::outcomes::{Outcomes, Resolver};
use super::slots::{FieldSlot, InputPage, InputRow, OUTCOME_WIDTH, Pointer, Provenance, ValueSlot};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::map::row::FIRST_FIELD;
use crate::shape::plan::{
    Caster, ColumnId, ColumnSource, ElementLink, Field, Input, PartialFields, PerColumn, Presence, RowPlace, Stream,
    TableId,
};
use crate::table::TableName;
use crate::value::{Rows, Value};

enum ValueSource<'a> {
    Slot(ValueSlot<'a>),
    Lookup(Box<Lookups<'a>>),
}

/// The fields of a table with `partial`.
struct PartialSlots<'a> {
    test: FieldSlot<'a>,
    /// For each column, the field that says whether its path selects anything.
    presence: PerColumn<Option<FieldSlot<'a>>>,
}

pub struct Reader<'a> {
    pub input: &'a Input,
    /// The input's index among those of its table.
    pub input_index: usize,
    /// The table's columns that are read.
    pub columns: Vec<ColumnId>,
    pub parent: Option<Pointer<'a>>,
    /// Every element that can be a row's parent has become a row.
    pub has_certain_parents: bool,
    stream: &'a Stream,
    place: Option<FieldSlot<'a>>,
    partial: Option<PartialSlots<'a>>,
    /// For each column of the table.
    sources: PerColumn<ValueSource<'a>>,
    /// For each pointer, the column with its element's key.
    resolvers: Vec<(usize, Resolver<'a>)>,
    outcomes: &'a TiSlice<TableId, Outcomes>,
    rows_read: u64,
}

impl<'a> Reader<'a> {
    /// Reads all columns of an input's rows. `outcomes` are those of the plan's earlier tables.
    pub fn of_rows(
        input: &'a Input,
        input_index: usize,
        outcomes: &'a TiSlice<TableId, Outcomes>,
        misses: MissPolicy,
    ) -> Result<Self> {
        let mut reader = Self::new(input, &input.rows, outcomes);
        reader.input_index = input_index;
        if let Some(link) = &input.parent {
            reader.parent = Some(reader.pointer(link)?);
            reader.has_certain_parents = !outcomes[link.table].has_gaps;
        }
        reader.place = input.place.as_ref().map(|field| reader.field(field)).transpose()?;
        reader.partial = input.partial.as_ref().map(|fields| reader.partial_slots(fields)).transpose()?;
        let is_read = |&column: &ColumnId| !input.is_delete || !matches!(input.sources[column], ColumnSource::Null);
        reader.with_columns(input.sources.keys().filter(is_read).collect(), misses)
    }

    #[inline]
    pub fn place_of(&self, row: &InputRow<'_>) -> RowPlace {
        let place = self.place.and_then(|slot| slot.get(row).ok()?.as_integer()?.try_into().ok());
        RowPlace { input: self.input_index, place }
    }

    /// The location of a row, or of its value for a column.
    pub fn location(&self, row: &InputRow<'_>, column: Option<ColumnId>) -> RowLocation<'a> {
        let label = column.and_then(|column| self.input.sources[column].path()).unwrap_or(&self.input.path);
        let path = label.at(self.place_of(row).place);
        RowLocation {
            load_id: row.load.id,
            element: Some(row.key()),
            line: row.line(),
            path,
            record: row.record().ordinal(),
        }
    }

    /// Reads some columns of one of an input's streams.
    pub fn of_columns(
        input: &'a Input,
        stream: &'a Stream,
        columns: &[ColumnId],
        outcomes: &'a TiSlice<TableId, Outcomes>,
        misses: MissPolicy,
    ) -> Result<Self> {
        Self::new(input, stream, outcomes).with_columns(columns.to_vec(), misses)
    }

    fn new(input: &'a Input, stream: &'a Stream, outcomes: &'a TiSlice<TableId, Outcomes>) -> Self {
        Self {
            input,
            input_index: 0,
            columns: Vec::new(),
            parent: None,
            has_certain_parents: false,
            stream,
            place: None,
            partial: None,
            sources: input.sources.iter().map(|_| ValueSource::Slot(ValueSlot::Fixed(Value::Null))).collect(),
            resolvers: Vec::new(),
            outcomes,
            rows_read: 0,
        }
    }

    fn with_columns(mut self, columns: Vec<ColumnId>, misses: MissPolicy) -> Result<Self> {
        for &column in &columns {
            self.sources[column] = match &self.input.sources[column] {
                ColumnSource::Lookup(lookup) => {
                    let keys = lookup.sources().map(|source| self.slot(source)).collect::<Result<_>>()?;
                    ValueSource::Lookup(Box::new(Lookups::new(lookup, keys, misses)))
                }
                source => ValueSource::Slot(self.slot(source)?),
            };
        }
        Ok(Self { columns, ..self })
    }

    fn slot(&mut self, source: &'a ColumnSource) -> Result<ValueSlot<'a>> {
        Ok(match source {
            ColumnSource::Null => ValueSlot::Fixed(Value::Null),
            ColumnSource::Constant(text) => ValueSlot::Fixed(Value::Text(text)),
            ColumnSource::Meta(meta) => ValueSlot::Meta(*meta),
            ColumnSource::Field(field, _) => ValueSlot::Field(self.field(field)?),
            ColumnSource::Reference(link, _) => ValueSlot::Reference(self.pointer(link)?),
            ColumnSource::Lookup(_) => return Err(Error::internal("a lookup matches on another lookup")),
        })
    }

    fn field(&self, field: &'a Field) -> Result<FieldSlot<'a>> {
        Ok(FieldSlot { name: &field.name, column: FIRST_FIELD + self.stream.index_of(&field.name)? })
    }

    fn partial_slots(&self, fields: &'a PartialFields) -> Result<PartialSlots<'a>> {
        let slot = |presence: &'a Presence| match presence {
            Presence::Tested(field) => self.field(field).map(Some),
            Presence::Always | Presence::UnlessNull => Ok(None),
        };
        Ok(PartialSlots {
            test: self.field(&fields.test)?,
            presence: fields.presence.iter().map(slot).collect::<Result<_>>()?,
        })
    }

    /// Whether the stream has the scopes above the input's rows, and not the rows themselves.
    pub fn reads_scopes(&self) -> bool {
        !std::ptr::eq(self.stream, &self.input.rows)
    }

    /// Whether the table's `partial` test holds for a row.
    #[inline]
    pub fn is_partial(&self, row: &InputRow<'_>) -> Result<bool, Violation> {
        self.partial.as_ref().map_or(Ok(false), |partial| Ok(partial.test.get(row)? == Value::Boolean(true)))
    }

    /// Whether a partial row leaves a column as it is stored.
    pub fn is_absent(&self, column: ColumnId, row: &InputRow<'_>) -> bool {
        let Some((slots, fields)) = self.partial.as_ref().zip(self.input.partial.as_ref()) else { return false };
        match (slots.presence[column], &fields.presence[column]) {
            (Some(slot), _) => slot.get(row).is_ok_and(|is_present| is_present != Value::Boolean(true)),
            (None, Presence::UnlessNull) => self.value(column, row).is_ok_and(Value::is_null),
            (None, _) => false,
        }
    }

    fn pointer(&mut self, link: &'a ElementLink) -> Result<Pointer<'a>> {
        let pointer = Pointer { element: self.field(&link.element)?, outcome: OUTCOME_WIDTH * self.resolvers.len() };
        let outcomes = self.outcomes.get(link.table).ok_or_else(|| Error::internal("a row points at a later table"))?;
        self.resolvers.push((pointer.element.column, outcomes.resolver(self.input.table)));
        Ok(pointer)
    }

    pub fn stream(&self) -> &'a Stream {
        self.stream
    }

    /// Resolves the pointers of the stream's next rows.
    pub fn page(&mut self, rows: Rows) -> Result<InputPage> {
        let offset = self.rows_read;
        self.rows_read += rows.len() as u64;
        self.page_at(rows, offset)
    }

    /// Like [`Self::page`], for the rows that follow the stream's first `offset`.
    pub fn page_at(&mut self, rows: Rows, offset: u64) -> Result<InputPage> {
        let mut outcomes = Rows::with_capacity(OUTCOME_WIDTH * self.resolvers.len(), rows.len());
        for row in rows.iter() {
            for (column, resolver) in &mut self.resolvers {
                resolver.resolve(row.get(*column), &mut outcomes)?;
            }
        }
        Ok(InputPage { rows, outcomes, offset })
    }

    /// How many rows the lookups have added, by table and by the id of the load.
    pub fn inserted_by_lookups(&self) -> Vec<(&TableName, i64, u64)> {
        let mut inserted = Vec::new();
        for source in &self.sources {
            if let ValueSource::Lookup(lookups) = source {
                inserted
                    .extend(lookups.inserted.iter().map(|(&load_id, &rows)| (&lookups.lookup.table, load_id, rows)));
            }
        }
        inserted
    }

    /// Answers the lookups for the rows of a page that `is_needed`. With no `source`, the answers stay unknown.
    pub fn look_up(
        &mut self,
        mut source: Option<&mut dyn LookupSource>,
        provenance: Provenance<'_>,
        caster: &mut Caster<'_>,
        page: &InputPage,
        is_needed: impl Fn(&InputRow<'_>) -> bool,
    ) -> Result<()> {
        for column in &mut self.sources {
            if let ValueSource::Lookup(lookups) = column {
                let needed = |index| page.row(provenance, index).map(|row| is_needed(&row).then_some(row));
                lookups.prepare(source.as_deref_mut(), (0..page.len()).map(needed), caster)?;
            }
        }
        Ok(())
    }

    /// Whether a column is a lookup that only a database could answer.
    #[inline]
    pub fn is_unknown(&self, column: ColumnId, row: &InputRow<'_>) -> bool {
        matches!(&self.sources[column], ValueSource::Lookup(lookups) if lookups.is_unknown(row))
    }

    /// A column's value before its cast.
    #[inline]
    pub fn value<'r>(&'r self, column: ColumnId, row: &InputRow<'r>) -> Result<Value<'r>, Violation> {
        match &self.sources[column] {
            ValueSource::Slot(slot) => slot.get(row),
            ValueSource::Lookup(lookups) => lookups.answer(row),
        }
    }

    /// A column's value before its cast, if the row simply holds it. The row must have no faults.
    #[inline(always)]
    pub fn plain_value<'r>(&'r self, column: ColumnId, row: &InputRow<'r>) -> Option<Value<'r>> {
        match &self.sources[column] {
            ValueSource::Slot(slot) => slot.plain_value(row),
            ValueSource::Lookup(_) => None,
        }
    }

    /// A column's value before its cast, unless that is a problem or may yet change.
    #[inline]
    pub fn settled_value<'r>(&'r self, column: ColumnId, row: &InputRow<'r>) -> Option<Value<'r>> {
        match &self.sources[column] {
            ValueSource::Slot(slot) => slot.get(row).ok().filter(|_| !self.dangles(column, row)),
            ValueSource::Lookup(lookups) => lookups.settled_answer(row),
        }
    }

    /// Whether a column is a `ref` to an element that has not become a row.
    #[inline]
    pub fn dangles(&self, column: ColumnId, row: &InputRow<'_>) -> bool {
        matches!(self.sources[column], ValueSource::Slot(ValueSlot::Reference(pointer)) if pointer.dangles(row))
    }
}
