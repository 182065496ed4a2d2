//! Lists the sampled paths with the tables and types that the layout gives them.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::Serialize;

use super::samples::{PathNode, ValueSamples};
use crate::read::model::Name;
use crate::shape::layout::{ElementPart, Layout};

/// The names nearest the root are shown.
const MAX_LINES: usize = 400;
/// An element with thousands of different children must leave room for the levels below.
const MAX_CHILDREN: usize = 100;

/// An element or an attribute at one path.
#[derive(Serialize)]
pub struct PeekedNode {
    /// The local name, with `@` for an attribute.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub depth: usize,
    pub path: String,
    pub count: u64,
    /// The main table that would get a row for each occurrence.
    pub table: Option<String>,
    #[serde(rename = "type")]
    pub column_type: Option<String>,
    pub samples: Vec<String>,
    /// The path at which the same kind of element is listed with its content, if that is left out here.
    pub same_as: Option<String>,
    /// The position among its siblings, after those of its ancestors.
    #[serde(skip)]
    order: Vec<usize>,
}

/// Where the layout keeps an element's values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage<'a> {
    Document,
    Row(usize),
    /// Columns of the parent's table, for the simple child of this name.
    Columns(usize, &'a Name),
}

struct PendingNode<'a> {
    node: &'a PathNode,
    storage: Storage<'a>,
    path: String,
    order: Vec<usize>,
}

/// Returns the nodes in document order, and the number of those that are left out.
pub fn list(nodes: &[PathNode], layout: &Layout) -> (Vec<PeekedNode>, u64) {
    let mut lines = Vec::new();
    let mut omitted = 0;
    let mut listed_at: HashMap<usize, String> = HashMap::new();
    let has_new_names = nodes_with_new_names(nodes, layout);
    let document = PendingNode { node: &nodes[0], storage: Storage::Document, path: String::new(), order: Vec::new() };
    let mut pending = VecDeque::from([document]);
    while let Some(parent) = pending.pop_front() {
        for (name, samples) in &parent.node.attributes {
            let column_type = type_of(layout, parent.storage, ElementPart::Attribute(name.clone()));
            lines.push(PeekedNode { column_type, ..parent.child(format!("@{}", name.local), samples, lines.len()) });
        }
        omitted += parent.node.children.len().saturating_sub(MAX_CHILDREN);
        for (name, &child) in parent.node.children.iter().take(MAX_CHILDREN) {
            // Markup within running text has neither a row nor a column.
            let Some((storage, table)) = storage_of(layout, parent.storage, name) else { continue };
            let node = &nodes[child];
            let mut line = PeekedNode {
                table,
                column_type: type_of(layout, storage, ElementPart::Text),
                ..parent.child(name.local.to_string(), &node.text, lines.len())
            };
            if let Storage::Row(row) = storage
                && !node.children.is_empty()
            {
                let first = listed_at.entry(row).or_insert_with(|| line.path.clone());
                line.same_as = (*first != line.path && !has_new_names[child]).then(|| first.clone());
            }
            if line.same_as.is_none() {
                pending.push_back(PendingNode { node, storage, path: line.path.clone(), order: line.order.clone() });
            }
            lines.push(line);
        }
    }
    omitted += lines.len().saturating_sub(MAX_LINES);
    lines.truncate(MAX_LINES);
    lines.sort_by(|left, right| left.order.cmp(&right.order));
    (lines, omitted as u64)
}

/// For each node, whether its subtree has an attribute or a child that no earlier element of the same kind has.
fn nodes_with_new_names(nodes: &[PathNode], layout: &Layout) -> Vec<bool> {
    let mut has_new_names = vec![false; nodes.len()];
    let mut seen_attributes = HashSet::new();
    let mut seen_children = HashSet::new();
    let mut pending = VecDeque::from([(0, Storage::Document)]);
    while let Some((index, storage)) = pending.pop_front() {
        for name in nodes[index].attributes.keys() {
            has_new_names[index] |= seen_attributes.insert((storage, name));
        }
        for (name, &child) in &nodes[index].children {
            if let Some((child_storage, _)) = storage_of(layout, storage, name) {
                has_new_names[index] |= seen_children.insert((storage, name));
                pending.push_back((child, child_storage));
            }
        }
    }
    // A child's index is higher than its parent's.
    for (index, node) in nodes.iter().enumerate().rev() {
        has_new_names[index] |= node.children.values().any(|&child| has_new_names[child]);
    }
    has_new_names
}

impl PendingNode<'_> {
    fn child(&self, name: String, samples: &ValueSamples, position: usize) -> PeekedNode {
        PeekedNode {
            path: format!("{}/{name}", self.path),
            name,
            depth: self.order.len(),
            count: samples.count,
            table: None,
            column_type: None,
            samples: samples.values.clone(),
            same_as: None,
            order: [self.order.as_slice(), &[position]].concat(),
        }
    }
}

/// The storage of a child, and its main table if it has one at this place.
fn storage_of<'a>(layout: &'a Layout, parent: Storage<'_>, sent: &Name) -> Option<(Storage<'a>, Option<String>)> {
    let main_table = |table: usize| Some(layout.tables[table].main_name.clone());
    // The layout has other namespaces than the file if they are ignored.
    let declared = |names: Vec<&'a Name>| {
        let exact = names.iter().find(|&&name| name == sent);
        exact.or_else(|| names.iter().find(|name| name.local == sent.local)).copied()
    };
    match parent {
        Storage::Document => {
            layout.root(declared(layout.root_names())?).map(|root| (Storage::Row(root), main_table(root)))
        }
        Storage::Row(table) => {
            let name = declared(layout.child_names(table))?;
            Some(match layout.edge(table, name) {
                Some(edge) if edge.folded == Some(true) => (Storage::Row(edge.table), None),
                Some(edge) => (Storage::Row(edge.table), main_table(edge.table)),
                None => (Storage::Columns(table, name), None),
            })
        }
        Storage::Columns(..) => None,
    }
}

fn type_of(layout: &Layout, storage: Storage<'_>, part: ElementPart) -> Option<String> {
    let (table, child) = match storage {
        Storage::Document => return None,
        Storage::Row(table) => (&layout.tables[table], None),
        Storage::Columns(table, child) => (&layout.tables[table], Some(child)),
    };
    table.column(child, &part).map(|column| table.columns[column].column_type.to_string())
}
