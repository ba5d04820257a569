//! `fileagent chat`.

mod completion;
mod slash;

use rustyline::{CompletionType, Config, Editor, error::ReadlineError, history::FileHistory};

use self::completion::Completion;
use super::{
    app::App,
    args::ModelFlags,
    failure::{Exit, Failure},
    session::Session,
    signals,
};
use crate::{
    Error, ErrorKind, Job,
    agent::{Status, Step},
    private_folder,
    units::count,
    workspace::Workspace,
};

const REQUESTS_REMEMBERED: usize = 2000;

struct Repl<'a> {
    session: Session<'a>,
    model_flags: ModelFlags,
    /// The last request and its calls, if it finished.
    last: Option<(String, Vec<Step>)>,
}

pub(super) fn chat(app: App) -> Result<Exit, Failure> {
    if app.flags.json {
        return Err(Failure::usage(Error::invalid("chat has no JSON output; use ask")));
    }
    let session = Session::open(&app)?;
    let (screen, workspace) = (&app.screen, session.toolkit.workspace());
    let models = session.models.clone();
    // Loads the model while the person types. If that fails, the first request says why.
    std::thread::spawn(move || {
        (models.is_ready)() && models.model.prepare(&Job::default()).is_ok()
    });

    let config = Config::builder()
        .completion_type(CompletionType::List)
        .max_history_size(REQUESTS_REMEMBERED);
    let mut editor = config
        .and_then(|config| Editor::<_, FileHistory>::with_config(config.build()))
        .map_err(unusable)?;
    editor.set_helper(Some(Completion(Workspace::open(
        workspace.location(),
        workspace.policy().clone(),
    )?)));
    // Requests that cannot be remembered can still be made.
    let history = app.places.data.join("requests.txt");
    let _ = (private_folder::create(&app.places.data), editor.load_history(&history));
    screen
        .remark(&format!("Managing {}. /help lists the commands.", workspace.location().display()));
    if let earlier @ 1.. = session.agent.conversation().messages().len() {
        screen.remark(&format!("Going on from {}.", count(earlier, "earlier message")));
    }

    let mut repl = Repl { session, model_flags: app.flags.model.clone(), last: None };
    while !signals::terminated() {
        screen.clear_progress();
        screen.cancel.reset();
        let prompt = if repl.session.toolkit.workspace().policy().read_only {
            "read-only> "
        } else {
            "fileagent> "
        };
        let line = match signals::while_idle(|| editor.readline(prompt)) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Exit::Done),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                screen.notice("That line was not UTF-8.");
                continue;
            }
            Err(error) => return Err(unusable(error).into()),
        };
        let line = line.trim();
        if line.is_empty() {
            continue;
        }
        let _ = editor.add_history_entry(line).and_then(|_| editor.append_history(&history));
        if slash::is_command(line) {
            match repl.command(line) {
                Ok(flow) if flow.is_break() => return Ok(Exit::Done),
                Ok(_) => {}
                Err(failure) => screen.error(&failure.error),
            }
        } else {
            let turn = repl.session.turn(line, "/undo");
            repl.last = (turn.status == Status::Done).then(|| (line.into(), turn.steps));
        }
    }
    Ok(Exit::Interrupted)
}

fn unusable(error: ReadlineError) -> Error {
    Error::new(ErrorKind::Io, format!("the terminal cannot be read: {error}"))
}
