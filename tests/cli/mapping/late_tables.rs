//! `stage` and then `merge` store what `load` stores, whatever has become of the table between the two.

use crate::harness::xsd::{items, list_of};
use crate::harness::{Sandbox, on_each_engine};

const LATE_EVENING: &str = "<at>2026-01-01T23:30:00-05:00</at>";

fn stage(s: &Sandbox, column: &str, flags: &str) {
    s.write("a.xsd", list_of(&[("at", "dateTime")])).write("a.xml", items(&[LATE_EVENING]));
    s.write("feed.toml", format!("[tables.t]\nfrom = '/list/item'\ncolumns.sent = {column}"));
    s.run(&format!("stage a.xml --feed feed.toml {flags}")).succeeds();
}

#[test]
fn date_column_that_is_made_after_staging_gets_the_day_as_sent() {
    for (column, flags) in [("'at'", "--xsd a.xsd"), ("'at'", "--xsd a.xsd --staging mapped"), ("'at'", "--infer")] {
        on_each_engine(|s| {
            stage(s, column, flags);
            s.sql("create table t (sent date)").run("merge").succeeds();
            assert_eq!(s.rows("select sent from t"), ["2026-01-01"], "{column} {flags}");
        });
    }
}

#[test]
fn date_column_that_is_dropped_after_staging_costs_no_time_of_day() {
    on_each_engine(|s| {
        stage(s.sql("create table t (sent date)"), "'at'", "--xsd a.xsd");
        s.sql("drop table t").sql("create table t (sent text)").run("merge").succeeds();
        assert_eq!(s.rows("select sent from t"), ["2026-01-02T04:30:00Z"]);
    });
}
