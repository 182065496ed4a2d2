//! `schema`: describes the tables that a feed would create, without a database.

mod dbt;
mod mermaid;
mod roots;

use std::collections::HashMap;
use std::path::PathBuf;

pub use dbt::{DbtSource, dbt_sources};
use indexmap::IndexSet;
pub use mermaid::mermaid;

use crate::error::{Error, Result};
use crate::ingest::{Reading, layout_of};
use crate::problem::Printable;
use crate::shape::described::{DescribedTable, default_tables, paths};
use crate::shape::layout::{Layout, Tally};
use crate::shape::plan::{self, ColumnSource, NoDatabase, Owner, PerTable, TablePlan};
use crate::sql::engine::Engine;
use crate::store::evolve;
use crate::table::TableSpec;

/// `inputs` or `roots` select among the XSD's root elements. With no XSD, `inputs` are scanned.
pub fn layout(reading: &Reading, inputs: &[PathBuf], roots: &[String]) -> Result<Layout> {
    if inputs.is_empty() { roots::layout(reading, roots) } else { layout_of(reading, &reading.files(inputs)?) }
}

/// The names of the feeds that the layout's roots are loaded as.
pub fn feed_names(layout: &Layout, reading: &Reading) -> Result<Vec<String>> {
    let roots: IndexSet<String> =
        layout.roots.iter().map(|&root| layout.tables[root].element.local.to_string()).collect();
    match &reading.settings.keys().name {
        Some(name) => Ok(vec![name.clone()]),
        None if roots.is_empty() => {
            Err(Error::Usage("the feed's name is not known; give --name or a sample".to_owned()))
        }
        None => Ok(roots.into_iter().collect()),
    }
}

pub fn staging_tables(layout: &Layout, engine: &'static dyn Engine) -> Vec<DescribedTable> {
    let parents = layout.parents();
    let describe = |(index, path): (usize, String)| {
        let table = &layout.tables[index];
        let link = |&(parent, _): &(usize, bool)| ("_parent_id".to_owned(), layout.tables[parent].staging_name.clone());
        let origins = table.columns.iter().map(|column| (column.name.clone(), format!("{path}{}", column.path())));
        DescribedTable {
            spec: evolve::staging_spec(engine, table, |_| false),
            origins: origins.collect(),
            links: parents[index].iter().map(link).collect(),
        }
    };
    paths(layout).into_iter().map(describe).collect()
}

pub fn main_tables(layout: &mut Layout, reading: &Reading) -> Result<Vec<DescribedTable>> {
    if reading.settings.has_tables() {
        let plan = plan::written_plan(layout, &reading.settings, &mut NoDatabase, false)?;
        return Ok(plan.tables.iter().flat_map(|table| describe_managed(table, &plan.tables)).collect());
    }
    let tables = default_tables(layout, &reading.settings, &Tally::default());
    Ok(tables.into_iter().map(|(_, described)| described).collect())
}

/// Describes a managed table from `[tables]`, and its history table if it has one.
fn describe_managed(table: &TablePlan, tables: &PerTable<TablePlan>) -> Vec<DescribedTable> {
    let Owner::Managed(spec) = &table.owner else { return Vec::new() };
    let origin = |source: &ColumnSource| match source {
        ColumnSource::Null => None,
        ColumnSource::Constant(_) => Some("a constant".to_owned()),
        ColumnSource::Meta(meta) if meta.is_lineage() => Some("where the row stood".to_owned()),
        ColumnSource::Meta(_) => Some("a fact about the load".to_owned()),
        ColumnSource::Field(_, path) | ColumnSource::Reference(_, path) => Some(path.text.clone()),
        ColumnSource::Lookup(lookup) => Some(format!(
            "{}.{}, looked up by {}",
            lookup.table,
            lookup.value.name,
            source.path().map_or("a constant", |path| &path.text)
        )),
    };
    let mut origins = HashMap::new();
    let mut links = Vec::new();
    links.extend(table.parent().map(|parent| ("_parent_id".to_owned(), tables[parent].name.to_string())));
    for (id, column) in table.columns.iter_enumerated() {
        let sources = || table.inputs.iter().map(|input| &input.sources[id]);
        let paths: IndexSet<String> = sources().filter_map(origin).collect();
        origins.insert(column.name().to_owned(), paths.into_iter().collect::<Vec<_>>().join(", "));
        let looked_up = sources().find_map(ColumnSource::lookup).map(|lookup| &lookup.table);
        if let Some(referenced) = column.refers_to.map(|other| &tables[other].name).or(looked_up) {
            links.push((column.name().to_owned(), referenced.to_string()));
        }
    }
    let describe_history = |spec: &TableSpec| DescribedTable {
        spec: spec.clone(),
        origins: origins.clone(),
        links: vec![("_id".to_owned(), table.name.to_string())],
    };
    let history = table.history.as_ref().map(describe_history);
    [DescribedTable { spec: spec.clone(), origins, links }].into_iter().chain(history).collect()
}

pub fn sql(tables: &[DescribedTable], engine: &'static dyn Engine) -> String {
    let comment = |table: &DescribedTable, column: &str| {
        table.origins.get(column).filter(|origin| !origin.is_empty()).map(|origin| Printable(origin).to_string())
    };
    let scripts = tables.iter().map(|table| engine.script(&table.spec, |column| comment(table, column)));
    let (creations, foreign_keys): (Vec<String>, Vec<String>) = scripts.unzip();
    let header = "-- xmlstage makes these tables itself, as they get their first rows. This script is for review:\n\
                  -- where it has been run, a load finds its tables' names taken.\n";
    let pieces =
        [header.to_owned() + engine.script_preamble()].into_iter().chain(creations).chain([foreign_keys.concat()]);
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<String>>().join("\n")
}
