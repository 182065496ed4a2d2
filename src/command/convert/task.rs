//! Converts some inputs: one thread reads them while another makes their rows into arrays and row groups.

use std::borrow::Cow;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use serde::{Deserialize, Serialize};

use super::assembly::Assembly;
use super::reports::REJECTS;
use super::roster::Ticket;
use super::tables::{Shaping, Tables};
use crate::columnar::{CAPACITY, Writer};
use crate::command::input_file::InputFile;
use crate::command::side_by_side::shred_all;
use crate::command::{FileReport, Reading};
use crate::error::{Error, Result};
use crate::read::input::Source;
use crate::read::model::Model;
use crate::shape::shred::{Blueprint, Shredder};
use crate::shape::sink::{Batch, Sink};
use crate::store::ledger::counts::{Counts, TableCounts};
use crate::value::Converter;

/// How many batches may wait for the second thread.
const QUEUE: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct TaskOutcome {
    /// Each with the hash of its content.
    pub files: Vec<(FileReport, Option<String>)>,
    /// Only those that have rows.
    pub tables: TableCounts,
}

/// Each names a feed by its index.
enum Message {
    Batch(usize, Batch),
    /// All of this input's batches have been sent.
    End(usize, Box<InputFile>),
}

struct Channel {
    feed: usize,
    sender: SyncSender<Message>,
}

/// The second thread has failed, and its own error says why.
fn stopped<E>(_: E) -> Error {
    Error::Disk("the conversion was stopped".to_owned())
}

impl Sink for Channel {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.sender.send(Message::Batch(self.feed, batch)).map_err(stopped)
    }
}

type Taker<'a> = &'a mut dyn FnMut(Source, Ticket) -> Result<()>;

/// `inputs` passes each of them on, by rising id.
pub fn run_task(
    reading: &Reading,
    tables: &Tables,
    writer: &mut Writer,
    inputs: impl FnOnce(Taker<'_>) -> Result<()>,
) -> Result<TaskOutcome> {
    let converter = &Converter { zone: reading.settings.zone.clone(), capacity: CAPACITY };
    let (sender, messages) = mpsc::sync_channel(QUEUE);
    let assemble = || {
        let (mut assembly, mut files) = (Assembly::new(reading, tables, converter, writer), Vec::new());
        for message in messages {
            match message {
                Message::Batch(feed, batch) => assembly.add(&tables.feeds[feed], batch)?,
                Message::End(feed, input) => {
                    let hash = input.load.content_hash.clone();
                    files.push((assembly.conclude(&tables.feeds[feed], *input)?, hash));
                }
            }
        }
        Ok(files)
    };
    let files = thread::scope(|scope| {
        let assembler = thread::Builder::new().spawn_scoped(scope, assemble).map_err(Error::thread)?;
        let read = read(reading, tables, converter, sender, inputs);
        let files: Result<Vec<_>> = assembler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        files.and_then(|files| read.map(|()| files))
    })?;
    let filled = writer.counts().filter(|&(name, rows)| rows > 0 && name != REJECTS);
    let tables = filled.map(|(name, inserted)| (name.to_owned(), Counts { inserted, ..Counts::default() })).collect();
    Ok(TaskOutcome { files, tables })
}

fn read(
    reading: &Reading,
    tables: &Tables,
    converter: &Converter,
    sender: SyncSender<Message>,
    inputs: impl FnOnce(Taker<'_>) -> Result<()>,
) -> Result<()> {
    let Reading { settings, options, .. } = reading;
    let models: Vec<Cow<'_, Model>> = tables.feeds.iter().map(|feed| reading.model_for(&feed.catalog.shapes)).collect();
    let mut sinks: Vec<Channel> =
        (0..tables.feeds.len()).map(|feed| Channel { feed, sender: sender.clone() }).collect();
    let mut shredders = Vec::new();
    for ((feed, model), sink) in tables.feeds.iter().zip(&models).zip(&mut sinks) {
        let (plan, fold) = match &feed.shaping {
            Shaping::Mapped(plan) => (Some(plan), None),
            Shaping::Folded(plan) => (None, Some(plan)),
        };
        let layout = &feed.catalog.layout;
        shredders.push(Shredder::new(Blueprint { model, layout, plan, fold, settings, options, converter }, sink)?);
    }
    let numbered = |give: &mut dyn FnMut(usize, InputFile) -> Result<()>| {
        inputs(&mut |source, Ticket { id, feed, hash }| {
            tables.feeds.get(feed).ok_or_else(|| Error::broken("an input has no feed"))?;
            let mut input = InputFile::new(source);
            (input.load.id, input.load.content_hash) = (id, hash);
            give(feed, input)
        })
    };
    shred_all(&mut shredders, options.threads, numbered, |feed, shredder, mut input, shredded| {
        shredder.flush()?;
        let surveyed = input.load.content_hash.take();
        input.take(shredded);
        match surveyed {
            Some(hash) => input.expect_hash(Some(&hash)),
            None => input.find_hash(reading),
        }
        sender.send(Message::End(feed, Box::new(input))).map_err(stopped)
    })
}
