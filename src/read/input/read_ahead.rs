//! Decompresses on one thread while another thread consumes the output.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use crate::error::Error;
use crate::read::xml::Stop;

/// Less compressed data than this is not worth a thread.
pub const MIN_BYTES: u64 = 128 << 10;
const BLOCK_BYTES: usize = 128 << 10;
const QUEUE: usize = 4;

type DataBlock = io::Result<Vec<u8>>;

/// Passes `consume` the bytes of the stream that `open` returns. An error surfaces at its place in the stream.
pub fn read_ahead<R: Read>(
    open: impl FnOnce() -> io::Result<R> + Send,
    consume: impl FnOnce(&mut dyn Read) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (sender, blocks) = mpsc::sync_channel(QUEUE);
    let produce = move || {
        if let Err(cause) = open().and_then(|stream| send_all(stream, &sender)) {
            // Sending fails only if the consumer has stopped, and so has no use for the error.
            let _ = sender.send(Err(cause));
        }
    };
    thread::scope(|scope| {
        thread::Builder::new().name("unpacker".to_owned()).spawn_scoped(scope, produce).map_err(Error::thread)?;
        consume(&mut BlockReader { blocks, current: Cursor::default() })
    })
}

/// Stops early if the consumer has stopped reading.
fn send_all(mut stream: impl Read, sender: &SyncSender<DataBlock>) -> io::Result<()> {
    loop {
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        let read = stream.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block);
        if sender.send(Ok(block)).is_err() || read? < BLOCK_BYTES {
            return Ok(());
        }
    }
}

struct BlockReader {
    blocks: Receiver<DataBlock>,
    current: Cursor<Vec<u8>>,
}

impl Read for BlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Ok(block) = self.blocks.recv() else { return Ok(0) };
            self.current = Cursor::new(block?);
        }
        self.current.read(buffer)
    }
}
