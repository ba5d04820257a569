//! The REPL's own commands.

use std::ops::ControlFlow;

use super::Repl;
use crate::{
    Error, ErrorKind, Reversal,
    agent::Archive,
    cli::{
        args::ModelFlags,
        commands::{history, tool},
        failure::Failure,
        model_choice::ModelChoice,
        places,
        recipe::Recipe,
        session::{Session, destination},
    },
    model::Provider,
};

pub(super) struct SlashCommand {
    pub name: &'static str,
    usage: &'static str,
    help: &'static str,
}

const fn command(name: &'static str, usage: &'static str, help: &'static str) -> SlashCommand {
    SlashCommand { name, usage, help }
}

pub(super) const COMMANDS: &[SlashCommand] = &[
    command("/help", "", "show this"),
    command("/tools", "", "list the tools on offer"),
    command("/undo", "[ID] [--force]", "take back the newest change"),
    command("/redo", "[--force]", "bring back what was undone"),
    command("/history", "[ID]", "list recent changes, or show one"),
    command("/read-only", "", "switch changes off or on"),
    command("/model", "[PROVIDER] [NAME]", "show or change the model"),
    command("/clear", "", "start a new conversation"),
    command("/save", "NAME", "keep the last request as a recipe"),
    command("/exit", "", "leave, as Ctrl-D does"),
];

/// Whether `line` is meant as a command, and is not a request that starts with an absolute path.
pub(super) fn is_command(line: &str) -> bool {
    line.strip_prefix('/')
        .and_then(|rest| rest.split(' ').next())
        .is_some_and(|word| !word.contains(['/', '.', '\n']))
}

impl Repl<'_> {
    pub(super) fn command(&mut self, line: &str) -> Result<ControlFlow<()>, Failure> {
        let (name, rest) =
            line.split_once(' ').map_or((line, ""), |(name, rest)| (name, rest.trim()));
        let Session { app, toolkit, agent, .. } = &mut self.session;
        let force = rest.split_whitespace().any(|word| word == "--force");
        let id = || {
            let word = rest.split_whitespace().find(|word| *word != "--force");
            word.map(|word| {
                word.parse().map_err(|_| Error::invalid(format!("{word} is not a change's number")))
            })
            .transpose()
        };
        let said = match name {
            "/exit" | "/quit" => return Ok(ControlFlow::Break(())),
            "/help" | "/?" => help(),
            "/tools" => tool::list(&toolkit.specs()),
            "/undo" | "/redo" => {
                let reversal = if name == "/undo" { Reversal::Undo(id()?) } else { Reversal::Redo };
                toolkit.reverse(&toolkit.begin("", &app.approver), reversal, force, &app.job())?
            }
            "/history" => {
                return history::show(app, toolkit, id()?).map(|_| ControlFlow::Continue(()));
            }
            "/read-only" if app.flags.read_only => {
                return Err(Error::new(
                    ErrorKind::ReadOnly,
                    "this chat was started with --read-only, which cannot be lifted",
                )
                .into());
            }
            "/read-only" => {
                let read_only = !toolkit.workspace().policy().read_only;
                toolkit.set_read_only(read_only);
                if read_only {
                    "Read-only: nothing can be changed."
                } else {
                    "Changes are allowed again."
                }
                .into()
            }
            "/model" => self.switch_model(rest)?,
            "/clear" => {
                agent.set_conversation(Archive::of(toolkit).start());
                "Started a new conversation.".into()
            }
            "/save" => {
                let (request, steps) = self
                    .last
                    .as_ref()
                    .ok_or_else(|| Error::invalid("there is no finished request to save"))?;
                Recipe::of(request, steps)?.save(&Recipe::path(&app.places, rest)?)?
            }
            _ => {
                return Err(Error::invalid(format!(
                    "there is no command {name}; /help lists them"
                ))
                .into());
            }
        };
        self.session.app.screen.say(&said);
        Ok(ControlFlow::Continue(()))
    }

    fn switch_model(&mut self, words: &str) -> crate::Result<String> {
        let Session { app, toolkit, agent, models } = &mut self.session;
        if !words.is_empty() {
            let (first, rest) = words.split_once(' ').unwrap_or((words, ""));
            let name = Some(rest.trim().to_owned()).filter(|name| !name.is_empty());
            let flags = match first {
                url if url.contains("://") => {
                    ModelFlags { base_url: Some(url.into()), model: name, ..ModelFlags::default() }
                }
                provider if provider == "local" || Provider::named(provider).is_some() => {
                    ModelFlags {
                        provider: Some(provider.into()),
                        model: name,
                        ..ModelFlags::default()
                    }
                }
                // Another name never means another server.
                _ if models.model.profile().server.is_none() => ModelFlags {
                    provider: Some("local".into()),
                    model: Some(words.into()),
                    ..ModelFlags::default()
                },
                _ => ModelFlags { model: Some(words.into()), ..self.model_flags.clone() },
            };
            let choice = ModelChoice::new(&flags, &app.config.model, &places::variable)?;
            *models = choice.build(&app.places, &app.screen, app.flags.yes)?;
            agent.set_model(models.model.clone());
            toolkit.settings.filer = Some(models.filer.clone());
            self.model_flags = flags;
        }
        Ok(destination(&models.model.profile()))
    }
}

fn help() -> String {
    let lines = COMMANDS.iter().map(|SlashCommand { name, usage, help }| {
        format!("{:25} {help}", format!("{name} {usage}"))
    });
    let keys =
        "Tab completes paths, Ctrl-R searches earlier requests,\nand Ctrl-C stops the one in hand.";
    lines.chain([keys.into()]).collect::<Vec<_>>().join("\n")
}
