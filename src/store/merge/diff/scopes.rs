//! The scopes that a load delivers, and the watermark of each.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::error::{Error, Result};
use crate::load::Load;
use crate::shape::feed::Settings;
use crate::shape::plan::{Caster, Level, Source, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::watermarks::{self, NewMark, NewMarks};
use crate::store::ledger::{Feed, loads};
use crate::store::merge::job::Job;
use crate::store::merge::retries::Digests;
use crate::store::merge::target::Target;
use crate::value::{Checksum, Converter, Digest, OpenRow, Row, Rows, Spool, Value, digest};

/// A scope that is written twice does no harm, so the memory of those written may be short.
const MAX_REMEMBERED: usize = 100_000;

/// The level below which a row is stale whatever its scope, as far as that is known before any row is read.
pub fn floor(
    db: &mut Db,
    feed: &Feed,
    plan: &TablePlan,
    converter: &Converter,
    settings: &Settings,
) -> Result<Option<Level>> {
    let Some((watermark, input)) = plan.watermark().zip(plan.inputs.first()) else { return Ok(None) };
    if !db.has_rows(&plan.name)? {
        return Ok(watermark.floor(None));
    }
    let (columns, mut caster) = (plan.by_name(plan.scope().to_vec()), Caster::new(converter, settings));
    let mut values = OpenRow::default();
    values.reset(plan.columns.len());
    for &index in &columns {
        let Source::Constant(text) = &input.sources[index] else { return Ok(watermark.floor(None)) };
        values.set(index, caster.cast(text.as_str().into(), &plan.columns[index], &mut None).ok().into());
    }
    let scope = plan.scope_checksum(&mut Checksum::default(), &columns, |index| values.view().get(index));
    let mark = watermarks::of_scope(db, feed.id, &plan.name, &Value::Bytes(&scope).to_string())?;
    Ok(watermark.floor(mark.and_then(|mark| watermark.level(&mark, converter).ok())))
}

/// A watermark stands for rows that are stored, so it ends when its table is emptied. Any feed may have marks for a
/// table of the user's.
pub fn forget_marks_if_empty(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let plan = target.plan;
    let may_have_marks = plan.watermark().is_some() || plan.user_table().is_some();
    if may_have_marks && db.count_up_to(&plan.name, 1)? == 0 {
        watermarks::forget_table(db, job.feed.id, &plan.name, job.journal.entry_id())?;
    }
    Ok(())
}

/// The id of the first load whose marks say nothing about the delivered rows. A retry goes by the window that its
/// file first had, which later loads have no part in, and which `--since` replaces.
fn first_irrelevant_load(db: &mut Db, job: &Job<'_>) -> Result<i64> {
    let Some(retried_id) = job.load().retry_of else { return Ok(i64::MAX) };
    let retried = loads::with_ids(db, &[retried_id])?.pop();
    let retried = retried.ok_or_else(|| Error::damaged_ledger(format_args!("load {retried_id} is missing")))?;
    let had_since = job.feed.settings(db, retried.settings()?)?.stored.since.is_some();
    Ok(if had_since { 0 } else { retried_id })
}

#[derive(Clone, Copy)]
struct StoredLevel {
    level: Level,
    /// Delivered rows below its window are stale.
    is_binding: bool,
}

/// A delivered scope's watermark.
struct Mark {
    /// As the load of its latest row found it.
    before: Option<Level>,
    is_binding: bool,
    highest: Option<Level>,
    load_id: i64,
    /// 0 while it is as stored.
    raised_by: i64,
}

pub struct Scopes<'a> {
    plan: &'a TablePlan,
    converter: &'a Converter,
    /// The scopes in which the load deletes nothing as missing.
    withheld: FxHashSet<Digest>,
    /// The scope's columns in the order of a checksum.
    columns: Vec<usize>,
    checksum: Checksum,
    /// Sorted.
    stored_marks: Vec<(Digest, StoredLevel)>,
    marks: IndexMap<Digest, Mark, FxBuildHasher>,
    /// For each of `marks`, the scope's checksum and its description.
    labels: Spool,
    /// In a group: the levels that marks have had after earlier loads, by their indexes, each with its load.
    passed: HashMap<usize, Vec<(Level, i64)>>,
    /// The rows for the table of scopes, if there is one.
    pending: Option<Rows>,
    written: FxHashSet<Digest>,
    count: i64,
    pub null_patterns: BTreeSet<Vec<usize>>,
    /// The lowest watermark value of a row that is not stale.
    pub lowest: Option<Level>,
    /// The scopes in which earlier files have rows set aside, and the floor of each that has been delivered.
    watched: Digests,
    pub windows: HashMap<Digest, Option<Level>>,
}

impl<'a> Scopes<'a> {
    pub fn new(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        watched: Digests,
        withheld: FxHashSet<Digest>,
    ) -> Result<Self> {
        let (plan, mut stored_marks) = (target.plan, Vec::new());
        if let Some(watermark) = plan.watermark() {
            let first_irrelevant = first_irrelevant_load(db, job)?;
            watermarks::each_of_table(db, job.feed.id, &plan.name, |stored| {
                let scope = blake3::Hash::from_hex(stored.scope_hash).ok().map(|scope| digest(scope.into()));
                let is_binding = stored.load_id < first_irrelevant;
                let level = watermark.level(stored.mark, job.converter).ok();
                stored_marks.extend(scope.zip(level.map(|level| StoredLevel { level, is_binding })));
            })?;
            stored_marks.sort_unstable_by_key(|&(scope, _)| scope);
        }
        Ok(Self {
            plan,
            converter: job.converter,
            withheld,
            columns: plan.by_name(plan.scope().to_vec()),
            checksum: Checksum::default(),
            stored_marks,
            marks: IndexMap::default(),
            labels: Spool::new(2),
            passed: HashMap::new(),
            pending: plan.lists_scopes().then(|| Rows::new(2 + plan.scope().len())),
            written: FxHashSet::default(),
            count: 0,
            null_patterns: BTreeSet::new(),
            lowest: None,
            watched,
            windows: HashMap::new(),
        })
    }

    /// Notes the scope of a row of cast values. Returns the index of its mark, if the table has a watermark.
    pub fn note(&mut self, values: Row<'_>, load_id: i64) -> Result<Option<usize>> {
        let checksum = self.plan.scope_checksum(&mut self.checksum, &self.columns, |index| values.get(index));
        let mark = self.plan.watermark().map(|_| self.find_mark(checksum, values, load_id)).transpose()?;
        let scope = digest(checksum);
        if self.pending.is_some() && !self.withheld.contains(&scope) && self.written.insert(scope) {
            let floor = self.plan.watermark().zip(mark).and_then(|(rule, mark)| rule.floor(self.marks[mark].before));
            self.add_scope(scope, floor, values);
        }
        Ok(mark)
    }

    fn find_mark(&mut self, checksum: [u8; 32], values: Row<'_>, load_id: i64) -> Result<usize> {
        let scope = digest(checksum);
        if let Some((index, _, mark)) = self.marks.get_full_mut(&scope) {
            if std::mem::replace(&mut mark.load_id, load_id) != load_id {
                mark.before = mark.highest;
            }
            return Ok(index);
        }
        let stored = self.stored_marks.binary_search_by_key(&scope, |&(own, _)| own).ok();
        let stored = stored.map(|index| self.stored_marks[index].1);
        let named =
            self.columns.iter().map(|&index| format!("{}={}", self.plan.columns[index].name(), values.get(index)));
        self.labels.push_row(&[Value::Bytes(&checksum), named.collect::<Vec<String>>().join(", ").as_str().into()])?;
        let level = stored.map(|stored| stored.level);
        let is_binding = stored.is_none_or(|stored| stored.is_binding);
        Ok(self.marks.insert_full(scope, Mark { before: level, is_binding, highest: level, load_id, raised_by: 0 }).0)
    }

    fn floor_of(&self, mark: usize) -> Option<Level> {
        let mark = &self.marks[mark];
        self.plan.watermark()?.floor(if mark.is_binding { mark.before } else { None })
    }

    fn add_scope(&mut self, scope: Digest, floor: Option<Level>, values: Row<'_>) {
        let (plan, Some(pending)) = (self.plan, &mut self.pending) else { return };
        if self.watched.find(&scope).is_some() {
            self.windows.insert(scope, floor);
        }
        self.count += 1;
        pending.push(self.count.into());
        match plan.watermark().zip(floor) {
            // A floor too low for its type, as a long lookback gives, holds nothing back.
            Some((own, floor)) => {
                pending.push(self.converter.convert(&own.text(floor), own.floor_type(), &mut None).ok().into())
            }
            None => pending.push(Value::Null),
        }
        plan.scope().iter().for_each(|&index| pending.push(values.get(index)));
        self.null_patterns.insert(plan.null_scope_columns(values));
    }

    /// Whether a row is before the window of its scope's mark. Otherwise it may raise the mark.
    pub fn is_stale(&mut self, mark: usize, values: Row<'_>, load: &Load) -> Result<bool> {
        let Some(watermark) = self.plan.watermark() else { return Ok(false) };
        let level = watermark.level_of_row(values)?;
        if Some(level) < self.floor_of(mark) {
            return Ok(true);
        }
        let (index, mark) = (mark, &mut self.marks[mark]);
        if Some(level) > mark.highest {
            if let Some(passed) = mark.highest.filter(|_| ![0, load.id].contains(&mark.raised_by)) {
                self.passed.entry(index).or_default().push((passed, mark.raised_by));
            }
            (mark.highest, mark.raised_by) = (Some(level), load.id);
        }
        self.lowest = Some(self.lowest.map_or(level, |lowest| lowest.min(level)));
        Ok(false)
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.as_ref().map_or(0, Rows::bytes)
    }

    /// The rows for the table of scopes that have come up since the last call.
    pub fn take_new(&mut self) -> Rows {
        if self.written.len() > MAX_REMEMBERED {
            self.written.clear();
        }
        self.pending.as_mut().map_or(Rows::new(1), Rows::take)
    }

    pub fn risen_marks(&self) -> Result<NewMarks> {
        let (mut risen, mut marks) = (NewMarks::new(), self.marks.values().enumerate());
        let Some(watermark) = self.plan.watermark() else { return Ok(risen) };
        self.labels.for_each_row(|label| {
            let (index, mark) = marks.next().ok_or_else(|| Error::internal("a scope has lost its mark"))?;
            let at = |level: Level| NewMark {
                scope_hash: label.get(0).to_string(),
                scope: label.text(1).to_owned(),
                mark: watermark.text(level),
            };
            for &(level, load_id) in self.passed.get(&index).into_iter().flatten() {
                risen.push_passed(&at(level), load_id)?;
            }
            match mark.highest.filter(|_| mark.raised_by != 0) {
                Some(level) => risen.push(&at(level), mark.raised_by),
                None => Ok(()),
            }
        })?;
        Ok(risen)
    }
}
