//! Finds the rows that a user's table would refuse, so that each is a located problem and not a database error.

use super::classify::Tallied;
use super::pass::{Pass, PassKind};
use super::self_references;
use super::target::{State, Target};
use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::shape::plan::TablePlan;
use crate::shape::table::{ForeignKey, Index};
use crate::store::db::Db;
use crate::store::sql::quote;
use crate::value::ColumnType;

/// `false` if some row of the table with this index breaks a unique index or a foreign key.
pub fn check(db: &mut Db, pass: &mut Pass<'_>, index: usize) -> Result<bool> {
    let (target, tallied): (_, Tallied) = (&pass.job.targets[index], pass.tallies[index]);
    let Some(table) = target.plan.user_table().filter(|_| tallied.of(State::Insert) + tallied.of(State::Update) > 0)
    else {
        return Ok(true);
    };
    let before = pass.faults.problems.count;
    table.keys.iter().try_for_each(|key| check_unique(db, pass, index, key))?;
    table.foreign_keys.iter().try_for_each(|key| check_foreign(db, pass, target, key))?;
    Ok(pass.faults.problems.count == before)
}

/// `false` if a column would cut, pad or round a value in a way that only the database can tell.
pub fn check_exact(db: &mut Db, pass: &mut Pass<'_>, target: &Target<'_>) -> Result<bool> {
    let before = pass.faults.problems.count;
    for (index, column) in target.columns.iter().enumerate() {
        let value = target.delivered(index);
        let Some(would_change) = target.engine.would_change(&value, column) else { continue };
        let sql = format!(
            "SELECT w._line, {}, {value} FROM {}\nWHERE w._skip = 0 AND {would_change} ORDER BY w._id",
            target.work.at("w", "_record"),
            target.work.joined("w")
        );
        db.query(&sql, &[ColumnType::BigInt, ColumnType::BigInt, column.column_type], &mut |page| {
            page.iter().try_for_each(|row| {
                let mut violation = column.unfit(row.get(2));
                violation.message += &format!(" (for {}.{})", target.plan.name, column.name);
                pass.faults.report(violation, row.count(0), target.path_of(index), row.get(1).as_integer())
            })
        })?;
    }
    Ok(pass.faults.problems.count == before)
}

/// The table's own collation decides here, as it will for the index.
fn check_unique(db: &mut Db, pass: &mut Pass<'_>, table: usize, key: &Index) -> Result<()> {
    let target = &pass.job.targets[table];
    let Some(columns) = key.columns.iter().map(|name| target.mapped(name)).collect::<Option<Vec<usize>>>() else {
        return Ok(());
    };
    let ours: Vec<String> =
        columns.iter().map(|&index| target.engine.collated(&target.delivered(index), &target.columns[index])).collect();
    let (insert, update) = (State::Insert, State::Update);
    let is_written = format!(
        "s._state IN ({insert}, {update}) AND {}",
        ours.iter().map(|value| format!("{value} IS NOT NULL")).collect::<Vec<_>>().join(" AND ")
    );
    let grouped: Vec<String> = columns
        .iter()
        .map(|&index| target.engine.grouping_key(&target.delivered(index), &target.columns[index]))
        .collect();
    let ranked = format!(
        "SELECT w._id, row_number() OVER (PARTITION BY {} ORDER BY w._id) AS _rank FROM {} WHERE {is_written}",
        grouped.join(", "),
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
            target.engine.read(&format!("m.{}", quote(&id.name)), id)
        ),
        None => format!("s._state = {insert}"),
    });
    if let Some(is_deleted) = pass.withheld_deletes(table) {
        let name = target.name();
        let is_this_row: String =
            key.columns.iter().map(|own| format!(" AND {name}.{0} = m.{0}", quote(own))).collect();
        clash.push(format!("NOT EXISTS (SELECT 1 FROM {name} WHERE {is_deleted}{is_this_row})"));
    }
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

fn check_foreign(db: &mut Db, pass: &mut Pass<'_>, target: &Target<'_>, foreign_key: &ForeignKey) -> Result<()> {
    let ForeignKey { column: name, table, key } = foreign_key;
    // A row may refer to one that is not written yet.
    let is_pending = |other: &TablePlan| {
        let is_withheld = other.chunking.is_some() || pass.job.kind == PassKind::Rehearsal;
        other.name.name == table.name && other.name != target.plan.name && is_withheld
    };
    let Some(index) = target.mapped(name).filter(|_| !pass.job.plan.tables.iter().any(is_pending)) else {
        return Ok(());
    };
    let (value, is_written) = (target.delivered(index), format!("s._state IN ({}, {})", State::Insert, State::Update));
    let referred = format!(
        "SELECT 1 FROM {} AS m WHERE m.{} = {}",
        table.sql(),
        quote(key),
        target.engine.collated(&value, &target.columns[index])
    );
    let mut condition = format!("{is_written} AND {value} IS NOT NULL AND NOT EXISTS ({referred})");
    if target.is_named(table) {
        // It may also refer to one that goes in with it, whose key is unknown if the database gives it.
        let Some(key) = target.mapped(key) else { return Ok(()) };
        condition += &format!(
            " AND w._id IN (SELECT w._id FROM {} LEFT JOIN ({}) AS k ON k._key = {} WHERE k._id IS NULL)",
            target.work.joined("w"),
            self_references::keys(target, key, &is_written),
            target.engine.collated(&value, &target.columns[key])
        );
    }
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
