//! `convert --force`, killed by strace at each system call that changes the folder.

use std::fs;
use std::process::Command;

use super::{names_in, rows};
use crate::harness::{Sandbox, leave_out};

const CALLS: [&str; 6] = ["/^rename(at)?$", "renameat2", "/^symlink", "/^unlink", "/^(link|rmdir)", "ftruncate"];
const OLD: [&str; 3] = ["a:old", "gone:old", "kept:old"];
const NEW: [&str; 3] = ["a:new", "added:new", "kept:new"];

fn has_strace() -> bool {
    let works =
        Command::new("strace").args(["-e", "trace=none", "true"]).output().is_ok_and(|run| run.status.success());
    if !works {
        leave_out("kills at each system call (install strace)");
    }
    works
}

/// An earlier run's output, with files of the user's beside it and in it.
fn prepare() -> Sandbox {
    let s = Sandbox::sqlite();
    s.write("old.xml", "<a v='old'><kept v='old'/><gone v='old'/></a>");
    s.write("new.xml", "<a v='new'><kept v='new'/><added v='new'/></a>");
    s.run("convert old.xml --out out").succeeds();
    s.write("out/notes.txt", "mine").write("out/_files/notes.txt", "mine").write("out/_files/more/notes.txt", "mine");
    s
}

/// Returns whether the run came to its end.
fn convert_under_strace(s: &Sandbox, options: &[&str]) -> bool {
    let mut strace = Command::new("strace");
    strace.args(["-f", "-o", "trace"]).args(options).current_dir(s.path(""));
    strace.args([env!("CARGO_BIN_EXE_xmlstage"), "convert", "new.xml", "--out", "out", "--force"]);
    strace.output().unwrap().status.success()
}

/// What a reader finds, as `TABLE:VALUE` for each row.
fn visible(s: &Sandbox) -> Vec<String> {
    let tables = ["a", "added", "gone", "kept"].into_iter().filter(|table| s.path("out").join(table).exists());
    let values = |table| rows(s, &format!("out/{table}")).into_iter().map(move |row| format!("{table}:{}", row["v"]));
    tables.flat_map(values).collect()
}

#[track_caller]
fn assert_replaced(s: &Sandbox) {
    assert_eq!(visible(s), NEW);
    assert_eq!(
        names_in(s, "out"),
        ["_SUCCESS", "_files", "_views.sql", "_xmlstage", "a", "added", "kept", "notes.txt"]
    );
    assert_eq!(names_in(s, "out/_files"), ["more", "notes.txt", "part-00000.parquet"]);
    assert!(s.path("out/_files/more/notes.txt").exists() && !s.path("out/a").is_symlink());
}

#[test]
fn killed_run_leaves_the_old_tables_or_the_new_ones_and_the_next_run_recovers() {
    if !has_strace() {
        return;
    }
    let mut seen = Vec::new();
    for calls in CALLS {
        for number in 1.. {
            let s = &prepare();
            if convert_under_strace(s, &["-e", &format!("inject={calls}:signal=KILL:when={number}")]) {
                assert_replaced(s);
                break;
            }
            let tables = visible(s);
            assert!(tables == OLD || tables == NEW, "killed at {calls} {number}: {tables:?}");
            assert!(s.path("out/_files/notes.txt").exists());
            seen.push(tables);
            s.run("convert new.xml --out out --force").succeeds();
            assert_replaced(s);
        }
    }
    assert!(seen.iter().any(|tables| *tables == OLD) && seen.iter().any(|tables| *tables == NEW));
}

#[test]
fn tables_are_replaced_on_a_file_system_with_no_links_or_no_exchange() {
    if !has_strace() {
        return;
    }
    let s = &prepare();
    assert!(convert_under_strace(s, &["-e", "inject=/^(sym)?link:error=EOPNOTSUPP"]));
    assert_replaced(s);
    // Elsewhere a plain rename may be this system call too.
    if cfg!(target_arch = "x86_64") {
        let s = &prepare();
        assert!(convert_under_strace(s, &["-e", "inject=renameat2:error=EINVAL"]));
        assert_replaced(s);
    }
}

#[test]
fn success_is_marked_only_after_the_last_rename_is_synced() {
    if !has_strace() {
        return;
    }
    let s = &prepare();
    assert!(convert_under_strace(s, &["-y", "-e", "trace=/^rename,fsync,openat"]));
    let trace = fs::read_to_string(s.path("trace")).unwrap();
    let (before, after) = trace.split_once("_SUCCESS").unwrap();
    let (_, after) = after.split_once(r#""out/_SUCCESS""#).unwrap();
    let (_, since_last_rename) = before.rsplit_once("rename").unwrap();
    assert!(since_last_rename.lines().any(|line| line.contains("fsync(") && line.contains("/out>")), "{trace}");
    assert!(!after.contains("rename"), "{trace}");
}
