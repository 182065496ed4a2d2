//! Describes the tables and queries that a feed reads from its SQL source.

use std::collections::HashSet;
use std::ops::Range;

use toml::Spanned;

use super::connections::in_source;
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{FeedFile, TableSection};
use crate::shape::layout::Layout;
use crate::shape::plan::{ColumnId, ColumnSource, Plan, TablePlan, column_index};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::ReadableColumn;
use crate::table::{StoredColumn, TableName};

pub struct Relation<'a> {
    /// The name of the target table in the feed file.
    pub title: &'a str,
    pub section: &'a TableSection,
    /// The source's name in messages.
    pub label: &'a str,
    /// The source as a FROM clause names it.
    pub from: Sql,
    pub columns: Vec<ReadableColumn>,
    pub primary_key: Vec<String>,
}

/// Describes the source of each table, in the order of the feed file.
pub fn describe_all<'a>(source: &mut Db, file: &'a FeedFile) -> Result<Vec<Relation<'a>>> {
    let mut relations = Vec::new();
    for (title, section) in file.tables() {
        let title = title.get_ref().as_str();
        let span = section.source_span();
        relations.push(match (&section.source_table, &section.source_query) {
            (Some(table), _) => Relation::of_table(source, file, title, section, table)?,
            (_, query) => {
                let query = query.as_ref().map_or("", |query| query.get_ref().trim().trim_end_matches(';'));
                // The query may end in a comment. This text is also hashed into the signature of an audit mark.
                let from = sql!("(\n{}\n) AS source_query", Sql::unchecked(query));
                let stored = source
                    .engine
                    .query_columns(source, &from)
                    .map_err(|cause| query_error(source, file, span.clone(), cause))?;
                let mut names = HashSet::new();
                if let Some(duplicate) = stored.iter().find(|column| !names.insert(&column.name)) {
                    return Err(
                        file.error(span, format!("the query has two columns named {}", Quoted(&duplicate.name)))
                    );
                }
                let columns = readable_columns(source, &stored, &from)?;
                Relation { title, section, label: title, from, columns, primary_key: Vec::new() }
            }
        });
    }
    relations.iter_mut().for_each(Relation::read_casts_as_numbers);
    Ok(relations)
}

fn readable_columns(source: &mut Db, columns: &[StoredColumn], from: &Sql) -> Result<Vec<ReadableColumn>> {
    columns.iter().map(|column| source.readable(column, from)).collect::<Result<_>>().map_err(in_source)
}

/// Blames the query if the source still answers other queries, and the source otherwise.
fn query_error(source: &mut Db, file: &FeedFile, span: Range<usize>, cause: Error) -> Error {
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
        let from = Sql::of(&name);
        let columns = readable_columns(source, &part.columns, &from)?;
        Ok(Self { title, section, label: label.get_ref(), columns, from, primary_key })
    }

    /// A `type` in a column's mapping declares that a `tinyint(1)` holds numbers, not booleans.
    fn read_casts_as_numbers(&mut self) {
        let specs = self.section.columns.iter().flatten().map(|(_, spec)| &spec.get_ref().0);
        for path in specs.filter(|spec| spec.type_name.is_some()).filter_map(|spec| spec.path.as_ref()) {
            let names = self.columns.iter().map(|readable| readable.column.name.as_str());
            if let Ok(index) = column_index(self.label, names, path) {
                self.columns[index].allow_any_number();
            }
        }
    }

    /// Finds a column by its name in a feed file, ignoring letter case.
    pub fn column(&self, name: &str) -> Result<&ReadableColumn, String> {
        let names = self.columns.iter().map(|readable| readable.column.name.as_str());
        match &self.columns[column_index(self.label, names, name)?] {
            ReadableColumn { column, is_opaque: true, .. } => Err(format!(
                "{}.{} has the type {}, which cannot be carried; leave it out of columns, or convert it in a source_query",
                self.label, column.name, column.declared
            )),
            readable => Ok(readable),
        }
    }

    pub fn add_to(&self, layout: &mut Layout, file: &FeedFile) -> Result<()> {
        let columns =
            self.columns.iter().map(|ReadableColumn { column, .. }| (column.name.as_str(), column.column_type));
        layout.add_source(self.title, &columns.collect::<Vec<_>>()).map_err(|reason| self.error(file, reason))
    }

    /// The name of the source column that fills a column of the plan, if there is one.
    pub fn origin(plan: &TablePlan, column: ColumnId) -> Option<&str> {
        if let ColumnSource::Field(field, _) = &plan.inputs.first()?.sources[column] { Some(&field.name) } else { None }
    }

    /// Warns of each source column that is not copied, unless the feed lists the columns explicitly.
    pub fn warn_of_unmapped(&self, is_mapped: impl Fn(&str) -> bool) {
        for name in self.columns.iter().map(|readable| &readable.column.name) {
            if self.section.columns.is_none() && !is_mapped(name) {
                tracing::warn!("{}.{name} is not copied: {} has no column for it", self.label, self.title);
            }
        }
    }

    pub fn error(&self, file: &FeedFile, reason: impl std::fmt::Display) -> Error {
        file.error(self.section.source_span(), reason)
    }
}

/// Each table of a plan with its source, in the plan's order.
pub fn with_sources<'p, 'r, 'a>(
    plan: &'p Plan,
    relations: &'r [Relation<'a>],
) -> impl Iterator<Item = (&'p TablePlan, &'r Relation<'a>)> {
    let source = |table: &TablePlan| relations.iter().find(|relation| TableName::parse(relation.title) == table.name);
    plan.tables.iter().filter_map(move |table| Some((table, source(table)?)))
}
