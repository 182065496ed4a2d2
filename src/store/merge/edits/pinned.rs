//! Keeps the types of a written plan's pinned columns, where the delivered values allow it.

use crate::error::Result;
use crate::shape::feed::Settings;
use crate::shape::plan::{Caster, ColumnId, ColumnSource, Owner, Plan, TablePlan};
use crate::sql::db::Db;
use crate::store::merge::delivery::Delivery;
use crate::store::merge::pinned::{PinnedColumn, pinned_columns};
use crate::value::{Converter, Value};

/// Returns `false` if the plan would widen no pinned column.
pub fn keep_pinned_types(
    db: &mut Db,
    plan: &mut Plan,
    delivery: &Delivery<'_>,
    converter: &Converter,
    settings: &Settings,
) -> Result<bool> {
    let mut has_narrowed = false;
    for table in &mut plan.tables {
        let Owner::Managed(spec) = &table.owner else { continue };
        let mut pinned_in_table = pinned_columns(db, spec)?;
        if let Some(history) = &table.history {
            pinned_in_table.extend(pinned_columns(db, history)?);
        }
        for pinned in pinned_in_table {
            let Some(column) = table.column_id(&pinned.column) else { continue };
            check_pinned_values(table, column, &pinned, delivery, converter, settings)?;
            table.columns[column].stored.column_type = pinned.stored;
            if let Owner::Managed(spec) = &mut table.owner {
                pinned.narrow(spec);
            }
            if let Some(history) = &mut table.history {
                pinned.narrow(history);
            }
            has_narrowed = true;
        }
    }
    Ok(has_narrowed)
}

fn check_pinned_values(
    table: &TablePlan,
    column: ColumnId,
    pinned: &PinnedColumn,
    delivery: &Delivery<'_>,
    converter: &Converter,
    settings: &Settings,
) -> Result<()> {
    let mut caster = Caster::new(converter, settings);
    // A value that the wider type refuses too is reported later, as a problem of the file.
    let mut fits = |sent: Value<'_>| {
        caster.cast(sent, &table.columns[column], &mut None).ok().is_none_or(|wide| pinned.holds(converter, wide))
    };
    for source in table.inputs.iter().map(|input| &input.sources[column]) {
        match source {
            ColumnSource::Null | ColumnSource::Field(..) => {}
            ColumnSource::Constant(text) if fits(Value::Text(text)) => {}
            _ => return Err(pinned.refusal("the values that the feed gives it")),
        }
    }
    let mut refusal = None;
    delivery.for_each_value(table, column, |sent, line| {
        if refusal.is_none() && !fits(sent) {
            refusal = Some(pinned.refusal_of(sent, line));
        }
    })?;
    refusal.map_or(Ok(()), Err)
}
