//! The `[tables]` that the samples suggest, each with its evidence.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::evidence::{has_key_word, is_key_name};
use super::tree::{Field, Holdings, Tree};
use crate::problem::some_of;
use crate::read::infer::Kind;
use crate::shape::layout::{Namer, is_reserved_table, snake};

/// Leaves room for `_history`.
const LONGEST_TABLE: usize = 55;
const MAX_KEY_BYTES: usize = 200;
const ADDRESS_WORDS: [&str; 6] = ["street", "city", "town", "zip", "postal", "postcode"];

pub struct Proposal {
    pub name: String,
    pub evidence: Vec<String>,
    /// Each key of the section, and its value in TOML.
    pub keys: Vec<(&'static str, String)>,
    pub columns: Vec<(String, String)>,
    /// Several elements with the same content are meant to give one row.
    pub is_shared: bool,
}

/// What is given up, once a trial has shown that rows overwrite each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caution {
    None,
    /// A list whose key comes again in another sample is the child of its document.
    KeysWithinFiles,
    /// Every document is appended.
    NoKeys,
}

/// Elements of one shape whose content recurs.
struct Group<'a> {
    nodes: Vec<usize>,
    fields: IndexMap<String, Field<'a>>,
}

struct Proposer<'a> {
    tree: &'a Tree<'a>,
    caution: Caution,
    namer: Namer,
    /// The table of each node that is in a group.
    shared: IndexMap<usize, String>,
    proposals: Vec<Proposal>,
}

pub fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

pub fn propose(tree: &Tree<'_>, caution: Caution) -> Vec<Proposal> {
    let mut proposer = Proposer {
        tree,
        caution,
        namer: Namer::new([].into_iter(), LONGEST_TABLE),
        shared: IndexMap::new(),
        proposals: Vec::new(),
    };
    groups(tree).into_iter().for_each(|group| proposer.group(&group));
    let record = tree.record();
    for &root in tree.evidence.roots.values().filter(|&&root| tree.has_table(root)) {
        proposer
            .root(root, record.is_none_or(|record| record == root || !tree.lineage(record).any(|above| above == root)));
    }
    proposer.proposals
}

/// The elements that hold two values or more and nothing deeper, sorted by the names of those values.
fn groups<'a>(tree: &Tree<'a>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    for node in (0..tree.evidence.nodes.len())
        .filter(|&node| tree.has_table(node) && !tree.repeats[node] && tree.node(node).depth > 1)
    {
        let Holdings { fields, lists, undeclared, .. } = tree.holdings(node, &|_| false);
        if fields.len() < 2
            || !lists.is_empty()
            || !undeclared.is_empty()
            || tree.node(node).children.values().any(|&child| tree.has_table(child))
        {
            continue;
        }
        let is_alike = |group: &&mut Group<'a>| {
            let common = fields.iter().filter(|field| group.fields.contains_key(&field.path)).count();
            common >= 2 && 5 * common >= 3 * (fields.len() + group.fields.len() - common)
        };
        let own = fields.iter().map(|field| (field.path.clone(), field.clone()));
        match groups.iter_mut().find(is_alike) {
            Some(group) => {
                group.nodes.push(node);
                group.fields.extend(own);
            }
            None => groups.push(Group { nodes: vec![node], fields: own.collect() }),
        }
    }
    groups
}

impl<'a> Proposer<'a> {
    fn name(&mut self, node: usize, wish: Option<&str>) -> String {
        let (own, above) = (snake(&self.tree.node(node).name.local), self.tree.node(node).parent);
        let qualified =
            format!("{}_{own}", above.map_or("xml".to_owned(), |above| snake(&self.tree.node(above).name.local)));
        let mut wishes: Vec<String> = wish.map(str::to_owned).into_iter().chain([own.clone(), qualified]).collect();
        wishes.retain(|wish| !is_reserved_table(wish));
        wishes.push(format!("xml_{own}"));
        self.namer.pick(&wishes)
    }

    /// Proposes a dimension, or an upsert if one of the values is plainly a key, unless the content hardly recurs.
    fn group(&mut self, group: &Group<'a>) {
        let (tree, first) = (self.tree, self.tree.node(group.nodes[0]));
        let nodes = || group.nodes.iter().map(|&node| tree.node(node));
        let (count, distinct) = (
            nodes().map(|node| node.sampled).sum::<u64>(),
            nodes().flat_map(|node| &node.contents).collect::<HashSet<_>>().len(),
        );
        // An element that each file has once is the file's header, however often it stays the same.
        let is_listed = group.nodes.iter().any(|&node| tree.lineage(node).any(|above| tree.repeats[above]));
        let hardly_repeats = 4 * distinct as u64 > 3 * count;
        if hardly_repeats || (group.nodes.len() == 1 && !is_listed) {
            return;
        }
        let tells_apart = |field: &&Field<'_>| {
            let is_whole = field.spread.count == first.count && field.spread.longest <= MAX_KEY_BYTES;
            is_whole && field.spread.distinct() >= Some(distinct) && is_key_name(field.local, &first.name.local)
        };
        let key =
            group.fields.values().find(tells_apart).filter(|_| group.nodes.len() == 1 && self.caution == Caution::None);
        let words: HashSet<&str> = group.fields.values().flat_map(|field| field.column.split('_')).collect();
        let is_address = key.is_none() && ADDRESS_WORDS.iter().filter(|word| words.contains(*word)).count() >= 2;
        let names: indexmap::IndexSet<String> = nodes().map(|node| snake(&node.name.local)).collect();
        let joint = names.into_iter().take(2).collect::<Vec<String>>().join("_");
        let name = self.name(group.nodes[0], Some(if is_address { "address" } else { &joint }));
        let (mut columns, key_column) = columns(group.fields.values(), key, []);
        // An inferred type may change with the next file, which a dimension's checksums could not follow.
        for (_, source) in columns.iter_mut().filter(|_| tree.infers && key.is_none()) {
            *source = format!("{{ path = {source}, type = \"text\" }}");
        }
        let elements =
            some_of(nodes().map(|node| format!("<{}>", node.name.local)).collect::<indexmap::IndexSet<String>>());
        let sets =
            if distinct == 1 { "the same values".to_owned() } else { format!("{distinct} distinct sets of values") };
        let seen = format!("{count} occurrences of {elements} hold {sets}");
        let paths: Vec<toml::Value> = group.nodes.iter().map(|&node| tree.path(node).into()).collect();
        let mut keys = vec![(
            "from",
            if let [only] = paths.as_slice() { only.to_string() } else { toml::Value::from(paths).to_string() },
        )];
        let evidence = match key.zip(key_column) {
            Some((key, column)) => {
                keys.extend([("mode", string("upsert")), ("key", format!("[{}]", string(&column)))]);
                format!("Key: {seen}, and {} tells them apart.", key.path)
            }
            None => {
                keys.push(("mode", string("dimension")));
                format!("Dimension: {seen}, and have no key.")
            }
        };
        self.shared.extend(group.nodes.iter().map(|&node| (node, name.clone())));
        self.proposals.push(Proposal { name, evidence: vec![evidence], keys, columns, is_shared: true });
    }

    /// A root that only wraps its records passes its attributes down to them, and needs no table unless it holds more.
    fn root(&mut self, root: usize, is_record: bool) {
        let holdings = self.tree.holdings(root, &|node| self.shared.contains_key(&node));
        if is_record || self.caution != Caution::None {
            return self.table(root, holdings, None);
        }
        let (attributes, rest): (Vec<Field<'a>>, Vec<Field<'a>>) =
            holdings.fields.iter().cloned().partition(|field| field.path.starts_with('@'));
        let lists = holdings.lists.clone();
        if !rest.is_empty() || !holdings.groups.is_empty() || !holdings.undeclared.is_empty() {
            self.table(root, Holdings { lists: Vec::new(), ..holdings }, None);
        }
        for list in lists {
            let mut holdings = self.tree.holdings(list, &|node| self.shared.contains_key(&node));
            let up = "../".repeat(self.tree.node(list).depth - 1);
            holdings
                .fields
                .extend(attributes.iter().map(|field| Field { path: format!("{up}{}", field.path), ..field.clone() }));
            self.table(list, holdings, None);
        }
    }

    /// `parent` is the name of the parent's table, and the depth of its element.
    fn table(&mut self, index: usize, holdings: Holdings<'a>, parent: Option<(&str, usize)>) {
        let (tree, node, name) = (self.tree, self.tree.node(index), self.name(index, None));
        // A key is unique within its parent, or else within its file; a root's among the files.
        let within = parent.map_or(node.depth.min(2) - 1, |(_, depth)| depth);
        let is_key = |field: &&Field<'_>| {
            let is_unique =
                field.spread.distinct().is_some() && field.spread.clash.is_none_or(|shared| shared < within);
            // An amount, a time or a remark that differs in a few samples tells nothing.
            let is_code =
                field.spread.values.kind(field.local) == Kind::Text && !field.spread.has_spaces && field.path != ".";
            let is_telling = match parent {
                Some(_) => node.repeats && has_key_word(field.local),
                None => has_key_word(field.local) || (node.repeats && is_code),
            };
            is_unique
                && is_telling
                && self.caution != Caution::NoKeys
                && field.spread.count == node.count
                && field.spread.longest <= MAX_KEY_BYTES
                && !field.path.starts_with("..")
        };
        let mut candidates: Vec<&Field<'_>> = holdings.fields.iter().filter(is_key).collect();
        candidates.sort_by_key(|field| {
            (field.distance, !is_key_name(field.local, &node.name.local), !has_key_word(field.local))
        });
        let references = holdings.groups.iter().map(|(node, at, column)| {
            (column.clone(), format!("{{ ref = {}, at = {} }}", string(&self.shared[node]), string(at)))
        });
        let undeclared = holdings.undeclared.iter().map(|(column, expression)| (column.clone(), string(expression)));
        let (mut columns, key) =
            columns(holdings.fields.iter(), candidates.first().copied(), references.chain(undeclared));
        if columns.is_empty() {
            columns.push(("file_name".to_owned(), "{ meta = \"file_name\" }".to_owned()));
        }
        let mut keys = vec![("from", string(&tree.path(index)))];
        keys.extend(parent.map(|(parent, _)| ("parent", string(parent))));
        keys.extend(key.as_ref().filter(|_| parent.is_none()).map(|_| ("mode", string("upsert"))));
        keys.extend(key.map(|key| ("key", format!("[{}]", string(&key)))));
        let reach = match (parent, within) {
            (Some((parent, _)), _) => format!("within each {parent}"),
            (None, 0) => "among the files".to_owned(),
            _ => "within each file".to_owned(),
        };
        let mut evidence = vec![match (candidates.first(), parent) {
            (Some(key), _) => {
                let caveat = if key.spread.is_partial { ", as far as memory let them be compared" } else { "" };
                format!(
                    "Key: {} is never NULL in the {} <{}> seen, and is unique {reach}{caveat}.",
                    key.path, node.count, node.name.local
                )
            }
            (None, Some(_)) => format!(
                "No key was found in the {} <{}> seen, so rows are paired by position.",
                node.count, node.name.local
            ),
            (None, None) => {
                format!("No key was found in the {} <{}> seen, so rows are appended.", node.count, node.name.local)
            }
        }];
        let recurs = candidates.first().is_some_and(|key| key.spread.clash == Some(0));
        if recurs && parent.is_none() {
            evidence.push(
                "Some rows come again, unchanged, in another sample. A changed one replaces the earlier.".to_owned(),
            );
        } else if recurs && within == 1 && self.caution == Caution::KeysWithinFiles {
            evidence.push("It comes again in other samples. If a later row is to replace the earlier one,".to_owned());
            evidence.push("write mode = \"upsert\" in place of parent.".to_owned());
        }
        evidence.extend(
            (candidates.len() > 1)
                .then(|| format!("The same holds for {}.", some_of(candidates[1..].iter().map(|field| &field.path)))),
        );
        self.proposals.push(Proposal { name: name.clone(), evidence, keys, columns, is_shared: false });
        for list in holdings.lists {
            let holdings = tree.holdings(list, &|node| self.shared.contains_key(&node));
            self.table(list, holdings, Some((&name, node.depth)));
        }
    }
}

/// Each column's name and source, and the name that `key` gets.
fn columns<'f>(
    fields: impl Iterator<Item = &'f Field<'f>>,
    key: Option<&Field<'_>>,
    others: impl IntoIterator<Item = (String, String)>,
) -> (Vec<(String, String)>, Option<String>) {
    let mut namer = Namer::for_columns([].into_iter());
    let own = fields.map(|field| (field.column.clone(), string(&field.path)));
    let columns: Vec<(String, String)> =
        own.chain(others).map(|(name, source)| (namer.pick(&[name]), source)).collect();
    let key = key
        .and_then(|key| columns.iter().find(|(_, source)| *source == string(&key.path)))
        .map(|(name, _)| name.clone());
    (columns, key)
}
