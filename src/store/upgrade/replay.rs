//! The first release staged element rows alone. They are passed through the mapper here, in the order of the document.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::load::Load;
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::account::Account;
use crate::shape::feed::{Settings, Staging};
use crate::shape::layout::{ElementRow, Layout, Part, SYSTEM_COLUMNS, Table};
use crate::shape::map::row::Record;
use crate::shape::map::{Mapper, OwnText, SentName};
use crate::shape::plan::{Plan, Stream};
use crate::sql::db::Db;
use crate::store::ledger::{Feed, rejects};
use crate::store::stage::{self, Shortfall, StagedElements, StagingSink};
use crate::value::{ColumnType, Converter, Cursor, Row, Rows, Spool};

/// Indexes into [`SYSTEM_COLUMNS`].
const ID: usize = 0;
const PARENT_ID: usize = ElementRow::PARENT_ID;
const POSITION: usize = ElementRow::POSITION;
const LINE: usize = 4;

/// Element rows keep all that plain paths read, but not the order of all siblings, nor each value as it was sent. So
/// they serve only for a load of the first release, which read no more than that.
pub fn can_replay(db: &mut Db, plan: &Plan, settings: &Settings, load: &Load) -> Result<bool> {
    let is_plain = |stream: &Stream| {
        stream.selection.as_ref().is_some_and(|own| own.is_plain && own.requirements.is_empty())
            && stream.fields.iter().flat_map(|field| &field.selector).all(|own| own.expression.is_plain())
    };
    let has_plain_paths = !settings.has_loose_paths && plan.streams().all(is_plain);
    Ok(settings.staging == Staging::All && has_plain_paths && is_of_first_release(db, load)?)
}

/// The first release knew one migration, and could stage nothing once the ledger had the second.
fn is_of_first_release(db: &mut Db, load: &Load) -> Result<bool> {
    let applied = db.fetch("SELECT applied_at FROM xmlstage_migrations WHERE version = 2", &[ColumnType::Timestamp])?;
    Ok(applied.first().is_none_or(|migration| load.started_at < migration.integer(0)))
}

/// Gives a staged load its mapped rows, unless it has lost element rows. The caller holds the feed's lock.
pub fn map_staged_elements(
    db: &mut Db,
    feed: &Feed,
    plan: &Plan,
    settings: &Settings,
    load: &Load,
) -> Result<Option<Shortfall>> {
    let loads = std::slice::from_ref(load);
    let staged = StagedElements::open(db, feed, loads)?;
    if let Some(shortfall) = staged.shortfalls(db, loads)?.pop() {
        return Ok(Some(shortfall));
    }
    let (layout, tables) = (staged.layout, read_tables(db, &staged)?);
    let promoted = promoted_rows(&tables)?;
    let set_aside = rejects::ordinals(db, load.id)?;
    let candidates: Box<dyn Iterator<Item = u64> + Send> = match load.retry_of {
        Some(_) => Box::new(rejects::outstanding(db, load)?.into_ordinals().into_iter()),
        None => Box::new(1..),
    };
    let converter = Converter { zone: settings.zone.clone(), capacity: db.capacity() };
    stage::ensure_log(db, feed)?;
    stage::clear_log(db, feed, load.id)?;
    stage::run(db, feed, |sink| {
        sink.begin(load.id, Some(plan))?;
        let mut replay = Replay {
            layout,
            mapper: Mapper::new(plan, layout, settings, &converter, Limits::default())?,
            account: Account::default(),
            sink,
            open_rows: Vec::new(),
            record_path: settings.rejected_unit.as_deref(),
            ordinals: &mut candidates.filter(|&ordinal| !set_aside.contains(ordinal)),
            records_begun: 0,
        };
        replay.mapper.begin(load.id)?;
        replay.run(&tables, &promoted)?;
        let mapped_rows = replay.mapper.finish().send(replay.sink)?;
        replay.sink.commit(&mapped_rows)?;
        Ok((None, 0..0))
    })
}

/// Rows of the element type with an index in the layout.
struct TableRows {
    table: usize,
    rows: Spool,
}

/// Each table's rows by rising id, with all the columns of the layout.
fn read_tables(db: &mut Db, staged: &StagedElements<'_>) -> Result<Vec<TableRows>> {
    let mut tables = Vec::new();
    for (&table, stored) in &staged.tables {
        let own = staged.layout.tables[table].columns.iter().map(|column| (column.name.as_str(), column.column_type));
        let columns = SYSTEM_COLUMNS.into_iter().chain(own);
        let (outputs, types): (Vec<String>, Vec<_>) =
            columns.map(|(name, column_type)| (stored.at_or_null("s", name), column_type)).unzip();
        let (outputs, from, belongs) = (outputs.join(", "), stored.joined("s"), staged.belongs("s"));
        let rows = db.spool(&format!("SELECT {outputs}\nFROM {from} WHERE {belongs} ORDER BY 1"), &types)?;
        tables.push(TableRows { table, rows });
    }
    Ok(tables)
}

/// Visits the rows of all tables by rising id, each with its table and how many of the open rows stay open for it.
/// That is `None` for a row whose parent has ended.
fn walk(tables: &[TableRows], mut visit: impl FnMut(usize, Row<'_>, Option<usize>) -> Result<()>) -> Result<()> {
    let mut pages: Vec<_> = tables.iter().map(|table| table.rows.pages()).collect();
    let mut current: Vec<(Rows, usize)> = Vec::new();
    let mut next_ids = BinaryHeap::new();
    for (index, own) in pages.iter_mut().enumerate() {
        let page = own.next().transpose()?.unwrap_or(Rows::new(1));
        next_ids.extend(page.first().map(|row| Reverse((row.integer(ID), index))));
        current.push((page, 0));
    }
    let mut open_ids: Vec<i64> = Vec::new();
    while let Some(Reverse((id, index))) = next_ids.pop() {
        let (page, place) = &mut current[index];
        let row = page.row(*place);
        let depth = match row.get(PARENT_ID).as_integer() {
            Some(parent) => open_ids.iter().rposition(|&open| open == parent).map(|depth| depth + 1),
            None => Some(0),
        };
        if let Some(depth) = depth {
            open_ids.truncate(depth);
            open_ids.push(id);
        }
        visit(tables[index].table, row, depth)?;
        *place += 1;
        if *place == page.len() {
            (*page, *place) = (pages[index].next().transpose()?.unwrap_or(Rows::new(1)), 0);
        }
        if *place < page.len() {
            next_ids.push(Reverse((page.row(*place).integer(ID), index)));
        }
    }
    Ok(())
}

/// The rows that were copied from their parents' columns when a later file gave their element a table, and so come
/// after all others. Within each run the parents' ids rise, and the first two columns are swapped.
fn promoted_rows(tables: &[TableRows]) -> Result<Vec<TableRows>> {
    let (mut runs, mut last_parent) = (Vec::<TableRows>::new(), 0);
    walk(tables, |table, row, depth| {
        if depth.is_some() {
            return Ok(());
        }
        let values: Vec<_> = [PARENT_ID, ID].into_iter().chain(2..row.width()).map(|column| row.get(column)).collect();
        let is_next = row.integer(PARENT_ID) > std::mem::replace(&mut last_parent, row.integer(PARENT_ID));
        if !runs.last().is_some_and(|run| run.table == table && is_next) {
            runs.push(TableRows { table, rows: Spool::new(values.len()) });
        }
        runs.last_mut().map_or(Ok(()), |run| run.rows.push_row(&values))
    })?;
    Ok(runs)
}

struct Replay<'a, 's> {
    layout: &'a Layout,
    mapper: Mapper<'a>,
    /// Nobody reads it.
    account: Account,
    sink: &'s mut dyn StagingSink,
    open_rows: Vec<ElementRow>,
    record_path: Option<&'a str>,
    /// Those of the staged records.
    ordinals: &'s mut dyn Iterator<Item = u64>,
    records_begun: u64,
}

impl Replay<'_, '_> {
    fn run(&mut self, tables: &[TableRows], promoted: &[TableRows]) -> Result<()> {
        let mut cursors: Vec<Cursor<'_>> = promoted.iter().map(|run| run.rows.cursor()).collect();
        let parent_tables: BTreeSet<usize> = self.parents_of(promoted);
        let mut unplaced: u64 = promoted.iter().map(|run| run.rows.row_count()).sum();
        walk(tables, |table, row, depth| {
            let Some(depth) = depth else { return Ok(()) };
            self.close_down_to(depth)?;
            self.open(table, row)?;
            for (run, cursor) in promoted.iter().zip(&mut cursors).filter(|_| parent_tables.contains(&table)) {
                if let Some(child) = cursor.seek(row.integer(ID))? {
                    self.open(run.table, child)?;
                    self.close_down_to(depth + 1)?;
                    unplaced -= 1;
                }
            }
            Ok(())
        })?;
        if unplaced > 0 {
            return Err(Error::Data(format!("{unplaced} staged rows have no parent")));
        }
        self.close_down_to(0)
    }

    fn parents_of(&self, promoted: &[TableRows]) -> BTreeSet<usize> {
        let parents = self.layout.parents();
        promoted.iter().flat_map(|run| &parents[run.table]).map(|&(parent, _)| parent).collect()
    }

    fn open(&mut self, table: usize, staged: Row<'_>) -> Result<()> {
        let position = u32::try_from(staged.integer(POSITION)).map_err(|cause| Error::internal(cause))?;
        let mut row = ElementRow { table, line: staged.count(LINE), ..ElementRow::default() };
        row.values.reset(staged.width());
        (SYSTEM_COLUMNS.len()..staged.width()).for_each(|column| row.values.set(column, staged.get(column)));
        let chain: Vec<usize> = self.open_rows.iter().map(|open| open.table).chain([table]).collect();
        let is_record_at =
            |length: usize| self.record_path.is_some_and(|path| path == self.layout.path(&chain[..length]));
        if is_record_at(chain.len()) {
            let ordinal = self.ordinals.next();
            self.records_begun =
                ordinal.ok_or_else(|| Error::damaged_ledger("a retry has more records than rejects"))?;
        }
        let is_in_record = (1..=chain.len()).any(is_record_at);
        let record =
            if is_in_record { Record::Within(self.records_begun) } else { Record::Before(self.records_begun + 1) };
        let own = &self.layout.tables[table];
        self.mapper.open(sent(&own.element), row.line, record, Some(position))?;
        self.give_attributes(&row, None)?;
        // A column whose element has since got a table only repeats what is in that.
        let leaves = own.columns.iter().filter_map(|column| column.child.as_ref());
        for leaf in leaves.filter(|leaf| self.layout.edge(table, leaf).is_none()).collect::<IndexSet<&Name>>() {
            let mut columns = own.columns.iter().enumerate();
            if columns.any(|(index, column)| column.child.as_ref() == Some(leaf) && !row.get(index).is_null()) {
                self.mapper.open(sent(leaf), row.line, record, Some(1))?;
                self.give_attributes(&row, Some(leaf))?;
                self.close(&row, Some(leaf))?;
            }
        }
        self.open_rows.push(row);
        Ok(())
    }

    /// Those of a row's own element, or of one of its simple children.
    fn give_attributes(&mut self, row: &ElementRow, leaf: Option<&Name>) -> Result<()> {
        let columns = self.layout.tables[row.table].columns.iter().enumerate();
        for (index, column) in columns.filter(|&(index, own)| own.child.as_ref() == leaf && !row.get(index).is_null()) {
            let name = match &column.part {
                Part::Attribute(name) => sent(name),
                Part::Type => SentName { prefix: "xsi", namespace: XSI_NAMESPACE, local: "type" },
                Part::Text | Part::Extra => continue,
            };
            let own = OwnText::Value { text: &row.get(index).to_string(), is_hex: false };
            self.mapper.attribute(name, own, false, &mut self.account)?;
        }
        Ok(())
    }

    fn close(&mut self, row: &ElementRow, leaf: Option<&Name>) -> Result<()> {
        let column = self.layout.tables[row.table].column(leaf, &Part::Text);
        let text = column.map(|column| row.get(column)).filter(|value| !value.is_null()).map(|value| value.to_string());
        let own = text.as_deref().map_or(OwnText::Null, |text| OwnText::Value { text, is_hex: false });
        let extra = row.get(Table::EXTRA).as_text().filter(|_| leaf.is_none());
        self.mapper.fill(own, false, [None, None, extra])?;
        self.mapper.close(false, self.sink, &mut self.account)
    }

    fn close_down_to(&mut self, depth: usize) -> Result<()> {
        while self.open_rows.len() > depth
            && let Some(row) = self.open_rows.pop()
        {
            self.close(&row, None)?;
        }
        Ok(())
    }
}

fn sent(name: &Name) -> SentName<'_> {
    SentName { prefix: "", namespace: &name.namespace, local: &name.local }
}
