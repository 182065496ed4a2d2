//! Gives an element that was folded the main table that it now needs, with its earlier values and its children.
//!
//! Each row of the host gets a block of ids by its rank, one for each element that leaves it. So a new row, its parent
//! and its children find each other with no table in between.

use std::collections::BTreeSet;

use super::{copied_column, ensure_indexes, ensure_table, name_parents, own_table, widen_for_copy};
use crate::error::{Error, Result};
use crate::shape::layout::{Folded, Layout, TableTally, Tally};
use crate::shape::plan::{CopyOptions, CopyTable};
use crate::shape::table::{Table, TableName};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Assignment, text_literal};
use crate::store::ledger::Feed;

/// The tables are made ready first, so that the copies can commit together with the new catalog.
#[derive(Default)]
pub struct Unfolding {
    hosts: Vec<Host>,
    feed: Feed,
}

/// A main table that elements leave.
struct Host {
    name: TableName,
    table: Table,
    /// Each after the one that it stands in.
    elements: Vec<Unfolded>,
}

struct Unfolded {
    /// From the host's element.
    path: String,
    /// The nearest of the host's unfolded elements that it stands in.
    parent: Option<usize>,
    name: TableName,
    table: Table,
    /// Each column of its table that takes a value, and the host's column that has it.
    values: Vec<(String, String)>,
    /// The tables whose rows have pointed at the host's, and now point at its own.
    children: Vec<Table>,
    /// It was there if one of these columns of the host has a value, or one of these tables a row that points there.
    telling_columns: Vec<String>,
    telling_tables: Vec<TableName>,
}

/// What a host had folded into it.
struct Stored {
    /// With the name of its column.
    columns: Vec<(Folded, String)>,
    /// The route to each element whose child has a main table, and that table.
    exits: Vec<(Vec<usize>, Table)>,
}

impl Unfolding {
    /// For the folds of the feed's stored layout that `layout` no longer has.
    pub fn prepare(db: &mut Db, feed: &Feed, layout: &mut Layout) -> Result<Self> {
        let (old, mut hosts) = (&feed.catalog.layout, Vec::new());
        let is_unfolded =
            |parent: usize, child: usize| old.is_folded(parent, child) && !layout.is_folded(parent, child);
        let mut edges = old
            .tables
            .iter()
            .enumerate()
            .flat_map(|(own, table)| table.children.iter().map(move |edge| (own, edge.table)));
        if edges.any(|(parent, child)| is_unfolded(parent, child)) {
            for host in 0..old.tables.len() {
                hosts.extend(Host::prepare(db, feed, layout, host)?);
            }
        }
        Ok(Self { hosts, feed: feed.handle() })
    }

    /// Comes once all tables are ready: one may have been altered for another element, or for a [`super::Backfill`].
    pub fn refresh_tables(&mut self, db: &mut Db) -> Result<()> {
        let feed = &self.feed;
        for host in &mut self.hosts {
            host.table = own_table(db, feed, &host.name)?;
            for element in &mut host.elements {
                element.table = own_table(db, feed, &element.name)?;
                for child in &mut element.children {
                    *child = own_table(db, feed, &child.first()?.name)?;
                }
            }
        }
        Ok(())
    }

    /// Runs within the transaction that stores the catalog.
    pub fn run(&self, db: &mut Db) -> Result<()> {
        if self.hosts.is_empty() {
            return Ok(());
        }
        let first_new_id = self.feed.draw_ids(db, 1)?.start;
        for host in &self.hosts {
            let sql = format!("SELECT count(*) FROM {} WHERE _id < {first_new_id}", host.name.sql());
            let Some(rows) = db.integer(&sql)?.filter(|&rows| rows > 0) else { continue };
            let first_id = self.feed.draw_ids(db, rows * host.elements.len() as i64)?.start;
            let statements = Statements { engine: db.engine, host, first_new_id, first_id };
            for sql in statements.inserts().into_iter().chain(statements.updates(db)?) {
                db.execute(&sql)?;
            }
        }
        Ok(())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.hosts.iter().flat_map(|host| {
            host.elements.iter().map(|Unfolded { path, name, .. }| {
                format!(
                    "{path} or something in it can now repeat, so it has the table {name}, with its earlier values too; \
                     its columns in {} are no longer filled",
                    host.name
                )
            })
        })
    }
}

impl Host {
    fn prepare(db: &mut Db, feed: &Feed, layout: &mut Layout, host: usize) -> Result<Option<Self>> {
        let old = &feed.catalog.layout;
        let ends_unfolded = |route: &Vec<usize>| match route.as_slice() {
            [] => false,
            [child] => !layout.is_folded(host, *child),
            [.., parent, child] => !layout.is_folded(*parent, *child),
        };
        let routes: Vec<Vec<usize>> =
            old.folded_tables(host).into_iter().map(|(route, _)| route).filter(ends_unfolded).collect();
        let name = TableName::plain(&old.tables[host].main_name);
        let table = if routes.is_empty() { Table::default() } else { own_table(db, feed, &name)? };
        if table.parts.is_empty() {
            return Ok(None);
        }
        let stored = Stored::of(db, feed, host, &table)?;
        let type_of = |own: &Folded| layout.tables[own.table].columns[own.column].column_type;
        let leaving = stored.columns.iter().filter(|(own, _)| owner_of(&own.route, &routes).is_some());
        widen_for_copy(db, feed, &name, leaving.map(|(own, column)| (column.clone(), type_of(own))).collect())?;
        let mut elements = Vec::new();
        for index in 0..routes.len() {
            let element = Unfolded::prepare(db, feed, layout, &stored, &routes, index)?;
            elements.push(Unfolded { path: format!("{}{}", old.tables[host].element.local, element.path), ..element });
        }
        Ok(Some(Self { name, table, elements }))
    }
}

/// The index of the longest of `routes` that `route` starts with.
fn owner_of(route: &[usize], routes: &[Vec<usize>]) -> Option<usize> {
    routes.iter().rposition(|own| route.starts_with(own))
}

impl Stored {
    fn of(db: &mut Db, feed: &Feed, host: usize, table: &Table) -> Result<Self> {
        let old = &feed.catalog.layout;
        let names = old.main_tables.get(&old.tables[host].main_name).map(|stored| &stored.columns);
        let named = |own: Folded| {
            let name = names?.get(&old.folded_key(&own)).filter(|name| table.column(name).is_some())?;
            Some((own, name.clone()))
        };
        let mut exits = Vec::new();
        for (route, inner) in old.folded_tables(host) {
            for edge in old.tables[inner].children.iter().filter(|edge| edge.folded == Some(false)) {
                let child = own_table(db, feed, &TableName::plain(&old.tables[edge.table].main_name))?;
                exits.extend(child.column("_parent_id").is_some().then(|| (route.clone(), child)));
            }
        }
        Ok(Self { columns: old.folded_columns(host).into_iter().filter_map(named).collect(), exits })
    }
}

impl Unfolded {
    /// For the element at the end of the route with this index.
    fn prepare(
        db: &mut Db,
        feed: &Feed,
        layout: &mut Layout,
        stored: &Stored,
        routes: &[Vec<usize>],
        index: usize,
    ) -> Result<Self> {
        let route = &routes[index];
        let (&element, above) = route.split_last().ok_or_else(|| Error::internal("a table is unfolded from itself"))?;
        let is_own = |inner: &[usize]| owner_of(inner, routes) == Some(index);
        let columns: Vec<&(Folded, String)> = stored.columns.iter().filter(|(own, _)| is_own(&own.route)).collect();
        let mut filled = Tally::default();
        for (own, _) in &columns {
            filled.add(own.table, &TableTally { filled: BTreeSet::from([own.column]), ..TableTally::default() });
        }
        let plan = CopyTable::new(layout, &layout.parents(), element, &filled, CopyOptions::default());
        let mut values = Vec::new();
        for (old, from) in columns {
            let is_same = |new: &Folded| new.route == old.route[route.len()..] && new.column == old.column;
            let (to, _) = plan.columns.iter().find(|(_, new)| is_same(new)).ok_or_else(|| {
                Error::internal(format_args!("the table {} has no column for {from}", plan.spec.name))
            })?;
            values.push((to.clone(), from.clone()));
        }
        let table = ensure_table(db, feed, &plan.spec)?;
        ensure_indexes(db, &table, &plan.spec)?;
        let children: Vec<Table> =
            stored.exits.iter().filter(|(own, _)| is_own(own)).map(|(_, child)| child.clone()).collect();
        // Their foreign keys no longer hold. The next merge declares those that do.
        for repointed in children.iter().chain([&table]) {
            name_parents(db, repointed, &[])?;
        }
        let within = stored.exits.iter().filter(|(own, _)| own.starts_with(route));
        Ok(Self {
            path: layout.path(route),
            parent: owner_of(above, routes),
            name: plan.spec.name,
            table,
            values,
            children,
            telling_columns: stored
                .columns
                .iter()
                .filter(|(own, _)| own.route.starts_with(route))
                .map(|(_, name)| name.clone())
                .collect(),
            telling_tables: within.map(|(_, child)| Ok(child.first()?.name.clone())).collect::<Result<_>>()?,
        })
    }
}

/// The SQL for one host. Its rows have the alias `s`, and their ranks are `r.n`.
struct Statements<'a> {
    engine: &'static dyn Engine,
    host: &'a Host,
    /// Rows from this id on are made by the unfolding itself.
    first_new_id: i64,
    first_id: i64,
}

impl Statements<'_> {
    fn ranks(&self) -> String {
        let (host, bound) = (self.host.name.sql(), self.first_new_id);
        format!("(SELECT _id, row_number() OVER (ORDER BY _id) - 1 AS n FROM {host} WHERE _id < {bound}) AS r")
    }

    fn id_of(&self, element: usize) -> String {
        format!("{} + r.n * {}", self.first_id + element as i64, self.host.elements.len())
    }

    fn inserts(&self) -> Vec<String> {
        let (host, mut statements) = (self.host, Vec::new());
        for (index, element) in host.elements.iter().enumerate() {
            let mut from = format!("FROM {}\nJOIN {} ON r._id = s._id", host.table.joined("s"), self.ranks());
            let is_filled = |column: &String| format!("{} IS NOT NULL", host.table.at("s", column));
            let mut signs: Vec<String> = element.telling_columns.iter().map(is_filled).collect();
            if !element.telling_tables.is_empty() {
                let parents = |child: &TableName| {
                    format!("SELECT DISTINCT _parent_id FROM {} WHERE _id < {}", child.sql(), self.first_new_id)
                };
                let parents: Vec<String> = element.telling_tables.iter().map(parents).collect();
                from += &format!("\nLEFT JOIN ({}) AS p ON p._parent_id = s._id", parents.join(" UNION "));
                signs.push("p._parent_id IS NOT NULL".to_owned());
            }
            if !signs.is_empty() {
                let (from, values) = (format!("{from}\nWHERE {}", signs.join(" OR ")), self.values(index));
                statements.extend(element.table.parts.iter().map(|part| part.insert_select(&values, &from)));
            }
        }
        statements
    }

    fn values(&self, index: usize) -> Vec<Assignment> {
        let (host, element) = (self.host, &self.host.elements[index]);
        let (parent_id, parent_table) = match element.parent {
            Some(parent) => (self.id_of(parent), &host.elements[parent].name),
            None => ("s._id".to_owned(), &host.name),
        };
        let system = [
            ("_id", self.id_of(index)),
            ("_parent_id", parent_id),
            ("_parent_table", text_literal(&parent_table.name)),
            ("_load_id", "s._load_id".to_owned()),
            ("_pos", "1".to_owned()),
        ];
        let value = |from: &str, to: &str| copied_column(self.engine, &host.table, from, &element.table, to);
        let copied = element.values.iter().map(|(to, from)| (to.clone(), value(from, to)));
        system.into_iter().map(|(name, sql)| (name.to_owned(), sql)).chain(copied).collect()
    }

    /// They come after all inserts, which look for the children where those were.
    fn updates(&self, db: &Db) -> Result<Vec<String>> {
        let (mut statements, ranks) = (Vec::new(), self.ranks());
        for (index, element) in self.host.elements.iter().enumerate() {
            for child in &element.children {
                let first = &child.first()?.name;
                if let Some((part, _)) = child.find("_parent_table") {
                    let from = format!("{} AS c JOIN {ranks} ON r._id = c._parent_id", first.sql());
                    let named = [("_parent_table".to_owned(), text_literal(&element.name.name))];
                    let condition = format!("m._id = c._id AND m._id < {}", self.first_new_id);
                    statements.push(db.engine.update(&child.parts[part].name, &named, &from, &condition));
                }
                let condition = format!("m._parent_id = r._id AND m._id < {}", self.first_new_id);
                statements.push(db.engine.update(
                    first,
                    &[("_parent_id".to_owned(), self.id_of(index))],
                    &ranks,
                    &condition,
                ));
            }
        }
        Ok(statements)
    }
}
