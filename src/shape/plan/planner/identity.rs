//! Plans a table's `pages` and `former_key`, checking them against its columns.

use indexmap::IndexMap;

use super::Planner;
use crate::error::Result;
use crate::shape::feed::{FormerCaseSection, FormerKeySection, OneOrMany, PagesSection, TableSection, parse_duration};
use crate::shape::plan::{
    ColumnId, FormerCase, FormerKey, Mode, PageColumns, TablePlan, ValueTest, WatermarkValue, column_index,
};
use crate::value::{ColumnType, Value};

impl Planner<'_> {
    /// Call after the table's owner is assigned.
    pub(super) fn add_identity(&self, table: &mut TablePlan, section: &TableSection) -> Result<()> {
        if let Some(pages) = &section.pages {
            let error = |reason| self.file.error(pages.span(), format!("pages: {reason}"));
            table.pages = Some(self.pages(table, pages.get_ref()).map_err(error)?);
        }
        if let Some(former_key) = &section.former_key {
            let error = |reason| self.file.error(former_key.span(), format!("former_key: {reason}"));
            let former_key = self.former_key(table, former_key.get_ref()).map_err(error)?;
            // A user table may hold rows from other writers, whose keys xmlstage must not complete.
            table.former_key = table.user_table().is_none().then_some(former_key);
        }
        Ok(())
    }

    fn pages(&self, table: &TablePlan, section: &PagesSection) -> Result<PageColumns, String> {
        let deletes = table.delete_missing().is_some() || table.announced_deletes.is_some();
        if table.version().is_empty() || deletes || self.file.is_for_sync() {
            return Err("it needs XML, mode = \"upsert\" and a version, and no delete_missing or deletes".to_owned());
        }
        let number = column_id(table, &section.number)?;
        let last = column_id(table, &section.last)?;
        if !table.key().contains(&number) || table.key().len() < 2 {
            return Err("the key must have the page's number, and the columns that identify its document".to_owned());
        }
        if table.id().is_none() {
            return Err(format!("{} needs a primary key of one column", table.name));
        }
        let type_of = |column: ColumnId| table.columns[column].value_type();
        let is_flag = type_of(last) == ColumnType::Boolean || type_of(last).is_exact_number();
        let has_right_types = type_of(number).is_exact_number() && is_flag;
        if !self.is_provisional && !has_right_types {
            return Err("give the number type = \"integer\", and last type = \"boolean\"".to_owned());
        }
        let is_time = matches!(type_of(table.version()[0]), ColumnType::Date | ColumnType::Timestamp);
        if section.within.is_some() && !is_time && !self.is_provisional {
            return Err("within needs a version that is a date or a timestamp".to_owned());
        }
        Ok(PageColumns { number, last, within: section.within.as_deref().map(parse_within).transpose()? })
    }

    fn former_key(&self, table: &TablePlan, section: &FormerKeySection) -> Result<FormerKey, String> {
        if !matches!(table.mode, Mode::Upsert { .. }) || table.announced_deletes.is_some() || self.file.is_for_sync() {
            return Err("it needs XML and mode = \"upsert\", and no deletes".to_owned());
        }
        let columns = column_ids(table, &section.columns)?;
        if columns.iter().all(|&column| table.is_page_number(column)) {
            return Err("columns must name those that identify a stored row".to_owned());
        }
        if table.pages.as_ref().is_some_and(|pages| !columns.contains(&pages.number)) {
            return Err("columns must have the page's number".to_owned());
        }
        let mut cases = section.cases.iter().map(|case| former_case(table, case)).collect::<Result<Vec<_>, _>>()?;
        if cases.is_empty() {
            cases.push(FormerCase::default());
        }
        Ok(FormerKey { columns, cases })
    }
}

fn parse_within(text: &str) -> Result<WatermarkValue, String> {
    let micros = i64::try_from(parse_duration(text)?.as_micros()).ok();
    micros
        .and_then(|micros| WatermarkValue::of(Value::Timestamp(micros)))
        .ok_or_else(|| "within is too long".to_owned())
}

fn former_case(table: &TablePlan, section: &FormerCaseSection) -> Result<FormerCase, String> {
    let tests = |tests: &IndexMap<String, OneOrMany>| -> Result<Vec<ValueTest>, String> {
        let tests = tests.iter();
        tests
            .map(|(name, values)| Ok(ValueTest { column: column_id(table, name)?, values: values.0.clone() }))
            .collect()
    };
    Ok(FormerCase {
        same: column_ids(table, &section.same)?,
        sent: tests(&section.sent)?,
        stored: tests(&section.stored)?,
        not_stored: tests(&section.not_stored)?,
    })
}

fn column_id(table: &TablePlan, name: &str) -> Result<ColumnId, String> {
    column_index("this table", table.columns.iter().map(|column| column.name()), name).map(ColumnId::from)
}

fn column_ids(table: &TablePlan, names: &OneOrMany) -> Result<Vec<ColumnId>, String> {
    names.0.iter().map(|name| column_id(table, name)).collect()
}
