//! The first release knew an element in a change set by two columns, `_src` and `_leaf`. Now `_src` holds its key.

use crate::error::Result;
use crate::shape::map::row::KEYS_PER_ID;
use crate::shape::plan::{Pick, Plan};
use crate::shape::table::{Table, TableName};
use crate::store::db::Db;

/// Readies a merge that stopped between its chunks. `work_name` gives the work table of the plan's table with an index.
/// A row that is done has no `_leaf`, so this can be repeated.
pub fn rekey_change_sets(db: &mut Db, plan: &Plan, work_name: impl Fn(usize) -> TableName) -> Result<()> {
    let mut statements = Vec::new();
    for (index, table) in plan.tables.iter().enumerate().filter(|(_, table)| table.chunking.is_some()) {
        let name = work_name(index);
        let (work, states) = (db.table(&name)?, db.table(&name.with_suffix("_state"))?);
        if work.column("_leaf").is_none() {
            continue;
        }
        for input in &table.inputs {
            let parent = input.parent.as_ref().and_then(|link| link.element.selector.as_ref());
            if let (Some(Pick::Key { leaf }), Some(own)) = (parent.map(|own| own.pick), &input.rows.selection) {
                let rekeyed = format!("_parent_src = _parent_src * {KEYS_PER_ID} + {leaf}");
                statements.push(rekey(&work, &format!("{rekeyed}, "), &format!("_leaf = {}", own.leaf)));
            }
        }
        statements.extend([&work, &states].map(|table| rekey(table, "", "_leaf IS NOT NULL")));
    }
    db.transaction(|db| db.execute_all(&statements.into_iter().flatten().collect::<Vec<String>>()))
}

/// `further` are assignments, each followed by a comma.
fn rekey(table: &Table, further: &str, condition: &str) -> Option<String> {
    let name = table.parts.first()?.name.sql();
    Some(format!("UPDATE {name} SET {further}_src = _src * {KEYS_PER_ID} + _leaf, _leaf = NULL WHERE {condition}"))
}
