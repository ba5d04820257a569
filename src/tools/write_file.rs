//! `write_file`: create, replace or append to one text file.

use std::{
    fs::File,
    io::{Read, Write},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool, diff};
use crate::{
    Error, ErrorKind, Result,
    changes::{Attributes, NewFile, copy_bytes},
    content,
    workspace::{Entry, LastLink, RelPath, Stat},
};

pub(super) struct WriteFile;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    content: String,
    /// Add to the end instead of replacing
    append: Option<bool>,
    /// Default true
    create_directories: Option<bool>,
}

impl Tool for WriteFile {
    type Arguments = Arguments;
    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Create a text file, replace all of one, or append to one.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = context.workspace();
        let (path, stat) = workspace.resolve(&arguments.path, LastLink::Follow)?;
        if arguments.path.ends_with('/') || stat.is_some_and(|stat| stat.is_dir()) {
            return Err(
                Error::invalid(format!("{path} names a folder")).hint("give the file's own path")
            );
        }
        if arguments.create_directories == Some(false) {
            workspace
                .stat(&path.parent())
                .map_err(|error| Error::io(format_args!("the folder {}", path.parent()), error))?;
        }
        let mut draft = context.draft();
        let (mut bytes, mut kept, mut replaces) =
            (arguments.content.as_bytes().to_vec(), None, None);
        if stat.is_some() {
            let (file, stat) = workspace.open_file(&path)?;
            if !content::is_text(&file).map_err(content::about(&path))? {
                let message = format!(
                    "{path} is a document or other binary file, and cannot be written as text"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            let append = arguments.append == Some(true);
            let old = small_contents(&file, &stat, &path)?;
            if if append { bytes.is_empty() } else { old.as_ref() == Some(&bytes) } {
                return context.apply(draft);
            }
            draft.diff = old.map(|old| {
                let (name, old) = (path.to_string(), content::decode(&old));
                diff::unified(
                    &name,
                    &old,
                    &name,
                    &[if append { &old } else { "" }, &arguments.content].concat(),
                )
            });
            if append {
                bytes = content::encode_for_append(&file, &arguments.content, context.job())
                    .map_err(content::about(&path))?;
                kept = Some((file, stat.size));
            }
            replaces = Some(Box::new(Entry { path: path.clone(), stat }));
        }
        let size = bytes.len() as u64 + kept.as_ref().map_or(0, |(_, size)| *size);
        workspace.check_size(&path, size)?;

        let ticket = draft.create(NewFile { path, size: Some(size), replaces });
        draft.produce(move |stage| {
            stage.file(ticket, Attributes::default(), |new| {
                if let Some((old, size)) = &kept {
                    copy_bytes(old, new, *size, stage.job())?;
                }
                new.write_all(&bytes)
            })
        });
        context.apply(draft)
    }
}

fn small_contents(file: &File, stat: &Stat, path: &RelPath) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read =
        (stat.size <= diff::LARGEST).then(|| file.take(diff::LARGEST).read_to_end(&mut bytes));
    Ok(read.transpose().map_err(|error| Error::io(path, error))?.map(|_| bytes))
}
