//! `sync`, between databases of the same engine and of different ones.

mod convergence;
mod one_way;
mod two_way;
mod types;

use crate::harness::{Engine, Outcome, Sandbox, on_each_engine};

/// A source and a target, with the feed in the target's folder.
pub struct Link<'a> {
    pub source: &'a Sandbox,
    pub target: &'a Sandbox,
}

impl Link<'_> {
    /// A feed with one table, `item`, from the source's of that name. Its further `keys` start on line 3.
    pub fn feed(&self, keys: &str) -> &Self {
        self.target.write("feed.toml", format!("[tables.item]\nsource_table = 'item'\n{keys}"));
        self
    }

    pub fn arguments(&self, flags: &str) -> String {
        format!("sync --feed feed.toml --json --source {} {flags}", self.source.url())
    }

    pub fn sync(&self, flags: &str) -> Outcome {
        self.target.run(&self.arguments(flags))
    }

    pub fn in_both(&self, statement: &str) -> &Self {
        self.source.sql(statement);
        self.target.sql(statement);
        self
    }
}

/// Each engine is the target once and the source once, of another engine where there is one.
pub fn on_mixed_engines(test: impl Fn(&Link<'_>) + Sync) {
    on_each_engine(|target| {
        let all = Engine::available();
        let next = all[(all.iter().position(|&engine| engine == target.engine).unwrap() + 1) % all.len()];
        test(&Link { source: &Sandbox::new(next), target });
    });
}

fn on_all_pairs(test: impl Fn(&Link<'_>) + Sync) {
    on_each_engine(|source| {
        Engine::available().iter().for_each(|&engine| test(&Link { source, target: &Sandbox::new(engine) }))
    });
}

pub const UPSERT: &str = "mode = 'upsert'\nkey = 'id'\n";
