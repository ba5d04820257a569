//! Where one root's journal and trash are kept, and how processes take turns with them.

use std::{
    ffi::OsString,
    fs::{File, TryLockError},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{disk::Disk, faults::Faults, journal::Journal, rollback};
use crate::{
    Error, ErrorKind, Job, Result, Unit, private_folder,
    query::Access,
    workspace::{Policy, Workspace},
};

const JOURNAL: &str = "journal.sqlite";
/// Locked during a turn, and not empty from before a plan's first step until after its last.
const LOCK: &str = "lock";

/// Touches the disk only when used, so that a question leaves no trace.
#[derive(Debug)]
pub(crate) struct Store {
    folder: PathBuf,
    root: PathBuf,
    pub(super) faults: Faults,
}

/// The exclusive use of a [`Store`].
pub(super) struct Turn<'a> {
    pub journal: Journal<'a>,
    trash: Workspace,
    faults: &'a Faults,
    // Last, so that the journal is closed before the next process comes in.
    lock: File,
}

impl Store {
    pub fn new(data: &Path, workspace: &Workspace) -> Self {
        let root = workspace.location().to_owned();
        let key = blake3::hash(root.as_os_str().as_bytes()).to_hex();
        Self { folder: data.join("roots").join(&key[..32]), root, faults: Faults::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The trash folders, with something in them, of roots that were renamed or removed since.
    pub fn orphaned_trash(&self) -> Vec<(PathBuf, PathBuf)> {
        let stores = self
            .folder
            .parent()
            .and_then(|all| all.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        let orphan = |store: std::fs::DirEntry| {
            let root =
                PathBuf::from(OsString::from_vec(std::fs::read(store.path().join("root")).ok()?));
            let trash = store.path().join("trash");
            (!root.exists() && trash.read_dir().ok()?.next().is_some()).then_some((root, trash))
        };
        stores.filter_map(orphan).collect()
    }

    /// Rolls back a change that a crash cut short, and says so. Costs one `stat` if there is none.
    pub fn recover(&self, access: Access<'_>) -> Result<Option<String>> {
        let path = self.folder.join(LOCK);
        if !path.metadata().is_ok_and(|lock| lock.len() > 0) {
            return Ok(None);
        }
        // If it is held, the change is still running.
        let Some(lock) = self.try_lock()? else { return Ok(None) };
        let turn = self.open(lock)?;
        rollback::settle(&turn, &turn.disk(access))
    }

    /// Rolls back a change that waits for a drive to be mounted, without that drive, and says so.
    pub(super) fn recover_without_drives(&self, access: Access<'_>) -> Result<Option<String>> {
        let Some(turn) = self.look(access.job)? else { return Ok(None) };
        let disk = turn.disk(access);
        match rollback::require_drives(&turn, &disk) {
            Ok(()) => Ok(None),
            Err(_) => rollback::settle_what_is_there(&turn, &disk),
        }
    }

    /// A turn for looking, unless nothing was ever stored.
    pub(super) fn look(&self, job: &Job) -> Result<Option<Turn<'_>>> {
        self.folder.join(JOURNAL).exists().then(|| self.wait(job)).transpose()
    }

    /// Runs `work` in a turn for changing things, which a read-only workspace cannot have.
    ///
    /// If another process died since this one started, news of its rollback is added to `notes`.
    pub(super) fn change<T>(
        &self,
        access: Access<'_>,
        notes: &mut Vec<String>,
        work: impl FnOnce(&Turn<'_>, &Disk<'_>) -> Result<T>,
    ) -> Result<T> {
        require_writable(access.workspace)?;
        if !self.folder.join(JOURNAL).exists() {
            private_folder::create(&self.folder)?;
            // Lets a person tell whose trash this is.
            let label = self.folder.join("root");
            std::fs::write(&label, self.root.as_os_str().as_bytes())
                .map_err(|error| Error::io(label.display(), error))?;
            // SQLite syncs the journal's own folder, but not the new ones that lead to it. Some
            // file systems cannot sync a folder at all.
            for above in self.folder.ancestors().skip(1).take(3) {
                let _ = File::open(above).and_then(|folder| folder.sync_all());
            }
        }
        let turn = self.wait(access.job)?;
        let disk = turn.disk(access);
        notes.extend(rollback::settle(&turn, &disk)?);
        work(&turn, &disk)
    }

    fn wait(&self, job: &Job) -> Result<Turn<'_>> {
        job.begin("Waiting for another fileagent", None, Unit::Items);
        loop {
            match self.try_lock()? {
                Some(lock) => return self.open(lock),
                None => std::thread::sleep(Duration::from_millis(5)),
            }
            job.advance(0)?;
        }
    }

    fn try_lock(&self) -> Result<Option<File>> {
        let path = self.folder.join(LOCK);
        let failed = |error| Error::io(path.display(), error);
        let lock =
            File::options().write(true).create(true).truncate(false).open(&path).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    fn open(&self, lock: File) -> Result<Turn<'_>> {
        let trash = self.folder.join("trash");
        private_folder::create(&trash)?;
        Ok(Turn {
            journal: Journal::open(&self.folder.join(JOURNAL), &self.faults)?,
            trash: Workspace::open(&trash, Policy::default())?,
            faults: &self.faults,
            lock,
        })
    }
}

pub(crate) fn require_writable(workspace: &Workspace) -> Result<()> {
    if workspace.policy().read_only {
        return Err(Error::new(ErrorKind::ReadOnly, "nothing can be changed in read-only mode"));
    }
    Ok(())
}

impl Turn<'_> {
    pub fn disk<'a>(&'a self, access: Access<'a>) -> Disk<'a> {
        Disk::new(access, &self.trash, self.faults)
    }

    pub fn is_busy(&self) -> bool {
        self.lock.metadata().is_ok_and(|lock| lock.len() > 0)
    }

    /// The mark is what has the next start look for a plan to roll back, so it must be as durable
    /// as the plan. One that outlives its plan costs only that look.
    pub fn set_busy(&self, busy: bool) -> Result<()> {
        let marked = self.lock.set_len(busy.into());
        let durable = marked.and_then(|()| if busy { self.lock.sync_data() } else { Ok(()) });
        durable.map_err(|error| Error::io("the root's lock", error))
    }
}
