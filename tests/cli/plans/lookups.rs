//! Columns that take their value from the matching row of another table.

use super::{generated_id, item_feed, list, load, load_with, sorted};
use crate::harness::{Sandbox, on_each_engine};

/// `unit` has `kg` as 1, `m` as 2, and `pc` twice.
fn with_units(s: &Sandbox, missing: &str) {
    s.sql(&format!("create table unit (id {}, code varchar(3) not null)", generated_id(s)));
    s.sql("insert into unit (code) values ('kg'), ('m'), ('pc'), ('pc')");
    let lookup = format!("lookup = 'unit', match = {{ code = '@unit' }}, value = 'id', missing = '{missing}'");
    item_feed(s, &format!("columns.no = '@no'\ncolumns.unit_id = {{ {lookup} }}"));
}

#[test]
fn miss_is_a_located_problem_and_null_is_no_miss() {
    on_each_engine(|s| {
        with_units(s, "error");
        let outcome = load(s, &list(&["no='1' unit='kg'", "no='2' unit='oz'", "no='3'"]));
        outcome.exits(1).finds(&["2 /list/item/@unit lookup"]).says("oz");
        assert_eq!(s.count("item"), 0);
        load(s, &list(&["no='1' unit='kg'", "no='3'"])).succeeds();
        assert_eq!(sorted(s, "select no, unit_id from item"), ["1|1", "3|NULL"]);
    });
}

#[test]
fn match_is_exact_on_case_accents_spaces_and_length() {
    on_each_engine(|s| {
        with_units(s, "null");
        load(s, &list(&["unit='m'", "unit='M'", "unit='ḿ'", "unit='m '", "unit='m   x'", r#"unit="'\""#])).succeeds();
        assert_eq!(s.rows("select unit_id from item order by _id"), ["2", "NULL", "NULL", "NULL", "NULL", "NULL"]);
    });
}

#[test]
fn several_matches_are_a_problem_even_where_none_would_not_be() {
    on_each_engine(|s| {
        with_units(s, "null");
        load(s, &list(&["unit='m'", "unit='pc'"])).exits(1).finds(&["2 /list/item/@unit lookup"]).says("several rows");
    });
}

#[test]
fn missing_row_is_inserted_once() {
    on_each_engine(|s| {
        with_units(s, "insert");
        load(s, &list(&["no='1' unit='oz'", "no='2' unit='oz'", "no='3' unit='KG'", "no='4' unit='kg'"])).succeeds();
        let joined = "select no, code from item join unit on unit.id = unit_id";
        assert_eq!(sorted(s, joined), ["1|oz", "2|oz", "3|KG", "4|kg"]);
        assert_eq!(s.count("unit"), 6);
    });
}

#[test]
fn refused_load_and_rejected_record_insert_nothing() {
    on_each_engine(|s| {
        with_units(s, "insert");
        load(s, &list(&["unit='oz'", "unit='furlong'"])).exits(1).reports("files.0.problems.0.line", 2);
        assert_eq!(s.count("unit"), 4);
        let lookup = "lookup = 'unit', match = { code = '@unit' }, value = 'id', missing = 'insert'";
        item_feed(s, &format!("columns.unit_id = {{ {lookup} }}\ncolumns.n = {{ path = '@n', type = 'integer' }}"));
        let xml = list(&["unit='oz' n='x'", "unit='lb' n='1'"]);
        load_with(s, &xml, "--on-error reject-record --record /list/item").exits(3);
        assert_eq!(s.rows("select code from unit where id > 4"), ["lb"]);
    });
}

#[test]
fn all_match_columns_must_agree_in_one_row() {
    on_each_engine(|s| {
        s.sql("create table size (system_name varchar(2), number integer, label varchar(2))");
        s.sql("insert into size values ('EU', 8, 'XS'), ('UK', 8, 'S'), ('UK', 10, 'M')");
        let keys = "{ system_name = '@system', number = '@size' }";
        item_feed(
            s,
            &format!("columns.label = {{ lookup = 'size', match = {keys}, value = 'label', missing = 'null' }}"),
        );
        load(s, &list(&["system='UK' size='08'", "system='EU' size='10'"])).succeeds();
        assert_eq!(s.rows("select label from item order by _id"), ["S", "NULL"]);
    });
}

#[test]
fn record_rejected_for_a_miss_loads_on_a_retry() {
    on_each_engine(|s| {
        with_units(s, "error");
        let (xml, flags) =
            (list(&["no='1' unit='kg'", "no='2' unit='oz'"]), "--on-error reject-record --record /list/item");
        load_with(s, &xml, flags).exits(3).reports("files.0.rejected_records", 1);
        s.run("rejects --json").succeeds().reports("rejects.0.ordinal", 2).says("oz");
        s.sql("insert into unit (code) values ('oz')");
        load_with(s, &xml, &format!("{flags} --retry-rejects")).succeeds();
        assert_eq!(sorted(s, "select no, unit_id from item"), ["1|1", "2|5"]);
    });
}
