//! SIGKILL at seeded points. Main tables show the state before or after the load, and a rerun finishes the job.

use crate::harness::Engine;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use proptest::prelude::{Strategy, any};
use proptest::sample::Index;

use super::drop_folder::{NOTHING, ONCE, entries, files, log, read};
use super::process::{Process, kill_at_step, opens_step};
use crate::harness::{Sandbox, for_seeded_cases, on_each_engine};

const FIRST: &str = r#"<shop>
  <item sku="a" price="1"><tag>early-a</tag><part n="1"/><part n="2"/></item>
  <item sku="b" price="2"><tag>early-b</tag><part n="3"/></item>
  <item sku="c" price="3"><tag>early-c</tag><part n="4"/></item>
</shop>"#;

/// Against [`FIRST`]: `a` has changed, `b` has not, `c` is gone, and `d` has a new attribute and a repeating `tag`.
const SECOND: &str = r#"<shop>
  <item sku="a" price="9"><tag>late-a</tag><part n="5"/></item>
  <item sku="b" price="2"><tag>late-b</tag><part n="3"/></item>
  <item sku="d" price="4" colour="red"><tag>late-d</tag><tag>late-e</tag><part n="6"/><part n="7"/></item>
</shop>"#;

const PLAN: &str = r#"
[tables.item]
from = "/shop/item"
mode = "upsert"
key = ["sku"]
history = true
delete_missing = "hard"
columns = { sku = "@sku", price = "@price" }

[tables.part]
from = "/shop/item/part"
parent = "item"
columns = { n = "@n" }

[tables.sighting]
from = "/shop/item"
columns = { seen = "@sku" }
"#;

/// Every row of the main tables with its parent's values, sorted. Ids and times, which a rerun may change, are left
/// out, and so are empty tables and columns, since DDL commits before the merge.
fn state(s: &Sandbox) -> Vec<String> {
    let mut rows: Vec<(String, BTreeMap<String, String>)> = Vec::new();
    for table in s.main_tables() {
        let names: Vec<String> = s.declared(&table).into_iter().map(|(name, _)| name).collect();
        for cells in s.cells(&format!("select \"{}\" from \"{table}\"", names.join("\", \""))) {
            let values = names.iter().cloned().zip(cells).filter_map(|(name, cell)| Some((name, cell?)));
            rows.push((table.clone(), values.collect()));
        }
    }
    let describe = |(table, row): &(String, BTreeMap<String, String>)| {
        let shown = row.iter().filter(|(name, _)| !name.starts_with('_') || *name == "_pos");
        let values: String = shown.map(|(name, value)| format!(" {name}={value}")).collect();
        format!("{table}{values}{}", if row.contains_key("_valid_to") { " (closed)" } else { "" })
    };
    let current = rows.iter().filter(|(table, _)| !table.ends_with("_history"));
    let by_id: HashMap<&str, String> = current.map(|row| (row.1["_id"].as_str(), describe(row))).collect();
    let with_parent = |row: &(String, BTreeMap<String, String>)| match row.1.get("_parent_id") {
        Some(id) => format!("{} under {}", describe(row), by_id.get(id.as_str()).map_or("nothing", String::as_str)),
        None => describe(row),
    };
    let mut state: Vec<String> = rows.iter().map(with_parent).collect();
    state.sort();
    state
}

/// A run of steps: from the first that holds one text to the next that holds the other.
type Phase = (&'static str, &'static str);

fn span(steps: &[&str], (from, to): Phase) -> RangeInclusive<usize> {
    let find = |text: &str, start: usize| {
        (start..steps.len()).find(|&i| steps[i].contains(text)).unwrap_or_else(|| panic!("no {text:?} in {steps:#?}"))
    };
    let start = find(from, 0);
    start..=find(to, start)
}

/// Kills `load` once in each phase, each time in a new database where `earlier` has run.
fn survives_kills(earlier: Option<&str>, load: &str, phases: &[Phase]) {
    let prepare = |s: &Sandbox| {
        s.write("1.xml", FIRST).write("2.xml", SECOND).write("plan.toml", PLAN);
        earlier.inspect(|earlier| _ = s.run(earlier).succeeds());
    };
    on_each_engine(|undisturbed| {
        prepare(undisturbed);
        let before = state(undisturbed);
        let outcome = undisturbed.run(&format!("{load} --verbose"));
        let steps: Vec<&str> = outcome.succeeds().stderr.lines().filter(|line| opens_step(line)).collect();
        let after = state(undisturbed);
        assert_ne!(before, after);
        // A promotion copies the earlier values to their new table as part of its DDL, all at once.
        let copies = after.iter().filter(|row| row.starts_with("tag ") && row.contains("value=early"));
        let mut promoted: Vec<String> = before.iter().chain(copies).cloned().collect();
        promoted.sort();
        let whole = [&before, &promoted, &after];

        for_seeded_cases(1, proptest::collection::vec(any::<Index>(), phases.len()).no_shrink(), |picks| {
            for (&phase, pick) in phases.iter().zip(picks) {
                let span: Vec<usize> = span(&steps, phase).collect();
                let step = *pick.get(&span);
                let point = format!("killed at step {step}, {}", steps[step]);
                let s = &Sandbox::new(undisturbed.engine);
                prepare(s);
                kill_at_step(s, load, step);

                // A server may finish the dead process's COMMIT between two queries of the first reading.
                let found = Some(state(s)).filter(|found| whole.contains(&found)).unwrap_or_else(|| state(s));
                assert!(whole.contains(&&found), "{point}: neither before nor after: {found:#?}");

                for rerun in [Process::start(s, load), Process::start(s, load)] {
                    let outcome = rerun.wait();
                    assert!(outcome.status == Some(0), "{point}\n{outcome}");
                }
                assert_eq!(state(s), after, "{point}");
                let kept = "select file_name, status from xmlstage_loads
                            where status not in ('failed', 'skipped') order by id";
                assert_eq!(s.rows(kept), undisturbed.rows(kept), "{point}");
            }
        });
    });
}

#[test]
fn first_load_survives_a_kill_in_the_migration_or_while_tables_are_made() {
    let migration = ("xmlstage_migrations", "INSERT INTO xmlstage_migrations");
    let staging_tables = ("INSERT INTO xmlstage_feeds", "rows to stg_part");
    let main_tables = ("VALUES ('shop', 1)", r#"INSERT INTO "part""#);
    survives_kills(None, "load 1.xml", &[migration, staging_tables, main_tables]);
}

#[test]
fn default_plan_survives_a_kill_in_a_promotion_in_staging_or_in_the_merge() {
    let promotion = ("VALUES ('tag', 1)", "SET revision");
    let staging = ("rows to stg_shop", "rows to xmlstage_loads");
    let merge = (r#"INSERT INTO "shop""#, "COMMIT");
    survives_kills(Some("load 1.xml"), "load 2.xml", &[promotion, staging, merge]);
}

#[test]
fn written_plan_survives_a_kill_in_staging_or_in_the_merge() {
    let staging = ("rows to stg_shop", "rows to xmlstage_loads");
    let merge = (r#"INSERT INTO "item""#, "rows to xmlstage_loads");
    survives_kills(Some("load 1.xml --feed plan.toml"), "load 2.xml --feed plan.toml", &[staging, merge, merge]);
}

#[test]
fn undo_that_is_killed_is_whole_or_not_begun() {
    const UNDO: &str = "undo 2 --and-later";
    let prepare = |s: &Sandbox| {
        s.write("1.xml", FIRST).write("2.xml", SECOND).write("3.xml", SECOND.replace("late", "last").replace('9', "8"));
        s.write("plan.toml", PLAN).run("load 1.xml --feed plan.toml").succeeds();
        let undone = s.contents();
        s.run("load 2.xml 3.xml --feed plan.toml").succeeds();
        (s.contents(), undone)
    };
    on_each_engine(|undisturbed| {
        prepare(undisturbed);
        let outcome = undisturbed.run(&format!("{UNDO} --verbose"));
        let steps = outcome.succeeds().stderr.lines().filter(|line| opens_step(line)).count();
        for_seeded_cases(3, (0..steps).no_shrink(), |step| {
            let s = &Sandbox::new(undisturbed.engine);
            let (loaded, undone) = prepare(s);
            kill_at_step(s, UNDO, step);
            // It takes the feed's lock, so the dead process's transaction has ended by then.
            s.run("drop shop").exits(2).says("--yes");
            if s.rows("select status from xmlstage_loads where id > 1") == ["loaded", "loaded"] {
                s.assert_contents(&loaded);
                s.run(UNDO).succeeds();
            }
            s.assert_contents(&undone);
            assert_eq!(s.rows("select status from xmlstage_loads where id > 1"), ["undone", "undone"]);
        });
    });
}

#[test]
fn dry_run_that_is_killed_leaves_nothing() {
    const DRY_RUN: &str = "load 2.xml --feed plan.toml --lineage --dry-run";
    on_each_engine(|s| {
        s.write("1.xml", FIRST).write("2.xml", SECOND).write("plan.toml", PLAN);
        // Where it can, the dry run alters the tables too.
        let flags = if s.engine == Engine::Mysql { "--lineage" } else { "" };
        s.run(&format!("load 1.xml --feed plan.toml {flags}")).succeeds();
        let (before, outcome) = (s.contents(), s.run(&format!("{DRY_RUN} --verbose")));
        let steps = outcome.succeeds().stderr.lines().filter(|line| opens_step(line)).count();
        for_seeded_cases(3, (0..steps).no_shrink(), |step| {
            kill_at_step(s, DRY_RUN, step);
            s.run(DRY_RUN).succeeds();
            s.assert_contents(&before);
            assert_eq!(s.rows("select count(*) from xmlstage_loads"), ["1"]);
        });
    });
}

#[test]
fn watcher_killed_while_filing_loses_and_repeats_nothing() {
    const COUNT: usize = 60;
    let name = |id: usize| format!("{id:02}.xml");
    let (bad, good): (Vec<usize>, Vec<usize>) = (0..COUNT).partition(|id| id % 5 == 3);
    on_each_engine(|first| {
        for_seeded_cases(2, (1..good.len() / 2).no_shrink(), |filed| {
            let s = &Sandbox::new(first.engine);
            good.iter().for_each(|&id| _ = s.write(&format!("in/{}", name(id)), log([id])));
            bad.iter().for_each(|&id| _ = s.write(&format!("in/{}", name(id)), format!(r#"<log><entry id="{id}"/>"#)));
            let last_filed = s.path("in/done").join(name(good[filed]));
            Process::start(s, ONCE).kill_when(|| last_filed.exists());

            let loaded: Vec<String> = entries(s).into_iter().map(name).collect();
            assert!(files(s, "in/done").iter().all(|file| loaded.contains(file)), "filed before it was loaded");

            for rerun in [Process::start(s, ONCE), Process::start(s, ONCE)] {
                // Whichever comes upon a bad file exits 1.
                let outcome = rerun.wait();
                assert!(matches!(outcome.status, Some(0 | 1)), "{outcome}");
            }
            assert_eq!(entries(s), good);
            assert_eq!(files(s, "in"), NOTHING);
            assert_eq!(files(s, "in/done"), good.iter().map(|&id| name(id)).collect::<Vec<_>>());
            let failed = bad.iter().flat_map(|&id| [name(id), format!("{}.errors.txt", name(id))]);
            assert_eq!(files(s, "in/failed"), failed.collect::<Vec<_>>());
            for &id in &bad {
                assert!(read(s, &format!("in/failed/{}.errors.txt", name(id))).contains(&name(id)));
            }
        });
    });
}
