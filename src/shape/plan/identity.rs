//! A table's `pages` and `former_key`, checked against its columns.

use indexmap::IndexMap;
use toml::Spanned;

use super::written::Planner;
use super::{Level, Mode, TablePlan, column_index};
use crate::error::Result;
use crate::shape::feed::{FormerCaseSection, FormerKeySection, OneOrMany, PagesSection, TableSection, parse_duration};
use crate::value::{ColumnType, Value};

/// The rows are pages of documents, each of which is known by the rest of the key. Columns are given by their index.
#[derive(Debug)]
pub struct Pages {
    pub number: usize,
    pub last: usize,
    /// How much older than an earlier page of its edition a page may be, in the first version column.
    pub within: Option<Level>,
}

/// Matches a delivered row with a stored one that has NULL in a column of the key.
#[derive(Debug)]
pub struct FormerKey {
    pub columns: Vec<usize>,
    /// One of them must hold too. An earlier one is preferred.
    pub cases: Vec<FormerCase>,
}

#[derive(Debug, Default)]
pub struct FormerCase {
    /// The columns in which both rows have one value, or both none.
    pub same: Vec<usize>,
    pub sent: Vec<ValueTest>,
    pub stored: Vec<ValueTest>,
    pub not_stored: Vec<ValueTest>,
}

/// That a column has one of some values, where the empty text stands for NULL too.
#[derive(Debug)]
pub struct ValueTest {
    pub column: usize,
    pub values: Vec<String>,
}

impl TablePlan {
    /// The columns of the key, less the page number.
    pub fn document_key(&self) -> Vec<usize> {
        self.key().iter().copied().filter(|&column| !self.is_page_number(column)).collect()
    }

    pub fn is_page_number(&self, column: usize) -> bool {
        self.pages.as_ref().is_some_and(|pages| pages.number == column)
    }

    /// Whether stored rows may have no value, or another one, in a column of the key.
    pub fn is_new_to_key(&self, column: usize) -> bool {
        self.former_key.as_ref().is_some_and(|former| !former.columns.contains(&column))
    }
}

impl Planner<'_> {
    /// For a table that has its owner.
    pub(super) fn add_identity(&self, table: &mut TablePlan, section: &TableSection) -> Result<()> {
        if let Some(written) = &section.pages {
            table.pages = Some(self.locate("pages", written, self.pages(table, written.get_ref()))?);
        }
        if let Some(written) = &section.former_key {
            let former = self.locate("former_key", written, self.former_key(table, written.get_ref()))?;
            // The user's table may hold rows of others, whose keys are theirs to fill.
            table.former_key = Some(former).filter(|_| table.user_table().is_none());
        }
        Ok(())
    }

    fn locate<T, W>(&self, key: &str, written: &Spanned<W>, checked: Result<T, String>) -> Result<T> {
        checked.map_err(|reason| self.file.error(written.span(), format!("{key}: {reason}")))
    }

    fn pages(&self, table: &TablePlan, written: &PagesSection) -> Result<Pages, String> {
        let deletes = table.delete_missing().is_some() || table.announced_deletes.is_some();
        let Some(&version) = table.version().first().filter(|_| !deletes && !self.file.is_for_sync()) else {
            return Err("it needs XML, mode = \"upsert\" and a version, and no delete_missing or deletes".to_owned());
        };
        let number = index_of(table, &written.number)?;
        let last = index_of(table, &written.last)?;
        if !table.key().contains(&number) || table.key().len() < 2 {
            return Err("the key must have the page's number, and the columns that identify its document".to_owned());
        }
        if table.id().is_none() {
            return Err(format!("{} needs a primary key of one column", table.name));
        }
        let type_of = |column: usize| table.columns[column].value_type();
        let is_flag = type_of(last) == ColumnType::Boolean || type_of(last).is_exact_number();
        let has_right_types = type_of(number).is_exact_number() && is_flag;
        if !self.is_provisional && !has_right_types {
            return Err("give the number type = \"integer\", and last type = \"boolean\"".to_owned());
        }
        let is_time = self.is_provisional || matches!(type_of(version), ColumnType::Date | ColumnType::Timestamp);
        if written.within.is_some() && !is_time {
            return Err("within needs a version that is a date or a timestamp".to_owned());
        }
        Ok(Pages { number, last, within: written.within.as_deref().map(distance).transpose()? })
    }

    fn former_key(&self, table: &TablePlan, written: &FormerKeySection) -> Result<FormerKey, String> {
        if !matches!(table.mode, Mode::Upsert { .. }) || table.announced_deletes.is_some() || self.file.is_for_sync() {
            return Err("it needs XML and mode = \"upsert\", and no deletes".to_owned());
        }
        let columns = indexes_of(table, &written.columns)?;
        if columns.iter().all(|&column| table.is_page_number(column)) {
            return Err("columns must name those that identify a stored row".to_owned());
        }
        if table.pages.as_ref().is_some_and(|pages| !columns.contains(&pages.number)) {
            return Err("columns must have the page's number".to_owned());
        }
        let mut cases = written.cases.iter().map(|case| former_case(table, case)).collect::<Result<Vec<_>, _>>()?;
        if cases.is_empty() {
            cases.push(FormerCase::default());
        }
        Ok(FormerKey { columns, cases })
    }
}

fn distance(text: &str) -> Result<Level, String> {
    let micros = i64::try_from(parse_duration(text)?.as_micros()).ok();
    micros.and_then(|micros| Level::of(Value::Timestamp(micros))).ok_or_else(|| "within is too long".to_owned())
}

fn former_case(table: &TablePlan, written: &FormerCaseSection) -> Result<FormerCase, String> {
    let tests = |tests: &IndexMap<String, OneOrMany>| -> Result<Vec<ValueTest>, String> {
        let tests = tests.iter();
        tests.map(|(name, values)| Ok(ValueTest { column: index_of(table, name)?, values: values.0.clone() })).collect()
    };
    Ok(FormerCase {
        same: indexes_of(table, &written.same)?,
        sent: tests(&written.sent)?,
        stored: tests(&written.stored)?,
        not_stored: tests(&written.not_stored)?,
    })
}

fn index_of(table: &TablePlan, name: &str) -> Result<usize, String> {
    column_index("this table", table.columns.iter().map(|column| column.name()), name)
}

fn indexes_of(table: &TablePlan, names: &OneOrMany) -> Result<Vec<usize>, String> {
    names.0.iter().map(|name| index_of(table, name)).collect()
}
