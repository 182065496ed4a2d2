//! Casts the values of a delivered row, and reports each that its column cannot take.

use crate::error::Result;
use crate::problem::{Position, Violation};
use crate::shape::plan::{Caster, ColumnPlan, Mode, Source, TablePlan};
use crate::store::merge::counts::Merged;
use crate::store::merge::faults::Faults;
use crate::store::merge::input::{InputRow, Reader};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Timing;
use crate::store::merge::target::Target;
use crate::value::{Capacity, OpenRow, Value};

/// PostgreSQL cannot index much more.
const MAX_KEY_BYTES: usize = 2000;

pub struct RowValues<'a> {
    plan: &'a TablePlan,
    caster: Caster<'a>,
    /// The column with the parent's id, if a new parent gets its id only when its chunk is written.
    late_link: Option<usize>,
    capacity: Capacity,
    has_bookkeeping: bool,
}

/// Where problems and warnings go.
pub struct Reports<'p> {
    pub faults: &'p mut Faults,
    pub merged: &'p mut Merged,
}

impl Reports<'_> {
    /// Whether a mapped row takes part in the pass.
    #[inline]
    pub fn delivers(&self, job: &Job<'_>, target: &Target<'_>, row: &InputRow<'_>) -> bool {
        job.delivers(target, self.faults, row.record())
    }
}

impl<'a> RowValues<'a> {
    pub fn new(job: &Job<'a>, target: &Target<'a>) -> Self {
        Self {
            plan: target.plan,
            caster: job.caster(),
            late_link: target.plan.link().filter(|_| target.strategy.timing == Timing::AllInChunks),
            capacity: job.converter.capacity,
            has_bookkeeping: target.strategy.has_bookkeeping,
        }
    }

    /// Reports what the mapper has found wrong with a row as a whole. `false` if there is anything.
    #[inline]
    pub fn check_row(&self, reader: &Reader<'_>, row: &InputRow<'_>, reports: &mut Reports<'_>) -> Result<bool> {
        let violations = row.violations();
        for violation in &violations {
            reports.faults.report(self.plan.for_row(violation.clone()), row.spot(&reader.input.path))?;
        }
        Ok(violations.is_empty())
    }

    /// `false` if a value has a problem. `is_left_out` says that the row's parent is not written.
    pub fn read(
        &mut self,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        is_left_out: bool,
        values: &mut OpenRow,
        reports: &mut Reports<'_>,
    ) -> Result<bool> {
        let (plan, input, mut is_whole) = (self.plan, reader.input, true);
        values.reset(plan.columns.len());
        for &index in &reader.columns {
            // What it points at may have been left out for a problem of its own.
            if reports.faults.spoils_pass() && reader.dangles(index, row) {
                return Ok(false);
            }
            let (column, source, mut remark) = (&plan.columns[index], &input.sources[index], None);
            let (sent, notation) = (reader.value(index, row), input.notations[index].as_ref());
            let is_excused =
                || self.late_link == Some(index) || (is_left_out && matches!(source, Source::Reference(..)));
            let cast = sent.clone().and_then(|sent| self.caster.cast_written(sent, column, notation, &mut remark));
            let checked = match cast {
                Ok(Value::Null) if !is_excused() => plan.check_null_in(input, index).map(|()| Value::Null),
                other => other,
            };
            let path = || source.path().unwrap_or(&input.path);
            match checked {
                Ok(value) => values.set(index, value),
                Err(violation) => {
                    reports.faults.report(plan.for_column(violation, index), row.spot(path()))?;
                    is_whole = false;
                }
            }
            if let (Some(remark), Ok(sent)) = (remark, sent) {
                let warning = remark.about(&sent.to_string()).at(Position { line: row.line(), column: 0 }, path());
                reports.merged.warn(row.load.id, warning);
            }
        }
        Ok(is_whole)
    }

    /// For a row whose record is rejected already, so that its references and lookups are not resolved.
    pub fn report_bad_values(
        &mut self,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        reports: &mut Reports<'_>,
    ) -> Result<()> {
        if !self.check_row(reader, row, reports)? {
            return Ok(());
        }
        for &index in &reader.columns {
            let Source::Field(_, path) = &reader.input.sources[index] else { continue };
            let (column, notation) = (&self.plan.columns[index], reader.input.notations[index].as_ref());
            let checked = reader.value(index, row).and_then(|sent| {
                let value = self.caster.cast_written(sent, column, notation, &mut None)?;
                if value.is_null() { self.plan.check_null_in(reader.input, index) } else { Ok(()) }
            });
            if let Err(violation) = checked {
                reports.faults.report(self.plan.for_column(violation, index), row.spot(path))?;
            }
        }
        Ok(())
    }

    /// Like [`Self::read`], with no reports. `false` if there would be any, or the values make no row.
    #[inline]
    pub fn read_if_plain(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, values: &mut OpenRow) -> bool {
        let (plan, mut remark) = (self.plan, None);
        values.reset(plan.columns.len());
        for &index in &reader.columns {
            let (column, notation) = (&plan.columns[index], reader.input.notations[index].as_ref());
            let Some(sent) = reader.settled_value(index, row) else { return false };
            match self.caster.cast_written(sent, column, notation, &mut remark) {
                Ok(Value::Null) if plan.check_null(index).is_err() => return false,
                Ok(value) => values.set(index, value),
                Err(_) => return false,
            }
        }
        remark.is_none() && row.violations().is_empty() && matches!(self.makes_row(values), Ok(true))
    }

    /// Whether the values are a row that can be stored. A dimension has none where all its values are NULL.
    #[inline]
    pub fn makes_row(&self, values: &OpenRow) -> Result<bool, Violation> {
        let is_row = self.has_values(values)?;
        self.check_size(values).map(|()| is_row)
    }

    #[inline]
    fn check_size(&self, values: &OpenRow) -> Result<(), Violation> {
        self.capacity.check_row(values.bytes())?;
        // A column may be in both the key and the scope.
        if values.bytes() <= MAX_KEY_BYTES / 2 || !self.has_bookkeeping {
            return Ok(());
        }
        let plan = self.plan;
        let indexed = plan.key().iter().chain(plan.scope()).filter_map(|&index| values.view().get(index).as_text());
        let bytes: usize = indexed.map(str::len).sum();
        if bytes <= MAX_KEY_BYTES {
            return Ok(());
        }
        let message =
            format!("the key and scope of a row of {} have {bytes} bytes; the limit is {MAX_KEY_BYTES}", plan.name);
        Err(Violation::new("limit", message))
    }

    #[inline]
    fn has_values(&self, values: &OpenRow) -> Result<bool, Violation> {
        let (plan, values) = (self.plan, values.view());
        if !matches!(plan.mode, Mode::Dimension) {
            return Ok(true);
        }
        if (0..plan.columns.len()).all(|index| values.get(index).is_null() || plan.is_lineage(index)) {
            return Ok(false);
        }
        let mut columns = plan.columns.iter().enumerate();
        match columns.find(|&(index, column)| column.stored.is_required && values.get(index).is_null()) {
            Some((index, _)) => Err(plan.for_column(ColumnPlan::required(), index)),
            None => Ok(true),
        }
    }
}
