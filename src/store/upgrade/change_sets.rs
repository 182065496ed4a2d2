//! Converts the first release's change sets, which identify an element by `_src` and `_leaf`, to one key in `_src`.

use crate::error::Result;
use crate::shape::layout::{ElementPart, Layout};
use crate::shape::plan::{LayoutNode, Plan, TableId, TablePlan};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::table::{StoredTable, TableName};

/// A key is the row's id times this factor, plus `_leaf` for a simple child element.
const KEYS_PER_ID: i64 = 1 << 20;

/// Prepares a merge that stopped between its chunks. `work_name` returns the work table of a table of the plan.
/// A converted row has no `_leaf`, so this function is idempotent.
pub fn rekey_change_sets(
    db: &mut Db,
    plan: &Plan,
    layout: &Layout,
    work_name: impl Fn(TableId) -> TableName,
) -> Result<()> {
    let is_unconverted = sql!("_leaf IS NOT NULL");
    let mut statements = Vec::new();
    for (id, table) in plan.tables.iter_enumerated().filter(|(_, table)| table.chunking.is_some()) {
        let name = work_name(id);
        let work = db.table(&name)?;
        let states = db.table(&name.with_suffix("_state"))?;
        if work.column("_leaf").is_none() {
            continue;
        }
        if let Some(parent) = table.parent() {
            // A simple child is a parent only to rows of the same element.
            let of_parent = leaves(&plan.tables[parent], layout);
            for (_, leaf) in leaves(table, layout).into_iter().filter(|leaf| of_parent.contains(leaf)) {
                let parent_key = sql!("_parent_src * {KEYS_PER_ID} + {leaf}", KEYS_PER_ID, leaf);
                statements.extend(rekey(&work, Some(parent_key), &sql!("_leaf = {leaf}", leaf)));
            }
            statements.extend(rekey(&work, Some(sql!("_parent_src * {KEYS_PER_ID}", KEYS_PER_ID)), &is_unconverted));
        }
        statements.extend([work, states].iter().filter_map(|table| rekey(table, None, &is_unconverted)));
    }
    db.transaction(|db| db.execute_all(&statements))
}

/// The simple child elements that a table maps, each as a layout table index and a `_leaf`.
fn leaves(table: &TablePlan, layout: &Layout) -> Vec<(usize, usize)> {
    let leaf = |spot: &LayoutNode| {
        let LayoutNode::Element(element) = spot else { return None };
        Some((
            element.table,
            1 + layout.tables[element.table].column(Some(element.leaf.as_ref()?), &ElementPart::Text)?,
        ))
    };
    table
        .inputs
        .iter()
        .flat_map(|input| &input.rows.selection)
        .flat_map(|selection| &selection.nodes)
        .filter_map(leaf)
        .collect()
}

/// Returns `None` if the table does not exist.
fn rekey(table: &StoredTable, parent_key: Option<Sql>, condition: &Sql) -> Option<Sql> {
    Some(sql!(
        "UPDATE {table} SET {parent}_src = _src * {KEYS_PER_ID} + _leaf, _leaf = NULL WHERE {condition}",
        table = table.parts.first()?.name,
        parent = parent_key.map(|key| sql!("_parent_src = {key}, ", key)),
        KEYS_PER_ID,
        condition,
    ))
}
