//! Waits for a load that another process is staging.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::load::Load;
use crate::sql::db::Db;
use crate::store::ledger::loads;

/// How long to leave the feed's lock to the other process.
const PAUSE: Duration = Duration::from_millis(50);
/// A shorter wait is routine among several stagers.
const QUIET_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Wait {
    /// The id of the awaited load and the start of the wait. The start is cleared once the user has been warned.
    current: Option<(i64, Option<Instant>)>,
}

impl Wait {
    /// Sleeps briefly, and warns once if the load has blocked the run for long.
    pub fn pause(&mut self, db: &mut Db, load_id: i64) -> Result<()> {
        self.current.take_if(|(awaited, _)| *awaited != load_id);
        let (_, since) = self.current.get_or_insert((load_id, Some(Instant::now())));
        if since.take_if(|since| since.elapsed() >= QUIET_WAIT).is_some() {
            tracing::warn!("waiting, since {}", still_staging(db, load_id)?);
        }
        std::thread::sleep(PAUSE);
        Ok(())
    }
}

pub fn still_staging(db: &mut Db, load_id: i64) -> Result<String> {
    let title = loads::with_ids(db, &[load_id])?.first().map_or(format!("load {load_id}"), Load::title);
    Ok(format!("{title} is still being staged by another process"))
}
