//! What `ask` and `chat` share: an agent over the root, and one turn on the screen.

use owo_colors::Style;

use super::{
    app::App,
    failure::{Exit, Failure},
    model_choice::Models,
    screen::Screen,
    trace::Trace,
};
use crate::{
    Error, ErrorKind, Receipt,
    agent::{Agent, Archive, Options, Status, Turn},
    model::{Profile, http::is_loopback},
    tools::Toolkit,
    units::count,
};

pub(super) struct Session<'a> {
    pub app: &'a App,
    pub toolkit: Toolkit,
    pub agent: Agent,
    pub models: Models,
}

impl<'a> Session<'a> {
    pub fn open(app: &'a App) -> Result<Self, Failure> {
        let (flags, config) = (&app.flags.agent, &app.config);
        let models = app.models.clone().map_err(Failure::usage)?;
        let profile = models.model.profile();
        app.screen.remark(&destination(&profile));
        if profile.server.is_some() {
            // Finds out which model is meant, if none was named.
            let unnamed = |error: Error| {
                if error.kind == ErrorKind::InvalidArguments {
                    Failure::usage(error)
                } else {
                    error.into()
                }
            };
            models.model.prepare(&app.job()).map_err(unnamed)?;
        }
        let root = app.root();
        if !app.flags.read_only && !app.flags.dry_run && std::fs::create_dir(&root).is_ok() {
            app.screen.notice(&format!("Created the folder {}.", root.display()));
        }
        let mut toolkit = app.toolkit()?;
        app.add_outside_tools(&mut toolkit, |_| true);
        if let Some(name) = &flags.force_tool {
            toolkit.tool(name).map_err(Failure::usage)?;
            if !toolkit.offered().any(|tool| tool.name() == name) {
                return Err(Failure::usage(Error::new(
                    ErrorKind::ReadOnly,
                    format!("{name} is not offered in read-only mode"),
                )));
            }
        }
        let archive = Archive::of(&toolkit);
        let conversation = match flags.r#continue || flags.resume.is_some() {
            true => archive.resume(flags.resume).map_err(Failure::usage)?,
            false => archive.start(),
        };
        let options = Options {
            role: None,
            max_steps: flags
                .max_steps
                .or(config.agent.max_steps)
                .map_or(Options::default().max_steps, Into::into),
            on_step_limit: config.agent.on_step_limit,
            instructions: config.agent.instructions.clone(),
            forced_tool: flags.force_tool.clone(),
            return_direct: config
                .tools
                .return_direct
                .iter()
                .map(|name| name.get_ref().clone())
                .collect(),
        };
        Ok(Self {
            app,
            toolkit,
            agent: Agent::new(models.model.clone(), options, conversation),
            models,
        })
    }

    /// Runs one request, and ends with what really changed. `undo` is how the person takes that back.
    pub fn turn(&mut self, request: &str, undo: &str) -> Turn {
        let (app, took) = (self.app, self.app.screen.stopwatch());
        let mut trace = Trace::new(&app.screen, !app.flags.json);
        trace.expects_replies = self.models.model.profile().server.is_none();
        let turn = self
            .agent
            .ask(&self.toolkit, request, &app.approver, &app.job(), |event| trace.show(event));
        match (turn.status, &turn.error) {
            (Status::Interrupted, _) => app.screen.notice("Interrupted."),
            (Status::StepLimit, _) => {
                app.screen.notice("Stopped at the step limit; --max-steps raises it.")
            }
            (Status::Declined, _) => app.screen.notice("A change was not approved."),
            (_, Some(error)) if !trace.ended_with(error) => app.screen.error(error),
            _ => {}
        }
        let tokens = turn.usage.prompt_tokens.saturating_add(turn.usage.completion_tokens);
        let tokens =
            if tokens > 0 { format!(", {}", count(tokens, "token")) } else { String::new() };
        show_receipt(&app.screen, &turn.receipt, undo, &(took() + &tokens));
        turn
    }
}

/// Says where file contents will go.
pub(super) fn destination(Profile { name, server, .. }: &Profile) -> String {
    match server {
        None => format!("Using {name} in this process; no file leaves this machine."),
        Some(url) if is_loopback(url) => {
            format!("Using {name}; file contents go to {url}, on this machine.")
        }
        Some(url) => format!("Using {name}; file contents go to {url}."),
    }
}

pub(super) fn show_receipt(screen: &Screen, receipt: &Receipt, undo: &str, cost: &str) {
    let reversed = receipt.reversed.iter().map(|change| {
        format!("{} change {}.", if change.undone { "Undid" } else { "Redid" }, change.id)
    });
    let made = receipt.change.iter().map(|change| {
        format!(
            "Change {}: {}. {undo} takes it back.",
            change.id,
            crate::units::clip(&change.summary, 600)
        )
    });
    let outside =
        receipt.not_undoable.iter().map(|tool| format!("Called {tool}, which is not undoable."));
    let sentences: Vec<_> = reversed.chain(made).chain(outside).collect();
    let (text, style) = match sentences.is_empty() {
        true if screen.quiet => return,
        true => ("No files changed.".into(), Style::new().dimmed()),
        false => (sentences.join(" "), Style::new().green()),
    };
    screen.tell(&[(style, &text), (Style::new().dimmed(), &format!(" ({cost})"))], 0);
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Done => Self::Done,
            Status::Failed => Self::Failed,
            Status::Declined => Self::Declined,
            Status::StepLimit => Self::StepLimit,
            Status::Interrupted => Self::Interrupted,
        }
    }
}
