//! Runs a destination on a second thread, so that it works while the next rows are read.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::file::InputFile;
use super::task::Destination;
use crate::error::{Error, Result};
use crate::shape::sink::Batch;
use crate::workers::SCHEMA_STACK_BYTES;

/// How many batches may wait for the second thread.
const QUEUE: usize = 4;

/// A call to the destination. The `usize` is the index of the feed.
enum Message {
    Batch(usize, Batch),
    End(usize, Box<InputFile>),
}

/// The reading thread's proxy for the destination.
pub struct Background(SyncSender<Message>);

impl Background {
    fn send(&self, message: Message) -> Result<()> {
        // If the second thread has failed, its error replaces this one.
        self.0.send(message).map_err(|_| Error::internal("a destination has stopped"))
    }
}

impl Destination for Background {
    type File = InputFile;

    fn write(&mut self, feed: usize, batch: Batch) -> Result<()> {
        self.send(Message::Batch(feed, batch))
    }

    fn end_file(&mut self, feed: usize, file: InputFile) -> Result<()> {
        self.send(Message::End(feed, Box::new(file)))
    }
}

/// Calls `read` with a proxy for `destination`, which must not rely on allocating ids.
pub fn in_background<T>(
    destination: &mut (impl Destination<File = InputFile> + Send),
    read: impl FnOnce(&mut Background) -> Result<T>,
) -> Result<T> {
    let (sender, messages) = mpsc::sync_channel(QUEUE);
    let receive = || {
        messages.into_iter().try_for_each(|message| match message {
            Message::Batch(feed, batch) => destination.write(feed, batch),
            Message::End(feed, file) => destination.end_file(feed, *file),
        })
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(SCHEMA_STACK_BYTES);
        let receiver = builder.spawn_scoped(scope, receive).map_err(Error::thread)?;
        let outcome = read(&mut Background(sender));
        receiver.join().unwrap_or_else(|panic| resume_unwind(panic)).and(outcome)
    })
}
