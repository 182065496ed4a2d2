//! Lets a source read on one thread while its rows are written on another.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{io, thread};

use super::held::Holder;
use super::log::LogWriter;
use super::writer::{Parcel, Writer};
use crate::error::{Error, Result};
use crate::shape::plan::Plan;
use crate::shape::sink::{Batch, Sink};
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::ledger::Feed;
use crate::value::Rows;
use crate::workers::STACK_BYTES;

const IDS_PER_BLOCK: i64 = 1 << 20;
/// How many batches may wait for the database.
const QUEUE: usize = 3;
/// Past this, a second connection is worth opening on an engine that takes rows slowly.
const SECOND_WRITER_BYTES: usize = 3 << 20;
/// After a batch of this size, the source waits until it is written.
const HUGE_BYTES: usize = 16 << 20;

enum Message {
    /// With a channel to hang up once it is written, if the source waits for that.
    Write(Parcel, Option<SyncSender<()>>),
    DrawIds(SyncSender<Range<i64>>),
}

/// The writer has failed, and its own error says why.
fn stopped<E>(_: E) -> Error {
    Error::Database("staging was stopped".to_owned())
}

struct Channel<'a> {
    sender: &'a SyncSender<Message>,
    log: LogWriter<'a>,
    /// It takes the mapped rows, in place of the log.
    holder: Option<&'a mut Holder>,
}

impl Channel<'_> {
    fn send(&self, parcel: Parcel) -> Result<()> {
        if parcel.bytes() < HUGE_BYTES {
            return self.sender.send(Message::Write(parcel, None)).map_err(stopped);
        }
        let (waiter, written) = mpsc::sync_channel(0);
        self.sender.send(Message::Write(parcel, Some(waiter))).map_err(stopped)?;
        written.iter().for_each(drop);
        Ok(())
    }
}

/// Each load that it begins must be committed or aborted.
pub trait StagingSink: Sink {
    /// `source` is an index into the layout's sources.
    fn write_source_rows(&mut self, source: usize, rows: Rows) -> Result<()>;

    /// Ends a load, given the count of each stream's rows less those of rejected records.
    fn commit(&mut self, mapped_rows: &[u64]) -> Result<()>;

    /// Ends a load that has failed.
    fn abort(&mut self) -> Result<()>;
}

impl StagingSink for Channel<'_> {
    fn write_source_rows(&mut self, source: usize, rows: Rows) -> Result<()> {
        self.send(Parcel::SourceRows(source, rows))
    }

    fn commit(&mut self, mapped_rows: &[u64]) -> Result<()> {
        self.holder.iter_mut().for_each(|holder| holder.commit(mapped_rows));
        self.log.commit(mapped_rows).map_err(stopped)
    }

    /// What has been written is cleared away when the load is marked as failed.
    fn abort(&mut self) -> Result<()> {
        self.log.abort();
        Ok(())
    }
}

impl Sink for Channel<'_> {
    fn draw_ids(&mut self) -> Result<Range<i64>> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.sender.send(Message::DrawIds(reply)).map_err(stopped)?;
        answer.recv().map_err(stopped)
    }

    fn begin(&mut self, load_id: i64, plan: Option<&Plan>) -> Result<()> {
        self.holder.iter_mut().for_each(|holder| holder.begin(load_id));
        plan.filter(|_| self.holder.is_none()).map_or(Ok(()), |plan| self.log.begin(load_id, plan).map_err(stopped))
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        match batch {
            Batch::Elements(table, rows) => self.send(Parcel::Elements(table, rows)),
            Batch::Mapped(stream, rows) => match &mut self.holder {
                Some(holder) => holder.add(stream, rows),
                None => self.log.add_page(stream, &rows).map_err(stopped),
            },
            Batch::Rejects(records) => self.send(Parcel::Rejects(records)),
            Batch::Members(members) => self.send(Parcel::Members(members)),
        }
    }
}

/// The messages that wait for a writer. Closing it stops the producer.
struct Queue(Mutex<Option<Receiver<Message>>>);

impl Queue {
    /// Where one connection cannot keep up, a large load gets a second.
    fn write_all(&self, db: &mut Db, feed: &Feed) -> Result<()> {
        thread::scope(|scope| {
            let mut url = db.for_other_writers().filter(|_| db.engine.abilities().takes_rows_slowly);
            let mut helper = None;
            // Help that cannot be had is done without.
            let help = |url: DbUrl| Db::connect(&url).map_or(Ok(()), |mut db| self.write(&mut db, feed, |_| ()));
            let own = self.write(db, feed, |bytes| {
                if let Some(url) = url.take_if(|_| bytes > SECOND_WRITER_BYTES) {
                    helper = thread::Builder::new().spawn_scoped(scope, move || help(url)).ok();
                }
            });
            helper.map_or(Ok(()), |helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))).and(own)
        })
    }

    /// `taken` hears how many bytes of rows this writer has taken so far.
    fn write(&self, db: &mut Db, feed: &Feed, mut taken: impl FnMut(usize)) -> Result<()> {
        let (mut writer, mut bytes) = (Writer::new(feed), 0);
        let written = std::iter::from_fn(|| self.next()).try_for_each(|message| match message {
            Message::Write(parcel, waiter) => {
                bytes += parcel.bytes();
                taken(bytes);
                writer.write(db, parcel)?;
                drop(waiter);
                Ok(())
            }
            Message::DrawIds(reply) => feed.draw_ids(db, IDS_PER_BLOCK).map(|ids| drop(reply.send(ids))),
        });
        written.inspect_err(|_| drop(self.0.lock().map(|mut messages| messages.take())))
    }

    fn next(&self) -> Option<Message> {
        self.0.lock().ok()?.as_ref()?.recv().ok()
    }
}

/// Runs a source on a thread of its own while this one writes what it sends. Besides its result, `produce` returns
/// the ids that it has left over. If it maps rows, the feed's log must exist.
pub fn run<T: Send>(
    db: &mut Db,
    feed: &Feed,
    produce: impl FnOnce(&mut dyn StagingSink) -> Result<(T, Range<i64>)> + Send,
) -> Result<T> {
    run_holding(db, feed, None, produce)
}

/// The same, but a holder takes the mapped rows if there is one.
pub fn run_holding<T: Send>(
    db: &mut Db,
    feed: &Feed,
    holder: Option<&mut Holder>,
    produce: impl FnOnce(&mut dyn StagingSink) -> Result<(T, Range<i64>)> + Send,
) -> Result<T> {
    let (sender, messages) = mpsc::sync_channel(QUEUE);
    let source = move || {
        let send_pieces = |pieces: Rows| {
            let sent = sender.send(Message::Write(Parcel::LogPieces(pieces), None));
            sent.map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))
        };
        let mut channel = Channel { sender: &sender, log: LogWriter::new(&send_pieces), holder };
        let produced = produce(&mut channel)?;
        channel.log.send_rest().map_err(stopped)?;
        Ok(produced)
    };
    let (result, unused) = thread::scope(|scope| -> Result<_> {
        let builder = thread::Builder::new().name("source".to_owned()).stack_size(STACK_BYTES);
        let producer = builder.spawn_scoped(scope, source).map_err(Error::thread)?;
        Queue(Mutex::new(Some(messages))).write_all(db, feed)?;
        producer.join().unwrap_or_else(|panic| resume_unwind(panic))
    })?;
    if !unused.is_empty() {
        feed.return_ids(db, unused)?;
    }
    Ok(result)
}
