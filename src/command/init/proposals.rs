//! Proposes the `[tables]` of a feed from the samples, each with the evidence for it.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::evidence::{has_key_word, is_key_name};
use super::tree::{PathTree, RowContent, SampleField};
use crate::problem::abbreviated_list;
use crate::read::infer::ValueKind;
use crate::read::model::IdentityConstraint;
use crate::shape::layout::{Namer, is_reserved_table};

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
    /// Whether elements with equal content are meant to share one row.
    pub is_shared: bool,
}

/// Which keys are proposed. A stricter policy is tried when a trial load shows that rows overwrite each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyPolicy {
    AllKeys,
    /// Lists become child tables of their document, since their keys may recur in other files.
    KeysWithinFiles,
    /// Every document is appended.
    NoKeys,
}

/// Elements with similar fields, which may share a table if their content recurs.
struct SharedGroup<'a> {
    nodes: Vec<usize>,
    fields: IndexMap<String, SampleField<'a>>,
}

#[derive(Clone, Copy)]
struct ParentProposal<'a> {
    table: &'a str,
    /// The depth of the parent's element.
    depth: usize,
}

struct Proposer<'a> {
    tree: &'a PathTree<'a>,
    key_policy: KeyPolicy,
    namer: Namer,
    /// The table of each node that is in a group.
    shared: IndexMap<usize, String>,
    proposals: Vec<Proposal>,
}

pub fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

pub fn propose(tree: &PathTree<'_>, key_policy: KeyPolicy) -> Vec<Proposal> {
    let mut proposer = Proposer {
        tree,
        key_policy,
        namer: Namer::new([].into_iter(), LONGEST_TABLE),
        shared: IndexMap::new(),
        proposals: Vec::new(),
    };
    groups(tree).into_iter().for_each(|group| proposer.group(&group));
    let record = tree.record();
    for &root in tree.evidence.roots.values().filter(|&&root| tree.has_table(root)) {
        let wraps_record = record.is_some_and(|record| tree.ancestors(record).skip(1).any(|ancestor| ancestor == root));
        proposer.root(root, !wraps_record);
    }
    proposer.proposals
}

/// Groups the elements that have at least two values and no nested tables, by the names of those values.
fn groups<'a>(tree: &PathTree<'a>) -> Vec<SharedGroup<'a>> {
    let mut groups: Vec<SharedGroup<'a>> = Vec::new();
    let is_single_child = |&node: &usize| tree.has_table(node) && !tree.repeats[node] && tree.node(node).depth > 1;
    for node in (0..tree.evidence.nodes.len()).filter(is_single_child) {
        let RowContent { fields, lists, undeclared, .. } = tree.row_content(node, &|_| false);
        let has_child_table = tree.node(node).children.values().any(|&child| tree.has_table(child));
        if fields.len() < 2 || !lists.is_empty() || !undeclared.is_empty() || has_child_table {
            continue;
        }
        let is_similar = |group: &&mut SharedGroup<'a>| {
            let common = fields.iter().filter(|field| group.fields.contains_key(&field.path)).count();
            common >= 2 && 5 * common >= 3 * (fields.len() + group.fields.len() - common)
        };
        let by_path = fields.iter().map(|field| (field.path.clone(), field.clone()));
        match groups.iter_mut().find(is_similar) {
            Some(group) => {
                group.nodes.push(node);
                group.fields.extend(by_path);
            }
            None => groups.push(SharedGroup { nodes: vec![node], fields: by_path.collect() }),
        }
    }
    groups
}

impl<'a> Proposer<'a> {
    fn name(&mut self, node: usize, preferred: Option<&str>) -> String {
        let node = self.tree.node(node);
        let layout = self.tree.layout;
        let local = layout.sql_name(&node.name);
        let parent = node.parent.map_or("xml".to_owned(), |parent| layout.sql_name(&self.tree.node(parent).name));
        let mut candidates: Vec<String> = preferred.map(str::to_owned).into_iter().collect();
        candidates.extend([local.clone(), format!("{parent}_{local}")]);
        candidates.retain(|candidate| !is_reserved_table(candidate));
        candidates.push(format!("xml_{local}"));
        self.namer.pick(&candidates)
    }

    /// Proposes a dimension table, or an upsert table if one of the values is clearly a key. Proposes nothing if the
    /// content rarely recurs.
    fn group(&mut self, group: &SharedGroup<'a>) {
        let tree = self.tree;
        let first = tree.node(group.nodes[0]);
        let nodes = || group.nodes.iter().map(|&node| tree.node(node));
        let count: u64 = nodes().map(|node| node.sampled).sum();
        let distinct = nodes().flat_map(|node| &node.contents).collect::<HashSet<_>>().len();
        // An element that occurs once per file is a header, even if its content never changes.
        let is_listed = group.nodes.iter().any(|&node| tree.ancestors(node).any(|ancestor| tree.repeats[ancestor]));
        let hardly_repeats = 4 * distinct as u64 > 3 * count;
        if hardly_repeats || (group.nodes.len() == 1 && !is_listed) {
            return;
        }
        let is_key = |field: &&SampleField<'_>| {
            let is_complete = field.profile.count == first.count && field.profile.longest <= MAX_KEY_BYTES;
            is_complete && field.profile.distinct() >= Some(distinct) && is_key_name(field.local, &first.name.local)
        };
        let key = if group.nodes.len() == 1 && self.key_policy == KeyPolicy::AllKeys {
            group.fields.values().find(is_key)
        } else {
            None
        };
        let words: HashSet<&str> = group.fields.values().flat_map(|field| field.column.split('_')).collect();
        let is_address = key.is_none() && ADDRESS_WORDS.iter().filter(|word| words.contains(*word)).count() >= 2;
        let names: IndexSet<String> = nodes().map(|node| tree.layout.sql_name(&node.name)).collect();
        let joint = names.into_iter().take(2).collect::<Vec<String>>().join("_");
        let name = self.name(group.nodes[0], Some(if is_address { "address" } else { &joint }));
        let (mut columns, key_columns) = columns(group.fields.values(), key.as_slice(), []);
        // An inferred type may change with the next file, which a dimension's checksums could not follow.
        if tree.infers && key.is_none() {
            for (_, source) in &mut columns {
                *source = format!("{{ path = {source}, type = \"text\" }}");
            }
        }
        let elements =
            abbreviated_list(nodes().map(|node| format!("<{}>", node.name.local)).collect::<IndexSet<String>>());
        let sets =
            if distinct == 1 { "the same values".to_owned() } else { format!("{distinct} distinct sets of values") };
        let seen = format!("{count} occurrences of {elements} hold {sets}");
        let paths: Vec<toml::Value> = group.nodes.iter().map(|&node| tree.path(node).into()).collect();
        let from = if let [only] = paths.as_slice() { only.to_string() } else { toml::Value::from(paths).to_string() };
        let mut keys = vec![("from", from)];
        let evidence = match key {
            Some(key) => {
                keys.extend([("mode", toml_string("upsert")), ("key", toml::Value::from(key_columns).to_string())]);
                format!("Key: {seen}, and {} tells them apart.", key.path)
            }
            None => {
                keys.push(("mode", toml_string("dimension")));
                format!("Dimension: {seen}, and have no key.")
            }
        };
        self.shared.extend(group.nodes.iter().map(|&node| (node, name.clone())));
        self.proposals.push(Proposal { name, evidence: vec![evidence], keys, columns, is_shared: true });
    }

    /// A root that only wraps its records passes its attributes down to them, and gets a table only if it has other
    /// content.
    fn root(&mut self, root: usize, is_record: bool) {
        let row_content = self.tree.row_content(root, &|node| self.shared.contains_key(&node));
        if is_record || self.key_policy != KeyPolicy::AllKeys {
            return self.table(root, row_content, None);
        }
        let (attributes, rest): (Vec<SampleField<'a>>, Vec<SampleField<'a>>) =
            row_content.fields.iter().cloned().partition(|field| field.path.starts_with('@'));
        let lists = row_content.lists.clone();
        if !rest.is_empty() || !row_content.groups.is_empty() || !row_content.undeclared.is_empty() {
            self.table(root, RowContent { lists: Vec::new(), ..row_content }, None);
        }
        for list in lists {
            let mut row_content = self.tree.row_content(list, &|node| self.shared.contains_key(&node));
            let up = "../".repeat(self.tree.node(list).depth - 1);
            for field in &attributes {
                row_content.fields.push(SampleField { path: format!("{up}{}", field.path), ..field.clone() });
            }
            self.table(list, row_content, None);
        }
    }

    /// A key of the XSD whose fields every row has, and that is unique within the ancestor at the depth `within`.
    fn declared_key<'f>(
        &self,
        node: usize,
        row: &'f [SampleField<'a>],
        within: usize,
    ) -> Option<(&'a IdentityConstraint, Vec<&'f SampleField<'a>>)> {
        let is_usable = |field: &&SampleField<'_>| {
            field.profile.count == self.tree.node(node).count && field.profile.longest <= MAX_KEY_BYTES
        };
        let keys = self.tree.xsd_keys[node].iter().filter(|key| key.scope_depth <= within);
        let mut usable = keys.filter_map(|key| Some((key.constraint, key.fields(row)?)));
        usable.find(|(_, fields)| self.key_policy != KeyPolicy::NoKeys && fields.iter().all(is_usable))
    }

    fn table(&mut self, index: usize, row_content: RowContent<'a>, parent: Option<ParentProposal<'_>>) {
        let tree = self.tree;
        let node = tree.node(index);
        let name = self.name(index, None);
        // A key must be unique within its parent, or else within its file. A root's key must be unique across files.
        let within = parent.map_or(node.depth.min(2) - 1, |parent| parent.depth);
        let is_key = |field: &&SampleField<'_>| {
            let is_unique = field.profile.distinct().is_some()
                && field.profile.duplicate_depth.is_none_or(|shared| shared < within);
            // Amounts, times and free text can be unique in a few samples by chance.
            let is_code = field.profile.values.kind(field.local) == ValueKind::Text
                && !field.profile.has_spaces
                && field.path != ".";
            let is_plausible = match parent {
                Some(_) => node.repeats && has_key_word(field.local),
                None => has_key_word(field.local) || (node.repeats && is_code),
            };
            is_unique
                && is_plausible
                && self.key_policy != KeyPolicy::NoKeys
                && field.profile.count == node.count
                && field.profile.longest <= MAX_KEY_BYTES
                && !field.path.starts_with("..")
        };
        let mut candidates: Vec<&SampleField<'_>> = row_content.fields.iter().filter(is_key).collect();
        candidates.sort_by_key(|field| {
            (field.distance, !is_key_name(field.local, &node.name.local), !has_key_word(field.local))
        });
        let declared = self.declared_key(index, &row_content.fields, within);
        let key_fields = declared.as_ref().map_or(&candidates[..candidates.len().min(1)], |(_, fields)| fields);
        let references = row_content.groups.iter().map(|group| {
            let table = toml_string(&self.shared[&group.node]);
            (group.column.clone(), format!("{{ ref = {table}, at = {} }}", toml_string(&group.path)))
        });
        let undeclared =
            row_content.undeclared.iter().map(|(column, expression)| (column.clone(), toml_string(expression)));
        let (mut columns, key) = columns(row_content.fields.iter(), key_fields, references.chain(undeclared));
        if columns.is_empty() {
            columns.push(("file_name".to_owned(), "{ meta = \"file_name\" }".to_owned()));
        }
        let mut keys = vec![("from", toml_string(&tree.path(index)))];
        keys.extend(parent.map(|parent| ("parent", toml_string(parent.table))));
        if !key.is_empty() && parent.is_none() {
            keys.push(("mode", toml_string("upsert")));
        }
        keys.extend((!key.is_empty()).then(|| ("key", toml::Value::from(key).to_string())));
        let scope = match (parent, within) {
            (Some(parent), _) => format!("within each {}", parent.table),
            (None, 0) => "among the files".to_owned(),
            _ => "within each file".to_owned(),
        };
        let seen = format!("the {} <{}> seen", node.count, node.name.local);
        let mut evidence = vec![match (&declared, candidates.first(), parent) {
            (Some((constraint, fields)), ..) => {
                let paths = abbreviated_list(fields.iter().map(|field| &field.path));
                format!("Key: {paths}, by {constraint} of the XSD, which makes it unique {scope}.")
            }
            (_, Some(key), _) => {
                let caveat = if key.profile.is_partial { ", as far as memory let them be compared" } else { "" };
                format!("Key: {} is never NULL in {seen}, and is unique {scope}{caveat}.", key.path)
            }
            (_, None, Some(_)) => format!("No key was found in {seen}, so rows are paired by position."),
            (_, None, None) => format!("No key was found in {seen}, so rows are appended."),
        }];
        let recurs = matches!(key_fields, [key] if key.profile.duplicate_depth == Some(0));
        if recurs && parent.is_none() {
            evidence.push(
                "Some rows come again, unchanged, in another sample. A changed one replaces the earlier.".to_owned(),
            );
        } else if recurs && within == 1 && self.key_policy == KeyPolicy::KeysWithinFiles {
            evidence.push("It comes again in other samples. If a later row is to replace the earlier one,".to_owned());
            evidence.push("write mode = \"upsert\" in place of parent.".to_owned());
        }
        if declared.is_none() && candidates.len() > 1 {
            evidence.push(format!(
                "The same holds for {}.",
                abbreviated_list(candidates[1..].iter().map(|field| &field.path))
            ));
        }
        self.proposals.push(Proposal { name: name.clone(), evidence, keys, columns, is_shared: false });
        for list in row_content.lists {
            let row_content = tree.row_content(list, &|node| self.shared.contains_key(&node));
            self.table(list, row_content, Some(ParentProposal { table: &name, depth: node.depth }));
        }
    }
}

/// Returns each column's name and source, and the column names of `key`.
fn columns<'f>(
    fields: impl Iterator<Item = &'f SampleField<'f>>,
    key: &[&SampleField<'_>],
    others: impl IntoIterator<Item = (String, String)>,
) -> (Vec<(String, String)>, Vec<String>) {
    let mut namer = Namer::for_columns([].into_iter());
    let field_columns = fields.map(|field| (field.column.clone(), toml_string(&field.path)));
    let columns: Vec<(String, String)> =
        field_columns.chain(others).map(|(name, source)| (namer.pick(&[name]), source)).collect();
    let key = key
        .iter()
        .filter_map(|key| columns.iter().find(|(_, source)| *source == toml_string(&key.path)))
        .map(|(name, _)| name.clone())
        .collect();
    (columns, key)
}
