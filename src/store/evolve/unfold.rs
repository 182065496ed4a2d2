//! Moves an element that was folded into a host table to a main table of its own, with its values and its children.
//!
//! Each host row gets a block of ids by its rank, with one id for each unfolded element. So a new row, its parent and
//! its children can be linked without a mapping table.

use std::collections::BTreeSet;

use super::column_copy::ColumnCopy;
use super::tables::{allow_several_parents, ensure_indexed, ensure_table, managed_table};
use crate::error::{Error, Result};
use crate::shape::layout::{ElementPart, FoldedColumn, Layout, TableTally, Tally};
use crate::shape::plan::{CopyOptions, CopyTable};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Assignment, Literal, Sql};
use crate::store::ledger::Feed;
use crate::table::{StoredTable, TableName, TableSpec};

/// All DDL runs in `prepare`, so that `run` can commit the copies together with the new catalog.
#[derive(Default)]
pub struct Unfolding {
    hosts: Vec<HostTable>,
    feed: Feed,
}

/// A main table from which elements are unfolded.
struct HostTable {
    name: TableName,
    table: StoredTable,
    /// Ancestors come before their descendants.
    elements: Vec<UnfoldedElement>,
}

struct UnfoldedElement {
    /// Starts at the host's element.
    path: String,
    /// The nearest ancestor among [`HostTable::elements`].
    parent: Option<usize>,
    name: TableName,
    table: StoredTable,
    columns: Vec<ColumnCopy>,
    /// The tables whose rows must point at this element's rows instead of the host's.
    children: Vec<StoredTable>,
    /// The element was present in a host row if one of these columns has a value.
    presence_columns: Vec<String>,
    /// The element was also present if a row of one of these tables points at the host row.
    presence_tables: Vec<TableName>,
}

/// The contents of a host table under the stored layout.
struct FoldedContents {
    /// Each folded value, with the name of its column.
    columns: Vec<(FoldedColumn, String)>,
    /// Each child table, with the route from the host to the folded element that is its parent.
    child_tables: Vec<(Vec<usize>, StoredTable)>,
}

impl Unfolding {
    /// Creates the tables for the elements that are folded in the feed's stored layout but not in `layout`.
    pub fn prepare(db: &mut Db, feed: &Feed, layout: &mut Layout) -> Result<Self> {
        let old = &feed.catalog.layout;
        let has_unfolded = old.tables.iter().enumerate().any(|(parent, table)| {
            table.children.iter().any(|edge| old.is_folded(parent, edge.table) && !layout.is_folded(parent, edge.table))
        });
        let mut hosts = Vec::new();
        if has_unfolded {
            for host in 0..old.tables.len() {
                hosts.extend(HostTable::prepare(db, feed, layout, host)?);
            }
        }
        Ok(Self { hosts, feed: feed.without_catalog() })
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    /// Call after all DDL, since a table may have been altered for another element or for a backfill.
    pub fn refresh_tables(&mut self, db: &mut Db) -> Result<()> {
        let feed = &self.feed;
        for host in &mut self.hosts {
            host.table = managed_table(db, feed, &host.name)?;
            for element in &mut host.elements {
                element.table = managed_table(db, feed, &element.name)?;
                for child in &mut element.children {
                    *child = managed_table(db, feed, &child.first()?.name)?;
                }
            }
        }
        Ok(())
    }

    /// Call within the transaction that stores the catalog.
    pub fn run(&self, db: &mut Db) -> Result<()> {
        if self.hosts.is_empty() {
            return Ok(());
        }
        let first_new_id = self.feed.allocate_ids(db, 1)?.start;
        for host in &self.hosts {
            let rows =
                db.count(&sql!("SELECT count(*) FROM {} WHERE _id < {first_new_id}", host.name, first_new_id))?;
            if rows > 0 {
                let first_id = self.feed.allocate_ids(db, rows.cast_signed() * host.elements.len() as i64)?.start;
                let statements = UnfoldStatements { engine: db.engine, host, first_new_id, first_id };
                db.execute_all(&statements.inserts())?;
                db.execute_all(&statements.updates()?)?;
            }
        }
        Ok(())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.hosts.iter().flat_map(|host| {
            host.elements.iter().map(|UnfoldedElement { path, name, .. }| {
                format!(
                    "{path} or something in it can now repeat, so it has the table {name}, with its earlier values too; \
                     its columns in {} are no longer filled",
                    host.name
                )
            })
        })
    }
}

impl HostTable {
    fn prepare(db: &mut Db, feed: &Feed, layout: &mut Layout, host: usize) -> Result<Option<Self>> {
        let old = &feed.catalog.layout;
        let ends_unfolded = |route: &Vec<usize>| match route.as_slice() {
            [] => false,
            [child] => !layout.is_folded(host, *child),
            [.., parent, child] => !layout.is_folded(*parent, *child),
        };
        let routes: Vec<Vec<usize>> =
            old.folded_tables(host).into_iter().map(|(route, _)| route).filter(ends_unfolded).collect();
        let name = TableName::parse(&old.tables[host].main_name);
        let table = if routes.is_empty() { StoredTable::default() } else { managed_table(db, feed, &name)? };
        if table.parts.is_empty() {
            return Ok(None);
        }
        let contents = FoldedContents::read(db, feed, host, &table)?;
        // The source columns get the types of their targets, so that the copy converts nothing.
        let type_of = |folded: &FoldedColumn| layout.column(folded).column_type;
        let moved = contents.columns.iter().filter(|(folded, _)| longest_prefix(&folded.route, &routes).is_some());
        let widened = moved.map(|(folded, column)| (column.clone(), type_of(folded))).collect();
        ensure_table(db, feed, &TableSpec::new(name.clone(), widened))?;
        let mut elements = Vec::new();
        for index in 0..routes.len() {
            let mut element = UnfoldedElement::prepare(db, feed, layout, &contents, &routes, index)?;
            element.path.insert_str(0, &old.tables[host].element.local);
            elements.push(element);
        }
        Ok(Some(Self { name, table, elements }))
    }
}

/// The index of the longest of `routes` that `route` starts with.
fn longest_prefix(route: &[usize], routes: &[Vec<usize>]) -> Option<usize> {
    routes.iter().rposition(|prefix| route.starts_with(prefix))
}

impl FoldedContents {
    fn read(db: &mut Db, feed: &Feed, host: usize, table: &StoredTable) -> Result<Self> {
        let old = &feed.catalog.layout;
        let names = old.main_tables.get(&old.tables[host].main_name).map(|stored| &stored.columns);
        let with_name = |folded: FoldedColumn| {
            let name = names?.get(&old.folded_key(&folded)).filter(|name| table.column(name).is_some())?;
            Some((folded, name.clone()))
        };
        let mut child_tables = Vec::new();
        for (route, inner) in old.folded_tables(host) {
            for edge in old.tables[inner].children.iter().filter(|edge| edge.folded == Some(false)) {
                let child = managed_table(db, feed, &TableName::parse(&old.tables[edge.table].main_name))?;
                child_tables.extend(child.column("_parent_id").is_some().then(|| (route.clone(), child)));
            }
        }
        Ok(Self { columns: old.folded_columns(host).into_iter().filter_map(with_name).collect(), child_tables })
    }
}

impl UnfoldedElement {
    /// Creates the table for the element at the end of `routes[index]`.
    fn prepare(
        db: &mut Db,
        feed: &Feed,
        layout: &mut Layout,
        contents: &FoldedContents,
        routes: &[Vec<usize>],
        index: usize,
    ) -> Result<Self> {
        let route = &routes[index];
        let (&element, above) = route.split_last().ok_or_else(|| Error::internal("a table is unfolded from itself"))?;
        let moves_here = |inner: &[usize]| longest_prefix(inner, routes) == Some(index);
        // The element's row shows its presence, so its marker stays behind.
        let is_marker =
            |folded: &FoldedColumn| folded.route == *route && layout.column(folded).part == ElementPart::Marker;
        let moved: Vec<_> =
            contents.columns.iter().filter(|(folded, _)| moves_here(&folded.route) && !is_marker(folded)).collect();
        let mut filled = Tally::default();
        for (folded, _) in &moved {
            filled.add(folded.table, &TableTally { filled: BTreeSet::from([folded.column]), ..TableTally::default() });
        }
        let plan = CopyTable::new(layout, &layout.parents(), element, &filled, CopyOptions::default());
        let mut columns = Vec::new();
        for (old, from) in moved {
            let is_same = |new: &FoldedColumn| new.route == old.route[route.len()..] && new.column == old.column;
            let (to, _) = plan.columns.iter().find(|(_, new)| is_same(new)).ok_or_else(|| {
                Error::internal(format_args!("the table {} has no column for {from}", plan.spec.name))
            })?;
            columns.push(ColumnCopy { from: from.clone(), to: to.clone() });
        }
        let table = ensure_indexed(db, feed, &plan.spec)?;
        let children = contents.child_tables.iter().filter(|(parent, _)| moves_here(parent));
        let children: Vec<StoredTable> = children.map(|(_, child)| child.clone()).collect();
        // The foreign keys on `_parent_id` no longer hold. The next merge declares the valid ones.
        for repointed in children.iter().chain([&table]) {
            allow_several_parents(db, repointed, &[])?;
        }
        let inner_columns = contents.columns.iter().filter(|(folded, _)| folded.route.starts_with(route));
        let inner_tables = contents.child_tables.iter().filter(|(parent, _)| parent.starts_with(route));
        Ok(Self {
            path: layout.path(route),
            parent: longest_prefix(above, routes),
            name: plan.spec.name,
            table,
            columns,
            children,
            presence_columns: inner_columns.map(|(_, name)| name.clone()).collect(),
            presence_tables: inner_tables.map(|(_, child)| Ok(child.first()?.name.clone())).collect::<Result<_>>()?,
        })
    }
}

/// Builds the SQL for one host, whose rows have the alias `s` and the rank `r.n`.
struct UnfoldStatements<'a> {
    engine: &'static dyn Engine,
    host: &'a HostTable,
    /// Rows from this id on are inserted by the unfolding itself.
    first_new_id: i64,
    /// The first id of this host's blocks.
    first_id: i64,
}

impl UnfoldStatements<'_> {
    fn ranks(&self) -> Sql {
        sql!(
            "(SELECT _id, row_number() OVER (ORDER BY _id) - 1 AS n FROM {host} WHERE _id < {first_new_id}) AS r",
            host = self.host.name,
            first_new_id = self.first_new_id,
        )
    }

    fn id_of(&self, element: usize) -> Sql {
        sql!("{} + r.n * {}", self.first_id + element as i64, self.host.elements.len())
    }

    fn inserts(&self) -> Vec<Sql> {
        let host = &self.host.table;
        let is_filled = |column: &String| sql!("{} IS NOT NULL", host.at("s", column));
        let parent_ids = |child: &TableName| {
            sql!("SELECT DISTINCT _parent_id FROM {child} WHERE _id < {}", self.first_new_id, child)
        };
        let mut statements = Vec::new();
        for (index, element) in self.host.elements.iter().enumerate() {
            let mut from = sql!("FROM {}\nJOIN {} ON r._id = s._id", host.joined("s"), self.ranks());
            let mut presence_tests: Vec<Sql> = element.presence_columns.iter().map(is_filled).collect();
            if !element.presence_tables.is_empty() {
                let parents = Sql::join(element.presence_tables.iter().map(parent_ids), " UNION ");
                from.push(sql!("\nLEFT JOIN ({parents}) AS p ON p._parent_id = s._id", parents));
                presence_tests.push(sql!("p._parent_id IS NOT NULL"));
            }
            if !presence_tests.is_empty() {
                from.push(sql!("\nWHERE {}", Sql::join(presence_tests, " OR ")));
                let values = self.values(index);
                statements.extend(element.table.parts.iter().map(|part| part.insert_select(&values, &from)));
            }
        }
        statements
    }

    fn values(&self, index: usize) -> Vec<Assignment> {
        let host = self.host;
        let element = &host.elements[index];
        let (parent_id, parent_table) = match element.parent {
            Some(parent) => (self.id_of(parent), &host.elements[parent].name),
            None => (sql!("s._id"), &host.name),
        };
        let system = [
            ("_id", self.id_of(index)),
            ("_parent_id", parent_id),
            ("_parent_table", Sql::of(Literal(&parent_table.name))),
            ("_load_id", sql!("s._load_id")),
            ("_pos", sql!("1")),
        ];
        let copied = element.columns.iter().map(|column| column.assignment(self.engine, &host.table, &element.table));
        system.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(copied).collect()
    }

    /// Repoints the children. Run after all inserts, which find the children by their old parent ids.
    fn updates(&self) -> Result<Vec<Sql>> {
        let ranks = self.ranks();
        let mut statements = Vec::new();
        for (index, element) in self.host.elements.iter().enumerate() {
            for child in &element.children {
                let first = &child.first()?.name;
                if let Some((part, _)) = child.find("_parent_table") {
                    let assignment = [("_parent_table".to_owned(), Sql::of(Literal(&element.name.name)))];
                    let from = sql!("{first} AS c JOIN {ranks} ON r._id = c._parent_id", first, ranks);
                    let condition = sql!("m._id = c._id AND m._id < {}", self.first_new_id);
                    statements.push(self.engine.update(&child.parts[part].name, &assignment, &from, &condition));
                }
                let assignment = [("_parent_id".to_owned(), self.id_of(index))];
                let condition = sql!("m._parent_id = r._id AND m._id < {}", self.first_new_id);
                statements.push(self.engine.update(first, &assignment, &ranks, &condition));
            }
        }
        Ok(statements)
    }
}
