//! The catalogs that result from a run's survey. Every process compiles the same plans from them.

use serde::{Deserialize, Serialize};

use super::reading::Reading;
use super::task::FeedTarget;
use crate::error::Result;
use crate::shape::catalog::FeedCatalog;
use crate::shape::described::{DescribedTable, default_tables};
use crate::shape::layout::Tally;
use crate::shape::plan::{self, Database, FoldPlan, Plan};

#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    /// Without `name` or `[tables]`, each root has its own feed.
    pub feeds: Vec<FeedCatalog>,
    /// The `loaded_at` of every row.
    pub now: i64,
}

pub struct CompiledFeed {
    pub catalog: FeedCatalog,
    pub shaping: Shaping,
}

pub enum Shaping {
    /// The default tables.
    Folded(FoldPlan, Vec<DescribedTable>),
    /// The feed's `[tables]`. Such a run has only one feed.
    Mapped(Plan),
}

impl Outline {
    /// Compiles each feed's plan. `database` describes the existing tables that a written plan names.
    pub fn compile(self, reading: &Reading, database: &mut dyn Database) -> Result<Vec<CompiledFeed>> {
        let settings = &reading.settings;
        let compile = |mut catalog: FeedCatalog| {
            let layout = &mut catalog.layout;
            let shaping = if settings.has_tables() {
                Shaping::Mapped(plan::written_plan(layout, settings, database, false)?)
            } else {
                // Only a scan shows in advance which of the on-demand columns stay empty.
                let tally = if settings.has_xsd() { Tally::all_filled(layout) } else { Tally::default() };
                let (tables, described): (Vec<_>, _) = default_tables(layout, settings, &tally).into_iter().unzip();
                Shaping::Folded(FoldPlan::new(layout, tables.iter()), described)
            };
            Ok(CompiledFeed { catalog, shaping })
        };
        self.feeds.into_iter().map(compile).collect()
    }
}

impl CompiledFeed {
    pub fn plan(&self) -> Option<&Plan> {
        if let Shaping::Mapped(plan) = &self.shaping { Some(plan) } else { None }
    }

    pub fn target(&self) -> FeedTarget<'_> {
        let fold = if let Shaping::Folded(fold, _) = &self.shaping { Some(fold) } else { None };
        FeedTarget { catalog: &self.catalog, plan: self.plan(), fold, takes_elements: true }
    }

    /// Warns of the paths in the feed file that no file has.
    pub fn warn_of_unmatched_paths(&self, reading: &Reading) {
        if self.catalog.layout.roots.is_empty() {
            return;
        }
        let of_plan = self.plan().into_iter().flat_map(|plan| plan.path_warnings(&self.catalog.shapes));
        for warning in of_plan.chain(reading.path_warnings(&self.catalog.shapes)) {
            tracing::warn!("{warning}");
        }
    }
}
