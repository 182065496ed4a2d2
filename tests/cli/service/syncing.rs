//! `sync` killed, raced by other writers, and left to repeat.

use super::process::{Process, kill_at_step, opens_step};
use crate::harness::{Engine, Sandbox};
use crate::sync::{Link, UPSERT, on_mixed_engines};

const ROWS: &str = "select id, name from item order by id";

fn edited_on_both_sides(link: &Link<'_>) {
    link.in_both("create table item (id integer primary key, name varchar(9))");
    link.source.sql("insert into item values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')");
    link.feed(UPSERT).sync("--two-way").succeeds();
    link.source.sql("update item set name = 'theirs' where id = 1");
    link.target
        .sql("update item set name = 'ours' where id = 2")
        .sql("delete from item where id = 3")
        .sql("insert into item values (5, 'e')");
}

#[test]
fn two_way_sync_killed_around_its_commits_is_mended_by_the_next() {
    on_mixed_engines(|outer| {
        edited_on_both_sides(outer);
        let log = outer.sync("--two-way --verbose").succeeds().stderr.clone();
        let steps: Vec<&str> = log.lines().filter(|line| opens_step(line)).collect();
        let confirmation = steps.iter().rposition(|line| line.starts_with("DELETE FROM xmlstage_pairs")).unwrap();
        for (step, statement) in steps.iter().enumerate().take(confirmation + 1).skip(confirmation - 4) {
            let link = Link { source: &Sandbox::new(outer.source.engine), target: &Sandbox::new(outer.target.engine) };
            edited_on_both_sides(&link);
            kill_at_step(link.target, &link.arguments("--two-way"), step);
            link.target.sql("update item set name = 'again' where id = 2").sql("delete from item where id = 5");
            link.sync("--two-way").succeeds();
            for s in [link.source, link.target] {
                assert_eq!(s.rows(ROWS), ["1|theirs", "2|again", "4|d"], "killed at {}", statement);
            }
        }
    });
}

#[test]
fn row_that_is_edited_during_a_two_way_sync_is_not_overwritten() {
    on_mixed_engines(|link| {
        edited_on_both_sides(link);
        link.source.sql("begin").sql("update item set name = 'meanwhile' where id = 2");
        let mut process = Process::start(link.target, &link.arguments("--two-way --verbose"));
        process.until_it_says("UNION ALL SELECT key_hash");
        link.source.sql("commit");
        process.wait().succeeds().says("edited during the sync");
        assert_eq!(link.source.rows(ROWS), ["1|theirs", "2|meanwhile", "4|d", "5|e"]);
        link.sync("--two-way").exits(3).says("id = 2");
    });
}

#[test]
fn one_way_sync_reads_all_its_tables_from_one_snapshot() {
    if Engine::available().contains(&Engine::Postgres) {
        let link = Link { source: &Sandbox::new(Engine::Postgres), target: &Sandbox::sqlite() };
        link.source.sql("create table item (id integer)").sql("insert into item values (1)");
        let waits = "select id from item where pg_advisory_xact_lock_shared(1)::text is not null";
        link.target.write(
            "feed.toml",
            format!("[tables.early]\nsource_query = '{waits}'\nmode = 'append'\n[tables.late]\nsource_table = 'item'\nmode = 'append'"),
        );
        link.source.sql("select pg_advisory_lock(1)");
        let mut process = Process::start(link.target, &link.arguments(""));
        let waiting = "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
        process.until("it waits", |_| !link.source.rows(waiting).is_empty());
        link.source.sql("insert into item values (2)").sql("select pg_advisory_unlock(1)");
        process.wait().succeeds().reports("tables.late.inserted", 1);
    }
}

#[test]
fn repeated_sync_outlives_a_missing_table_and_stops_on_a_signal() {
    let link = Link { source: &Sandbox::sqlite(), target: &Sandbox::sqlite() };
    link.source.sql("create table item (id integer, name text)").sql("insert into item values (1, 'a')");
    let mut process = Process::start(link.feed(UPSERT).target, &link.arguments("--every 50ms"));
    process.until_it_says("loaded (load 2)");
    link.source.sql("alter table item rename to away");
    process.until_it_says("the source has no table");
    link.source.sql("insert into away values (2, 'b')").sql("alter table away rename to item");
    process.until("the new row arrives", |_| link.target.count("item") == 2);
    let outcome = process.stop("TERM");
    assert!(outcome.succeeds().stdout.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
}
