//! What `load` keeps out of the database: its mapped rows, and the rows that are stored just so.

use crate::harness::{Sandbox, on_each_engine};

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
