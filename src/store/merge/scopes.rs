//! The scopes that a load delivers, and the watermark of each.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::pass::Job;
use super::read::Caster;
use super::target::Target;
use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::shape::feed::Settings;
use crate::shape::plan::{Level, Source, TablePlan};
use crate::store::db::Db;
use crate::store::ledger::reject_keys::{Digest, digest};
use crate::store::ledger::{Feed, watermarks};
use crate::value::{Checksum, Converter, Row, Rows, Value};

/// A scope that is written twice does no harm, so the memory of those written may be short.
const MAX_REMEMBERED: usize = 100_000;

struct Mark {
    description: String,
    stored: Option<Level>,
    floor: Option<Level>,
    highest: Option<Level>,
}

pub struct Scopes<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    /// The scope's columns in the order of a checksum.
    columns: Vec<usize>,
    checksum: Checksum,
    stored_marks: HashMap<String, String>,
    marks: IndexMap<[u8; 32], Mark>,
    written: HashSet<[u8; 32]>,
    count: i64,
    pending: Rows,
    /// The columns in which a delivered scope has NULL.
    pub with_null: HashSet<usize>,
    /// The lowest watermark value of a row that is not stale.
    pub lowest: Option<Level>,
    /// The scopes in which earlier files have rows set aside, and the floor of each that has been delivered.
    watched: HashSet<Digest>,
    pub windows: HashMap<Digest, Option<Level>>,
}

/// The checksum of the scope of a row of mapped values.
pub fn checksum_of(target: &Target<'_>, values: Row<'_>) -> [u8; 32] {
    let columns = target.by_name(target.plan.scope().to_vec()).into_iter();
    let named = columns.map(|index| (target.plan.columns[index].name(), values.get(index)));
    checksum(&mut Checksum::default(), target.plan, named)
}

/// `named` are the scope's columns in the order of their names.
fn checksum<'v>(
    checksum: &mut Checksum,
    plan: &'v TablePlan,
    named: impl Iterator<Item = (&'v str, Value<'v>)>,
) -> [u8; 32] {
    // A mark means nothing to other columns than those that it was taken from.
    let followed = plan.watermark().into_iter().flat_map(|watermark| &watermark.columns);
    checksum.of(followed.map(|&index| ("", plan.columns[index].name().into())).chain(named))
}

/// The level below which a row is stale whatever its scope, as far as that is known before any row is read.
pub fn floor(
    db: &mut Db,
    feed: &Feed,
    plan: &TablePlan,
    converter: &Converter,
    settings: &Settings,
) -> Result<Option<Level>> {
    let Some((watermark, input)) = plan.watermark().zip(plan.inputs.first()) else { return Ok(None) };
    let (mut columns, mut values, mut caster) = (plan.scope().to_vec(), Rows::new(1), Caster::new(converter, settings));
    columns.sort_by_key(|&index| plan.columns[index].name());
    for &index in &columns {
        let Source::Constant(text) = &input.sources[index] else { return Ok(watermark.floor(None)) };
        values.push(caster.cast(text.as_str().into(), &plan.columns[index], &mut None).ok().into());
    }
    let named = columns.iter().zip(values.iter()).map(|(&index, row)| (plan.columns[index].name(), row.get(0)));
    let scope = Value::Bytes(&checksum(&mut Checksum::default(), plan, named)).to_string();
    let mark = watermarks::of_table(db, feed.id, &plan.name)?.remove(&scope);
    Ok(watermark.floor(mark.and_then(|mark| watermark.level(&mark, converter).ok())))
}

impl<'a> Scopes<'a> {
    pub fn new(db: &mut Db, job: &'a Job<'a>, target: &'a Target<'a>, watched: HashSet<Digest>) -> Result<Self> {
        let plan = target.plan;
        Ok(Self {
            job,
            target,
            columns: target.by_name(plan.scope().to_vec()),
            checksum: Checksum::default(),
            stored_marks: if plan.watermark().is_some() {
                watermarks::of_table(db, job.feed.id, &plan.name)?
            } else {
                HashMap::new()
            },
            marks: IndexMap::new(),
            written: HashSet::new(),
            count: 0,
            pending: Rows::new(2 + plan.scope().len()),
            with_null: HashSet::new(),
            lowest: None,
            watched,
            windows: HashMap::new(),
        })
    }

    /// Notes the scope of a row of mapped values, and returns its checksum.
    pub fn note(&mut self, values: Row<'_>) -> [u8; 32] {
        let (plan, converter) = (self.target.plan, self.job.staged.converter);
        let named = || self.columns.iter().map(|&index| (plan.columns[index].name(), values.get(index)));
        let scope = checksum(&mut self.checksum, plan, named());
        if let Some(watermark) = plan.watermark() {
            self.marks.entry(scope).or_insert_with(|| {
                let stored = self
                    .stored_marks
                    .get(&Value::Bytes(&scope).to_string())
                    .and_then(|mark| watermark.level(mark, converter).ok());
                // The records that a retry loads were fresh when they first came.
                let floor = watermark.floor(stored.filter(|_| self.job.load.retry_of.is_none()));
                let description = named().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ");
                Mark { description, stored, floor, highest: None }
            });
        }
        if !self.target.scopes.parts.is_empty() && self.written.insert(scope) {
            self.count += 1;
            if self.watched.contains(&digest(scope)) {
                self.windows.insert(digest(scope), self.marks.get(&scope).and_then(|mark| mark.floor));
            }
            let floor = plan
                .watermark()
                .and_then(|watermark| Some((watermark.text(self.marks.get(&scope)?.floor?), watermark.floor_type())));
            let floor =
                floor.as_ref().and_then(|(text, floor_type)| converter.convert(text, *floor_type, &mut None).ok());
            self.pending.push_row(&[self.count.into(), floor.into()]);
            plan.scope().iter().for_each(|&index| self.pending.push(values.get(index)));
            self.with_null.extend(plan.scope().iter().filter(|&&index| values.get(index).is_null()));
        }
        scope
    }

    /// Whether a row is before its scope's window. Otherwise it may raise the mark.
    pub fn is_stale(&mut self, scope: [u8; 32], values: Row<'_>) -> Result<bool, Violation> {
        let (Some(watermark), Some(mark)) = (self.target.plan.watermark(), self.marks.get_mut(&scope)) else {
            return Ok(false);
        };
        let value = watermark.columns.iter().map(|&index| values.get(index)).find(|value| !value.is_null());
        let wrong = |reason: &str| {
            let names: Vec<&str> =
                watermark.columns.iter().map(|&index| self.target.plan.columns[index].name()).collect();
            let shown = value.map_or(String::new(), |value| format!(" {}", Quoted(&value.to_string())));
            Violation::new("watermark", format!("the watermark {}{shown} {reason}", names.join(" or ")))
        };
        let level = Level::of(value.ok_or_else(|| wrong("has no value"))?)
            .ok_or_else(|| wrong("has more than 29 digits before the point or 9 after it"))?;
        if watermark.is_time() && level.is_far_ahead_of(self.job.load.started_at) {
            return Err(wrong("is more than a day ahead, and would make all later rows stale"));
        }
        if Some(level) < mark.floor {
            return Ok(true);
        }
        mark.highest = mark.highest.max(Some(level));
        self.lowest = Some(self.lowest.map_or(level, |lowest| lowest.min(level)));
        Ok(false)
    }

    /// The rows for the table of scopes that have come up since the last call.
    pub fn take_new(&mut self) -> Rows {
        if self.written.len() > MAX_REMEMBERED {
            self.written.clear();
        }
        self.pending.take()
    }

    /// The marks that have risen, as the ledger takes them.
    pub fn risen_marks(&self) -> Vec<[String; 3]> {
        let risen = self.marks.iter().filter(|(_, mark)| mark.highest > mark.stored);
        let entry = |(scope, mark): (&[u8; 32], &Mark)| {
            Some([
                Value::Bytes(scope).to_string(),
                mark.description.clone(),
                self.target.plan.watermark()?.text(mark.highest?),
            ])
        };
        risen.filter_map(entry).collect()
    }
}
