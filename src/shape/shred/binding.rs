//! Binds each value of a type to its table and column. Bindings are computed on first use.

use std::collections::HashMap;

use crate::read::model::{Model, Name, TypeId};
use crate::shape::layout::{ElementPart, Layout};
use crate::value::ColumnType;

/// A column's index in its table, and its type.
pub type ColumnSlot = (usize, ColumnType);

/// The columns that receive the values of an element of one type.
#[derive(Debug, Clone)]
pub struct TypeBinding {
    pub table: usize,
    pub text: Option<ColumnSlot>,
    pub type_name: Option<ColumnSlot>,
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
}

impl<'a> Bindings<'a> {
    pub fn new(model: &'a Model, layout: &'a Layout) -> Self {
        Self { model, layout, bindings: Vec::new(), known: HashMap::new() }
    }

    #[inline]
    pub fn get(&self, binding: usize) -> &TypeBinding {
        &self.bindings[binding]
    }

    pub fn is_folded(&self, parent: usize, child: usize) -> bool {
        self.layout.is_folded(parent, child)
    }

    pub fn root(&mut self, name: &Name, type_id: TypeId) -> BindingPair {
        BindingPair { row: self.layout.root(name).map(|table| self.bind(table, None, type_id)), column: None }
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
        let has_column = self.layout.tables[table].columns.iter().any(|column| column.child.as_ref() == Some(name));
        let link = BindingPair {
            row: self.layout.edge(table, name).map(|edge| self.bind(edge.table, None, type_id)),
            column: has_column.then(|| self.bind(table, Some(name), type_id)),
        };
        self.bindings[parent].children[child] = Some((type_id, link));
        link
    }

    fn bind(&mut self, table: usize, child: Option<&Name>, type_id: TypeId) -> usize {
        *self.known.entry((table, child.cloned(), type_id)).or_insert_with(|| {
            let stored = &self.layout.tables[table];
            let of_type = self.model.type_of(type_id);
            let slot =
                |part: ElementPart| stored.column(child, &part).map(|index| (index, stored.columns[index].column_type));
            let attributes =
                of_type.attributes.iter().map(|attribute| slot(ElementPart::Attribute(attribute.name.clone())));
            self.bindings.push(TypeBinding {
                table,
                text: slot(ElementPart::Text),
                type_name: slot(ElementPart::Type),
                attributes: attributes.collect(),
                type_id,
                children: vec![None; of_type.children().len()],
            });
            self.bindings.len() - 1
        })
    }
}
