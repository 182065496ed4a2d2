//! Merges buffered loads in a temporary SQLite database, so that runs without a database follow the rules of `load`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ingest::{InputFile, Reading};
use crate::load::{Load, Status};
use crate::problem::Warnings;
use crate::rows::MappedFile;
use crate::shape::catalog::FeedCatalog;
use crate::shape::feed::Settings;
use crate::shape::plan::{self, ColumnId, Database, Owner, Plan, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::{self, Feed, loads, members, rejects};
use crate::store::merge::{GroupSizer, Merge, MergePurpose, RowSource, record_failure};
use crate::store::stage::BufferedRows;
use crate::value::Converter;

const LOADS_PER_STATEMENT: usize = 5000;

/// A file that has been read, and waits for the merge.
#[derive(Serialize, Deserialize)]
pub struct HeldLoad {
    load: Load,
    /// For each stream of the plan, the number of rows outside rejected records.
    mapped_rows: Vec<u64>,
}

impl HeldLoad {
    pub fn of(file: &InputFile) -> Self {
        Self { load: Load { status: Status::Staged, ..file.load.clone() }, mapped_rows: file.mapped_rows.clone() }
    }
}

pub struct ScratchMerge<'a> {
    pub reading: &'a Reading,
    pub catalog: &'a FeedCatalog,
    /// Must answer as it did when the plan that mapped the rows was compiled.
    pub known_tables: &'a mut dyn Database,
    pub converter: &'a Converter,
    pub now: i64,
    pub purpose: MergePurpose,
}

pub struct MergedLoads {
    pub db: Db,
    pub feed_id: i64,
    /// Each load is `loaded` or `failed`.
    pub loads: Vec<Load>,
    /// The warnings by load id.
    pub warnings: BTreeMap<i64, Warnings>,
}

impl ScratchMerge<'_> {
    /// Merges the loads, which are in ascending id order. `rows` holds the rows of all of them.
    pub fn run(self, held_loads: Vec<HeldLoad>, rows: MappedFile) -> Result<MergedLoads> {
        let Self { reading, catalog, known_tables, converter, now, purpose } = self;
        let settings = &Settings { keep_undo: Duration::ZERO, foreign_keys: false, ..reading.settings.clone() };
        let mut db = Db::temporary()?;
        db.interrupt = reading.options.selection.interrupt.clone();
        ledger::migrate(&mut db)?;
        let mut feed = Feed::named("scratch");
        feed.create(&mut db)?;
        feed.catalog = catalog.clone();
        let mut plan = plan::written_plan(&mut feed.catalog.layout, settings, known_tables, false)?;
        remove_chunking(&mut plan);
        plan.tables.iter_mut().for_each(remove_reference_indexes);

        let live = held_loads.iter().map(|held| (held.load.id, held.mapped_rows.clone())).collect();
        let mut loads: Vec<Load> = held_loads.into_iter().map(|held| held.load).collect();
        register_loads(&mut db, &feed, settings, &mut loads, &rows)?;
        let held = BufferedRows::new(&plan, rows.streams, live);
        let mut warnings = BTreeMap::new();
        let mut sizer = GroupSizer::default();
        let mut next = 0;
        while next < loads.len() {
            let end = loads.len().min(next + sizer.next_size());
            let batch = &mut loads[next..end];
            let source = RowSource::Held(&held);
            let threads = reading.options.threads;
            let merge = Merge { feed: &feed, settings, converter, source, now: now + next as i64, threads, purpose };
            warnings.extend(merge.run(&mut db, &mut plan, batch, &mut sizer)?.warnings);
            for load in batch.iter_mut().take_while(|load| load.status != Status::Staged) {
                if load.status == Status::Failed {
                    record_failure(&mut db, &feed, load)?;
                }
                next += 1;
            }
        }
        Ok(MergedLoads { db, feed_id: feed.id, loads, warnings })
    }
}

/// Chunks keep transactions short for other users of a database, and change no row.
fn remove_chunking(plan: &mut Plan) {
    plan.families.clear();
    plan.tables.iter_mut().for_each(|table| table.chunking = None);
}

/// The indexes on `ref` columns serve only the queries of users.
fn remove_reference_indexes(table: &mut TablePlan) {
    let is_unused = |id: &ColumnId| {
        table.columns[*id].refers_to.is_some() && !table.key().contains(id) && !table.scope().contains(id)
    };
    let unused: Vec<ColumnId> = table.columns.keys().filter(is_unused).collect();
    if let Owner::Managed(spec) = &mut table.owner {
        spec.indexes.retain(|index| !unused.iter().any(|&id| *index == [table.columns[id].name()]));
    }
}

/// Writes the ledger rows that staging would have written.
fn register_loads(db: &mut Db, feed: &Feed, settings: &Settings, staged: &mut [Load], rows: &MappedFile) -> Result<()> {
    let settings_hash = feed.store_settings(db, settings)?;
    for load in staged.iter_mut() {
        load.feed_id = Some(feed.id);
        load.settings_hash = Some(settings_hash.clone());
    }
    db.transaction(|db| {
        staged.chunks(LOADS_PER_STATEMENT).try_for_each(|chunk| loads::save(db, chunk.iter()))?;
        members::save(db, &rows.members.0)?;
        rows.rejects.pages().try_for_each(|page| rejects::save(db, &page?))
    })
}
