//! Where mapped rows go: to the work table, unless a shortcut spares them that.
//!
//! Both shortcuts take it that no two rows share a key, which is known only at the end. If two do, the pass is made
//! again the long way.

use super::direct::Direct;
use super::pass::{Pass, PassKind};
use super::scratch::{WORK, work_column};
use super::target::Target;
use super::unchanged::Unchanged;
use crate::error::Result;
use crate::store::db::Db;
use crate::value::Rows;

pub enum Shortcut<'a> {
    Direct(Direct<'a>),
    Unchanged(Unchanged<'a>),
}

pub struct Outlet<'a> {
    target: &'a Target<'a>,
    pub shortcut: Option<Shortcut<'a>>,
}

impl<'a> Outlet<'a> {
    pub fn open(db: &mut Db, pass: &Pass<'a>, index: usize) -> Result<Self> {
        let (job, target) = (pass.job, &pass.job.targets[index]);
        let goes_the_long_way = pass.approach.has_duplicates.contains(&index)
            || job.kind != PassKind::Ordinary
            || target.notes_appended
            || target.is_users()
            || target.plan.chunking.is_some()
            || job.load.retry_of.is_some()
            || (target.link.is_some() && !target.has_staged_positions());
        let shortcut = if goes_the_long_way {
            None
        } else if let Some(direct) = Direct::open(db, pass, target)? {
            Some(Shortcut::Direct(direct))
        } else {
            Unchanged::read(db, job, target)?.map(Shortcut::Unchanged)
        };
        Ok(Self { target, shortcut })
    }

    pub fn write(&mut self, db: &mut Db, [mut work, scopes]: [Rows; 2]) -> Result<()> {
        match &mut self.shortcut {
            Some(Shortcut::Direct(direct)) => return direct.write(db, work),
            Some(Shortcut::Unchanged(unchanged)) => unchanged.sift(db, &mut work)?,
            None => {}
        }
        let names = |own: &[&str], mapped: &mut dyn Iterator<Item = usize>| -> Vec<String> {
            own.iter().map(|&name| name.to_owned()).chain(mapped.map(work_column)).collect()
        };
        let target = self.target;
        db.insert(&target.scopes, &names(&["_id", "_floor"], &mut target.plan.scope().iter().copied()), &scopes)?;
        db.insert(&target.work, &names(&WORK, &mut (0..target.columns.len())), &work)
    }

    /// For rows among which the mapper could not rule out duplicates: whether what was written stands.
    pub fn holds(&self, db: &mut Db) -> Result<bool> {
        match &self.shortcut {
            Some(Shortcut::Direct(direct)) => direct.are_distinct(db),
            Some(Shortcut::Unchanged(_)) => Ok(false),
            None => Ok(true),
        }
    }
}
