//! `extract_archive`: each member of an archive becomes a step of an ordinary plan.
//!
//! The archive is read twice: once to plan, and after approval to write.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool, archived};
use crate::{
    Error, ErrorKind, Result, Unit,
    changes::{
        Arrivals, Attributes, Draft, NewFile, OnConflict, Stage, Ticket, check_length, copy_bytes,
    },
    content::{
        self,
        archive::{Archive, Contents, Member, MemberKind, shown},
    },
    query::Sample,
    units::Size,
    workspace::{Globs, LastLink, RelPath, Workspace, is_reserved},
};

/// The longest path that Linux takes in one call.
const LONGEST_NAME: usize = 4096;
/// A plan holds every name in memory, and names compress very well. A larger archive may have its own
/// size in names.
const MOST_NAME_BYTES: u64 = 100_000_000;

pub(super) struct ExtractArchive;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    /// The folder to unpack into
    to: String,
    /// Globs
    only: Option<Vec<String>>,
    on_conflict: Option<OnConflict>,
}

impl Tool for ExtractArchive {
    type Arguments = Arguments;
    const NAME: &'static str = "extract_archive";
    const DESCRIPTION: &'static str = "Unpack a zip, tar, gz, bz2, xz or zst into a folder.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = context.workspace();
        let entry = workspace.existing(&arguments.path, LastLink::Follow)?;
        let (to, stat) = workspace.resolve(&arguments.to, LastLink::Follow)?;
        if stat.is_some_and(|stat| !stat.is_dir()) {
            return Err(Error::new(ErrorKind::Conflict, format!("{to} is a file, not a folder")));
        }
        let (file, about) = (workspace.open_unchanged(&entry)?, content::about(&entry.path));
        let archive = archived::archive(context, &entry.path, &file).map_err(&about)?;
        if arguments.only.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("only is empty; leave it out to extract everything"));
        }

        let mut draft = context.draft();
        draft.on_conflict = arguments.on_conflict.unwrap_or_default();
        let mut planner = Planner {
            workspace,
            from: &entry.path,
            to: &to,
            only: arguments.only.as_deref().map(Globs::new).transpose()?,
            room_for_names: MOST_NAME_BYTES.max(entry.stat.size),
            arrivals: Arrivals::new(&draft),
            draft,
            so_far: Planned::default(),
        };
        context.job().begin("Reading", None, Unit::Items);
        let mut add = |member: Member, contents: Contents<'_>| {
            planner.add(member, contents.check())?;
            archive.check_expansion(planner.so_far.bytes)?;
            archive.job.advance(1)
        };
        archive.scan(&mut add).map_err(&about)?;
        let Planned { tickets, bytes, chosen, left_out, .. } = planner.so_far;
        let Planner { mut draft, arrivals, only, .. } = planner;
        if only.is_some() && chosen == 0 {
            draft.notes.push("No entry matches only; read_file lists them.".into());
        }
        draft.notes.extend(arrivals.notes());
        check_space(workspace, &to, bytes)?;
        draft.notes.extend(left_out.note("entry", |entries| format!("Left out {entries}")));
        draft.unpacks = true;
        draft.guard(entry.clone());
        draft.produce(|stage| {
            stage.job().begin("Unpacking", Some(bytes), Unit::Bytes);
            let mut tickets = tickets.iter();
            let mut write_next = |member: Member, contents: Contents<'_>| {
                write(stage, &member, contents, tickets.next().map_or(&[], Vec::as_slice))
            };
            Archive { job: stage.job(), ..archive }.scan(&mut write_next).map_err(&about)?;
            entry.require_unchanged(&file)
        });
        context.apply(draft)
    }
}

struct Planner<'a> {
    workspace: &'a Workspace,
    from: &'a RelPath,
    to: &'a RelPath,
    only: Option<Globs>,
    room_for_names: u64,
    arrivals: Arrivals<'a>,
    draft: Draft<'a>,
    so_far: Planned,
}

#[derive(Default)]
struct Planned {
    /// For each member, where it is written: nowhere, once, or again for each hard link to it.
    tickets: Vec<Vec<Ticket>>,
    /// The index and size of each file that can be read, for hard links to find.
    files: HashMap<RelPath, (usize, u64)>,
    links: HashSet<RelPath>,
    bytes: u64,
    name_bytes: u64,
    /// How many members were asked for.
    chosen: usize,
    left_out: Sample,
}

impl Planner<'_> {
    /// `readable` says whether the member's bytes can be had, which matters only if it is wanted.
    fn add(&mut self, member: Member, readable: Result<()>) -> Result<()> {
        let name = self.admit(&member.name)?;
        let (index, path) = (self.so_far.tickets.len(), self.to.join(&name));
        let (is_chosen, is_exposed) = (self.is_chosen(&name), self.would_expose(&name));
        let so_far = &mut self.so_far;
        so_far.tickets.push(Vec::new());
        check_length(index + 1)?;
        match member.kind {
            MemberKind::File if readable.is_ok() => {
                _ = so_far.files.insert(name.clone(), (index, member.size))
            }
            MemberKind::Link(_) => _ = so_far.links.insert(name.clone()),
            _ => {}
        }
        if !is_chosen {
            return Ok(());
        }
        so_far.chosen += 1;
        if is_exposed {
            so_far.left_out.add(format_args!("{name} (private, but not at {path})"));
            return Ok(());
        }
        readable?;
        let (source, size) = match &member.kind {
            // The entry `./` stands for `to`, whose mode is not the archive's to set.
            MemberKind::Folder => {
                self.draft.make_folder(path, (!name.is_root()).then(|| attributes(&member)));
                return Ok(());
            }
            _ if name.is_root() => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "a file in the archive has no name",
                ));
            }
            MemberKind::File => (index, member.size),
            MemberKind::Link(target) => {
                if !stays_inside(&name, target) {
                    so_far.left_out.add(format_args!(
                        "{name} (a link to {}, which may lead outside)",
                        shown(target)
                    ));
                    return Ok(());
                }
                (index, 0)
            }
            MemberKind::HardLink(target) => {
                let original = RelPath::new(OsStr::from_bytes(target))
                    .and_then(|target| so_far.files.get(&target));
                *original.ok_or_else(|| {
                    let message = format!(
                        "{name} is a hard link to {}, which is no file in the archive",
                        shown(target)
                    );
                    Error::new(ErrorKind::Unsupported, message)
                })?
            }
            MemberKind::Special => {
                so_far.left_out.add(format_args!("{name} (a pipe or device)"));
                return Ok(());
            }
        };
        let Some(path) = self.arrivals.place(&mut self.draft, path)? else { return Ok(()) };
        so_far.bytes = so_far.bytes.saturating_add(size);
        so_far.tickets[source].push(self.draft.create(NewFile {
            path,
            size: Some(size),
            replaces: None,
        }));
        Ok(())
    }

    /// A folder that matches is taken with all that it holds.
    fn is_chosen(&self, name: &RelPath) -> bool {
        let mut upwards = [name.clone()].into_iter().chain(name.ancestors());
        self.only
            .as_ref()
            .is_none_or(|only| upwards.any(|path| only.matches(path.name(), || path.clone())))
    }

    /// The built-in private names are so anywhere, but a pattern may hold for one place alone.
    fn would_expose(&self, name: &RelPath) -> bool {
        !self.workspace.policy().private.is_empty()
            && archived::is_private(self.workspace, self.from, name)
            && !self.workspace.is_private(&self.to.join(name))
    }

    /// A member's path below `to`, unless it would land anywhere else.
    fn admit(&mut self, stored: &[u8]) -> Result<RelPath> {
        self.so_far.name_bytes += stored.len() as u64;
        if stored.len() > LONGEST_NAME || self.so_far.name_bytes > self.room_for_names {
            return Err(Error::new(ErrorKind::TooLarge, "the names in the archive are too long"));
        }
        let is_plain = |name: &RelPath| {
            let links = &self.so_far.links;
            !name.names().any(is_reserved)
                && (links.is_empty() || !name.ancestors().any(|above| links.contains(&above)))
        };
        RelPath::new(OsStr::from_bytes(stored)).filter(is_plain).ok_or_else(|| {
            let message = format!(
                "the entry {} would land outside {}, so nothing is extracted",
                shown(stored),
                self.to
            );
            Error::new(ErrorKind::OutsideRoot, message)
        })
    }
}

/// Whether the link at `name` surely leads to somewhere among the extracted files. A `..` after a
/// name is never sure, since that name may be a link too.
fn stays_inside(name: &RelPath, target: &[u8]) -> bool {
    let steps =
        Path::new(OsStr::from_bytes(target)).components().filter(|step| *step != Component::CurDir);
    let up = steps.clone().take_while(|step| *step == Component::ParentDir).count();
    !target.is_empty()
        && up < name.names().count()
        && steps.skip(up).all(|step| matches!(step, Component::Normal(_)))
}

/// What comes out is never writable by others, and never closed to its owner, who must be able to undo it.
fn attributes(member: &Member) -> Attributes {
    let owner = if member.kind == MemberKind::Folder { 0o700 } else { 0o400 };
    Attributes { mode: member.mode.map(|mode| mode & !0o022 | owner), modified: member.modified }
}

fn write(
    stage: &Stage<'_>,
    member: &Member,
    contents: Contents<'_>,
    tickets: &[Ticket],
) -> Result<()> {
    let Some((first, copies)) = tickets.split_first() else { return Ok(()) };
    if let MemberKind::Link(target) = &member.kind {
        return stage.link(*first, Path::new(OsStr::from_bytes(target)), member.modified);
    }
    stage.file(*first, attributes(member), |file| {
        contents.copy_to(file)?;
        copies.iter().try_for_each(|copy| {
            Ok(stage.file(*copy, attributes(member), |new| {
                copy_bytes(file, new, member.size, stage.job())
            })?)
        })
    })
}

fn check_space(workspace: &Workspace, to: &RelPath, needed: u64) -> Result<()> {
    let mut upwards = [to.clone()].into_iter().chain(to.ancestors()).chain([RelPath::root()]);
    let volume = upwards.find_map(|path| rustix::fs::fstatvfs(workspace.folder(&path).ok()?).ok());
    // Some network and FUSE volumes state no size at all.
    match volume
        .filter(|volume| volume.f_blocks > 0)
        .map(|volume| volume.f_bavail.saturating_mul(volume.f_frsize))
    {
        Some(free) if free < needed => {
            let message = format!(
                "the archive would expand to {}, and only {} is free",
                Size(needed),
                Size(free)
            );
            Err(Error::new(ErrorKind::TooLarge, message))
        }
        _ => Ok(()),
    }
}
