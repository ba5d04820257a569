//! `fileagent run`: a recipe's calls on today's files, as one change.

use serde::Serialize;
use serde_json::Value;

use crate::{
    Error, ErrorKind,
    agent::Step,
    cli::{
        app::App,
        failure::{Exit, Failure},
        recipe::Recipe,
        session::show_receipt,
        trace::Trace,
    },
    escape,
    tools::Effect,
    units::clip,
};

#[derive(Serialize)]
struct Replayed {
    ok: bool,
    status: Exit,
    change: Option<u64>,
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

pub(super) fn run(app: &App, name: Option<&str>) -> Result<Exit, Failure> {
    let Some(name) = name else { return Ok(super::report(app, &list(app))) };
    let recipe = Recipe::path(&app.places, name)
        .and_then(|path| Recipe::load(&path))
        .map_err(Failure::usage)?;
    let mut toolkit = app.toolkit()?;
    app.add_outside_tools(&mut toolkit, |server| {
        recipe.calls.iter().any(|call| call.tool.starts_with(&format!("{server}__")))
    });
    let changes =
        recipe.calls.iter().map(|call| Ok(toolkit.tool(&call.tool)?.effect() != Effect::Reads));
    let changes = changes.collect::<crate::Result<Vec<_>>>().map_err(Failure::usage)?;

    let (transaction, took) =
        (toolkit.begin(&format!("run {name}"), &app.approver), app.screen.stopwatch());
    let (mut trace, mut steps, mut error) = (Trace::new(&app.screen, false), Vec::new(), None);
    for (call, &is_change) in recipe.calls.into_iter().zip(&changes) {
        let arguments = Value::Object(call.arguments);
        app.announce_model_for(&call.tool);
        trace.action(&call.tool, &arguments);
        let result = toolkit.call(&transaction, &call.tool, arguments.clone(), &app.job());
        let observation = result
            .as_ref()
            .map_or_else(|error| error.message.clone(), |output| output.text.clone());
        match &result {
            Ok(output) if !app.flags.json => app.screen.say(&output.text),
            Ok(_) => {}
            // A look that the model took on the day of saving should not stop today's changes.
            Err(failure)
                if !is_change
                    && changes.contains(&true)
                    && failure.kind != ErrorKind::Interrupted =>
            {
                trace.observation(&result)
            }
            Err(failure) => error = Some(failure.clone()),
        }
        steps.push(Step {
            thought: String::new(),
            tool: call.tool,
            arguments,
            observation,
            ok: result.is_ok(),
        });
        if let Some(error) = &error {
            app.screen.error(error);
            break;
        }
    }
    let (receipt, status) =
        (transaction.receipt(), error.as_ref().map_or(Exit::Done, |error| error.kind.into()));
    show_receipt(&app.screen, &receipt, "`fileagent undo`", &took());
    if app.flags.json {
        app.screen.json(&Replayed {
            ok: error.is_none(),
            status,
            change: receipt.change.map(|change| change.id),
            steps,
            error,
        });
    }
    Ok(status)
}

fn list(app: &App) -> String {
    let files = std::fs::read_dir(Recipe::folder(&app.places)).into_iter().flatten().flatten();
    let recipes = files.filter_map(|file| {
        let name = file.file_name().to_str()?.strip_suffix(".toml")?.to_owned();
        let about =
            Recipe::load(&file.path()).map_or_else(|error| error.message, |recipe| recipe.request);
        Some(format!("{name}  {}", clip(&escape::line(&about), 100)))
    });
    let mut lines: Vec<_> = recipes.collect();
    lines.sort();
    if lines.is_empty() {
        "No recipes are saved. `fileagent run --help` says how to make one.".into()
    } else {
        lines.join("\n")
    }
}
