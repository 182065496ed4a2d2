//! What the versions of deletes and snapshots decide, case by case.

use super::{load, load_with, sorted};
use crate::harness::{Sandbox, on_each_engine, xsd};

const ROWS: &str = "select id, v from way";

fn way_feed(s: &Sandbox, deletes: &str) {
    s.write(
        "feed.toml",
        format!(
            "[tables.way]\nfrom = '/c/way'\nmode = 'upsert'\nkey = 'id'\nversion = 'v'
            columns = {{ id = '@id', v = {{ path = '@v', type = 'integer' }} }}
            deletes = {{ from = '/c/gone', key = {{ id = '@id' }}{deletes} }}"
        ),
    );
}

#[test]
fn older_row_and_older_delete_are_counted_as_stale() {
    on_each_engine(|s| {
        way_feed(s, "");
        load(s, "<c><way id='7' v='10'/><gone id='8' v='10'/></c>").succeeds();
        load(s, "<c><way id='8' v='9'/><gone id='7' v='9'/></c>").succeeds().reports("tables.way.stale", 2);
        assert_eq!(sorted(s, ROWS), ["7|10"]);
    });
}

#[test]
fn delete_with_no_version_acts_on_arrival() {
    on_each_engine(|s| {
        way_feed(s, "");
        load(s, "<c><way id='7' v='5'/></c>").succeeds();
        load(s, "<c><gone id='7'/></c>").succeeds().reports("tables.way.deleted", 1);
        load(s, "<c><way id='7' v='1'/></c>").succeeds();
        assert_eq!(sorted(s, ROWS), ["7|1"]);
    });
}

#[test]
fn equal_versions_act_in_the_order_of_arrival() {
    on_each_engine(|s| {
        way_feed(s, "");
        load(s, "<c><way id='1' v='5'/><gone id='1' v='5'/><gone id='2' v='5'/><way id='2' v='5'/></c>").succeeds();
        assert_eq!(sorted(s, ROWS), ["2|5"]);
        load(s, "<c><way id='1' v='5'/><gone id='2' v='5'/></c>").succeeds();
        assert_eq!(sorted(s, ROWS), ["1|5"]);
    });
}

#[test]
fn delete_has_a_path_and_a_format_of_its_own_for_its_version() {
    on_each_engine(|s| {
        s.write(
            "feed.toml",
            "[tables.way]\nfrom = '/c/way'\nmode = 'upsert'\nkey = 'id'\nversion = 'at'
            columns = { id = '@id', at = { path = '@at', type = 'timestamp' } }
            [tables.way.deletes]\nfrom = '/c/gone'\nkey.id = '@id'
            version = { path = '@on', type = 'timestamp', format = '%d.%m.%Y %H:%M' }",
        );
        load(s, "<c><way id='1' at='2026-03-02T10:00:00Z'/><way id='2' at='2026-03-02T10:00:00Z'/></c>").succeeds();
        load(s, "<c><gone id='1' on='02.03.2026 09:00'/><gone id='2' on='02.03.2026 11:00'/></c>").succeeds();
        assert_eq!(s.rows("select id from way"), ["1"]);
        load(s, "<c><gone id='1' on='soon'/></c>").exits(1).says("soon");
    });
}

#[test]
fn version_of_a_delete_is_refused_in_a_table_that_has_none() {
    let s = &Sandbox::sqlite();
    s.write(
        "feed.toml",
        "[tables.way]\nfrom = '/c/way'\nmode = 'upsert'\nkey = 'id'
        deletes = { from = '/c/gone', key = { id = '@id' }, version = '@v' }",
    );
    load(s, "<c><way id='1'/></c>").exits(2).says("feed.toml:5: deletes.version goes with version");
}

/// An XSD in which `way` has `id` and `v`, and `gone` has these attributes besides `id`.
fn write_xsd(s: &Sandbox, of_gone: &str) {
    let element = |name: &str, attributes: &str| {
        format!(
            r#"<xs:element name="{name}" minOccurs="0" maxOccurs="unbounded"><xs:complexType>
               <xs:attribute name="id"/>{attributes}</xs:complexType></xs:element>"#
        )
    };
    let children = xsd::sequence(&(element("way", VERSION_ATTRIBUTE) + &element("gone", of_gone)));
    s.write(
        "a.xsd",
        xsd::schema(&format!(r#"<xs:element name="c"><xs:complexType>{children}</xs:complexType></xs:element>"#)),
    );
}

const VERSION_ATTRIBUTE: &str = r#"<xs:attribute name="v" type="xs:int"/>"#;

#[test]
fn xsd_that_gives_deletes_no_version_is_no_mistake() {
    let s = &Sandbox::sqlite();
    write_xsd(s, "");
    way_feed(s, "");
    load_with(s, "<c><way id='1' v='5'/><way id='2' v='5'/></c>", "--xsd a.xsd").succeeds();
    load_with(s, "<c><gone id='1'/></c>", "--xsd a.xsd").succeeds().never_says("warning:");
    assert_eq!(s.rows(ROWS), ["2|5"]);
}

#[test]
fn version_that_is_not_listed_in_columns_is_read_at_deletes_too() {
    on_each_engine(|s| {
        write_xsd(s, VERSION_ATTRIBUTE);
        s.write(
            "feed.toml",
            "xsd = 'a.xsd'\n[tables.way]\nfrom = '/c/way'\nmode = 'upsert'\nkey = 'id'\nversion = 'v'
            deletes = { from = '/c/gone', key = { id = '@id' } }",
        );
        load(s, "<c><way id='1' v='10'/><way id='2' v='10'/></c>").succeeds();
        load(s, "<c><gone id='1' v=' 9 '/><gone id='2' v='11'/></c>").succeeds();
        assert_eq!(s.rows(ROWS), ["1|10"]);
    });
}

#[test]
fn dropping_a_feed_forgets_its_deletes() {
    on_each_engine(|s| {
        way_feed(s, "");
        load(s, "<c><gone id='1' v='5'/></c>").succeeds();
        s.run("drop c --yes").succeeds();
        load(s, "<c><way id='1' v='1'/></c>").succeeds();
        assert_eq!(s.rows(ROWS), ["1|1"]);
    });
}

const LINES: &str = "select number, n from line";

fn line_feed(s: &Sandbox, scope: &str, version: &str) {
    s.write(
        "feed.toml",
        format!(
            "[tables.line]\nfrom = '/orders/order/line'\nmode = 'upsert'\nkey = ['number', 'n']\nversion = 'sent'
            delete_missing = 'hard'\n{scope}
            columns = {{ number = '../@number', n = '@n', sent = {{ path = '{version}', type = 'integer' }} }}"
        ),
    );
}

/// Each order is its number, its version and the numbers of its lines.
fn orders(orders: &[(&str, u8, &[u8])]) -> String {
    let order = |&(number, sent, lines): &(&str, u8, &[u8])| {
        let lines: String = lines.iter().map(|line| format!("<line n='{line}'/>")).collect();
        format!("<order number='{number}' sent='{sent}'>{lines}</order>\n")
    };
    format!("<orders>{}</orders>", orders.iter().map(order).collect::<String>())
}

#[test]
fn late_scope_is_stale_while_the_others_of_its_file_are_snapshots() {
    for version in ["../@sent", "ancestor::order/@sent"] {
        on_each_engine(|s| {
            line_feed(s, "scope = 'number'", version);
            load(s, &orders(&[("A", 5, &[1]), ("B", 5, &[1, 2])])).succeeds();
            load(s, &orders(&[("B", 6, &[1]), ("A", 4, &[1, 2])]))
                .succeeds()
                .reports("tables.line.stale", 2)
                .reports("files.0.warnings.0.rule", "stale")
                .reports("files.0.warnings.0.line", 2);
            load_with(s, &orders(&[("A", 3, &[])]), "--allow-mass-delete").succeeds();
            assert_eq!(sorted(s, LINES), ["A|1", "B|1"]);
        });
    }
}

#[test]
fn correction_replaces_its_original_within_one_file() {
    on_each_engine(|s| {
        line_feed(s, "scope = 'number'", "../@sent");
        load(s, &orders(&[("A", 1, &[1, 2, 3])])).succeeds();
        load(s, &orders(&[("A", 7, &[1]), ("A", 2, &[1, 2]), ("B", 2, &[1, 2]), ("B", 7, &[2])])).succeeds();
        assert_eq!(sorted(s, LINES), ["A|1", "B|2"]);
        load(s, &orders(&[("C", 1, &[1]), ("C", 2, &[])])).succeeds().reports("tables.line.inserted", 0);
    });
}

#[test]
fn parts_of_one_snapshot_may_have_different_versions() {
    on_each_engine(|s| {
        line_feed(s, "scope = 'number'", "../@sent");
        load(s, &orders(&[("A", 1, &[1]), ("A", 2, &[2])])).succeeds().reports("tables.line.inserted", 2);
    });
}

#[test]
fn version_below_the_scope_is_each_rows_own() {
    on_each_engine(|s| {
        line_feed(s, "", "../@sent");
        load(s, &orders(&[("A", 1, &[1]), ("B", 9, &[1])])).succeeds();
        load(s, &orders(&[("A", 2, &[1, 2])])).succeeds().reports("tables.line.stale", 0);
        assert_eq!(sorted(s, LINES), ["A|1", "A|2"]);
    });
}

#[test]
fn emptied_table_takes_an_older_snapshot() {
    on_each_engine(|s| {
        line_feed(s, "scope = 'number'", "../@sent");
        load(s, &orders(&[("A", 5, &[1])])).succeeds();
        s.sql("delete from line");
        load(s, &orders(&[("A", 4, &[2])])).succeeds();
        assert_eq!(s.rows(LINES), ["A|2"]);
    });
}
