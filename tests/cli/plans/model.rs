//! What each mode should do, written as plainly as can be, for [`super::sequences`] to compare the program with.

use std::collections::{BTreeMap, BTreeSet};

/// How far below its mark a table with a watermark still takes rows.
pub const LOOKBACK: i32 = 1;

#[derive(Debug, Clone)]
pub struct File {
    pub vendor: &'static str,
    pub orders: Vec<Order>,
}

impl File {
    pub fn has_rejects(&self) -> bool {
        self.orders.iter().any(|order| order.is_rejected)
    }
}

/// One load, of the file with this index.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Load(usize),
    Retry(usize),
}

#[derive(Debug, Clone)]
pub struct Order {
    pub code: &'static str,
    /// Serves as version and as watermark.
    pub tick: i32,
    /// What the dimension is made of.
    pub city: Option<&'static str>,
    /// It is set aside until its file is retried.
    pub is_rejected: bool,
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone)]
pub struct Line {
    pub number: u8,
    pub amount: u8,
    pub tags: Vec<u8>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Append,
    Replace,
    Upsert,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Deletion {
    Soft,
    Hard,
}

/// How lines are matched. The tags below them always go by position.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Children {
    Keyed,
    Positional,
}

/// The keys of one table of orders. An upsert's key is the vendor and the code; a scope is the vendor.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rules {
    pub mode: Mode,
    pub scope: bool,
    pub watermark: bool,
    pub version: bool,
    pub history: bool,
    pub delete_missing: Option<Deletion>,
    pub children: Option<Children>,
    /// The user has made the table and those of its children.
    pub is_users: bool,
}

#[derive(Clone)]
struct Row {
    vendor: &'static str,
    order: Order,
    /// The load that last wrote it.
    load: usize,
    is_deleted: bool,
}

impl Row {
    fn values(&self) -> String {
        let Order { code, tick, city, is_rejected, .. } = self.order;
        format!("{}|{code}|{tick}|{}|{}", self.vendor, city.unwrap_or("NULL"), u8::from(is_rejected))
    }

    fn has_key_of(&self, other: &Self) -> bool {
        (self.vendor, self.order.code) == (other.vendor, other.order.code)
    }
}

#[derive(Default)]
pub struct Table {
    rules: Rules,
    rows: Vec<Row>,
    /// Every version that was written, and whether it is current.
    versions: Vec<(Row, bool)>,
    marks: BTreeMap<Option<&'static str>, i32>,
    /// The rows that a retry may still write, each with the index of its file.
    set_aside: Vec<(usize, Row)>,
    /// Those whose key a later file has delivered. Only a higher version makes up for that.
    overtaken: Vec<(usize, Row)>,
    /// The index of the last file that has delivered each scope.
    last_files: BTreeMap<Option<&'static str>, usize>,
}

impl Table {
    pub fn after(rules: Rules, files: &[File], steps: &[Step]) -> Self {
        let mut table = Self { rules, ..Self::default() };
        for (&step, load) in steps.iter().zip(1..) {
            match step {
                Step::Load(index) => table.load(index, &files[index], load),
                Step::Retry(index) => table.retry(index, &files[index], load),
            }
        }
        table
    }

    fn load(&mut self, index: usize, file: &File, load: usize) {
        let scope = self.rules.scope.then_some(file.vendor);
        let floor = self.marks.get(&scope).map_or(i32::MIN, |mark| mark - LOOKBACK);
        let is_in_reach = |row: &Row| scope.is_none_or(|vendor| row.vendor == vendor) && row.order.tick >= floor;
        self.last_files.insert(scope, index);
        let all = rows_of(file, load);
        let delivered: Vec<Row> = all.iter().filter(|row| !row.order.is_rejected).cloned().collect();
        let fresh: Vec<Row> = delivered.iter().filter(|row| is_in_reach(row)).cloned().collect();
        let moves_mark = self.rules.watermark && !file.has_rejects();
        if let Some(highest) = fresh.iter().map(|row| row.order.tick).max().filter(|_| moves_mark) {
            self.marks.entry(scope).and_modify(|mark| *mark = highest.max(*mark)).or_insert(highest);
        }
        match self.rules.mode {
            Mode::Append if self.rules.watermark => self.append_unstored(fresh),
            Mode::Append => self.rows.extend(fresh),
            Mode::Replace => {
                self.rows.retain(|row| !is_in_reach(row));
                self.rows.extend(fresh);
            }
            Mode::Upsert => {
                let winners = self.winners(&fresh);
                self.supersede(index, &self.without_older(&winners, &delivered));
                let late = winners.into_iter().filter(|row| !self.upsert(row)).count();
                if late == 0 && !file.has_rejects() && self.rules.delete_missing.is_some() {
                    self.delete(load, |row| is_in_reach(row) && !delivered.iter().any(|other| other.has_key_of(row)));
                    self.set_aside.retain(|(_, row)| !is_in_reach(row));
                }
            }
        }
        let candidates = if self.rules.mode == Mode::Upsert { self.winners(&all) } else { all };
        self.set_aside.extend(candidates.into_iter().filter(|row| row.order.is_rejected).map(|row| (index, row)));
    }

    /// Not for a table with a watermark.
    fn retry(&mut self, index: usize, file: &File, load: usize) {
        let open: Vec<(usize, Row)> = self.set_aside.extract_if(.., |(own, _)| *own == index).collect();
        for row in open.into_iter().map(|(_, row)| Row { load, ..row }) {
            if self.rules.mode == Mode::Upsert {
                self.upsert(&row);
            } else {
                self.rows.push(row);
            }
        }
        if self.rules.mode != Mode::Upsert {
            return;
        }
        let overtaken: Vec<(usize, Row)> = self.overtaken.extract_if(.., |(file, _)| *file == index).collect();
        for (_, row) in overtaken {
            let is_older = |stored: &Row| stored.has_key_of(&row) && stored.order.tick < row.order.tick;
            if self.rules.version && self.rows.iter().any(is_older) {
                self.upsert(&Row { load, ..row });
            }
        }
        let all = rows_of(file, load);
        self.supersede(index, &all);
        let scope = self.rules.scope.then_some(file.vendor);
        if self.rules.delete_missing.is_some() && self.last_files[&scope] == index {
            let is_in_scope = |row: &Row| scope.is_none_or(|vendor| row.vendor == vendor);
            self.delete(load, |row| is_in_scope(row) && !all.iter().any(|other| other.has_key_of(row)));
            self.set_aside.retain(|(_, row)| !is_in_scope(row));
        }
    }

    /// The `rows` whose key has no winner that is older than the stored row.
    fn without_older(&self, winners: &[Row], rows: &[Row]) -> Vec<Row> {
        let is_older = |row: &Row| {
            self.rules.version
                && self.rows.iter().any(|stored| stored.has_key_of(row) && stored.order.tick > row.order.tick)
        };
        rows.iter()
            .filter(|row| !winners.iter().any(|winner| winner.has_key_of(row) && is_older(winner)))
            .cloned()
            .collect()
    }

    /// The rows that earlier files have set aside give way to those with the same key in the file with this index.
    fn supersede(&mut self, index: usize, delivered: &[Row]) {
        let is_superseded =
            |(file, row): &mut (usize, Row)| *file < index && delivered.iter().any(|other| other.has_key_of(row));
        self.overtaken.extend(self.set_aside.extract_if(.., is_superseded));
    }

    fn append_unstored(&mut self, fresh: Vec<Row>) {
        let mut unmatched: Vec<String> = self.rows.iter().map(Row::values).collect();
        for row in fresh {
            match unmatched.iter().position(|values| *values == row.values()) {
                Some(index) => drop(unmatched.remove(index)),
                None => self.rows.push(row),
            }
        }
    }

    /// Of each key, the last occurrence among those of the highest version.
    fn winners(&self, rows: &[Row]) -> Vec<Row> {
        let mut rows = rows.to_vec();
        if self.rules.version {
            rows.sort_by_key(|row| row.order.tick);
        }
        rows.into_iter().map(|row| (row.order.code, row)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// `false` if the stored row is newer.
    fn upsert(&mut self, row: &Row) -> bool {
        match self.rows.iter_mut().find(|stored| stored.has_key_of(row)) {
            Some(stored) if self.rules.version && stored.order.tick > row.order.tick => return false,
            Some(stored) if stored.values() == row.values() && !stored.is_deleted => {
                stored.order.lines.clone_from(&row.order.lines);
                return true;
            }
            Some(stored) => *stored = row.clone(),
            None => self.rows.push(row.clone()),
        }
        self.end_version(row);
        self.versions.push((row.clone(), true));
        true
    }

    fn delete(&mut self, load: usize, is_missing: impl Fn(&Row) -> bool) {
        let Some(deletion) = self.rules.delete_missing else { return };
        let missing: Vec<Row> = self.rows.extract_if(.., |row| !row.is_deleted && is_missing(row)).collect();
        for row in missing {
            self.end_version(&row);
            self.rows.extend((deletion == Deletion::Soft).then_some(Row { load, is_deleted: true, ..row }));
        }
    }

    fn end_version(&mut self, row: &Row) {
        self.versions.iter_mut().filter(|(old, _)| old.has_key_of(row)).for_each(|(_, is_current)| *is_current = false);
    }

    /// `vendor|code|tick|city|was rejected|load|is deleted`. A table of the user's has 0 for the load.
    pub fn orders(&self) -> Vec<String> {
        let load = |row: &Row| if self.rules.is_users { 0 } else { row.load };
        self.rows.iter().map(|row| format!("{}|{}|{}", row.values(), load(row), u8::from(row.is_deleted))).collect()
    }

    /// `vendor|code|tick|city|was rejected|load|is current`
    pub fn history(&self) -> Vec<String> {
        let spell =
            |(row, is_current): &(Row, bool)| format!("{}|{}|{}", row.values(), row.load, u8::from(*is_current));
        self.versions.iter().map(spell).collect()
    }

    /// `vendor|code|tick|city|was rejected|key or position|number|amount`
    pub fn lines(&self) -> Vec<String> {
        self.placed_lines()
            .into_iter()
            .map(|(place, line)| format!("{place}|{}|{}", line.number, line.amount))
            .collect()
    }

    /// `vendor|code|tick|city|was rejected|the line's key or position|position|tag`
    pub fn tags(&self) -> Vec<String> {
        let mut tags = Vec::new();
        for (place, line) in self.placed_lines() {
            tags.extend(line.tags.iter().zip(1..).map(|(tag, position)| format!("{place}|{position}|{tag}")));
        }
        tags
    }

    fn placed_lines(&self) -> Vec<(String, &Line)> {
        let is_keyed = self.rules.children == Some(Children::Keyed);
        let mut placed = Vec::new();
        for row in &self.rows {
            let lines = row.order.lines.iter().zip(1..);
            let lines: BTreeMap<u8, &Line> =
                lines.map(|(line, position)| (if is_keyed { line.number } else { position }, line)).collect();
            placed.extend(lines.into_iter().map(|(place, line)| (format!("{}|{place}", row.values()), line)));
        }
        placed
    }
}

fn rows_of(file: &File, load: usize) -> Vec<Row> {
    file.orders.iter().map(|order| Row { vendor: file.vendor, order: order.clone(), load, is_deleted: false }).collect()
}

/// The rows of the dimension.
pub fn cities(files: &[File], steps: &[Step]) -> Vec<String> {
    let mut cities = BTreeSet::new();
    for &step in steps {
        let (Step::Load(index) | Step::Retry(index)) = step;
        let loaded = files[index].orders.iter().filter(|order| order.is_rejected == (step == Step::Retry(index)));
        cities.extend(loaded.filter_map(|order| order.city));
    }
    cities.into_iter().map(str::to_owned).collect()
}
