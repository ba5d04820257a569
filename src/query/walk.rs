//! The parallel walk that every question and every bulk change is built on.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use rayon::Scope;

use super::{
    Access, Item, Missed,
    item::{Inherited, OpenFolder},
};
use crate::{
    Error, ErrorKind, Result, Unit,
    workspace::{Entry, EntryKind, Folder, RelPath, is_reserved},
};

/// Paths grow with depth, so the cost of a walk grows with its square.
const DEEPEST: usize = 4096;
/// Entries read before any is visited, which bounds memory in an enormous folder.
const BATCH: usize = 2048;

/// Whether a walk goes into the folder just visited. Means nothing for other entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Enter,
    /// Enter, and have everything below answer true to [`Item::is_marked`].
    Mark,
    Skip,
}

/// Whether a walk goes into hidden folders, repositories and bundles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Everywhere,
    KeepWhole,
    /// Also into the folders that fileagent keeps for another root, as a true copy must.
    Raw,
}

/// Visits everything below each of `starts`, or the start itself if it is not a folder.
///
/// Each thread works on a state of its own, made by `new_state`; all of them are returned. When
/// `visit` fails for one entry, that is counted and the walk goes on.
pub(crate) fn walk<S: Send>(
    access: Access<'_>,
    starts: &[Entry],
    reach: Reach,
    new_state: impl Fn() -> S + Sync,
    visit: impl Fn(&mut S, &Item<'_>) -> Result<Flow> + Sync,
) -> Result<(Vec<S>, Missed)> {
    let walker = Walker { access, reach, new_state, visit, idle: Mutex::default() };
    access.job.begin("Scanning", None, Unit::Items);
    match starts {
        // Most of a small question's time would go to waking threads.
        [only] => rayon::in_place_scope(|scope| walker.start(scope, only))?,
        _ => rayon::scope(|scope| {
            for start in starts {
                let walker = &walker;
                scope.spawn(move |scope| {
                    if let Err(error) = walker.start(scope, start) {
                        walker.with_state(|_, missed| missed.folders.add(error));
                    }
                });
            }
        }),
    }
    access.job.check()?;
    let mut missed = Missed::default();
    let idle = walker.idle.into_inner().unwrap_or_else(PoisonError::into_inner);
    let states = idle.into_iter().map(|worker| {
        missed.merge(worker.1);
        worker.0
    });
    Ok((states.collect(), missed))
}

struct Walker<'a, S, N, V> {
    access: Access<'a>,
    reach: Reach,
    new_state: N,
    visit: V,
    #[allow(
        clippy::vec_box,
        reason = "a state is taken and put back for every folder, and may be large"
    )]
    idle: Mutex<Vec<Box<(S, Missed)>>>,
}

/// Entries of one folder, which any number of threads take from one by one.
struct Batch {
    folder: Arc<OpenFolder>,
    names: Vec<u8>,
    entries: Vec<(std::ops::Range<usize>, EntryKind)>,
    next: AtomicUsize,
}

impl Batch {
    fn new(folder: &Arc<OpenFolder>) -> Self {
        let (names, entries) = (Vec::with_capacity(1024), Vec::with_capacity(40));
        Self { folder: folder.clone(), names, entries, next: AtomicUsize::new(0) }
    }

    fn push(&mut self, name: &OsStr, kind: EntryKind) {
        let start = self.names.len();
        self.names.extend_from_slice(name.as_bytes());
        self.entries.push((start..self.names.len(), kind));
    }

    fn take(&self) -> Option<(&OsStr, EntryKind)> {
        let (name, kind) = self.entries.get(self.next.fetch_add(1, Relaxed))?;
        Some((OsStr::from_bytes(&self.names[name.clone()]), *kind))
    }
}

impl<S, N, V> Walker<'_, S, N, V>
where
    S: Send,
    N: Fn() -> S + Sync,
    V: Fn(&mut S, &Item<'_>) -> Result<Flow> + Sync,
{
    fn start<'s>(&'s self, scope: &Scope<'s>, start: &Entry) -> Result<()> {
        let workspace = self.access.workspace;
        let path = if start.stat.is_dir() { start.path.clone() } else { start.path.parent() };
        let handle = workspace.folder(&path).map_err(|error| Error::io(&path, error))?;
        let inherited =
            Inherited { depth: 1, private: workspace.is_private(&path), ..Inherited::default() };
        if start.stat.is_dir() {
            return self.read(scope, handle, path, inherited);
        }
        let mut batch = Batch::new(&Arc::new(OpenFolder {
            handle,
            path,
            inherited,
            holds_git: OnceLock::new(),
        }));
        batch.push(start.path.name(), start.stat.kind);
        self.drain(scope, &Arc::new(batch));
        Ok(())
    }

    fn enter<'s>(
        &'s self,
        scope: &Scope<'s>,
        parent: Arc<OpenFolder>,
        path: RelPath,
        inherited: Inherited,
    ) {
        if self.access.job.check().is_err() {
            return;
        }
        let opened = parent.handle.open(path.name()).map_err(|error| Error::io(&path, error));
        // Down a chain of folders, this keeps one of them open rather than all.
        drop(parent);
        let outcome = match opened {
            Ok(_) if inherited.depth > DEEPEST => Err(Error::new(
                ErrorKind::TooLarge,
                format!("a folder more than {DEEPEST} levels deep"),
            )),
            Ok(handle) => self.read(scope, handle, path, inherited),
            Err(error) => Err(error),
        };
        if let Err(error) = outcome
            && error.kind != ErrorKind::NotFound
        {
            self.with_state(|_, missed| {
                missed.folders.add(crate::units::clip(&error.message, 300))
            });
        }
    }

    fn read<'s>(
        &'s self,
        scope: &Scope<'s>,
        handle: Folder,
        path: RelPath,
        inherited: Inherited,
    ) -> Result<()> {
        let folder = Arc::new(OpenFolder { handle, path, inherited, holds_git: OnceLock::new() });
        if self.reach == Reach::KeepWhole
            && let Some(reason) = folder.reason_to_keep_whole()
        {
            self.with_state(|_, missed| {
                missed.kept_whole.add(format_args!("{} ({reason})", folder.path))
            });
            return Ok(());
        }
        let (mut batch, mut holds_git) = (Batch::new(&folder), false);
        let listed = folder.handle.scan(|name, kind| {
            holds_git |= name == ".git";
            if !(kind == EntryKind::Directory && is_reserved(name)) || self.reach == Reach::Raw {
                batch.push(name, kind);
            }
            if batch.entries.len() < BATCH {
                return true;
            }
            self.drain(scope, &Arc::new(std::mem::replace(&mut batch, Batch::new(&folder))));
            self.access.job.check().is_ok()
        });
        let _ = folder.holds_git.set(holds_git);
        self.drain(scope, &Arc::new(batch));
        listed.map_err(|error| Error::io(&folder.path, error))
    }

    fn drain<'s>(&'s self, scope: &Scope<'s>, batch: &Arc<Batch>) {
        // An idle thread may join in, which matters when a few large files share a folder.
        if batch.next.load(Relaxed) + 1 < batch.entries.len() && self.access.job.check().is_ok() {
            let unfinished = Arc::downgrade(batch);
            scope.spawn(move |scope| {
                if let Some(batch) = unfinished.upgrade() {
                    self.drain(scope, &batch);
                }
            });
        }
        let Access { workspace, job, .. } = self.access;
        let folder = &batch.folder;
        let kept_whole = folder.inherited.kept_whole || folder.reason_to_keep_whole().is_some();
        self.with_state(|state, missed| {
            let mut visited = 0;
            while let Some((name, kind)) = batch.take() {
                let item = Item::new(workspace, folder, kept_whole, name, kind);
                let flow = (self.visit)(state, &item).unwrap_or_else(|error| {
                    match error.kind {
                        // It was removed since it was listed, or a folder that says why itself.
                        ErrorKind::NotFound => {}
                        _ if kind == EntryKind::Directory => {}
                        ErrorKind::Private => missed.private.add(item.path()),
                        _ => missed.add_file(item.path(), &error),
                    }
                    Flow::Enter
                });
                if kind == EntryKind::Directory && flow != Flow::Skip {
                    let inherited = Inherited {
                        depth: item.depth() + 1,
                        private: item.is_private(),
                        kept_whole,
                        marked: item.is_marked() || flow == Flow::Mark,
                    };
                    let (parent, path) = (folder.clone(), item.path());
                    scope.spawn(move |scope| self.enter(scope, parent, path, inherited));
                }
                visited += 1;
                if visited % 32 == 0 && job.advance(32).is_err() {
                    return;
                }
            }
            // The walk as a whole reports a stop.
            let _ = job.advance(visited % 32);
        });
    }

    fn with_state(&self, work: impl FnOnce(&mut S, &mut Missed)) {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut worker = spare.unwrap_or_else(|| Box::new(((self.new_state)(), Missed::default())));
        work(&mut worker.0, &mut worker.1);
        idle().push(worker);
    }
}
