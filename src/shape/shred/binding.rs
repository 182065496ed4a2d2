//! Which column of which table takes each value of a type. Worked out when first needed.

use std::collections::HashMap;

use crate::read::model::{Model, Name, TypeId};
use crate::shape::layout::{Layout, Part};
use crate::value::ColumnType;

/// A column's index in its table, and its type.
pub type Slot = (usize, ColumnType);

/// Where the values of an element of one type go in a row.
#[derive(Debug, Clone)]
pub struct Binding {
    pub table: usize,
    pub text: Option<Slot>,
    pub type_name: Option<Slot>,
    /// In the order of the type's attributes.
    pub attributes: Vec<Option<Slot>>,
    type_id: TypeId,
    /// For each child of the type, where it went when it last came, and with which type.
    children: Vec<Option<(TypeId, Link)>>,
}

/// An element's bindings. It has both if it was a column before it got a table.
#[derive(Debug, Clone, Copy, Default)]
pub struct Link {
    /// To a row of its own.
    pub row: Option<usize>,
    /// To its parent's row.
    pub column: Option<usize>,
}

#[derive(Clone)]
pub struct Bindings<'a> {
    model: &'a Model,
    layout: &'a Layout,
    bindings: Vec<Binding>,
    known: HashMap<(usize, Option<Name>, TypeId), usize>,
}

impl<'a> Bindings<'a> {
    pub fn new(model: &'a Model, layout: &'a Layout) -> Self {
        Self { model, layout, bindings: Vec::new(), known: HashMap::new() }
    }

    #[inline]
    pub fn get(&self, binding: usize) -> &Binding {
        &self.bindings[binding]
    }

    pub fn is_folded(&self, parent: usize, child: usize) -> bool {
        self.layout.is_folded(parent, child)
    }

    pub fn root(&mut self, name: &Name, type_id: TypeId) -> Link {
        Link { row: self.layout.root(name).map(|table| self.bind(table, None, type_id)), column: None }
    }

    /// The link of a child of the element whose row has the binding `parent`.
    #[inline]
    pub fn child(&mut self, parent: usize, child: usize, type_id: TypeId) -> Link {
        match self.bindings[parent].children[child] {
            Some((known, link)) if known == type_id => link,
            _ => self.link(parent, child, type_id),
        }
    }

    fn link(&mut self, parent: usize, child: usize, type_id: TypeId) -> Link {
        let table = self.bindings[parent].table;
        let name = &self.model.type_of(self.bindings[parent].type_id).children()[child].name;
        let link = Link {
            row: self.layout.edge(table, name).map(|edge| self.bind(edge.table, None, type_id)),
            column: self.layout.tables[table]
                .columns
                .iter()
                .any(|column| column.child.as_ref() == Some(name))
                .then(|| self.bind(table, Some(name), type_id)),
        };
        self.bindings[parent].children[child] = Some((type_id, link));
        link
    }

    fn bind(&mut self, table: usize, child: Option<&Name>, type_id: TypeId) -> usize {
        *self.known.entry((table, child.cloned(), type_id)).or_insert_with(|| {
            let (columns, of_type) = (&self.layout.tables[table], self.model.type_of(type_id));
            let slot =
                |part: Part| columns.column(child, &part).map(|index| (index, columns.columns[index].column_type));
            self.bindings.push(Binding {
                table,
                text: slot(Part::Text),
                type_name: slot(Part::Type),
                attributes: of_type
                    .attributes
                    .iter()
                    .map(|attribute| slot(Part::Attribute(attribute.name.clone())))
                    .collect(),
                type_id,
                children: vec![None; of_type.children().len()],
            });
            self.bindings.len() - 1
        })
    }
}
