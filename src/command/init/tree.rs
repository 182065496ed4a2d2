//! The paths of the samples that the XSD has a place for, and the values that fold into each element.

use indexmap::IndexSet;

use super::evidence::{Evidence, Node, Spread, has_key_word};
use super::grammar::is_list_of;
use crate::read::infer::Kind;
use crate::read::model::Name;
use crate::read::xml::XML_NAMESPACE;
use crate::shape::feed::Settings;
use crate::shape::layout::{Layout, Part, join_steps, snake};

pub struct Tree<'a> {
    pub evidence: &'a Evidence,
    layout: &'a Layout,
    /// Types come from the files, and may change with them.
    pub infers: bool,
    /// For each node, its staging table if it has one.
    tables: Vec<Option<usize>>,
    /// Whether each node can occur several times in its parent.
    pub repeats: Vec<bool>,
    /// The namespaces that need a prefix somewhere, since the local name alone is not clear there.
    pub prefixed: IndexSet<&'a str>,
}

/// A value that occurs at most once in an element.
#[derive(Clone)]
pub struct Field<'a> {
    /// From the element.
    pub path: String,
    pub column: String,
    /// Its own local name, and how many elements below the row's it stands.
    pub local: &'a str,
    pub distance: usize,
    pub spread: &'a Spread,
}

/// All that an element holds, up to the elements that get tables of their own.
#[derive(Default)]
pub struct Holdings<'a> {
    pub fields: Vec<Field<'a>>,
    /// Each one's node, its path from the element, and its name as a column.
    pub groups: Vec<(usize, String, String)>,
    pub lists: Vec<usize>,
    /// A column and its expression, for each name that the XSD has only a wildcard for.
    pub undeclared: Vec<(String, String)>,
}

impl<'a> Tree<'a> {
    /// Only the vendor's own XSD and `infer` are taken at their word on what repeats.
    pub fn new(evidence: &'a Evidence, layout: &'a Layout, given: &Settings) -> Self {
        let trusts_layout = !given.keys().xsd.is_empty() || given.infers();
        let (mut tables, mut repeats) = (Vec::<Option<usize>>::new(), Vec::new());
        for node in &evidence.nodes {
            let edge = node.parent.and_then(|parent| layout.edge(tables[parent]?, &node.name));
            tables.push(if node.parent.is_some() { edge.map(|edge| edge.table) } else { layout.root(&node.name) });
            let is_listed =
                node.parent.is_some_and(|parent| is_list_of(&evidence.nodes[parent].name.local, &node.name.local));
            repeats.push(edge.is_some_and(|edge| edge.repeats) && (trusts_layout || node.repeats || is_listed));
        }
        let mut tree = Self { evidence, layout, infers: given.infers(), tables, repeats, prefixed: IndexSet::new() };
        for (index, node) in evidence.nodes.iter().enumerate() {
            let own = [(node.parent, &node.name, false)];
            let attributes = node.attributes.keys().map(|name| (Some(tree.host(index)), name, true));
            let unclear = own
                .into_iter()
                .chain(attributes)
                .filter(|&(host, name, is_attribute)| tree.is_unclear(host, name, is_attribute));
            let namespaces: Vec<&str> = unclear.map(|(_, name, _)| &*name.namespace).collect();
            tree.prefixed.extend(namespaces.into_iter().filter(|own| *own != XML_NAMESPACE));
        }
        tree
    }

    pub fn node(&self, index: usize) -> &'a Node {
        &self.evidence.nodes[index]
    }

    pub fn has_table(&self, node: usize) -> bool {
        self.tables[node].is_some()
    }

    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.node(node).parent)
    }

    /// The node whose table has this one's values.
    fn host(&self, node: usize) -> usize {
        self.node(node).parent.filter(|_| !self.has_table(node)).unwrap_or(node)
    }

    /// Whether another name in the same place has the same local part. With no `host`, the place is that of the roots.
    fn is_unclear(&self, host: Option<usize>, name: &Name, is_attribute: bool) -> bool {
        let (is_twin, tables) = (|other: &Name| other.local == name.local && other != name, &self.layout.tables);
        let Some(host) = host else { return self.evidence.roots.keys().any(is_twin) };
        let Some(table) = self.tables[host].map(|table| &tables[table]) else { return false };
        if is_attribute {
            return table.columns.iter().any(|column| matches!(&column.part, Part::Attribute(other) if is_twin(other)));
        }
        let simple = table.columns.iter().filter_map(|column| column.child.as_ref());
        table.children.iter().map(|edge| &tables[edge.table].element).chain(simple).any(is_twin)
    }

    pub fn prefix(&self, namespace: &str) -> String {
        self.prefixed.get_index_of(namespace).map_or("xml".to_owned(), |index| format!("ns{}", index + 1))
    }

    fn step(&self, host: Option<usize>, name: &Name, is_attribute: bool) -> String {
        let is_unclear = self.is_unclear(host, name, is_attribute);
        let prefix = if is_unclear { self.prefix(&name.namespace) + ":" } else { String::new() };
        format!("{}{prefix}{}", if is_attribute { "@" } else { "" }, name.local)
    }

    pub fn path(&self, node: usize) -> String {
        let steps: Vec<String> =
            self.lineage(node).map(|own| self.step(self.node(own).parent, &self.node(own).name, false)).collect();
        steps.iter().rev().flat_map(|step| ["/", step]).collect()
    }

    /// The walk stops at the nodes that `is_group`.
    pub fn holdings(&self, node: usize, is_group: &dyn Fn(usize) -> bool) -> Holdings<'a> {
        let mut holdings = Holdings::default();
        self.gather(node, &[], &[], is_group, &mut holdings);
        holdings
    }

    fn gather(
        &self,
        index: usize,
        path: &[String],
        names: &[String],
        is_group: &dyn Fn(usize) -> bool,
        holdings: &mut Holdings<'a>,
    ) {
        let (node, host) = (self.node(index), self.host(index));
        let Some(table) = self.tables[host].map(|table| &self.layout.tables[table]) else { return };
        let leaf = (host != index).then_some(&node.name);
        let extended = |steps: &[String], last: String| [steps, &[last]].concat();
        let is_opaque = leaf.is_some() && !node.children.is_empty();
        if table.column(leaf, &Part::Text).is_some()
            && (node.text.count > 0 || is_opaque || (leaf.is_some() && node.attributes.is_empty()))
        {
            let (path, column) = if path.is_empty() {
                (".".to_owned(), "value".to_owned())
            } else {
                (path.join("/"), join_steps(names))
            };
            holdings.fields.push(Field {
                path,
                column,
                local: &node.name.local,
                distance: names.len().saturating_sub(1),
                spread: &node.text,
            });
        }
        let by_local_name = |axis: &str, name: &Name| {
            let column = join_steps(&extended(names, snake(&name.local)));
            (column, extended(path, format!("{axis}*[local-name() = '{}']", name.local)).join("/"))
        };
        for (name, spread) in &node.attributes {
            if table.column(leaf, &Part::Attribute(name.clone())).is_none() {
                holdings.undeclared.push(by_local_name("@", name));
                continue;
            }
            let (path, column) = (
                extended(path, self.step(Some(host), name, true)).join("/"),
                join_steps(&extended(names, snake(&name.local))),
            );
            holdings.fields.push(Field { path, column, local: &name.local, distance: names.len(), spread });
        }
        for (name, &child) in node.children.iter().filter(|_| leaf.is_none()) {
            if !self.has_table(child) && !table.columns.iter().any(|column| column.child.as_ref() == Some(name)) {
                let (column, nodes) = by_local_name("", name);
                holdings.undeclared.push((column, format!("if ({nodes}) then serialize({nodes}) else ()")));
                continue;
            }
            let (path, names) =
                (extended(path, self.step(Some(index), name, false)), extended(names, snake(&name.local)));
            if self.repeats[child] {
                holdings.lists.push(child);
            } else if is_group(child) {
                holdings.groups.push((child, path.join("/"), join_steps(&extended(&names, "id".to_owned()))));
            } else {
                self.gather(child, &path, &names, is_group, holdings);
            }
        }
    }

    /// The element that the samples are mostly made of: the largest list, or else the document itself.
    pub fn record(&self) -> Option<usize> {
        let nodes = 0..self.evidence.nodes.len();
        let is_top_list =
            |&node: &usize| self.repeats[node] && !self.lineage(node).skip(1).any(|above| self.repeats[above]);
        let is_most = |&node: &usize| {
            self.lineage(node).last().is_some_and(|root| 2 * self.node(node).bulk >= self.node(root).bulk)
        };
        let largest = |node: &usize| (self.node(*node).bulk, std::cmp::Reverse(*node));
        let lists = nodes.clone().filter(is_top_list).filter(is_most).filter(|&list| !self.are_lines(list));
        lists.max_by_key(largest).or_else(|| nodes.max_by_key(largest))
    }

    /// Whether a list has only short numbers to go by, in a document with a key of its own, as an invoice's lines have.
    fn are_lines(&self, list: usize) -> bool {
        let Some(root) = self.lineage(list).last() else { return false };
        let keys = |node: usize| {
            let is_whole = move |field: &Field<'_>| field.spread.count == self.node(node).count;
            let fields = self.holdings(node, &|_| false).fields.into_iter().filter(is_whole);
            fields.filter(|field| field.distance <= 1 && has_key_word(field.local))
        };
        let is_counter =
            |field: Field<'_>| field.spread.values.kind(field.local) == Kind::Integer && field.spread.longest <= 4;
        !is_list_of(&self.node(root).name.local, &self.node(list).name.local)
            && keys(root).any(|field| field.spread.clash.is_none())
            && keys(list).next().is_some_and(is_counter)
    }
}
