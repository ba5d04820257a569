//! `make_directory`: a folder, and any above it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool};
use crate::{Error, ErrorKind, Result, workspace::LastLink};

pub(super) struct MakeDirectory;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
}

impl Tool for MakeDirectory {
    type Arguments = Arguments;
    const NAME: &'static str = "make_directory";
    const DESCRIPTION: &'static str =
        "Create an empty folder. Other tools make the folders they need.";
    const EFFECT: Effect = Effect::Adds;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let mut draft = context.draft();
        match context.workspace().resolve(&arguments.path, LastLink::Follow)? {
            (path, None) => draft.make_folder(path, None),
            (path, Some(stat)) if stat.is_dir() => {
                draft.notes.push(format!("The folder {path} is there already."))
            }
            (path, Some(_)) => {
                return Err(Error::new(
                    ErrorKind::Exists,
                    format!("{path} exists, and is not a folder"),
                ));
            }
        }
        context.apply(draft)
    }
}
