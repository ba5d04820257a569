//! `file_info`: what the file system and the file itself say of one path.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool};
use crate::{
    Error, ErrorKind, Result,
    content::{Blocks, Counts, Details, Format},
    escape,
    query::{Flow, Reach, walk},
    units::{Size, clock, count, sentence},
    workspace::{Entry, EntryKind, LastLink},
};

pub(super) struct FileInfo;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
}

#[derive(Serialize)]
struct Info {
    path: String,
    kind: EntryKind,
    /// Of a folder, all that it holds.
    size: u64,
    modified: Timestamp,
    /// In octal.
    mode: String,
    #[serde(flatten)]
    inside: Inside,
}

/// What takes a look inside to know.
#[derive(Default, Serialize)]
struct Inside {
    files: Option<u64>,
    folders: Option<u64>,
    target: Option<String>,
    encoding: Option<&'static str>,
    lines: Option<u64>,
    words: Option<u64>,
    #[serde(flatten)]
    details: Details,
}

impl Tool for FileInfo {
    type Arguments = Arguments;
    const NAME: &'static str = "file_info";
    const DESCRIPTION: &'static str = "Details of one file or folder: size, date, lines, words, pages, author, date taken, artist.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let entry = context.workspace().existing(&arguments.path, LastLink::Keep)?;
        let Entry { path, stat } = &entry;
        let mut info = Info {
            path: path.to_text(),
            kind: stat.kind,
            size: stat.size,
            modified: stat.modified,
            mode: format!("{:o}", stat.mode),
            inside: Inside::default(),
        };
        let looked = match stat.kind {
            EntryKind::File => look_in_file(context, &entry, &mut info.inside).map(|()| Vec::new()),
            EntryKind::Directory => look_in_folder(context, &entry, &mut info),
            EntryKind::Link => {
                let target = context
                    .workspace()
                    .folder(&path.parent())
                    .and_then(|folder| folder.read_link(path.name()));
                let target = target.map_err(|error| Error::io(path, error))?;
                info.inside.target =
                    Some(escape::bytes(target.as_os_str().as_encoded_bytes()).into());
                Ok(Vec::new())
            }
            EntryKind::Special => Ok(Vec::new()),
        };
        // The size and date of a file are worth having even if it is private, locked or broken.
        let notes = match looked {
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) if error.message.starts_with(&path.to_string()) => vec![format!("{error}.")],
            looked => looked.unwrap_or_else(|error| vec![sentence(&error.message)]),
        };
        let lines: Vec<_> = info.lines(context).into_iter().chain(notes).collect();
        let mut output = Output::new(lines.join("\n")).with_data(info);
        output.data.retain(|_, value| !value.is_null());
        Ok(output)
    }
}

fn look_in_file(context: &Context<'_>, entry: &Entry, inside: &mut Inside) -> Result<()> {
    let (access, mut buffer) = (context.access(), Vec::new());
    let (file, _) = access.workspace.open_file(&entry.path)?;
    let blocks = Blocks::open(&file, &mut buffer)?;
    let format = blocks.format(entry.path.name());
    if format.is_text() {
        let Counts { lines, words, encoding } = Counts::of(blocks, access.job)?;
        (inside.lines, inside.words, inside.encoding) =
            (Some(lines), Some(words), Some(encoding.name()));
    }
    inside.details = match format {
        Format::Text => Details { format: Some("text".into()), ..Details::default() },
        _ => access.documents.details_as(&file, format, access.job)?,
    };
    if let Some(text) = access.documents.text(&file, format, access.job)? {
        inside.words = Some(text.split_whitespace().count() as u64);
    }
    Ok(())
}

fn look_in_folder(context: &Context<'_>, entry: &Entry, info: &mut Info) -> Result<Vec<String>> {
    let start = std::slice::from_ref(entry);
    let (sums, missed) =
        walk(context.access(), start, Reach::Everywhere, <[u64; 3]>::default, |sums, item| {
            let [files, folders, bytes] = sums;
            match item.kind {
                EntryKind::File => (*files, *bytes) = (*files + 1, *bytes + item.stat()?.size),
                EntryKind::Directory => *folders += 1,
                EntryKind::Link | EntryKind::Special => {}
            }
            Ok(Flow::Enter)
        })?;
    let [files, folders, bytes] = [0, 1, 2].map(|index| sums.iter().map(|sums| sums[index]).sum());
    (info.inside.files, info.inside.folders, info.size) = (Some(files), Some(folders), bytes);
    Ok(missed.notes())
}

impl Info {
    fn lines(&self, context: &Context<'_>) -> Vec<String> {
        let Inside { files, folders, target, encoding, lines, words, details } = &self.inside;
        let kind = match self.kind {
            EntryKind::File => details.format.as_deref().unwrap_or("file"),
            EntryKind::Directory => "folder",
            EntryKind::Link => "link",
            EntryKind::Special => "pipe, socket or device",
        };
        let holds =
            |(files, folders)| format!("{} and {}", count(files, "file"), count(folders, "folder"));
        let facts = [
            ("holds", files.zip(*folders).map(holds)),
            ("points to", target.clone()),
            (
                "modified",
                Some(context.zone().to_datetime(self.modified).strftime("%F %T").to_string()),
            ),
            ("permissions", Some(self.mode.clone())),
            ("encoding", encoding.map(str::to_owned)),
            ("sheets", details.sheets.as_ref().map(|sheets| sheets.join(", "))),
            ("title", details.title.clone()),
            ("author", details.author.clone()),
            ("artist", details.artist.clone()),
            ("album", details.album.clone()),
            ("taken", details.taken.map(|taken| taken.strftime("%F %T").to_string())),
            ("camera", details.camera.clone()),
            (
                "dimensions",
                details
                    .width
                    .zip(details.height)
                    .map(|(width, height)| format!("{width} × {height}")),
            ),
            ("playing time", details.seconds.map(|seconds| clock(seconds as i64))),
        ];
        let mut head = format!("{}: {kind}, {}", self.path, Size(self.size).exact());
        for (amount, noun) in [(details.pages, "page"), (*lines, "line"), (*words, "word")] {
            head.extend(amount.map(|amount| format!(", {}", count(amount, noun))));
        }
        let facts =
            facts.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
        [head].into_iter().chain(facts).map(|line| escape::line(&line).into_owned()).collect()
    }
}
