//! Staging tables for the rows of a sync. Each row is a root, and each of its columns a simple child.

use super::names::{MAX_NAME_BYTES, Namer, snake};
use super::{Column, Layout, Part, Table};
use crate::read::model::Name;
use crate::value::ColumnType;

/// Keeps the roots of a sync apart from those of any document.
const NAMESPACE: &str = "urn:xmlstage:source";

impl Layout {
    pub fn has_documents(&self) -> bool {
        self.tables.iter().any(|table| *table.element.namespace != *NAMESPACE)
    }

    /// Makes room for the source of the feed's table `title`, and returns the index of its staging table.
    /// Columns that the source no longer has become on-demand ones.
    pub fn add_source(&mut self, title: &str, columns: &[(&str, ColumnType)]) -> Result<usize, String> {
        let element = Name::new(NAMESPACE, title);
        let index = self.root(&element).unwrap_or_else(|| {
            let taken = self.tables.iter().map(|table| table.staging_name.as_str());
            let wish = format!("{}stg_{}", self.prefix, snake(title));
            let staging_name = Namer::new(taken, MAX_NAME_BYTES - "__99".len()).pick(&[wish]);
            self.roots.push(self.tables.len());
            self.tables.push(Table::new(element, staging_name, title.to_owned()));
            self.tables.len() - 1
        });
        let table = &mut self.tables[index];
        table.columns.iter_mut().for_each(|column| column.on_demand = true);
        let mut namer = Namer::for_columns(table.columns.iter().map(|column| column.name.as_str()));
        for &(name, column_type) in columns {
            let child = Some(Name::new("", name));
            let Some(known) = table.columns.iter_mut().find(|column| column.child == child) else {
                let name = namer.pick(&[snake(name)]);
                table.columns.push(Column { name, column_type, child, part: Part::Text, on_demand: false });
                continue;
            };
            if (known.column_type == ColumnType::Binary) != (column_type == ColumnType::Binary) {
                return Err(format!(
                    "the source's column {name} was {} and is now {column_type}; give it a new name in a source_query",
                    known.column_type
                ));
            }
            (known.column_type, known.on_demand) = (known.column_type.widen(column_type), false);
        }
        Ok(index)
    }
}

impl Table {
    /// The columns that a sync's source has now: each one's index, and its name there.
    pub fn source_columns(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        let present = self.columns.iter().enumerate().filter(|(_, column)| !column.on_demand);
        present.filter_map(|(index, column)| Some((index, &*column.child.as_ref()?.local)))
    }
}
