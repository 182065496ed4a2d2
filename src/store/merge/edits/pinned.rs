//! Keeps the types of a written plan's pinned columns, where the delivered values allow it.

use crate::error::Result;
use crate::shape::feed::Settings;
use crate::shape::plan::{Caster, Owner, Plan, Source, TablePlan};
use crate::sql::db::Db;
use crate::store::merge::delivery::Delivery;
use crate::store::merge::pinned::{Pinned, pinned_columns};
use crate::value::{Converter, Value};

/// `false` if the plan would widen no pinned column.
pub fn keep_pinned_types(
    db: &mut Db,
    plan: &mut Plan,
    delivery: &Delivery<'_>,
    converter: &Converter,
    settings: &Settings,
) -> Result<bool> {
    let mut has_narrowed = false;
    for table in &mut plan.tables {
        let Owner::Ours(spec) = &table.owner else { continue };
        let mut all = pinned_columns(db, spec)?;
        if let Some(history) = &table.history {
            all.extend(pinned_columns(db, history)?);
        }
        for pinned in all {
            let Some(index) = table.column_index(&pinned.column) else { continue };
            check_values(table, index, &pinned, delivery, converter, settings)?;
            table.columns[index].stored.column_type = pinned.stored;
            let own = if let Owner::Ours(spec) = &mut table.owner { Some(spec) } else { None };
            own.into_iter().chain(&mut table.history).for_each(|spec| pinned.narrow(spec));
            has_narrowed = true;
        }
    }
    Ok(has_narrowed)
}

fn check_values(
    table: &TablePlan,
    index: usize,
    pinned: &Pinned,
    delivery: &Delivery<'_>,
    converter: &Converter,
    settings: &Settings,
) -> Result<()> {
    let mut caster = Caster::new(converter, settings);
    // A value that the new type refuses too is the file's own problem.
    let mut fits = |sent: Value<'_>| {
        caster.cast(sent, &table.columns[index], &mut None).ok().is_none_or(|wide| pinned.holds(converter, wide))
    };
    for source in table.inputs.iter().map(|input| &input.sources[index]) {
        match source {
            Source::Null | Source::Field(..) => {}
            Source::Constant(text) if fits(Value::Text(text)) => {}
            _ => return Err(pinned.refusal("the values that the feed gives it")),
        }
    }
    let mut refusal = None;
    delivery.each_value(table, index, |sent, line| {
        if refusal.is_none() && !fits(sent) {
            refusal = Some(pinned.refusal_of(sent, line));
        }
    })?;
    refusal.map_or(Ok(()), Err)
}
