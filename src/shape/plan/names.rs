//! Checks the names that a feed gives to tables and columns which xmlstage makes.

use std::ops::Range;

use super::Existing;
use super::specs::HISTORY;
use super::written::Planner;
use crate::error::Result;
use crate::problem::Quoted;
use crate::shape::layout::{MAX_NAME_BYTES, is_bookkeeping_table, is_reserved_column};
use crate::shape::table::TableName;

impl Planner<'_> {
    pub(super) fn check_table_name(&self, table: &TableName) -> Result<(), String> {
        let (name, longest) = (&table.name, MAX_NAME_BYTES - "__99".len());
        let is_staging = |name: &str| self.layout.staging_names().any(|own| own == name) || name.starts_with("stg_");
        if name.len() > longest
            || !is_plain_name(name)
            || table.schema.as_ref().is_some_and(|schema| !is_plain_name(schema))
        {
            Err(format!(
                "{} cannot name a table: it must have 1 to {longest} bytes, and no control characters or spaces at its ends",
                Quoted(name)
            ))
        } else if is_staging(name) || is_bookkeeping_table(&name.to_lowercase()) {
            Err(format!("the name {} is kept for staging or bookkeeping tables", Quoted(name)))
        } else if self
            .tables
            .iter()
            .any(|other| other.name.to_string().to_lowercase() == table.to_string().to_lowercase())
        {
            Err(format!("the feed has two tables named {}", Quoted(name)))
        } else {
            Ok(())
        }
    }

    /// The parts of a split table of ours are named `NAME__2`, `NAME__3` and so on, so no other table may be.
    pub(super) fn check_part_names(&mut self, table: &TableName, title: Range<usize>, is_unknown: bool) -> Result<()> {
        let file = self.file;
        let refusal = |part: &TableName, whole: &TableName| {
            format!("the name {part} is kept for a part of the table {whole}; give one of the two another name")
        };
        let whole_of = |name: &TableName| {
            let (whole, number) = name.name.rsplit_once("__")?;
            let is_part = number.parse::<usize>().is_ok_and(|own| own >= 2 && own.to_string() == number);
            is_part.then(|| TableName { schema: name.schema.clone(), name: whole.to_owned() })
        };
        let is_own = |whole: &TableName| {
            [table.clone(), table.with_suffix(HISTORY)]
                .iter()
                .any(|own| own.to_string().eq_ignore_ascii_case(&whole.to_string()))
        };
        for other in file.tables().keys() {
            let part = TableName::parse(other.get_ref());
            if let Some(whole) = whole_of(&part).filter(is_own) {
                return Err(file.error(other.span(), refusal(&part, &whole)));
            }
        }
        if is_unknown {
            return Ok(());
        }
        if let Some(whole) = whole_of(table)
            && matches!(self.database.table(&whole)?, Existing::Ours { .. })
        {
            return Err(file.error(title, refusal(table, &whole)));
        }
        let second = table.part(1);
        if self.layout.main_tables.contains_key(&second.to_string())
            && matches!(self.database.table(&second)?, Existing::Ours { .. })
        {
            return Err(file.error(title, refusal(&second, table)));
        }
        Ok(())
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.trim() == name && !name.contains(|c: char| c.is_control() || c > '\u{FFFF}')
}

pub(super) fn check_column_name(name: &str) -> Result<(), String> {
    if name.starts_with('_') || is_reserved_column(&name.to_lowercase()) {
        return Err(format!("the column name {} is kept for xmlstage or the database", Quoted(name)));
    }
    match name.len() <= MAX_NAME_BYTES && is_plain_name(name) {
        true => Ok(()),
        false => Err(format!(
            "{} cannot name a column: it must have 1 to {MAX_NAME_BYTES} bytes, with no control characters, no emoji and no spaces at its ends; \
             columns can give it another name",
            Quoted(name)
        )),
    }
}
