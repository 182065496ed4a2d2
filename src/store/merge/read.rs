//! The query for one input of a table, and the way from its result to each column's value.

use std::ops::Range;

use super::pass::Job;
use super::select::{Select, Selected};
use crate::problem::Violation;
use crate::shape::feed::{Meta, Settings};
use crate::shape::plan::{ColumnPlan, Input, Link, Selector, Source};
use crate::value::{ColumnType, Converter, Notation, Remark, Row, Value};

/// Where a column's value is found, by indexes into the query's result.
pub enum Slot<'a> {
    Fixed(Value<'a>),
    Staged {
        value: usize,
        count: Option<usize>,
    },
    /// `element` is the staged id pointed at, and `state` what became of it.
    Reference {
        value: usize,
        count: Option<usize>,
        element: usize,
        state: usize,
        chunk: Option<usize>,
    },
    /// With a slot for each of the lookup's keys.
    Lookup(Vec<Slot<'a>>),
}

impl<'a> Slot<'a> {
    /// The value as it was staged. A lookup has none.
    #[inline]
    pub fn get<'r>(&self, row: Row<'r>) -> Result<Value<'r>, Violation>
    where
        'a: 'r,
    {
        match *self {
            Self::Fixed(value) => Ok(value),
            Self::Staged { count: Some(count), .. } | Self::Reference { count: Some(count), .. }
                if row.integer(count) > 1 =>
            {
                let message = format!("the path matches {} times, but a column holds one value", row.integer(count));
                Err(Violation::new("several", message)
                    .hint("[1] or [@name='value'] on a step picks one; a child table takes them all"))
            }
            Self::Staged { value, .. } | Self::Reference { value, .. } => Ok(row.get(value)),
            Self::Lookup(_) => Ok(Value::Null),
        }
    }

    /// Whether it points at an element that has not become a row.
    pub fn dangles(&self, row: Row<'_>) -> bool {
        matches!(*self, Self::Reference { element, state, .. } if !row.get(element).is_null() && row.get(state).is_null())
    }
}

/// A `ref` or a parent, whose columns the query leaves NULL for [`super::outcomes`] to fill in.
pub struct Pointer {
    pub table: usize,
    pub leaf: usize,
    /// The column with the staged id that is pointed at.
    pub element: usize,
    /// For the id, the state and, where there is one, the chunk of the row that it became.
    pub columns: Range<usize>,
}

pub struct Query<'a> {
    pub pointers: Vec<Pointer>,
    pub sql: String,
    pub types: Vec<ColumnType>,
    pub slots: Vec<Slot<'a>>,
    pub record: Option<usize>,
    /// The parent's row, and the index of the row's staged `_pos`.
    pub parent: Option<(Slot<'a>, usize)>,
}

impl<'a> Query<'a> {
    pub const ID: usize = 0;
    pub const LINE: usize = 1;

    /// The staged id of a child's parent; NULL for any other row.
    #[inline]
    pub fn parent_element<'r>(&self, row: Row<'r>) -> Value<'r> {
        match self.parent {
            Some((Slot::Reference { element, .. }, _)) => row.get(element),
            _ => Value::Null,
        }
    }

    /// `None` if the load has no row there. The rows come in the order of the document.
    pub fn new(job: &'a Job<'a>, input: &'a Input) -> Option<Self> {
        let depth = input.route.depth();
        let mut builder =
            Builder { job, select: Select::new(job.staged, &input.route)?, outputs: Vec::new(), pointers: Vec::new() };
        builder.system(depth, "_id");
        builder.system(depth, "_line");
        let record = input.record.map(|step| builder.system(step, "_id"));
        let parent = input.parent.as_ref().map(|link| (builder.reference(link), builder.system(depth, "_pos")));
        let slots = input.sources.iter().map(|source| builder.slot(source)).collect();
        let (values, types): (Vec<String>, Vec<ColumnType>) = builder.outputs.into_iter().unzip();
        Some(Self {
            sql: format!("SELECT {}\n{}\nORDER BY 1", values.join(", "), builder.select.source()),
            types,
            pointers: builder.pointers,
            slots,
            record,
            parent,
        })
    }
}

struct Builder<'a> {
    job: &'a Job<'a>,
    select: Select<'a>,
    outputs: Vec<(String, ColumnType)>,
    pointers: Vec<Pointer>,
}

impl<'a> Builder<'a> {
    fn output(&mut self, sql: String, column_type: ColumnType) -> usize {
        self.outputs.iter().position(|(known, _)| *known == sql).unwrap_or_else(|| {
            self.outputs.push((sql, column_type));
            self.outputs.len() - 1
        })
    }

    fn system(&mut self, step: usize, column: &'static str) -> usize {
        let sql =
            self.select.value(&Selector::system(step, column)).map_or("NULL".to_owned(), |selected| selected.value);
        self.output(sql, ColumnType::BigInt)
    }

    fn selected(&mut self, Selected { value, column_type, count }: Selected) -> (usize, Option<usize>) {
        (self.output(value, column_type), count.map(|count| self.output(count, ColumnType::BigInt)))
    }

    fn slot(&mut self, source: &'a Source) -> Slot<'a> {
        match source {
            Source::Null => Slot::Fixed(Value::Null),
            Source::Constant(text) => Slot::Fixed(Value::Text(text)),
            Source::Meta(Meta::FileName) => Slot::Fixed(Value::Text(&self.job.load.file_name)),
            Source::Meta(Meta::LoadId) => Slot::Fixed(Value::Integer(self.job.load.id)),
            Source::Meta(Meta::LoadedAt) => Slot::Fixed(Value::Timestamp(self.job.now)),
            Source::Staged(selector, _) => self.select.value(selector).map_or(Slot::Fixed(Value::Null), |selected| {
                let (value, count) = self.selected(selected);
                Slot::Staged { value, count }
            }),
            Source::Reference(link, _) => self.reference(link),
            Source::Lookup(lookup) => Slot::Lookup(lookup.keys.iter().map(|(_, source)| self.slot(source)).collect()),
        }
    }

    fn reference(&mut self, link: &Link) -> Slot<'a> {
        let Some(selected) = self.select.value(&link.element) else { return Slot::Fixed(Value::Null) };
        let target = &self.job.targets[link.table];
        let (element, count) = self.selected(selected);
        let value = self.outputs.len();
        let id = target.id.as_ref().map_or(ColumnType::BigInt, |id| id.column_type);
        let types = [id, ColumnType::BigInt].into_iter().chain(target.plan.chunking.map(|_| ColumnType::BigInt));
        self.outputs.extend(types.map(|column_type| ("(NULL)".to_owned(), column_type)));
        self.pointers.push(Pointer { table: link.table, leaf: link.leaf, element, columns: value..self.outputs.len() });
        Slot::Reference { value, count, element, state: value + 1, chunk: target.plan.chunking.map(|_| value + 2) }
    }
}

/// Takes a staged value through a column's cast to the type that the column has.
pub struct Caster<'a> {
    converter: &'a Converter,
    empty_as_null: bool,
    scratch: [String; 2],
    plain: Notation,
}

impl<'a> Caster<'a> {
    pub fn new(converter: &'a Converter, settings: &Settings) -> Self {
        Self {
            converter,
            empty_as_null: settings.empty_as_null,
            scratch: Default::default(),
            plain: Notation::default(),
        }
    }

    /// A stored value as the column would be given it now. Text that was stored before the column had its type is cast.
    #[inline]
    pub fn respell<'v>(&'v mut self, stored: Value<'v>, column: &ColumnPlan) -> Value<'v> {
        let (Value::Text(text), to) = (stored, column.value_type()) else { return stored };
        if to.is_text() || self.converter.convert(text, to, &mut None).is_ok_and(|value| value.to_string() == text) {
            return stored;
        }
        self.cast(stored, column, &mut None).unwrap_or(stored)
    }

    #[inline]
    pub fn cast<'v>(
        &'v mut self,
        mut value: Value<'v>,
        column: &ColumnPlan,
        remark: &mut Option<Remark>,
    ) -> Result<Value<'v>, Violation> {
        let [first, second] = &mut self.scratch;
        let to = column.stored.column_type;
        if self.empty_as_null && !to.is_text() && value.as_text().is_some_and(|text| text.trim_ascii().is_empty()) {
            return Ok(Value::Null);
        }
        let sent = value;
        if let Some((cast, notation)) = &column.cast {
            value = self.converter.cast(value, *cast, notation, first, remark)?;
        }
        let stored = match value {
            Value::Text(text) if column.stored.folds_case() => {
                *second = text.to_ascii_lowercase();
                Value::Text(second)
            }
            _ => {
                let stored = self.converter.cast(value, to, &self.plain, second, remark);
                stored.map_err(|violation| violation.requoted(value, sent))?
            }
        };
        column.stored.check(stored).map(|()| stored).map_err(|violation| violation.requoted(stored, sent))
    }
}
