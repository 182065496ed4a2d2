//! Where a table's rows come from: the streams of mapped rows that phase 1 makes, and each column's source in them.

use super::{ColumnPlan, InRecord, Reading, Selection, Selector};
use crate::error::{Error, Result};
use crate::shape::feed::{Meta, Missing};
use crate::shape::table::{StoredColumn, TableName};
use crate::shape::xpath::Expr;
use crate::value::Notation;

/// One place that a table takes rows from.
#[derive(Debug, Clone)]
pub struct Input {
    pub rows: Stream,
    /// The elements above the rows that have all of a scope's values, and so deliver it even with no rows.
    pub scopes: Option<Stream>,
    /// The columns that `scopes` has values for: those of the scope, and of the version if that dates the scope.
    pub scope_stream_columns: Vec<usize>,
    /// One for each of the table's columns.
    pub sources: Vec<Source>,
    /// For each column, how this input writes its values, where that is not as the column's cast says.
    pub notations: Vec<Option<Notation>>,
    pub parent: Option<Link>,
    /// Its rows are only keys, whose stored rows are to go.
    pub deletes: bool,
    /// The element's path or the source's name, for messages.
    pub path: String,
    pub in_record: InRecord,
    /// A record can be set aside while the parent of its rows is loaded.
    pub has_own_records: bool,
    /// A mapped row's position is its place among its parent's children.
    pub has_given_positions: bool,
    /// The rows of one parent follow each other.
    pub has_grouped_rows: bool,
}

impl Input {
    pub fn has_records(&self) -> bool {
        self.in_record != InRecord::Never
    }
}

/// Mapped rows of one shape. A staged load knows it and its fields by their names, which outlast changes of the layout.
#[derive(Debug, Clone)]
pub struct Stream {
    pub name: String,
    pub fields: Vec<Field>,
    /// `None` if the rows come from a SQL source.
    pub selection: Option<Selection>,
}

impl Stream {
    /// Its `fields` are kept once each. A dateTime is staged both as an instant and as a day.
    pub fn new<'a>(name: String, selection: Option<Selection>, fields: impl Iterator<Item = &'a Field>) -> Self {
        let mut distinct: indexmap::IndexMap<String, Field> =
            fields.map(|field| (field.name.clone(), field.clone())).collect();
        for spare in distinct.values().flat_map(Field::spare_readings).collect::<Vec<Field>>() {
            distinct.entry(spare.name.clone()).or_insert(spare);
        }
        Self { name, fields: distinct.into_values().collect(), selection }
    }

    pub fn index_of(&self, field: &str) -> Result<usize> {
        let index = self.fields.iter().position(|own| own.name == field);
        index.ok_or_else(|| Error::internal(format_args!("the rows of {} have no field {field}", self.name)))
    }
}

/// A value of a mapped row, in the type that its source gives it.
#[derive(Debug, Clone)]
pub struct Field {
    /// For a SQL source, the column's.
    pub name: String,
    /// `None` for a column of a SQL source.
    pub selector: Option<Selector>,
}

impl Field {
    /// `text` is the expression as the feed has it.
    pub fn selected(text: &str, expression: Expr, reading: Reading) -> Self {
        let kind = match reading {
            Reading::AsSent | Reading::Typed => "value",
            Reading::Day => "day",
            Reading::Bytes => "bytes",
            Reading::Staged | Reading::Extra => "column",
            Reading::Key => "key",
            Reading::Parent => "parent",
        };
        let selector = Selector { expression, reading, is_delivered: true, is_date_time: false, is_optional: false };
        Self { name: format!("{kind} {}", text.trim()), selector: Some(selector) }
    }

    /// The same expression, read in another way.
    pub fn with_reading(self, reading: Reading) -> Self {
        match (self.name.split_once(' '), self.selector.clone()) {
            (Some((_, text)), Some(selector)) => {
                Self::selected(text, selector.expression, reading).of_date_time(selector.is_date_time)
            }
            _ => self,
        }
    }

    pub fn of_date_time(mut self, is_date_time: bool) -> Self {
        self.selector.iter_mut().for_each(|selector| selector.is_date_time = is_date_time);
        self
    }

    /// The forms of a dateTime that a merge may need, if its table is made or altered after staging.
    fn spare_readings(&self) -> Vec<Self> {
        if !self.selector.as_ref().is_some_and(|selector| selector.is_date_time) {
            return Vec::new();
        }
        let mut spares = [Reading::Typed, Reading::Day].map(|reading| self.clone().with_reading(reading));
        spares.iter_mut().flat_map(|spare| &mut spare.selector).for_each(|selector| selector.is_delivered = false);
        spares.into()
    }

    /// Whether a later file may have brought it, so that the loads staged before that have no value for it.
    pub fn may_be_new(&self) -> bool {
        let may_be_new =
            |selector: &Selector| selector.is_optional || matches!(selector.reading, Reading::Staged | Reading::Extra);
        self.selector.as_ref().is_none_or(may_be_new)
    }

    /// See [`Selector::is_optional`].
    pub fn optional(self) -> Self {
        Self { selector: self.selector.map(|selector| Selector { is_optional: true, ..selector }), ..self }
    }

    pub fn of_source(column: &str) -> Self {
        Self { name: column.to_owned(), selector: None }
    }
}

#[derive(Debug, Clone)]
pub enum Source {
    Null,
    Constant(String),
    Meta(Meta),
    /// With its path, for messages.
    Field(Field, String),
    Reference(Link, String),
    Lookup(Box<Lookup>),
}

/// Finds the row that an element became in an earlier table of the plan.
#[derive(Debug, Clone)]
pub struct Link {
    pub table: usize,
    /// It holds the element's key.
    pub element: Field,
}

#[derive(Debug, Clone)]
pub struct Lookup {
    pub table: TableName,
    /// Each column to match, and what it must equal.
    pub keys: Vec<(ColumnPlan, Source)>,
    pub value: StoredColumn,
    pub missing: Missing,
}

impl Source {
    /// All that it reads from a mapped row.
    pub fn fields(&self) -> Vec<&Field> {
        match self {
            Self::Field(field, _) | Self::Reference(Link { element: field, .. }, _) => vec![field],
            Self::Lookup(lookup) => lookup.keys.iter().flat_map(|(_, source)| source.fields()).collect(),
            Self::Null | Self::Constant(_) | Self::Meta(_) => Vec::new(),
        }
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.fields().into_iter().filter_map(|field| field.selector.as_ref())
    }

    pub fn lookup(&self) -> Option<&Lookup> {
        if let Self::Lookup(lookup) = self { Some(lookup) } else { None }
    }

    /// Where its value stands in the document, if anywhere.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Field(_, path) | Self::Reference(_, path) => Some(path),
            Self::Lookup(lookup) => lookup.keys.iter().find_map(|(_, source)| source.path()),
            Self::Null | Self::Constant(_) | Self::Meta(_) => None,
        }
    }
}
