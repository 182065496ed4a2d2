//! Rows into the staging tables, and out of them again.

mod clear;
mod writer;

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

pub use clear::{clear_failed, clear_older, recover};

use crate::error::{Error, Result};
use crate::read::xml::Stop;
use crate::shape::shred::{Batch, Sink};
use crate::store::db::Db;
use crate::store::engine::DbUrl;
use crate::store::ledger::Feed;

const IDS_PER_BLOCK: i64 = 1 << 20;
/// How many batches may wait for the database.
const QUEUE: usize = 3;
const BYTES_BEFORE_HELP: usize = 3 << 20;
/// Enough for the deepest nesting of entities.
const STACK_BYTES: usize = 16 << 20;

enum Message {
    Batch(Batch),
    DrawIds(SyncSender<Range<i64>>),
}

struct Channel(SyncSender<Message>);

impl Sink for Channel {
    fn draw_ids(&mut self) -> Result<Range<i64>, Stop> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.0.send(Message::DrawIds(reply)).map_err(|_| Stop::Enough)?;
        answer.recv().map_err(|_| Stop::Enough)
    }

    fn send(&mut self, batch: Batch) -> Result<(), Stop> {
        self.0.send(Message::Batch(batch)).map_err(|_| Stop::Enough)
    }
}

/// The messages that wait for a writer. Closing it stops the producer.
struct Queue(Mutex<Option<Receiver<Message>>>);

impl Queue {
    /// Where one connection cannot keep up, a large load gets a second.
    fn write_all(&self, db: &mut Db, feed: &Feed) -> Result<()> {
        thread::scope(|scope| {
            let (mut url, mut helper) =
                (db.for_other_writers().filter(|_| db.engine.abilities().takes_rows_slowly), None);
            // Help that cannot be had is done without.
            let help = |url: DbUrl| Db::connect(&url).map_or(Ok(()), |mut db| self.write(&mut db, feed, |_| ()));
            let own = self.write(db, feed, |bytes| {
                if let Some(url) = url.take_if(|_| bytes > BYTES_BEFORE_HELP) {
                    helper = thread::Builder::new().spawn_scoped(scope, move || help(url)).ok();
                }
            });
            helper.map_or(Ok(()), |helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))).and(own)
        })
    }

    /// `taken` hears how many bytes of rows this writer has taken so far.
    fn write(&self, db: &mut Db, feed: &Feed, mut taken: impl FnMut(usize)) -> Result<()> {
        let (mut writer, mut bytes) = (writer::Writer::new(feed), 0);
        let written = std::iter::from_fn(|| self.next()).try_for_each(|message| match message {
            Message::Batch(batch) => {
                if let Batch::Rows(_, rows) = &batch {
                    bytes += rows.bytes();
                    taken(bytes);
                }
                writer.write(db, batch)
            }
            Message::DrawIds(reply) => feed.draw_ids(db, IDS_PER_BLOCK).map(|ids| drop(reply.send(ids))),
        });
        written.inspect_err(|_| drop(self.0.lock().map(|mut messages| messages.take())))
    }

    fn next(&self) -> Option<Message> {
        self.0.lock().ok()?.as_ref()?.recv().ok()
    }
}

/// Runs `produce` on a thread of its own while this one writes what it sends. Besides its result,
/// `produce` returns the ids that it has left over.
pub fn run<T: Send>(
    db: &mut Db,
    feed: &Feed,
    produce: impl FnOnce(&mut dyn Sink) -> Result<(T, Range<i64>), Stop> + Send,
) -> Result<T> {
    let (sender, messages) = mpsc::sync_channel(QUEUE);
    let (result, unused) = thread::scope(|scope| {
        let producer = thread::Builder::new()
            .name("shredder".to_owned())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, move || produce(&mut Channel(sender)));
        let producer = producer.map_err(Error::thread)?;
        Queue(Mutex::new(Some(messages))).write_all(db, feed)?;
        let produced = producer.join().unwrap_or_else(|panic| resume_unwind(panic));
        produced.map_err(|_| Error::Database("staging was stopped".to_owned()))
    })?;
    if !unused.is_empty() {
        feed.return_ids(db, unused)?;
    }
    Ok(result)
}
