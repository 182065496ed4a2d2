//! A retry that leaves nothing set aside gives the tables of a load that had no rejects.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{generated_id, item_feed, list, load, load_with, sorted};
use crate::harness::{Engine, Sandbox, for_seeded_cases, on_each_engine};

/// The id of the unit that a record waits for: the first retry brings unit 1, and the second unit 2.
type Unit = Option<u8>;

#[derive(Debug, Clone)]
struct Order {
    code: u8,
    day: u8,
    unit: Unit,
    lines: Vec<(u8, Unit)>,
}

const UNIT: &str = "columns.unit_id = { lookup = 'unit', match = { id = '@unit' }, value = 'id' }";

/// The keys of each table of orders, those of its lines, and whether the user has made the two.
const TABLES: [(&str, &str, bool); 6] = [
    ("mode = 'upsert'\nkey = 'code'\ndelete_missing = 'hard'", "", false),
    ("mode = 'upsert'\nkey = 'code'\ndelete_missing = 'hard'\nwatermark = 'day'\nlookback = 1", "key = 'n'", false),
    ("watermark = 'day'\nlookback = 1\ndelete_missing = 'hard'", "", false),
    ("", "", false),
    ("mode = 'upsert'\nkey = 'code'\ndelete_missing = 'hard'", "", true),
    ("mode = 'upsert'\nkey = 'code'\ndelete_missing = 'hard'\nchunk_rows = 2", "key = 'n'", false),
];

#[test]
fn retried_orders_give_the_tables_of_a_clean_load() {
    check("/orders/order");
}

#[test]
fn retried_lines_give_the_tables_of_a_clean_load() {
    check("/orders/order/line");
}

fn check(record: &str) {
    on_each_engine(|outer| {
        let file = || {
            let unit = || select(&[None, None, None, Some(1), Some(2)][..]);
            let order = (0..5_u8, 1..5_u8, unit(), vec((0..4_u8, unit()), 0..4))
                .prop_map(|(code, day, unit, lines)| Order { code, day, unit, lines });
            vec(order, 2..6)
        };
        let cases = if outer.engine == Engine::Sqlite { 5 } else { 1 };
        for_seeded_cases(cases, (file(), file()), |(first, second)| {
            let [clean, retried] = [(); 2].map(|()| {
                let s = Sandbox::new(outer.engine);
                set_up(&s, record);
                s.write("1.xml", xml(&first, record, false)).write("2.xml", xml(&second, record, true));
                s.run("load 1.xml --feed feed.toml").succeeds();
                s
            });
            let command = "load 2.xml --feed feed.toml --allow-mass-delete";
            clean.sql("insert into unit values (1), (2)").run(command).succeeds();
            assert_ne!(retried.run(command).status, Some(1));
            for unit in [1, 2] {
                retried.sql(&format!("insert into unit values ({unit})"));
                let outcome = retried.run(&format!("{command} --retry-rejects"));
                assert!(outcome.status == Some(0) || (unit == 1 && outcome.status == Some(3)), "{outcome}");
            }
            assert_eq!(rows(&retried), rows(&clean));
        });
    });
}

fn set_up(s: &Sandbox, record: &str) {
    s.sql("create table unit (id integer primary key)");
    let mut feed = format!(
        "record = '{record}'\non_error = 'reject-record'\nloose_paths = true
        [tables.size]\nfrom = '/orders/order/line'\nmode = 'dimension'\ncolumns.n = '@n'\n"
    );
    for (index, (order_keys, line_keys, is_users)) in TABLES.into_iter().enumerate() {
        let mut link = String::new();
        if is_users {
            link = format!("columns.order_id = {{ ref = 'order{index}', at = '..' }}");
            let id = generated_id(s);
            s.script(&format!(
                "create table order{index} (id {id}, code integer, day integer, unit_id integer);
                create table line{index} (id {id}, order_id integer, n integer, size_id bigint, unit_id integer);\n"
            ));
        }
        feed += &format!(
            "[tables.order{index}]
            from = '/orders/order'
            {order_keys}
            columns.code = {{ path = '@code', type = 'integer' }}
            columns.day = {{ path = '@day', type = 'integer' }}
            {UNIT}
            [tables.line{index}]
            from = '/orders/order/line'
            parent = 'order{index}'
            {line_keys}
            {link}
            columns.n = {{ path = '@n', type = 'integer' }}
            columns.size_id = {{ ref = 'size' }}
            {UNIT}\n"
        );
    }
    s.write("feed.toml", feed);
}

/// Only what is in a record can wait for a unit.
fn xml(orders: &[Order], record: &str, has_units: bool) -> String {
    let attribute = |unit: Unit| unit.filter(|_| has_units).map(|unit| format!(" unit='{unit}'")).unwrap_or_default();
    let mut xml = format!("<orders second='{has_units}'>\n");
    for Order { code, day, unit, lines } in orders {
        xml += &format!("<order code='{code}' day='{day}'{}>", attribute(unit.filter(|_| record.ends_with("order"))));
        xml.extend(lines.iter().map(|&(number, unit)| format!("<line n='{number}'{}/>", attribute(unit))));
        xml += "</order>\n";
    }
    xml + "</orders>"
}

/// The rows of all tables without their ids, and the watermarks.
fn rows(s: &Sandbox) -> Vec<Vec<String>> {
    let mut all = vec![sorted(s, "select table_name, mark from xmlstage_watermarks")];
    for (index, (.., is_users)) in TABLES.into_iter().enumerate() {
        let (position, is_its_line) = match is_users {
            true => ("row_number() over (partition by o.id order by l.id)", "l.order_id = o.id"),
            false => ("l._pos", "l._parent_id = o._id"),
        };
        let query = format!(
            "select {index}, o.code, o.day, o.unit_id, {position}, l.n, l.unit_id, size.n
            from order{index} o left join line{index} l on {is_its_line} left join size on size._id = l.size_id"
        );
        all.push(sorted(s, &query));
        all.push(s.rows(&format!("select count(*) from line{index}")));
    }
    all
}

const SNAPSHOT: &str = "mode = 'upsert'\nkey = ['shop', 'k']\nscope = 'shop'\ndelete_missing = 'hard'
    columns.shop = '@shop'\ncolumns.k = '@k'\n";
const REJECT: &str = "--on-error reject-record --record /list/item";
const KEYS: &str = "select shop, k from item";

/// Loads a snapshot that lacks `a|2` and `b|2`, and of which `a|3` is set aside. Returns how to retry it.
fn load_with_a_reject(s: &Sandbox) -> String {
    s.sql("create table unit (id integer primary key)");
    item_feed(s, &format!("{SNAPSHOT}{UNIT}"));
    load(s, &list(&["shop='a' k='1'", "shop='a' k='2'", "shop='b' k='1'", "shop='b' k='2'"])).succeeds();
    s.write("rejects.xml", list(&["shop='a' k='1'", "shop='a' k='3' unit='1'", "shop='b' k='1'"]));
    let command = format!("load rejects.xml --feed feed.toml --json {REJECT}");
    s.run(&command).exits(3);
    s.sql("insert into unit values (1)");
    format!("{command} --retry-rejects")
}

#[test]
fn retry_deletes_nothing_in_a_scope_that_a_later_file_has_delivered() {
    on_each_engine(|s| {
        let retry = load_with_a_reject(s);
        // This file deletes nothing itself, since it has a reject too.
        load_with(s, &list(&["shop='b' k='2'", "shop='b' k='4' unit='2'"]), REJECT).exits(3);
        s.run(&retry).succeeds().reports("tables.item.deleted", 1);
        assert_eq!(sorted(s, KEYS), ["a|1", "a|3", "b|1", "b|2"]);
    });
}

#[test]
fn retry_is_held_to_the_limit_on_deletes() {
    on_each_engine(|s| {
        let retry = load_with_a_reject(s);
        item_feed(s, &format!("{SNAPSHOT}{UNIT}\nmax_deleted = 1"));
        s.run(&retry).exits(1).says("max_deleted");
        assert_eq!(s.count("item"), 4);
        s.run(&format!("{retry} --allow-mass-delete")).succeeds();
        assert_eq!(sorted(s, KEYS), ["a|1", "a|3", "b|1"]);
    });
}

#[test]
fn retry_sets_no_loaded_record_aside_and_says_what_it_withholds() {
    on_each_engine(|s| {
        s.sql("create table unit (id integer primary key)").sql("insert into unit values (1)");
        item_feed(s, &format!("{SNAPSHOT}{UNIT}"));
        load(s, &list(&["shop='a' k='0'"])).succeeds();
        let file = list(&["shop='a' k='1' unit='1'", "shop='a' k='2' unit='2'"]);
        load_with(s, &file, REJECT).exits(3);
        s.sql("update unit set id = 2");
        load_with(s, &file, &format!("{REJECT} --retry-rejects"))
            .succeeds()
            .reports("files.0.warnings.0.rule", "retry");
        assert_eq!(sorted(s, KEYS), ["a|0", "a|1", "a|2"]);
        assert_eq!(s.rows("select count(*) from xmlstage_rejects where retried_by is null"), ["0"]);
    });
}

#[test]
fn retry_of_an_outdated_snapshot_deletes_nothing() {
    on_each_engine(|s| {
        s.sql("create table unit (id integer primary key)");
        item_feed(s, &format!("version = 'v'\n{SNAPSHOT}{UNIT}\ncolumns.v = {{ path = '@v', type = 'integer' }}"));
        load(s, &list(&["shop='a' k='1' v='5'", "shop='a' k='2' v='5'"])).succeeds();
        let late = list(&["shop='a' k='1' v='1'", "shop='a' k='3' v='1' unit='1'"]);
        load_with(s, &late, REJECT).exits(3);
        s.sql("insert into unit values (1)");
        load_with(s, &late, &format!("{REJECT} --retry-rejects")).succeeds();
        assert_eq!(sorted(s, KEYS), ["a|1", "a|2", "a|3"]);
    });
}
