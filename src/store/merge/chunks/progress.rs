//! The ledger's record of a merge in chunks that is under way.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::changes::Counts;
use crate::error::Result;
use crate::problem::Warnings;
use crate::rows::State;
use crate::shape::plan::Plan;
use crate::sql::db::Db;
use crate::store::ledger::chunks::{self, Chunks};
use crate::store::ledger::watermarks::{NewMark, NewMarks};
use crate::store::ledger::{Feed, appended};
use crate::store::merge::counts::{IgnoredWrites, MergeResult};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Timing;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_name;
use crate::table::{StoredTable, TableName, TablePart};

/// What a later run needs to finish the merge. A stored format.
#[derive(Serialize, Deserialize)]
pub struct ChunkedMerge {
    pub now: i64,
    merged: PassResults,
    /// The mapped columns of each work table. A file that is staged in the meantime may add columns to the plan.
    pub(super) columns: Vec<Vec<String>>,
    #[serde(default)]
    appends: Vec<ChunkedAppend>,
    /// The load is a retry that leaves no rejects.
    #[serde(default)]
    pub completes_file: bool,
}

/// The results of the pass, by table name.
#[derive(Serialize, Deserialize)]
struct PassResults {
    tables: IndexMap<String, Counts>,
    marks: Vec<(String, Vec<NewMark>)>,
    #[serde(default)]
    ignored: IndexMap<String, IgnoredWrites>,
    /// Only the run that made the pass reports its warnings.
    #[serde(skip)]
    warnings: BTreeMap<i64, Warnings>,
}

/// An `append` table that is written in chunks.
#[derive(Serialize, Deserialize)]
struct ChunkedAppend {
    name: String,
    /// The indexes in the plan of the table and of its family.
    table: usize,
    family: usize,
}

impl ChunkedMerge {
    /// `marks` has an entry for each table.
    pub fn new(job: &Job<'_>, merged: MergeResult, marks: &[NewMarks]) -> Result<Self> {
        let risen = job.plan.tables.iter().zip(marks).filter(|(_, marks)| !marks.is_empty());
        let marks =
            risen.map(|(table, marks)| Ok((table.name.to_string(), marks.to_list()?))).collect::<Result<_>>()?;
        let names = |target: &Target<'_>| target.columns.iter().map(|column| column.name.clone()).collect();
        let tops = job.plan.families.iter().map(|family| &job.targets[family.tables[0]]).enumerate();
        let appends = tops.filter(|(_, top)| top.strategy.records_appended_rows);
        let appends = appends.map(|(family, top)| ChunkedAppend {
            name: top.plan.name.to_string(),
            table: top.index.into(),
            family,
        });
        let MergeResult { tables, warnings, ignored, .. } = merged;
        Ok(Self {
            now: job.now,
            merged: PassResults { tables, marks, ignored, warnings },
            columns: job.targets.iter().map(names).collect(),
            appends: appends.collect(),
            completes_file: job.completes_file(),
        })
    }

    /// Takes the results of the pass.
    pub fn take_merged(&mut self) -> MergeResult {
        let PassResults { tables, ignored, warnings, .. } = &mut self.merged;
        MergeResult {
            tables: std::mem::take(tables),
            warnings: std::mem::take(warnings),
            ignored: std::mem::take(ignored),
            ..MergeResult::default()
        }
    }

    /// The new watermarks of each table of the plan.
    pub fn marks(&self, plan: &Plan, load_id: i64) -> Result<Vec<NewMarks>> {
        let of_table = |name: String| {
            let mut marks = NewMarks::new();
            for mark in self.merged.marks.iter().filter(|(table, _)| *table == name).flat_map(|(_, list)| list) {
                marks.push(mark, load_id)?;
            }
            Ok(marks)
        };
        plan.tables.iter().map(|table| of_table(table.name.to_string())).collect()
    }
}

/// Records the chunks in the ledger. Call in the transaction that commits the change set.
pub fn enter(db: &mut Db, job: &Job<'_>, chunked: &ChunkedMerge) -> Result<()> {
    let load_id = job.load().id;
    for (index, family) in job.plan.families.iter().enumerate() {
        let states = job.targets[family.tables[0]].workspace.state_rows();
        Chunks { load_id, family: index }.register(db, &states, family.chunking.parts)?;
    }
    let appends = job.targets.iter().filter(|target| target.strategy.records_appended_rows);
    for target in appends.filter(|target| target.strategy.timing == Timing::InPass) {
        let inserted = sql!("FROM {} WHERE s._state = {}", target.change_set(), State::Insert);
        appended::record(db, load_id, &target.plan.name.to_string(), &inserted)?;
    }
    chunks::start(db, load_id, chunked)
}

/// Abandons a load's merge in chunks, in the transaction that fails the load. Returns `false` if none was under way.
pub fn abandon(db: &mut Db, feed: &Feed, load_id: i64) -> Result<bool> {
    let Some(chunked) = chunks::resume::<ChunkedMerge>(db, load_id)? else { return Ok(false) };
    for ChunkedAppend { name, table, family } in chunked.appends {
        let work = work_name(feed, table.into());
        let states = work.with_suffix("_state");
        if db.describe(&work)?.is_some() && db.describe(&states)?.is_some() {
            let inserted = sql!(
                "FROM {states} AS s JOIN {work} AS w ON w._id = s._id
                 WHERE s._state = {insert} AND s._chunk IN ({written})",
                states,
                work,
                insert = State::Insert,
                written = Chunks { load_id, family }.written()
            );
            appended::record(db, load_id, &name, &inserted)?;
        }
    }
    chunks::delete(db, load_id).map(|()| true)
}

/// Drops the scratch tables that a feed's merges have left. No merge in chunks may be waiting to resume.
pub fn drop_change_sets(db: &mut Db, feed: &Feed) -> Result<()> {
    let start = format!("xmlstage_work_{}_", feed.id);
    // A two-way sync has a table of its own, with a word in place of the number.
    let is_of_merge = |name: &String| name.strip_prefix(&start).is_some_and(|rest| rest.starts_with(char::is_numeric));
    for name in db.table_names()?.into_iter().filter(is_of_merge) {
        let part = TablePart { name: TableName::plain(&name), columns: Vec::new() };
        db.drop_scratch(&StoredTable { parts: vec![part] })?;
    }
    Ok(())
}
