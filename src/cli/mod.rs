//! The `fileagent` program: the only code that prints, prompts or reads the environment.

mod app;
mod args;
mod bars;
mod commands;
mod config;
mod failure;
mod input;
mod markdown;
mod model_choice;
mod places;
mod question;
mod recipe;
mod repl;
mod screen;
mod session;
mod signals;
mod trace;
mod wrap;

use std::{process::ExitCode, sync::Arc};

use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use self::args::Cli;
use self::{
    args::Command,
    failure::{Exit, Failure},
    screen::Screen,
};
use crate::Error;

/// Runs the program.
pub fn main() -> ExitCode {
    let Cli { command, flags } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error)
            if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") =>
        {
            let message = error.render().to_string();
            let cause =
                message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return fail(&Screen::new(true), true, Failure::usage(Error::invalid(cause)));
        }
        Err(error) => error.exit(),
    };
    if let Command::DocumentWorker = command {
        return ExitCode::from(u8::from(crate::content::serve_worker().is_err()));
    }
    let (screen, json) = (Arc::new(Screen::new(flags.quiet)), flags.json);
    signals::install(&screen);
    raise_open_file_limit();
    let result = commands::run(command, flags, &screen);
    screen.clear_progress();
    result.map_or_else(|failure| fail(&screen, json, failure), |exit| ExitCode::from(exit as u8))
}

fn fail(screen: &Screen, json: bool, Failure { exit, error }: Failure) -> ExitCode {
    #[derive(serde::Serialize)]
    struct Failed<'a> {
        ok: bool,
        status: Exit,
        text: &'a str,
        error: &'a Error,
    }
    screen.error(&error);
    if json {
        screen.json(&Failed { ok: false, status: exit, text: &error.message, error: &error });
    }
    ExitCode::from(exit as u8)
}

/// A walk holds a folder open for each level of a deep tree, and the usual limit is 1,024 or less.
fn raise_open_file_limit() {
    const ENOUGH: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < ENOUGH) {
        // If this fails, a folder that cannot be opened is reported like any other.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(maximum.unwrap_or(ENOUGH).min(ENOUGH)), maximum },
        );
    }
}
