//! `undo_change`: the model's way to undo, which unlike the person's needs approval.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool};
use crate::{Result, Reversal};

pub(super) struct UndoChange;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    id: Option<u64>,
}

impl Tool for UndoChange {
    type Arguments = Arguments;
    const NAME: &'static str = "undo_change";
    const DESCRIPTION: &'static str =
        "Undo all that the latest request changed, or the change with this id.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let reversal = Reversal::Undo(arguments.id);
        context
            .transaction
            .reverse(&context.toolkit.store, context.access(), reversal, false, true)
            .map(Output::from)
    }
}
