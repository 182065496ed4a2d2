//! Checks the names that a feed gives to managed tables and their columns.

use std::ops::Range;

use super::Planner;
use super::specs::HISTORY_SUFFIX;
use crate::error::Result;
use crate::problem::Quoted;
use crate::shape::layout::{MAX_NAME_BYTES, is_bookkeeping_table, is_reserved_column};
use crate::shape::plan::ExistingTable;
use crate::table::TableName;

impl Planner<'_> {
    pub(super) fn check_table_name(&self, table: &TableName) -> Result<(), String> {
        let name = &table.name;
        let longest = MAX_NAME_BYTES - "__99".len();
        if name.len() > longest || !is_plain_name(name) || !table.schema.as_deref().is_none_or(is_plain_name) {
            return Err(format!(
                "{} cannot name a table: it must have 1 to {longest} bytes, and no control characters or spaces at its ends",
                Quoted(name)
            ));
        }
        let is_staging = self.layout.staging_names().any(|staging| staging == name) || name.starts_with("stg_");
        if is_staging || is_bookkeeping_table(&name.to_lowercase()) {
            return Err(format!("the name {} is kept for staging or bookkeeping tables", Quoted(name)));
        }
        let lowercase = |table: &TableName| table.to_string().to_lowercase();
        if self.plan.tables.iter().any(|other| lowercase(&other.name) == lowercase(table)) {
            return Err(format!("the feed has two tables named {}", Quoted(name)));
        }
        Ok(())
    }

    /// The parts of a split managed table are named `NAME__2`, `NAME__3` and so on, so no other table may be.
    pub(super) fn check_part_names(&mut self, table: &TableName, title: Range<usize>) -> Result<()> {
        let file = self.file;
        let refusal = |part: &TableName, whole: &TableName| {
            format!("the name {part} is kept for a part of the table {whole}; give one of the two another name")
        };
        let splittable = [table.to_string(), table.with_suffix(HISTORY_SUFFIX).to_string()];
        for other in file.tables().keys() {
            let part = self.layout.qualified(other.get_ref());
            if let Some(whole) = whole_of(&part)
                && splittable.iter().any(|name| name.eq_ignore_ascii_case(&whole.to_string()))
            {
                return Err(file.error(other.span(), refusal(&part, &whole)));
            }
        }
        if self.is_provisional {
            return Ok(());
        }
        if let Some(whole) = whole_of(table)
            && matches!(self.database.table(&whole)?, ExistingTable::Managed { .. })
        {
            return Err(file.error(title, refusal(table, &whole)));
        }
        let second = table.part(1);
        if self.layout.main_tables.contains_key(&second.to_string())
            && matches!(self.database.table(&second)?, ExistingTable::Managed { .. })
        {
            return Err(file.error(title, refusal(&second, table)));
        }
        Ok(())
    }
}

/// The table that would have a part with this name, if the name has the form of a part's.
fn whole_of(part: &TableName) -> Option<TableName> {
    let (whole, suffix) = part.name.rsplit_once("__")?;
    let is_part = suffix.parse::<usize>().is_ok_and(|number| number >= 2 && number.to_string() == suffix);
    is_part.then(|| TableName { schema: part.schema.clone(), name: whole.to_owned() })
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.trim() == name && !name.contains(|c: char| c.is_control() || c > '\u{FFFF}')
}

pub(super) fn is_reserved_column_name(name: &str) -> bool {
    name.starts_with('_') || is_reserved_column(&name.to_lowercase())
}

pub(super) fn check_column_name(name: &str) -> Result<(), String> {
    if is_reserved_column_name(name) {
        return Err(format!("the column name {} is kept for xmlstage or the database", Quoted(name)));
    }
    if name.len() > MAX_NAME_BYTES || !is_plain_name(name) {
        return Err(format!(
            "{} cannot name a column: it must have 1 to {MAX_NAME_BYTES} bytes, with no control characters, no emoji and no spaces at its ends; \
             columns can give it another name",
            Quoted(name)
        ));
    }
    Ok(())
}
