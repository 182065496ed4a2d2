//! What a folder holds is loaded or named.

use super::{ids, log};
use crate::harness::pack::{xz, zip};
use crate::harness::{Sandbox, on_each_engine};

fn with_folder() -> Sandbox {
    let s = Sandbox::sqlite();
    s.write("in/a.xml.xz", xz(log("a"))).write("in/b.GML", log("b")).write("in/._b.gml", "-");
    s.write("in/10/c.xml", log("10")).write("in/9/deep/c.xml", log("9")).write("in/.git/d.xml", log("hidden"));
    s
}

#[test]
fn one_warning_names_what_is_passed_over_and_its_flags_load_it() {
    let s = with_folder();
    let outcome = s.run("load in");
    outcome.succeeds().says("passed over .git/, 9/, 10/, b.GML").says("--recursive").says("--include");
    assert_eq!(outcome.stderr.matches("warning").count(), 1);
    s.run("load in --recursive --include *.xml --include *.gml").succeeds().says(".git/, a.xml.xz");
    assert_eq!(ids(&s), ["a", "9", "10", "b"]);
}

#[test]
fn glob_with_a_slash_is_matched_against_the_path() {
    let s = with_folder();
    s.run("load in --recursive --include 9/*.xml").succeeds().says("holds no file that --include names");
    s.run("load in --recursive --include 9/**/*.xml").succeeds();
    assert_eq!(ids(&s), ["9"]);
    s.run("check in --include [").exits(2).says("--include");
}

#[test]
fn glob_that_names_archives_takes_their_xml_members() {
    let s = Sandbox::sqlite();
    s.write("in/day1.zip", zip(&[("a.xml", log("1"))])).write("in/other.zip", zip(&[("a.xml", log("2"))]));
    s.run("load in --include day*.zip").succeeds();
    assert_eq!(ids(&s), ["1"]);
}

#[cfg(unix)]
#[test]
fn link_that_loops_ends_the_walk_there() {
    let s = with_folder();
    std::os::unix::fs::symlink("..", s.path("in/9/up")).unwrap();
    s.run("load in --recursive").succeeds().says("in/9/up loops back");
    assert_eq!(ids(&s), ["9", "10", "a"]);
}

#[test]
fn watcher_files_under_the_same_subfolders_and_leaves_those_alone() {
    let s = with_folder();
    s.write("in/9/bad.xml", "<log");
    s.run("watch in --once --settle 0 --recursive").exits(1).says("b.GML");
    assert!(s.path("in/done/9/deep/c.xml").exists() && s.path("in/failed/9/bad.xml.errors.txt").exists());
    s.run("watch in --once --settle 0 --recursive").succeeds().never_says("c.xml");
    assert_eq!(ids(&s), ["9", "10", "a"]);
}

#[test]
fn each_root_in_a_folder_gets_tables_of_its_own() {
    on_each_engine(|s| {
        s.write("in/badges.xml", "<badges><row n='1'/></badges>").write("in/tags.xml", "<tags><row n='2'/></tags>");
        s.run("stage in").succeeds();
        s.run("merge").succeeds();
        assert_eq!(s.rows(r#"select a.n, b.n from "row" a, tags_row b"#), ["1|2"]);
    });
}

#[cfg(unix)]
#[test]
fn watcher_names_a_link_that_leads_nowhere() {
    let s = Sandbox::sqlite();
    s.write("in/1.xml", log("1"));
    std::os::unix::fs::symlink("gone.xml", s.path("in/2.xml")).unwrap();
    s.run("watch in --once --settle 0s").succeeds().says("2.xml is passed over");
}
