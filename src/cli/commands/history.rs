//! `fileagent history`, `undo`, `redo` and `conversations`: what happened under this root.

use serde::Serialize;

use crate::{
    Change, Reversal,
    agent::{Archive, Saved},
    cli::{
        app::App,
        args::Force,
        failure::{Exit, Failure},
    },
    escape,
    tools::Toolkit,
    units::{clip, count},
};

#[derive(Serialize)]
struct History {
    changes: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<String>,
}

pub fn show(app: &App, toolkit: &Toolkit, id: Option<u64>) -> Result<Exit, Failure> {
    // A change takes two rows.
    let limit = if app.flags.json { usize::MAX } else { app.screen.rows_wanted() / 2 };
    let history = match id {
        Some(id) => toolkit
            .store
            .describe(id, &app.job())
            .map(|(change, steps)| History { changes: vec![change], steps })?,
        None => History { changes: toolkit.history(limit, &app.job())?, steps: Vec::new() },
    };
    if app.flags.json {
        app.screen.json(&history);
        return Ok(Exit::Done);
    }
    let longest = if id.is_some() { usize::MAX } else { 160 };
    let changes = history.changes.iter().map(|change| {
        let mark = if change.undone { "(undone) " } else { "" };
        let (summary, request) =
            (clip(&change.summary, longest), clip(&escape::line(&change.request), longest));
        format!(
            "{:>4}  {}  {mark}{summary}\n      asked: {request}",
            change.id,
            local_time(toolkit, change.time)
        )
    });
    let steps = history.steps.iter().map(|step| format!("      {step}"));
    // Ids count from 1 with no gaps.
    let earlier = history.changes.last().map_or(0, |oldest| oldest.id - 1);
    let rest = (id.is_none() && earlier > 0).then(|| {
        format!("… and {}; `fileagent history | less` lists all.", count(earlier, "earlier change"))
    });
    let lines: Vec<_> = changes.chain(steps).chain(rest).collect();
    app.screen.say(&if lines.is_empty() {
        "No changes were made under this root.".into()
    } else {
        lines.join("\n")
    });
    Ok(Exit::Done)
}

pub(super) fn reverse(
    app: &App,
    reversal: Reversal,
    Force { force }: Force,
) -> Result<Exit, Failure> {
    let toolkit = app.toolkit()?;
    Ok(super::report(
        app,
        &toolkit.reverse(&toolkit.begin("", &app.approver), reversal, force, &app.job())?,
    ))
}

pub(super) fn conversations(app: &App) -> Result<Exit, Failure> {
    #[derive(Serialize)]
    struct Conversations {
        conversations: Vec<Saved>,
    }
    let toolkit = app.toolkit()?;
    let conversations = Archive::of(&toolkit).list()?;
    let line = |saved: &Saved| {
        format!(
            "{:>4}  {}  {}",
            saved.id,
            local_time(&toolkit, saved.time),
            clip(&escape::line(&saved.request), 80)
        )
    };
    match conversations.as_slice() {
        _ if app.flags.json => app.screen.json(&Conversations { conversations }),
        [] => app.screen.say("No conversations were held in this root."),
        all => app.screen.say(&all.iter().map(line).collect::<Vec<_>>().join("\n")),
    }
    Ok(Exit::Done)
}

pub(super) fn local_time(toolkit: &Toolkit, time: jiff::Timestamp) -> String {
    toolkit.settings.zone.to_datetime(time).strftime("%F %R").to_string()
}
