//! The input of one merge: a load or a group of loads, with their mapped rows.

use roaring::RoaringTreemap;

use super::documents::SnapshotDocuments;
use super::extract::{Extract, locate_by_key};
use super::strategy::Coverage;
use crate::error::Result;
use crate::load::{Load, Status};
use crate::problem::Problem;
use crate::shape::layout::{Layout, Tally};
use crate::shape::map::row::{FIRST_FIELD, LINE, Record};
use crate::shape::members::Members;
use crate::shape::plan::{ColumnId, ColumnSource, LayoutNode, PerTable, Plan, TableId, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::{loads, rejects, versions};
use crate::store::stage::MappedRows;
use crate::value::Value;

const MAX_SMALL_DELIVERY_ROWS: u64 = 20_000;

pub struct Delivery<'a> {
    /// In order of id, and never empty.
    pub loads: Vec<Load>,
    pub rows: MappedRows,
    /// One for each table of the plan if the load is a sync, and empty otherwise.
    pub extracts: &'a [Extract],
    /// The ordinals of the records that staging has rejected. Their rows are still among the mapped rows.
    pub rejected: RoaringTreemap,
    /// `None` unless the load is a retry.
    pub retry: Option<Retry>,
    pub members: Members,
    pub snapshots: PerTable<SnapshotDocuments>,
    tally: Tally,
    roots: Vec<String>,
}

pub struct Retry {
    /// The ordinals of the records to load.
    pub records: RoaringTreemap,
    /// The file's other records are among the mapped rows too. Releases before 0.3 did not stage them.
    pub has_all_records: bool,
    /// The ids of the file's earlier retries.
    pub earlier_retries: Vec<i64>,
}

impl Retry {
    fn read(db: &mut Db, load: &Load) -> Result<Option<Self>> {
        let Some(retried_id) = load.retry_of else { return Ok(None) };
        let same_content = loads::with_content(db, load.feed()?, load.content_hash.as_deref().as_slice())?;
        let earlier =
            same_content.iter().filter(|other| other.retry_of == Some(retried_id) && other.status == Status::Loaded);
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
    /// Reads the load's rejects and retry from the ledger. A load that has either is never part of a group.
    pub fn read(
        db: &mut Db,
        plan: &Plan,
        layout: &Layout,
        loads: &[Load],
        rows: MappedRows,
        extracts: &'a [Extract],
    ) -> Result<Self> {
        let load = &loads[0];
        let rejected = if load.rejected_records > 0 { rejects::ordinals(db, load.id)? } else { RoaringTreemap::new() };
        let retry = Retry::read(db, load)?;
        let tally = Tally::sum(loads.iter().map(|load| &load.tally));
        let roots = roots_of(layout, &tally);
        let snapshots = plan.tables.iter().map(|table| SnapshotDocuments::read(table, &rows)).collect::<Result<_>>()?;
        Ok(Self {
            loads: loads.to_vec(),
            snapshots,
            rows,
            extracts,
            rejected,
            retry,
            members: Members::none(),
            tally,
            roots,
        })
    }

    pub fn is_group(&self) -> bool {
        self.loads.len() > 1
    }

    /// The id of the load that first delivered the file: the retried load in a retry, and otherwise this load.
    pub fn file_load_id(&self) -> i64 {
        self.loads[0].retry_of.unwrap_or(self.loads[0].id)
    }

    /// Whether this is a retry, and the record is loaded already.
    #[inline]
    pub fn was_loaded(&self, record: Record) -> bool {
        self.retry.as_ref().zip(record.ordinal()).is_some_and(|(retry, ordinal)| !retry.records.contains(ordinal))
    }

    /// Whether this is a retry, and a row is outside the records to load.
    #[inline]
    pub fn is_outside_retry(&self, record: Record) -> bool {
        self.retry.as_ref().is_some_and(|retry| record.ordinal().is_none_or(|ordinal| !retry.records.contains(ordinal)))
    }

    /// Which stored rows of a table are covered. A feed may take several roots, and a file covers only the roots it
    /// has.
    pub fn coverage(&self, plan: &Plan, table: TableId) -> Coverage {
        match self.extracts.get(usize::from(table)) {
            Some(Extract { logged: Some(_), .. }) => Coverage::LoggedKeys,
            Some(Extract { mark: Some(_), .. }) => Coverage::AuditedScopes,
            Some(_) => Coverage::Scopes,
            None if !plan.tables[table].takes_any_root(&self.roots) => Coverage::Nothing,
            None if self.snapshots[table].has_snapshot() => Coverage::Scopes,
            None => Coverage::Delta,
        }
    }

    /// An upper bound on the rows delivered to a table. That many ids are allocated for the table.
    pub fn max_rows(&self, table: &TablePlan) -> Result<u64> {
        let mut rows = 0;
        for input in &table.inputs {
            // The ids of a plain path follow from the number of its elements, whatever its tests let through.
            let spots = input
                .rows
                .selection
                .iter()
                .filter(|selection| selection.is_plain)
                .flat_map(|selection| &selection.nodes);
            let staged = |location: &LayoutNode| {
                if let LayoutNode::Element(at) = location { self.tally.0.get(&at.table) } else { None }
            };
            let stream = self.rows.of(&input.rows)?;
            let mapped = if self.retry.is_some() { stream.rows.row_count() } else { stream.accepted_rows };
            rows += mapped.max(spots.filter_map(staged).map(|counted| counted.rows).sum());
        }
        Ok(rows)
    }

    /// Whether looking up each row is faster than reading whole tables.
    pub fn is_small_for(&self, plan: &Plan) -> Result<bool> {
        plan.tables
            .iter()
            .try_fold(true, |is_small, table| Ok(is_small && self.max_rows(table)? <= MAX_SMALL_DELIVERY_ROWS))
    }

    /// Calls `visit` with each value of a column that comes straight from a path, and with the value's line.
    pub fn for_each_value(
        &self,
        table: &TablePlan,
        column: ColumnId,
        mut visit: impl FnMut(Value<'_>, u64),
    ) -> Result<()> {
        for input in &table.inputs {
            let ColumnSource::Field(field, _) = &input.sources[column] else { continue };
            let index = FIRST_FIELD + input.rows.index_of(&field.name)?;
            self.rows.of(&input.rows)?.rows.for_each_row(|row| {
                let record = Record::of(row)?;
                let is_rejected = record.ordinal().is_some_and(|ordinal| self.rejected.contains(ordinal));
                if !is_rejected && !self.was_loaded(record) && !row.get(index).is_null() {
                    visit(row.get(index), row.count(LINE)?);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Identifies the rows of a sync's problems by their keys. The problems of a file keep their lines.
    pub fn locate_by_key(&self, plan: &Plan, mut problems: Vec<&mut Problem>) -> Result<()> {
        for (extract, input) in self.extracts.iter().zip(plan.tables.iter().flat_map(|table| &table.inputs)) {
            let fields = extract
                .identifying_columns
                .iter()
                .map(|name| Ok((name.as_str(), FIRST_FIELD + input.rows.index_of(name)?)));
            let fields: Vec<(&str, usize)> = fields.collect::<Result<_>>()?;
            let mut rows = self.rows.of(&input.rows)?.rows.cursor();
            for problem in problems.iter_mut().filter(|problem| extract.lines.contains(&problem.position.line)) {
                if let Some(row) = rows.seek(problem.position.line.cast_signed())? {
                    locate_by_key(problem, fields.iter().map(|&(name, column)| (name, row.get(column))));
                }
            }
        }
        Ok(())
    }
}
