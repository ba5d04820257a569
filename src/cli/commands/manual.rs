//! `fileagent completions` and `fileagent man`, both derived from the command line's definition.

use clap::CommandFactory;

use crate::{
    Error,
    cli::{
        Cli,
        failure::{Exit, Failure},
        screen::Screen,
    },
};

pub(super) fn completions(screen: &Screen, shell: clap_complete::Shell) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fileagent", &mut script);
    screen.say(&String::from_utf8_lossy(&script));
    Ok(Exit::Done)
}

pub(super) fn man(screen: &Screen) -> Result<Exit, Failure> {
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command())
        .render(&mut page)
        .map_err(|error| Error::io("the manual page", error))?;
    screen.say(&String::from_utf8_lossy(&page));
    Ok(Exit::Done)
}
