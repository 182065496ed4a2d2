//! What the layout says of a node: its full name, the type of its value, and whether a name with no prefix means it.

use super::places::SentName;
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::layout::{Layout, Part};
use crate::shape::xpath::Kind;
use crate::value::ColumnType;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Site {
    Document,
    /// An element with a row in this table.
    Row(usize),
    /// A simple child, whose values are columns of this table.
    Leaf(usize),
    Attribute,
    /// The layout has no place for it.
    Outside,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Standing {
    pub site: Site,
    /// As it is declared, where namespaces are ignored.
    pub name: Name,
    pub value_type: Option<ColumnType>,
    /// Its local name alone means a sibling in another namespace.
    pub is_shadowed: bool,
}

impl Standing {
    pub fn document(site: Site) -> Self {
        Self { site, name: Name::new("", ""), value_type: None, is_shadowed: false }
    }

    pub fn is_type_name(&self) -> bool {
        self.name.is(XSI_NAMESPACE, "type")
    }

    /// That of a child or an attribute of this element.
    pub fn of_child(&self, layout: &Layout, kind: Kind, sent: SentName<'_>, ignores_namespaces: bool) -> Self {
        let (known, usual) = match (kind, self.site) {
            (Kind::Attribute, Site::Row(table)) => (layout.tables[table].attribute_names(None), ""),
            (Kind::Attribute, Site::Leaf(table)) => (layout.tables[table].attribute_names(Some(&self.name)), ""),
            (_, Site::Row(table)) => (layout.child_names(table), &*self.name.namespace),
            (_, Site::Document) => (layout.root_names(), ""),
            _ => (Vec::new(), ""),
        };
        let alike: Vec<&Name> = known.into_iter().filter(|name| *name.local == *sent.local).collect();
        let exact = alike.iter().find(|name| *name.namespace == *sent.namespace);
        let declared = exact.or(alike.first().filter(|_| ignores_namespaces && sent.namespace != XSI_NAMESPACE));
        let name = declared.map_or_else(|| Name::new(sent.namespace, sent.local), |&name| name.clone());
        let is_rival = |other: &&Name| **other != name && (declared.is_none() || *other.namespace == *usual);
        let is_shadowed =
            sent.namespace == XSI_NAMESPACE || (self.site != Site::Document && alike.iter().any(is_rival));
        let (site, value_type) = declared.map_or((Site::Outside, None), |name| self.place_of(layout, kind, name));
        Self { site, name, value_type, is_shadowed }
    }

    fn place_of(&self, layout: &Layout, kind: Kind, name: &Name) -> (Site, Option<ColumnType>) {
        let type_of = |table: usize, child: Option<&Name>, part: Part| {
            let table = &layout.tables[table];
            table.column(child, &part).map(|column| table.columns[column].column_type)
        };
        let row = |table: usize| (Site::Row(table), type_of(table, None, Part::Text));
        match (kind, self.site) {
            (Kind::Attribute, Site::Row(table)) => {
                (Site::Attribute, type_of(table, None, Part::Attribute(name.clone())))
            }
            (Kind::Attribute, Site::Leaf(table)) => {
                (Site::Attribute, type_of(table, Some(&self.name), Part::Attribute(name.clone())))
            }
            (_, Site::Row(table)) => match layout.edge(table, name) {
                Some(edge) => row(edge.table),
                None => (Site::Leaf(table), type_of(table, Some(name), Part::Text)),
            },
            _ => layout.root(name).map_or((Site::Outside, None), row),
        }
    }
}
