//! Random sequences of files leave the tables as [`super::model`] says, loaded one by one or all at once.
//! Undoing the last of them leaves all as it was before those, and loading them again agrees with the model too.
//!
//! Each test loads several tables from the same elements, so that one run of the program tries several modes.

use std::ops::Range;

use proptest::arbitrary::any;
use proptest::collection::vec;
use proptest::option;
use proptest::sample::Index;

use super::model::{Children, Deletion, File, Mode, Rules, Step, Table, cities};
use super::random_feed::{Variant, file, variant};
use super::sorted;
use crate::harness::{Engine, Sandbox, for_seeded_cases, on_each_engine};

const KEYED: Option<Children> = Some(Children::Keyed);
const POSITIONAL: Option<Children> = Some(Children::Positional);
const SOFT: Option<Deletion> = Some(Deletion::Soft);
const HARD: Option<Deletion> = Some(Deletion::Hard);
/// The number of a row's load among those that stand.
const LOAD: &str = "(select count(*) from xmlstage_loads where status = 'loaded' and id <= o._load_id)";
const FLAGS: &str = "--feed feed.toml --allow-mass-delete";

#[test]
fn appends_agree_with_the_model() {
    let append = Rules::default();
    check(&[
        Rules { children: POSITIONAL, ..append },
        Rules { watermark: true, ..append },
        Rules { watermark: true, scope: true, ..append },
    ]);
}

#[test]
fn replacements_agree_with_the_model() {
    let replace = Rules { mode: Mode::Replace, ..Rules::default() };
    check(&[replace, Rules { scope: true, children: KEYED, ..replace }]);
}

#[test]
fn upserts_agree_with_the_model() {
    let upsert = Rules { mode: Mode::Upsert, ..Rules::default() };
    check(&[
        Rules { history: true, children: POSITIONAL, ..upsert },
        Rules { version: true, children: KEYED, ..upsert },
        Rules { watermark: true, ..upsert },
    ]);
}

#[test]
fn snapshots_agree_with_the_model() {
    let snapshot = Rules { mode: Mode::Upsert, scope: true, ..Rules::default() };
    check(&[
        Rules { delete_missing: SOFT, history: true, children: KEYED, ..snapshot },
        Rules { delete_missing: HARD, history: true, children: POSITIONAL, ..snapshot },
        Rules { delete_missing: HARD, scope: false, ..snapshot },
        Rules { delete_missing: SOFT, watermark: true, ..snapshot },
    ]);
}

/// In a feed of its own, since one late row stops the deletions of the whole load.
#[test]
fn late_snapshots_agree_with_the_model() {
    check(&[Rules { mode: Mode::Upsert, scope: true, version: true, delete_missing: SOFT, ..Rules::default() }]);
}

#[test]
fn merges_in_parts_and_chunks_agree_with_the_model() {
    let upsert = Rules { mode: Mode::Upsert, ..Rules::default() };
    let tables = [
        Rules { delete_missing: SOFT, scope: true, history: true, children: KEYED, ..upsert },
        Rules { watermark: true, ..Rules::default() },
        Rules { mode: Mode::Replace, children: POSITIONAL, ..upsert },
    ];
    check_with(&tables, "partitions = 2\nchunk_rows = 2\n", Rejects::None);
}

#[test]
fn tables_of_the_user_agree_with_the_model() {
    let upsert = Rules { mode: Mode::Upsert, is_users: true, ..Rules::default() };
    check(&[
        Rules { history: true, children: POSITIONAL, ..upsert },
        Rules { version: true, children: KEYED, ..upsert },
        Rules { mode: Mode::Append, watermark: true, ..upsert },
    ]);
}

#[test]
fn snapshots_in_tables_of_the_user_agree_with_the_model() {
    let snapshot = Rules { mode: Mode::Upsert, scope: true, is_users: true, ..Rules::default() };
    check(&[
        Rules { delete_missing: SOFT, children: POSITIONAL, ..snapshot },
        Rules { delete_missing: HARD, children: KEYED, ..snapshot },
        Rules { mode: Mode::Replace, children: KEYED, ..snapshot },
    ]);
}

#[test]
fn rejects_hold_back_marks_and_deletes_as_in_the_model() {
    let window = Rules { watermark: true, scope: true, ..Rules::default() };
    check_with(&[window, Rules { mode: Mode::Upsert, delete_missing: HARD, ..window }], "", Rejects::Kept);
}

#[test]
fn retries_agree_with_the_model() {
    let upsert = Rules { mode: Mode::Upsert, ..Rules::default() };
    let tables = [
        Rules { children: POSITIONAL, ..Rules::default() },
        Rules { history: true, children: KEYED, ..upsert },
        Rules { delete_missing: SOFT, scope: true, ..upsert },
        Rules { delete_missing: HARD, children: POSITIONAL, is_users: true, ..upsert },
    ];
    check_with(&tables, "", Rejects::Retried);
}

#[test]
fn retries_of_versions_agree_with_the_model() {
    let versioned = Rules { mode: Mode::Upsert, version: true, ..Rules::default() };
    check_with(&[Rules { children: KEYED, ..versioned }, Rules { is_users: true, ..versioned }], "", Rejects::Retried);
}

#[derive(Clone, Copy, PartialEq)]
enum Rejects {
    None,
    Kept,
    Retried,
}

fn check(tables: &[Rules]) {
    check_with(tables, "", Rejects::None);
}

/// Each top table gets the further `keys`.
fn check_with(tables: &[Rules], keys: &str, rejects: Rejects) {
    on_each_engine(|outer| {
        let (cases, length) = if outer.engine == Engine::Sqlite { (24, 4..7) } else { (1, 3..5) };
        check_cases(outer.engine, tables, keys, rejects, cases, length, 0);
    });
}

/// Files with so many rows take the paths for large loads: scratch tables with no indexes, casts on other threads, and
/// unchanged rows that the database never hears of.
#[test]
fn large_snapshots_agree_with_the_model() {
    let snapshot = Rules { mode: Mode::Upsert, scope: true, ..Rules::default() };
    let tables = [
        Rules { delete_missing: HARD, history: true, children: POSITIONAL, ..snapshot },
        Rules { delete_missing: SOFT, watermark: true, ..snapshot },
    ];
    on_each_engine(|outer| {
        let cases = if outer.engine == Engine::Sqlite { 3 } else { 1 };
        check_cases(outer.engine, &tables, "", Rejects::None, cases, 2..4, 20_001);
    });
}

/// Each file gets a further order with so many `tags`, if there are any.
fn check_cases(
    engine: Engine,
    tables: &[Rules],
    keys: &str,
    rejects: Rejects,
    cases: u32,
    length: Range<usize>,
    tags: usize,
) {
    let file = file(if rejects == Rejects::None { 0.0 } else { 0.25 }, tags);
    let sequence = vec((file, option::weighted(0.8, 0..4_usize)), length);
    let strategy = (sequence, variant(), variant(), any::<Index>());
    for_seeded_cases(cases, strategy, |(sequence, first, second, cut)| {
        let (files, delays): (Vec<File>, Vec<Option<usize>>) = sequence.into_iter().unzip();
        let steps = steps(&files, if rejects == Rejects::Retried { &delays } else { &[] });
        let kept = cut.index(steps.len());
        let (singly, mut before_cut) = (&Sandbox::new(engine), Vec::new());
        first.set_up(singly, tables, keys, &files);
        for done in 1..=steps.len() {
            if done == kept + 1 {
                before_cut = singly.contents();
            }
            run(singly, &first, &files, &steps[done - 1..done]);
            compare(singly, tables, &files, &steps[..done]);
        }
        let together = &Sandbox::new(engine);
        second.set_up(together, tables, keys, &files);
        let run_together = |steps: &[Step]| {
            for batch in steps.chunk_by(|one, next| matches!((one, next), (Step::Load(_), Step::Load(_)))) {
                run(together, &second, &files, batch);
            }
        };
        run_together(&steps);
        compare(together, tables, &files, &steps);
        assert_eq!(counts(together), counts(singly));

        let undo = format!("undo {} --and-later", kept + 1);
        for s in [singly, together] {
            // Restored rows may refer to the unit, if they were loaded by a retry.
            s.sql("insert into unit values (1, 'kg')");
            s.run(&undo).succeeds();
            s.sql("delete from unit");
        }
        singly.assert_contents(&before_cut);
        compare(together, tables, &files, &steps[..kept]);
        run_together(&steps[kept..]);
        compare(together, tables, &files, &steps);
    });
}

/// Those of each load for each table, as far as they are not 0.
fn counts(s: &Sandbox) -> Vec<String> {
    let (status, mut counts) = (s.run("status --json").json(), Vec::new());
    for load in status["loads"].as_array().unwrap() {
        for (table, own) in load["tables"].as_object().unwrap() {
            let own = own.as_object().unwrap().iter().filter(|(_, count)| **count != 0);
            counts.extend(own.map(|(kind, count)| format!("load {}: {table} {kind} {count}", load["id"])));
        }
    }
    counts.sort();
    counts
}

/// A file that has rejects and a delay is retried once so many more files are loaded, or else at the end.
fn steps(files: &[File], delays: &[Option<usize>]) -> Vec<Step> {
    let mut timed: Vec<(usize, Step)> = (0..files.len()).map(|index| (index, Step::Load(index))).collect();
    for (index, delay) in delays.iter().enumerate().filter(|(index, _)| files[*index].has_rejects()) {
        timed.extend(delay.map(|delay| (index + delay, Step::Retry(index))));
    }
    timed.sort_by_key(|&(time, _)| time);
    timed.into_iter().map(|(_, step)| step).collect()
}

/// One command, for some loads or one retry. The unit that records are rejected for exists only during a retry.
fn run(s: &Sandbox, variant: &Variant, files: &[File], batch: &[Step]) {
    let (mut command, mut status) = (format!("load {FLAGS}"), 0);
    for step in batch {
        match *step {
            Step::Load(index) => {
                command += &format!(" {index}.xml");
                status = if files[index].has_rejects() { 3 } else { status };
            }
            Step::Retry(index) => {
                command += &format!(" {index}.xml --retry-rejects");
                s.sql("insert into unit values (1, 'kg')");
            }
        }
    }
    s.run_with(&command, |command| command.env("XMLSTAGE_SHORTCUTS_OFF", variant.shortcuts_off.join(",")))
        .exits(status);
    s.sql("delete from unit");
}

/// Children are joined outwards, so that an orphan shows as a row of NULLs.
fn compare(s: &Sandbox, tables: &[Rules], files: &[File], steps: &[Step]) {
    assert_eq!(sorted(s, "select name from city"), cities(files, steps));
    for (index, &rules) in tables.iter().enumerate() {
        let model = Table::after(rules, files, steps);
        let expect = |columns: &str, from: &str, mut rows: Vec<String>| {
            let query = format!(
                "select o.vendor, o.code, o.tick, c.name, o.unit_id is not null, {columns}
                 from {from} left join city c on c._id = o.city_id"
            );
            rows.sort();
            assert_eq!(sorted(s, &query), rows, "after {steps:?}, with {rules:?}\n{query}");
        };
        let is_deleted = if rules.delete_missing == SOFT { "o._deleted_at is not null" } else { "0" };
        let load = if rules.is_users { "0" } else { LOAD };
        expect(&format!("{load}, {is_deleted}"), &format!("order{index} o"), model.orders());
        if rules.history {
            expect(&format!("{LOAD}, o._valid_to is null"), &format!("order{index}_history o"), model.history());
        }
        if rules.children.is_some() {
            let place = if rules.children == KEYED { "l.number" } else { "l._pos" };
            let lines = as_child(&format!("line{index}"), "order_id", rules);
            let tags = as_child(&format!("tag{index}"), "line_id", rules);
            let id = if rules.is_users { "id" } else { "_id" };
            let orders = format!("left join order{index} o on o.{id} = l._parent_id");
            expect(&format!("{place}, l.number, l.amount"), &format!("{lines} l {orders}"), model.lines());
            let tags = format!("{tags} t left join {lines} l on l.{id} = t._parent_id {orders}");
            expect(&format!("{place}, t._pos, t.tag"), &tags, model.tags());
        }
    }
}

/// A child table, with `_parent_id` and `_pos` even if it is the user's.
fn as_child(table: &str, link: &str, rules: Rules) -> String {
    if !rules.is_users {
        return table.to_owned();
    }
    let position = format!("row_number() over (partition by {link} order by id)");
    format!("(select own.*, {link} as _parent_id, {position} as _pos from {table} own)")
}
