//! Decimals order by value, also those that SQLite stores as text.

use super::{feed, load};
use crate::harness::{Sandbox, on_each_engine};

const COLUMNS: &str = "columns = { k = '@k', v = '@v', at = { path = '@at', type = 'decimal' } }";

#[test]
fn highest_version_wins_within_a_file_and_against_the_stored_row() {
    on_each_engine(|s| {
        feed(s, &format!("mode = 'upsert'\nkey = 'k'\nversion = 'at'\n{COLUMNS}"));
        let first = [
            "k='a' v='new' at='10'",
            "k='a' v='old' at='9.000000000000000001'",
            "k='b' v='old' at='-2.000000000000000001'",
        ];
        load(s, &first).succeeds();
        load(s, &["k='a' v='old' at='9.999999999999999999'", "k='b' v='new' at='-2'"])
            .succeeds()
            .reports("tables.t.stale", 1);
        assert_eq!(s.rows("select v from t"), ["new", "new"]);
    });
}

#[test]
fn window_spares_the_rows_below_it_and_its_overlap_is_stored_once() {
    on_each_engine(|s| {
        feed(s, &format!("watermark = 'at'\nlookback = 5\ndelete_missing = 'hard'\n{COLUMNS}"));
        let (edge, next) = ("k='edge' at='1700000000.123456'", "k='next' at='1700000001'");
        load(s, &["k='early' at='999999999.1234567'", "k='gone' at='1700000000'", edge, next]).succeeds();
        load(s, &[edge, next, "k='last' at='1700000002.123456'"]).succeeds().reports("tables.t.unchanged", 2);
        assert_eq!(s.rows("select k from t order by k"), ["early", "edge", "last", "next"]);
    });
}

#[test]
fn sync_reads_a_sqlite_source_from_a_long_mark() {
    let (source, s) = (Sandbox::sqlite(), Sandbox::sqlite());
    source.sql("create table t (k integer, at)").sql("insert into t values (1, 5.5)");
    s.write("feed.toml", "[tables.t]\nsource_table = 't'\nwatermark = 'at'");
    let sync = |flags: &str| s.run(&format!("sync --feed feed.toml --source {} {flags}", source.url()));
    sync("--since 5.500000001").succeeds();
    source.sql("insert into t values (2, 1700000001)");
    sync("--since 1700000000.123456").succeeds();
    assert_eq!(s.rows("select k from t"), ["2"]);
}
