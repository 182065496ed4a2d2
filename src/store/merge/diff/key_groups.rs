//! Reads work rows back key by key, each key with its stored rows, for the steps that SQL cannot do well.

use crate::error::{Error, Result};
use crate::rows::RowLocation;
use crate::shape::plan::{ColumnId, TablePlan};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work, work_column};
use crate::table::StoredColumn;
use crate::value::{ColumnType, Row, Rows, Spool, Value};

/// A row that has a table's mapped columns, followed by the [`WORK_COLUMNS`].
#[derive(Clone, Copy)]
pub struct WorkRowView<'a>(pub Row<'a>);

impl<'a> WorkRowView<'a> {
    fn index(self, system: usize) -> usize {
        self.0.width() - WORK_COLUMNS.len() + system
    }

    /// `system` is an index into [`WORK_COLUMNS`].
    pub fn get(self, system: usize) -> Value<'a> {
        self.0.get(self.index(system))
    }

    pub fn integer(self, system: usize) -> Result<i64> {
        self.0.integer(self.index(system))
    }

    pub fn system_values(self) -> [Value<'a>; WORK_COLUMNS.len()] {
        std::array::from_fn(|system| self.get(system))
    }

    /// For a partial row, a byte for each column, which is 1 if the row lacks it.
    pub fn absent(self) -> Option<&'a [u8]> {
        if let Value::Bytes(absent) = self.get(work::ABSENT) { Some(absent) } else { None }
    }

    /// The bits of the child tables in which the row keeps the stored rows.
    pub fn kept(self) -> i64 {
        self.get(work::KEPT).as_integer().unwrap_or(0)
    }

    /// The location of the row, or of its value for a column.
    pub fn location(self, load_id: i64, table: &TablePlan, column: Option<ColumnId>) -> Result<RowLocation<'_>> {
        let path = table.path_at(self.get(work::PLACE).as_integer(), column);
        let record = self.get(work::RECORD).as_integer().map(i64::unsigned_abs);
        Ok(RowLocation {
            load_id,
            element: self.get(work::ELEMENT).as_integer(),
            line: self.integer(work::LINE)?.unsigned_abs(),
            path,
            record,
        })
    }
}

/// Rows that wait to be written to a work table.
pub struct WorkSpool {
    columns: usize,
    rows: Spool,
}

impl WorkSpool {
    pub fn new(target: &Target<'_>) -> Self {
        Self { columns: target.columns.len(), rows: Spool::new(target.columns.len() + WORK_COLUMNS.len()) }
    }

    /// `values` starts with the table's columns.
    pub fn push(&mut self, values: Row<'_>, system: &[Value<'_>; WORK_COLUMNS.len()]) -> Result<()> {
        let row: Vec<Value<'_>> = (0..self.columns).map(|column| values.get(column)).chain(*system).collect();
        self.rows.push_row(&row)
    }

    pub fn write(self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        let names: Vec<String> =
            target.columns.keys().map(work_column).chain(WORK_COLUMNS.map(str::to_owned)).collect();
        let table = &target.workspace.work;
        self.rows.drain(|rows| db.insert_present(table, &names, &rows))?;
        db.analyze(&table.first()?.name, &["_id"])
    }
}

/// The rows of one key.
pub struct RowsOfKey {
    /// In document order, each to be read as a [`WorkRowView`].
    pub delivered: Rows,
    /// Each has the table's mapped columns, followed by the extra outputs.
    pub stored: Rows,
}

pub struct KeyGroups {
    pub delivered: Spool,
    pub stored: Spool,
    columns: usize,
    stored_width: usize,
}

impl KeyGroups {
    /// Reads the work rows `w` that meet a condition. `extra` are further outputs for the stored rows `m`.
    pub fn read(db: &mut Db, target: &Target<'_>, condition: &Sql, extra: &[(Sql, ColumnType)]) -> Result<Self> {
        let workspace = &target.workspace;
        let engine = db.engine;
        let key: Vec<String> = target.plan.key().iter().copied().map(work_column).collect();
        let first = workspace.work.first()?;
        let joined = key.iter().map(String::as_str).chain(["_id", "_key"]).filter(|name| first.column(name).is_some());
        db.analyze(&first.name, &Vec::from_iter(joined))?;

        // A value of a foreign type is read as the database spells it, so that it compares with a stored one.
        let delivered = |(id, column): (ColumnId, &StoredColumn)| match column.is_foreign {
            true => engine.read(&engine.write(&target.delivered(id), column), column),
            false => target.delivered(id),
        };
        let outputs = target
            .columns
            .iter_enumerated()
            .map(delivered)
            .chain(WORK_COLUMNS.map(|name| workspace.work_value_or_null(name)));
        let mapped_types = target.columns.iter().map(|column| column.column_type);
        let system_types = WORK_COLUMNS
            .map(|name| workspace.work.column(name).map_or(ColumnType::BigInt, |column| column.column_type));
        let query = sql!(
            "SELECT {} FROM {} WHERE {condition} ORDER BY w._key, w._src, w._id",
            Sql::list(outputs),
            workspace.work_rows(),
            condition
        );
        let delivered = db.spool(&query, &mapped_types.clone().chain(system_types).collect::<Vec<ColumnType>>())?;

        let outputs = target.columns.iter().map(|column| target.read_stored(column));
        let outputs = outputs.chain(extra.iter().map(|(output, _)| output.clone())).chain([sql!("w._key")]);
        let types = mapped_types.chain(extra.iter().map(|&(_, column_type)| column_type)).chain([ColumnType::Checksum]);
        let types: Vec<ColumnType> = types.collect();
        let query = sql!(
            "SELECT {outputs} FROM (SELECT min(w._id) AS _id FROM {work} WHERE {condition} GROUP BY w._key) AS f
             JOIN {operand} ON w._id = f._id JOIN {stored} ON {has_key} ORDER BY w._key",
            outputs = Sql::list(outputs),
            work = workspace.work_rows(),
            condition,
            operand = target.work_operand(),
            stored = target.stored(),
            has_key = target.has_delivered_key(),
        );
        let stored = if delivered.row_count() > 0 { db.spool(&query, &types)? } else { Spool::new(types.len()) };
        Ok(Self { delivered, stored, columns: target.columns.len(), stored_width: types.len() })
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<RowsOfKey>> {
        let mut delivered = Runs::new(&self.delivered, self.columns + WORK_COLUMNS.len(), self.columns + work::KEY);
        let mut stored = Runs::new(&self.stored, self.stored_width, self.stored_width - 1);
        let mut next = move || {
            let Some(key) = delivered.next_key()? else { return Ok(None) };
            Ok(Some(RowsOfKey { delivered: delivered.take(key)?, stored: stored.take(key)? }))
        };
        std::iter::from_fn(move || next().transpose())
    }
}

/// Steps through the runs of rows with one key checksum.
struct Runs<'a> {
    pages: Box<dyn Iterator<Item = Result<Rows>> + 'a>,
    page: Rows,
    position: usize,
    key_column: usize,
}

impl<'a> Runs<'a> {
    fn new(spool: &'a Spool, width: usize, key_column: usize) -> Self {
        Self { pages: Box::new(spool.pages()), page: Rows::new(width), position: 0, key_column }
    }

    fn next_key(&mut self) -> Result<Option<[u8; 32]>> {
        while self.position == self.page.len() {
            let Some(page) = self.pages.next() else { return Ok(None) };
            self.page = page?;
            self.position = 0;
        }
        let key = self.page.row(self.position).get(self.key_column).as_array();
        key.map(Some).ok_or_else(|| Error::internal("a work row has no key"))
    }

    fn take(&mut self, key: [u8; 32]) -> Result<Rows> {
        let mut run = Rows::new(self.page.width());
        while self.next_key()? == Some(key) {
            run.push_copy(self.page.row(self.position));
            self.position += 1;
        }
        Ok(run)
    }
}
