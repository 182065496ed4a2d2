//! Backfills a promoted element's new table from the columns of its parent that held the element until now.

use std::collections::{BTreeSet, HashMap};

use super::column_copy::ColumnCopy;
use super::staging::ensure_staging;
use super::tables::{allow_several_parents, ensure_indexed, ensure_table};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::shape::feed::Staging;
use crate::shape::layout::{FoldedColumn, Layout, Promotion, TableTally, Tally};
use crate::shape::plan::{CopyOptions, CopyTable};
use crate::sql::db::Db;
use crate::sql::{Assignment, Literal, Sql};
use crate::store::ledger::{Feed, loads};
use crate::table::{StoredTable, TableName, TableSpec};

/// One copy from a parent's columns to a child table.
struct BackfillCopy {
    source: StoredTable,
    target: StoredTable,
    columns: Vec<ColumnCopy>,
    /// `None` for a copy between main tables.
    staged: Option<StagedBackfill>,
}

/// What a copy between staging tables adds to its load's tally.
struct StagedBackfill {
    /// An index into [`Backfill::staged_loads`].
    load: usize,
    promotion: Promotion,
    filled_columns: BTreeSet<usize>,
}

/// All DDL runs in `prepare`, so that `run` can commit the copies together with the new catalog.
pub struct Backfill {
    copies: Vec<BackfillCopy>,
    /// The loads that are staged but not merged, whose staged rows need the copy too.
    staged_loads: Vec<Load>,
    feed: Feed,
}

impl Backfill {
    pub fn prepare(
        db: &mut Db,
        feed: &Feed,
        layout: &mut Layout,
        promotions: &[Promotion],
        has_default_plan: bool,
    ) -> Result<Self> {
        let staged_loads = if promotions.is_empty() { Vec::new() } else { staged_with_elements(db, feed)? };
        let mut backfill = Self { copies: Vec::new(), staged_loads, feed: feed.without_catalog() };
        for promotion in promotions {
            backfill.prepare_staging(db, layout, promotion)?;
            if has_default_plan {
                (0..layout.tables.len()).try_for_each(|host| backfill.prepare_main(db, layout, promotion, host))?;
            }
        }
        // A later promotion may have retyped a table that an earlier one copies from or to.
        for copy in &mut backfill.copies {
            copy.source = db.table(&copy.source.first()?.name)?;
            copy.target = db.table(&copy.target.first()?.name)?;
        }
        Ok(backfill)
    }

    fn prepare_staging(&mut self, db: &mut Db, layout: &Layout, promotion: &Promotion) -> Result<()> {
        let parent = &layout.tables[promotion.parent];
        let child = &layout.tables[promotion.child];
        let column_copy = |&(from, to): &(usize, usize)| ColumnCopy {
            from: parent.columns[from].name.clone(),
            to: child.columns[to].name.clone(),
        };
        for (load, staged) in self.staged_loads.iter().enumerate() {
            let Some(tally) = staged.tally.0.get(&promotion.parent) else { continue };
            let mut pairs = column_pairs(layout, promotion);
            pairs.retain(|(from, _)| !parent.columns[*from].part.is_companion() || tally.filled.contains(from));
            let filled_columns: BTreeSet<usize> = pairs.iter().map(|&(_, to)| to).collect();
            self.copies.push(BackfillCopy {
                source: ensure_staging(db, &self.feed, parent, |_| false)?,
                target: ensure_staging(db, &self.feed, child, |column| filled_columns.contains(&column))?,
                columns: pairs.iter().map(column_copy).collect(),
                staged: Some(StagedBackfill { load, promotion: promotion.clone(), filled_columns }),
            });
        }
        Ok(())
    }

    /// Plans a copy from the main table of `host`, if the promoted element's parent is folded into that table.
    fn prepare_main(&mut self, db: &mut Db, layout: &mut Layout, promotion: &Promotion, host: usize) -> Result<()> {
        let host_name = TableName::parse(&layout.tables[host].main_name);
        let Some(host_table) = layout.main_tables.get(&host_name.to_string()) else { return Ok(()) };
        let host_columns = host_table.columns.clone();
        for (route, _) in layout.folded_tables(host).into_iter().filter(|&(_, table)| table == promotion.parent) {
            let source = db.table(&host_name)?;
            let name_in_host = |column: usize| {
                let key = layout.folded_key(&FoldedColumn { route: route.clone(), table: promotion.parent, column });
                host_columns.get(&key).filter(|name| source.column(name).is_some()).cloned()
            };
            let pairs = column_pairs(layout, promotion).into_iter();
            let (from, to): (Vec<String>, Vec<usize>) =
                pairs.filter_map(|(from, to)| Some((name_in_host(from)?, to))).unzip();
            if from.is_empty() {
                continue;
            }
            // The source columns get the types of their targets, so that the copy converts nothing.
            let types = to.iter().map(|&column| layout.tables[promotion.child].columns[column].column_type);
            let widened = TableSpec::new(host_name.clone(), from.iter().cloned().zip(types).collect());
            let source = ensure_table(db, &self.feed, &widened)?;
            let parents = layout.parents();
            let filled = Tally(
                [(promotion.child, TableTally { filled: to.iter().copied().collect(), ..TableTally::default() })]
                    .into(),
            );
            let child = CopyTable::new(layout, &parents, promotion.child, &filled, CopyOptions::default());
            let to: Vec<FoldedColumn> = to
                .into_iter()
                .map(|column| FoldedColumn { route: Vec::new(), table: promotion.child, column })
                .collect();
            let to = layout.name_folded(&child.spec.name.to_string(), &to);
            let columns = from.into_iter().zip(to).map(|(from, to)| ColumnCopy { from, to }).collect();
            let target = ensure_indexed(db, &self.feed, &child.spec)?;
            if target.column("_parent_table").is_some() {
                allow_several_parents(db, &target, &[])?;
            }
            self.copies.push(BackfillCopy { source, target, columns, staged: None });
        }
        Ok(())
    }

    /// Call within the transaction that stores the catalog.
    pub fn run(mut self, db: &mut Db) -> Result<()> {
        for copy in self.copies {
            let from = copy.source_rows(&self.staged_loads);
            let rows = db.count(&sql!("SELECT count(*) {from}", from))?;
            if rows == 0 {
                continue;
            }
            let ids = self.feed.allocate_ids(db, rows.cast_signed())?;
            let mut values = copy.system_values(ids.start)?;
            values.extend(copy.columns.iter().map(|column| column.assignment(db.engine, &copy.source, &copy.target)));
            for part in &copy.target.parts {
                db.execute(&part.insert_select(&values, &from))?;
            }
            if let Some(StagedBackfill { load, promotion, filled_columns }) = copy.staged {
                let load = &mut self.staged_loads[load];
                let parents = [Some(promotion.parent)].into();
                load.tally.add(promotion.child, &TableTally { rows, parents, filled: filled_columns });
                load.ids.end = ids.end;
                load.staged_rows = load.tally.rows();
            }
        }
        self.staged_loads.chunks(1000).try_for_each(|chunk| loads::save(db, chunk.iter()))
    }
}

impl BackfillCopy {
    /// The FROM and WHERE clauses for the source rows that have a value to copy.
    fn source_rows(&self, staged_loads: &[Load]) -> Sql {
        let is_filled = |column: &ColumnCopy| sql!("{} IS NOT NULL", self.source.at_or_null("s", &column.from));
        sql!(
            "FROM {source}\nWHERE ({has_value}){of_load}",
            source = self.source.joined("s"),
            has_value = Sql::join(self.columns.iter().map(is_filled), " OR "),
            of_load = self.staged.as_ref().map(|staged| sql!(" AND s._load_id = {}", staged_loads[staged.load].id)),
        )
    }

    fn system_values(&self, first_id: i64) -> Result<Vec<Assignment>> {
        let mut values = vec![
            ("_id", sql!("{} + row_number() OVER (ORDER BY s._id)", first_id - 1)),
            ("_parent_id", sql!("s._id")),
            ("_load_id", sql!("s._load_id")),
            ("_pos", sql!("1")),
        ];
        match self.staged {
            Some(_) => values.push(("_line", sql!("s._line"))),
            None => values.insert(2, ("_parent_table", Sql::of(Literal(&self.source.first()?.name.name)))),
        }
        Ok(values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }
}

/// The staged loads that have element rows.
fn staged_with_elements(db: &mut Db, feed: &Feed) -> Result<Vec<Load>> {
    let mut staged = Vec::new();
    let mut has_elements = HashMap::new();
    for load in loads::with_status(db, feed.id, Status::Staged, i32::MAX as usize)? {
        let hash = load.settings()?.to_owned();
        if !has_elements.contains_key(&hash) {
            has_elements.insert(hash.clone(), feed.settings(db, &hash)?.staging == Staging::All);
        }
        if has_elements[&hash] {
            staged.push(load);
        }
    }
    Ok(staged)
}

/// Pairs each of the parent's columns for the promoted element with the matching column of the child table.
fn column_pairs(layout: &Layout, promotion: &Promotion) -> Vec<(usize, usize)> {
    let child = &layout.tables[promotion.child];
    let columns = layout.tables[promotion.parent].columns.iter().enumerate();
    let promoted = columns.filter(|(_, column)| column.child.as_ref() == Some(&child.element));
    promoted.filter_map(|(index, column)| Some((index, child.column(None, &column.part)?))).collect()
}
