//! What a change with `where` acts on.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rayon::prelude::*;

use crate::{
    Result,
    changes::{LONGEST_PLAN, Sidecars, check_length, may_change},
    query::{Access, Flow, Item, Query, Reach, Sample, Where, walk},
    workspace::{Entry, EntryKind, Folder, LastLink, RelPath, Workspace, stem_and_extension},
};

/// The files that mark a folder as a software project.
const MANIFESTS: &[&str] = &[
    "CMakeLists.txt",
    "Cargo.toml",
    "Gemfile",
    "build.gradle",
    "composer.json",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "pyvenv.cfg",
    "setup.py",
];

pub(super) struct Selection {
    /// In path order.
    pub entries: Vec<Entry>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Selection {
    /// The matches of `query` that may be changed.
    pub fn of(query: &Query<'_>) -> Result<Self> {
        Self::of_wanted(query, |_| true)
    }

    /// The same, without holding the matches that are not `wanted`.
    pub fn of_wanted(query: &Query<'_>, wanted: impl Fn(&Item<'_>) -> bool + Sync) -> Result<Self> {
        let any_match = AtomicBool::new(false);
        let (mut entries, missed) = query.collect(LONGEST_PLAN, |item| {
            any_match.store(true, Relaxed);
            wanted(item)
        })?;
        check_length(entries.len())?;
        let workspace = query.access().workspace;
        let allowed: Vec<_> = entries
            .par_iter()
            .with_min_len(1024)
            .map(|entry| may_change(workspace, entry))
            .collect();
        let (mut allowed, mut barred) = (allowed.into_iter(), Sample::default());
        entries.retain(|entry| {
            let is_allowed = allowed.next() == Some(true);
            if !is_allowed {
                barred.add(&entry.path);
            }
            is_allowed
        });
        let mut notes = missed.notes();
        notes.extend(barred.note("private or disallowed item", |items| format!("Left {items}")));
        if !any_match.into_inner() {
            notes.insert(0, "No file or folder matches.".into());
        }
        Ok(Self { entries, notes })
    }

    /// If `filter` chooses files for being copies, takes out those that something needs where they
    /// are. Clearing copies away should lose nothing.
    pub fn spare_needed_copies(&mut self, query: &Query<'_>, filter: &Where) -> Result<()> {
        if filter.duplicate != Some(true) && filter.duplicate_of.is_none() {
            return Ok(());
        }
        if filter.everywhere != Some(true) {
            self.spare_projects(query.access().workspace, query.base_entry());
        }
        self.spare_link_targets(query.access(), query.base_entry())
    }

    /// Takes out the files that a link under `base` points at.
    fn spare_link_targets(&mut self, access: Access<'_>, base: &Entry) -> Result<()> {
        let (targets, _) = walk(
            access,
            std::slice::from_ref(base),
            Reach::Everywhere,
            Vec::new,
            |targets, item| {
                if item.kind == EntryKind::Link {
                    targets.extend(
                        access
                            .workspace
                            .existing(&item.path().to_text(), LastLink::Follow)
                            .map(|target| target.path),
                    );
                }
                Ok(Flow::Enter)
            },
        )?;
        let (targets, mut spared) =
            (targets.into_iter().flatten().collect::<HashSet<_>>(), Sample::default());
        self.entries
            .extract_if(.., |entry| targets.contains(&entry.path))
            .for_each(|entry| spared.add(entry.path));
        self.notes
            .extend(spared.note("copy", |copies| format!("Left {copies} that links point at")));
        Ok(())
    }

    /// Takes out the files of software projects below `base`. Those need each of their files,
    /// however many other projects have the same licence or library.
    fn spare_projects(&mut self, workspace: &Workspace, base: &Entry) {
        let has_manifest = |folder: &RelPath| {
            let holds =
                |folder: Folder| MANIFESTS.iter().any(|name| folder.stat(name.as_ref()).is_ok());
            workspace.folder(folder).is_ok_and(holds)
        };
        let (mut is_project, mut spared) = (HashMap::new(), HashSet::new());
        self.entries.retain(|entry| {
            let above = entry.path.ancestors().take_while(|folder| !base.path.is_within(folder));
            let outermost = above
                .filter(|folder| *is_project.entry(folder.clone()).or_insert_with_key(has_manifest))
                .last();
            outermost.map(|project| spared.insert(project)).is_none()
        });
        let projects = Sample::from_iter(spared);
        self.notes.extend(projects.note("software project", |projects| {
            format!("Left the copies in {projects}, which only where.everywhere enters")
        }));
    }

    /// Takes out the sidecars, which go where their files go. One whose files are not selected
    /// stays with them, unless `filter` asks for its kind by name.
    pub fn separate_sidecars(&mut self, query: &Query<'_>, filter: &Where) -> Result<Sidecars> {
        let mut sidecars = Sidecars::beside(query.access().workspace, self.entries.iter())?;
        sidecars.release_all(|path| query.excludes(path));
        if sidecars.is_empty() {
            return Ok(sidecars);
        }
        let globs =
            filter.glob.iter().flatten().map(|glob| glob.to_lowercase()).collect::<String>();
        let selected: HashSet<_> = self.entries.iter().map(|entry| entry.path.clone()).collect();
        let mut left = Sample::default();
        self.entries.retain(|entry| match sidecars.owners_of(&entry.path) {
            [] => true,
            owners if owners.iter().any(|owner| selected.contains(owner)) => false,
            _ if globs.contains(
                &String::from_utf8_lossy(stem_and_extension(entry.path.name()).1).to_lowercase(),
            ) =>
            {
                sidecars.release(&entry.path);
                true
            }
            _ => {
                left.add(&entry.path);
                false
            }
        });
        self.notes.extend(
            left.note("sidecar", |sidecars| {
                format!("Left {sidecars} with the files they belong to")
            }),
        );
        Ok(sidecars)
    }
}
