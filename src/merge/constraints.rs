//! Finds the rows that a user's table would refuse, so that each is a located problem and not a database error.

use super::classify::Tallied;
use super::pass::Pass;
use super::target::{State, Target};
use crate::db::{Db, ForeignKey, Index, quote};
use crate::error::Result;
use crate::plan::TablePlan;
use crate::problem::{Quoted, Violation};
use crate::value::ColumnType;

/// `false` if some row breaks a unique index or a foreign key.
pub fn check(db: &mut Db, pass: &mut Pass<'_>, target: &Target<'_>, tallied: Tallied) -> Result<bool> {
    let Some(table) = target.plan.user_table().filter(|_| tallied.of(State::Insert) + tallied.of(State::Update) > 0)
    else {
        return Ok(true);
    };
    let before = pass.faults.problems.count;
    table.keys.iter().try_for_each(|key| check_unique(db, pass, target, key))?;
    table.foreign_keys.iter().try_for_each(|key| check_foreign(db, pass, target, key))?;
    Ok(pass.faults.problems.count == before)
}

fn mapped(target: &Target<'_>, name: &str) -> Option<usize> {
    target.columns.iter().position(|column| column.name == name)
}

/// The table's own collation decides here, as it will for the index.
fn check_unique(db: &mut Db, pass: &mut Pass<'_>, target: &Target<'_>, key: &Index) -> Result<()> {
    let Some(columns) = key.columns.iter().map(|name| mapped(target, name)).collect::<Option<Vec<usize>>>() else {
        return Ok(());
    };
    let ours: Vec<String> = columns
        .iter()
        .map(|&index| target.dialect.collated(&target.delivered(index), &target.columns[index]))
        .collect();
    let (insert, update) = (State::Insert, State::Update);
    let is_written = format!(
        "s._state IN ({insert}, {update}) AND {}",
        ours.iter().map(|value| format!("{value} IS NOT NULL")).collect::<Vec<_>>().join(" AND ")
    );
    let ranked = format!(
        "SELECT w._id, row_number() OVER (PARTITION BY {} ORDER BY w._id) AS _rank FROM {} WHERE {is_written}",
        ours.join(", "),
        target.change_set()
    );
    let mut clash: Vec<String> = columns
        .iter()
        .zip(&ours)
        .map(|(&index, value)| format!("m.{} = {value}", quote(&target.columns[index].name)))
        .collect();
    // A stored row that is being updated gives up its old values.
    clash.push(match &target.id {
        Some(id) => format!(
            "NOT EXISTS (SELECT 1 FROM {} WHERE u._target = {} AND u._state = {update})",
            target.state.joined("u"),
            target.dialect.read(&format!("m.{}", quote(&id.name)), id)
        ),
        None => format!("s._state = {insert}"),
    });
    let reason = |others: &str| format!("is {others} too, but must be unique in {}", target.plan.name);
    report(
        db,
        pass,
        target,
        &format!("w._id IN (SELECT _id FROM ({ranked}) AS r WHERE _rank > 1)"),
        &columns,
        &reason("in an earlier row of the file"),
    )?;
    let in_table =
        format!("{is_written} AND EXISTS (SELECT 1 FROM {} WHERE {})", target.table.joined("m"), clash.join(" AND "));
    report(db, pass, target, &in_table, &columns, &reason("in another stored row"))
}

fn check_foreign(db: &mut Db, pass: &mut Pass<'_>, target: &Target<'_>, (name, table, key): &ForeignKey) -> Result<()> {
    // A row may refer to another that goes in with it, or in a chunk that is not written yet.
    let is_pending = |other: &TablePlan| {
        other.name.name == table.name && (other.chunking.is_some() || other.name == target.plan.name)
    };
    let Some(index) = mapped(target, name).filter(|_| !pass.job.plan.tables.iter().any(is_pending)) else {
        return Ok(());
    };
    let (value, insert, update) = (target.delivered(index), State::Insert, State::Update);
    let referred = format!(
        "SELECT 1 FROM {} AS m WHERE m.{} = {}",
        table.sql(),
        quote(key),
        target.dialect.collated(&value, &target.columns[index])
    );
    let condition = format!("s._state IN ({insert}, {update}) AND {value} IS NOT NULL AND NOT EXISTS ({referred})");
    report(
        db,
        pass,
        target,
        &condition,
        &[index],
        &format!("is not in {}.{key}, as a foreign key of {} demands", table.name, target.plan.name),
    )
}

/// Reports the delivered rows whose key several stored rows have.
pub fn report_ambiguous(db: &mut Db, pass: &mut Pass<'_>, target: &Target<'_>) -> Result<()> {
    let condition = format!("w._id IN (SELECT _id FROM {} GROUP BY _id HAVING count(*) > 1)", target.state.joined("u"));
    report(
        db,
        pass,
        target,
        &condition,
        target.plan.key(),
        &format!("matches several rows of {}, so it is not known which to update", target.plan.name),
    )
}

fn report(
    db: &mut Db,
    pass: &mut Pass<'_>,
    target: &Target<'_>,
    condition: &str,
    columns: &[usize],
    reason: &str,
) -> Result<()> {
    let outputs: String = columns.iter().map(|&index| format!(", {}", target.delivered(index))).collect();
    let types: Vec<ColumnType> = [ColumnType::BigInt; 3]
        .into_iter()
        .chain(columns.iter().map(|&index| target.columns[index].column_type))
        .collect();
    let path = target.plan.inputs.first().map_or("", |input| &input.path);
    db.query(
        &format!(
            "SELECT DISTINCT w._id, w._line, {}{outputs}\nFROM {}\nWHERE {condition} ORDER BY 1",
            target.work.at("w", "_record"),
            target.change_set()
        ),
        &types,
        &mut |page| {
            page.iter().try_for_each(|row| {
                let values = columns.iter().zip(3_usize..).map(|(&index, place)| {
                    format!("{} = {}", target.columns[index].name, Quoted(&row.get(place).to_string()))
                });
                let subject =
                    if columns.is_empty() { "the row".to_owned() } else { values.collect::<Vec<_>>().join(" with ") };
                pass.faults.report(
                    Violation::new("key", format!("{subject} {reason}")),
                    row.count(1),
                    path,
                    row.get(2).as_integer(),
                )
            })
        },
    )
}
