//! Generated files load under `infer` in any order, and every value ends up under its right parent.

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{Engine, Sandbox, for_seeded_cases, on_each_engine};

#[derive(Debug, Clone)]
struct Node {
    name: &'static str,
    /// Says how its values are spelt.
    notation: u8,
    has_attribute: bool,
    children: Vec<Node>,
}

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    let node =
        |children: BoxedStrategy<Vec<Node>>, names: &'static [&'static str]| {
            (select(names), 0..8_u8, any::<bool>(), children)
                .prop_map(|(name, notation, has_attribute, children)| Node { name, notation, has_attribute, children })
        };
    // Names mostly keep to a level, or nearly everything would be recursive and nothing fold.
    let levels: [&[&str]; 4] = [&["v", "w", "x", "c"], &["e", "f", "v"], &["c", "d", "w"], &["a", "b", "g", "h", "e"]];
    levels.into_iter().fold(Just(Vec::new()).boxed(), |below, names| vec(node(below, names), 0..3).boxed())
}

/// Each value, with those on the elements around it.
type Values = Vec<(String, Vec<String>)>;

fn write(node: &Node, around: &[String], values: &mut Values) -> String {
    let mut around = around.to_vec();
    let mut next_value = |around: &[String]| {
        let number = 1000 + values.len();
        let value = match node.notation {
            0 => format!("t{number}"),
            1 => format!("{number}.5"),
            2 => format!("{number}-01-02"),
            _ => number.to_string(),
        };
        values.push((value.clone(), around.to_vec()));
        value
    };
    let attribute = node.has_attribute.then(|| next_value(&around));
    let text = if node.children.is_empty() && node.notation < 7 { next_value(&around) } else { String::new() };
    around.extend(attribute.clone());
    let children: String = node.children.iter().map(|child| write(child, &around, values)).collect();
    let attribute = attribute.map(|value| format!(" k='{value}'")).unwrap_or_default();
    format!("<{0}{attribute}>{text}{children}</{0}>", node.name)
}

struct Row {
    table: String,
    parent: Option<String>,
    parent_table: Option<String>,
    values: Vec<String>,
}

fn rows_by_id(s: &Sandbox) -> HashMap<String, Row> {
    let mut rows = HashMap::new();
    for table in s.main_tables() {
        let names: Vec<String> = s.declared(&table).into_iter().map(|(name, _)| name).collect();
        for cells in s.cells(&format!("select * from \"{table}\"")) {
            let cell = |wanted: &str| cells[names.iter().position(|name| name == wanted)?].clone();
            let data = names.iter().zip(&cells).filter(|(name, _)| !name.starts_with('_'));
            let values = data.filter_map(|(_, cell)| cell.clone()).collect();
            let row =
                Row { table: table.clone(), parent: cell("_parent_id"), parent_table: cell("_parent_table"), values };
            assert!(rows.insert(cell("_id").unwrap(), row).is_none());
        }
    }
    rows
}

fn check(s: &Sandbox, files: &[Vec<Node>], flags: &str) {
    let mut values = Values::new();
    for (index, children) in files.iter().enumerate() {
        let root = Node { name: "r", notation: 7, has_attribute: true, children: children.clone() };
        let command = if index % 3 == 1 { "stage" } else { "load" };
        s.write("a.xml", write(&root, &[], &mut values)).run(&format!("{command} a.xml --infer {flags}")).succeeds();
    }
    s.run("merge").succeeds();
    let rows = rows_by_id(s);
    let lineage = |id: &String| -> Vec<String> {
        std::iter::successors(Some(id.clone()), |id| rows[id].parent.clone()).collect()
    };
    // A column that is left behind has an earlier copy, higher up.
    let deepest = |value: &String| {
        let holders = rows.iter().filter(|(_, row)| row.values.contains(value));
        holders.map(|(id, _)| lineage(id)).max_by_key(Vec::len).unwrap_or_else(|| panic!("{value} is lost"))
    };
    for (value, around) in &values {
        let own = deepest(value);
        around.iter().for_each(|outer| assert!(own.contains(&deepest(outer)[0]), "{value} is not under {outer}"));
    }
    let mut parent_tables = HashMap::new();
    for (row, parent) in rows.values().filter_map(|row| Some((row, &rows[row.parent.as_ref()?].table))) {
        let named = row.parent_table.as_ref().unwrap_or_else(|| *parent_tables.entry(&row.table).or_insert(parent));
        assert_eq!(named, parent, "the parent of a row of {}", row.table);
    }
}

#[test]
fn no_file_is_refused_and_every_value_is_under_its_parent() {
    on_each_engine(|outer| {
        let cases = if outer.engine == Engine::Sqlite { 20 } else { 2 };
        for_seeded_cases(cases, vec(nodes(), 5), |mut files| {
            check(&Sandbox::new(outer.engine), &files, "");
            files.reverse();
            check(&Sandbox::new(outer.engine), &files, "--foreign-keys");
        });
    });
}
