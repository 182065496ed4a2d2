//! An edited feed gives right rows or is refused.

use super::{feed, load, load_with};
use crate::harness::{Sandbox, on_each_engine};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\n";

#[test]
fn column_that_is_compared_again_takes_a_null() {
    let both = format!("{UPSERT}columns = {{ k = '@k', note = '@note' }}\n");
    for meanwhile in [format!("{both}ignore_changes = 'note'"), format!("{UPSERT}columns.k = '@k'")] {
        on_each_engine(|s| {
            load(feed(s, &both), &["k='a' note='held'", "k='b' note='x'"]).succeeds();
            load(feed(s, &meanwhile), &["k='a' note='other'", "k='b'"]).succeeds().reports("tables.t.unchanged", 2);
            load(feed(s, &both), &["k='b' note='x'"]).succeeds().reports("tables.t.unchanged", 1);
            load(s, &["k='a'"]).succeeds().reports("tables.t.updated", 1);
            assert_eq!(s.rows("select k, note from t order by k"), ["a|NULL", "b|x"]);
        });
    }
}

#[test]
fn edit_that_comes_with_the_upgrade_is_noticed_without_a_stored_mapping() {
    on_each_engine(|s| {
        let columns = "columns = { k = '@k', note = '@note' }";
        load(feed(s, &format!("{UPSERT}{columns}\nignore_changes = 'note'")), &["k='a' note='held'"]).succeeds();
        s.sql("delete from xmlstage_mappings");
        load(feed(s, &format!("{UPSERT}{columns}")), &["k='a'"]).succeeds();
        assert_eq!(s.rows("select note from t"), ["NULL"]);
    });
}

#[test]
fn key_may_gain_or_lose_a_type_unless_that_respells_it() {
    let (text, typed) =
        (format!("{UPSERT}columns.k = '@k'"), format!("{UPSERT}columns.k = {{ path = '@k', type = 'integer' }}"));
    on_each_engine(|s| {
        load(feed(s, &text), &["k='007'", "k='8'"]).succeeds();
        load(feed(s, &typed), &["k='007'"])
            .exits(2)
            .says("feed.toml:1: t.k holds \"007\", which as integer would be \"7\"");
        s.sql("update t set k = '7' where k = '007'");
        load(s, &["k='007'", "k='08'"]).succeeds().reports("tables.t.unchanged", 2);

        s.sql("drop table t");
        load(s, &["k='007'"]).succeeds();
        load(feed(s, &text), &["k='007'", "k='9'"]).exits(2).says("would be stored twice");
        load(s, &["k='7'", "k='09'"]).succeeds();
        assert_eq!(s.rows("select k from t order by k"), ["09", "7"]);
    });
}

#[test]
fn key_that_is_widened_to_text_keeps_its_index() {
    let xsd = |key_type: &str| {
        format!(
            "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema'><xs:element name='r'><xs:complexType><xs:sequence>
             <xs:element name='i' maxOccurs='unbounded'><xs:complexType><xs:attribute name='k'>
             <xs:simpleType>{key_type}</xs:simpleType></xs:attribute></xs:complexType></xs:element>
             </xs:sequence></xs:complexType></xs:element></xs:schema>"
        )
    };
    let key_types = [
        "<xs:restriction base='xs:int'/>",
        "<xs:restriction base='xs:string'><xs:maxLength value='20'/></xs:restriction>",
        "<xs:restriction base='xs:string'><xs:maxLength value='1000'/></xs:restriction>",
        "<xs:restriction base='xs:string'/>",
    ];
    for first in 0..2 {
        on_each_engine(|s| {
            feed(s, &format!("{UPSERT}history = true\ncolumns.k = '@k'"));
            for (key, key_type) in key_types.iter().enumerate().skip(first) {
                load_with(s.write("a.xsd", xsd(key_type)), &["k='9'", &format!("k='{key}'")], "--xsd a.xsd")
                    .succeeds()
                    .reports("tables.t.inserted", if key == first { 2 } else { 1 });
                assert!(s.indexed_columns("t").contains(&"k".to_owned()));
            }
        });
    }
}

#[test]
fn edit_under_which_no_load_would_find_the_stored_rows_is_refused() {
    let columns = "columns = { k = '@k', n = '@n', w = { path = '@w', type = 'integer' } }";
    let edits = [
        (format!("mode = 'upsert'\nkey = ['k', 'n']\n{columns}"), "no value for the key column n"),
        (format!("{UPSERT}{columns}"), "the same k"),
        (format!("mode = 'replace'\nscope = 'n'\n{columns}"), "no value for the scope column n"),
        (format!("watermark = 'w'\n{columns}"), "no value for the watermark column w"),
        (format!("parent = 'top'\n{columns}\n[tables.top]\nfrom = '/r'\ncolumns.x = '@x'"), "no parent in top"),
    ];
    on_each_engine(|s| {
        load(feed(s, "columns.k = '@k'"), &["k='a'", "k='a'"]).succeeds();
        for (edited, reason) in &edits {
            load(feed(s, edited), &["k='a' n='1' w='1'"]).exits(2).says(reason);
            assert_eq!((s.count("t"), s.columns("t").len()), (2, 1));
        }
    });
}

#[test]
fn overlap_is_not_doubled_by_a_column_that_is_added_or_gains_a_type() {
    let events = |more: &str| {
        format!("watermark = 'w'\nlookback = 5\ncolumns = {{ w = {{ path = '@w', type = 'integer' }}, {more} }}")
    };
    for is_users in [false, true] {
        on_each_engine(|s| {
            if is_users {
                s.sql("create table t (w integer, p varchar(9), note varchar(9))");
            }
            let mut rows = vec!["w='1' p='9.90' note='x'", "w='1' p='9.90' note='y'", "w='2' p='1'"];
            load(feed(s, &events("p = '@p'")), &rows).succeeds();
            feed(s, &events("p = { path = '@p', type = 'decimal' }, note = '@note'"));
            for more in ["w='1' p='9.90' note='z'", "w='3' p='1'", "w='3' p='1' note='x'"] {
                rows.insert(0, more);
                load(s, &rows).succeeds().reports("tables.t.inserted", 1);
            }
            assert_eq!(s.count("t"), 6);
            load(s, &["w='3' p='1' note='other'"]).succeeds().reports("tables.t.inserted", 1);
        });
    }
}

#[test]
fn history_that_was_off_catches_up_with_the_table() {
    for (is_users, deletes) in [(false, "hard"), (false, "soft"), (true, "hard")] {
        on_each_engine(|s| {
            if is_users {
                s.sql("create table t (k varchar(5) primary key, v varchar(5))");
            }
            let keys = |history: bool| format!("{UPSERT}delete_missing = '{deletes}'\nhistory = {history}");
            load(feed(s, &keys(true)), &["k='a' v='1'", "k='b' v='1'", "k='e' v='1'"]).succeeds();
            load(feed(s, &keys(false)), &["k='a' v='2'", "k='c' v='2'", "k='e' v='1'"]).succeeds();
            load(feed(s, &keys(true)), &["k='a' v='2'", "k='c' v='3'", "k='e' v='1'"]).succeeds();
            let versions =
                "select k, v, case when _valid_to is null then 'now' when _valid_to > _valid_from then 'past' end
                            from t_history order by k, _valid_from";
            assert_eq!(s.rows(versions), ["a|1|past", "a|2|now", "b|1|past", "c|2|past", "c|3|now", "e|1|now"]);
        });
    }
}

#[test]
fn proposals_of_init_are_refused_after_a_default_load() {
    on_each_engine(|s| {
        s.with_samples().run("init day1.xml day2.xml --out feed").succeeds();
        s.run("load day1.xml --feed feed/feed.toml").succeeds();
        let commented = std::fs::read_to_string(s.path("feed/feed.toml")).unwrap();
        s.write("feed/feed.toml", commented.replace("\n# ", "\n"));
        s.run("load day2.xml --feed feed/feed.toml").exits(2).says("order holds rows from a load with no [tables]");
        assert_eq!(s.main_tables(), ["line", "order", "orders"]);
    });
}

#[test]
fn name_of_a_split_part_is_refused_beside_its_table() {
    let s = &Sandbox::sqlite();
    let part = "[tables.t__2]\nfrom = '/r/i'\n";
    load(feed(s, &format!("mode = 'replace'\n{part}")), &["k='1'"]).exits(2).says("feed.toml:4: the name t__2 is kept");
    load(s.write("feed.toml", part), &["k='1'"]).succeeds();
    load_with(feed(s, "mode = 'replace'"), &["k='2'"], "").exits(2).says("t__2");
    assert_eq!(s.count("t__2"), 1);
}

#[test]
fn stored_column_that_is_no_longer_mapped_gets_one_warning() {
    for is_users in [false, true] {
        on_each_engine(|s| {
            if is_users {
                s.sql("create table t (k varchar(9) primary key, note text, remark text)");
            }
            load(feed(s, &format!("{UPSERT}columns = {{ k = '@k', note = '@note' }}")), &["k='a' note='x'"]).succeeds();
            let outcome = load(feed(s, &format!("{UPSERT}columns.k = '@k'")), &["k='b'"]);
            outcome
                .succeeds()
                .reports("files.0.warnings.0.rule", "column")
                .says("t.note: the column is no longer mapped");
            assert_eq!(outcome.stderr.matches("warning").count(), 1);
            load(s, &["k='c'"]).succeeds().never_says("no longer mapped");
        });
    }
}

#[test]
fn key_may_gain_a_column_if_the_former_key_is_given() {
    let columns = "mode = 'upsert'\nversion = 'v'\ncolumns.k = '@k'\ncolumns.v = { path = '@v', type = 'integer' }\n";
    let longer = format!("{columns}columns.site = '@site'\nkey = ['k', 'site']\n");
    on_each_engine(|s| {
        load(feed(s, &format!("{columns}key = 'k'")), &["k='a' v='2'", "k='b' v='2'", "k='c' v='2'"]).succeeds();
        load(feed(s, &longer), &["k='a' site='1' v='3'"]).exits(2).says("no value for the key column site");
        load(feed(s, &format!("{longer}former_key.columns = 'kk'")), &["k='a'"]).exits(2).says("former_key");

        let rows = ["k='a' site='1' v='4'", "k='a' site='1' v='3'", "k='a' site='2' v='1'", "k='b' site='1' v='1'"];
        let outcome = load(feed(s, &format!("{longer}former_key.columns = 'k'")), &rows);
        outcome.succeeds().reports("tables.t.updated", 1).reports("tables.t.inserted", 1).reports("tables.t.stale", 1);
        load(s, &["k='c' site='1' v='2'"]).succeeds().reports("tables.t.updated", 1);
        assert_eq!(s.rows("select k, site, v from t order by _id"), ["a|1|4", "b|NULL|2", "c|1|2", "a|2|1"]);
    });
}
