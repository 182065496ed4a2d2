//! Columns that an engine's row cannot hold go on to `NAME__2`, `NAME__3`.

use std::collections::BTreeMap;

use crate::harness::xsd::{field, items, list, sequence};
use crate::harness::{Engine, Sandbox, on_each_engine};

/// `width` columns, each with a value of its own that is `length` long.
fn record(width: usize, length: usize) -> BTreeMap<String, String> {
    (0..width).map(|n| (format!("c{n}"), format!("{n:x>length$}"))).collect()
}

fn document(record: &BTreeMap<String, String>) -> String {
    items(&[&record.iter().map(|(name, value)| format!("<{name}>{value}</{name}>")).collect::<String>()])
}

fn parts(s: &Sandbox, table: &str) -> Vec<String> {
    s.tables().into_iter().filter(|name| name == table || name.starts_with(&format!("{table}__"))).collect()
}

/// The values of a load's one row, gathered from all parts of its table.
fn stored(s: &Sandbox, table: &str, load: u8) -> BTreeMap<String, String> {
    let of_part = |part: &String| {
        let columns = s.columns(part);
        let row = format!("_id = (select _id from {table} where _load_id = {load})");
        let cells = s.cells(&format!("select {} from {part} where {row}", columns.join(", "))).concat();
        columns.into_iter().zip(cells).filter_map(|(name, value)| Some((name, value?)))
    };
    parts(s, table).iter().flat_map(of_part).collect()
}

#[test]
fn full_row_of_sized_columns_spills_into_further_tables() {
    on_each_engine(|s| {
        let record = record(400, 60);
        s.write(
            "a.xsd",
            list(&sequence(&record.keys().map(|name| field(name, "string maxLength=60")).collect::<String>())),
        );
        s.write("a.xml", document(&record)).run("load a.xml --xsd a.xsd").succeeds();
        for table in ["stg_item", "item"] {
            assert_eq!(stored(s, table, 1), record);
            assert_eq!(parts(s, table).contains(&format!("{table}__2")), s.engine != Engine::Sqlite);
        }
    });
}

#[test]
fn table_grows_past_one_row_to_the_column_limit() {
    on_each_engine(|s| {
        let (narrow, wide) = (record(150, 23), record(1500, 23));
        s.write("a.xml", document(&narrow)).run("load a.xml").succeeds();
        s.write("b.xml", document(&wide)).run("load b.xml").succeeds();
        assert_eq!((stored(s, "item", 1), stored(s, "item", 2)), (narrow, wide));
    });
}

#[test]
fn columns_of_a_full_table_can_still_be_widened() {
    on_each_engine(|s| {
        for (load, length) in [(1, 5), (2, 60)] {
            let (record, kind) = (record(150, length), format!("string maxLength={length}"));
            s.write("a.xsd", list(&sequence(&record.keys().map(|name| field(name, &kind)).collect::<String>())));
            s.write("a.xml", document(&record)).run("load a.xml --xsd a.xsd").succeeds();
            assert_eq!(stored(s, "item", load), record);
        }
        assert_eq!(stored(s, "item", 1), record(150, 5));
    });
}
