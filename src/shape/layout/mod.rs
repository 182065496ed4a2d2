//! The layout holds a feed's tables, columns and names. It is a stored format, and a model only ever adds to it.

mod element_row;
mod extend;
mod fold;
mod names;
mod sources;
mod table_names;
mod tally;

use std::collections::BTreeMap;

pub use element_row::{ElementRow, SYSTEM_COLUMNS};
pub use extend::{LayoutChanges, Promotion};
pub use fold::FoldedColumn;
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
}

impl ElementColumn {
    /// The path from the table's element to the value, such as `/price/@currency`.
    pub fn path(&self) -> String {
        let child = self.child.as_ref().map(|child| format!("/{}", child.local)).unwrap_or_default();
        match &self.part {
            ElementPart::Text => child,
            ElementPart::Attribute(name) => format!("{child}/@{}", name.local),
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
            name: name.to_owned(),
            column_type: ColumnType::Text,
            child: None,
            part,
            on_demand: true,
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
    pub roots: Vec<usize>,
    /// A table's index is its identity, so no table is ever removed.
    pub tables: Vec<ElementTable>,
    /// The sources of a sync, whose layout has no element tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceTable>,
    pub main_tables: BTreeMap<String, MainTable>,
}

impl Layout {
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
