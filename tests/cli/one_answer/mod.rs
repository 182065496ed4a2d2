//! The law "one answer": `check`, `convert`, `load`, and `stage` with `merge` find the same problems in a file and give
//! the same rows, but for what only a database can know.

mod cases;
mod generator;
mod tables;

use serde_json::Value;

use self::generator::{Case, Size, case};
use self::tables::linked_tables;
use crate::harness::{Engine, Outcome, Sandbox, for_seeded_cases, on_each_engine};

#[test]
fn commands_agree_where_keys_repeat() {
    on_each_engine(|outer| {
        let cases = if outer.engine == Engine::Sqlite { 72 } else { 6 };
        for_seeded_cases(cases, case(Size::FewKeys), |case| compare(outer.engine, &case));
    });
}

#[test]
fn commands_agree_where_keys_hardly_repeat() {
    for_seeded_cases(72, case(Size::ManyKeys), |case| compare(Engine::Sqlite, &case));
}

#[test]
fn commands_agree_on_large_files() {
    for_seeded_cases(3, case(Size::Large), |case| compare(Engine::Sqlite, &case));
}

fn compare(engine: Engine, case: &Case) {
    let [loaded, staged] = [(); 2].map(|()| Sandbox::new(engine));
    let run = |s: &Sandbox, command: &str| s.run(&format!("{command} in --feed feed.toml --json {}", case.flags()));
    case.write_to(&loaded);
    case.write_to(&staged);

    let load = run(&loaded, "load");
    assert_ne!(load.status, Some(2), "{load}");
    loaded.run("export --out loaded").succeeds();
    let expected = linked_tables(&loaded, "loaded");

    let convert = run(&loaded, "convert --out converted");
    assert_eq!(findings(&convert), findings(&load), "{convert}\n{load}");
    assert_eq!(convert.status, load.status);
    assert_eq!(linked_tables(&loaded, "converted"), expected);

    // A snapshot that is staged behind one which then fails has another file before it than in a load.
    let has_late_failure = findings(&load).iter().any(|file| file.status == "failed") && case.has_copies();
    if !has_late_failure {
        let _ = run(&staged, "stage");
        let _ = staged.run("merge");
        staged.run("export --out loaded").succeeds();
        assert_eq!(linked_tables(&staged, "loaded"), expected);
        let ledger = "select file_name, status, rejected_records, reason from xmlstage_loads order by id";
        assert_eq!(staged.rows(ledger), loaded.rows(ledger));
    }

    let check = loaded.run("check in --feed feed.toml --json");
    for (index, (checked, loaded)) in findings(&check).into_iter().zip(findings(&load)).enumerate() {
        // Only stored rows can tell a repeat, a mass delete, or which rows of a later file still compete.
        if loaded.status != "skipped" && !loaded.problems.iter().any(|problem| problem.contains("massDelete")) {
            let warnings = if index == 0 { checked.warnings.clone() } else { loaded.warnings.clone() };
            let status = checked.status.replace("valid", "loaded");
            assert_eq!(Findings { status, warnings, ..checked }, loaded, "{check}\n{load}");
        }
    }
}

/// What a report says of one file.
#[derive(Debug, PartialEq)]
struct Findings {
    status: String,
    problems: Vec<String>,
    warnings: Vec<String>,
    counts: [Value; 3],
}

fn findings(outcome: &Outcome) -> Vec<Findings> {
    let sorted = |list: &Value| {
        let mut items: Vec<String> = list.as_array().unwrap().iter().map(Value::to_string).collect();
        items.sort();
        items
    };
    let of_file = |file: &Value| Findings {
        status: file["status"].as_str().unwrap().to_owned(),
        problems: sorted(&file["problems"]),
        warnings: sorted(&file["warnings"]),
        counts: ["problem_count", "rejected_records", "values"].map(|key| file[key].clone()),
    };
    outcome.json()["files"].as_array().unwrap().iter().map(of_file).collect()
}
