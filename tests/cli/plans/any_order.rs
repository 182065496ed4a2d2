//! The law "any order": where a table has a `version`, its rows depend on which files came and not on their order.
//!
//! One feed fills a table for each mix of keys. Records are set aside and retried at random times on the way.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};

use super::{generated_id, sorted};
use crate::harness::{Engine, Sandbox, for_seeded_cases, on_each_engine};

const CODES: [&str; 3] = ["a", "A", "b"];

#[derive(Debug, Clone)]
struct Event {
    code: &'static str,
    is_delete: bool,
    /// It is set aside until its file is retried.
    is_rejected: bool,
    parts: Vec<u8>,
    /// No other event or file has the same.
    version: usize,
}

#[derive(Debug, Clone)]
struct File {
    vendor: &'static str,
    version: usize,
    events: Vec<Event>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Versioning {
    /// Each row and each delete has its own version.
    Events,
    /// Each file is a snapshot with one version, of its vendor or else of the whole table.
    Snapshots { has_scope: bool, has_deletes: bool },
}

#[derive(Debug, Clone, Copy)]
struct Rules {
    versioning: Versioning,
    is_soft: bool,
    is_users: bool,
    is_chunked: bool,
}

const EVENTS: Rules = Rules { versioning: Versioning::Events, is_soft: false, is_users: false, is_chunked: false };

const fn snapshots(has_scope: bool, has_deletes: bool) -> Rules {
    Rules { versioning: Versioning::Snapshots { has_scope, has_deletes }, ..EVENTS }
}

#[test]
fn rows_and_deletes_give_the_same_tables_in_any_order() {
    check(&[EVENTS, Rules { is_soft: true, ..EVENTS }, Rules { is_users: true, ..EVENTS }]);
}

#[test]
fn snapshots_give_the_same_tables_in_any_order() {
    let scoped = snapshots(true, false);
    check(&[scoped, Rules { is_soft: true, is_users: true, ..scoped }, snapshots(false, false)]);
}

#[test]
fn snapshots_with_deletes_give_the_same_tables_in_any_order() {
    let mixed = snapshots(true, true);
    check(&[mixed, Rules { is_soft: true, ..mixed }, Rules { is_users: true, ..mixed }]);
}

#[test]
fn merges_in_chunks_give_the_same_tables_in_any_order() {
    check(&[Rules { is_chunked: true, ..EVENTS }, Rules { is_chunked: true, ..snapshots(true, true) }]);
}

#[test]
fn retried_children_give_the_same_tables_in_any_order() {
    check_with(&[EVENTS, Rules { is_users: true, ..EVENTS }, snapshots(true, false)], Record::Part);
}

/// What a problem sets aside.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Record {
    Item,
    /// The first part of an item.
    Part,
}

fn files() -> impl Strategy<Value = Vec<File>> {
    let event = (select(&CODES[..]), prop::bool::weighted(0.3), prop::bool::weighted(0.15), vec(0..3_u8, 0..3))
        .prop_map(|(code, is_delete, is_rejected, parts)| Event { code, is_delete, is_rejected, parts, version: 0 });
    let file = (select(&["north", "south"][..]), vec(event, 0..5)).prop_map(|(vendor, events)| File {
        vendor,
        version: 0,
        events,
    });
    let versions = Just((1..=40).collect::<Vec<usize>>()).prop_shuffle();
    (vec(file, 4..7), versions).prop_map(|(mut files, mut versions)| {
        for file in &mut files {
            file.version = versions.pop().unwrap();
            file.events.iter_mut().for_each(|event| event.version = versions.pop().unwrap());
        }
        files
    })
}

fn check(tables: &[Rules]) {
    check_with(tables, Record::Item);
}

fn check_with(tables: &[Rules], record: Record) {
    on_each_engine(|outer| {
        let cases = if outer.engine == Engine::Sqlite { 5 } else { 1 };
        let order = || Just((0..7).collect::<Vec<usize>>()).prop_shuffle();
        let shortcuts_off = subsequence(vec!["direct", "unchanged", "duplicates", "groups"], 0..=2);
        let strategy = (files(), order(), order(), vec(0..4_usize, 7), shortcuts_off, any::<Index>());
        for_seeded_cases(cases, strategy, |(mut files, first_order, second_order, delays, shortcuts_off, cut)| {
            for event in files.iter_mut().flat_map(|file| &mut file.events).filter(|_| record == Record::Part) {
                event.is_rejected = !event.parts.is_empty() && (event.is_rejected || event.version % 3 == 0);
            }
            let names = |order: &[usize]| -> Vec<usize> {
                order.iter().copied().filter(|&index| index < files.len()).collect()
            };

            // All in one run, with no record set aside.
            let s = &Sandbox::new(outer.engine);
            set_up(s, tables, &files, record);
            s.sql("insert into unit values (1, 'kg')");
            let inputs: Vec<String> = names(&first_order).iter().map(|index| format!("{index}.xml")).collect();
            s.run(&format!("load {} --feed feed.toml --allow-mass-delete", inputs.join(" "))).succeeds();
            compare(s, tables, &files);

            // One by one with retries, of which the last few are undone and then done again.
            let s = &Sandbox::new(outer.engine);
            set_up(s, tables, &files, record);
            let steps = steps(&files, &names(&second_order), &delays);
            let run = |steps: &[Step]| steps.iter().for_each(|step| step.run(s, &files, &shortcuts_off));
            let kept = cut.index(steps.len());
            run(&steps[..kept]);
            let before_cut = s.contents();
            run(&steps[kept..]);
            compare(s, tables, &files);
            s.sql("insert into unit values (1, 'kg')");
            s.run(&format!("undo {} --and-later", kept + 1)).succeeds();
            s.sql("delete from unit");
            s.assert_contents(&before_cut);
            run(&steps[kept..]);
            compare(s, tables, &files);
        });
    });
}

#[derive(Debug, Clone, Copy)]
struct Step {
    file: usize,
    is_retry: bool,
}

impl File {
    /// A delete has no lookup to fail.
    fn has_rejects(&self) -> bool {
        self.events.iter().any(|event| event.is_rejected && !event.is_delete)
    }
}

/// A file with rejects is retried once so many more files are loaded, or else at the end.
fn steps(files: &[File], order: &[usize], delays: &[usize]) -> Vec<Step> {
    let mut timed = Vec::new();
    for (time, &file) in order.iter().enumerate() {
        timed.push((time, Step { file, is_retry: false }));
        timed.extend(files[file].has_rejects().then_some((time + delays[file], Step { file, is_retry: true })));
    }
    timed.sort_by_key(|&(time, _)| time);
    timed.into_iter().map(|(_, step)| step).collect()
}

impl Step {
    fn run(self, s: &Sandbox, files: &[File], shortcuts_off: &[&str]) {
        let mut command = format!("load {}.xml --feed feed.toml --allow-mass-delete", self.file);
        if self.is_retry {
            command += " --retry-rejects";
            s.sql("insert into unit values (1, 'kg')");
        }
        let status = if files[self.file].has_rejects() && !self.is_retry { 3 } else { 0 };
        s.run_with(&command, |command| command.env("XMLSTAGE_SHORTCUTS_OFF", shortcuts_off.join(","))).exits(status);
        s.sql("delete from unit");
    }
}

fn set_up(s: &Sandbox, tables: &[Rules], files: &[File], record: Record) {
    s.sql("create table unit (id integer primary key, code varchar(5))");
    let path = if record == Record::Item { "/batch/item" } else { "/batch/item/part" };
    let mut feed =
        format!("record = '{path}'\non_error = 'reject-record'\nloose_paths = true\nignore = '/batch/gone'\n");
    for (index, rules) in tables.iter().enumerate() {
        feed += &rules.tables(index);
        if rules.is_users {
            let id = generated_id(s);
            let instant = if s.engine == Engine::Mysql { "datetime(6)" } else { "timestamp" };
            s.script(&format!(
                "create table item{index} (id {id}, vendor varchar(5), code varchar(5), v decimal(9,2) not null,
                    event integer, unit_id integer, _deleted_at {instant});
                create table part{index} (id {id}, item_id integer references item{index} (id), n integer,
                    unit_id integer);\n"
            ));
        }
    }
    s.write("feed.toml", feed);
    for (index, file) in files.iter().enumerate() {
        let mut xml = format!("<batch vendor='{}' v='{}'>\n", file.vendor, file.version);
        for Event { code, is_delete, is_rejected, parts, version } in &file.events {
            let unit_of = |element: Record| if *is_rejected && element == record { " unit='kg'" } else { "" };
            let part = |(index, number)| {
                format!("<part n='{number}'{}/>", if index == 0 { unit_of(Record::Part) } else { "" })
            };
            let (unit, parts): (&str, String) = (unit_of(Record::Item), parts.iter().enumerate().map(part).collect());
            xml += &match is_delete {
                true => format!("<gone code='{code}' v='{version}'/>\n"),
                false => format!("<item code='{code}' v='{version}'{unit}>{parts}</item>\n"),
            };
        }
        s.write(&format!("{index}.xml"), xml + "</batch>");
    }
}

impl Rules {
    fn tables(self, index: usize) -> String {
        let (is_soft, removal) = (self.is_soft, if self.is_soft { "soft" } else { "hard" });
        let deletes = |version: &str| {
            format!(
                "deletes = {{ from = '/batch/gone', key = {{ vendor = '../@vendor', code = '@code' }}, soft = {is_soft}{version} }}\n"
            )
        };
        let (version, mut keys) = match self.versioning {
            Versioning::Events => ("@v", deletes("")),
            Versioning::Snapshots { has_scope, has_deletes } => {
                let scope = if has_scope { "scope = 'vendor'\n" } else { "" };
                let deletes = if has_deletes { deletes(", version = '@v'") } else { String::new() };
                ("../@v", format!("delete_missing = '{removal}'\n{scope}{deletes}"))
            }
        };
        if self.is_chunked {
            keys += "partitions = 2\nchunk_rows = 1\n";
        }
        let link = if self.is_users {
            format!("columns.item_id = {{ ref = 'item{index}', at = '..' }}")
        } else {
            String::new()
        };
        format!(
            "[tables.item{index}]
            from = '/batch/item'
            mode = 'upsert'
            key = ['vendor', 'code']
            version = 'v'
            {keys}
            columns.vendor = '../@vendor'
            columns.code = '@code'
            columns.v = {{ path = '{version}', type = 'integer' }}
            columns.event = {{ path = '@v', type = 'integer' }}
            columns.unit_id = {{ lookup = 'unit', match = {{ code = '@unit' }}, value = 'id' }}
            [tables.part{index}]
            from = '/batch/item/part'
            parent = 'item{index}'
            columns.n = {{ path = '@n', type = 'integer' }}
            columns.unit_id = {{ lookup = 'unit', match = {{ code = '@unit' }}, value = 'id' }}
            {link}\n"
        )
    }

    /// The event that gives each live row, by its vendor and code. No order of the files has a part in this.
    fn expected(self, files: &[File]) -> BTreeMap<(&'static str, &'static str), &Event> {
        let mut live = BTreeMap::new();
        for file in files {
            for event in file.events.iter().filter(|event| !event.is_delete && self.keeps(files, file, event)) {
                live.insert((file.vendor, event.code), event);
            }
        }
        live
    }

    fn keeps(self, files: &[File], file: &File, row: &Event) -> bool {
        let of_vendor = files.iter().filter(|other| other.vendor == file.vendor);
        let mut of_key = of_vendor.flat_map(|other| &other.events).filter(|other| other.code == row.code);
        match self.versioning {
            Versioning::Events => of_key.all(|other| other.version <= row.version),
            Versioning::Snapshots { has_scope, has_deletes } => {
                let mut of_scope = files.iter().filter(|other| !has_scope || other.vendor == file.vendor);
                let is_deleted = has_deletes && of_key.any(|other| other.is_delete && other.version > file.version);
                of_scope.all(|other| other.version <= file.version) && !is_deleted
            }
        }
    }
}

fn compare(s: &Sandbox, tables: &[Rules], files: &[File]) {
    for (index, rules) in tables.iter().enumerate() {
        let mut expected = Vec::new();
        for ((vendor, code), Event { version, parts, .. }) in rules.expected(files) {
            expected.extend(parts.iter().map(|number| format!("{vendor}|{code}|{version}|{number}")));
            expected.extend(parts.is_empty().then(|| format!("{vendor}|{code}|{version}|NULL")));
        }
        expected.sort();
        let is_its_part = if rules.is_users { "p.item_id = i.id" } else { "p._parent_id = i._id" };
        let is_live = if rules.is_soft { "where i._deleted_at is null" } else { "" };
        let query = format!(
            "select vendor, code, event, n from item{index} i left join part{index} p on {is_its_part} {is_live}"
        );
        assert_eq!(sorted(s, &query), expected, "with {rules:?}");
    }
}
