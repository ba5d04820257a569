//! A file for each command.

mod ask;
mod doctor;
pub(super) mod history;
mod manual;
mod run;
pub(super) mod tool;
mod trash;

use std::sync::Arc;

use super::{
    app::App,
    args::{Command, Flags},
    failure::{Exit, Failure},
    repl,
    screen::Screen,
};
use crate::{Error, Reversal, mcp};

pub(super) fn run(command: Command, flags: Flags, screen: &Arc<Screen>) -> Result<Exit, Failure> {
    match command {
        Command::Completions { shell } => return manual::completions(screen, shell),
        Command::Man => return manual::man(screen),
        Command::Ask { .. } => {}
        _ if flags.agent.save.is_some() => {
            return Err(Failure::usage(Error::invalid("--save goes with ask; in chat, use /save")));
        }
        _ => {}
    }
    let app = App::new(flags, screen.clone(), !matches!(command, Command::Mcp))
        .map_err(Failure::usage)?;
    match command {
        Command::Chat => repl::chat(app),
        Command::Ask { prompt } => ask::run(&app, &prompt.join(" ")),
        Command::Tool { name, arguments } => tool::run(&app, name.as_deref(), arguments.as_deref()),
        Command::History { id } => history::show(&app, &app.toolkit()?, id),
        Command::Undo { id, force } => history::reverse(&app, Reversal::Undo(id), force),
        Command::Redo(force) => history::reverse(&app, Reversal::Redo, force),
        Command::Trash { action } => trash::run(&app, action),
        Command::Run { recipe } => run::run(&app, recipe.as_deref()),
        Command::Mcp => {
            Ok(mcp::serve(app.toolkit()?, app.flags.yes, &screen.cancel).map(|()| Exit::Done)?)
        }
        Command::Conversations => history::conversations(&app),
        Command::Doctor => doctor::run(&app),
        Command::Completions { .. } | Command::Man | Command::DocumentWorker => Ok(Exit::Done),
    }
}

/// Prints a result that is only a sentence or two.
fn report(app: &App, text: &str) -> Exit {
    #[derive(serde::Serialize)]
    struct Done<'a> {
        ok: bool,
        text: &'a str,
    }
    if app.flags.json {
        app.screen.json(&Done { ok: true, text })
    } else {
        app.screen.say(text)
    }
    Exit::Done
}
