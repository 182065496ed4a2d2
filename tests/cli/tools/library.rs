//! The public API, beyond what `examples/load_orders.rs` shows.

use xmlstage::{Feed, Status};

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
fn error_says_whether_a_retry_may_help() {
    let s = Sandbox::sqlite();
    let wrong = Feed::open(s.write("feed.toml", "nmae = 'a'").path("feed.toml")).unwrap_err();
    assert!(!wrong.is_transient() && wrong.to_string().contains("feed.toml:1"));
    let unreachable = s.path("no/such/folder.db");
    let failed =
        Feed::without_xsd().unwrap().load([s.write("a.xml", "<a/>").path("a.xml")], unreachable.to_str().unwrap());
    assert!(failed.unwrap_err().is_transient());
}
