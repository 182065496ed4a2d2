//! Copies the earlier values of a column into the table that its element has now been given.

use std::collections::{BTreeSet, HashMap};

use super::{copied_column, ensure_indexes, ensure_staging, ensure_table};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::shape::feed::Staging;
use crate::shape::layout::{Folded, Layout, Promotion, TableTally, Tally};
use crate::shape::plan::{CopyOptions, CopyTable};
use crate::shape::table::{Table, TableName};
use crate::sql::db::Db;
use crate::sql::text_literal;
use crate::store::ledger::{Feed, loads};

/// One copy from a parent's columns to a child table.
struct Copy {
    source: Table,
    target: Table,
    /// Each column of the target that takes a value, and the source's column that has it.
    values: Vec<(String, String)>,
    /// The target's bookkeeping columns, besides `_id`, and their SQL.
    system: Vec<(String, String)>,
    /// For a copy between staging tables: the load, the promotion, and the columns that it fills.
    staged: Option<(usize, Promotion, BTreeSet<usize>)>,
}

/// The tables are made ready first, so that the copies can commit together with the new catalog.
pub struct Backfill {
    copies: Vec<Copy>,
    /// The loads that are staged but not merged. Their staged rows need the copy too.
    waiting: Vec<Load>,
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
        let waiting = if promotions.is_empty() { Vec::new() } else { waiting_with_elements(db, feed)? };
        let mut backfill = Self { copies: Vec::new(), waiting, feed: feed.handle() };
        for promotion in promotions {
            backfill.in_staging(db, layout, promotion)?;
            for host in (0..layout.tables.len()).filter(|_| has_default_plan) {
                backfill.in_main(db, layout, promotion, host)?;
            }
        }
        // A later promotion may have retyped a table that an earlier one copies from or to.
        for copy in &mut backfill.copies {
            copy.source = db.table(&copy.source.first()?.name)?;
            copy.target = db.table(&copy.target.first()?.name)?;
        }
        Ok(backfill)
    }

    fn in_staging(&mut self, db: &mut Db, layout: &Layout, promotion: &Promotion) -> Result<()> {
        let (parent, child) = (&layout.tables[promotion.parent], &layout.tables[promotion.child]);
        let pairs = column_pairs(layout, promotion);
        for (index, _) in self.waiting.iter().enumerate().filter(|(_, load)| load.tally.has(promotion.parent)) {
            let system = [("_parent_id", "s._id"), ("_load_id", "s._load_id"), ("_pos", "1"), ("_line", "s._line")];
            self.copies.push(Copy {
                source: ensure_staging(db, &self.feed, parent, |_| false)?,
                target: ensure_staging(db, &self.feed, child, |_| false)?,
                values: pairs
                    .iter()
                    .map(|&(from, to)| (child.columns[to].name.clone(), parent.columns[from].name.clone()))
                    .collect(),
                system: system.map(|(name, sql)| (name.to_owned(), sql.to_owned())).into(),
                staged: Some((index, promotion.clone(), pairs.iter().map(|&(_, to)| to).collect())),
            });
        }
        Ok(())
    }

    /// Copies from the main table of `host`, if the promoted column's element is folded into it.
    fn in_main(&mut self, db: &mut Db, layout: &mut Layout, promotion: &Promotion, host: usize) -> Result<()> {
        let host_name = layout.tables[host].main_name.clone();
        let Some(stored) = layout.main_tables.get(&host_name).map(|table| table.columns.clone()) else { return Ok(()) };
        for (route, _) in layout.folded_tables(host).into_iter().filter(|&(_, table)| table == promotion.parent) {
            let source = db.table(&TableName::plain(&host_name))?;
            let name_in_host = |column: usize| {
                stored
                    .get(&layout.folded_key(&Folded { route: route.clone(), table: promotion.parent, column }))
                    .cloned()
            };
            let pairs =
                column_pairs(layout, promotion).into_iter().filter_map(|(from, to)| Some((name_in_host(from)?, to)));
            let (from, to): (Vec<String>, Vec<usize>) = pairs.filter(|(name, _)| source.column(name).is_some()).unzip();
            if from.is_empty() {
                continue;
            }
            let types = to.iter().map(|&column| layout.tables[promotion.child].columns[column].column_type);
            let widened = from.iter().cloned().zip(types).collect();
            let source = super::widen_for_copy(db, &self.feed, &TableName::plain(&host_name), widened)?;
            let spec =
                CopyTable::new(layout, &layout.parents(), promotion.child, &Tally::default(), CopyOptions::default())
                    .spec;
            let to: Vec<Folded> =
                to.into_iter().map(|column| Folded { route: Vec::new(), table: promotion.child, column }).collect();
            let values = layout.name_folded(&spec.name.name, &to).into_iter().zip(from).collect();
            let target = ensure_table(db, &self.feed, &spec)?;
            ensure_indexes(db, &target, &spec)?;
            if target.column("_parent_table").is_some() {
                super::name_parents(db, &target, &[])?;
            }
            let system = [
                ("_parent_id", "s._id"),
                ("_parent_table", &text_literal(&host_name)),
                ("_load_id", "s._load_id"),
                ("_pos", "1"),
            ];
            let system = system.map(|(name, sql)| (name.to_owned(), sql.to_owned())).into();
            self.copies.push(Copy { source, target, values, system, staged: None });
        }
        Ok(())
    }

    /// Runs within the transaction that stores the catalog.
    pub fn run(mut self, db: &mut Db) -> Result<()> {
        for copy in self.copies {
            let value = |from: &str, to: &str| copied_column(db.engine, &copy.source, from, &copy.target, to);
            let values: Vec<(String, String)> =
                copy.values.iter().map(|(to, from)| (to.clone(), value(from, to))).collect();
            let sources = copy.values.iter().map(|(_, from)| copy.source.at_or_null("s", from));
            let present: Vec<String> = sources.map(|sql| format!("{sql} IS NOT NULL")).collect();
            let of_load = copy
                .staged
                .as_ref()
                .map(|(load, ..)| format!(" AND s._load_id = {}", self.waiting[*load].id))
                .unwrap_or_default();
            let from = format!("FROM {}\nWHERE ({}){of_load}", copy.source.joined("s"), present.join(" OR "));
            let count = db.integer(&format!("SELECT count(*) {from}"))?.unwrap_or(0);
            if count == 0 {
                continue;
            }
            let ids = self.feed.draw_ids(db, count)?;
            let id = ("_id".to_owned(), format!("{} + row_number() OVER (ORDER BY s._id)", ids.start - 1));
            let values = [vec![id], copy.system, values].concat();
            copy.target.parts.iter().try_for_each(|part| db.execute(&part.insert_select(&values, &from)).map(drop))?;
            if let Some((load, promotion, filled)) = copy.staged {
                let load = &mut self.waiting[load];
                load.tally.add(
                    promotion.child,
                    &TableTally { rows: count.unsigned_abs(), parents: [Some(promotion.parent)].into(), filled },
                );
                (load.ids.end, load.staged_rows) = (ids.end, load.tally.rows());
            }
        }
        self.waiting.chunks(1000).try_for_each(|some| loads::save(db, some.iter()))
    }
}

/// The staged loads that have element rows.
fn waiting_with_elements(db: &mut Db, feed: &Feed) -> Result<Vec<Load>> {
    let (mut waiting, mut has_elements) = (Vec::new(), HashMap::new());
    for load in loads::with_status(db, feed.id, Status::Staged, i32::MAX as usize)? {
        let hash = load.settings()?.to_owned();
        if !has_elements.contains_key(&hash) {
            has_elements.insert(hash.clone(), feed.settings(db, &hash)?.staging == Staging::All);
        }
        if has_elements[&hash] {
            waiting.push(load);
        }
    }
    Ok(waiting)
}

/// Each of the parent's columns that belongs to the promoted element, and the child table's column for it.
fn column_pairs(layout: &Layout, promotion: &Promotion) -> Vec<(usize, usize)> {
    let child = &layout.tables[promotion.child];
    let columns = layout.tables[promotion.parent].columns.iter().enumerate();
    let own = columns.filter(|(_, column)| column.child.as_ref() == Some(&child.element));
    own.filter_map(|(index, column)| Some((index, child.column(None, &column.part)?))).collect()
}
