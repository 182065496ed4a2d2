//! Lets a load go on without widening a column that a view depends on, as long as its values do not need the room.

use super::Staged;
use super::read::Caster;
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::shape::feed::Settings;
use crate::shape::plan::{Owner, Plan, Source, TablePlan};
use crate::shape::table::{StoredColumn, TableSpec};
use crate::store::db::Db;
use crate::value::{ColumnType, Value};

/// Gives the plan's pinned columns the types that they have. `false` if it would widen none of them.
pub fn keep_pinned_types(db: &mut Db, plan: &mut Plan, settings: &Settings, staged: &Staged<'_>) -> Result<bool> {
    let mut has_narrowed = false;
    for table in &mut plan.tables {
        let Owner::Ours(spec) = &table.owner else { continue };
        for name in [Some(spec.name.clone()), table.history.as_ref().map(|own| own.name.clone())].into_iter().flatten()
        {
            for part in db.table(&name)?.parts {
                for (column, dependents) in db.pinned_columns(&part.name)? {
                    let index = table.columns.iter().position(|own| own.name() == column);
                    let Some((index, stored)) = index.zip(part.column(&column)) else { continue };
                    let wanted = table.columns[index].stored.column_type;
                    if stored.column_type.holds(db.engine.physical(wanted)) {
                        continue;
                    }
                    if let Some(value) = first_unfit(db, table, index, stored, settings, staged)? {
                        return Err(Error::Usage(format!(
                            "{}.{column} must be widened from {} to {wanted} for {value}, but the database alters no column \
                             that is used by {dependents}; drop that, load the file again, and then restore it",
                            part.name, stored.column_type
                        )));
                    }
                    narrow(table, index, stored.column_type);
                    has_narrowed = true;
                }
            }
        }
    }
    Ok(has_narrowed)
}

/// The first value that the column would not give back as it is, for a message.
fn first_unfit(
    db: &mut Db,
    table: &TablePlan,
    index: usize,
    stored: &StoredColumn,
    settings: &Settings,
    staged: &Staged<'_>,
) -> Result<Option<String>> {
    let (mut caster, mut scratch, mut unfit) = (Caster::new(staged.converter, settings), String::new(), None);
    let mut fits = |sent: Value<'_>| {
        // A value that the new type refuses too is the file's own problem.
        let Ok(wide) = caster.cast(sent, &table.columns[index], &mut None) else { return true };
        let narrow = staged.converter.cast(wide, stored.column_type, &Default::default(), &mut scratch, &mut None);
        narrow.is_ok_and(|narrow| narrow.to_string() == wide.to_string())
    };
    for source in table.inputs.iter().map(|input| &input.sources[index]) {
        match source {
            Source::Null | Source::Staged(..) => {}
            Source::Constant(text) if fits(Value::Text(text)) => {}
            _ => return Ok(Some("the values that the feed gives it".to_owned())),
        }
    }
    staged.each_value(db, table, index, &mut |sent, line| {
        if unfit.is_none() && !fits(sent) {
            unfit = Some(format!("{} on line {line}", Quoted(&sent.to_string())));
        }
        Ok(())
    })?;
    Ok(unfit)
}

fn narrow(table: &mut TablePlan, index: usize, column_type: ColumnType) {
    let column = &mut table.columns[index].stored;
    column.column_type = column_type;
    let own: Option<&mut TableSpec> = if let Owner::Ours(spec) = &mut table.owner { Some(spec) } else { None };
    for (name, wanted) in own.into_iter().chain(&mut table.history).flat_map(|spec| &mut spec.columns) {
        if *name == column.name {
            *wanted = column_type;
        }
    }
}
