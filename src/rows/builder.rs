//! Casts the values of a row and checks them. Every rule that one row of a written plan must meet is here.

use super::faults::Faults;
use super::reader::Reader;
use super::slots::InputRow;
use crate::error::Result;
use crate::problem::{Quoted, Violation, keeps_every_problem, key_text};
use crate::shape::feed::Settings;
use crate::shape::plan::{
    Caster, ColumnId, ColumnPlan, ColumnSource, Input, Mode, Scd2, TablePlan, Watermark, WatermarkValue,
};
use crate::table::validity::instant;
use crate::value::{Capacity, CastWarning, Converter, OpenRow, Row, Value};

/// Every destination has this limit, so that a feed moves freely between them. PostgreSQL cannot index much more.
const MAX_KEY_BYTES: usize = 2000;

/// The rules for building rows, besides the table's plan.
#[derive(Clone, Copy)]
pub struct RowRules<'a> {
    pub settings: &'a Settings,
    /// Says which values the destination can hold.
    pub converter: &'a Converter,
}

pub struct RowBuilder<'a> {
    table: &'a TablePlan,
    caster: Caster<'a>,
    capacity: Capacity,
    /// The column with the parent's id, if a new parent gets its id only when its chunk is written.
    late_link: Option<ColumnId>,
    /// The current row has a lookup that only a database could answer.
    has_unknown: bool,
    /// If the current row is partial: a byte for each column, which is 1 if the row leaves the column as it is stored.
    absent: Vec<u8>,
}

impl<'a> RowBuilder<'a> {
    pub fn new(table: &'a TablePlan, rules: RowRules<'a>) -> Self {
        Self {
            table,
            caster: Caster::new(rules.converter, rules.settings),
            capacity: rules.converter.capacity,
            late_link: if table.chunking.is_some() { table.link() } else { None },
            has_unknown: false,
            absent: Vec::new(),
        }
    }

    /// Fills `values` with a whole row, and reports its problems. Returns whether it is a row to store.
    /// `is_left_out` says that the row's parent is not written, so its references need no ids.
    #[inline]
    pub fn build(
        &mut self,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        is_left_out: bool,
        values: &mut OpenRow,
        faults: &mut Faults,
    ) -> Result<bool> {
        if !self.cast_columns(reader, row, is_left_out, values, faults)? {
            return Ok(false);
        }
        match self.check_values(values, row) {
            Ok(is_row) => Ok(is_row),
            Err(violation) => self.report(violation, reader, row, None, faults).map(|()| false),
        }
    }

    /// Like [`Self::build`], for any thread. Returns `false` where that would report something or give no row.
    #[inline]
    pub fn build_if_clean(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, values: &mut OpenRow) -> bool {
        let table = self.table;
        let mut warning = None;
        if !matches!(reader.is_partial(row), Ok(false)) {
            return false;
        }
        values.reset(table.columns.len());
        let is_ordinary = !row.has_faults();
        for &column in &reader.columns {
            if is_ordinary && self.copy_unchanged(reader, row, column, values) {
                continue;
            }
            let Some(sent) = reader.settled_value(column, row) else { return false };
            match self.cast(reader.input, column, sent, &mut warning) {
                Ok(Value::Null) if table.check_null_in(reader.input, column).is_err() => return false,
                Ok(value) => values.set(column, value),
                Err(_) => return false,
            }
        }
        warning.is_none() && row.violations().is_empty() && matches!(self.check_values(values, row), Ok(true))
    }

    /// Fills `values` with the reader's columns, which for a delete or a scope are not a whole row. Returns `false`
    /// if there is a problem.
    #[inline]
    pub fn cast_columns(
        &mut self,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        is_left_out: bool,
        values: &mut OpenRow,
        faults: &mut Faults,
    ) -> Result<bool> {
        if !self.check_requirements(reader, row, faults)? {
            return Ok(false);
        }
        let table = self.table;
        let input = reader.input;
        let mut is_whole = true;
        self.has_unknown = false;
        values.reset(table.columns.len());
        self.absent.clear();
        let is_partial = match reader.is_partial(row) {
            Ok(is_partial) => is_partial,
            Err(violation) => {
                return self.report(table.row_violation(violation), reader, row, None, faults).map(|()| false);
            }
        };
        if is_partial {
            self.absent.extend(table.columns.keys().map(|column| u8::from(reader.is_absent(column, row))));
        }
        let is_ordinary = !is_partial && !row.has_faults();
        for &column in &reader.columns {
            if is_ordinary && self.copy_unchanged(reader, row, column, values) {
                continue;
            }
            if is_partial && self.absent[usize::from(column)] == 1 {
                continue;
            }
            // The target of a reference may have been left out for a problem that is reported already.
            if faults.requires_rollback() && reader.dangles(column, row) {
                return Ok(false);
            }
            let source = &input.sources[column];
            let is_excused = self.late_link == Some(column)
                || (is_left_out && matches!(source, ColumnSource::Reference(..)))
                // Only the elements that have a time are snapshots.
                || (reader.reads_scopes() && table.scd2().is_some_and(|scd2| scd2.valid_from == column));
            let mut warning = None;
            let sent = reader.value(column, row).map(|sent| if is_partial { self.cleared(column, sent) } else { sent });
            let violation = match sent.clone().and_then(|sent| self.cast(input, column, sent, &mut warning)) {
                Ok(Value::Null) if reader.is_unknown(column, row) => {
                    self.has_unknown = true;
                    None
                }
                Ok(Value::Null) if !is_excused => table.check_null_in(input, column).err(),
                Ok(value) => {
                    values.set(column, value);
                    None
                }
                Err(violation) => Some(violation),
            };
            if let Some(violation) = violation {
                self.report(table.column_violation(violation, column), reader, row, Some(column), faults)?;
                is_whole = false;
            }
            if let (Some(warning), Ok(sent)) = (warning, sent) {
                faults.warn(warning.to_violation(&sent.to_string()), reader.location(row, Some(column)));
            }
        }
        Ok(is_whole)
    }

    /// The short way for a value that needs no cast, in a row that is neither partial nor faulty. Returns `false` if
    /// the value has to go the long way.
    #[inline(always)]
    fn copy_unchanged(&self, reader: &Reader<'_>, row: &InputRow<'_>, column: ColumnId, values: &mut OpenRow) -> bool {
        let plan = &self.table.columns[column];
        match reader.plain_value(column, row) {
            Some(Value::Null) => !plan.stored.has_bounds() && self.table.check_null_in(reader.input, column).is_ok(),
            Some(value) if self.caster.keeps(value, plan) => {
                values.set(column, value);
                true
            }
            _ => false,
        }
    }

    /// For the row that was built last, if it is partial: a byte for each column, which is 1 if the row lacks it.
    pub fn absent_columns(&self) -> Option<&[u8]> {
        (!self.absent.is_empty()).then_some(&self.absent)
    }

    /// In a partial row, an empty element clears a column of any type.
    fn cleared<'v>(&self, column: ColumnId, sent: Value<'v>) -> Value<'v> {
        let is_blank = sent.as_text().is_some_and(|text| text.trim_ascii().is_empty());
        if is_blank && !self.table.columns[column].value_type().is_text() { Value::Null } else { sent }
    }

    /// Reports the bad values of a row whose record is rejected already. References and lookups are not resolved.
    pub fn report_bad_values(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, faults: &mut Faults) -> Result<()> {
        if !self.check_requirements(reader, row, faults)? {
            return Ok(());
        }
        let table = self.table;
        let input = reader.input;
        let is_partial = matches!(reader.is_partial(row), Ok(true));
        for &column in &reader.columns {
            if !matches!(input.sources[column], ColumnSource::Field(..))
                || (is_partial && reader.is_absent(column, row))
            {
                continue;
            }
            let checked = reader.value(column, row).and_then(|sent| {
                let sent = if is_partial { self.cleared(column, sent) } else { sent };
                let value = self.cast(input, column, sent, &mut None)?;
                if value.is_null() { table.check_null_in(input, column) } else { Ok(()) }
            });
            if let Err(violation) = checked {
                self.report(table.column_violation(violation, column), reader, row, Some(column), faults)?;
            }
        }
        Ok(())
    }

    /// One column's value, unless it has a problem or may yet change.
    pub fn settled_value<'r>(
        &'r mut self,
        reader: &'r Reader<'_>,
        row: &InputRow<'r>,
        column: ColumnId,
    ) -> Option<Value<'r>> {
        self.cast(reader.input, column, reader.settled_value(column, row)?, &mut None).ok()
    }

    #[inline]
    fn cast<'v>(
        &'v mut self,
        input: &Input,
        column: ColumnId,
        sent: Value<'v>,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'v>, Violation> {
        self.caster.cast_with_notation(sent, &self.table.columns[column], input.notations[column].as_ref(), warning)
    }

    /// Reports a violation of a row, or of its value for a column.
    #[cold]
    fn report(
        &self,
        mut violation: Violation,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        column: Option<ColumnId>,
        faults: &mut Faults,
    ) -> Result<()> {
        if keeps_every_problem() {
            let sent =
                |column| reader.value(column, row).ok().filter(|value| !value.is_null()).map(|value| value.to_string());
            let key = self.table.sent_key(reader.input).map(|column| (self.table.columns[column].name(), sent(column)));
            key_text(key).inspect(|key| violation.add_key(key));
            if let Some(value) = column.and_then(sent) {
                violation = violation.with_value(value);
            }
        }
        faults.report(violation, reader.location(row, column))
    }

    /// Reports what the mapper has found wrong with a row as a whole, such as a `require` that is false.
    #[inline]
    fn check_requirements(&self, reader: &Reader<'_>, row: &InputRow<'_>, faults: &mut Faults) -> Result<bool> {
        let violations = row.violations();
        for violation in &violations {
            self.report(self.table.row_violation(violation.clone()), reader, row, None, faults)?;
        }
        Ok(violations.is_empty())
    }

    /// The checks on a row's cast values. Returns `false` for a dimension row that is all NULL, and so no row.
    #[inline]
    fn check_values(&self, values: &OpenRow, row: &InputRow<'_>) -> Result<bool, Violation> {
        if matches!(self.table.mode, Mode::Dimension) && !self.has_unknown && !self.check_dimension(values.view())? {
            return Ok(false);
        }
        self.capacity.check_row(values.bytes())?;
        self.check_key_size(values)?;
        if let Some(scd2) = self.table.scd2() {
            self.check_start(scd2, values.view())?;
        }
        if !self.has_unknown
            && let Some(watermark) = self.table.watermark()
        {
            self.check_watermark(watermark, values.view(), row.load.started_at)?;
        }
        Ok(true)
    }

    fn check_dimension(&self, values: Row<'_>) -> Result<bool, Violation> {
        let table = self.table;
        if table.columns.keys().all(|column| values.get(column).is_null() || table.is_lineage(column)) {
            return Ok(false);
        }
        let is_missing = |&column: &ColumnId| table.columns[column].stored.is_required && values.get(column).is_null();
        match table.columns.keys().find(is_missing) {
            Some(column) => Err(table.column_violation(ColumnPlan::null_violation(), column)),
            None => Ok(true),
        }
    }

    /// Only the tables that xmlstage creates are known to have an index on their key and scope.
    #[inline]
    fn check_key_size(&self, values: &OpenRow) -> Result<(), Violation> {
        let table = self.table;
        // A column may be in both the key and the scope.
        if values.bytes() <= MAX_KEY_BYTES / 2 || table.user_table().is_some() {
            return Ok(());
        }
        let size = |&column: &ColumnId| match values.view().get(column) {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        let bytes: usize = table.key().iter().chain(table.scope()).map(size).sum();
        if bytes <= MAX_KEY_BYTES {
            return Ok(());
        }
        let message =
            format!("the key and scope of a row of {} have {bytes} bytes; the limit is {MAX_KEY_BYTES}", table.name);
        Err(Violation::new("limit", message))
    }

    fn check_start(&self, scd2: &Scd2, values: Row<'_>) -> Result<(), Violation> {
        let start = values.get(scd2.valid_from);
        if instant(start).is_none_or(|start| start < scd2.validity.open_from()) {
            return Ok(());
        }
        let message = format!("valid_from {} is not before the end of an open version", Quoted(&start.to_string()));
        Err(self.table.column_violation(Violation::new("validFrom", message), scd2.valid_from))
    }

    fn check_watermark(&self, watermark: &Watermark, values: Row<'_>, now: i64) -> Result<(), Violation> {
        let value = values.first_of(&watermark.columns);
        let reason = match value.map(WatermarkValue::of) {
            None => "has no value",
            Some(None) => "has more than 29 digits before the point or 9 after it",
            Some(Some(level)) if watermark.is_time() && level.is_far_ahead_of(now) => {
                "is more than a day ahead, and would make all later rows stale"
            }
            Some(Some(_)) => return Ok(()),
        };
        let names: Vec<&str> = watermark.columns.iter().map(|&column| self.table.columns[column].name()).collect();
        let shown = value.map_or(String::new(), |value| format!(" {}", Quoted(&value.to_string())));
        Err(Violation::new("watermark", format!("the watermark {}{shown} {reason}", names.join(" or "))))
    }
}
