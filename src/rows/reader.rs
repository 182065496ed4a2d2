//! Takes one input's mapped rows a page at a time, and gives the value that each column is sent.

use super::lookups::{LookupSource, Lookups, Misses};
use super::outcomes::{Outcomes, Resolver};
use super::slots::{FieldSlot, InputRow, OUTCOME_WIDTH, Page, Pointer, Provenance, Slot};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::map::row::FIRST_FIELD;
use crate::shape::plan::{Caster, Field, Input, Link, Source, Stream};
use crate::shape::table::TableName;
use crate::value::{Rows, Value};

enum Supply<'a> {
    Slot(Slot<'a>),
    Lookup(Box<Lookups<'a>>),
}

pub struct Reader<'a> {
    pub input: &'a Input,
    /// Its index among its table's.
    pub input_index: usize,
    /// The table's columns that are read.
    pub columns: Vec<usize>,
    pub parent: Option<Pointer<'a>>,
    /// Every element that can be a row's parent has become a row.
    pub has_certain_parents: bool,
    stream: &'a Stream,
    /// For each column of the table.
    supplies: Vec<Supply<'a>>,
    /// For each pointer, the column with its element's key.
    resolvers: Vec<(usize, Resolver<'a>)>,
    outcomes: &'a [Outcomes],
    rows_read: u64,
}

impl<'a> Reader<'a> {
    /// Reads all columns of an input's rows. `outcomes` are those of the plan's earlier tables.
    pub fn of_rows(input: &'a Input, input_index: usize, outcomes: &'a [Outcomes], misses: Misses) -> Result<Self> {
        let mut reader = Self::new(input, &input.rows, outcomes);
        reader.input_index = input_index;
        if let Some(link) = &input.parent {
            reader.parent = Some(reader.pointer(link)?);
            reader.has_certain_parents = !outcomes[link.table].has_gaps;
        }
        let is_read = |&column: &usize| !input.deletes || !matches!(input.sources[column], Source::Null);
        reader.with_columns((0..input.sources.len()).filter(is_read).collect(), misses)
    }

    /// Reads some columns of one of an input's streams.
    pub fn of_columns(
        input: &'a Input,
        stream: &'a Stream,
        columns: &[usize],
        outcomes: &'a [Outcomes],
        misses: Misses,
    ) -> Result<Self> {
        Self::new(input, stream, outcomes).with_columns(columns.to_vec(), misses)
    }

    fn new(input: &'a Input, stream: &'a Stream, outcomes: &'a [Outcomes]) -> Self {
        Self {
            input,
            input_index: 0,
            columns: Vec::new(),
            parent: None,
            has_certain_parents: false,
            stream,
            supplies: input.sources.iter().map(|_| Supply::Slot(Slot::Fixed(Value::Null))).collect(),
            resolvers: Vec::new(),
            outcomes,
            rows_read: 0,
        }
    }

    fn with_columns(mut self, columns: Vec<usize>, misses: Misses) -> Result<Self> {
        for &column in &columns {
            self.supplies[column] = match &self.input.sources[column] {
                Source::Lookup(lookup) => {
                    let keys = lookup.keys.iter().map(|(_, source)| self.slot(source)).collect::<Result<_>>()?;
                    Supply::Lookup(Box::new(Lookups::new(lookup, keys, misses)))
                }
                source => Supply::Slot(self.slot(source)?),
            };
        }
        Ok(Self { columns, ..self })
    }

    fn slot(&mut self, source: &'a Source) -> Result<Slot<'a>> {
        Ok(match source {
            Source::Null => Slot::Fixed(Value::Null),
            Source::Constant(text) => Slot::Fixed(Value::Text(text)),
            Source::Meta(meta) => Slot::Meta(*meta),
            Source::Field(field, _) => Slot::Field(self.field(field)?),
            Source::Reference(link, _) => Slot::Reference(self.pointer(link)?),
            Source::Lookup(_) => return Err(Error::internal("a lookup matches on another lookup")),
        })
    }

    fn field(&self, field: &'a Field) -> Result<FieldSlot<'a>> {
        Ok(FieldSlot { name: &field.name, column: FIRST_FIELD + self.stream.index_of(&field.name)? })
    }

    fn pointer(&mut self, link: &'a Link) -> Result<Pointer<'a>> {
        let pointer = Pointer { element: self.field(&link.element)?, outcome: OUTCOME_WIDTH * self.resolvers.len() };
        let outcomes = self.outcomes.get(link.table).ok_or_else(|| Error::internal("a row points at a later table"))?;
        self.resolvers.push((pointer.element.column, outcomes.resolver()));
        Ok(pointer)
    }

    pub fn stream(&self) -> &'a Stream {
        self.stream
    }

    /// Resolves the pointers of the stream's next rows.
    pub fn page(&mut self, rows: Rows) -> Result<Page> {
        let offset = self.rows_read;
        self.rows_read += rows.len() as u64;
        self.page_at(rows, offset)
    }

    /// The same for any of its rows, before which it has so many.
    pub fn page_at(&mut self, rows: Rows, offset: u64) -> Result<Page> {
        let mut outcomes = Rows::new(OUTCOME_WIDTH * self.resolvers.len());
        for row in rows.iter() {
            for (column, resolver) in &mut self.resolvers {
                resolver.resolve(row.get(*column), &mut outcomes)?;
            }
        }
        Ok(Page { rows, outcomes, offset })
    }

    /// How many rows the lookups have added, by table and by the id of the load.
    pub fn inserted_by_lookups(&self) -> Vec<(&TableName, i64, u64)> {
        let mut inserted = Vec::new();
        for supply in &self.supplies {
            if let Supply::Lookup(lookups) = supply {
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
        page: &Page,
        is_needed: impl Fn(&InputRow<'_>) -> bool,
    ) -> Result<()> {
        for supply in &mut self.supplies {
            if let Supply::Lookup(lookups) = supply {
                let needed = |index| page.row(provenance, index).map(|row| is_needed(&row).then_some(row));
                lookups.prepare(source.as_deref_mut(), (0..page.len()).map(needed), caster)?;
            }
        }
        Ok(())
    }

    /// Whether a column is a lookup that only a database could answer.
    #[inline]
    pub fn is_unknown(&self, column: usize, row: &InputRow<'_>) -> bool {
        matches!(&self.supplies[column], Supply::Lookup(lookups) if lookups.is_unknown(row))
    }

    /// A column's value before its cast.
    #[inline]
    pub fn value<'r>(&'r self, column: usize, row: &InputRow<'r>) -> Result<Value<'r>, Violation> {
        match &self.supplies[column] {
            Supply::Slot(slot) => slot.get(row),
            Supply::Lookup(lookups) => lookups.answer(row),
        }
    }

    /// The same, unless that is a problem or may yet change.
    #[inline]
    pub fn settled_value<'r>(&'r self, column: usize, row: &InputRow<'r>) -> Option<Value<'r>> {
        match &self.supplies[column] {
            Supply::Slot(slot) => slot.get(row).ok().filter(|_| !self.dangles(column, row)),
            Supply::Lookup(lookups) => lookups.settled_answer(row),
        }
    }

    /// Whether a column is a `ref` to an element that has not become a row.
    #[inline]
    pub fn dangles(&self, column: usize, row: &InputRow<'_>) -> bool {
        matches!(self.supplies[column], Supply::Slot(Slot::Reference(pointer)) if pointer.dangles(row))
    }
}
