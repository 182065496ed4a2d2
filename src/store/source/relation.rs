//! A table or query of the source, as the feed names it and the database describes it.

use std::ops::Range;

use toml::Spanned;

use super::connections::in_source;
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{FeedFile, TableSection};
use crate::shape::layout::Layout;
use crate::shape::plan::{Source, TablePlan, column_index};
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::engine::Readable;

pub struct Relation<'a> {
    /// The name of the feed's table that it fills.
    pub title: &'a str,
    pub section: &'a TableSection,
    /// Its name in messages.
    pub label: &'a str,
    /// For a FROM clause.
    pub from: String,
    pub columns: Vec<Readable>,
    pub primary_key: Vec<String>,
}

/// The source of each of the feed's tables, in the file's order.
pub fn describe_all<'a>(source: &mut Db, file: &'a FeedFile) -> Result<Vec<Relation<'a>>> {
    let mut relations = Vec::new();
    for (title, section) in file.tables() {
        let (title, span) = (title.get_ref().as_str(), section.origin());
        relations.push(match (&section.source_table, &section.source_query) {
            (Some(table), _) => Relation::of_table(source, file, title, section, table)?,
            (_, query) => {
                let query = query.as_ref().map_or("", |query| query.get_ref().trim().trim_end_matches(';'));
                // The query may end in a comment.
                let from = format!("(\n{query}\n) AS source_query");
                let stored = source
                    .engine
                    .query_columns(source, &from)
                    .map_err(|cause| refusal(source, file, span.clone(), cause))?;
                let mut names = std::collections::HashSet::new();
                if let Some(twice) = stored.iter().find(|column| !names.insert(&column.name)) {
                    return Err(file.error(span, format!("the query has two columns named {}", Quoted(&twice.name))));
                }
                let columns = readable(source, &stored, &from)?;
                Relation { title, section, label: title, from, columns, primary_key: Vec::new() }
            }
        });
    }
    relations.iter_mut().for_each(Relation::read_casts_as_numbers);
    Ok(relations)
}

fn readable(source: &mut Db, columns: &[StoredColumn], from: &str) -> Result<Vec<Readable>> {
    columns.iter().map(|column| source.readable(column, from)).collect::<Result<_>>().map_err(in_source)
}

/// A source that still answers was not at fault itself.
fn refusal(source: &mut Db, file: &FeedFile, span: Range<usize>, cause: Error) -> Error {
    match source.table_names() {
        Ok(_) => file.error(span, format!("the source cannot run this query: {cause}")),
        Err(_) => in_source(cause),
    }
}

impl<'a> Relation<'a> {
    pub fn of_table(
        source: &mut Db,
        file: &FeedFile,
        title: &'a str,
        section: &'a TableSection,
        label: &'a Spanned<String>,
    ) -> Result<Self> {
        let name = TableName::parse(label.get_ref());
        let Some(part) = source.describe(&name).map_err(in_source)? else {
            let others = source.table_names()?;
            let nearest = suggestion(&name.name, others.iter().map(String::as_str));
            return Err(
                file.error(label.span(), format!("the source has no table {}{nearest}", Quoted(label.get_ref())))
            );
        };
        let primary_key = source.indexes(&name)?.into_iter().find(|index| index.is_primary).unwrap_or_default().columns;
        let (from, label) = (name.sql(), label.get_ref().as_str());
        Ok(Self { title, section, label, columns: readable(source, &part.columns, &from)?, from, primary_key })
    }

    /// A `type` in a column's mapping is the way to say that what looks like a boolean is none.
    fn read_casts_as_numbers(&mut self) {
        let specs = self.section.columns.iter().flatten().map(|(_, spec)| &spec.get_ref().0);
        for path in specs.filter(|spec| spec.type_name.is_some()).filter_map(|spec| spec.path.as_ref()) {
            let names = self.columns.iter().map(|own| own.column.name.as_str());
            column_index(self.label, names, path).into_iter().for_each(|index| self.columns[index].allow_any_number());
        }
    }

    /// A column by its name in a feed, where letter case need not match.
    pub fn column(&self, name: &str) -> Result<&Readable, String> {
        let names = self.columns.iter().map(|own| own.column.name.as_str());
        match &self.columns[column_index(self.label, names, name)?] {
            Readable { column, is_opaque: true, .. } => Err(format!(
                "{}.{} has the type {}, which cannot be carried; leave it out of columns, or convert it in a source_query",
                self.label, column.name, column.declared
            )),
            readable => Ok(readable),
        }
    }

    pub fn add_to(&self, layout: &mut Layout, file: &FeedFile) -> Result<()> {
        let columns = self.columns.iter().map(|own| (own.column.name.as_str(), own.column.column_type));
        layout.add_source(self.title, &columns.collect::<Vec<_>>()).map_err(|reason| self.error(file, reason))
    }

    /// The name of the source's column that a column of the plan is taken from, if it is taken from one.
    pub fn origin(plan: &TablePlan, column: usize) -> Option<&str> {
        if let Source::Field(field, _) = &plan.inputs.first()?.sources[column] { Some(&field.name) } else { None }
    }

    /// The columns that a table leaves behind without the feed saying so.
    pub fn warn_of_unmapped(&self, is_mapped: impl Fn(&str) -> bool) {
        for own in self.columns.iter().filter(|own| self.section.columns.is_none() && !is_mapped(&own.column.name)) {
            tracing::warn!("{}.{} is not copied: {} has no column for it", self.label, own.column.name, self.title);
        }
    }

    pub fn error(&self, file: &FeedFile, reason: impl std::fmt::Display) -> Error {
        file.error(self.section.origin(), reason)
    }
}

/// Each table of a plan with its source, in the plan's order.
pub fn with_sources<'p, 'r, 'a>(
    tables: &'p [TablePlan],
    relations: &'r [Relation<'a>],
) -> impl Iterator<Item = (&'p TablePlan, &'r Relation<'a>)> {
    let source = |table: &TablePlan| relations.iter().find(|own| TableName::parse(own.title) == table.name);
    tables.iter().filter_map(move |table| Some((table, source(table)?)))
}
