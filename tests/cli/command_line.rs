//! Exit statuses, the report, and what is never shown.

use std::net::TcpListener;
use std::thread;

use crate::harness::{Engine, Sandbox, on_each_engine};

#[test]
fn run_ends_with_a_table_of_files_and_rows() {
    let run = Sandbox::sqlite().with_samples().run("load staff.xml --xsd staff.xsd");
    run.succeeds().says("1 loaded in");
    let lines: Vec<String> =
        run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(
        lines.contains(&"staff.xml 1 loaded 11".into())
            && lines.contains(&"skill 3 /staff/department/employee/skills/skill".into()),
        "{run}"
    );
}

#[test]
fn wrong_usage_exits_2_with_json_and_loads_nothing() {
    let s = Sandbox::sqlite();
    s.with_samples().write("typo.toml", "\nprefx = 'a_'");
    for (arguments, named) in [
        ("load day1.xml absent.xml", "absent.xml"),
        ("load day1.xml --xsd absent.xsd", "absent.xsd"),
        ("load day1.xml --feed absent.toml", "absent.toml"),
        ("load day1.xml --feed typo.toml", "typo.toml:2"),
        ("load day1.xml --frobnicate", "--frobnicate"),
        ("load day1.xml --timezone Mars/Olympus", "Mars/Olympus"),
        ("load day1.xml --encoding klingon", "klingon"),
        ("load day1.xml --prefix Not-Plain", "--prefix"),
        ("load day1.xml --on-error reject-record", "--record"),
    ] {
        let run = s.run(&format!("{arguments} --json"));
        assert!(run.exits(2).json()["error"].as_str().unwrap().contains(named), "{run}");
    }
    assert!(s.tables().is_empty());
}

#[test]
fn check_touches_no_database() {
    let s = Sandbox::sqlite();
    s.with_samples()
        .run("check day1.xml day2.xml --xsd orders.xsd --json")
        .succeeds()
        .reports("files.1.status", "valid");
    assert!(!s.path("test.db").exists());
}

#[test]
fn database_is_a_sqlite_file_in_the_current_folder_by_default() {
    let s = Sandbox::sqlite();
    s.with_samples().run_with("load staff.xml", |command| command.env_remove("XMLSTAGE_DB")).succeeds();
    s.run("status --db xmlstage.db --json").succeeds().reports("loads.0.file_name", "staff.xml");
}

#[test]
fn verbose_shows_the_sql_on_stderr_only() {
    let run = Sandbox::sqlite().with_samples().run("load staff.xml --verbose --json");
    run.succeeds().says("CREATE TABLE").reports("files.0.status", "loaded");
}

#[test]
fn file_that_is_no_database_exits_4_and_is_left_alone() {
    let s = Sandbox::sqlite();
    let notes = "not a database\n".repeat(99);
    s.with_samples().write("notes.txt", &notes).run("load staff.xml --db notes.txt").exits(4);
    assert_eq!(std::fs::read_to_string(s.path("notes.txt")).unwrap(), notes);
}

#[test]
fn server_that_hangs_up_exits_4_without_showing_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || listener.incoming().for_each(drop));
    let s = Sandbox::sqlite();
    s.with_samples();
    for url in [
        format!("postgres://etl:hush-hush@{address}/db"),
        format!("postgres://etl@{address}/db?password=hush-hush"),
        format!("mysql://etl:hush-hush@{address}/db"),
    ] {
        let run = s.run(&format!("load staff.xml --json --verbose --db {url}"));
        assert!(run.exits(4).says(&address.to_string()).never_says("hush").json()["error"].is_string());
    }
}

#[test]
fn url_without_its_scheme_is_refused_and_not_shown() {
    let s = Sandbox::sqlite();
    s.with_samples().write("feed.toml", "[tables.t]\nsource_table = 't'\nmode = 'replace'");
    for url in ["etl:hush-hush@db.invalid:5432/sales", "etl:hush-hush@db.invalid", "//etl:hush/hush@db.invalid/sales"] {
        let runs = [
            s.run(&format!("load staff.xml --json --db {url}")),
            s.run(&format!("sync --feed feed.toml --source {url}")),
            s.run_with("status", |command| command.env("XMLSTAGE_DB", url)),
            s.run_with("sync --feed feed.toml", |command| command.env("XMLSTAGE_SOURCE", url)),
        ];
        runs.iter().for_each(|run| _ = run.exits(2).says("postgres://").never_says("hush"));
        assert!(!s.path(url).exists());
    }
    s.run("load staff.xml --db ./etl:x@y").succeeds();
}

#[test]
fn password_is_not_shown_by_help_or_a_usage_error() {
    let (s, url) = (Sandbox::sqlite(), "oracle://etl:hush-hush@db.invalid/db");
    s.run_with("load --help", |command| command.env("XMLSTAGE_DB", url)).succeeds().never_says("hush");
    s.run(&format!("status {url} --json")).exits(2).never_says("hush");
    s.run(&format!("status --db {url} --json")).exits(2).never_says("hush");
}

#[test]
fn database_url_is_not_stored_in_the_ledger() {
    on_each_engine(|s| {
        s.with_samples().run_with("load staff.xml --xsd staff.xsd --db", |command| command.arg(s.url())).succeeds();
        let ledger = ["settings", "loads", "feeds"].map(|table| s.rows(&format!("select * from xmlstage_{table}")));
        let ledger = ledger.concat().concat();
        let telltale = if s.engine == Engine::Sqlite { "test.db" } else { "://" };
        assert!(ledger.contains("staff.xsd") && !ledger.contains(telltale), "{ledger}");
    });
}
