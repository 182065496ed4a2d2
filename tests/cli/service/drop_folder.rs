//! The folder `in`, the small feed that is dropped there, and what has become of both.

use std::fs;

use crate::harness::Sandbox;

pub const WATCH: &str = "watch in --settle 0s";
pub const ONCE: &str = "watch in --settle 0s --once";
pub const NOTHING: [&str; 0] = [];

/// A document that gives the table `entry` a row for each id.
pub fn log(ids: impl IntoIterator<Item = usize>) -> String {
    format!("<log>{}</log>", ids.into_iter().map(|id| format!(r#"<entry id="{id}"/>"#)).collect::<String>())
}

/// The ids in `entry`, in the order of loading.
pub fn entries(s: &Sandbox) -> Vec<usize> {
    if s.count("entry") == 0 {
        return Vec::new();
    }
    s.rows("select id from entry order by _id").iter().map(|id| id.parse().unwrap()).collect()
}

/// Makes a file appear whole, in place of any that has its name.
pub fn deliver(s: &Sandbox, name: &str, content: impl AsRef<[u8]>) {
    s.write("upload", content);
    fs::create_dir_all(s.path("in")).unwrap();
    fs::rename(s.path("upload"), s.path("in").join(name)).unwrap();
}

/// The names of the files in a folder, sorted. A watcher may keep hidden ones of its own, so those are left out.
pub fn files(s: &Sandbox, folder: &str) -> Vec<String> {
    let found = fs::read_dir(s.path(folder)).into_iter().flatten().map(Result::unwrap);
    let plain = found.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()));
    let mut names: Vec<String> = plain.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

#[track_caller]
pub fn read(s: &Sandbox, name: &str) -> String {
    fs::read_to_string(s.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
}

#[track_caller]
pub fn assert_left_in_place(s: &Sandbox, names: &[&str]) {
    assert_eq!(files(s, "in"), names);
    assert_eq!(files(s, "in/failed"), NOTHING);
}
