//! `schema`: the tables that a feed would make, worked out with no database.

mod mermaid;
mod roots;

use std::collections::HashMap;
use std::path::PathBuf;

use indexmap::IndexSet;
pub use mermaid::mermaid;

use crate::error::Result;
use crate::ingest::{Reading, layout_of};
use crate::problem::Printable;
use crate::shape::described::{Described, default_tables, paths};
use crate::shape::layout::{Layout, Tally};
use crate::shape::plan::{self, NoDatabase, Owner, Source, TablePlan};
use crate::shape::table::TableSpec;
use crate::sql::engine::Engine;
use crate::store::evolve;

/// `inputs` and `root` say which of the XSD's roots are meant. With no XSD, `inputs` are scanned.
pub fn layout(reading: &Reading, inputs: &[PathBuf], root: Option<&str>) -> Result<Layout> {
    if inputs.is_empty() { roots::layout(reading, root) } else { layout_of(reading, &reading.files(inputs)?) }
}

pub fn staging_tables(layout: &Layout, engine: &'static dyn Engine) -> Vec<Described> {
    let parents = layout.parents();
    let describe = |(index, path): (usize, String)| {
        let table = &layout.tables[index];
        let link = |&(parent, _): &(usize, bool)| ("_parent_id".to_owned(), layout.tables[parent].staging_name.clone());
        Described {
            spec: evolve::staging_spec(engine, table, |_| false),
            origins: table
                .columns
                .iter()
                .map(|column| (column.name.clone(), format!("{path}{}", column.path())))
                .collect(),
            links: parents[index].iter().map(link).collect(),
        }
    };
    paths(layout).into_iter().map(describe).collect()
}

pub fn main_tables(layout: &mut Layout, reading: &Reading) -> Result<Vec<Described>> {
    if reading.settings.has_tables() {
        let plan = plan::written_plan(layout, &reading.settings, &mut NoDatabase, false)?;
        return Ok(plan.tables.iter().flat_map(|table| written(table, &plan.tables)).collect());
    }
    Ok(default_tables(layout, &reading.settings, &Tally::default())
        .into_iter()
        .map(|(_, described)| described)
        .collect())
}

/// A written table, and its history if it has one.
fn written(table: &TablePlan, all: &[TablePlan]) -> Vec<Described> {
    let Owner::Ours(spec) = &table.owner else { return Vec::new() };
    let origin = |source: &Source| match source {
        Source::Null => None,
        Source::Constant(_) => Some("a constant".to_owned()),
        Source::Meta(meta) if meta.is_lineage() => Some("where the row stood".to_owned()),
        Source::Meta(_) => Some("a fact about the load".to_owned()),
        Source::Field(_, path) | Source::Reference(_, path) => Some(path.clone()),
        Source::Lookup(lookup) => Some(format!(
            "{}.{}, looked up by {}",
            lookup.table,
            lookup.value.name,
            source.path().unwrap_or("a constant")
        )),
    };
    let (mut origins, mut links) = (HashMap::new(), Vec::new());
    links.extend(table.parent().map(|parent| ("_parent_id".to_owned(), all[parent].name.to_string())));
    for (index, column) in table.columns.iter().enumerate() {
        let sources = || table.inputs.iter().map(|input| &input.sources[index]);
        let paths: IndexSet<String> = sources().filter_map(origin).collect();
        origins.insert(column.name().to_owned(), paths.into_iter().collect::<Vec<_>>().join(", "));
        let looked_up = sources().find_map(Source::lookup).map(|lookup| &lookup.table);
        links.extend(
            column
                .refers_to
                .map(|other| &all[other].name)
                .or(looked_up)
                .map(|other| (column.name().to_owned(), other.to_string())),
        );
    }
    let versions = |spec: &TableSpec| Described {
        spec: spec.clone(),
        origins: origins.clone(),
        links: vec![("_id".to_owned(), table.name.to_string())],
    };
    let history = table.history.as_ref().map(versions);
    [Described { spec: spec.clone(), origins, links }].into_iter().chain(history).collect()
}

pub fn sql(tables: &[Described], engine: &'static dyn Engine) -> String {
    let remark = |table: &Described, column: &str| {
        table.origins.get(column).filter(|own| !own.is_empty()).map(|own| Printable(own).to_string())
    };
    let scripts = tables.iter().map(|table| engine.script(&table.spec, |column| remark(table, column)));
    let (creations, foreign_keys): (Vec<String>, Vec<String>) = scripts.unzip();
    let header = "-- xmlstage makes these tables itself, as they get their first rows. This script is for review:\n\
                  -- where it has been run, a load finds its tables' names taken.\n";
    let pieces =
        [header.to_owned() + engine.script_preamble()].into_iter().chain(creations).chain([foreign_keys.concat()]);
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<String>>().join("\n")
}
