//! All that one merge is given: a load or a group of them, with their mapped rows.

use roaring::RoaringTreemap;

use super::extract::{Extract, name_row};
use super::strategy::Reach;
use crate::error::Result;
use crate::load::{Load, Status};
use crate::problem::Problem;
use crate::shape::layout::{Layout, Tally};
use crate::shape::map::row::{FIRST_FIELD, LINE, Record};
use crate::shape::members::Members;
use crate::shape::plan::{Plan, Source, Spot, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::{loads, rejects, versions};
use crate::store::stage::MappedRows;
use crate::value::Value;

const FEW_ROWS: u64 = 20_000;

pub struct Delivery<'a> {
    /// By rising id, and never empty.
    pub loads: Vec<Load>,
    pub rows: MappedRows,
    /// One for each table of the plan if the load is a sync, and else none.
    pub extracts: &'a [Extract],
    /// The ordinals of the records that staging has set aside. Their rows are there all the same.
    pub set_aside: RoaringTreemap,
    /// `None` unless the load is a retry.
    pub retry: Option<Retry>,
    pub members: Members,
    tally: Tally,
    roots: Vec<String>,
}

pub struct Retry {
    /// The ordinals of the records that it is to load.
    pub records: RoaringTreemap,
    /// The file's other records are among the mapped rows too. Releases before 0.3 did not stage them.
    pub has_all_records: bool,
    /// The ids of the file's earlier retries.
    pub earlier_retries: Vec<i64>,
}

impl Retry {
    pub fn read(db: &mut Db, load: &Load) -> Result<Option<Self>> {
        let Some(retried_id) = load.retry_of else { return Ok(None) };
        let alike = loads::with_content(db, load.feed()?, load.content_hash.as_deref().as_slice())?;
        let earlier = alike.iter().filter(|other| other.retry_of == Some(retried_id) && other.status == Status::Loaded);
        Ok(Some(Self {
            records: rejects::outstanding(db, load)?.into_ordinals(),
            has_all_records: load.id >= versions::first_load_id(db)?,
            earlier_retries: earlier.map(|other| other.id).collect(),
        }))
    }
}

/// The local names of the roots of a load's documents.
pub fn roots_of(layout: &Layout, tally: &Tally) -> Vec<String> {
    let present = layout.roots.iter().filter(|&&root| tally.has_edge(None, root));
    present.map(|&root| layout.tables[root].element.local.to_string()).collect()
}

impl<'a> Delivery<'a> {
    pub fn new(layout: &Layout, loads: &[Load], rows: MappedRows, extracts: &'a [Extract]) -> Self {
        let tally = Tally::sum(loads.iter().map(|load| &load.tally));
        let roots = roots_of(layout, &tally);
        Self {
            loads: loads.to_vec(),
            rows,
            extracts,
            set_aside: Default::default(),
            retry: None,
            members: Members::none(),
            tally,
            roots,
        }
    }

    pub fn is_group(&self) -> bool {
        self.loads.len() > 1
    }

    /// Whether this is a retry, and a row stands in a record that is loaded already.
    #[inline]
    pub fn was_loaded(&self, record: Record) -> bool {
        self.retry.as_ref().zip(record.ordinal()).is_some_and(|(retry, ordinal)| !retry.records.contains(ordinal))
    }

    /// Whether this is a retry, and a row stands outside the records that it is to load.
    #[inline]
    pub fn is_settled(&self, record: Record) -> bool {
        self.retry.as_ref().is_some_and(|retry| record.ordinal().is_none_or(|ordinal| !retry.records.contains(ordinal)))
    }

    /// For the plan's table with this index. A feed may take several roots, and a file speaks only for its own.
    pub fn reach(&self, plan: &Plan, table: usize) -> Reach {
        match self.extracts.get(table) {
            Some(Extract { logged: Some(_), .. }) => Reach::LoggedKeys,
            Some(Extract { mark: Some(_), .. }) => Reach::AuditedScopes,
            Some(_) => Reach::Scopes,
            None if plan.tables[table].takes_any_of(&self.roots) => Reach::Scopes,
            None => Reach::Nothing,
        }
    }

    /// The most rows that the loads can deliver to a table. That many ids are drawn for it.
    pub fn rows_for(&self, table: &TablePlan) -> Result<u64> {
        let mut rows = 0;
        for input in &table.inputs {
            // The ids of a plain path follow from the number of its elements, whatever its tests let through.
            let spots = input.rows.selection.iter().filter(|own| own.is_plain).flat_map(|own| &own.spots);
            let staged = |spot: &Spot| if let Spot::Element(own) = spot { self.tally.0.get(&own.table) } else { None };
            let stream = self.rows.of(&input.rows)?;
            let mapped = if self.retry.is_some() { stream.rows.row_count() } else { stream.live };
            rows += mapped.max(spots.filter_map(staged).map(|counted| counted.rows).sum());
        }
        Ok(rows)
    }

    /// Whether looking up each row beats reading whole tables.
    pub fn is_small_for(&self, plan: &Plan) -> Result<bool> {
        plan.tables.iter().try_fold(true, |is_small, table| Ok(is_small && self.rows_for(table)? <= FEW_ROWS))
    }

    /// Passes on each value of one of a table's columns, with its line, where that comes straight from a path.
    pub fn each_value(&self, table: &TablePlan, column: usize, mut each: impl FnMut(Value<'_>, u64)) -> Result<()> {
        for input in &table.inputs {
            let Source::Field(field, _) = &input.sources[column] else { continue };
            let index = FIRST_FIELD + input.rows.index_of(&field.name)?;
            self.rows.of(&input.rows)?.rows.for_each_row(|row| {
                let is_set_aside = Record::of(row).ordinal().is_some_and(|ordinal| self.set_aside.contains(ordinal));
                if !is_set_aside && !self.was_loaded(Record::of(row)) && !row.get(index).is_null() {
                    each(row.get(index), row.count(LINE));
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Names the rows of a sync's problems. Those of a file keep their lines.
    pub fn name_rows(&self, plan: &Plan, mut problems: Vec<&mut Problem>) -> Result<()> {
        for (extract, input) in self.extracts.iter().zip(plan.tables.iter().flat_map(|table| &table.inputs)) {
            let fields =
                extract.naming.iter().map(|name| Ok((name.as_str(), FIRST_FIELD + input.rows.index_of(name)?)));
            let fields: Vec<(&str, usize)> = fields.collect::<Result<_>>()?;
            let mut rows = self.rows.of(&input.rows)?.rows.cursor();
            for problem in problems.iter_mut().filter(|problem| extract.lines.contains(&problem.position.line)) {
                if let Some(row) = rows.seek(problem.position.line.cast_signed())? {
                    name_row(problem, fields.iter().map(|&(name, column)| (name, row.get(column))));
                }
            }
        }
        Ok(())
    }
}
