//! `xmlstage_replays`: the loads whose files `undo --replay` is to load again. A feed has at most one such list, and only
//! until its replay has finished.

use crate::error::Result;
use crate::sql::db::Db;
use crate::value::ColumnType::BigInt;
use crate::value::Rows;

pub struct PendingReplay {
    /// The load that is taken out.
    pub undone_load_id: i64,
    /// Ascending.
    pub load_ids: Vec<i64>,
}

pub fn of_feed(db: &mut Db, feed_id: i64) -> Result<Option<PendingReplay>> {
    // The list is stored before the undo, so it counts only once that has been committed.
    let query = sql!(
        "SELECT r.undone_load_id, r.load_id FROM xmlstage_replays r JOIN xmlstage_loads l ON l.id = r.load_id
         WHERE r.feed_id = {feed_id} AND l.status = 'undone' ORDER BY 2",
        feed_id
    );
    let rows = db.fetch(&query, &[BigInt, BigInt])?;
    let Some(first) = rows.first() else { return Ok(None) };
    let load_ids = rows.iter().map(|row| row.integer(1)).collect::<Result<_>>()?;
    Ok(Some(PendingReplay { undone_load_id: first.integer(0)?, load_ids }))
}

/// Replaces the feed's list.
pub fn save(db: &mut Db, feed_id: i64, undone_load_id: i64, load_ids: &[i64]) -> Result<()> {
    let mut rows = Rows::new(3);
    load_ids.iter().for_each(|&id| rows.push_row(&[id.into(), undone_load_id.into(), feed_id.into()]));
    db.transaction(|db| {
        delete(db, feed_id)?;
        let columns = [("load_id", BigInt), ("undone_load_id", BigInt), ("feed_id", BigInt)];
        if rows.is_empty() { Ok(()) } else { db.insert_into_ledger("xmlstage_replays", &columns, &rows) }
    })
}

pub fn delete(db: &mut Db, feed_id: i64) -> Result<()> {
    db.execute(&sql!("DELETE FROM xmlstage_replays WHERE feed_id = {feed_id}", feed_id)).map(drop)
}
