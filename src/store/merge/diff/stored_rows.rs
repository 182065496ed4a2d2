//! Finds a stored row by its checksum. A bounded number of checksums are in memory, and the rest in a temporary file.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Read, Seek, SeekFrom, Write};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::{Error, Result};
use crate::value::Value;

/// About 26 MB.
pub const MAX_ROWS_IN_MEMORY: u64 = 900_000;
const SHARDS: usize = 16;

/// A fingerprint and an id. A free entry is all zeros.
type Entry = [[u8; 8]; 3];
const ENTRY_BYTES: usize = size_of::<Entry>();
/// Buckets are half full on average, so that about one row in 100,000 finds no room.
const BUCKET_ENTRIES: usize = 32;
const BUCKET_BYTES: usize = BUCKET_ENTRIES * ENTRY_BYTES;
/// The file is built in partitions of this many buckets, one at a time.
const PARTITION_BUCKETS: usize = 4096;
/// Until then, each partition's entries are set aside in blocks of this size.
const BLOCK_BYTES: usize = 256 * ENTRY_BYTES;

/// Half of a row's checksum, mixed with the row's parent id and position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowFingerprint([u64; 2]);

impl RowFingerprint {
    #[inline]
    pub fn new(hash: [u8; 32], parent: Value<'_>, position: Value<'_>) -> Self {
        let words = hash.as_chunks().0;
        let word = |index: usize, offset: Value<'_>| {
            u64::from_le_bytes(words[index]) ^ offset.as_integer().unwrap_or(0).cast_unsigned()
        };
        Self([word(0, parent), word(1, position)])
    }

    fn of_entry(entry: &Entry) -> Self {
        Self([u64::from_le_bytes(entry[0]), u64::from_le_bytes(entry[1])])
    }

    fn shard(self) -> usize {
        (self.0[0] ^ self.0[1]) as usize % SHARDS
    }

    fn bucket(self, partitions: usize) -> usize {
        FxBuildHasher.hash_one(self) as usize % (partitions * PARTITION_BUCKETS)
    }
}

/// Small maps fit into the memory that earlier tables have freed, where one large one would come on top of it.
type ShardedIds = [FxHashMap<RowFingerprint, i64>; SHARDS];

/// The ids of stored rows, by their fingerprints. A row that is not found here is compared in the database, so the
/// few rows that do not fit are left out.
pub struct StoredRows {
    in_memory: ShardedIds,
    on_disk: Option<BucketFile>,
}

impl StoredRows {
    #[inline]
    pub fn find(&self, key: RowFingerprint) -> Option<i64> {
        self.in_memory[key.shard()].get(&key).copied().or_else(|| self.on_disk.as_ref()?.find(key))
    }
}

pub struct StoredRowsBuilder {
    in_memory: ShardedIds,
    room_in_memory: u64,
    overflow: Option<PartitionedEntries>,
}

impl StoredRowsBuilder {
    pub fn new(expected_rows: u64, max_in_memory: u64) -> Result<Self> {
        let room_in_memory = expected_rows.min(max_in_memory);
        let new_shard = |()| FxHashMap::with_capacity_and_hasher(room_in_memory as usize / SHARDS, FxBuildHasher);
        let overflow = (expected_rows > max_in_memory).then(|| PartitionedEntries::new(expected_rows - max_in_memory));
        let overflow = overflow.transpose().map_err(Error::temporary_file)?;
        Ok(Self { in_memory: [(); SHARDS].map(new_shard), room_in_memory, overflow })
    }

    #[inline]
    pub fn add(&mut self, key: RowFingerprint, id: i64) -> Result<()> {
        if self.room_in_memory > 0 {
            self.room_in_memory -= 1;
            self.in_memory[key.shard()].insert(key, id);
        } else if let Some(overflow) = &mut self.overflow {
            overflow.add(key, id).map_err(Error::temporary_file)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<StoredRows> {
        let on_disk = self.overflow.map(PartitionedEntries::into_buckets).transpose().map_err(Error::temporary_file)?;
        Ok(StoredRows { in_memory: self.in_memory, on_disk })
    }
}

#[derive(Clone, Default)]
struct Partition {
    /// The offsets of the full blocks.
    blocks: Vec<u64>,
    open_block: Vec<u8>,
}

struct PartitionedEntries {
    partitions: Vec<Partition>,
    file: File,
    file_end: u64,
}

impl PartitionedEntries {
    fn new(expected_rows: u64) -> io::Result<Self> {
        let count = (expected_rows as usize).div_ceil(PARTITION_BUCKETS * BUCKET_ENTRIES / 2);
        Ok(Self { partitions: vec![Partition::default(); count], file: tempfile::tempfile()?, file_end: 0 })
    }

    fn add(&mut self, key: RowFingerprint, id: i64) -> io::Result<()> {
        let index = key.bucket(self.partitions.len()) / PARTITION_BUCKETS;
        let partition = &mut self.partitions[index];
        let entry: Entry = [key.0[0].to_le_bytes(), key.0[1].to_le_bytes(), id.to_le_bytes()];
        partition.open_block.extend_from_slice(entry.as_flattened());
        if partition.open_block.len() == BLOCK_BYTES {
            self.file.write_all(&partition.open_block)?;
            partition.open_block.clear();
            partition.blocks.push(self.file_end);
            self.file_end += BLOCK_BYTES as u64;
        }
        Ok(())
    }

    fn into_buckets(mut self) -> io::Result<BucketFile> {
        let partitions = self.partitions.len();
        let mut file = tempfile::tempfile()?;
        let mut block = vec![0; BLOCK_BYTES];
        for partition in &self.partitions {
            let mut buckets = vec![[Entry::default(); BUCKET_ENTRIES]; PARTITION_BUCKETS];
            let mut sizes = vec![0; PARTITION_BUCKETS];
            let mut place = |block: &[u8]| {
                for entry in entries(block) {
                    let bucket = RowFingerprint::of_entry(entry).bucket(partitions) % PARTITION_BUCKETS;
                    if let Some(free) = buckets[bucket].get_mut(sizes[bucket]) {
                        *free = *entry;
                        sizes[bucket] += 1;
                    }
                }
            };
            for &offset in &partition.blocks {
                self.file.seek(SeekFrom::Start(offset))?;
                self.file.read_exact(&mut block)?;
                place(&block);
            }
            place(&partition.open_block);
            file.write_all(buckets.as_flattened().as_flattened().as_flattened())?;
        }
        Ok(BucketFile { file, partitions })
    }
}

fn entries(bytes: &[u8]) -> &[Entry] {
    bytes.as_chunks().0.as_chunks().0
}

/// A hash table in which a search costs one read, on any thread.
struct BucketFile {
    file: File,
    partitions: usize,
}

impl BucketFile {
    /// A failed read finds nothing, which leaves the row to the database.
    fn find(&self, key: RowFingerprint) -> Option<i64> {
        #[cfg(unix)]
        use std::os::unix::fs::FileExt;
        #[cfg(windows)]
        use std::os::windows::fs::FileExt;

        let mut bucket = [0; BUCKET_BYTES];
        let offset = (key.bucket(self.partitions) * BUCKET_BYTES) as u64;
        #[cfg(unix)]
        let length = self.file.read_at(&mut bucket, offset).ok()?;
        #[cfg(windows)]
        let length = self.file.seek_read(&mut bucket, offset).ok()?;
        let found = entries(&bucket[..length]).iter().find(|entry| RowFingerprint::of_entry(entry) == key);
        found.map(|entry| i64::from_le_bytes(entry[2]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Equal children of many parents, which is the hardest case for spreading them over the buckets.
    fn key(number: i64) -> RowFingerprint {
        RowFingerprint::new([7; 32], (number / 3).into(), (number % 3).into())
    }

    #[test]
    fn rows_beyond_the_memory_are_found_on_disk() {
        let count = 131_000;
        let mut builder = StoredRowsBuilder::new(count, 1000).unwrap();
        (0..count as i64).for_each(|number| builder.add(key(number), -number).unwrap());
        let stored = builder.finish().unwrap();
        let left_out = (0..count as i64).filter(|&number| {
            let found = stored.find(key(number));
            assert!(found.is_none_or(|id| id == -number));
            found.is_none()
        });
        assert!(left_out.count() < 20);
        assert!((1..1000).all(|more| stored.find(key(count as i64 + more)).is_none()));
    }

    #[test]
    fn rows_beyond_those_expected_are_left_out() {
        let mut builder = StoredRowsBuilder::new(2, 1000).unwrap();
        (0..3).for_each(|number| builder.add(key(number), number).unwrap());
        let stored = builder.finish().unwrap();
        assert_eq!([0, 1, 2].map(|number| stored.find(key(number))), [Some(0), Some(1), None]);
    }
}
