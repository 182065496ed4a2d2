//! The number of threads, where a file is cut, and which lexer reads it, change nothing.

mod documents;
mod packed;
mod plain;

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use crate::harness::{Outcome, Sandbox, for_seeded_cases};
use crate::parquet;

const REJECT: &str = "--xsd t.xsd --on-error reject-record --record /batch/group/item";

const TABLES: &str = "
[tables]
site = { from = '//site', mode = 'dimension' }
batch_group = { from = '/batch/group', columns = { code = '@code', title = 'title[1]' } }
memo = { from = '/batch/group/memo', parent = 'batch_group' }
tag = { from = '/batch/group/item/tag', parent = 'item' }
entry = { from = '/batch/group/*[@amount > 0]', parent = 'batch_group', columns = { amount = '@amount' } }
[tables.item]
from = '/batch/group/item'
parent = 'batch_group'
columns = { amount = '@amount', note = 'note', sender = '../../@sender', site_id = { ref = 'site', at = 'site' } }
";

const LOOSE_TABLES: &str = "
[tables]
item = { from = '//item', columns = { amount = '@amount', tags = \"string-join(tag, '+')\", code = '../@code' } }
";

/// Each has rows that depend on the records before their own.
const DEPENDENT_TABLES: [&str; 3] = [
    "[tables.item]\nfrom = '/batch/group/item[12]'\ncolumns = { amount = '@amount' }",
    "[tables.item]\nfrom = '/batch/group/item'\ncolumns = { number = 'position()', amount = '@amount' }",
    "[tables.item]\nfrom = '/batch/group/item'\ncolumns = { total = '../total[1]', amount = '@amount' }",
];

fn flags() -> impl Strategy<Value = String> {
    let lenient = "--validate fit --on-unknown keep --repair";
    select(vec![
        "--xsd t.xsd".to_owned(),
        REJECT.to_owned(),
        format!("{REJECT} --lineage"),
        format!("--xsd t.xsd {lenient}"),
        "--infer --repair".to_owned(),
        "--repair".to_owned(),
        format!("{REJECT} --feed plan.toml"),
        format!("{REJECT} --feed plan.toml --staging mapped --on-unknown keep"),
        "--feed loose.toml --staging mapped --loose-paths".to_owned(),
        format!("{REJECT} --feed dependent0.toml"),
        format!("{REJECT} --feed dependent1.toml"),
        format!("{REJECT} --feed dependent2.toml"),
    ])
}

fn sandbox(files: &[String]) -> Sandbox {
    let s = Sandbox::sqlite();
    s.write("t.xsd", documents::XSD).write("plan.toml", TABLES).write("loose.toml", LOOSE_TABLES);
    s.write("keyed.xsd", documents::xsd_with_constraints());
    for (index, tables) in DEPENDENT_TABLES.iter().enumerate() {
        s.write(&format!("dependent{index}.toml"), tables);
    }
    for (index, file) in files.iter().enumerate() {
        s.write(&format!("in/{index}.xml"), file);
    }
    s
}

fn run(s: &Sandbox, command: &str, threads: usize, piece_bytes: usize) -> Outcome {
    s.run_with(&format!("{command} --json --verbose --threads {threads}"), |command| {
        command.env("XMLSTAGE_PIECE_BYTES", piece_bytes.to_string())
    })
}

/// All that a run has said and stored, but for its times.
fn result(s: &Sandbox, outcome: &Outcome) -> Vec<String> {
    assert!(matches!(outcome.status, Some(0 | 1 | 3)), "{outcome}");
    let Value::Object(report) = outcome.json() else { panic!("{outcome}") };
    let mut result: Vec<String> =
        report.iter().filter(|(key, _)| *key != "seconds").map(|(key, value)| format!("{key}: {value}")).collect();
    let stored = s.tables().into_iter().chain(s.all_tables().into_iter().filter(|name| name == "xmlstage_rejects"));
    for table in stored {
        let mut columns: Vec<String> = s.declared(&table).into_iter().map(|(name, _)| name).collect();
        columns.retain(|column| column != "_loaded_at");
        let rows = s.rows(&format!("select \"{}\" from \"{table}\" order by 1, 2", columns.join("\", \"")));
        result.extend(rows.iter().map(|row| format!("{table}: {row}")));
    }
    for table in s.path("out").is_dir().then(|| parquet::names_in(s, "out")).into_iter().flatten() {
        let folder = format!("out/{table}");
        for mut row in
            if table != "_files" && s.path(&folder).is_dir() { parquet::rows(s, &folder) } else { Vec::new() }
        {
            row.remove("_loaded_at");
            result.push(format!("{table}: {row:?}"));
        }
    }
    result
}

/// Returns how many pieces were read apart.
fn compare(files: &[String], command: &str, piece_bytes: [usize; 2]) -> usize {
    let s = sandbox(files);
    let expected = result(&s, &run(&s, command, 1, piece_bytes[0]));
    let mut pieces = 0;
    for (threads, piece_bytes) in [2, 8].into_iter().zip(piece_bytes) {
        let s = sandbox(files);
        let outcome = run(&s, command, threads, piece_bytes);
        let found = result(&s, &outcome);
        let difference = expected.iter().zip(&found).find(|(expected, found)| expected != found);
        assert_eq!((difference, found.len()), (None, expected.len()), "on {threads} threads");
        let counts = outcome.stderr.lines().filter_map(|line| line.split_once(" pieces of /")?.0.rsplit(' ').next());
        pieces += counts.map(|count| count.parse::<usize>().unwrap()).sum::<usize>();
    }
    pieces
}

fn commands() -> impl Strategy<Value = String> {
    let command = select(vec!["load in", "load in", "convert in --out out", "check in"]);
    (command, flags()).prop_map(|(command, flags)| format!("{command} {flags}"))
}

#[test]
fn constraints_and_the_records_that_they_reject_do_not_depend_on_threads() {
    let reject = "--on-error reject-record --record /batch/group/item";
    let commands = select(vec![
        "check in".to_owned(),
        "load in --validate fit".to_owned(),
        format!("load in {reject}"),
        format!("load in {reject} --feed plan.toml"),
        format!("convert in --out out {reject}"),
    ]);
    let pieces = Cell::new(0);
    for_seeded_cases(
        25,
        (vec(documents::keyed_document(), 1..3), commands, 100..400_usize),
        |(files, command, size)| {
            pieces.set(pieces.get() + compare(&files, &format!("{command} --xsd keyed.xsd"), [size, 20 * size]));
        },
    );
    assert!(pieces.get() > 200, "only {} pieces were read apart", pieces.get());
}

#[test]
fn pieces_of_a_file_give_what_one_thread_does() {
    let pieces = Cell::new(0);
    for_seeded_cases(80, (documents::document(), commands(), [60..300_usize, 20..600]), |(file, command, sizes)| {
        pieces.set(pieces.get() + compare(&[file], &command, sizes));
    });
    assert!(pieces.get() > 400, "only {} pieces were read apart", pieces.get());
}

#[test]
fn files_side_by_side_give_what_one_thread_does() {
    for_seeded_cases(20, (vec(documents::document(), 3..7), commands()), |(files, command)| {
        compare(&files, &command, [100_000, 2500]);
    });
}

#[test]
fn large_file_is_cut_with_or_without_record_and_xsd() {
    let items = "  <item amount='1'><note>some words to fill the line</note><tag>a</tag></item>\n".repeat(60);
    let groups = format!("<group code='g'>\n{items}</group>\n").repeat(120);
    let s = sandbox(&[format!("<batch xmlns='urn:t'>{groups}</batch>")]);
    for flags in
        ["--xsd t.xsd", "--xsd t.xsd --on-error reject-record --record /batch/group", "--infer", "--feed plan.toml"]
    {
        s.run(&format!("check in {flags} --threads 2 -v")).succeeds().says("pieces of /batch were read apart");
        s.run(&format!("check in {flags} --threads 1 -v")).succeeds().never_says("pieces of");
    }
}

#[test]
fn no_threads_is_refused() {
    Sandbox::sqlite().write("a.xml", "<a/>").run("check a.xml --threads 0").exits(2).says("--threads");
}
