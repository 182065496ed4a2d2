//! Where a table's rows come from: the streams of mapped rows that phase 1 produces, and each column's source in them.

use indexmap::IndexMap;

use super::{ColumnId, ColumnPlan, FieldReading, InRecord, PathLabel, PerColumn, RowSelection, Selector, TableId};
use crate::error::{Error, Result};
use crate::shape::feed::{Meta, Missing};
use crate::table::{StoredColumn, TableName, Validity};
use crate::value::Notation;

/// One `from` path or SQL source that a table takes rows from.
#[derive(Debug, Clone)]
pub struct Input {
    pub table: TableId,
    pub rows: Stream,
    /// The ancestors of the rows that hold all values of a scope, and so deliver the scope even if it has no rows.
    pub scopes: Option<Stream>,
    /// The columns that `scopes` has values for: the scope, and the version if it dates the scope.
    pub scope_stream_columns: Vec<ColumnId>,
    pub sources: PerColumn<ColumnSource>,
    /// The notation of this input's values, where it differs from the notation of the column's cast.
    pub notations: PerColumn<Option<Notation>>,
    pub parent: Option<ElementLink>,
    pub partial: Option<PartialFields>,
    /// Whether each row is only the key of a stored row to delete.
    pub is_delete: bool,
    /// The element's path or the source's name, for messages.
    pub path: PathLabel,
    /// The field with the index of a row's place, if the input has several.
    pub place: Option<Field>,
    pub in_record: InRecord,
    /// Whether a row can be rejected while its parent row is loaded.
    pub rejects_without_parent: bool,
    /// Whether the position that the mapper gives a row is its final position among its parent's children.
    pub has_given_positions: bool,
    /// Whether the rows of one parent are consecutive.
    pub has_grouped_rows: bool,
}

impl Input {
    /// The index of the field with the key of the parent's element, if the rows are children.
    pub fn parent_field(&self) -> Result<Option<usize>> {
        self.parent.as_ref().map(|link| self.rows.index_of(&link.element.name)).transpose()
    }

    pub fn has_records(&self) -> bool {
        self.in_record != InRecord::Never
    }
}

/// The fields that tell whether a row is partial, and which of its columns it then leaves as they are.
#[derive(Debug, Clone)]
pub struct PartialFields {
    pub test: Field,
    pub presence: PerColumn<Presence>,
}

/// Whether a partial row gives a column a value.
#[derive(Debug, Clone)]
pub enum Presence {
    Always,
    /// The row gives a value unless that is NULL.
    UnlessNull,
    /// The row gives a value if this field is true.
    Tested(Field),
}

/// Mapped rows of one shape. The names of a stream and its fields are a stored format: a staged load is matched with
/// the plan by them, since they survive changes of the layout.
#[derive(Debug, Clone)]
pub struct Stream {
    pub name: String,
    pub fields: Vec<Field>,
    /// `None` if the rows come from a SQL source.
    pub selection: Option<RowSelection>,
}

impl Stream {
    /// Duplicate `fields` are dropped. A dateTime is staged both as an instant and as a day.
    pub fn new<'a>(name: String, selection: Option<RowSelection>, fields: impl Iterator<Item = &'a Field>) -> Self {
        let mut distinct: IndexMap<String, Field> = fields.map(|field| (field.name.clone(), field.clone())).collect();
        for spare in distinct.values().flat_map(Field::spare_readings).collect::<Vec<Field>>() {
            distinct.entry(spare.name.clone()).or_insert(spare);
        }
        Self { name, fields: distinct.into_values().collect(), selection }
    }

    pub fn index_of(&self, field: &str) -> Result<usize> {
        let index = self.fields.iter().position(|candidate| candidate.name == field);
        index.ok_or_else(|| Error::internal(format_args!("the rows of {} have no field {field}", self.name)))
    }
}

/// A value of a mapped row, in the type that its source gives it.
#[derive(Debug, Clone)]
pub struct Field {
    /// For a SQL source, this is the column's name.
    pub name: String,
    /// `None` for a column of a SQL source.
    pub selector: Option<Selector>,
}

impl Field {
    pub(super) fn selected(selector: Selector) -> Self {
        let kind = match selector.reading {
            FieldReading::AsSent | FieldReading::Typed => "value",
            FieldReading::Day => "day",
            FieldReading::Bytes => "bytes",
            FieldReading::Staged | FieldReading::Extra => "column",
            FieldReading::Offset | FieldReading::PlainText | FieldReading::Marker => "companion",
            FieldReading::Key => "key",
            FieldReading::Parent => "parent",
            FieldReading::Place => "place",
        };
        Self { name: format!("{kind} {}", selector.text), selector: Some(selector) }
    }

    /// The field that reads the same expression in another way.
    pub fn with_reading(self, reading: FieldReading) -> Self {
        let Some(selector) = self.selector else { return self };
        Self::selected(Selector { reading, is_delivered: true, is_optional: false, ..selector })
    }

    /// The forms of a dateTime that a merge may need, if its table is created or altered after staging.
    fn spare_readings(&self) -> Vec<Self> {
        if !self.selector.as_ref().is_some_and(|selector| selector.is_date_time) {
            return Vec::new();
        }
        [FieldReading::Typed, FieldReading::Day].map(|reading| self.clone().with_reading(reading).undelivered()).into()
    }

    /// Whether a later file may have introduced the field, so that loads staged before it have no value.
    pub fn may_be_new(&self) -> bool {
        let may_be_new = |selector: &Selector| selector.is_optional || selector.reading.is_generated();
        self.selector.as_ref().is_none_or(may_be_new)
    }

    pub(super) fn optional(self) -> Self {
        Self { selector: self.selector.map(|selector| Selector { is_optional: true, ..selector }), ..self }
    }

    pub(super) fn undelivered(self) -> Self {
        Self { selector: self.selector.map(|selector| Selector { is_delivered: false, ..selector }), ..self }
    }
}

#[derive(Debug, Clone)]
pub enum ColumnSource {
    Null,
    Constant(String),
    Meta(Meta),
    /// A field, and its path for messages.
    Field(Field, PathLabel),
    Reference(ElementLink, PathLabel),
    Lookup(Box<Lookup>),
}

/// Finds the row that an element became in an earlier table of the plan.
#[derive(Debug, Clone)]
pub struct ElementLink {
    pub table: TableId,
    /// The field that holds the element's key.
    pub element: Field,
}

#[derive(Debug, Clone)]
pub struct Lookup {
    pub table: TableName,
    /// Each column to match, and what it must equal.
    pub keys: Vec<(ColumnPlan, ColumnSource)>,
    pub value: StoredColumn,
    pub missing: Missing,
    pub as_of: Option<AsOf>,
    pub is_managed: bool,
}

/// Narrows a lookup to the version that is in force at a time.
#[derive(Debug, Clone)]
pub struct AsOf {
    /// Set if the fact stores only the day, though versions start at any time. A value must mean the same in both.
    pub as_timestamp: Option<ColumnPlan>,
    /// The time's type, which is that of the fact's own column if it has one.
    pub column: ColumnPlan,
    pub source: ColumnSource,
    pub validity: Validity,
    /// The columns of the start and the end in the other table.
    pub bounds: [StoredColumn; 2],
}

impl Lookup {
    /// The sources of the keys, followed by that of the time.
    pub fn sources(&self) -> impl Iterator<Item = &ColumnSource> {
        self.keys.iter().map(|(_, source)| source).chain(self.as_of.iter().map(|as_of| &as_of.source))
    }
}

impl ColumnSource {
    /// The fields that the source reads from a mapped row.
    pub fn fields(&self) -> Vec<&Field> {
        match self {
            Self::Field(field, _) | Self::Reference(ElementLink { element: field, .. }, _) => vec![field],
            Self::Lookup(lookup) => lookup.sources().flat_map(Self::fields).collect(),
            Self::Null | Self::Constant(_) | Self::Meta(_) => Vec::new(),
        }
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.fields().into_iter().filter_map(|field| field.selector.as_ref())
    }

    pub fn lookup(&self) -> Option<&Lookup> {
        if let Self::Lookup(lookup) = self { Some(lookup) } else { None }
    }

    pub(super) fn referenced_table(&self) -> Option<TableId> {
        if let Self::Reference(link, _) = self { Some(link.table) } else { None }
    }

    pub fn is_lineage(&self) -> bool {
        matches!(self, Self::Meta(meta) if meta.is_lineage())
    }

    /// The path of the value in the document, if it has one.
    pub fn path(&self) -> Option<&PathLabel> {
        match self {
            Self::Field(_, path) | Self::Reference(_, path) => Some(path),
            Self::Lookup(lookup) => lookup.keys.iter().find_map(|(_, source)| source.path()),
            Self::Null | Self::Constant(_) | Self::Meta(_) => None,
        }
    }
}
