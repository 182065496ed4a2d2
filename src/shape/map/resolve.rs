//! Resolves a node against the layout: its full name, its value type, and whether an unprefixed name matches it.

use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::layout::{ElementPart, Layout};
use crate::shape::xpath::NodeKind;
use crate::value::ColumnType;

/// The name of an element or an attribute, as it appears in the file.
#[derive(Debug, Clone, Copy, Default)]
pub struct RawName<'a> {
    pub prefix: &'a str,
    pub namespace: &'a str,
    pub local: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LayoutSite {
    Document,
    /// An element with a row in this table.
    Row(usize),
    /// A simple child, whose values are columns of this table.
    Leaf(usize),
    Attribute,
    /// The layout does not know the node.
    Outside,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ResolvedName {
    pub site: LayoutSite,
    /// The declared name, which can differ from the file's when namespaces are ignored.
    pub name: Name,
    pub value_type: Option<ColumnType>,
    /// The local name alone refers to a sibling in another namespace.
    pub is_shadowed: bool,
}

impl ResolvedName {
    pub fn document(site: LayoutSite) -> Self {
        Self { site, name: Name::new("", ""), value_type: None, is_shadowed: false }
    }

    pub fn is_type_name(&self) -> bool {
        self.name.is(XSI_NAMESPACE, "type")
    }

    /// Resolves a child or an attribute of this element.
    pub fn of_child(
        &self,
        layout: Option<&Layout>,
        kind: NodeKind,
        sent: RawName<'_>,
        ignores_namespaces: bool,
    ) -> Self {
        let empty_layout = Layout::default();
        let layout = layout.unwrap_or(&empty_layout);
        let (known, default_namespace) = match (kind, self.site) {
            (NodeKind::Attribute, LayoutSite::Row(table)) => (layout.tables[table].attribute_names(None), ""),
            (NodeKind::Attribute, LayoutSite::Leaf(table)) => {
                (layout.tables[table].attribute_names(Some(&self.name)), "")
            }
            (_, LayoutSite::Row(table)) => (layout.child_names(table), &*self.name.namespace),
            (_, LayoutSite::Document) => (layout.root_names(), ""),
            _ => (Vec::new(), ""),
        };
        let candidates: Vec<&Name> = known.into_iter().filter(|name| *name.local == *sent.local).collect();
        let exact = candidates.iter().find(|name| *name.namespace == *sent.namespace);
        let any_namespace = ignores_namespaces && sent.namespace != XSI_NAMESPACE;
        let declared = if any_namespace { exact.or(candidates.first()) } else { exact };
        let name = declared.map_or_else(|| Name::new(sent.namespace, sent.local), |&name| name.clone());
        let shadows = |other: &&Name| **other != name && (declared.is_none() || *other.namespace == *default_namespace);
        let is_shadowed =
            sent.namespace == XSI_NAMESPACE || (self.site != LayoutSite::Document && candidates.iter().any(shadows));
        let (site, value_type) = declared.map_or((LayoutSite::Outside, None), |name| self.locate(layout, kind, name));
        Self { site, name, value_type, is_shadowed }
    }

    fn locate(&self, layout: &Layout, kind: NodeKind, name: &Name) -> (LayoutSite, Option<ColumnType>) {
        let type_of = |table: usize, child: Option<&Name>, part: ElementPart| {
            let table = &layout.tables[table];
            table.column(child, &part).map(|column| table.columns[column].column_type)
        };
        let attribute =
            |table, child| (LayoutSite::Attribute, type_of(table, child, ElementPart::Attribute(name.clone())));
        let row = |table: usize| (LayoutSite::Row(table), type_of(table, None, ElementPart::Text));
        match (kind, self.site) {
            (NodeKind::Attribute, LayoutSite::Row(table)) => attribute(table, None),
            (NodeKind::Attribute, LayoutSite::Leaf(table)) => attribute(table, Some(&self.name)),
            (_, LayoutSite::Row(table)) => match layout.edge(table, name) {
                Some(edge) => row(edge.table),
                None => (LayoutSite::Leaf(table), type_of(table, Some(name), ElementPart::Text)),
            },
            _ => layout.root(name).map_or((LayoutSite::Outside, None), row),
        }
    }
}
