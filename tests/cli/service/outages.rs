//! The connection to a server breaks in mid-load.

use super::drop_folder::{ONCE, WATCH, assert_left_in_place, deliver, entries, files, log};
use super::process::Process;
use super::proxy::Proxy;
use crate::harness::{Engine, Sandbox, on_each_engine};

const IN_STAGING: &[&str] = &[r#""stg_entry" ("#];
const IN_THE_MERGE: &[&str] = &[r#"INSERT INTO "entry""#];
/// The server commits, and the program never hears of it.
const AT_THE_COMMIT: &[&str] = &[r#"INSERT INTO "entry""#, "COMMIT"];

/// Each test starts with entry 0 loaded.
fn on_each_server(test: impl Fn(&Sandbox, &Proxy) + Sync) {
    on_each_engine(|s| {
        if s.engine != Engine::Sqlite {
            s.write("0.xml", log([0])).run("load 0.xml").succeeds();
            test(s, &Proxy::start(s));
        }
    });
}

#[test]
fn load_that_is_cut_off_exits_4_and_a_rerun_loads_the_file_once() {
    on_each_server(|s, proxy| {
        let load = format!("load a.xml --db {}", proxy.url);
        for point in [IN_STAGING, IN_THE_MERGE, AT_THE_COMMIT] {
            let before = entries(s);
            let after: Vec<usize> = (0..before.len() + 100).collect();
            proxy.cut_after(point);
            s.write("a.xml", log(before.len()..after.len())).run(&load).exits(4);
            let found = entries(s);
            assert!(found == before || (point == AT_THE_COMMIT && found == after), "{point:?}: {found:?}");

            proxy.mend();
            s.run(&load).succeeds();
            assert_eq!(entries(s), after, "{point:?}");
        }
        assert_eq!(s.rows("select status from xmlstage_loads where status <> 'failed'"), ["loaded"; 4]);
    });
}

#[test]
fn once_exits_4_and_leaves_the_file_while_the_server_is_out_of_reach() {
    on_each_server(|s, proxy| {
        let once = format!("{ONCE} --db {}", proxy.url);
        deliver(s, "1.xml", log([1]));
        proxy.cut_after(IN_THE_MERGE);
        for _cut_then_refused in 0..2 {
            s.run(&once).exits(4);
            assert_left_in_place(s, &["1.xml"]);
        }
        proxy.mend();
        s.run(&once).succeeds();
        assert_eq!(entries(s), [0, 1]);
        assert_eq!(files(s, "in/done"), ["1.xml"]);
    });
}

#[test]
fn watcher_leaves_files_in_place_through_an_outage_and_then_goes_on() {
    on_each_server(|s, proxy| {
        // It starts before its server does.
        proxy.cut();
        deliver(s, "1.xml", log([1]));
        let mut watcher = Process::start(s, &format!("{WATCH} --db {}", proxy.url));
        let recovers = |watcher: &mut Process, name: &str| {
            watcher.until("it tries to connect", |_| proxy.refused() > 0);
            assert_left_in_place(s, &[name]);
            proxy.mend();
            watcher.until("the file is done", |_| s.path("in/done").join(name).exists());
        };
        recovers(&mut watcher, "1.xml");
        for (id, point) in [(2, IN_STAGING), (3, AT_THE_COMMIT)] {
            proxy.cut_after(point);
            deliver(s, &format!("{id}.xml"), log([id]));
            recovers(&mut watcher, &format!("{id}.xml"));
        }
        watcher.stop("TERM").succeeds();
        assert_eq!(entries(s), [0, 1, 2, 3]);
        assert_left_in_place(s, &[]);
    });
}
