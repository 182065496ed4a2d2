//! The files of one run shape the tables together, however they fall into groups.

use super::document;
use crate::harness::{Sandbox, on_each_engine};
use crate::parquet;

/// A repeated file starts a new group, as the limit on a group's size does.
fn write_two_groups(s: &Sandbox) {
    let first = document(&["<n>1.10</n><c>250.1</c><tag>a</tag><g><x>1</x></g>"]);
    s.write("in/1.xml", &first).write("in/2.xml", &first);
    s.write("in/3.xml", document(&["<n>n/a</n><c>250.10</c><tag>b</tag><tag>c</tag><g><x>2</x></g><g><x>3</x></g>"]));
}

#[test]
fn load_gives_the_columns_and_values_of_convert() {
    on_each_engine(|s| {
        write_two_groups(s);
        s.run("load in --infer").succeeds().never_says("warning");
        s.run("convert in --infer --out out").succeeds();
        assert_eq!(s.columns("r"), ["n", "c"]);
        assert_eq!(s.rows("select n, c from r order by _id"), ["1.10|250.1", "n/a|250.10"]);
        assert_eq!(parquet::select(s, "out/r", "n c"), ["1.10|250.1", "n/a|250.10"]);
    });
}

#[test]
fn written_table_gets_its_types_from_all_files_too() {
    let s = Sandbox::sqlite();
    write_two_groups(&s);
    s.write("feed.toml", "infer = true\nunmapped = 'ignore'\n[tables.r]\nfrom = '/rs/r'\n");
    s.run("load in --feed feed.toml").succeeds().never_says("warning");
    s.run("convert in --feed feed.toml --out out").succeeds();
    assert_eq!(s.rows("select n, c from r order by _id"), parquet::select(&s, "out/r", "n c"));
    assert_eq!(s.columns("r"), ["n", "c"]);
}

#[test]
fn pipe_takes_part_and_a_broken_file_does_not() {
    let s = Sandbox::sqlite();
    s.write("1.xml", document(&["<n>1.10</n>"])).write("2.xml", "<rs><r><lost>1</lost></rs>");
    s.run_with("load 1.xml 1.xml 2.xml - --infer", |command| command.write_stdin(document(&["<n>x</n>"]))).exits(1);
    assert_eq!(s.columns("r"), ["n"]);
    assert_eq!(s.rows("select n from r order by _id"), ["1.10", "x"]);
}

#[test]
fn drift_within_the_first_run_is_no_warning() {
    let s = Sandbox::sqlite();
    write_two_groups(&s);
    s.run("load in").succeeds().never_says("warning");
    assert_eq!(s.rows("select value from tag order by _id"), ["a", "b", "c"]);
}
