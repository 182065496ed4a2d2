//! A retry undoes nothing that came after its records were set aside, and a rerun of a sync misses nothing.

use crate::harness::{Outcome, Sandbox, on_each_engine, xsd};

const UNIT: &str = "{ lookup = 'unit', match = { code = '@unit' }, value = 'id' }";

/// Where a record with a `unit` is set aside until [`Feed::retry`]: in the merge, or in staging.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Merge,
    Staging,
}

struct Feed<'a> {
    s: &'a Sandbox,
    phase: Phase,
}

/// `tables` may use `UNIT` for a lookup. `record` is `i`, or its child `i/c`.
fn in_both_phases(record: &str, tables: &str, test: impl Fn(&Feed<'_>) + Sync) {
    for phase in [Phase::Merge, Phase::Staging] {
        on_each_engine(|s| {
            let keys = format!("xsd = 'a.xsd'\nrecord = '/r/{record}'\non_error = 'reject-record'");
            s.write("feed.toml", format!("{keys}\n{}", tables.replace("UNIT", UNIT)));
            s.sql("create table unit (id integer primary key, code varchar(5))");
            let feed = Feed { s, phase };
            feed.allow_units(false);
            test(&feed);
        });
    }
}

impl Feed<'_> {
    fn allow_units(&self, are_allowed: bool) {
        let most = if are_allowed || self.phase == Phase::Merge { 5 } else { 0 };
        let unit = format!(
            r#"<xs:attribute name="unit"><xs:simpleType><xs:restriction base="xs:string"><xs:maxLength value="{most}"/>
               </xs:restriction></xs:simpleType></xs:attribute>"#
        );
        let attributes =
            format!(r#"<xs:attribute name="k"/><xs:attribute name="v"/><xs:attribute name="w" type="xs:int"/>{unit}"#);
        let element = |name: &str, children: &str| {
            format!(
                r#"<xs:element name="{name}" minOccurs="0" maxOccurs="unbounded"><xs:complexType>{}{attributes}</xs:complexType></xs:element>"#,
                xsd::sequence(children)
            )
        };
        let root = format!(
            r#"<xs:element name="r"><xs:complexType>{}<xs:attribute name="shop"/></xs:complexType></xs:element>"#,
            xsd::sequence(&element("i", &element("c", "")))
        );
        self.s.write("a.xsd", xsd::schema(&root));
    }

    fn load(&self, name: &str, shop: &str, records: &str) -> Outcome {
        self.s.write(name, format!("<r shop='{shop}'>{records}</r>")).run(&format!("load {name} --feed feed.toml"))
    }

    /// Lets the unit `kg` through, and no other.
    fn retry(&self, name: &str) -> Outcome {
        self.allow_units(true);
        self.s.sql("delete from unit where id = 1").sql("insert into unit values (1, 'kg')");
        self.s.run(&format!("load {name} --feed feed.toml --retry-rejects --json"))
    }

    #[track_caller]
    fn has(&self, expected: &[&str]) {
        assert_eq!(self.s.rows("select k, v from t order by k, v"), expected);
    }
}

fn upsert(keys: &str) -> String {
    format!(
        "[tables.t]\nfrom = '/r/i'\nmode = 'upsert'\nkey = 'k'\n{keys}
         columns = {{ k = '@k', v = '@v', w = '@w', shop = '../@shop', unit_id = UNIT }}\n"
    )
}

#[test]
fn key_that_a_later_file_delivered_unchanged_stays_as_it_is() {
    for is_users in [false, true] {
        in_both_phases("i", &upsert(""), |feed| {
            if is_users {
                feed.s.sql("create table t (k varchar(5), v varchar(5), w integer, shop varchar(5), unit_id integer)");
            }
            feed.load("1.xml", "x", "<i k='a' v='open'/><i k='b' v='open'/>").succeeds();
            feed.load("2.xml", "x", "<i k='a' v='held' unit='kg'/><i k='b' v='held' unit='kg'/>").exits(3);
            feed.load("3.xml", "x", "<i k='a' v='open'/>").succeeds();
            feed.retry("2.xml").succeeds().reports("tables.t.stale", 1).reports("tables.t.updated", 1);
            feed.has(&["a|open", "b|held"]);
            assert_eq!(feed.s.rows("select count(*) from xmlstage_reject_keys"), ["0"]);
        });
    }
}

#[test]
fn later_snapshot_supersedes_the_rows_of_its_scope_alone() {
    in_both_phases("i", &upsert("scope = 'shop'\ndelete_missing = 'hard'"), |feed| {
        feed.load("1.xml", "x", "<i k='a' v='1' unit='kg'/><i k='b' v='1'/>").exits(3);
        feed.load("2.xml", "y", "<i k='c' v='1' unit='kg'/>").exits(3);
        feed.load("3.xml", "x", "<i k='b' v='1'/>").succeeds();
        feed.retry("1.xml").succeeds().says("stale");
        feed.retry("2.xml").succeeds();
        feed.has(&["b|1", "c|1"]);
    });
}

#[test]
fn snapshot_supersedes_nothing_below_its_window() {
    in_both_phases("i", &upsert("watermark = 'w'\nlookback = 5\ndelete_missing = 'hard'"), |feed| {
        feed.load("1.xml", "x", "<i k='low' v='1' w='1' unit='kg'/><i k='high' v='1' w='30' unit='kg'/>").exits(3);
        feed.load("2.xml", "x", "<i k='b' v='1' w='20'/><i k='z' v='1' w='31' unit='none'/>").exits(3);
        feed.s.write("3.xml", "<r shop='x'><i k='b' v='1' w='20'/></r>");
        feed.s.run("load 3.xml --feed feed.toml --since 20").succeeds();
        feed.retry("1.xml").succeeds();
        feed.has(&["b|1", "low|1"]);
    });
}

#[test]
fn later_duplicate_of_its_own_file_wins_and_an_earlier_one_does_not() {
    in_both_phases("i", &upsert(""), |feed| {
        let records = "<i k='a' v='1' unit='kg'/><i k='a' v='2'/><i k='b' v='1'/><i k='b' v='2' unit='kg'/>\
                       <i k='c' v='1' unit='m'/><i k='c' v='2' unit='kg'/>";
        feed.load("1.xml", "x", records).exits(3);
        feed.retry("1.xml").exits(3);
        feed.s.sql("insert into unit values (2, 'm')");
        feed.retry("1.xml").succeeds().reports("tables.t.stale", 1);
        feed.has(&["a|2", "b|2", "c|2"]);
    });
}

#[test]
fn higher_version_still_wins_within_its_file() {
    in_both_phases("i", &upsert("version = 'w'"), |feed| {
        let records = "<i k='a' v='1' w='2' unit='kg'/><i k='a' v='2' w='1'/><i k='b' v='1' w='1' unit='kg'/><i k='b' v='2' w='1'/>";
        feed.load("1.xml", "x", records).exits(3);
        feed.retry("1.xml").succeeds();
        feed.has(&["a|1", "b|2"]);
    });
}

#[test]
fn retry_of_a_later_file_supersedes_an_earlier_files_record() {
    in_both_phases("i", &upsert(""), |feed| {
        feed.load("0.xml", "x", "<i k='a' v='0'/>").succeeds();
        feed.load("1.xml", "x", "<i k='a' v='1' unit='kg'/><i k='b' v='1' unit='kg'/>").exits(3);
        feed.load("2.xml", "x", "<i k='a' v='2' unit='kg'/>").exits(3);
        feed.retry("2.xml").succeeds();
        feed.retry("1.xml").succeeds();
        feed.has(&["a|2", "b|1"]);
    });
}

#[test]
fn child_record_follows_the_fate_of_its_parent_and_its_siblings() {
    let tables = "[tables.head]\nfrom = '/r/i'\nmode = 'upsert'\nkey = 'k'\ncolumns.k = '@k'
                  [tables.t]\nfrom = '/r/i/c'\nparent = 'head'\nkey = 'k'\ncolumns = { k = '@k', v = '@v', unit_id = UNIT }";
    in_both_phases("i/c", tables, |feed| {
        let first = "<i k='a'><c k='a1' v='1' unit='kg'/><c k='a2' v='1'/></i>\
                     <i k='b'><c k='b1' v='1' unit='kg'/><c k='b1' v='2'/><c k='b2' v='1' unit='kg'/></i>";
        feed.load("1.xml", "x", first).exits(3);
        feed.load("2.xml", "x", "<i k='a'><c k='a2' v='1'/></i>").succeeds();
        feed.retry("1.xml").succeeds();
        feed.has(&["a2|1", "b1|2", "b2|1"]);
    });
}

const EVENTS: &str = "[tables.t]\nfrom = '/r/i'\nwatermark = 'w'\ncolumns = { k = '@k', v = '@v', w = '@w' }
                      [tables.note]\nfrom = '/r/i/c'\ncolumns.unit_id = UNIT";

#[test]
fn twin_of_a_loaded_row_is_a_row_of_its_own() {
    for is_users in [false, true] {
        in_both_phases("i", EVENTS, |feed| {
            if is_users {
                feed.s.sql("create table t (k varchar(5), v varchar(5), w integer)");
            }
            feed.load("1.xml", "x", "<i k='a' v='1' w='1'/>").succeeds();
            let twins =
                "<i k='a' v='1' w='1'/><i k='a' v='1' w='1'><c unit='kg'/></i><i k='a' v='1' w='1'><c unit='m'/></i>";
            feed.load("2.xml", "x", twins).exits(3);
            feed.retry("2.xml").exits(3);
            feed.s.sql("insert into unit values (2, 'm')");
            feed.retry("2.xml").succeeds();
            feed.has(&["a|1"; 3]);
        });
    }
}

#[test]
fn row_of_an_overlap_that_another_file_has_loaded_is_not_added_again() {
    in_both_phases("i", EVENTS, |feed| {
        feed.load("1.xml", "x", "<i k='a' v='1' w='1'/>").succeeds();
        feed.load("2.xml", "x", "<i k='a' v='1' w='1'><c unit='kg'/></i><i k='b' v='1' w='2'><c unit='kg'/></i>")
            .exits(3);
        feed.load("3.xml", "x", "<i k='b' v='1' w='2'/>").succeeds();
        feed.retry("2.xml").succeeds();
        feed.has(&["a|1", "b|1"]);
    });
}

#[test]
fn row_that_two_overlapping_files_set_aside_is_added_once() {
    let tables =
        "[tables.t]\nfrom = '/r/i'\nwatermark = 'w'\ncolumns = { k = '@k', v = '@v', w = '@w', unit_id = UNIT }";
    for order in [["1.xml", "2.xml"], ["2.xml", "1.xml"]] {
        in_both_phases("i", tables, |feed| {
            feed.load("1.xml", "x", "<i k='a' v='1' w='1'/><i k='b' v='1' w='2' unit='kg'/>").exits(3);
            feed.load("2.xml", "x", "<i k='b' v='1' w='2' unit='kg'/><i k='c' v='1' w='3'/>").exits(3);
            order.iter().for_each(|name| _ = feed.retry(name).succeeds());
            feed.has(&["a|1", "b|1", "c|1"]);
        });
    }
}

#[test]
fn audit_log_that_was_seen_empty_or_restarted_loses_no_change() {
    on_each_engine(|s| {
        let changes = "changes = { table = 'log', key = 'k', watermark = 'seq' }";
        let columns = "columns = { k = 'k', v = { path = 'v', type = 'integer' } }";
        s.write(
            "feed.toml",
            format!("[tables.t]\nsource_table = 'src'\nmode = 'upsert'\nkey = 'k'\n{changes}\n{columns}"),
        );
        let sync = || s.run(&format!("sync --feed feed.toml --source {}", s.url()));
        s.sql("create table src (k integer primary key, v varchar(5))")
            .sql("create table log (seq integer, k integer)");
        s.sql("insert into src values (1, '1'), (2, '1'), (3, '1')").sql("insert into log values (2, 1)");
        sync().succeeds();
        s.sql("delete from log");
        sync().succeeds();
        s.sql("update src set v = '2'").sql("insert into log values (1, 1), (2, 2), (3, 3)");
        sync().succeeds();
        assert_eq!(s.rows("select v from t"), ["2"; 3]);

        // The run that sees the restart fails, and the log has passed its old mark by the next.
        s.sql("delete from log where seq > 1").sql("update src set v = 'x' where k = 1");
        sync().exits(1);
        s.sql("update src set v = '3'").sql("insert into log values (2, 2), (4, 3)");
        sync().succeeds();
        assert_eq!(s.rows("select v from t"), ["3"; 3]);
    });
}
