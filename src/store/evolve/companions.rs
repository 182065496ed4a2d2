//! Fills `_path` and the `_text` columns in the rows that were stored before their table needed them.

use super::tables::{ensure_table, managed_table};
use crate::error::Result;
use crate::shape::catalog::FeedCatalog;
use crate::shape::layout::{ElementPart, FoldedColumn, Layout, Tally};
use crate::shape::plan::{CopyOptions, CopyTable};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Ident, Literal, Sql};
use crate::store::ledger::Feed;
use crate::table::{StoredTable, TableName, TableSpec};

const PATH: &str = "_path";

/// All DDL runs in `prepare`, so that `run` can commit the updates together with other changes.
#[derive(Default)]
pub struct CompanionBackfill {
    texts: Vec<Sql>,
    /// Each of these takes the paths one level further down.
    paths: Vec<Sql>,
}

/// An existing main table, with its plan.
struct MainTable {
    plan: CopyTable,
    stored: StoredTable,
}

impl CompanionBackfill {
    /// Whether a load was staged before the layout had a companion that its rows need.
    pub fn is_needed(layout: &Layout, plan: &CopyTable, tally: &Tally) -> bool {
        let is_filled =
            |table: usize, column: usize| tally.0.get(&table).is_some_and(|tally| tally.filled.contains(&column));
        plan.columns.iter().any(|(_, folded)| {
            let has_rows = match layout.column(folded).part {
                ElementPart::Path => tally.has(folded.table),
                ElementPart::PlainText => base_of(layout, folded).is_some_and(|base| is_filled(folded.table, base)),
                _ => false,
            };
            has_rows && !is_filled(folded.table, folded.column)
        })
    }

    /// Adds the columns to the main tables that exist, and records their names in the catalog.
    pub fn prepare(db: &mut Db, feed: &Feed, catalog: &mut FeedCatalog) -> Result<Self> {
        let layout = &mut catalog.layout;
        let parents = layout.parents();
        let mut tables = Vec::new();
        for element in 0..layout.tables.len() {
            let name = TableName::parse(&layout.tables[element].main_name);
            if !layout.main_tables.contains_key(&name.to_string()) || managed_table(db, feed, &name)?.parts.is_empty() {
                continue;
            }
            let plan = CopyTable::new(layout, &parents, element, &Tally::default(), CopyOptions::default());
            let is_backfilled = |folded: &FoldedColumn| {
                matches!(layout.column(folded).part, ElementPart::PlainText | ElementPart::Path)
            };
            let backfilled = plan.columns.iter().filter(|(_, folded)| is_backfilled(folded));
            let columns = backfilled.map(|(name, folded)| (name.clone(), layout.column(folded).column_type));
            let shared = plan.spec.columns.iter().filter(|(name, _)| StoredTable::SHARED.contains(&name.as_str()));
            let stored = ensure_table(db, feed, &TableSpec::new(name, shared.cloned().chain(columns).collect()))?;
            tables.push(MainTable { plan, stored });
        }
        let may_have_markup = catalog.shapes.is_from_release_2;
        let texts = tables.iter().flat_map(|table| text_updates(db.engine, layout, table, may_have_markup)).collect();
        Ok(Self { texts, paths: path_updates(db.engine, layout, &tables) })
    }

    pub fn run(&self, db: &mut Db) -> Result<()> {
        db.execute_all(&self.texts)?;
        while self.paths.iter().map(|update| db.execute(update)).sum::<Result<u64>>()? > 0 {}
        Ok(())
    }
}

/// The index of the column whose text a `_text` column has.
fn base_of(layout: &Layout, folded: &FoldedColumn) -> Option<usize> {
    layout.tables[folded.table].column(layout.column(folded).child.as_ref(), &ElementPart::Text)
}

/// Sets `column` where it is NULL in the rows of `from`, in which the table has the alias `c`.
fn update(
    engine: &'static dyn Engine,
    table: &StoredTable,
    column: &str,
    value: Sql,
    from: &Sql,
    condition: &Sql,
) -> Option<Sql> {
    let (part, _) = table.find(column)?;
    let condition = sql!("m._id = c._id AND m.{} IS NULL AND {condition}", Ident(column), condition);
    Some(engine.update(&table.parts[part].name, &[(column.to_owned(), value)], from, &condition))
}

/// A column has no markup until it gains its `_text`, except in the rows that release 0.2 stored. Such rows stay NULL.
fn text_updates(engine: &'static dyn Engine, layout: &Layout, table: &MainTable, may_have_markup: bool) -> Vec<Sql> {
    let MainTable { plan, stored } = table;
    let text_update = |(name, folded): &(String, FoldedColumn)| {
        let base = base_of(layout, folded)?;
        let (base_name, _) =
            plan.columns.iter().find(|(_, other)| other.route == folded.route && other.column == base)?;
        let text = stored.at("c", base_name);
        let value = engine.copied_value(&text, stored.column(base_name)?.column_type, stored.column(name)?.column_type);
        let is_plain = may_have_markup.then(|| sql!(" AND {value} NOT LIKE '%<%'", value));
        update(engine, stored, name, value, &stored.joined("c"), &sql!("{text} IS NOT NULL{is_plain}", text, is_plain))
    };
    let texts = plan.columns.iter().filter(|(_, folded)| layout.column(folded).part == ElementPart::PlainText);
    texts.filter_map(text_update).collect()
}

/// A row's path is that of its parent row, followed by the steps between the two.
fn path_updates(engine: &'static dyn Engine, layout: &Layout, tables: &[MainTable]) -> Vec<Sql> {
    let places = layout.places();
    let mut updates = Vec::new();
    for MainTable { plan, stored: parent } in tables {
        if layout.roots.contains(&plan.element) {
            let path = Sql::of(Literal(&layout.path(&[plan.element])));
            let is_root = sql!("{} IS NULL", parent.at_or_null("c", "_parent_id"));
            updates.extend(update(engine, parent, PATH, path, &parent.joined("c"), &is_root));
        }
        let parent_path = match (parent.column(PATH), places[plan.element].first()) {
            (Some(_), _) => parent.at("p", PATH),
            (None, Some(place)) => Sql::of(Literal(&layout.path(&place.chain))),
            (None, None) => continue,
        };
        for (route, inner) in layout.folded_tables(plan.element) {
            let is_child = |child: &&MainTable| {
                let mut edges = layout.tables[inner].children.iter();
                edges.any(|edge| edge.table == child.plan.element && edge.folded == Some(false))
            };
            for MainTable { plan, stored: child } in tables.iter().filter(is_child) {
                let steps = layout.path(&route) + &layout.path(&[plan.element]);
                let path = sql!("concat({parent_path}, {})", Literal(&steps), parent_path);
                let from = sql!("{} CROSS JOIN {}", child.joined("c"), parent.joined("p"));
                let is_parent =
                    sql!("p._id = {} AND {parent_path} IS NOT NULL", child.at_or_null("c", "_parent_id"), parent_path);
                updates.extend(update(engine, child, PATH, path, &from, &is_parent));
            }
        }
    }
    updates
}
