//! What the ledger keeps of a merge in chunks while it is under way.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::changes::Counts;
use crate::error::Result;
use crate::problem::Warnings;
use crate::rows::State;
use crate::shape::plan::Plan;
use crate::shape::table::{Part, Table, TableName};
use crate::sql::db::Db;
use crate::store::ledger::chunks::{self, Chunks};
use crate::store::ledger::watermarks::{NewMark, NewMarks};
use crate::store::ledger::{Feed, appended};
use crate::store::merge::counts::{Ignored, Merged};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Timing;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_name;

/// What a later run needs to finish the merge. A stored format.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub now: i64,
    merged: Results,
    /// The mapped columns of each work table. A file that is staged meanwhile may add others to the plan.
    pub(super) columns: Vec<Vec<String>>,
    #[serde(default)]
    appends: Vec<Append>,
    /// The load is a retry that leaves nothing set aside.
    #[serde(default)]
    pub completes_file: bool,
}

/// Those of the pass, by the tables' names.
#[derive(Serialize, Deserialize)]
struct Results {
    tables: IndexMap<String, Counts>,
    marks: Vec<(String, Vec<NewMark>)>,
    #[serde(default)]
    ignored: IndexMap<String, Ignored>,
    /// Only the run that made the pass reports them.
    #[serde(skip)]
    warnings: BTreeMap<i64, Warnings>,
}

/// An `append` table that is written in chunks.
#[derive(Serialize, Deserialize)]
struct Append {
    name: String,
    /// Its index in the plan, and its family's.
    table: usize,
    family: usize,
}

impl Progress {
    /// `marks` has an entry for each table.
    pub fn new(job: &Job<'_>, merged: Merged, marks: &[NewMarks]) -> Result<Self> {
        let risen = job.plan.tables.iter().zip(marks).filter(|(_, marks)| !marks.is_empty());
        let marks =
            risen.map(|(table, marks)| Ok((table.name.to_string(), marks.to_list()?))).collect::<Result<_>>()?;
        let names = |target: &Target<'_>| target.columns.iter().map(|column| column.name.clone()).collect();
        let tops = job.plan.families.iter().map(|family| &job.targets[family.tables[0]]).enumerate();
        let appends = tops.filter(|(_, top)| top.strategy.notes_appended);
        let appends = appends.map(|(family, top)| Append { name: top.plan.name.to_string(), table: top.index, family });
        let Merged { tables, warnings, ignored, .. } = merged;
        Ok(Self {
            now: job.now,
            merged: Results { tables, marks, ignored, warnings },
            columns: job.targets.iter().map(names).collect(),
            appends: appends.collect(),
            completes_file: job.completes_file(),
        })
    }

    /// What the pass has done.
    pub fn take_merged(&mut self) -> Merged {
        let Results { tables, ignored, warnings, .. } = &mut self.merged;
        Merged {
            tables: std::mem::take(tables),
            warnings: std::mem::take(warnings),
            ignored: std::mem::take(ignored),
            ..Merged::default()
        }
    }

    /// For each table of the plan.
    pub fn marks(&self, plan: &Plan, load_id: i64) -> Result<Vec<NewMarks>> {
        let of_table = |name: String| {
            let mut marks = NewMarks::new();
            let mut own = self.merged.marks.iter().filter(|(table, _)| *table == name).flat_map(|(_, list)| list);
            own.try_for_each(|mark| marks.push(mark, load_id)).map(|()| marks)
        };
        plan.tables.iter().map(|table| of_table(table.name.to_string())).collect()
    }
}

/// Notes in the ledger which chunks there are, in the transaction that commits the change set.
pub fn enter(db: &mut Db, job: &Job<'_>, progress: &Progress) -> Result<()> {
    let load_id = job.load().id;
    for (index, family) in job.plan.families.iter().enumerate() {
        let states = job.targets[family.tables[0]].scratch.state.joined("s");
        Chunks { load_id, family: index }.enter(db, &states, family.chunking.parts)?;
    }
    for target in job.targets.iter().filter(|own| own.strategy.notes_appended && own.strategy.timing == Timing::InPass)
    {
        let inserted = format!("FROM {} WHERE s._state = {}", target.change_set(), State::Insert);
        appended::note(db, load_id, &target.plan.name.to_string(), &inserted)?;
    }
    chunks::start(db, load_id, progress)
}

/// Gives up a load's merge in chunks, in the transaction that fails the load. `false` if it had none under way.
pub fn abandon(db: &mut Db, feed: &Feed, load_id: i64) -> Result<bool> {
    let Some(progress) = chunks::resume::<Progress>(db, load_id)? else { return Ok(false) };
    for Append { name, table, family } in progress.appends {
        let work = work_name(feed, table);
        let states = work.with_suffix("_state");
        if db.describe(&work)?.is_some() && db.describe(&states)?.is_some() {
            let inserted = format!(
                "FROM {} AS s JOIN {} AS w ON w._id = s._id\nWHERE s._state = {} AND s._chunk IN ({})",
                states.sql(),
                work.sql(),
                State::Insert,
                Chunks { load_id, family }.written()
            );
            appended::note(db, load_id, &name, &inserted)?;
        }
    }
    chunks::forget(db, load_id).map(|()| true)
}

/// Drops the scratch tables that a feed's merges have left. No merge in chunks may be waiting to go on.
pub fn drop_change_sets(db: &mut Db, feed: &Feed) -> Result<()> {
    let start = format!("xmlstage_work_{}_", feed.id);
    // A two-way sync has a table of its own, with a word in place of the number.
    let is_of_merge = |name: &String| name.strip_prefix(&start).is_some_and(|rest| rest.starts_with(char::is_numeric));
    for name in db.table_names()?.into_iter().filter(is_of_merge) {
        let part = Part { name: TableName::plain(&name), columns: Vec::new() };
        db.drop_scratch(&Table { parts: vec![part] })?;
    }
    Ok(())
}
