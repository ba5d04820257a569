//! Conversations with a real embedded model, which they download if need be. Run them with
//! `cargo test --release -- --ignored real_model`.

use std::{fs, path::PathBuf, sync::LazyLock};

use super::*;
use crate::{
    Decision,
    model::{LocalModel, LocalOptions},
    tools::Settings,
};

static MODEL: LazyLock<Arc<LocalModel>> =
    LazyLock::new(|| Arc::new(LocalModel::new(LocalOptions::small_and_real())));

/// A folder, and a conversation about it in which every change is approved.
struct Chat {
    folder: tempfile::TempDir,
    toolkit: Toolkit,
    agent: Agent,
}

impl Chat {
    fn new(files: &[(&str, &str)], adjust: impl FnOnce(&mut Settings, &mut Options)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("root");
        fs::create_dir_all(root.join("Trip")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(root.join(name), text).unwrap());
        let (mut settings, mut options) =
            (Settings::new(folder.path().join("data")), Options::default());
        adjust(&mut settings, &mut options);
        let agent = Agent::new(MODEL.clone(), options, Conversation::default());
        Self { folder, toolkit: Toolkit::new(root, settings).unwrap(), agent }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("root").join(name)
    }

    fn say(&mut self, request: &str) -> Turn {
        self.agent.ask(&self.toolkit, request, &Decision::Approved, &Job::default(), |_| {})
    }
}

#[test]
#[ignore = "needs a model"]
fn a_file_is_made_read_and_deleted_in_conversation() {
    let mut chat = Chat::new(&[], |_, _| {});
    chat.say("create hello.txt containing Hello World");
    assert_eq!(fs::read_to_string(chat.path("hello.txt")).unwrap(), "Hello World");
    assert!(chat.say("read it").answer.contains("Hello World"));
    assert!(chat.say("list the folder").answer.contains("hello.txt"));
    chat.say("delete it");
    assert!(!chat.path("hello.txt").exists());
    assert!(MODEL.is_ready());
}

#[test]
#[ignore = "needs a model"]
fn a_later_request_acts_on_what_an_earlier_one_found() {
    let mut chat = Chat::new(&[("a.mp4", "1"), ("b.mp4", "12345")], |_, _| {});
    chat.say("which file is the largest?");
    chat.say("delete it");
    assert!(chat.path("a.mp4").exists() && !chat.path("b.mp4").exists());
}

#[test]
#[ignore = "needs a model"]
fn a_clash_is_settled_by_the_answer_to_its_question() {
    let mut chat = Chat::new(&[("map.pdf", "new"), ("Trip/map.pdf", "old")], |_, _| {});
    assert!(chat.say("move ./map.pdf to Trip").answer.contains("\"keep both\""));
    chat.say("keep both");
    assert_eq!(fs::read_dir(chat.path("Trip")).unwrap().count(), 2);
}

#[test]
#[ignore = "needs a model"]
fn only_the_tools_on_offer_are_called() {
    let files = [("old.txt", "")];
    let mut forced = Chat::new(&files, |_, options| options.forced_tool = Some("file_info".into()));
    assert_eq!(forced.say("delete old.txt").steps[0].tool, "file_info");
    let mut read_only = Chat::new(&files, |settings, _| settings.policy.read_only = true);
    assert!(read_only.say("delete old.txt").answer.contains("can't"));
}

#[test]
#[ignore = "needs a model"]
fn the_person_is_told_once_that_instructions_are_not_read() {
    let mut chat = Chat::new(&[], |_, options| options.instructions = "Be brief.".into());
    let mut warnings = 0;
    for _ in 0..2 {
        chat.agent.ask(&chat.toolkit, "ok", &Decision::Approved, &Job::default(), |event| {
            warnings += usize::from(matches!(event, Event::Model(Signal::Warning(_))));
        });
    }
    assert_eq!(warnings, 1);
}
