//! The change set that needs no working out: every staged row is new and keeps its id.

use super::select::Select;
use super::{Counts, Staged};
use crate::db::{Db, Table, text_literal};
use crate::error::Result;
use crate::plan::{Source, TablePlan};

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
    Ok(counts)
}
