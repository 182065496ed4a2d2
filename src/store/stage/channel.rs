//! Lets a source read on one thread while its rows are written on another.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{io, thread};

use super::held::RowBuffer;
use super::log::LogWriter;
use super::sink::StagingSink;
use super::writer::{StagingBatch, StagingWriter};
use crate::error::{Error, Result};
use crate::shape::plan::Plan;
use crate::shape::sink::{Batch, Sink};
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::ledger::Feed;
use crate::value::Rows;
use crate::workers::STACK_BYTES;

const IDS_PER_BLOCK: i64 = 1 << 20;
const MAX_QUEUED_BATCHES: usize = 3;
/// Past this size, a second connection is worth opening on an engine that inserts slowly.
const SECOND_WRITER_BYTES: usize = 3 << 20;
/// After a batch of this size, the source waits until the batch is written.
const HUGE_BYTES: usize = 16 << 20;

enum WriterRequest {
    /// `done` is dropped after the write, which wakes a source that waits for it.
    Write {
        batch: StagingBatch,
        done: Option<SyncSender<()>>,
    },
    DrawIds(SyncSender<Range<i64>>),
}

/// What the source sees when the writer has failed. The writer's error is the one that is reported.
fn stopped<E>(_: E) -> Error {
    Error::Database("staging was stopped".to_owned())
}

struct ChannelSink<'a> {
    sender: &'a SyncSender<WriterRequest>,
    log: LogWriter<'a>,
    /// Receives the mapped rows instead of the log.
    holder: Option<&'a mut RowBuffer>,
}

impl ChannelSink<'_> {
    fn send(&self, batch: StagingBatch) -> Result<()> {
        if batch.bytes() < HUGE_BYTES {
            return self.sender.send(WriterRequest::Write { batch, done: None }).map_err(stopped);
        }
        let (done, written) = mpsc::sync_channel(0);
        self.sender.send(WriterRequest::Write { batch, done: Some(done) }).map_err(stopped)?;
        while written.recv().is_ok() {}
        Ok(())
    }
}

impl StagingSink for ChannelSink<'_> {
    fn write_source_rows(&mut self, source: usize, rows: Rows) -> Result<()> {
        self.send(StagingBatch::SourceRows(source, rows))
    }

    fn commit(&mut self, mapped_rows: &[u64]) -> Result<()> {
        if let Some(holder) = &mut self.holder {
            holder.commit(mapped_rows);
        }
        self.log.commit(mapped_rows).map_err(stopped)
    }

    /// Rows that are already written are deleted when the load is marked as failed.
    fn abort(&mut self) -> Result<()> {
        self.log.abort();
        Ok(())
    }
}

impl Sink for ChannelSink<'_> {
    fn allocate_ids(&mut self) -> Result<Range<i64>> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.sender.send(WriterRequest::DrawIds(reply)).map_err(stopped)?;
        answer.recv().map_err(stopped)
    }

    fn begin(&mut self, load_id: i64, plan: Option<&Plan>) -> Result<()> {
        if let Some(holder) = &mut self.holder {
            holder.begin(load_id);
        } else if let Some(plan) = plan {
            self.log.begin(load_id, plan).map_err(stopped)?;
        }
        Ok(())
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        match batch {
            Batch::Elements(table, rows) => self.send(StagingBatch::Elements(table, rows)),
            Batch::Mapped(stream, rows) => match &mut self.holder {
                Some(holder) => holder.add(stream, rows),
                None => self.log.add_page(stream, &rows).map_err(stopped),
            },
            Batch::Rejects(records) => self.send(StagingBatch::Rejects(records)),
            Batch::Members(members) => self.send(StagingBatch::Members(members)),
        }
    }
}

/// The requests that wait for a writer. Dropping the receiver stops the source.
struct RequestQueue(Mutex<Option<Receiver<WriterRequest>>>);

impl RequestQueue {
    /// Serves all requests. If one connection cannot keep up with the source, a large load gets a second.
    fn write_all(&self, db: &mut Db, feed: &Feed) -> Result<()> {
        let mut url = if db.engine.capabilities().has_slow_inserts { db.concurrent_writer_url() } else { None };
        // If the second connection or its thread cannot be opened, continue with one.
        let write_second = |url: DbUrl| Db::connect(&url).map_or(Ok(()), |mut db| self.write(&mut db, feed, |_| ()));
        thread::scope(|scope| {
            let mut worker = None;
            let outcome = self.write(db, feed, |bytes| {
                if bytes > SECOND_WRITER_BYTES
                    && let Some(url) = url.take()
                {
                    worker = thread::Builder::new().spawn_scoped(scope, move || write_second(url)).ok();
                }
            });
            worker.map_or(Ok(()), |worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic))).and(outcome)
        })
    }

    /// `on_progress` receives the number of bytes that this writer has taken so far.
    fn write(&self, db: &mut Db, feed: &Feed, mut on_progress: impl FnMut(usize)) -> Result<()> {
        let mut writer = StagingWriter::new(feed);
        let mut bytes = 0;
        let outcome = std::iter::from_fn(|| self.next()).try_for_each(|request| match request {
            WriterRequest::Write { batch, done: _dropped_after_write } => {
                bytes += batch.bytes();
                on_progress(bytes);
                writer.write(db, batch)
            }
            WriterRequest::DrawIds(reply) => reply.send(feed.allocate_ids(db, IDS_PER_BLOCK)?).map_err(stopped),
        });
        if outcome.is_err()
            && let Ok(mut receiver) = self.0.lock()
        {
            *receiver = None;
        }
        outcome
    }

    fn next(&self) -> Option<WriterRequest> {
        self.0.lock().ok()?.as_ref()?.recv().ok()
    }
}

/// Runs `produce` on a new thread, while the calling thread writes its rows. `produce` returns its result and its
/// unused ids. If `produce` maps rows, the feed's log table must exist.
pub fn run<T: Send>(
    db: &mut Db,
    feed: &Feed,
    produce: impl FnOnce(&mut dyn StagingSink) -> Result<(T, Range<i64>)> + Send,
) -> Result<T> {
    run_buffering(db, feed, None, produce)
}

/// Like [`run`], but the mapped rows go to `holder` if one is given.
pub fn run_buffering<T: Send>(
    db: &mut Db,
    feed: &Feed,
    holder: Option<&mut RowBuffer>,
    produce: impl FnOnce(&mut dyn StagingSink) -> Result<(T, Range<i64>)> + Send,
) -> Result<T> {
    let (sender, requests) = mpsc::sync_channel(MAX_QUEUED_BATCHES);
    let source = move || {
        let send_pieces = |pieces: Rows| {
            let sent = sender.send(WriterRequest::Write { batch: StagingBatch::LogPieces(pieces), done: None });
            sent.map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))
        };
        let mut channel = ChannelSink { sender: &sender, log: LogWriter::new(&send_pieces), holder };
        let produced = produce(&mut channel)?;
        channel.log.send_batch().map_err(stopped)?;
        Ok(produced)
    };
    let (result, unused) = thread::scope(|scope| -> Result<_> {
        let builder = thread::Builder::new().name("source".to_owned()).stack_size(STACK_BYTES);
        let producer = builder.spawn_scoped(scope, source).map_err(Error::thread)?;
        RequestQueue(Mutex::new(Some(requests))).write_all(db, feed)?;
        producer.join().unwrap_or_else(|panic| resume_unwind(panic))
    })?;
    if !unused.is_empty() {
        feed.release_ids(db, unused)?;
    }
    Ok(result)
}
