//! Replays staged element rows through the mapper in document order, since the first release staged no mapped rows.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::load::Load;
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::account::ValueCounter;
use crate::shape::feed::{Settings, Staging};
use crate::shape::layout::{ElementPart, ElementRow, ElementTable, Layout, SYSTEM_COLUMNS};
use crate::shape::map::row::Record;
use crate::shape::map::{Mapper, NodeValue, RawName};
use crate::shape::plan::{Plan, Stream};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::{Feed, rejects};
use crate::store::stage::{self, Shortfall, StagedElements, StagingSink};
use crate::value::{ColumnType, Converter, Cursor, OpenRow, Row, Rows, Spool, Value};

/// Indexes into [`SYSTEM_COLUMNS`].
const ID: usize = 0;
const PARENT_ID: usize = ElementRow::PARENT_ID;
const POSITION: usize = ElementRow::POSITION;
const LINE: usize = 4;

/// Element rows keep all that plain paths read, but not the order of all siblings, nor each value as it was sent.
/// So only a load of the first release, which supported nothing but plain paths, can be replayed.
pub fn can_replay(db: &mut Db, plan: &Plan, settings: &Settings, load: &Load) -> Result<bool> {
    let is_plain = |stream: &Stream| {
        stream.selection.as_ref().is_some_and(|selection| selection.is_plain && selection.requirements.is_empty())
            && stream.fields.iter().flat_map(|field| &field.selector).all(|selector| selector.expression.is_plain())
    };
    let has_plain_paths = !settings.has_loose_paths && plan.streams().all(is_plain);
    Ok(settings.staging == Staging::All && has_plain_paths && is_of_first_release(db, load)?)
}

/// The first release had one migration, and could stage nothing once the ledger had the second.
fn is_of_first_release(db: &mut Db, load: &Load) -> Result<bool> {
    let applied =
        db.fetch(&sql!("SELECT applied_at FROM xmlstage_migrations WHERE version = 2"), &[ColumnType::Timestamp])?;
    applied.first().map_or(Ok(true), |migration| Ok(load.started_at < migration.integer(0)?))
}

/// Stages the mapped rows of a load, unless the load has lost element rows. The caller holds the feed's lock.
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
    let layout = staged.layout;
    let tables = read_tables(db, &staged)?;
    let promoted = promoted_rows(&tables)?;
    let rejected = rejects::ordinals(db, load.id)?;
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
            account: ValueCounter::default(),
            sink,
            open_rows: Vec::new(),
            record_paths: &settings.reject_record_paths,
            ordinals: &mut candidates.filter(|&ordinal| !rejected.contains(ordinal)),
            records_begun: 0,
        };
        replay.mapper.begin(load.id)?;
        replay.run(&tables, &promoted)?;
        let mapped_rows = replay.mapper.finish().send(replay.sink)?;
        replay.sink.commit(&mapped_rows)?;
        Ok((None, 0..0))
    })
}

/// Staged rows of one layout table.
struct TableRows {
    table: usize,
    rows: Spool,
}

/// Reads each table's rows in id order, with all the columns of the layout.
fn read_tables(db: &mut Db, staged: &StagedElements<'_>) -> Result<Vec<TableRows>> {
    let mut tables = Vec::new();
    for (&table, stored) in &staged.tables {
        let columns =
            staged.layout.tables[table].columns.iter().map(|column| (column.name.as_str(), column.column_type));
        let columns = SYSTEM_COLUMNS.into_iter().chain(columns);
        let (outputs, types): (Vec<Sql>, Vec<_>) =
            columns.map(|(name, column_type)| (stored.at_or_null("s", name), column_type)).unzip();
        let query = sql!(
            "SELECT {}\nFROM {} WHERE {} ORDER BY 1",
            Sql::list(outputs),
            stored.joined("s"),
            staged.load_filter("s")
        );
        tables.push(TableRows { table, rows: db.spool(&query, &types)? });
    }
    Ok(tables)
}

/// Visits the rows of all tables in id order. `visit` receives a row's table, the row, and its number of ancestors.
/// The number is `None` for a row whose parent has ended.
fn walk(tables: &[TableRows], mut visit: impl FnMut(usize, Row<'_>, Option<usize>) -> Result<()>) -> Result<()> {
    let mut pages: Vec<_> = tables.iter().map(|table| table.rows.pages()).collect();
    let mut current: Vec<(Rows, usize)> = Vec::new();
    let mut next_ids = BinaryHeap::new();
    for (index, pages) in pages.iter_mut().enumerate() {
        let page = pages.next().transpose()?.unwrap_or(Rows::new(1));
        if let Some(row) = page.first() {
            next_ids.push(Reverse((row.integer(ID)?, index)));
        }
        current.push((page, 0));
    }
    let mut open_ids: Vec<i64> = Vec::new();
    while let Some(Reverse((id, index))) = next_ids.pop() {
        let (page, row_index) = &mut current[index];
        let row = page.row(*row_index);
        let depth = match row.get(PARENT_ID).as_integer() {
            Some(parent) => open_ids.iter().rposition(|&open| open == parent).map(|depth| depth + 1),
            None => Some(0),
        };
        if let Some(depth) = depth {
            open_ids.truncate(depth);
            open_ids.push(id);
        }
        visit(tables[index].table, row, depth)?;
        *row_index += 1;
        if *row_index == page.len() {
            *page = pages[index].next().transpose()?.unwrap_or(Rows::new(1));
            *row_index = 0;
        }
        if *row_index < page.len() {
            next_ids.push(Reverse((page.row(*row_index).integer(ID)?, index)));
        }
    }
    Ok(())
}

/// The rows that were copied from their parents' columns when a later file promoted their element, and so come
/// after all others. Within each run the parent ids ascend, and the first two columns are swapped.
fn promoted_rows(tables: &[TableRows]) -> Result<Vec<TableRows>> {
    let mut runs: Vec<TableRows> = Vec::new();
    let mut last_parent = 0;
    walk(tables, |table, row, depth| {
        if depth.is_some() {
            return Ok(());
        }
        let values: Vec<_> = [PARENT_ID, ID].into_iter().chain(2..row.width()).map(|column| row.get(column)).collect();
        let parent = row.integer(PARENT_ID)?;
        if !runs.last().is_some_and(|run| run.table == table && parent > last_parent) {
            runs.push(TableRows { table, rows: Spool::new(values.len()) });
        }
        last_parent = parent;
        runs.last_mut().map_or(Ok(()), |run| run.rows.push_row(&values))
    })?;
    Ok(runs)
}

/// A staged row whose element is open.
struct OpenElement {
    table: usize,
    line: u64,
    values: OpenRow,
}

impl OpenElement {
    /// The value of a column, by its index in the layout.
    fn get(&self, column: usize) -> Value<'_> {
        self.values.view().get(SYSTEM_COLUMNS.len() + column)
    }
}

struct Replay<'a, 's> {
    layout: &'a Layout,
    mapper: Mapper<'a>,
    /// Required by the mapper, but never read.
    account: ValueCounter,
    sink: &'s mut dyn StagingSink,
    open_rows: Vec<OpenElement>,
    record_paths: &'a [String],
    /// The ordinals of the staged records.
    ordinals: &'s mut dyn Iterator<Item = u64>,
    records_begun: u64,
}

impl Replay<'_, '_> {
    fn run(&mut self, tables: &[TableRows], promoted: &[TableRows]) -> Result<()> {
        let mut cursors: Vec<Cursor<'_>> = promoted.iter().map(|run| run.rows.cursor()).collect();
        let parents = self.layout.parents();
        let parent_tables: BTreeSet<usize> =
            promoted.iter().flat_map(|run| &parents[run.table]).map(|&(parent, _)| parent).collect();
        let mut unplaced: u64 = promoted.iter().map(|run| run.rows.row_count()).sum();
        walk(tables, |table, row, depth| {
            let Some(depth) = depth else { return Ok(()) };
            self.close_down_to(depth)?;
            self.open(table, row)?;
            for (run, cursor) in promoted.iter().zip(&mut cursors) {
                if parent_tables.contains(&table)
                    && let Some(child) = cursor.seek(row.integer(ID)?)?
                {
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

    fn open(&mut self, table: usize, staged: Row<'_>) -> Result<()> {
        let position = u32::try_from(staged.integer(POSITION)?).map_err(|cause| Error::internal(cause))?;
        let mut row = OpenElement { table, line: staged.count(LINE)?, values: OpenRow::default() };
        row.values.reset(staged.width());
        (SYSTEM_COLUMNS.len()..staged.width()).for_each(|column| row.values.set(column, staged.get(column)));
        let chain: Vec<usize> = self.open_rows.iter().map(|open| open.table).chain([table]).collect();
        let is_record_at =
            |length: usize| self.record_paths.iter().any(|path| *path == self.layout.path(&chain[..length]));
        if is_record_at(chain.len()) {
            let ordinal = self.ordinals.next();
            self.records_begun =
                ordinal.ok_or_else(|| Error::damaged_ledger("a retry has more records than rejects"))?;
        }
        let is_in_record = (1..=chain.len()).any(is_record_at);
        let record =
            if is_in_record { Record::Within(self.records_begun) } else { Record::Before(self.records_begun + 1) };
        let layout = &self.layout.tables[table];
        self.mapper.open_at(sent_name(&layout.element), row.line, record, Some(position))?;
        self.send_attributes(&row, None)?;
        // A column whose element has since been promoted only duplicates that element's table.
        let leaves = layout.columns.iter().filter_map(|column| column.child.as_ref());
        for leaf in leaves.filter(|leaf| self.layout.edge(table, leaf).is_none()).collect::<IndexSet<&Name>>() {
            let mut columns = layout.columns.iter().enumerate();
            if columns.any(|(index, column)| column.child.as_ref() == Some(leaf) && !row.get(index).is_null()) {
                self.mapper.open_at(sent_name(leaf), row.line, record, Some(1))?;
                self.send_attributes(&row, Some(leaf))?;
                self.close(&row, Some(leaf))?;
            }
        }
        self.open_rows.push(row);
        Ok(())
    }

    /// Sends the mapper the attributes of a row's element, or of its simple child `leaf`.
    fn send_attributes(&mut self, row: &OpenElement, leaf: Option<&Name>) -> Result<()> {
        let columns = self.layout.tables[row.table].columns.iter().enumerate();
        for (index, column) in
            columns.filter(|&(index, column)| column.child.as_ref() == leaf && !row.get(index).is_null())
        {
            let name = match &column.part {
                ElementPart::Attribute(name) => sent_name(name),
                ElementPart::Type => RawName { prefix: "xsi", namespace: XSI_NAMESPACE, local: "type" },
                _ => continue,
            };
            let text = NodeValue::Value { text: &row.get(index).to_string(), is_hex: false };
            self.mapper.attribute(name, text, false, &mut self.account)?;
        }
        Ok(())
    }

    fn close(&mut self, row: &OpenElement, leaf: Option<&Name>) -> Result<()> {
        let column = self.layout.tables[row.table].column(leaf, &ElementPart::Text);
        let text = column.map(|column| row.get(column)).filter(|value| !value.is_null()).map(|value| value.to_string());
        let text = text.as_deref().map_or(NodeValue::Null, |text| NodeValue::Value { text, is_hex: false });
        let extra = if leaf.is_none() { row.get(ElementTable::EXTRA).as_text() } else { None };
        self.mapper.fill(text, false, [None, None, extra])?;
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

fn sent_name(name: &Name) -> RawName<'_> {
    RawName { prefix: "", namespace: &name.namespace, local: &name.local }
}
