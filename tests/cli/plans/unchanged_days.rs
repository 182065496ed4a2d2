//! What `load` keeps out of the database: its mapped rows, and the rows that are stored just so.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::harness::{Engine, Sandbox, on_each_engine, on_engine, xsd};

fn feed(deletes: &str) -> String {
    format!(
        "staging = 'mapped'
        [tables]
        head = {{ from = '/r/h', mode = 'upsert', key = 'k', delete_missing = '{deletes}' }}
        part = {{ from = '/r/h/p', parent = 'head', key = 'n' }}"
    )
}

/// Enough rows to count as a large delivery. Each later day drops, changes, reorders and brings back a few.
fn day(number: usize) -> String {
    let head = |k: usize| {
        let mut parts: Vec<String> = (0..7).map(|n| format!("<p n='{n}' v='{k}'/>")).collect();
        let mut version = 0;
        match (k % 100, number) {
            (1, 2) | (2, 2..) | (3, 1) => return String::new(),
            (4, _) => version = number,
            (5, 2) => drop(parts.pop()),
            (6, 2) => parts.reverse(),
            (7, 3) => parts[0] = "<p n='0' v='new'/>".to_owned(),
            (8, 2) => parts.clear(),
            _ => {}
        }
        format!("<h k='{k}' v='{version}'>{}</h>\n", parts.concat())
    };
    format!("<r>{}</r>", (0..3100).map(head).collect::<String>())
}

/// The counts of each day and the rows after it, and the SQL of the last.
fn load_days(s: &Sandbox, deletes: &str, shortcuts_off: &str) -> (Vec<String>, String) {
    let (mut results, mut sql) = (Vec::new(), String::new());
    s.write("feed.toml", feed(deletes));
    for number in 1..=3 {
        let outcome = s.write("a.xml", day(number)).run_with("load a.xml --feed feed.toml --json -v", |command| {
            command.env("XMLSTAGE_SHORTCUTS_OFF", shortcuts_off)
        });
        results.push(outcome.succeeds().json()["tables"].to_string());
        results.extend(s.rows("select _id, _load_id, k, v from head order by 1"));
        results.extend(s.rows("select _id, _parent_id, _load_id, _pos, n, v from part order by 1"));
        sql = outcome.stderr;
    }
    (results, sql)
}

#[test]
fn large_days_come_out_as_they_do_the_long_way() {
    for deletes in ["hard", "soft"] {
        let (expected, _) = load_days(&Sandbox::sqlite(), deletes, "unchanged");
        on_each_engine(|s| {
            let (found, sql) = load_days(s, deletes, "");
            assert_eq!(expected.iter().zip(&found).find(|(expected, found)| expected != found), None);
            assert_eq!(expected.len(), found.len());
            let sent =
                sql.lines().filter_map(|line| line.split_once(" rows to ")?.0.rsplit(' ').next()?.parse::<u64>().ok());
            let sent: u64 = sent.sum();
            assert!((1..2500).contains(&sent), "{sent} rows have reached the database");
        });
    }
}

#[test]
fn small_scope_is_guarded_among_many_unchanged_rows() {
    on_each_engine(|s| {
        let scope = |name: &str, rows: usize| (0..rows).map(|k| format!("<h s='{name}' k='{k}'/>")).collect::<String>();
        let load = |rows: usize| {
            s.write("a.xml", format!("<r>{}{}</r>", scope("large", 21_000), scope("small", rows)));
            s.run("load a.xml --feed feed.toml")
        };
        s.write(
            "feed.toml",
            "tables.head = { from = '/r/h', mode = 'upsert', key = ['s', 'k'], scope = 's', delete_missing = 'hard' }",
        );
        load(1200).succeeds();
        load(599).exits(1).says("599 of the 1200 rows");
        load(600).succeeds();
        assert_eq!(s.count("head"), 21_600);
    });
}

#[test]
fn snapshot_is_guarded_beside_an_unchanged_delta_of_another_scope() {
    on_each_engine(|s| {
        let document = |scope: &str, kind: &str, rows: usize| {
            let rows: String = (0..rows).map(|k| format!("<h k='{k}'/>")).collect();
            format!("<r s='{scope}' kind='{kind}'>{rows}</r>")
        };
        s.write(
            "feed.toml",
            r#"multi_document = true
            [tables.head]
            from = '/r/h'
            mode = 'upsert'
            key = ['s', 'k']
            scope = 's'
            delete_missing = 'hard'
            snapshot = "@kind = 'full'"
            columns = { s = '../@s', k = '@k' }"#,
        );
        s.write("1.xml", document("small", "full", 1200) + &document("large", "full", 21_000));
        s.write("2.xml", document("small", "full", 0) + &document("large", "delta", 21_000));
        s.run("load 1.xml --feed feed.toml --unmapped ignore").succeeds();
        s.run("load 2.xml --feed feed.toml --unmapped ignore").exits(1).says("0 of the 1200 rows");
        assert_eq!(s.count("head"), 22_200);
    });
}

#[test]
fn load_stages_its_mapped_rows_only_if_an_earlier_load_waits() {
    on_each_engine(|s| {
        s.write("feed.toml", feed("hard"));
        for k in 1..=4 {
            s.write(&format!("{k}.xml"), format!("<r><h k='1' v='{k}'><p n='1' v='{k}'/></h></r>"));
        }
        s.run("load 1.xml --feed feed.toml").succeeds();
        assert_eq!(s.count("xmlstage_mapped_1"), 0);
        s.run("stage 2.xml --feed feed.toml").succeeds();
        s.run("load 3.xml 4.xml --feed feed.toml").succeeds();
        assert_eq!(s.rows("select v, _load_id from part"), ["4|4"]);
        assert_eq!(s.rows("select distinct status from xmlstage_loads"), ["loaded"]);
    });
}

#[test]
fn file_given_to_two_processes_is_merged_once() {
    on_each_engine(|s| {
        s.write("feed.toml", "[tables.head]\nfrom = '/r/h'").write("a.xml", day(1));
        let running = [(); 2].map(|()| s.spawn("load a.xml --feed feed.toml --staging mapped"));
        running.into_iter().for_each(|process| _ = process.wait().succeeds());
        assert_eq!(s.count("head"), 3069);
    });
}

/// A day that is taken as it was sent cannot be had from the staging tables, which have the time in UTC.
#[test]
fn load_that_is_killed_in_its_merge_loses_nothing() {
    for staging in ["all", "mapped"] {
        on_engine(Engine::Postgres, |s| {
            let columns = "columns = { day = { path = 'at', type = 'date' } }";
            s.write(
                "feed.toml",
                format!("xsd = 'a.xsd'\nstaging = '{staging}'\n[tables.t]\nfrom = '/list/item'\n{columns}"),
            );
            s.write("a.xsd", xsd::list_of(&[("at", "dateTime")]));
            s.write("a.xml", xsd::items(&["<at>2026-01-01T23:30:00-05:00</at>"]));
            s.sql("create table t (day date)");
            s.sql("create function stall() returns trigger language plpgsql as 'begin perform pg_sleep(60); return new; end'");
            s.sql("create trigger stall before insert on t for each row execute function stall()");
            let process = s.spawn("load a.xml --feed feed.toml");
            let stalled =
                "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()";
            let started = Instant::now();
            while s.rows(stalled).is_empty() {
                assert!(started.elapsed() < Duration::from_secs(60), "the merge has not begun");
                sleep(Duration::from_millis(20));
            }
            drop(process);
            s.sql("drop trigger stall on t").run("load a.xml --feed feed.toml").succeeds();
            assert_eq!(s.rows("select cast(day as text) from t"), ["2026-01-01"]);
        });
    }
}
