//! Destinations with placeholders, such as `photos/{year}/{stem} {n:3}.{ext}`.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use super::{Access, Kind};
use crate::{
    Error, Result,
    content::Details,
    escape,
    workspace::{Entry, RelPath, stem_and_extension},
};

const PLACEHOLDERS: &str = "{name} {stem} {ext} {dir} {parent} {kind} {n} {n:3} {year} {month} {day} {camera} {artist} {album} {title}";

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Name,
    Stem,
    Ext,
    Dir,
    Parent,
    Kind,
    Number { width: usize },
    Date(&'static str),
    Camera,
    Artist,
    Album,
    Title,
}

#[derive(Debug)]
pub(crate) struct Template {
    parts: Vec<Part>,
}

/// What a template may say of one file.
pub(crate) struct Subject<'a> {
    pub entry: &'a Entry,
    /// Its name, after any `replace`.
    pub name: &'a OsStr,
    /// Its folder, as seen from where the query began.
    pub dir: RelPath,
    /// Counts from 1.
    pub number: usize,
}

/// A template filled in for one file.
pub(crate) struct Expansion {
    pub path: RelPath,
    /// The whole folders at the start of `path` that do not depend on where the file is now.
    pub destination: RelPath,
    /// The folders that come after `{dir}`.
    pub below_dir: RelPath,
    /// Whether it is a photo or film that had to be dated by its modification time.
    pub is_undated: bool,
}

impl Template {
    pub fn parse(mut text: &str) -> Result<Self> {
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once('{') {
            let (word, rest) = after.split_once('}').unwrap_or((after, ""));
            let width = word
                .strip_prefix("n:")
                .and_then(|width| width.parse().ok())
                .filter(|width| *width <= 20);
            let part = match (word, width) {
                _ if !after.contains('}') => {
                    return Err(Error::invalid("to has a { that is never closed"));
                }
                (_, Some(width)) => Part::Number { width },
                ("n", _) => Part::Number { width: 1 },
                ("name", _) => Part::Name,
                ("stem", _) => Part::Stem,
                ("ext", _) => Part::Ext,
                ("dir", _) => Part::Dir,
                ("parent", _) => Part::Parent,
                ("kind", _) => Part::Kind,
                ("year", _) => Part::Date("%Y"),
                ("month", _) => Part::Date("%m"),
                ("day", _) => Part::Date("%d"),
                ("camera", _) => Part::Camera,
                ("artist", _) => Part::Artist,
                ("album", _) => Part::Album,
                ("title", _) => Part::Title,
                _ => {
                    return Err(Error::invalid(format!(
                        "{{{word}}} is not a placeholder; use {PLACEHOLDERS}"
                    )));
                }
            };
            parts.extend([Part::Text(before.into()), part]);
            text = rest;
        }
        parts.push(Part::Text(text.into()));
        Ok(Self { parts })
    }

    /// Whether it gives each file a name of its own, rather than a folder.
    pub fn names_files(&self) -> bool {
        let ends_like_a_name =
            self.parts.ends_with(&[Part::Text(".".into()), Part::Ext, Part::Text(String::new())]);
        ends_like_a_name || self.tells_files_apart()
    }

    fn tells_files_apart(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Name | Part::Stem | Part::Number { .. }))
    }

    /// Whether filling it in has to open the files.
    pub fn reads_files(&self) -> bool {
        self.parts.iter().any(|part| {
            matches!(part, Part::Date(_) | Part::Camera | Part::Artist | Part::Album | Part::Title)
        })
    }

    /// Makes it name a file in the folder that it named.
    pub fn push_name(&mut self) {
        self.parts.extend([Part::Text("/".into()), Part::Name]);
    }

    pub fn expand(&self, access: Access<'_>, subject: &Subject<'_>) -> Result<Expansion> {
        let details =
            if self.reads_files() { details(access, subject.entry)? } else { Details::default() };
        let is_undated = details.taken.is_none()
            && Kind::may_have_date_taken(subject.entry.path.name())
            && self.parts.iter().any(|part| matches!(part, Part::Date(_)));
        let (stem, extension) = match subject.entry.stat.is_dir() {
            true => (subject.name.as_bytes(), &b""[..]),
            false => stem_and_extension(subject.name),
        };
        let (mut path, mut before_dir, mut after_dir) = (Vec::with_capacity(64), None, None);
        for part in &self.parts {
            match part {
                Part::Text(text) => path.extend(text.as_bytes()),
                Part::Name => path.extend(subject.name.as_bytes()),
                Part::Stem => path.extend(stem),
                // `{stem}.{ext}` keeps the name of a file that has no extension.
                Part::Ext if extension.is_empty() && path.ends_with(b".") => drop(path.pop()),
                Part::Ext if extension.is_empty() => path.extend(b"unknown"),
                Part::Ext => path.extend(extension.to_ascii_lowercase()),
                Part::Dir => {
                    before_dir.get_or_insert(path.len());
                    path.extend(subject.dir.as_bytes());
                    after_dir = Some(path.len());
                }
                Part::Parent => {
                    let folder =
                        access.workspace.location().join(subject.entry.path.parent().as_path());
                    let name = folder.file_name().map(|name| name.to_string_lossy().into_owned());
                    path.extend(as_name(&name).as_bytes())
                }
                Part::Kind if subject.entry.stat.is_dir() => {
                    path.extend(Kind::Directory.noun().as_bytes())
                }
                Part::Kind => path.extend(Kind::label_of(subject.name).as_bytes()),
                Part::Number { width } => {
                    path.extend(format!("{:0width$}", subject.number).as_bytes())
                }
                Part::Date(format) => {
                    let date = details
                        .taken
                        .unwrap_or_else(|| access.zone.to_datetime(subject.entry.stat.modified));
                    path.extend(date.strftime(format).to_string().as_bytes());
                }
                Part::Camera => path.extend(as_name(&details.camera).as_bytes()),
                Part::Artist => path.extend(as_name(&details.artist).as_bytes()),
                Part::Album => path.extend(as_name(&details.album).as_bytes()),
                // Otherwise all that says what the file is would be lost.
                Part::Title if details.title.is_none() && !self.tells_files_apart() => {
                    path.extend(stem)
                }
                Part::Title => path.extend(as_name(&details.title).as_bytes()),
            }
        }
        let relative = |bytes: &[u8]| {
            let start = bytes.iter().take_while(|&&byte| byte == b'/').count();
            RelPath::new(OsStr::from_bytes(&bytes[start..]))
                .ok_or_else(|| Error::invalid("to may not hold .. after a placeholder"))
        };
        let folders_of = |part: &[u8]| relative(&part[..memchr::memrchr(b'/', part).unwrap_or(0)]);
        Ok(Expansion {
            is_undated,
            path: relative(&path)?,
            destination: folders_of(&path[..before_dir.unwrap_or(usize::MAX).min(path.len())])?,
            below_dir: folders_of(
                after_dir.and_then(|start| path.get(start..)).unwrap_or_default(),
            )?,
        })
    }
}

/// A file that is broken or may not be opened has no details, which is no reason not to move it.
fn details(access: Access<'_>, entry: &Entry) -> Result<Details> {
    let opened = access.workspace.open_file(&entry.path);
    let details = opened.and_then(|(file, _)| access.documents.details(&file, access.job));
    access.job.advance(1)?;
    Ok(details.unwrap_or_default())
}

/// Makes a value from inside a file into part of one ordinary, visible name.
fn as_name(value: &Option<String>) -> String {
    /// Leaves room for two values and an extension in a name of 255 bytes.
    const LONGEST: usize = 120;

    let value = value
        .as_deref()
        .unwrap_or_default()
        .replace(escape::is_unsafe, " ")
        .replace(['/', '\\'], "-");
    let value =
        value[..value.floor_char_boundary(LONGEST)].trim_start_matches(['.', ' ']).trim_end();
    if value.is_empty() { "unknown" } else { value }.to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_from_a_file_is_one_visible_name() {
        for (value, name) in
            [("AC/DC", "AC-DC"), ("..", "unknown"), ("../.ssh", "-.ssh"), (" a\nb ", "a b")]
        {
            assert_eq!(super::as_name(&Some(value.into())), name);
        }
        assert_eq!(super::as_name(&Some("é".repeat(200))).len(), 120);
    }
}
