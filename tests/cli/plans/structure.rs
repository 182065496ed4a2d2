//! The tables that a written plan makes: their indexes, foreign keys and width, and what may change in them.

use super::{item_feed, list, load, load_with, sorted};
use crate::harness::xsd::{items, list_of};
use crate::harness::{Engine, Sandbox, on_each_engine, sample};

fn referred_tables(s: &Sandbox, table: &str) -> Vec<String> {
    s.rows(&match s.engine {
        Engine::Sqlite => format!("select \"table\" from pragma_foreign_key_list('{table}')"),
        Engine::Postgres => {
            format!(
                "select confrelid::regclass from pg_constraint where conrelid = '{table}'::regclass and contype = 'f'"
            )
        }
        Engine::Mysql => format!(
            "select referenced_table_name from information_schema.referential_constraints
             where constraint_schema = database() and table_name = '{table}'"
        ),
    })
}

/// The sample feed, with hard deletes.
fn load_orders(s: &Sandbox, flags: &str) {
    s.with_samples().write("feed.toml", sample("samples/orders/feed.toml").replace("\"soft\"", "\"hard\""));
    s.run(&format!("load day1.xml day2.xml --feed feed.toml --xsd orders.xsd {flags}")).succeeds();
}

#[test]
fn keys_and_references_are_indexed_without_foreign_keys() {
    on_each_engine(|s| {
        load_orders(s, "");
        let wanted = [
            ("address", "_hash"),
            ("sales_order", "number"),
            ("sales_order", "bill_to_id"),
            ("order_line", "_parent_id"),
        ];
        for (table, column) in wanted {
            assert!(s.indexed_columns(table).contains(&column.to_owned()), "{table}.{column}");
            assert!(referred_tables(s, table).is_empty());
        }
    });
}

#[test]
fn foreign_keys_are_declared_on_request_and_do_not_hinder_deletes() {
    on_each_engine(|s| {
        load_orders(s, "--foreign-keys");
        assert_eq!(referred_tables(s, "order_line"), ["sales_order"]);
        assert_eq!(referred_tables(s, "sales_order"), ["address", "address"]);
        assert_eq!((s.count("sales_order"), s.count("order_line")), (3, 4));
    });
}

#[test]
fn dimension_takes_only_changes_that_keep_its_checksums() {
    on_each_engine(|s| {
        let with = |columns: &str| item_feed(s, &format!("mode = 'dimension'\ncolumns = {{ {columns} }}"));
        with("a = { path = '@a', type = 'varchar(3)' }, n = { path = '@n', type = 'integer' }");
        load(s, &list(&["a='x' n='1'"])).succeeds();
        let xml = list(&["a='x' n='1'", "a='long' n='1.5' b='y'"]);
        for refused in ["a = '@a'", "a = '@a', n = '@n'", "b = '@a', n = { path = '@n', type = 'integer' }"] {
            with(refused);
            load(s, &xml).exits(2).says("feed.toml:1").says("checksums of the dimension item");
        }
        with("a = '@a', b = '@b', n = { path = '@n', type = 'decimal(12,1)' }");
        load(s, &xml).succeeds().reports("tables.item.unchanged", 1);
        assert_eq!(sorted(s, "select a, b, n from item"), ["long|y|1.5", "x|NULL|1"]);
    });
}

#[test]
fn table_too_wide_for_one_row_is_merged_across_its_parts() {
    on_each_engine(|s| {
        let width = if s.engine == Engine::Sqlite { 2100 } else { 700 };
        let names: Vec<String> = (0..width).map(|index| format!("c{index}")).collect();
        let kind = if s.engine == Engine::Sqlite { "int" } else { "string maxLength=60" };
        s.write("list.xsd", list_of(&names.iter().map(|name| (name.as_str(), kind)).collect::<Vec<_>>()));
        item_feed(s, "mode = 'upsert'\nkey = 'c0'\ndelete_missing = 'hard'");
        let (last, flags) = (&names[width - 1], "--xsd list.xsd --max-columns 3000");
        let item = |key: u8, value: u8| format!("<c0>{key}</c0><{last}>{value}</{last}>");
        let first = load_with(s, &items(&[&item(1, 1), &item(2, 2), &item(3, 3)]), flags);
        // SQLite's row holds more columns than a written table may have.
        if s.engine == Engine::Sqlite {
            first.exits(2).says("the limit for a written table is 1600");
            return;
        }
        first.succeeds();
        let outcome = load_with(s, &items(&[&item(1, 1), &item(2, 9), &item(4, 4)]), flags);
        for count in ["inserted", "updated", "deleted", "unchanged"] {
            outcome.succeeds().reports(&format!("tables.item.{count}"), 1);
        }
        let part = s.main_tables().into_iter().find(|table| s.columns(table).contains(last)).unwrap();
        assert_ne!(part, "item");
        let joined = format!("select c0, {last} from {part} p left join item on item._id = p._id");
        assert_eq!(sorted(s, &joined), ["1|1", "2|9", "4|4"]);
    });
}

#[test]
fn unmapped_path_is_named_only_where_it_holds_data() {
    on_each_engine(|s| {
        item_feed(s, "columns = { from_city = 'from/place/@city', to_zone = 'to/place/@zone' }");
        let xml = "<list><item><from><place city='a'/></from><to><place zone='b' floor='2'/></to></item></list>";
        load(s, xml)
            .succeeds()
            .says("unmapped, and so not loaded: /list/item/to/place/@floor")
            .never_says("/from/")
            .never_says("@city");
    });
}
