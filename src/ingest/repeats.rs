//! Decides whether a file repeats an earlier one.

use std::collections::HashMap;

/// Distinguishes a file from a new copy with the same content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileIdentity {
    pub name: String,
    /// `None` for a pipe, which is never the same file again.
    pub modified: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DuplicateStatus {
    New,
    /// The file repeats `load_id`. A new copy must be recorded, so that it is still recognized after a later snapshot.
    Skipped {
        load_id: i64,
        is_new_copy: bool,
    },
    /// A snapshot returns to the state of an earlier load, and is loaded again.
    Reloaded {
        first_load_id: i64,
    },
}

struct EarlierLoad {
    id: i64,
    /// The load's file, and the copies that were skipped as duplicates of it.
    files: Vec<FileIdentity>,
}

/// The loads of a feed that count as done.
#[derive(Default)]
pub struct LoadHistory {
    /// The loads with each content hash, oldest first.
    by_hash: HashMap<String, Vec<EarlierLoad>>,
    pub latest_load_id: Option<i64>,
}

impl LoadHistory {
    /// Adds a load. Loads must be added in ascending id order.
    pub fn add(&mut self, hash: &str, load_id: i64, file: FileIdentity) {
        self.by_hash.entry(hash.to_owned()).or_default().push(EarlierLoad { id: load_id, files: vec![file] });
    }

    /// Records a file that was skipped as a duplicate of a load.
    pub fn add_copy(&mut self, hash: &str, load_id: i64, file: FileIdentity) {
        if let Some(load) = self.by_hash.get_mut(hash).into_iter().flatten().find(|load| load.id == load_id) {
            load.files.push(file);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_hash.is_empty()
    }

    /// Classifies a file. A snapshot may legitimately return to an earlier state, so a feed that `takes_snapshots`
    /// skips only a duplicate of its latest load, or the identical file again.
    pub fn status_of(&self, hash: &str, file: &FileIdentity, takes_snapshots: bool) -> DuplicateStatus {
        let Some(alike @ [first, ..]) = self.by_hash.get(hash).map(Vec::as_slice) else { return DuplicateStatus::New };
        let has_file = |load: &EarlierLoad| file.modified.is_some() && load.files.contains(file);
        let is_repeated =
            |load: &&EarlierLoad| !takes_snapshots || Some(load.id) == self.latest_load_id || has_file(load);
        match alike.iter().find(is_repeated) {
            Some(load) => DuplicateStatus::Skipped {
                load_id: load.id,
                is_new_copy: takes_snapshots && file.modified.is_some() && !alike.iter().any(has_file),
            },
            None => DuplicateStatus::Reloaded { first_load_id: first.id },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_snapshot_may_return_to_an_earlier_state() {
        let file = |name: &str| FileIdentity { name: name.to_owned(), modified: Some(0) };
        let mut history = LoadHistory { latest_load_id: Some(2), ..LoadHistory::default() };
        history.add("a", 1, file("1.xml"));
        history.add("b", 2, file("2.xml"));
        let skipped = |load_id, is_new_copy| DuplicateStatus::Skipped { load_id, is_new_copy };
        for (hash, name, takes_snapshots, status) in [
            ("c", "3.xml", true, DuplicateStatus::New),
            ("a", "3.xml", false, skipped(1, false)),
            ("a", "3.xml", true, DuplicateStatus::Reloaded { first_load_id: 1 }),
            ("a", "1.xml", true, skipped(1, false)),
            ("b", "3.xml", true, skipped(2, true)),
        ] {
            assert_eq!(history.status_of(hash, &file(name), takes_snapshots), status, "{hash} {name}");
        }
    }
}
