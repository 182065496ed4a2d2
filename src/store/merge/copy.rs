//! The change set that needs no working out: every staged row is new and keeps its id.

use super::ignored::Ignored;
use super::pass::Job;
use super::refusals::{self, Origin};
use super::select::Select;
use super::target::Target;
use super::{Counts, Staged};
use crate::error::{Error, Result};
use crate::progress::{self, Unit};
use crate::shape::plan::{Input, Source, TablePlan};
use crate::shape::table::Part;
use crate::store::db::Db;
use crate::store::sql::text_literal;

pub fn copy(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<(Counts, Ignored)> {
    let (plan, mut inserted) = (target.plan, 0);
    for input in &plan.inputs {
        for (index, part) in target.table.parts.iter().enumerate() {
            let count = copy_part(db, job, plan, input, part)?;
            inserted += if index == 0 { count } else { 0 };
        }
    }
    progress::advance(Unit::Rows, inserted as usize);
    let staged_rows = plan.inputs.first().and_then(|input| job.staged.tally.0.get(&input.route.table()));
    let is_all = staged_rows.is_none_or(|counted| counted.rows == inserted);
    let linked = if is_all { inserted } else { count_linked(db, job.staged, plan)? };
    check_complete(job.staged, plan, linked)?;
    Ok((
        Counts { inserted: linked, ..Counts::default() },
        Ignored { inserts: linked.saturating_sub(inserted), ..Ignored::default() },
    ))
}

fn copy_part(db: &mut Db, job: &Job<'_>, plan: &TablePlan, input: &Input, part: &Part) -> Result<u64> {
    let Some(mut select) = Select::new(job.staged, &input.route) else { return Ok(0) };
    let mut values: Vec<(String, String)> = Vec::new();
    for (column, source) in plan.columns.iter().zip(&input.sources) {
        let Some(stored) = part.column(column.name()) else { continue };
        let value = match source {
            Source::Staged(selector, _) => select.value(selector).map(|selected| {
                // Staging has become text, but a view has kept this column from following.
                let is_pinned = selected.column_type.is_text() && !stored.column_type.is_text();
                if is_pinned { db.engine.parsed_for(&selected.value, stored) } else { selected.value }
            }),
            Source::Constant(text) => Some(text_literal(text)),
            _ => None,
        };
        values.extend(value.map(|value| (stored.name.clone(), value)));
    }
    let (depth, layout) = (input.route.depth(), job.staged.layout);
    let chain: Vec<usize> = input.route.steps.iter().map(|step| step.table).collect();
    let start = if input.route.from_root || layout.roots.contains(&chain[0]) { "" } else { "/" };
    let origin = Origin {
        rows: select.source(),
        number: &format!("r{depth}._id"),
        line: &format!("r{depth}._line"),
        path: &format!("{start}{}", layout.path(&chain)),
        table: plan.name.to_string(),
        is_order_sensitive: false,
    };
    refusals::execute(db, job, &origin, |more| part.insert_select(&values, &format!("{}{more}", origin.rows)))
}

/// How many staged rows the table's inputs select.
fn count_linked(db: &mut Db, staged: &Staged<'_>, plan: &TablePlan) -> Result<u64> {
    let mut count = 0;
    for select in plan.inputs.iter().filter_map(|input| Select::new(staged, &input.route)) {
        count += db.integer(&format!("SELECT count(*) {}", select.source()))?.unwrap_or(0).unsigned_abs();
    }
    Ok(count)
}

/// Every staged row of an element that folds nowhere must have become a row.
fn check_complete(staged: &Staged<'_>, plan: &TablePlan, linked: u64) -> Result<()> {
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
    match linked == counted.rows || edges.any(|edge| edge.table == *table && edge.folded == Some(true)) {
        true => Ok(()),
        false => Err(Error::Data(format!(
            "{} rows were staged for {}, but {linked} of them can be linked to a parent",
            counted.rows, plan.name
        ))),
    }
}
