//! `delete_file`: to the trash, never further.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool, selection::Selection};
use crate::{
    Error, Result,
    changes::Sidecars,
    query::{Purpose, Query, Where},
    workspace::LastLink,
};

pub(super) struct DeleteFile;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    r#where: Option<Where>,
    /// false only previews
    confirm: bool,
}

impl Tool for DeleteFile {
    type Arguments = Arguments;
    const NAME: &'static str = "delete_file";
    const DESCRIPTION: &'static str =
        "Move a file or folder to the trash; with `where`, all that matches under `path`.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let (workspace, mut draft) = (context.workspace(), context.draft());
        let mut query = None;
        let (entries, mut sidecars) = match &arguments.r#where {
            None => {
                let entry = workspace.existing(&arguments.path, LastLink::Keep)?;
                let sidecars = Sidecars::beside(workspace, [&entry].into_iter())?;
                (vec![entry], sidecars)
            }
            Some(filter) if filter.sets_nothing() => {
                return Err(Error::invalid("where sets nothing, so it would delete every file")
                    .hint("glob [\"*\"] says that"));
            }
            Some(filter) => {
                let base = workspace.existing(&arguments.path, LastLink::Follow)?;
                let query =
                    query.insert(Query::new(context.access(), base, filter, Purpose::Change)?);
                let mut selection = Selection::of(query)?;
                selection.spare_needed_copies(query, filter)?;
                let sidecars = selection.separate_sidecars(query, filter)?;
                draft.notes = selection.notes;
                (selection.entries, sidecars)
            }
        };
        let original = |path| query.as_ref().and_then(|query| query.original_of(path));
        for original in entries.iter().filter_map(|entry| original(&entry.path)) {
            sidecars.release(&original.path);
        }
        let mut followers =
            sidecars.following(entries.iter().map(|entry| &entry.path), false, &mut draft.notes);
        for entry in &entries {
            draft.delete(entry.clone(), original(&entry.path));
            for sidecar in followers.remove(&entry.path).unwrap_or_default() {
                draft.delete(sidecar, None);
            }
        }
        drop(entries);
        if arguments.confirm { context.apply(draft) } else { context.preview(draft) }
    }
}
