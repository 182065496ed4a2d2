//! The public API, beyond what `examples/load_orders.rs` shows.

use xmlstage::{Action, Database, Feed, Status, UndoOptions};

use crate::harness::{Sandbox, on_each_engine};

#[test]
fn load_works_within_an_async_runtime_and_reports_each_file() {
    on_each_engine(|s| {
        s.with_samples().write("bad.xml", "<orders vendor='A'>\n  <odd/></orders>");
        let feed = Feed::with_xsd(s.path("orders.xsd")).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let report = runtime
            .block_on(async { feed.load(["day1.xml", "bad.xml", "day1.xml"].map(|name| s.path(name)), s.url()) })
            .unwrap();
        assert_eq!(
            report.files.iter().map(|file| file.status).collect::<Vec<_>>(),
            [Status::Loaded, Status::Failed, Status::Skipped]
        );
        let problem = &report.files[1].problems[0];
        assert_eq!(
            (problem.line, problem.column, problem.path.as_str(), problem.rule.as_str()),
            (2, 3, "/orders/odd", "unknown")
        );
        assert!(!report.is_clean() && report.tables["order"].inserted == 3 && s.count("order") == 3);
    });
}

#[test]
fn load_is_foretold_shown_and_taken_back() {
    on_each_engine(|s| {
        s.write("feed.toml", "[tables.i]\nfrom = '/r/i'\nmode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', n = '@n' }");
        s.write("1.xml", "<r><i k='a' n='1'/></r>").write("2.xml", "<r><i k='a'/></r>");
        let (feed, database) = (Feed::open(s.path("feed.toml")).unwrap(), Database::new(s.url()).unwrap());
        feed.load([s.path("1.xml")], s.url()).unwrap();
        let foretold = feed.dry_run([s.path("2.xml")], s.url(), 10).unwrap();
        let load_id = feed.load([s.path("2.xml")], s.url()).unwrap().files[0].load_id.unwrap();
        let diff = database.diff(load_id, 10).unwrap();
        assert_eq!((&diff.tables, &diff.changes), (&foretold.tables, &foretold.changes));
        let change = &diff.changes[0];
        assert_eq!(
            (change.action, change.old["n"].as_deref(), change.new["n"].as_deref()),
            (Action::Update, Some("1"), None)
        );
        assert!(!database.undo(1, UndoOptions::default()).unwrap_err().is_transient());
        assert_eq!(database.undo(1, UndoOptions::default().and_later()).unwrap(), [2, 1]);
        assert_eq!(s.count("i"), 0);
    });
}

#[test]
fn error_says_whether_a_retry_may_help() {
    let s = Sandbox::sqlite();
    let wrong = Feed::open(s.write("feed.toml", "nmae = 'a'").path("feed.toml")).unwrap_err();
    assert!(!wrong.is_transient() && wrong.to_string().contains("feed.toml:1"));
    let unreachable = s.path("no/such/folder.db");
    let failed =
        Feed::without_xsd().unwrap().load([s.write("a.xml", "<a/>").path("a.xml")], unreachable.to_str().unwrap());
    assert!(failed.unwrap_err().is_transient());
}
