//! The change set that needs no working out: every staged row is new and keeps its id.

use super::select::Select;
use super::{Counts, Staged};
use crate::db::{Db, Table, text_literal};
use crate::error::{Error, Result};
use crate::plan::{Source, TablePlan};
use crate::progress::{self, Unit};

pub fn copy(db: &mut Db, staged: &Staged<'_>, plan: &TablePlan, table: &Table) -> Result<Counts> {
    let mut counts = Counts::default();
    for input in &plan.inputs {
        for (index, part) in table.parts.iter().enumerate() {
            let Some(mut select) = Select::new(staged, &input.route) else { continue };
            let sources =
                plan.columns.iter().zip(&input.sources).filter(|(column, _)| part.column(column.name()).is_some());
            let values = sources.filter_map(|(column, source)| match source {
                Source::Staged(selector, _) => Some((column.name().to_owned(), select.value(selector)?.value)),
                Source::Constant(text) => Some((column.name().to_owned(), text_literal(text))),
                _ => None,
            });
            let values: Vec<(String, String)> = values.collect();
            let inserted = db.execute(&part.insert_select(&values, &select.source()))?;
            counts.inserted += if index == 0 { inserted } else { 0 };
        }
    }
    progress::advance(Unit::Rows, counts.inserted as usize);
    check_complete(staged, plan, counts.inserted).map(|()| counts)
}

/// Every staged row of an element that folds nowhere must have become a row.
fn check_complete(staged: &Staged<'_>, plan: &TablePlan, inserted: u64) -> Result<()> {
    let Some((table, counted)) =
        plan.inputs.first().and_then(|input| staged.tally.0.get_key_value(&input.route.table()))
    else {
        return Ok(());
    };
    let mut edges = counted
        .parents
        .iter()
        .flatten()
        .filter_map(|&parent| staged.layout.tables.get(parent))
        .flat_map(|parent| &parent.children);
    match inserted == counted.rows || edges.any(|edge| edge.table == *table && edge.folded == Some(true)) {
        true => Ok(()),
        false => Err(Error::Data(format!(
            "{} rows were staged for {}, but {inserted} of them can be linked to a parent",
            counted.rows, plan.name
        ))),
    }
}
