//! A sink that finds the problems of mapped rows which need no database: those of expressions, requirements, casts
//! and missing keys.

use roaring::RoaringTreemap;

use super::feed::Settings;
use super::map::row::{self, FIRST_FIELD, Faults, Record};
use super::plan::{Caster, Input, Plan, Source, TablePlan};
use super::sink::{Batch, Sink};
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Problems, Violation};
use crate::value::{Converter, Row, Rows, Spool, Value};

pub struct Trial<'a> {
    /// For each stream of the plan, unless it is one of scopes.
    inputs: Vec<Option<(&'a TablePlan, &'a Input)>>,
    caster: Caster<'a>,
    /// Each problem as JSON, after the ordinal of its record if it is in one.
    found: Spool,
}

impl<'a> Trial<'a> {
    pub fn new(plan: &'a Plan, converter: &'a Converter, settings: &Settings) -> Self {
        let inputs = plan.tables.iter().flat_map(|table| table.inputs.iter().map(move |input| (table, input)));
        let inputs = inputs.flat_map(|own| [Some(own)].into_iter().chain(own.1.scopes.iter().map(|_| None)));
        Self { inputs: inputs.collect(), caster: Caster::new(converter, settings), found: Spool::new(2) }
    }

    /// Adds what it has found to a file's problems and to the records that it sets aside. `false` if the file fails.
    pub fn conclude(self, problems: &mut Problems, set_aside: &mut RoaringTreemap) -> Result<bool> {
        let (known, mut can_load) = (set_aside.clone(), true);
        self.found.for_each_row(|row| {
            let record = row.get(0).as_integer().map(i64::unsigned_abs);
            if record.is_none_or(|ordinal| !known.contains(ordinal)) {
                problems.push(serde_json::from_str::<Problem>(row.text(1)).map_err(Error::broken)?);
                set_aside.extend(record);
                can_load &= record.is_some();
            }
            Ok(())
        })?;
        Ok(can_load)
    }

    fn try_rows(&mut self, table: &TablePlan, input: &Input, rows: &Rows) -> Result<()> {
        let mut fields = Vec::new();
        for (index, source) in input.sources.iter().enumerate() {
            for field in source.fields() {
                fields.push((index, FIRST_FIELD + input.rows.index_of(&field.name)?, &field.name));
            }
        }
        for row in rows.iter() {
            if let Some(faults) = Faults::of(row).filter(|faults| !faults.row.is_empty()) {
                faults.row.into_iter().try_for_each(|own| self.note(table.for_row(own), row, &input.path))?;
                continue;
            }
            for &(index, column, name) in &fields {
                let (source, notation) = (&input.sources[index], input.notations[index].as_ref());
                let checked = row::field(row, column, name).and_then(|sent| match source {
                    Source::Field(..) => {
                        let value = self.caster.cast_written(sent, &table.columns[index], notation, &mut None)?;
                        if value.is_null() { table.check_null(index) } else { Ok(()) }
                    }
                    _ => Ok(()),
                });
                if let Err(violation) = checked {
                    self.note(table.for_column(violation, index), row, source.path().unwrap_or(&input.path))?;
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, violation: Violation, row: Row<'_>, path: &str) -> Result<()> {
        let problem = violation.at(Position { line: row.count(row::LINE), column: 0 }, path);
        let json = serde_json::to_string(&problem).map_err(Error::broken)?;
        self.found.push_row(&[Record::of(row).ordinal().map(Value::count).into(), json.as_str().into()])
    }
}

impl Sink for Trial<'_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        let Batch::Mapped(stream, rows) = batch else { return Ok(()) };
        self.inputs[stream].map_or(Ok(()), |(table, input)| self.try_rows(table, input, &rows))
    }
}
