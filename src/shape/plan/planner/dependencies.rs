//! Orders a feed's tables so that each comes after those that it needs.

use indexmap::{IndexMap, IndexSet};
use toml::Spanned;

use crate::error::Result;
use crate::shape::feed::{FeedFile, ModeName, TableSection};

/// The indexes of the feed file's tables, in dependency order.
pub(super) fn table_order(file: &FeedFile) -> Result<IndexSet<usize>> {
    let mut order = IndexSet::new();
    file.tables().keys().try_for_each(|name| sort_by_dependency(file, name, &mut Vec::new(), &mut order))?;
    Ok(order)
}

/// Adds a table to `order` after the tables that it depends on. `dependents` are the tables that wait for it.
fn sort_by_dependency<'f>(
    file: &'f FeedFile,
    name: &Spanned<String>,
    dependents: &mut Vec<&'f str>,
    order: &mut IndexSet<usize>,
) -> Result<()> {
    let Some((index, title, section)) = file.tables().get_full(name.get_ref().as_str()) else { return Ok(()) };
    let title = title.get_ref().as_str();
    if order.contains(&index) {
        return Ok(());
    }
    if dependents.contains(&title) {
        let reason = format!("tables cannot rest on one another in a circle: {} -> {title}", dependents.join(" -> "));
        return Err(file.error(name.span(), reason));
    }
    dependents.push(title);
    let mut dependencies: Vec<Spanned<String>> = section.parent.iter().cloned().collect();
    dependencies.extend(sources_of(title, section));
    // A version is compared together with its descendants, so their values must be known by then.
    if section.mode_name() == ModeName::Scd2 {
        let family = family_of(file, title);
        let of_family = family.iter().flat_map(|(title, section)| sources_of(title, section));
        dependencies.extend(of_family.filter(|table| !family.contains_key(table.get_ref().as_str())));
    }
    dependencies.iter().try_for_each(|dependency| sort_by_dependency(file, dependency, dependents, order))?;
    dependents.pop();
    order.insert(index);
    Ok(())
}

/// The other tables that a table's columns take values from.
fn sources_of(title: &str, section: &TableSection) -> Vec<Spanned<String>> {
    let mut sources = Vec::new();
    for (_, column) in section.listed_columns().chain(section.deletes.iter().flat_map(|deletes| &deletes.key)) {
        let options = &column.get_ref().0;
        let nested = options.matches.iter().flatten().filter_map(|(_, key)| key.0.reference.as_ref());
        let tables = options.reference.iter().chain(nested).chain(options.lookup.iter().filter(|&name| name != title));
        sources.extend(tables.map(|table| Spanned::new(column.span(), table.clone())));
    }
    sources
}

/// A table and its descendants.
fn family_of<'f>(file: &'f FeedFile, top: &str) -> IndexMap<&'f str, &'f TableSection> {
    let tables = || file.tables().iter().map(|(title, section)| (title.get_ref().as_str(), section));
    let mut family: IndexMap<_, _> = tables().filter(|&(title, _)| title == top).collect();
    let mut next = 0;
    while let Some((&parent, _)) = family.get_index(next) {
        family.extend(
            tables().filter(|(_, section)| section.parent.as_ref().is_some_and(|name| name.get_ref() == parent)),
        );
        next += 1;
    }
    family
}
