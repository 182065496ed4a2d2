//! The tables of a folder of Parquet, in a form that does not depend on their ids.

use std::collections::{BTreeMap, HashMap};

use crate::harness::Sandbox;
use crate::parquet::{names_in, rows};

/// Each table after those that it points at, with its columns that hold ids and the tables that those are of.
const LINKS: [(&str, &[(&str, &str)]); 6] = [
    ("city", &[]),
    ("maker", &[]),
    ("item", &[("city_id", "city"), ("maker_id", "maker")]),
    ("item_history", &[("city_id", "city"), ("maker_id", "maker")]),
    ("part", &[("_parent_id", "item")]),
    ("tag", &[("_parent_id", "part")]),
];

/// The sorted rows of each table that has any. An id is replaced by the row that it names, and a load by its file.
pub fn linked_tables(s: &Sandbox, folder: &str) -> BTreeMap<&'static str, Vec<String>> {
    let present = names_in(s, folder);
    let read = |table: &str| match present.iter().any(|name| name == table) {
        true => rows(s, &format!("{folder}/{table}")),
        false => Vec::new(),
    };
    let files =
        read("_files").into_iter().filter_map(|file| Some((file.get("load_id")?.clone(), file["name"].clone())));
    let files: HashMap<String, String> = files.collect();
    let mut by_id = HashMap::<(&str, String), String>::new();
    let mut tables = BTreeMap::<&str, Vec<String>>::new();
    for (table, links) in LINKS {
        for mut row in read(table) {
            let id = row.remove("_id").unwrap();
            for (name, value) in &mut row {
                if let Some((_, target)) = links.iter().find(|(column, _)| column == name) {
                    *value = by_id.get(&(target, value.clone())).expect("a row for each link").clone();
                } else if name == "_load_id" {
                    *value = files[value].clone();
                } else if ["_deleted_at", "_valid_from", "_valid_to"].contains(&name.as_str()) {
                    *value = "set".to_owned();
                }
            }
            // The checksum of an item covers ids, and a database keeps none for an `append` table.
            row.retain(|name, _| name != "_hash" || table != "item");
            let text = format!("{row:?}").replace(['"', '\\'], "");
            assert!(by_id.insert((table, id), text.clone()).is_none() || table == "item_history");
            tables.entry(table).or_default().push(text);
        }
    }
    for reject in read("_rejects") {
        let text = format!("{} {} {}", files[&reject["load_id"]], reject["ordinal"], reject["reason"]);
        tables.entry("_rejects").or_default().push(text);
    }
    tables.values_mut().for_each(|rows| rows.sort());
    tables
}
