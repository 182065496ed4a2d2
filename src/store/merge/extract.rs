//! What a sync knows of a source besides its staged rows: which keys it looked at, and how to name a row.

use std::collections::HashMap;
use std::ops::Range;

use super::pass::Job;
use super::read::Caster;
use super::scratch::work_column;
use super::target::Target;
use crate::error::Result;
use crate::problem::{Position, Problem, Quoted};
use crate::shape::plan::Source;
use crate::store::db::Db;
use crate::store::sql::id_list;
use crate::value::{ColumnType, Rows, Spool, Value};

/// The rows that a sync has read for one table of the plan.
#[derive(Default)]
pub struct Extract {
    /// The source's name, for messages.
    pub label: String,
    /// The index of its staging table in the layout.
    pub staged: usize,
    /// Its rows are numbered through the whole load, and that number is their `_line`.
    pub lines: Range<u64>,
    /// The staged columns that tell a person which row is meant.
    pub naming: Vec<usize>,
    /// If only the keys in an audit table were read: those keys, less their constant columns.
    pub logged: Option<Spool>,
    /// The audit table's new mark, as the ledger takes it.
    pub mark: Option<[String; 3]>,
    /// The source has no rows, within the window or before it.
    pub is_empty: bool,
    pub log: LogState,
}

/// How an audit table stands to its stored mark.
#[derive(Debug, Clone, Copy, Default)]
pub enum LogState {
    #[default]
    Continued,
    Empty,
    /// It ends before the mark.
    Restarted,
}

/// Puts a row's key in the place of its line.
pub fn name_row<'a>(problem: &mut Problem, key: impl Iterator<Item = (&'a str, Value<'a>)>) {
    let parts = key.map(|(name, value)| match value {
        Value::Null => format!("{name} is NULL"),
        Value::Text(text) => format!("{name} = {}", Quoted(text)),
        other => format!("{name} = {other}"),
    });
    problem.violation.message += &format!(", in the row where {}", parts.collect::<Vec<_>>().join(" and "));
    problem.position = Position::default();
}

/// Names the rows of the problems that a merge has found. Those of a file keep their lines.
pub fn name_rows(db: &mut Db, job: &Job<'_>, problems: &mut [Problem]) -> Result<()> {
    for extract in job.extracts {
        let is_own = |problem: &&mut Problem| extract.lines.contains(&problem.position.line);
        let own: Vec<&mut Problem> = problems.iter_mut().filter(is_own).collect();
        let Some(table) = job.staged.tables.get(&extract.staged).filter(|_| !own.is_empty()) else { continue };
        let columns = extract.naming.iter().map(|&index| &job.staged.layout.tables[extract.staged].columns[index]);
        let outputs: String = columns.clone().map(|column| format!(", {}", table.at("s", &column.name))).collect();
        let types = [ColumnType::BigInt].into_iter().chain(columns.clone().map(|column| column.column_type));
        let sql = format!(
            "SELECT s._line{outputs} FROM {} WHERE {} AND s._line IN ({})",
            table.joined("s"),
            job.staged.belongs("s"),
            id_list(own.iter().map(|problem| problem.position.line.cast_signed()))
        );
        let keys = db.fetch(&sql, &types.collect::<Vec<ColumnType>>())?;
        let keys: HashMap<u64, _> = keys.iter().map(|row| (row.count(0), row)).collect();
        for problem in own {
            let Some(&key) = keys.get(&problem.position.line) else { continue };
            let names = columns.clone().filter_map(|column| Some(&*column.child.as_ref()?.local));
            name_row(problem, names.zip((1_usize..).map(|index| key.get(index))));
        }
    }
    Ok(())
}

/// Writes the logged keys to the target's table for them, cast as its rows' keys are.
pub fn note_logged_keys(db: &mut Db, job: &Job<'_>, target: &Target<'_>, logged: &Spool) -> Result<()> {
    let (plan, mut caster, mut count) = (target.plan, Caster::new(job.staged.converter, job.settings), 0_i64);
    let names: Vec<String> = plan.key().iter().map(|&index| work_column(index)).chain(["_id".to_owned()]).collect();
    for page in logged.pages() {
        let mut rows = Rows::new(names.len());
        for row in page?.iter() {
            let mut values = (0_usize..).map(|place| row.get(place));
            for &index in plan.key() {
                let value = match plan.inputs.first().map(|input| &input.sources[index]) {
                    Some(Source::Constant(text)) => Value::Text(text),
                    _ => values.next().into(),
                };
                // No stored row has a key that its column cannot hold.
                rows.push(caster.cast(value, &plan.columns[index], &mut None).ok().into());
            }
            count += 1;
            rows.push(count.into());
        }
        db.insert(&target.logged, &names, &rows)?;
    }
    target.logged.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_id"]))
}
