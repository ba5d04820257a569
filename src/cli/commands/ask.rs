//! `fileagent ask`: one request.

use std::io::IsTerminal;

use serde::Serialize;

use crate::{
    Error,
    agent::{Status, Step},
    cli::{
        app::App,
        failure::{Exit, Failure},
        input::read_stdin,
        recipe::Recipe,
        session::Session,
    },
    model::PIPED,
    model::Usage,
};

/// More than any model reads.
const LARGEST_INPUT: u64 = 8_000_000;

#[derive(Serialize)]
struct Answered<'a> {
    answer: &'a str,
    status: Status,
    change: Option<u64>,
    usage: Usage,
    steps: &'a [Step],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
}

pub(super) fn run(app: &App, prompt: &str) -> Result<Exit, Failure> {
    let recipe = app
        .flags
        .agent
        .save
        .as_deref()
        .map(|name| Recipe::path(&app.places, name))
        .transpose()
        .map_err(Failure::usage)?;
    recipe.as_deref().map_or(Ok(()), Recipe::check_target).map_err(Failure::usage)?;
    let mut session = Session::open(app)?;
    let request = request(app, prompt.trim()).map_err(Failure::usage)?;
    let turn = session.turn(&request, "`fileagent undo`");

    let mut exit = Exit::from(turn.status);
    match recipe {
        // Half of a job is not one to repeat unattended.
        Some(_) if turn.status != Status::Done => {
            app.screen.notice("The recipe was not saved, since the request did not finish.")
        }
        Some(path) => match Recipe::of(&request, &turn.steps).and_then(|recipe| recipe.save(&path))
        {
            Ok(said) => app.screen.notice(&said),
            Err(error) => {
                app.screen.error(&error);
                exit = Exit::Failed;
            }
        },
        None => {}
    }
    if app.flags.json {
        let change = turn.receipt.change.map(|change| change.id);
        app.screen.json(&Answered {
            answer: &turn.answer,
            status: turn.status,
            change,
            usage: turn.usage,
            steps: &turn.steps,
            error: turn.error.as_ref(),
        });
    }
    Ok(exit)
}

fn request(app: &App, prompt: &str) -> crate::Result<String> {
    let piped = match (prompt, std::io::stdin().is_terminal()) {
        ("", _) => read_stdin(&app.screen, "the request", LARGEST_INPUT)?,
        (_, false) => read_stdin(&app.screen, "extra context", LARGEST_INPUT)?,
        (_, true) => String::new(),
    };
    match (prompt, piped.trim()) {
        ("", "") => {
            Err(Error::invalid("there is no request; give one as an argument, or pipe it in"))
        }
        (request, "") | ("", request) => Ok(request.into()),
        (request, context) => Ok(format!("{request}{PIPED}{context}")),
    }
}
