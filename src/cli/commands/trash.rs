//! `fileagent trash`.

use serde::Serialize;

use super::{history::local_time, report};
use crate::{
    Trashed,
    cli::{
        app::App,
        args::TrashAction,
        failure::{Exit, Failure},
    },
    query::moment,
    tools::Toolkit,
    units::{Size, count, number},
};

#[derive(Serialize)]
struct Contents {
    bytes: u64,
    items: Vec<Trashed>,
}

pub(super) fn run(app: &App, action: Option<TrashAction>) -> Result<Exit, Failure> {
    let (toolkit, job) = (app.toolkit()?, app.job());
    let text = match action {
        None => return list(app, &toolkit),
        Some(TrashAction::Restore { path, force }) => toolkit.restore(
            &toolkit.begin(&format!("trash restore {path}"), &app.approver),
            &path,
            force.force,
            &job,
        )?,
        Some(TrashAction::Empty { older_than }) => {
            let before = older_than
                .map(|age| moment(&age, &toolkit.settings.zone))
                .transpose()
                .map_err(Failure::usage)?;
            toolkit.empty_trash(&toolkit.begin("trash empty", &app.approver), before, &job)?
        }
    };
    Ok(report(app, &text))
}

fn list(app: &App, toolkit: &Toolkit) -> Result<Exit, Failure> {
    let items = toolkit.trashed(&app.job())?;
    let bytes = items.iter().map(|item| item.bytes).sum();
    for (root, trash) in toolkit.store.orphaned_trash() {
        let (root, trash) = (root.display(), trash.display());
        app.screen.notice(&format!(
            "{root} is no longer there. What was deleted from it is still in {trash}."
        ));
    }
    if app.flags.json {
        app.screen.json(&Contents { bytes, items });
    } else if items.is_empty() {
        app.screen.say("The trash is empty.");
    } else {
        let head =
            format!("The trash holds {}, {}:", count(items.len(), "item"), Size(bytes).exact());
        let shown = items.len().min(app.screen.rows_wanted());
        let rest = (shown < items.len()).then(|| {
            format!(
                "… and {} more; `fileagent trash | less` lists all.",
                number((items.len() - shown) as u64)
            )
        });
        let rows = items[..shown].iter().map(|item| {
            format!(
                "{:>9}  {}  {}{}",
                Size(item.bytes),
                local_time(toolkit, item.time),
                item.path,
                if item.folder { "/" } else { "" }
            )
        });
        app.screen.say(&[head].into_iter().chain(rows).chain(rest).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Done)
}
