//! Decides which uses of an element name share a table under `infer`. A *use* is the name under one parent name.

use std::collections::HashSet;

use heck::ToSnakeCase;
use indexmap::IndexMap;

use super::shapes::{ElementShape, ShapeKey, TableGroup};
use super::{InferenceRules, Shapes};
use crate::read::model::Name;

const IRREGULAR_PLURALS: [(&str, &str); 6] = [
    ("child", "children"),
    ("person", "people"),
    ("index", "indices"),
    ("criterion", "criteria"),
    ("medium", "media"),
    ("sis", "ses"),
];

/// Whether `parent` is the plural of `child`, or `child` followed by `List`. Both are local names.
pub(super) fn is_list_of(parent: &str, child: &str) -> bool {
    let parent = parent.to_snake_case();
    let child = child.to_snake_case();
    let regular = [("", "s"), ("", "es"), ("y", "ies"), ("", "_list"), ("", "list")];
    regular.into_iter().chain(IRREGULAR_PLURALS).any(|(singular, plural)| {
        child.strip_suffix(singular).is_some_and(|stem| parent.strip_suffix(plural) == Some(stem))
    })
}

/// What an element is made of.
#[derive(PartialEq, Eq, Hash)]
enum Feature<'a> {
    Text,
    Attribute(&'a Name),
    Child(&'a Name),
}

fn features(shape: &ElementShape) -> HashSet<Feature<'_>> {
    let attributes = shape.attributes.iter().map(Feature::Attribute);
    attributes.chain(shape.children.keys().map(Feature::Child)).chain(shape.has_text.then_some(Feature::Text)).collect()
}

/// Whether two sets of these sizes, with `common` features in both, mostly agree. An empty set agrees with any.
fn mostly_agree(common: usize, sizes: [usize; 2]) -> bool {
    let smaller = sizes[0].min(sizes[1]);
    smaller == 0 || (2 * common > smaller && 3 * common >= sizes[0].max(sizes[1]))
}

struct NameUse<'a> {
    /// The index of the use's shape.
    shape: usize,
    parent: Option<&'a Name>,
    repeats: bool,
    is_in_prose: bool,
    features: HashSet<Feature<'a>>,
    table: Option<&'a TableGroup>,
}

impl NameUse<'_> {
    fn agrees_with(&self, other: &Self) -> bool {
        mostly_agree(self.features.intersection(&other.features).count(), [self.features.len(), other.features.len()])
    }
}

impl Shapes {
    /// Gives a table group to each use that needs a table and has none yet.
    pub(super) fn assign_tables(&mut self, rules: &InferenceRules) {
        let mut by_name: IndexMap<&Name, Vec<NameUse<'_>>> = IndexMap::new();
        let reachable = self.reachable(rules);
        for (&index, reach) in &reachable.shapes {
            let Some((key, shape)) = self.shapes.get_index(index) else { continue };
            let holds_rows = reachable.rows_in_prose.get(&index).is_some_and(|rows| !rows.is_empty());
            if reach.parent.is_none() || reach.repeats || shape.is_complex() || holds_rows {
                let is_in_prose = *key == ShapeKey::in_prose(&key.name, rules);
                by_name.entry(&key.name).or_default().push(NameUse {
                    shape: index,
                    parent: reach.parent,
                    repeats: reach.repeats && !is_in_prose,
                    is_in_prose,
                    features: features(shape),
                    table: shape.table.as_ref(),
                });
            }
        }
        let assigned: Vec<(usize, TableGroup)> = by_name.into_values().flat_map(assign).collect();
        for (index, table) in assigned {
            self.shapes[index].table = Some(table);
        }
    }
}

/// Returns the shape and the table group of each use of one name.
fn assign(uses: Vec<NameUse<'_>>) -> Vec<(usize, TableGroup)> {
    let is_new_name = uses.iter().all(|name_use| name_use.table.is_none());
    let clusters = clusters(uses);
    let main = if is_new_name { main_cluster(&clusters) } else { None };
    let mut assigned = Vec::new();
    for (index, cluster) in clusters.iter().enumerate() {
        let is_main = main == Some(index) || cluster[0].table == Some(&TableGroup::Main);
        // Only the main table is shared, since a table that is named after one parent must not hold another's rows.
        let table_of = |name_use: &NameUse<'_>| match (name_use.table, name_use.parent) {
            (Some(table), _) => table.clone(),
            (None, Some(parent)) if !is_main => TableGroup::Under(parent.clone()),
            (None, _) => TableGroup::Main,
        };
        let with_table = cluster.iter().find(|name_use| name_use.repeats).unwrap_or(&cluster[0]);
        for name_use in cluster {
            let follows_others = name_use.is_in_prose && name_use.table.is_none();
            assigned.push((name_use.shape, table_of(if follows_others { with_table } else { name_use })));
        }
    }
    assigned
}

/// Groups the uses that have a table by that table. Each other use joins the first cluster with a use that agrees.
fn clusters(mut uses: Vec<NameUse<'_>>) -> Vec<Vec<NameUse<'_>>> {
    // A use with no features comes last, since it would otherwise join unlike uses together.
    uses.sort_by_key(|name_use| {
        (
            name_use.table != Some(&TableGroup::Main),
            name_use.table.is_none(),
            name_use.is_in_prose,
            name_use.features.is_empty(),
        )
    });
    let mut clusters: Vec<Vec<NameUse<'_>>> = Vec::new();
    for name_use in uses {
        let fits = |cluster: &Vec<NameUse<'_>>| match name_use.table {
            Some(_) => cluster[0].table == name_use.table,
            None => cluster.iter().any(|member| member.agrees_with(&name_use)),
        };
        // An element within prose has rows only because its name has a table, so it never starts another.
        let has_table =
            |cluster: &Vec<NameUse<'_>>| name_use.is_in_prose && cluster.iter().any(|member| member.repeats);
        match clusters.iter().position(fits).or_else(|| clusters.iter().position(has_table)) {
            Some(cluster) => clusters[cluster].push(name_use),
            None => clusters.push(vec![name_use]),
        }
    }
    clusters
}

/// The cluster that gets the plain name: a root's, or else the one with most of the uses that are sure to have a main
/// table.
fn main_cluster(clusters: &[Vec<NameUse<'_>>]) -> Option<usize> {
    let uses = || clusters.iter().flatten();
    let any_repeats = uses().any(|name_use| name_use.repeats);
    let counts = |name_use: &&NameUse<'_>| name_use.repeats || !any_repeats;
    let total = uses().filter(counts).count();
    let of_root = clusters.iter().position(|cluster| cluster.iter().any(|name_use| name_use.parent.is_none()));
    of_root.or_else(|| clusters.iter().position(|cluster| 2 * cluster.iter().filter(counts).count() > total))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_is_named_as_the_plural_of_its_child() {
        for (parent, child) in [
            ("orders", "order"),
            ("Addresses", "Address"),
            ("entries", "entry"),
            ("AuthorList", "Author"),
            ("mesh-heading-list", "mesh-heading"),
            ("people", "person"),
            ("diagnoses", "diagnosis"),
        ] {
            assert!(is_list_of(parent, child), "{parent}");
        }
        for (parent, child) in [("order", "order"), ("orders", "total"), ("status", "state"), ("list", "item")] {
            assert!(!is_list_of(parent, child), "{parent}");
        }
    }

    #[test]
    fn uses_agree_if_most_of_the_smaller_is_a_fair_part_of_the_larger() {
        for (common, sizes, agree) in
            [(1, [1, 2], true), (0, [0, 9], true), (1, [2, 2], false), (2, [2, 7], false), (4, [5, 12], true)]
        {
            assert_eq!(mostly_agree(common, sizes), agree, "{common} of {sizes:?}");
        }
    }
}
