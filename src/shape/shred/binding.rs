//! Binds each value of a type to its table and column. Bindings are computed on first use.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::read::model::{Model, Name, TypeId};
use crate::shape::layout::{ColumnIndexes, ElementColumn, ElementPart, Layout};
use crate::value::ColumnType;

/// The column of a value, and those of its companions, by their indexes in the table.
#[derive(Debug, Clone, Copy)]
pub struct ColumnSlot {
    pub column: usize,
    pub column_type: ColumnType,
    pub is_chosen: bool,
    pub offset: Option<u32>,
    pub empty: Option<u32>,
}

/// The columns that receive the values of an element of one type.
#[derive(Debug, Clone)]
pub struct TypeBinding {
    pub table: usize,
    pub text: Option<ColumnSlot>,
    pub type_name: Option<ColumnSlot>,
    pub plain_text: Option<ColumnSlot>,
    pub marker: Option<ColumnSlot>,
    pub path: Option<ColumnSlot>,
    /// One slot for each attribute of the type, in order.
    pub attributes: Vec<Option<ColumnSlot>>,
    type_id: TypeId,
    /// For each child of the type: its type and its bindings when it last appeared.
    children: Vec<Option<(TypeId, BindingPair)>>,
}

/// An element's bindings. An element has both if it was a column before it got a table.
#[derive(Debug, Clone, Copy, Default)]
pub struct BindingPair {
    /// The binding to the element's own row.
    pub row: Option<usize>,
    /// The binding to the parent's row.
    pub column: Option<usize>,
    /// The element's row is folded into its parent's.
    pub is_folded: bool,
}

impl BindingPair {
    /// Whether the element's values are stored in any row.
    #[inline]
    pub fn is_bound(self) -> bool {
        self.row.is_some() || self.column.is_some()
    }
}

#[derive(Clone)]
pub struct Bindings<'a> {
    model: &'a Model,
    layout: &'a Layout,
    bindings: Vec<TypeBinding>,
    known: HashMap<(usize, Option<Name>, TypeId), usize>,
    /// For each table, built on first use and shared with all forks.
    indexes: Arc<[OnceLock<ColumnIndexes>]>,
}

impl<'a> Bindings<'a> {
    pub fn new(model: &'a Model, layout: &'a Layout) -> Self {
        let indexes = layout.tables.iter().map(|_| OnceLock::new()).collect();
        Self { model, layout, bindings: Vec::new(), known: HashMap::new(), indexes }
    }

    #[inline]
    pub fn get(&self, binding: usize) -> &TypeBinding {
        &self.bindings[binding]
    }

    pub fn is_folded(&self, parent: usize, child: usize) -> bool {
        self.layout.is_folded(parent, child)
    }

    pub fn root(&mut self, name: &Name, type_id: TypeId) -> BindingPair {
        BindingPair {
            row: self.layout.root(name).map(|table| self.bind(table, None, type_id)),
            ..BindingPair::default()
        }
    }

    /// The bindings of a child of the element whose row has the binding `parent`.
    #[inline]
    pub fn child(&mut self, parent: usize, child: usize, type_id: TypeId) -> BindingPair {
        match self.bindings[parent].children[child] {
            Some((known, link)) if known == type_id => link,
            _ => self.link(parent, child, type_id),
        }
    }

    fn link(&mut self, parent: usize, child: usize, type_id: TypeId) -> BindingPair {
        let table = self.bindings[parent].table;
        let name = &self.model.type_of(self.bindings[parent].type_id).children()[child].name;
        // Every simple child has a column for its text, or for its presence.
        let has_column = self.indexes(table).get(Some(name), ElementPart::Text).is_some();
        let edge = self.layout.edge(table, name);
        let link = BindingPair {
            row: edge.map(|edge| self.bind(edge.table, None, type_id)),
            column: has_column.then(|| self.bind(table, Some(name), type_id)),
            is_folded: edge.is_some_and(|edge| edge.folded == Some(true)),
        };
        self.bindings[parent].children[child] = Some((type_id, link));
        link
    }

    fn indexes(&self, table: usize) -> &ColumnIndexes {
        self.indexes[table].get_or_init(|| self.layout.tables[table].column_indexes())
    }

    fn bind(&mut self, table: usize, child: Option<&Name>, type_id: TypeId) -> usize {
        let key = (table, child.cloned(), type_id);
        if let Some(&binding) = self.known.get(&key) {
            return binding;
        }
        let of_type = self.model.type_of(type_id);
        let slot = |part: ElementPart| self.slot(table, child, part);
        let attributes =
            of_type.attributes.iter().map(|attribute| slot(ElementPart::Attribute(attribute.name.clone())));
        let binding = TypeBinding {
            table,
            text: slot(ElementPart::Text),
            type_name: slot(ElementPart::Type),
            plain_text: slot(ElementPart::PlainText),
            marker: slot(ElementPart::Marker),
            path: slot(ElementPart::Path),
            attributes: attributes.collect(),
            type_id,
            children: vec![None; of_type.children().len()],
        };
        self.bindings.push(binding);
        self.known.insert(key, self.bindings.len() - 1);
        self.bindings.len() - 1
    }

    fn slot(&self, table: usize, child: Option<&Name>, part: ElementPart) -> Option<ColumnSlot> {
        let indexes = self.indexes(table);
        let column = indexes.get(child, part.clone())?;
        let ElementColumn { column_type, is_chosen, .. } = self.layout.tables[table].columns[column];
        let companion = |of: fn(Option<Name>) -> ElementPart| {
            let attribute = if let ElementPart::Attribute(name) = &part { Some(name.clone()) } else { None };
            // A column that has become text holds each value as it is written.
            if column_type.is_text() { None } else { indexes.get(child, of(attribute))?.try_into().ok() }
        };
        let offset = companion(ElementPart::Offset);
        Some(ColumnSlot { column, column_type, is_chosen, offset, empty: companion(ElementPart::Empty) })
    }
}
