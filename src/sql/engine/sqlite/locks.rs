//! Named locks for a SQLite database, implemented as locks on files beside it. A file is removed with its lock.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

pub struct FileLocks {
    database: OsString,
    held: HashMap<i64, Handle>,
}

impl FileLocks {
    pub fn new(database: &Path) -> Self {
        // Every name for the database must lead to the same locks.
        Self {
            database: fs::canonicalize(database).unwrap_or_else(|_| database.to_owned()).into(),
            held: HashMap::new(),
        }
    }

    fn path(&self, key: i64) -> PathBuf {
        let mut path = self.database.clone();
        path.push(format!("-lock-{key:016x}"));
        path.into()
    }

    pub fn lock(&mut self, key: i64, wait: bool) -> io::Result<bool> {
        let path = self.path(key);
        loop {
            let file = File::options().create(true).truncate(false).write(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) if wait => file.lock()?,
                Err(TryLockError::WouldBlock) => return Ok(false),
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
            // The last holder may have removed the file while this process waited for the lock.
            let handle = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|current| current == handle) {
                self.held.insert(key, handle);
                return Ok(true);
            }
        }
    }

    pub fn unlock(&mut self, key: i64) {
        if let Some(_held_until_removed) = self.held.remove(&key) {
            // A file that stays behind does no harm.
            let _ = fs::remove_file(self.path(key));
        }
    }
}

impl Drop for FileLocks {
    fn drop(&mut self) {
        while let Some(&key) = self.held.keys().next() {
            self.unlock(key);
        }
    }
}
