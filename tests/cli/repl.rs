//! `chat` and the approval question, through a real terminal.

use rexpect::session::{PtySession, spawn_command};
use serde_json::json;

use crate::{
    mock::{Mock, call, say},
    sandbox::Sandbox,
};

struct Terminal(PtySession);

impl Terminal {
    fn run(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = sandbox.attached(arguments);
        command.env("TERM", "xterm").env("NO_COLOR", "1");
        Self(spawn_command(command, Some(20_000)).unwrap())
    }

    fn chat(sandbox: &Sandbox, mock: &Mock, flags: &[&str]) -> Self {
        Self::run(sandbox, &[&["chat", "--base-url", &mock.url, "--model", "m"], flags].concat())
    }

    /// What was shown before `text`.
    #[track_caller]
    fn see(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).and_then(|_| self.0.flush()).unwrap();
        self
    }

    /// Types at the next prompt, which is when the line editor asks for bracketed paste.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> &mut Self {
        self.see("\x1b[?2004h");
        self.see("> ");
        self.press(keys)
    }
}

fn delete(path: &str) -> crate::mock::Response {
    call(&[("delete_file", json!({"path": path, "confirm": true}))])
}

#[test]
fn it_asks_remembers_undoes_and_saves() {
    let sandbox = Sandbox::with(&[("a.txt", "x")]);
    let mock = Mock::script([
        delete("a.txt"),
        say("Kept."),
        delete("a.txt"),
        say("# Gone\n- **a.txt**"),
        say("Noted."),
    ]);
    let mut chat = Terminal::chat(&sandbox, &mock, &[]);
    chat.enter("first wish\r").see("[y/N] ");
    chat.press("n\r").see("No files changed.");
    chat.enter("second wish\r").see("[y/N] ");
    chat.press("y\r").see(" a.txt\r\n");
    chat.see("/undo takes it back");
    assert!(sandbox.files().is_empty());
    chat.enter("/save tidy\r").see("Saved the recipe");
    chat.enter("/undo\r").see("Undid change 1");
    chat.enter("/history\r").see("(undone)");
    chat.enter("and now?\r").see("No files changed.");
    let sent = mock.requests().pop().unwrap().to_string();
    assert!(sent.contains("first wish") && sent.contains("Change 1 was undone"), "{sent}");
    chat.enter("/clear\r").enter("afresh\r").see("No files changed.");
    assert_eq!(mock.last("user").len(), 1);
    chat.enter("\x04").0.exp_eof().unwrap();
    assert_eq!(sandbox.files(), ["a.txt"]);
}

#[test]
fn keys_typed_ahead_do_not_approve() {
    let (sandbox, (asked, was_asked), (typed, was_typed)) =
        (Sandbox::with(&[("a", "x")]), std::sync::mpsc::channel(), std::sync::mpsc::channel());
    let mock =
        Mock::answering(move |_| match asked.send(()).ok().and_then(|()| was_typed.recv().ok()) {
            Some(()) => delete("a"),
            None => say("Kept."),
        });
    let mut chat = Terminal::chat(&sandbox, &mock, &[]);
    chat.enter("go\r");
    was_asked.recv().unwrap();
    chat.press("y\ry\r");
    std::thread::sleep(std::time::Duration::from_millis(100));
    typed.send(()).unwrap();
    drop(typed);
    chat.see("[y/N] ");
    chat.press("\r").see("No files changed.");
    assert_eq!(sandbox.files(), ["a"]);
}

#[test]
fn ctrl_c_ends_the_turn_and_leaves_the_conversation_valid() {
    let sandbox = Sandbox::with(&[("a", "x")]);
    let mock = Mock::script([
        None,
        call(&[
            ("delete_file", json!({"path": "a", "confirm": true})),
            ("list_directory", json!({})),
        ]),
        say("Fine."),
    ]);
    let mut chat = Terminal::chat(&sandbox, &mock, &[]);
    chat.enter("hang\r").see("Thinking");
    while mock.requests().is_empty() {
        std::thread::yield_now();
    }
    chat.press("\x03").see("Interrupted.");
    chat.enter("delete\r").see("[y/N] ");
    chat.press("\x03").see("Interrupted.");
    chat.enter("half a line\x03").enter("go on\r").see("No files changed.");
    assert_eq!((mock.observations().len(), sandbox.files().len()), (2, 1));
}

#[test]
fn tab_completes_paste_stays_whole_and_requests_are_remembered() {
    let (sandbox, mock) =
        (Sandbox::with(&[("My Papers/tax return.pdf", "")]), Mock::script([say("ok")]));
    let last_request = || mock.last("user").pop().unwrap()["content"].clone();
    let mut chat = Terminal::chat(&sandbox, &mock, &[]);
    chat.enter("open my p\ttax r\t\r").see("No files changed.");
    assert_eq!(last_request(), "open My Papers/tax return.pdf");
    chat.enter("\x1b[200~two\nlines\x1b[201~\r").see("No files changed.");
    assert_eq!(last_request(), "two\nlines");
    chat.enter("/ex\t\r").0.exp_eof().unwrap();

    Terminal::chat(&sandbox, &mock, &[]).enter("\x12tax\r").see("No files changed.");
    assert_eq!(last_request(), "open My Papers/tax return.pdf");
}

#[test]
fn read_only_toggles_but_the_flag_cannot_be_lifted() {
    let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([say("ok")]));
    let offers_writing =
        || mock.requests().pop().unwrap()["tools"].to_string().contains("\"write_file\"");
    let mut chat = Terminal::chat(&sandbox, &mock, &[]);
    chat.enter("/read-only\r").enter("hi\r").see("No files changed.");
    assert!(!offers_writing());
    chat.enter("/read-only\r").enter("/model other\r").enter("hi\r").see("No files changed.");
    assert!(offers_writing() && mock.requests()[1]["model"] == "other");
    Terminal::chat(&sandbox, &mock, &["--read-only"]).enter("/read-only\r").see("cannot be lifted");
}

#[test]
fn a_long_plan_is_listed_in_full_on_request() {
    let sandbox = Sandbox::with(&[]);
    (0..50).for_each(|number| sandbox.put(&format!("f{number}"), ""));
    let mut terminal =
        Terminal::run(&sandbox, &["tool", "move_file", r#"{"path": ".", "where": {}, "to": "d"}"#]);
    assert!(!terminal.see("[y/N] ").contains("f49"));
    assert!(terminal.press("l\r").see("[y/N] ").contains("d/f49"));
    terminal.press("yes\r").see("Moved 50 files");
}

#[test]
fn what_was_previewed_is_not_shown_again() {
    let sandbox = Sandbox::with(&[("one.log", "x"), ("two.log", "x")]);
    let arguments = json!({"path": ".", "where": {"glob": ["*.log"]}, "confirm": true});
    let mock = Mock::script([call(&[("delete_file", arguments)]), say("Gone.")]);
    let mut chat = Terminal::chat(&sandbox, &mock, &[]);
    assert!(chat.enter("tidy\r").see("[y/N] ").contains("two.log"));
    let after = chat.press("y\r").see("takes it back");
    assert!(after.contains("Deleted 2 files") && !after.contains("two.log"), "{after}");
    assert!(mock.observations()[0].contains("two.log"));
}
