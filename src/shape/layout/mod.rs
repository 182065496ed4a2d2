//! The layout holds a feed's tables, columns and names. It is a stored format, and a model only ever adds to it.

mod companions;
mod element_row;
mod extend;
mod fold;
mod names;
mod places;
mod sources;
mod table_names;
mod tally;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use companions::CompanionRules;
pub use element_row::{ElementRow, SYSTEM_COLUMNS};
pub use extend::{LayoutChanges, LayoutRules, Promotion};
pub use fold::{FoldedColumn, NameRequest};
pub use names::{
    MAX_NAME_BYTES, Namer, is_bookkeeping_table, is_reserved_column, is_reserved_table, join_steps, snake,
};
use serde::{Deserialize, Serialize};
pub use sources::{SourceColumn, SourceTable};
pub use tally::{TableTally, Tally};

use crate::read::model::Name;
use crate::value::ColumnType;

/// Which part of an element a column holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ElementPart {
    Text,
    Attribute(Name),
    /// The local name from `xsi:type`.
    Type,
    /// Wildcard or undeclared content.
    Extra,
    /// The minutes east of UTC that the date or time in the text, or in this attribute, was written with.
    Offset(Option<Name>),
    /// True if the text, or this attribute, is empty, where its column cannot hold that.
    Empty(Option<Name>),
    /// The text without its markup.
    PlainText,
    /// The empty string if the element is folded and has no values.
    Marker,
    /// The element's path, in a table with several places.
    Path,
}

impl ElementPart {
    /// Whether the part is a *companion*: a column that xmlstage derives, and that holds no value of the file.
    pub fn is_companion(&self) -> bool {
        !matches!(self, Self::Text | Self::Attribute(_) | Self::Type | Self::Extra)
    }

    /// The part with the value that a companion describes.
    pub fn base(&self) -> Option<Self> {
        match self {
            Self::Offset(attribute) | Self::Empty(attribute) => Some(Self::value(attribute.as_ref())),
            Self::PlainText => Some(Self::Text),
            _ => None,
        }
    }

    /// An attribute, or else the text.
    pub fn value(attribute: Option<&Name>) -> Self {
        attribute.cloned().map_or(Self::Text, Self::Attribute)
    }

    /// What a companion's name adds to that of its base.
    fn suffix(&self) -> Option<&'static str> {
        match self {
            Self::Offset(_) => Some("offset"),
            Self::Empty(_) => Some("empty"),
            Self::PlainText => Some("text"),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ElementColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    /// The simple child that the value belongs to, or `None` for the table's own element.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child: Option<Name>,
    pub part: ElementPart,
    /// The model does not predict a value, so the column is created in the database only when a value appears.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_demand: bool,
    /// The user chose the type, so no model widens it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_chosen: bool,
}

impl ElementColumn {
    fn new(name: String, column_type: ColumnType, child: Option<Name>, part: ElementPart) -> Self {
        Self { name, column_type, child, part, on_demand: false, is_chosen: false }
    }

    /// The path from the table's element to the value, such as `/price/@currency`.
    pub fn path(&self) -> String {
        let child = self.child.as_ref().map(|child| format!("/{}", child.local)).unwrap_or_default();
        match &self.part {
            ElementPart::Text | ElementPart::PlainText | ElementPart::Marker | ElementPart::Path => child,
            ElementPart::Offset(None) | ElementPart::Empty(None) => child,
            ElementPart::Attribute(name) | ElementPart::Offset(Some(name)) | ElementPart::Empty(Some(name)) => {
                format!("{child}/@{}", name.local)
            }
            ElementPart::Type => format!("{child}/@xsi:type"),
            ElementPart::Extra => format!("{child}/*"),
        }
    }
}

/// A child element that has a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChildEdge {
    pub table: usize,
    pub repeats: bool,
    /// Whether the child is folded into its parent's main table. This is decided once, but a fold can be undone.
    pub folded: Option<bool>,
}

/// The table of an element type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ElementTable {
    pub element: Name,
    /// The keys of the types whose elements the table has held.
    types: Vec<String>,
    pub staging_name: String,
    pub main_name: String,
    pub columns: Vec<ElementColumn>,
    pub children: Vec<ChildEdge>,
}

impl ElementTable {
    /// The indexes of `_type` and `_extra`, which every table has, at least on demand.
    pub const TYPE: usize = 0;
    pub const EXTRA: usize = 1;

    fn new(element: Name, staging_name: String, main_name: String) -> Self {
        let system = |name: &str, part: ElementPart| ElementColumn {
            on_demand: true,
            ..ElementColumn::new(name.to_owned(), ColumnType::Text, None, part)
        };
        let columns = vec![system("_type", ElementPart::Type), system("_extra", ElementPart::Extra)];
        Self { element, types: Vec::new(), staging_name, main_name, columns, children: Vec::new() }
    }

    /// The attribute names of the table's element, or of one of its simple children.
    pub fn attribute_names(&self, child: Option<&Name>) -> Vec<&Name> {
        let columns = self.columns.iter().filter(|column| column.child.as_ref() == child);
        columns
            .filter_map(|column| if let ElementPart::Attribute(name) = &column.part { Some(name) } else { None })
            .collect()
    }

    /// Whether the XSD allows undeclared content in the table's element.
    pub fn has_wildcard(&self) -> bool {
        !self.columns[Self::EXTRA].on_demand
    }

    pub fn column(&self, child: Option<&Name>, part: &ElementPart) -> Option<usize> {
        self.columns.iter().position(|column| column.child.as_ref() == child && column.part == *part)
    }

    /// An index for looking up many columns.
    pub fn column_indexes(&self) -> ColumnIndexes {
        let keys = self.columns.iter().map(|column| (column.child.clone(), column.part.clone()));
        ColumnIndexes(keys.zip(0..).collect())
    }

    /// The columns in the order of a main table: each companion follows its base, and `_type` and `_extra` come last.
    fn column_order(&self) -> Vec<usize> {
        let indexes = self.column_indexes();
        let mut order: Vec<usize> = (0..self.columns.len()).collect();
        order.sort_by_cached_key(|&index| match &self.columns[index] {
            _ if index <= Self::EXTRA => usize::MAX,
            ElementColumn { part: ElementPart::Marker | ElementPart::Path, .. } => 0,
            ElementColumn { child, part, .. } => {
                part.base().and_then(|base| indexes.get(child.as_ref(), base)).unwrap_or(index)
            }
        });
        order
    }
}

#[derive(Debug, Clone)]
pub struct ColumnIndexes(HashMap<(Option<Name>, ElementPart), usize>);

impl ColumnIndexes {
    pub fn get(&self, child: Option<&Name>, part: ElementPart) -> Option<usize> {
        self.0.get(&(child.cloned(), part)).copied()
    }
}

/// The stored state of a main table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MainTable {
    /// The name of each generated column, by the path that it comes from.
    pub columns: BTreeMap<String, String>,
    /// Whether `_parent_table` has been filled in for the table's older rows.
    pub names_parents: bool,
    /// For a dimension, each column's type and whether its checksums cover it.
    pub dimension: Option<BTreeMap<String, (ColumnType, bool)>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The prefix for the names of new tables.
    pub prefix: String,
    /// The database schema of the main tables whose names give none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// Whether `_x0020_` in the XML name of a new table or column is read as its character.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub decodes_names: bool,
    pub roots: Vec<usize>,
    /// A table's index is its identity, so no table is ever removed.
    pub tables: Vec<ElementTable>,
    /// The sources of a sync, whose layout has no element tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceTable>,
    pub main_tables: BTreeMap<String, MainTable>,
}

impl Layout {
    /// The stem of the SQL name for an element or an attribute.
    pub fn sql_name(&self, name: &Name) -> String {
        if self.decodes_names { snake(&names::decode_escapes(&name.local)) } else { snake(&name.local) }
    }

    pub fn root(&self, element: &Name) -> Option<usize> {
        self.roots.iter().copied().find(|&root| self.tables[root].element == *element)
    }

    pub fn edge(&self, parent: usize, child: &Name) -> Option<&ChildEdge> {
        self.tables[parent].children.iter().find(|edge| self.tables[edge.table].element == *child)
    }

    pub fn root_names(&self) -> Vec<&Name> {
        self.roots.iter().map(|&root| &self.tables[root].element).collect()
    }

    /// The distinct names of a table's children: first the children with tables, then the simple ones.
    pub fn child_names(&self, table: usize) -> Vec<&Name> {
        let with_tables = self.tables[table].children.iter().map(|edge| &self.tables[edge.table].element);
        let simple = self.tables[table].columns.iter().filter_map(|column| column.child.as_ref());
        with_tables.chain(simple).collect::<indexmap::IndexSet<&Name>>().into_iter().collect()
    }

    /// The names of the elements that can repeat under some parent.
    pub fn repeating_names(&self) -> HashSet<Name> {
        let edges = self.tables.iter().flat_map(|table| &table.children).filter(|edge| edge.repeats);
        edges.map(|edge| self.tables[edge.table].element.clone()).collect()
    }

    pub fn staging_names(&self) -> impl Iterator<Item = &str> {
        let of_sources = self.sources.iter().map(|source| source.staging_name.as_str());
        self.tables.iter().map(|table| table.staging_name.as_str()).chain(of_sources)
    }

    /// For each table, its possible parent tables and whether it is folded into each.
    pub fn parents(&self) -> Vec<Vec<(usize, bool)>> {
        let mut parents = vec![Vec::new(); self.tables.len()];
        for (parent, table) in self.tables.iter().enumerate() {
            table.children.iter().for_each(|edge| parents[edge.table].push((parent, edge.folded == Some(true))));
        }
        parents
    }

    /// The path of a chain of tables, as `/a/b`.
    pub fn path(&self, chain: &[usize]) -> String {
        chain.iter().flat_map(|&table| ["/", &self.tables[table].element.local]).collect()
    }

    /// Whether every index is in range, which holds unless the stored layout was tampered with.
    pub fn is_consistent(&self) -> bool {
        let edges = self.tables.iter().flat_map(|table| &table.children).map(|edge| &edge.table);
        edges.chain(&self.roots).all(|&table| table < self.tables.len())
            && self.tables.iter().all(|table| table.columns.len() > ElementTable::EXTRA)
    }
}
