//! Under random edits on both sides, two-way sync ends with equal tables, and no edit is lost without a word.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::{Link, UPSERT, on_mixed_engines};
use crate::harness::{Engine, Sandbox, for_seeded_cases};

/// Each key's name and revision.
type Table = BTreeMap<u8, (u32, u8)>;

/// In the source or not, a key, and its new revision or a delete.
type Edit = (bool, u8, Option<u8>);

/// What the documentation promises, written apart from the program. Returns the keys in conflict.
fn model(agreed: &mut Table, [target, source]: &mut [Table; 2]) -> Vec<u8> {
    let mut conflicts = Vec::new();
    for key in 0..6 {
        let [was, ours, theirs] = [&*agreed, target, source].map(|table| table.get(&key).copied());
        let winner = match (ours, theirs) {
            _ if ours == theirs || theirs == was => ours,
            _ if ours == was => theirs,
            (Some(a), Some(b)) if a.1 != b.1 => Some(if a.1 > b.1 { a } else { b }),
            _ => {
                conflicts.push(key);
                continue;
            }
        };
        for table in [&mut *agreed, target, source] {
            table.remove(&key);
            table.extend(winner.map(|row| (key, row)));
        }
    }
    conflicts
}

fn edit(s: &Sandbox, table: &mut Table, key: u8, row: Option<(u32, u8)>) {
    s.sql(&format!("delete from item where id = {key}"));
    table.remove(&key);
    if let Some((name, revision)) = row {
        s.sql(&format!("insert into item values ({key}, 'n{name}', {revision})"));
        table.insert(key, (name, revision));
    }
}

fn sync_and_compare(link: &Link<'_>, agreed: &mut Table, tables: &mut [Table; 2]) -> Vec<u8> {
    let (outcome, conflicts) = (link.sync("--two-way --allow-mass-delete"), model(agreed, tables));
    outcome.exits(if conflicts.is_empty() { 0 } else { 3 }).reports("files.0.rejected_records", conflicts.len());
    conflicts.iter().for_each(|key| _ = outcome.says(&format!("id = {key}")));
    for (s, table) in [link.target, link.source].into_iter().zip(&*tables) {
        let expected: Vec<String> =
            table.iter().map(|(key, (name, revision))| format!("{key}|n{name}|{revision}")).collect();
        assert_eq!(s.rows("select * from item order by id"), expected);
    }
    conflicts
}

#[test]
fn random_edits_converge_and_none_is_lost() {
    on_mixed_engines(|outer| {
        let one: BoxedStrategy<Edit> = (any::<bool>(), 0..6_u8, proptest::option::weighted(0.75, 0..3_u8)).boxed();
        let cases = if Engine::available().len() == 1 { 6 } else { 2 };
        for_seeded_cases(cases, vec(vec(one, 0..8), 4..7), |rounds| {
            let link = Link { source: &Sandbox::new(outer.source.engine), target: &Sandbox::new(outer.target.engine) };
            link.in_both("create table item (id integer primary key, name varchar(9), revision integer)");
            link.feed(&format!("{UPSERT}version = 'revision'"));
            let (mut agreed, mut tables, mut conflicts, mut names) =
                (Table::new(), [Table::new(), Table::new()], Vec::new(), 0..);
            for edits in rounds {
                for (in_source, key, revision) in edits {
                    let s = if in_source { link.source } else { link.target };
                    edit(s, &mut tables[usize::from(in_source)], key, names.next().zip(revision));
                }
                conflicts = sync_and_compare(&link, &mut agreed, &mut tables);
            }
            for key in conflicts {
                let theirs = tables[1].get(&key).copied();
                edit(link.target, &mut tables[0], key, theirs);
            }
            assert!(sync_and_compare(&link, &mut agreed, &mut tables).is_empty());
            assert_eq!(tables[0], tables[1]);
        });
    });
}
