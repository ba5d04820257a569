//! `fileagent doctor`: the settings in force, where state lives, and whether the model answers.

use std::{path::Path, time::Instant};

use serde::Serialize;

use crate::{
    Error, ErrorKind, Result,
    cli::{
        app::App,
        failure::{Exit, Failure},
        session::destination,
    },
    model::{Message, Request},
    units::Size,
};

#[derive(Serialize)]
struct Diagnosis {
    ok: bool,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    subject: &'static str,
    detail: String,
}

pub(super) fn run(app: &App) -> Result<Exit, Failure> {
    let mut toolkit = app.toolkit()?;
    app.add_outside_tools(&mut toolkit, |_| true);
    let (settings, policy) = (&toolkit.settings, toolkit.workspace().policy());
    let stored = |path: &Path| format!("{} ({})", path.display(), Size(disk_usage(path)));
    let or_none =
        |list: &[String], none: &str| if list.is_empty() { none.into() } else { list.join(", ") };
    let tools: Vec<_> = toolkit.offered().map(|tool| tool.name().to_owned()).collect();
    let answer = check_model(app);
    let findings = [
        ("version", env!("CARGO_PKG_VERSION").into()),
        (
            "config",
            format!(
                "{}{}",
                app.config_file.display(),
                if app.config_file.exists() { "" } else { " (none; using the defaults)" }
            ),
        ),
        (
            "root",
            format!(
                "{}{}",
                toolkit.workspace().location().display(),
                if policy.read_only { " (read-only)" } else { "" }
            ),
        ),
        ("approve", format!("{:?}", settings.approve).to_lowercase()),
        ("tools", or_none(&tools, "none")),
        ("private", or_none(&policy.private, "the built-in list")),
        ("extensions", or_none(&policy.allowed_extensions, "all")),
        (
            "limits",
            format!(
                "files of {}, replies of {} characters, {:?} a call",
                Size(policy.max_file_size),
                settings.max_output,
                settings.timeout
            ),
        ),
        ("root's state", stored(toolkit.store.folder())),
        ("all state", stored(&app.places.data)),
        ("cache", stored(&app.places.cache)),
        (
            "model",
            app.models.as_ref().map_or_else(
                |_| "not usable".into(),
                |models| destination(&models.model.profile()),
            ),
        ),
        ("model check", answer.clone().unwrap_or_else(|error| format!("failed: {error}"))),
    ];
    let findings: Vec<_> =
        findings.into_iter().map(|(subject, detail)| Finding { subject, detail }).collect();
    if app.flags.json {
        app.screen.json(&Diagnosis { ok: answer.is_ok(), findings });
    } else {
        findings.iter().for_each(|Finding { subject, detail }| {
            app.screen.say(&format!("{subject:13} {detail}"))
        });
    }
    Ok(answer.map_or_else(|error| error.kind.into(), |_| Exit::Done))
}

/// Sends nothing from the root, and starts no download.
fn check_model(app: &App) -> Result<String> {
    let (models, began) = (app.models.clone()?, Instant::now());
    if !(models.is_ready)() {
        return Ok("not downloaded and prepared yet; the first request does that".into());
    }
    app.screen.waiting("Asking the model");
    let messages = [Message::User { text: "Say hello.".into() }];
    let request = Request {
        system: "Answer in one word.",
        messages: &messages,
        tools: &[],
        forced_tool: None,
        workspace: None,
        job: &app.job(),
    };
    models
        .model
        .reply(&request, &mut |_| {})
        .map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
    Ok(format!("it answers, in {:.1} s", began.elapsed().as_secs_f64()))
}

fn disk_usage(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|metadata| metadata.is_file())
        .map(|metadata| metadata.len())
        .sum()
}
