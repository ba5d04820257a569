//! Tests of changes, made through the tools as any caller makes them.

mod approval;
mod faults;
mod interference;
mod jobs;
mod plans;
mod privacy;
mod property;
mod undo;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde_json::Value;
use tempfile::TempDir;

use super::faults::Faults;
use crate::{
    Decision, Error, Job, Result, Reversal,
    tools::{Output, Settings, Toolkit},
    workspace::RelPath,
};

/// Everything under a folder: its mode, and a file's bytes and time or a link's target.
pub type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>, Option<SystemTime>)>;

/// A root and its state. Its folder `mnt` is treated as another file system.
pub struct World {
    pub root: PathBuf,
    pub settings: Settings,
    scratch: TempDir,
}

impl World {
    /// Each path holds its own name, or the text after a `=`. `a/` is a folder, and `a>b` a link.
    pub fn of(paths: &[&str]) -> Self {
        // Syncs cost nothing in memory, which thousands of injected faults need.
        let scratch = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let (root, settings) =
            (scratch.path().join("root"), Settings::new(scratch.path().join("data")));
        fs::create_dir(&root).unwrap();
        let world = Self { root, settings, scratch };
        for path in paths {
            match (path.split_once('='), path.split_once('>')) {
                (Some((path, text)), _) => world.put(path, text),
                (_, Some((link, target))) => {
                    std::os::unix::fs::symlink(target, world.root.join(link)).unwrap()
                }
                _ if path.ends_with('/') => fs::create_dir_all(world.root.join(path)).unwrap(),
                _ => world.put(path, path),
            }
        }
        world
    }

    /// Writes a file that was last modified long ago.
    pub fn put(&self, path: impl AsRef<OsStr>, text: &str) {
        let full = self.root.join(path.as_ref());
        fs::create_dir_all(full.parent().unwrap()).unwrap();
        fs::write(&full, text).unwrap();
        self.set_time(path, SystemTime::UNIX_EPOCH + Duration::new(1_600_000_000, 123_456_789));
    }

    pub fn set_time(&self, path: impl AsRef<OsStr>, time: SystemTime) {
        File::open(self.root.join(path.as_ref())).unwrap().set_modified(time).unwrap();
    }

    /// As a process that has just started would have it.
    pub fn toolkit(&self) -> Toolkit {
        self.faulty(None, None)
    }

    fn faulty(&self, fail_at: Option<usize>, crash_at: Option<usize>) -> Toolkit {
        let mut toolkit = Toolkit::new(&self.root, self.settings.clone()).unwrap();
        toolkit.store.faults =
            Faults { fail_at, crash_at, mounted: RelPath::new("mnt"), ..Faults::default() };
        toolkit
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        let toolkit = self.toolkit();
        toolkit.call(&toolkit.begin(tool, &Decision::Approved), tool, arguments, &Job::default())
    }

    pub fn reverse(&self, reversal: Reversal, force: bool) -> Result<String> {
        let toolkit = self.toolkit();
        toolkit.reverse(&toolkit.begin("", &Decision::Approved), reversal, force, &Job::default())
    }

    pub fn undo(&self) -> Result<String> {
        self.reverse(Reversal::Undo(None), false)
    }

    /// Makes a change, proves that undo and redo are exact, and leaves it applied.
    #[track_caller]
    pub fn change(&self, tool: &str, arguments: Value) -> Output {
        let before = self.snapshot();
        let output = self.call(tool, arguments).unwrap();
        let after = self.snapshot();
        assert_ne!(before, after, "{}", output.text);
        self.undo().unwrap();
        assert_eq!(self.snapshot(), before);
        self.reverse(Reversal::Redo, false).unwrap();
        assert_eq!(self.snapshot(), after);
        output
    }

    /// Makes a call that must fail and change nothing.
    #[track_caller]
    pub fn refused(&self, tool: &str, arguments: Value) -> Error {
        let before = self.snapshot();
        let error = self.call(tool, arguments).unwrap_err();
        assert_eq!(self.snapshot(), before, "{error}");
        error
    }

    pub fn snapshot(&self) -> Snapshot {
        snapshot(&self.root)
    }

    /// Each file as `path=text`, or just `path` if it holds its own name.
    pub fn files(&self) -> Vec<String> {
        let files = self.snapshot().into_iter().filter(|(_, (.., modified))| modified.is_some());
        let describe = |(path, (_, bytes, _)): (PathBuf, (_, Vec<u8>, _))| match (
            path.to_string_lossy(),
            String::from_utf8_lossy(&bytes),
        ) {
            (path, text) if path == text => path.into_owned(),
            (path, text) => format!("{path}={text}"),
        };
        files.map(describe).collect()
    }
}

fn snapshot(folder: &Path) -> Snapshot {
    let describe = |path: &Path| {
        let metadata = path.symlink_metadata().unwrap();
        let link = path
            .read_link()
            .map(|target| target.into_os_string().into_encoded_bytes())
            .unwrap_or_default();
        let bytes = if metadata.is_file() { fs::read(path).unwrap() } else { link };
        (metadata.mode(), bytes, metadata.is_file().then(|| metadata.modified().unwrap()))
    };
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter().map(Result::unwrap);
    entries
        .map(|entry| {
            (entry.path().strip_prefix(folder).unwrap().to_owned(), describe(entry.path()))
        })
        .collect()
}
