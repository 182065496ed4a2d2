//! Takes each input's batches to the writer, and commits them or takes them back when the input ends.

use roaring::RoaringTreemap;

use super::dimensions::Dimensions;
use super::mapped::{self, Delivery};
use super::tables::{FeedTables, Shaping, Tables};
use crate::columnar::Writer;
use crate::command::input_file::InputFile;
use crate::command::{FileReport, Reading, planning};
use crate::error::{Error, Result};
use crate::shape::map::row::row_width;
use crate::shape::members::Members;
use crate::shape::plan::{ExtraColumns, Plan};
use crate::shape::sink::{Batch, Rejected};
use crate::store::ledger::Status;
use crate::store::ledger::rejects::{self, NewRejects};
use crate::value::{Converter, Spool};

pub struct Assembly<'a> {
    reading: &'a Reading,
    tables: &'a Tables,
    converter: &'a Converter,
    writer: &'a mut Writer,
    dimensions: Dimensions,
    extra_columns: Option<ExtraColumns>,
    held: Held,
}

/// What waits for the end of the current input. A child ends before its parent, and may be set aside with it.
struct Held {
    /// For each stream of a written plan.
    streams: Vec<Spool>,
    members: Members,
    rejects: Spool,
    set_aside: RoaringTreemap,
}

impl Held {
    fn new(tables: &Tables) -> Self {
        let plans = tables.feeds.iter().filter_map(written_plan);
        let streams = plans.flat_map(Plan::streams).map(|stream| Spool::new(row_width(stream))).collect();
        Self {
            streams,
            members: Members::none(),
            rejects: Spool::new(rejects::COLUMNS.len()),
            set_aside: RoaringTreemap::new(),
        }
    }

    fn reject(&mut self, records: Vec<Rejected>) -> Result<()> {
        let mut rows = NewRejects::new();
        for Rejected { load_id, ordinal, problems, xml, parent_id } in records {
            rows.push(load_id, ordinal, &problems, xml.as_deref(), parent_id);
            self.set_aside.insert(ordinal);
        }
        self.rejects.append(rows.into_rows())
    }
}

/// A run that has one has no other feed.
fn written_plan(feed: &FeedTables) -> Option<&Plan> {
    if let Shaping::Mapped(plan) = &feed.shaping { Some(plan) } else { None }
}

impl<'a> Assembly<'a> {
    pub fn new(reading: &'a Reading, tables: &'a Tables, converter: &'a Converter, writer: &'a mut Writer) -> Self {
        let extra_columns =
            |feed: &FeedTables| planning::extra_columns(written_plan(feed)?, &feed.catalog.layout, &reading.settings);
        let extra_columns = tables.feeds.first().and_then(extra_columns);
        Self {
            reading,
            tables,
            converter,
            writer,
            dimensions: Dimensions::default(),
            extra_columns,
            held: Held::new(tables),
        }
    }

    pub fn add(&mut self, feed: &FeedTables, batch: Batch) -> Result<()> {
        match batch {
            Batch::MainRows(table, rows) => self.writer.write(feed.first + table, &rows),
            Batch::Mapped(stream, rows) => self.held.streams[stream].append(rows),
            Batch::Rejects(mut records) => {
                if written_plan(feed).is_some() {
                    // It names an element, and only the default tables have rows for those.
                    records.iter_mut().for_each(|record| record.parent_id = None);
                }
                self.held.reject(records)
            }
            Batch::Members(members) => {
                members.iter().for_each(|member| self.held.members.0.push_copy(member));
                Ok(())
            }
            Batch::Elements(..) | Batch::SourceRows(..) => {
                Err(Error::broken("rows for staging are sent to a conversion"))
            }
        }
    }

    pub fn conclude(&mut self, feed: &FeedTables, mut input: InputFile) -> Result<FileReport> {
        let mut held = std::mem::replace(&mut self.held, Held::new(self.tables));
        if let Some(plan) = written_plan(feed).filter(|_| input.is_live()) {
            self.map(plan, &mut held, &mut input)?;
        }
        if input.is_live() {
            held.rejects.drain(|rows| self.writer.write(self.tables.schemas.len() - 1, &rows))?;
            self.writer.commit()?;
            self.dimensions.commit()?;
            input.load.status = Status::Loaded;
        } else {
            self.abort()?;
        }
        input.correct_warnings(self.extra_columns.as_ref());
        Ok(input.into_report())
    }

    fn abort(&mut self) -> Result<()> {
        self.writer.abort()?;
        self.dimensions.abort()
    }

    /// A pass that finds a record to set aside is taken back, and the next goes without that record.
    fn map(&mut self, plan: &Plan, held: &mut Held, input: &mut InputFile) -> Result<()> {
        let (settings, converter) = (&self.reading.settings, self.converter);
        loop {
            let Held { streams, members, set_aside, .. } = &*held;
            let delivery = Delivery {
                plan,
                settings,
                converter,
                load: &input.load,
                now: self.tables.now,
                streams,
                members,
                set_aside,
            };
            let found =
                mapped::write(&delivery, self.writer, &mut self.dimensions, &self.reading.options.selection.interrupt)?;
            let mut problems = input.load.problems.clone();
            problems.extend(found.problems);
            if found.is_fatal {
                input.load.fail(problems);
                return Ok(());
            }
            input.load.problems = problems;
            if found.set_aside.is_empty() {
                found.warnings.into_list().into_iter().for_each(|warning| input.warnings.add(warning));
                break;
            }
            self.abort()?;
            held.set_aside |= found.set_aside;
            found.rejects.drain(|rows| held.rejects.append(rows))?;
        }
        input.load.rejected_records = held.set_aside.len();
        input.load.staged_rows = plan.rows_by_table(&input.mapped_rows).map(|(_, rows)| rows).sum();
        if let Some(account) = &mut input.account {
            input.values = account.values(&held.set_aside)?;
        }
        Ok(())
    }
}
