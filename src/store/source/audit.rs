//! Implements `changes`: an audit table lists the keys of the source rows to read.

use super::connections::Connections;
use super::relation::Relation;
use super::signature::signature;
use super::window;
use crate::error::{Error, Result};
use crate::shape::feed::{Changes, Settings};
use crate::shape::plan::{ColumnId, ColumnSource, TablePlan, Watermark, WatermarkValue};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::ReadableColumn;
use crate::store::ledger::Feed;
use crate::store::ledger::watermarks::{self, NewMark};
use crate::store::merge::{Extract, LogState};
use crate::table::{StoredColumn, TableName};
use crate::value::{ColumnType, Converter, time};

pub struct Audit {
    label: String,
    /// The target table.
    table: TableName,
    from: Sql,
    key: Vec<LoggedColumn>,
    order: Vec<ReadableColumn>,
    watermark: Watermark,
    /// A mark is valid only for the audit table and the columns that it was taken with.
    signature: String,
    /// `None` before the first copy, and `Some(None)` if the audit table was empty then.
    stored_mark: Option<Option<WatermarkValue>>,
}

/// A key column of the audit table, and the source column whose values it logs.
struct LoggedColumn {
    audit: ReadableColumn,
    source: StoredColumn,
}

impl Audit {
    pub fn open(
        connections: &mut Connections,
        feed: &Feed,
        settings: &Settings,
        plan: &TablePlan,
        relation: &Relation<'_>,
        changes: &toml::Spanned<Changes>,
        converter: &Converter,
    ) -> Result<Self> {
        let Connections { target: db, source } = connections;
        let file = &settings.file;
        let span = changes.span();
        let changes = changes.get_ref();
        let invalid = |reason: String| file.error(span.clone(), reason);
        let table = Relation::of_table(source, file, relation.title, relation.section, &changes.table)?;
        let columns = |names: &[String]| -> Result<Vec<ReadableColumn>> {
            names.iter().map(|name| table.column(name).cloned().map_err(invalid)).collect()
        };
        let logged = columns(&changes.key.0)?;
        let order = columns(&changes.watermark.0)?;
        let is_constant = |column: ColumnId| {
            plan.inputs.iter().all(|input| matches!(input.sources[column], ColumnSource::Constant(_)))
        };
        let key = plan.key().iter().filter(|&&column| !is_constant(column));
        let key: Option<Vec<&ReadableColumn>> =
            key.map(|&column| relation.column(Relation::origin(plan, column)?).ok()).collect();
        let key = key.filter(|key| key.len() == logged.len() && !key.is_empty()).ok_or_else(|| {
            invalid(
                "changes.key must name a column for each column of key, and those must be the source's own".to_owned(),
            )
        })?;
        let column_type = order.iter().map(|readable| readable.column.column_type).reduce(ColumnType::widen);
        let column_type = column_type
            .filter(|common| common.is_exact_number() || matches!(common, ColumnType::Date | ColumnType::Timestamp))
            .ok_or_else(|| {
                invalid(
                    "the changes.watermark columns must be all exact numbers, all dates or all timestamps".to_owned(),
                )
            })?;
        let mut watermark = Watermark {
            columns: Vec::new(),
            column_type,
            start: None,
            lookback: WatermarkValue::default(),
            since: None,
        };
        if let Some(lookback) = &relation.section.lookback {
            let distance = watermark.parse_lookback(&lookback.get_ref().text, converter);
            watermark.lookback =
                distance.map_err(|reason| file.error(lookback.span(), format!("lookback: {reason}")))?;
        }
        let since = settings.stored.since.as_ref().map(|since| watermark.parse_value(since, converter)).transpose();
        watermark.since = since.map_err(|reason| Error::Usage(format!("--since: {reason}")))?;

        let signature = signature(plan, relation, &table.from, changes);
        let has_rows = db.has_rows(&plan.name)?;
        let stored_mark = match watermarks::of_scope(db, feed.id, &plan.name, &signature)? {
            // A blank mark does not parse, and means that the audit table was empty.
            Some(mark) if has_rows => Some(watermark.parse_value(&mark, converter).ok()),
            _ => None,
        };
        let key = logged.into_iter().zip(key);
        let key = key.map(|(audit, source)| LoggedColumn { audit, source: source.column.clone() }).collect();
        let label = table.label.to_owned();
        Ok(Self { label, table: plan.name.clone(), from: table.from, key, order, watermark, signature, stored_mark })
    }

    /// Records the logged keys and the new mark in `extract`. Returns the condition on the source's rows, or `None` if
    /// all rows must be read.
    pub fn read(&self, source: &mut Db, converter: &Converter, extract: &mut Extract) -> Result<Option<Sql>> {
        let newest = self.newest_mark(source, converter)?;
        let has_restarted = newest.is_some() && Some(newest) < self.stored_mark;
        if has_restarted {
            tracing::warn!("{} ends before its stored mark, so all of {} is read", self.label, extract.label);
        }
        let mark = newest.map(|mark| self.watermark.text(mark)).unwrap_or_default();
        extract.log = match newest {
            _ if has_restarted => LogState::Restarted,
            None => LogState::Empty,
            Some(_) => LogState::Continued,
        };
        extract.mark =
            Some(NewMark { scope_hash: self.signature.clone(), scope: format!("changes in {}", self.label), mark });
        if has_restarted || extract.is_empty {
            return Ok(None);
        }
        let Some(stored_mark) = self.stored_mark else { return Ok(None) };

        let order: Vec<&ReadableColumn> = self.order.iter().collect();
        let floor = self.watermark.floor(stored_mark);
        let recent =
            floor.and_then(|floor| window::condition(source.engine, &order, &self.watermark, floor, &converter.zone));
        let entries = sql!("FROM {} WHERE {}", self.from, Sql::all(recent));
        let outputs = Sql::list(self.key.iter().map(|key| &key.audit.sql));
        let types: Vec<ColumnType> = self.key.iter().map(|key| key.audit.read_as).collect();
        // No DISTINCT, since the column's collation may treat two different keys as equal.
        extract.logged = Some(source.spool(&sql!("SELECT {outputs} {entries}", outputs, entries), &types)?);
        Ok(Some(sql!(
            "({key}) IN (SELECT {logged} {entries})",
            key = Sql::idents(self.key.iter().map(|key| &key.source.name)),
            logged = Sql::list(self.key.iter().map(|key| source.engine.comparable(&key.audit.column, &key.source))),
            entries,
        )))
    }

    /// An audit table that is empty or has restarted may reuse its numbers. So the old mark is withdrawn immediately,
    /// whether or not this run stores a new one.
    pub fn withdraw_mark(&self, db: &mut Db, feed: &Feed, log: LogState) -> Result<()> {
        match log {
            LogState::Continued => Ok(()),
            LogState::Empty => watermarks::reset(db, feed.id, &self.table, &self.signature),
            LogState::Restarted => watermarks::delete(db, feed.id, &self.table, &self.signature),
        }
    }

    fn newest_mark(&self, source: &mut Db, converter: &Converter) -> Result<Option<WatermarkValue>> {
        let Some(first) = self.order.first() else { return Ok(None) };
        let columns = Sql::list(self.order.iter().map(|readable| &readable.sql));
        let value = if self.order.len() == 1 { columns } else { sql!("coalesce({columns})", columns) };
        let query = sql!(
            "SELECT {value} FROM {audit} WHERE {value} IS NOT NULL ORDER BY {sort_key} DESC",
            value,
            audit = self.from,
            sort_key = source.engine.sort_key(&value, self.watermark.column_type),
        );
        let rows = source.fetch(&source.engine.limited(&query, 1), &[first.read_as])?;
        let Some(newest) = rows.first().map(|row| row.get(0)) else { return Ok(None) };
        let mut scratch = String::new();
        let mark = converter.cast_from_database(
            newest,
            self.watermark.floor_type(),
            first.is_zoneless,
            &mut scratch,
            &mut None,
        );
        match mark.ok().and_then(WatermarkValue::of) {
            Some(mark) if !self.watermark.is_time() || !mark.is_far_ahead_of(time::now()) => Ok(Some(mark)),
            _ => Err(Error::Usage(format!(
                "the newest entry of {} has {newest}, which is no valid mark or is more than a day ahead",
                self.label
            ))),
        }
    }
}
