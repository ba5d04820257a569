//! `create_archive`: pack a file, a folder or the matches of a `where` into one new archive.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read},
    os::unix::ffi::OsStringExt,
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool, selection::Selection};
use crate::{
    Error, ErrorKind, Job, Result, Unit,
    changes::{Attributes, NewFile, check_length},
    content::archive::{Member, MemberKind, Packing, Writer},
    query::{Access, Flow, Purpose, Query, Reach, Sample, Where, has_extension, walk},
    units::{Size, count},
    workspace::{Entry, EntryKind, LastFolder, LastLink, RelPath, Workspace},
};

/// Formats that deflate cannot shrink.
const COMPRESSED: &[&str] = &[
    "7z", "aac", "avif", "bz2", "docx", "epub", "flac", "gif", "gz", "heic", "jpeg", "jpg", "m4a",
    "m4v", "mkv", "mov", "mp3", "mp4", "ogg", "opus", "png", "pptx", "rar", "tgz", "webm", "webp",
    "xlsx", "xz", "zip", "zst",
];

pub(super) struct CreateArchive;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    /// The new .zip, .tar or .tar.gz
    to: String,
    r#where: Option<Where>,
}

impl Tool for CreateArchive {
    type Arguments = Arguments;
    const NAME: &'static str = "create_archive";
    const DESCRIPTION: &'static str =
        "Pack a file or folder into a new archive; with `where`, all that matches under `path`.";
    const EFFECT: Effect = Effect::Adds;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let (access, mut draft) = (context.access(), context.draft());
        let base = access.workspace.existing(&arguments.path, LastLink::Follow)?;
        if access.workspace.is_private(&base.path) {
            return Err(Error::new(
                ErrorKind::Private,
                format!("{} is private, and is never put in an archive", base.path),
            ));
        }
        let to = destination(access, &base, &arguments.to)?;
        let packing = Packing::for_name(to.name())
            .ok_or_else(|| Error::invalid(format!("{to} does not end in .zip, .tar or .tar.gz")))?;
        let above = base.path.parent();
        let tops = match &arguments.r#where {
            None => vec![base],
            Some(filter) => {
                let selection = Selection::of(&Query::new(access, base, filter, Purpose::Change)?)?;
                draft.notes = selection.notes;
                selection.entries
            }
        };
        let members = list(access, &tops, &above, &mut draft.notes)?;
        if members.is_empty() {
            return context.apply(draft);
        }
        members.iter().try_for_each(|(_, member)| packing.check(member))?;
        let files = members.iter().filter(|(entry, _)| !entry.stat.is_dir()).count();
        let bytes = members.iter().map(|(_, member)| member.size).fold(0, u64::saturating_add);
        draft.notes.insert(
            0,
            format!("It holds {}, {} before packing.", count(files, "file"), Size(bytes)),
        );

        // What other users could not read before, they must not read in the archive.
        let mode = (!others_may_read(access.workspace, &members)).then_some(0o600);
        let attributes = Attributes { mode, modified: None };

        let ticket = draft.create(NewFile { path: to, size: None, replaces: None });
        draft.produce(move |stage| {
            stage.job().begin("Packing", Some(bytes), Unit::Bytes);
            let access = Access { job: stage.job(), ..access };
            stage.file(ticket, attributes, |output| pack(access, packing, &members, output))
        });
        context.apply(draft)
    }
}

/// In a folder, the archive is a zip file named after what it holds.
fn destination(access: Access<'_>, base: &Entry, to: &str) -> Result<RelPath> {
    let (path, stat) = access.workspace.resolve(to, LastLink::Follow)?;
    if !to.ends_with('/') && !stat.is_some_and(|stat| stat.is_dir()) {
        return Ok(access.workspace.resolve(to, LastLink::Keep)?.0);
    }
    let mut name = if base.path.is_root() { "archive".into() } else { base.path.name().to_owned() };
    name.push(".zip");
    Ok(path.child(&name))
}

/// `tops` and all that they hold, in path order, named by their paths below `above`.
fn list(
    access: Access<'_>,
    tops: &[Entry],
    above: &RelPath,
    notes: &mut Vec<String>,
) -> Result<Vec<(Entry, Member)>> {
    let member = |entry: Entry, kind| {
        let name = entry.path.below(above).unwrap_or_default().as_bytes().to_vec();
        let size = if entry.stat.is_file() { entry.stat.size } else { 0 };
        let (mode, modified) = (Some(entry.stat.mode & 0o777), Some(entry.stat.modified));
        (entry, Member { name, kind, size, mode, modified })
    };
    let new_state = <(Vec<_>, Vec<_>)>::default;
    let (states, missed) =
        walk(access, tops, Reach::Everywhere, new_state, |(members, barred), item| {
            let kind = match item.kind {
                EntryKind::File if item.is_readable() => MemberKind::File,
                EntryKind::Directory if !item.is_private() => MemberKind::Folder,
                EntryKind::Link if !item.is_private() => {
                    MemberKind::Link(item.read_link()?.into_os_string().into_vec())
                }
                _ => {
                    barred.push((item.path(), item.kind));
                    return Ok(Flow::Skip);
                }
            };
            members.push(member(item.entry()?, kind));
            Ok(Flow::Enter)
        })?;
    // Whoever archives a folder may delete it next, so an archive is complete or not made.
    if let Some(cause) = [&missed.folders, &missed.files].into_iter().find_map(Sample::first) {
        return Err(Error::new(ErrorKind::Io, format!("not everything can be read: {cause}")));
    }
    let folders = tops.iter().filter(|top| top.stat.is_dir() && !top.path.is_root());
    let mut members: Vec<_> =
        folders.map(|folder| member(folder.clone(), MemberKind::Folder)).collect();
    let (mut private, mut special) = (Sample::default(), Sample::default());
    for (listed, barred) in states {
        members.extend(listed);
        for (path, kind) in barred {
            if kind == EntryKind::Special { special.add(path) } else { private.add(path) }
        }
    }
    check_length(members.len())?;
    notes.extend(private.note("private or disallowed item", |items| format!("Left out {items}")));
    notes.extend(special.note("special file", |files| format!("Left out {files}")));
    members.sort_unstable_by(|a, b| a.0.path.cmp(&b.0.path));
    Ok(members)
}

/// It takes the right to read each member, and to pass through every folder above it.
fn others_may_read(workspace: &Workspace, members: &[(Entry, Member)]) -> bool {
    let mut seen = HashSet::new();
    members.iter().all(|(entry, _)| {
        let mut above = entry.path.ancestors().take_while(|folder| seen.insert(folder.clone()));
        entry.stat.mode & 0o004 != 0
            && above.all(|folder| workspace.stat(&folder).is_ok_and(|stat| stat.mode & 0o001 != 0))
    })
}

fn pack(
    access: Access<'_>,
    packing: Packing,
    members: &[(Entry, Member)],
    output: &mut File,
) -> io::Result<()> {
    let mut writer = Writer::new(packing, output, access.zone);
    let mut folder = LastFolder::default();
    for (entry, member) in members {
        access.job.check()?;
        if member.kind != MemberKind::File {
            writer.add(member, &mut io::empty(), false)?;
            continue;
        }
        // The walk saw that it may be read.
        let opened = folder
            .open(access.workspace, &entry.path.parent())
            .and_then(|folder| folder.open_file(entry.path.name()));
        let file = opened.map_err(|error| Error::io(&entry.path, error))?;
        entry.require_unchanged(&file)?;
        let mut contents =
            Reported { file: (&file).take(member.size), path: &entry.path, job: access.job };
        writer.add(member, &mut contents, has_extension(entry.path.name(), COMPRESSED))?;
        // A file that was written to meanwhile has gone in half old and half new.
        entry.require_unchanged(&file)?;
    }
    writer.finish()
}

/// A file whose reading shows as progress, and can be cancelled.
struct Reported<'a> {
    file: io::Take<&'a File>,
    path: &'a RelPath,
    job: &'a Job,
}

impl Read for Reported<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer).map_err(|error| Error::io(self.path, error))?;
        self.job.advance(read as u64)?;
        Ok(read)
    }
}
