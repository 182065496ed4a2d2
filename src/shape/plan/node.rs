//! The location of an XML node in terms of the layout.

use indexmap::IndexSet;

use crate::read::model::Name;
use crate::shape::layout::{ElementPart, Layout};
use crate::value::ColumnType;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum LayoutNode {
    Document,
    Element(ElementNode),
    /// An attribute or a text node, with its element and its type.
    Value(ElementNode, ColumnType),
    /// A node within a wildcard, where anything can appear.
    Unknown,
}

pub(super) type LayoutNodes = IndexSet<LayoutNode>;

impl LayoutNode {
    pub(super) fn as_element(&self) -> Option<&ElementNode> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ElementNode {
    /// The layout tables of the known ancestors of `table`, outermost first.
    pub ancestors: Vec<usize>,
    /// Whether the ancestors are known all the way up to the root.
    pub is_rooted: bool,
    pub table: usize,
    /// Set if the node is this simple child of the table's element.
    pub leaf: Option<Name>,
}

impl ElementNode {
    pub(super) fn anywhere(table: usize) -> Self {
        Self { ancestors: Vec::new(), is_rooted: false, table, leaf: None }
    }

    /// `None` if the element has neither text nor children.
    pub(super) fn value_type(&self, layout: &Layout) -> Option<ColumnType> {
        let table = &layout.tables[self.table];
        let text_type =
            table.column(self.leaf.as_ref(), &ElementPart::Text).map(|column| table.columns[column].column_type);
        let has_children = self.leaf.is_none() && (table.has_wildcard() || !layout.child_names(self.table).is_empty());
        text_type.or(has_children.then_some(ColumnType::Text))
    }

    pub(super) fn name<'a>(&'a self, layout: &'a Layout) -> &'a Name {
        self.leaf.as_ref().unwrap_or(&layout.tables[self.table].element)
    }
}
