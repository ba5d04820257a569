//! Folders of files that can be made again: private, bounded, and never half written.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufWriter},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::{Error, Job, Result, Unit, private_folder};

/// What is being written. Only the holder of the lock uses it, so a crash leaves at most one.
const UNFINISHED: &str = ".unfinished";
const LOCK: &str = ".lock";

/// A folder that keeps only its most recently used entries.
pub struct Shelf {
    folder: PathBuf,
    keep: usize,
}

/// A [`Shelf`] that no other thread or process is writing to.
pub struct Locked<'a> {
    shelf: &'a Shelf,
    _lock: File,
}

impl Shelf {
    pub fn new(folder: PathBuf, keep: usize) -> Self {
        Self { folder, keep }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Opens an entry, and marks it as used.
    pub fn open(&self, name: &str) -> Option<File> {
        let file = File::open(self.path(name)).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Some(file)
    }

    pub fn lock(&self, job: &Job) -> Result<Locked<'_>> {
        let failed = |error| Error::io(self.folder.display(), error);
        private_folder::create(&self.folder)?;
        let lock = open_private(&self.path(LOCK)).map_err(failed)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Locked { shelf: self, _lock: lock }),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) => {
                    job.begin("Waiting for another fileagent", None, Unit::Items);
                    job.advance(0)?;
                    std::thread::sleep(Duration::from_millis(50));
                }
            }
        }
    }
}

impl Locked<'_> {
    /// Makes the entry `name` from what `fill` writes, if `fill` succeeds.
    pub fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let (unfinished, path) = (self.shelf.path(UNFINISHED), self.shelf.path(name));
        let written = open_private(&unfinished).and_then(|file| {
            file.set_len(0)?;
            let mut out = BufWriter::with_capacity(1 << 22, file);
            fill(&mut out)?;
            out.into_inner()?.sync_all()?;
            fs::rename(&unfinished, &path)
        });
        if let Err(error) = written {
            let _ = fs::remove_file(&unfinished);
            return Err(Error::io(path.display(), error));
        }
        self.trim();
        Ok(())
    }

    /// Drops the entries that have gone unused the longest.
    pub fn trim(&self) {
        let mut entries: Vec<_> =
            (fs::read_dir(&self.shelf.folder).into_iter().flatten().flatten())
                .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
                .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
                .collect();
        entries.sort();
        for (_, path) in entries.iter().rev().skip(self.shelf.keep) {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}

/// Opens a file to read and to add to, making it if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).mode(0o600).open(path)
}

/// A name for the entry that is made from `parts`.
pub fn key<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..24].to_owned()
}
