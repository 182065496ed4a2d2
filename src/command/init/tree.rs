//! Matches the sample paths with the layout, and finds the values that are flattened into each element's row.

use indexmap::IndexSet;

use super::evidence::{Evidence, PathNode, ValueProfile, has_key_word};
use super::grammar::is_list_of;
use super::xsd_keys::{XsdKey, keys_by_node};
use crate::read::infer::ValueKind;
use crate::read::model::{Model, Name};
use crate::read::xml::XML_NAMESPACE;
use crate::shape::feed::Settings;
use crate::shape::layout::{ElementPart, Layout, join_steps};

pub struct PathTree<'a> {
    pub evidence: &'a Evidence,
    pub layout: &'a Layout,
    /// Whether types are inferred from the files, and so may change with them.
    pub infers: bool,
    /// For each node, its staging table if it has one.
    tables: Vec<Option<usize>>,
    /// Whether each node can occur several times in its parent.
    pub repeats: Vec<bool>,
    /// For each node, the keys that the XSD declares.
    pub xsd_keys: Vec<Vec<XsdKey<'a>>>,
    /// The namespaces that need a prefix, because a local name is ambiguous somewhere.
    pub prefixed: IndexSet<&'a str>,
}

/// A value that occurs at most once in an element.
#[derive(Clone)]
pub struct SampleField<'a> {
    /// The path relative to the row's element.
    pub path: String,
    pub column: String,
    pub local: &'a str,
    /// How many elements lie between the row's element and the value's attribute or leaf element.
    pub distance: usize,
    pub profile: &'a ValueProfile,
    /// The elements from below the row's down to the value.
    pub elements: Vec<&'a Name>,
    pub attribute: Option<&'a Name>,
}

/// A descendant that is stored in a shared table, which the row references.
pub struct GroupReference {
    pub node: usize,
    /// The path relative to the row's element.
    pub path: String,
    pub column: String,
}

/// The content of an element, excluding the descendants that get their own tables.
#[derive(Default)]
pub struct RowContent<'a> {
    pub fields: Vec<SampleField<'a>>,
    pub groups: Vec<GroupReference>,
    pub lists: Vec<usize>,
    /// A column and its expression, for each name that the XSD has only a wildcard for.
    pub undeclared: Vec<(String, String)>,
}

impl<'a> PathTree<'a> {
    /// The layout decides what repeats only if it comes from the vendor's XSD or from `infer`. Otherwise the samples
    /// must confirm it.
    pub fn new(evidence: &'a Evidence, layout: &'a Layout, models: &[&'a Model], given: &Settings) -> Self {
        let trusts_layout = given.has_xsd() || given.infers();
        let mut tables = Vec::<Option<usize>>::new();
        let mut repeats = Vec::new();
        for node in &evidence.nodes {
            let edge = node.parent.and_then(|parent| layout.edge(tables[parent]?, &node.name));
            tables.push(if node.parent.is_some() { edge.map(|edge| edge.table) } else { layout.root(&node.name) });
            let is_listed =
                node.parent.is_some_and(|parent| is_list_of(&evidence.nodes[parent].name.local, &node.name.local));
            repeats.push(edge.is_some_and(|edge| edge.repeats) && (trusts_layout || node.repeats || is_listed));
        }
        let xsd_keys = keys_by_node(evidence, models);
        let mut tree =
            Self { evidence, layout, infers: given.infers(), tables, repeats, xsd_keys, prefixed: IndexSet::new() };
        for (index, node) in evidence.nodes.iter().enumerate() {
            let mut ambiguous = Vec::new();
            if tree.is_ambiguous(node.parent, &node.name, false) {
                ambiguous.push(&node.name);
            }
            ambiguous
                .extend(node.attributes.keys().filter(|name| tree.is_ambiguous(Some(tree.host(index)), name, true)));
            let namespaces = ambiguous.into_iter().map(|name| &*name.namespace);
            tree.prefixed.extend(namespaces.filter(|&namespace| namespace != XML_NAMESPACE));
        }
        tree
    }

    pub fn node(&self, index: usize) -> &'a PathNode {
        &self.evidence.nodes[index]
    }

    pub fn has_table(&self, node: usize) -> bool {
        self.tables[node].is_some()
    }

    /// The node itself, then its ancestors up to the root.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.node(node).parent)
    }

    /// The node whose table stores the values of `node`.
    fn host(&self, node: usize) -> usize {
        if self.has_table(node) { node } else { self.node(node).parent.unwrap_or(node) }
    }

    /// Whether another name under `host` has the same local part. With no `host`, the roots are compared.
    fn is_ambiguous(&self, host: Option<usize>, name: &Name, is_attribute: bool) -> bool {
        let collides = |other: &Name| other.local == name.local && other != name;
        let tables = &self.layout.tables;
        let Some(host) = host else { return self.evidence.roots.keys().any(collides) };
        let Some(table) = self.tables[host].map(|table| &tables[table]) else { return false };
        if is_attribute {
            return table
                .columns
                .iter()
                .any(|column| matches!(&column.part, ElementPart::Attribute(other) if collides(other)));
        }
        let simple = table.columns.iter().filter_map(|column| column.child.as_ref());
        table.children.iter().map(|edge| &tables[edge.table].element).chain(simple).any(collides)
    }

    pub fn prefix(&self, namespace: &str) -> String {
        self.prefixed.get_index_of(namespace).map_or("xml".to_owned(), |index| format!("ns{}", index + 1))
    }

    fn step(&self, host: Option<usize>, name: &Name, is_attribute: bool) -> String {
        let is_ambiguous = self.is_ambiguous(host, name, is_attribute);
        let prefix = if is_ambiguous { self.prefix(&name.namespace) + ":" } else { String::new() };
        format!("{}{prefix}{}", if is_attribute { "@" } else { "" }, name.local)
    }

    pub fn path(&self, node: usize) -> String {
        let steps: Vec<String> =
            self.ancestors(node).map(|node| self.step(self.node(node).parent, &self.node(node).name, false)).collect();
        steps.iter().rev().flat_map(|step| ["/", step]).collect()
    }

    /// Collects a row's content, without descending into nodes for which `is_group` is true.
    pub fn row_content(&self, node: usize, is_group: &dyn Fn(usize) -> bool) -> RowContent<'a> {
        let mut row_content = RowContent::default();
        self.gather(node, &[], &[], is_group, &mut row_content);
        row_content
    }

    fn gather(
        &self,
        index: usize,
        path: &[String],
        names: &[String],
        is_group: &dyn Fn(usize) -> bool,
        row_content: &mut RowContent<'a>,
    ) {
        let node = self.node(index);
        let host = self.host(index);
        let Some(table) = self.tables[host].map(|table| &self.layout.tables[table]) else { return };
        let leaf = (host != index).then_some(&node.name);
        let extended = |steps: &[String], last: String| [steps, &[last]].concat();
        let mut elements: Vec<&Name> =
            self.ancestors(index).take(path.len()).map(|above| &self.node(above).name).collect();
        elements.reverse();
        let is_opaque = leaf.is_some() && !node.children.is_empty();
        if table.column(leaf, &ElementPart::Text).is_some()
            && (node.text.count > 0 || is_opaque || (leaf.is_some() && node.attributes.is_empty()))
        {
            row_content.fields.push(SampleField {
                path: if path.is_empty() { ".".to_owned() } else { path.join("/") },
                column: if path.is_empty() { "value".to_owned() } else { join_steps(names) },
                local: &node.name.local,
                distance: names.len().saturating_sub(1),
                profile: &node.text,
                elements: elements.clone(),
                attribute: None,
            });
        }
        let by_local_name = |axis: &str, name: &Name| {
            let column = join_steps(&extended(names, self.layout.sql_name(name)));
            (column, extended(path, format!("{axis}*[local-name() = '{}']", name.local)).join("/"))
        };
        for (name, profile) in &node.attributes {
            if table.column(leaf, &ElementPart::Attribute(name.clone())).is_none() {
                row_content.undeclared.push(by_local_name("@", name));
                continue;
            }
            let path = extended(path, self.step(Some(host), name, true)).join("/");
            let column = join_steps(&extended(names, self.layout.sql_name(name)));
            row_content.fields.push(SampleField {
                path,
                column,
                local: &name.local,
                distance: names.len(),
                profile,
                elements: elements.clone(),
                attribute: Some(name),
            });
        }
        if leaf.is_some() {
            return;
        }
        for (name, &child) in &node.children {
            if !self.has_table(child) && !table.columns.iter().any(|column| column.child.as_ref() == Some(name)) {
                let (column, nodes) = by_local_name("", name);
                row_content.undeclared.push((column, format!("if ({nodes}) then serialize({nodes}) else ()")));
                continue;
            }
            let path = extended(path, self.step(Some(index), name, false));
            let names = extended(names, self.layout.sql_name(name));
            if self.repeats[child] {
                row_content.lists.push(child);
            } else if is_group(child) {
                let column = join_steps(&extended(&names, "id".to_owned()));
                row_content.groups.push(GroupReference { node: child, path: path.join("/"), column });
            } else {
                self.gather(child, &path, &names, is_group, row_content);
            }
        }
    }

    /// Guesses the record element: the largest list that makes up most of the samples, or else the document itself.
    pub fn record(&self) -> Option<usize> {
        let nodes = 0..self.evidence.nodes.len();
        let is_top_list =
            |&node: &usize| self.repeats[node] && !self.ancestors(node).skip(1).any(|ancestor| self.repeats[ancestor]);
        let is_majority = |&node: &usize| {
            self.ancestors(node)
                .last()
                .is_some_and(|root| 2 * self.node(node).subtree_size >= self.node(root).subtree_size)
        };
        let largest = |node: &usize| (self.node(*node).subtree_size, std::cmp::Reverse(*node));
        let lists = nodes.clone().filter(is_top_list).filter(is_majority).filter(|&list| !self.is_line_items(list));
        lists.max_by_key(largest).or_else(|| nodes.max_by_key(largest))
    }

    /// Whether a list looks like an invoice's lines: keyed only by short numbers, in a document that has its own key.
    fn is_line_items(&self, list: usize) -> bool {
        let Some(root) = self.ancestors(list).last() else { return false };
        let keys = |node: usize| {
            let is_always_present = move |field: &SampleField<'_>| field.profile.count == self.node(node).count;
            let fields = self.row_content(node, &|_| false).fields.into_iter().filter(is_always_present);
            fields.filter(|field| field.distance <= 1 && has_key_word(field.local))
        };
        let is_counter = |field: SampleField<'_>| {
            field.profile.values.kind(field.local) == ValueKind::Integer && field.profile.longest <= 4
        };
        !is_list_of(&self.node(root).name.local, &self.node(list).name.local)
            && keys(root).any(|field| field.profile.duplicate_depth.is_none())
            && keys(list).next().is_some_and(is_counter)
    }
}
