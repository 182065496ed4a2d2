//! Rows into the staging tables, and out of them again.

mod clear;
mod writer;

use std::ops::Range;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

pub use clear::{clear_failed, clear_older, recover};

use crate::db::Db;
use crate::error::{Error, Result};
use crate::ledger::Feed;
use crate::shred::{Batch, Sink};
use crate::xml::Stop;

const IDS_PER_BLOCK: i64 = 1 << 20;
/// How many batches may wait for the database.
const QUEUE: usize = 3;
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
        let mut writer = writer::Writer::new(feed);
        // Leaving early drops the receiver, which stops the producer.
        messages.into_iter().try_for_each(|message| match message {
            Message::Batch(batch) => writer.write(db, batch),
            Message::DrawIds(reply) => feed.draw_ids(db, IDS_PER_BLOCK).map(|ids| drop(reply.send(ids))),
        })?;
        let produced = producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        produced.map_err(|_| Error::Database("staging was stopped".to_owned()))
    })?;
    if !unused.is_empty() {
        feed.return_ids(db, unused)?;
    }
    Ok(result)
}
