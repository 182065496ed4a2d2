//! `changes`: an audit table says which keys of a source to read.

use super::connections::Connections;
use super::relation::Relation;
use super::signature::signature;
use super::window;
use crate::error::{Error, Result};
use crate::shape::feed::{Changes, Settings};
use crate::shape::plan::{Level, Source, TablePlan, Watermark};
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::engine::Readable;
use crate::sql::quote;
use crate::store::ledger::Feed;
use crate::store::ledger::watermarks::{self, NewMark};
use crate::store::merge::{Extract, LogState};
use crate::value::{ColumnType, Converter, Spool, time};

pub struct Audit {
    label: String,
    /// The table that it fills.
    table: TableName,
    from: String,
    /// The audit table's key columns, each with the source's column that it logs.
    key: Vec<(Readable, StoredColumn)>,
    order: Vec<Readable>,
    watermark: Watermark,
    /// A mark holds only for the audit table and the columns that it was taken with.
    signature: String,
    /// `None` before the first copy, and `Some(None)` if the audit table was empty then.
    stored: Option<Option<Level>>,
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
        let (file, span, changes) = (&settings.file, changes.span(), changes.get_ref());
        let wrong = |reason: String| file.error(span.clone(), reason);
        let table = Relation::of_table(source, file, relation.title, relation.section, &changes.table)?;
        let columns = |names: &[String]| -> Result<Vec<Readable>> {
            names.iter().map(|name| table.column(name).cloned().map_err(wrong)).collect()
        };
        let (logged, order) = (columns(&changes.key.0)?, columns(&changes.watermark.0)?);
        let is_constant =
            |index: usize| plan.inputs.iter().all(|input| matches!(input.sources[index], Source::Constant(_)));
        let key = plan.key().iter().filter(|&&index| !is_constant(index));
        let key: Option<Vec<&Readable>> =
            key.map(|&index| relation.column(Relation::origin(plan, index)?).ok()).collect();
        let key = key.filter(|key| key.len() == logged.len() && !key.is_empty()).ok_or_else(|| {
            wrong(
                "changes.key must name a column for each column of key, and those must be the source's own".to_owned(),
            )
        })?;
        let column_type = order.iter().map(|own| own.column.column_type).reduce(ColumnType::widen);
        let column_type = column_type
            .filter(|own| own.is_exact_number() || matches!(own, ColumnType::Date | ColumnType::Timestamp))
            .ok_or_else(|| {
                wrong("the changes.watermark columns must be all exact numbers, all dates or all timestamps".to_owned())
            })?;
        let mut watermark =
            Watermark { columns: Vec::new(), column_type, start: None, lookback: Level::default(), since: None };
        if let Some(lookback) = &relation.section.lookback {
            let distance = watermark.distance(&lookback.get_ref().text, converter);
            watermark.lookback =
                distance.map_err(|reason| file.error(lookback.span(), format!("lookback: {reason}")))?;
        }
        let since = settings.stored.since.as_ref().map(|since| watermark.level(since, converter)).transpose();
        watermark.since = since.map_err(|reason| Error::Usage(format!("--since: {reason}")))?;

        let signature = signature(plan, relation, &table.from, changes);
        let has_rows = db.has_rows(&plan.name)?;
        let stored = watermarks::of_scope(db, feed.id, &plan.name, &signature)?.filter(|_| has_rows);
        let stored = stored.map(|mark| watermark.level(&mark, converter).ok());
        let key = logged.into_iter().zip(key.into_iter().map(|own| own.column.clone())).collect();
        let label = table.label.to_owned();
        Ok(Self { label, table: plan.name.clone(), from: table.from, key, order, watermark, signature, stored })
    }

    /// Notes the logged keys and the new mark in `extract`. Returns the condition on the source's rows, unless all
    /// are to be read.
    pub fn read(&self, source: &mut Db, converter: &Converter, extract: &mut Extract) -> Result<Option<String>> {
        let newest = self.newest(source, converter)?;
        let has_restarted = newest.is_some() && Some(newest) < self.stored;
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
        let Some(stored) = self.stored.filter(|_| !has_restarted && !extract.is_empty) else { return Ok(None) };

        let order: Vec<&Readable> = self.order.iter().collect();
        let floor = self.watermark.floor(stored);
        let recent =
            floor.and_then(|floor| window::condition(source.engine, &order, &self.watermark, floor, &converter.zone));
        let entries = format!("FROM {} WHERE {}", self.from, recent.as_deref().unwrap_or("1 = 1"));
        let list = |part: &dyn Fn(&(Readable, StoredColumn)) -> String| {
            self.key.iter().map(part).collect::<Vec<_>>().join(", ")
        };
        let types: Vec<ColumnType> = self.key.iter().map(|(logged, _)| logged.read_as).collect();
        // DISTINCT would go by the column's collation, which may take two keys for one.
        let keys: Spool =
            source.spool(&format!("SELECT {} {entries}", list(&|(logged, _)| logged.sql.clone())), &types)?;
        extract.logged = Some(keys);
        let logged = list(&|(logged, own)| source.engine.comparable(&logged.column, own));
        Ok(Some(format!("({}) IN (SELECT {logged} {entries})", list(&|(_, own)| quote(&own.name)))))
    }

    /// A log that is empty or has started again may reuse its numbers. So the old mark is withdrawn at once, whether
    /// or not this run goes on to store a new one.
    pub fn withdraw_mark(&self, db: &mut Db, feed: &Feed, log: LogState) -> Result<()> {
        match log {
            LogState::Continued => Ok(()),
            LogState::Empty => watermarks::blank(db, feed.id, &self.table, &self.signature),
            LogState::Restarted => watermarks::forget(db, feed.id, &self.table, &self.signature),
        }
    }

    fn newest(&self, source: &mut Db, converter: &Converter) -> Result<Option<Level>> {
        let Some(first) = self.order.first() else { return Ok(None) };
        let order: Vec<&str> = self.order.iter().map(|own| own.sql.as_str()).collect();
        let value =
            if let [only] = order.as_slice() { (*only).to_owned() } else { format!("coalesce({})", order.join(", ")) };
        let key = source.engine.sort_key(&value, self.watermark.column_type);
        let sql = format!("SELECT {value} FROM {} WHERE {value} IS NOT NULL ORDER BY {key} DESC LIMIT 1", self.from);
        let rows = source.fetch(&sql, &[first.read_as])?;
        let Some(newest) = rows.first().map(|row| row.get(0)) else { return Ok(None) };
        let mut scratch = String::new();
        let level = converter.carry(newest, self.watermark.floor_type(), first.is_zoneless, &mut scratch, &mut None);
        let level = level.ok().and_then(Level::of);
        level.filter(|level| !self.watermark.is_time() || !level.is_far_ahead_of(time::now())).map(Some).ok_or_else(
            || {
                Error::Usage(format!(
                    "the newest entry of {} has {newest}, which is no valid mark or is more than a day ahead",
                    self.label
                ))
            },
        )
    }
}
