//! The scopes that a load delivers, and the watermark of each.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::error::{Error, Result};
use crate::load::Load;
use crate::shape::feed::Settings;
use crate::shape::plan::{Caster, ColumnId, ColumnSource, TablePlan, WatermarkValue};
use crate::sql::db::Db;
use crate::store::ledger::watermarks::{self, NewMark, NewMarks};
use crate::store::ledger::{Feed, loads};
use crate::store::merge::documents::SnapshotDocuments;
use crate::store::merge::job::Job;
use crate::store::merge::order::ScopeLimits;
use crate::store::merge::retries::SortedDigests;
use crate::store::merge::target::Target;
use crate::value::{Checksum, ColumnType, Converter, Digest, OpenRow, Row, Rows, Spool, Value, digest};

/// How many written scopes are remembered. Writing a scope twice does no harm.
const MAX_REMEMBERED: usize = 100_000;

/// The watermark value below which a row is stale in any scope, as far as that is known before any row is read.
pub fn floor(
    db: &mut Db,
    feed: &Feed,
    plan: &TablePlan,
    converter: &Converter,
    settings: &Settings,
) -> Result<Option<WatermarkValue>> {
    let Some((watermark, input)) = plan.watermark().zip(plan.inputs.first()) else { return Ok(None) };
    if !db.has_rows(&plan.name)? {
        return Ok(watermark.floor(None));
    }
    let columns = plan.sorted_by_name(plan.scope().to_vec());
    let mut caster = Caster::new(converter, settings);
    let mut values = OpenRow::default();
    values.reset(plan.columns.len());
    for &column in &columns {
        let ColumnSource::Constant(text) = &input.sources[column] else { return Ok(watermark.floor(None)) };
        values.set(column, caster.cast(text.as_str().into(), &plan.columns[column], &mut None).ok().into());
    }
    let scope = plan.scope_checksum(&mut Checksum::default(), &columns, |column| values.view().get(column));
    let mark = watermarks::of_scope(db, feed.id, &plan.name, &Value::Bytes(&scope).to_string())?;
    Ok(watermark.floor(mark.and_then(|mark| watermark.parse_value(&mark, converter).ok())))
}

/// A watermark describes stored rows, so it is removed when its table is emptied. Any feed may have watermarks for a
/// user table.
pub fn forget_marks_if_empty(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let plan = target.plan;
    let may_have_marks = plan.watermark().is_some() || plan.user_table().is_some();
    if may_have_marks && db.count_up_to(&plan.name, 1)? == 0 {
        watermarks::delete_for_table(db, job.feed.id, &plan.name, job.journal.entry_id())?;
    }
    Ok(())
}

/// The id of the first load whose watermarks do not apply to the delivered rows. A retry uses the window that its file
/// first had, which later loads do not affect, and which `--since` replaces.
fn first_irrelevant_load(db: &mut Db, job: &Job<'_>) -> Result<i64> {
    let Some(retried_id) = job.load().retry_of else { return Ok(i64::MAX) };
    let retried = loads::with_ids(db, &[retried_id])?.pop();
    let retried = retried.ok_or_else(|| Error::damaged_ledger(format_args!("load {retried_id} is missing")))?;
    let had_since = job.feed.settings(db, retried.settings()?)?.stored.since.is_some();
    Ok(if had_since { 0 } else { retried_id })
}

#[derive(Clone, Copy)]
struct StoredLevel {
    level: WatermarkValue,
    /// Whether delivered rows below this watermark's window are stale.
    is_binding: bool,
}

/// A delivered scope's watermark.
struct ScopeWatermark {
    /// The value before the load of the scope's latest row.
    before: Option<WatermarkValue>,
    is_binding: bool,
    highest: Option<WatermarkValue>,
    load_id: i64,
    /// The load that last raised the watermark. `None` while it has its stored value.
    raised_by: Option<i64>,
}

pub struct Scopes<'a> {
    plan: &'a TablePlan,
    converter: &'a Converter,
    limits: ScopeLimits,
    version_type: ColumnType,
    /// Set if the load has any snapshot. The scopes of its deltas are then not listed.
    snapshots: Option<&'a SnapshotDocuments>,
    /// The scope's columns, in checksum order.
    columns: Vec<ColumnId>,
    checksum: Checksum,
    /// Sorted by digest.
    stored_marks: Vec<(Digest, StoredLevel)>,
    marks: IndexMap<Digest, ScopeWatermark, FxBuildHasher>,
    /// For each of `marks`, the scope's checksum and its description.
    labels: Spool,
    /// In a group: the values that watermarks had after earlier loads, each with its load id, by index in `marks`.
    passed: HashMap<usize, Vec<(WatermarkValue, i64)>>,
    /// The rows not yet written to the scopes table, if there is such a table.
    pending: Option<Rows>,
    written: FxHashSet<Digest>,
    count: i64,
    pub null_patterns: BTreeSet<Vec<ColumnId>>,
    /// Some delivered scope has been left out of the scopes table.
    pub has_unlisted: bool,
    /// The lowest watermark value of a row that is not stale.
    pub lowest: Option<WatermarkValue>,
    /// The scopes in which earlier files have rejected rows, and the floor of each of them that has been delivered.
    watched: SortedDigests,
    pub windows: HashMap<Digest, Option<WatermarkValue>>,
}

impl<'a> Scopes<'a> {
    pub fn new(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        watched: SortedDigests,
        limits: ScopeLimits,
    ) -> Result<Self> {
        let plan = target.plan;
        let mut stored_marks = Vec::new();
        if let Some(watermark) = plan.watermark() {
            let first_irrelevant = first_irrelevant_load(db, job)?;
            watermarks::for_each_of_table(db, job.feed.id, &plan.name, |stored| {
                let scope = blake3::Hash::from_hex(stored.scope_hash).ok().map(|scope| digest(scope.into()));
                let is_binding = stored.load_id < first_irrelevant;
                let level = watermark.parse_value(stored.mark, job.converter).ok();
                stored_marks.extend(scope.zip(level.map(|level| StoredLevel { level, is_binding })));
            })?;
            stored_marks.sort_unstable_by_key(|&(scope, _)| scope);
        }
        Ok(Self {
            plan,
            converter: job.converter,
            limits,
            version_type: target.common_type(plan.version()),
            snapshots: Some(&job.delivery.snapshots[target.index]).filter(|documents| documents.has_snapshot()),
            columns: plan.sorted_by_name(plan.scope().to_vec()),
            checksum: Checksum::default(),
            stored_marks,
            marks: IndexMap::default(),
            labels: Spool::new(2),
            passed: HashMap::new(),
            pending: plan.lists_scopes().then(|| Rows::new(3 + plan.scope().len())),
            written: FxHashSet::default(),
            count: 0,
            null_patterns: BTreeSet::new(),
            has_unlisted: false,
            lowest: None,
            watched,
            windows: HashMap::new(),
        })
    }

    /// Records the scope of a row of cast values. Returns the index of the scope's watermark, if the table has one.
    /// `element` is the key of the element that delivers the scope, unless the whole load does.
    pub fn note(&mut self, values: Row<'_>, load_id: i64, element: Option<i64>) -> Result<Option<usize>> {
        let checksum = self.plan.scope_checksum(&mut self.checksum, &self.columns, |column| values.get(column));
        let mark = self.plan.watermark().map(|_| self.find_mark(checksum, values, load_id)).transpose()?;
        let scope = digest(checksum);
        let is_listed = self.snapshots.zip(element).is_none_or(|(snapshots, element)| snapshots.contain(element))
            && !self.limits.withheld.contains(&scope);
        self.has_unlisted |= !is_listed;
        if self.pending.is_some() && is_listed && self.written.insert(scope) {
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
        let stored = self.stored_marks.binary_search_by_key(&scope, |&(scope, _)| scope).ok();
        let stored = stored.map(|index| self.stored_marks[index].1);
        let named = self.columns.iter().map(|&id| format!("{}={}", self.plan.columns[id].name(), values.get(id)));
        self.labels.push_row(&[Value::Bytes(&checksum), named.collect::<Vec<String>>().join(", ").as_str().into()])?;
        let level = stored.map(|stored| stored.level);
        let is_binding = stored.is_none_or(|stored| stored.is_binding);
        Ok(self
            .marks
            .insert_full(scope, ScopeWatermark { before: level, is_binding, highest: level, load_id, raised_by: None })
            .0)
    }

    fn floor_of(&self, mark: usize) -> Option<WatermarkValue> {
        let mark = &self.marks[mark];
        self.plan.watermark()?.floor(if mark.is_binding { mark.before } else { None })
    }

    fn add_scope(&mut self, scope: Digest, floor: Option<WatermarkValue>, values: Row<'_>) {
        let plan = self.plan;
        let Some(pending) = &mut self.pending else { return };
        if self.watched.find(&scope).is_some() {
            self.windows.insert(scope, floor);
        }
        self.count += 1;
        pending.push(self.count.into());
        match plan.watermark().zip(floor) {
            // A floor too low for its type, as from a long lookback, excludes nothing.
            Some((watermark, floor)) => {
                let text = watermark.text(floor);
                pending.push(self.converter.convert(&text, watermark.floor_type(), &mut None).ok().into());
            }
            None => pending.push(Value::Null),
        }
        pending.push(
            self.limits.versions.get(&scope).map(|version| version.to_value(self.version_type, self.converter)).into(),
        );
        plan.scope().iter().for_each(|&column| pending.push(values.get(column)));
        self.null_patterns.insert(plan.null_scope_columns(values));
    }

    /// Whether a row is before its scope's window. A row that is not may raise the watermark.
    pub fn is_stale(&mut self, index: usize, values: Row<'_>, load: &Load) -> Result<bool> {
        let Some(watermark) = self.plan.watermark() else { return Ok(false) };
        let level = watermark.value_of_row(values)?;
        if Some(level) < self.floor_of(index) {
            return Ok(true);
        }
        let mark = &mut self.marks[index];
        if Some(level) > mark.highest {
            if let Some((passed, raised_by)) = mark.highest.zip(mark.raised_by)
                && raised_by != load.id
            {
                self.passed.entry(index).or_default().push((passed, raised_by));
            }
            mark.highest = Some(level);
            mark.raised_by = Some(load.id);
        }
        self.lowest = Some(self.lowest.map_or(level, |lowest| lowest.min(level)));
        Ok(false)
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.as_ref().map_or(0, Rows::bytes)
    }

    /// The rows for the scopes table that were added since the last call.
    pub fn take_new(&mut self) -> Rows {
        if self.written.len() > MAX_REMEMBERED {
            self.written.clear();
        }
        self.pending.as_mut().map_or(Rows::new(1), Rows::take)
    }

    pub fn risen_marks(&self) -> Result<NewMarks> {
        let mut risen = NewMarks::new();
        let mut marks = self.marks.values().enumerate();
        let Some(watermark) = self.plan.watermark() else { return Ok(risen) };
        self.labels.for_each_row(|label| {
            let (index, mark) = marks.next().ok_or_else(|| Error::internal("a scope has lost its mark"))?;
            let scope = label.text(1)?;
            let at = |level: WatermarkValue| NewMark {
                scope_hash: label.get(0).to_string(),
                scope: scope.to_owned(),
                mark: watermark.text(level),
            };
            for &(level, load_id) in self.passed.get(&index).into_iter().flatten() {
                risen.push_superseded(&at(level), load_id)?;
            }
            match mark.highest.zip(mark.raised_by) {
                Some((level, load_id)) => risen.push(&at(level), load_id),
                None => Ok(()),
            }
        })?;
        Ok(risen)
    }
}
