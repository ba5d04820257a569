//! What earlier releases stored must open whole in this one.

use std::{fs, path::PathBuf, time::SystemTime};

use crate::{
    mock::{Mock, say},
    sandbox::Sandbox,
};

/// A root after four changes, the last of them undone, and the folder that holds its state.
fn as_format_1_left_it() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::with(&[("a", "B"), ("b", "A"), ("note", "new")]);
    let written = SystemTime::UNIX_EPOCH + std::time::Duration::new(1_798_907_902, 511_340_516);
    fs::File::open(sandbox.root.join("note")).unwrap().set_modified(written).unwrap();

    let key = blake3::hash(sandbox.root.as_os_str().as_encoded_bytes()).to_hex();
    let data =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let store = sandbox.home.join(data).join("fileagent/roots").join(&key[..32]);
    for (path, text) in [
        ("trash/2-1d032ac9/0-d/x", "X"),
        ("trash/3-1e5c93ad/0-note", "old"),
        ("conversations/1.jsonl", include_str!("conversation-1.jsonl")),
    ] {
        fs::create_dir_all(store.join(path).parent().unwrap()).unwrap();
        fs::write(store.join(path), text).unwrap();
    }
    let journal = rusqlite::Connection::open(store.join("journal.sqlite")).unwrap();
    journal.execute_batch(include_str!("journal-1.sql")).unwrap();
    (sandbox, store)
}

#[test]
fn a_journal_and_trash_of_format_1_can_be_redone_and_undone() {
    let (sandbox, _) = as_format_1_left_it();
    sandbox.run(&["history"]).expect(0, "asked: swap a and b");
    sandbox.run(&["trash"]).expect(0, "2 items, 4 bytes");
    sandbox.run(&["redo"]).expect(0, "Redid change 4");
    assert_eq!(sandbox.files(), ["b", "note", "out/a"]);
    (1..=4).rev().for_each(|id| drop(sandbox.run(&["undo"]).expect(0, &format!("change {id}"))));
    let read = |path: &String| fs::read_to_string(sandbox.root.join(path)).unwrap();
    assert_eq!(sandbox.files().iter().map(read).collect::<Vec<_>>(), ["A", "B", "X", "old"]);
}

#[test]
fn a_conversation_of_format_1_goes_on() {
    let ((sandbox, _), mock) = (as_format_1_left_it(), Mock::script([say("ok")]));
    sandbox.ask(&mock, &["--resume", "1"]).expect(0, "ok");
    let sent = mock.requests()[0]["messages"].to_string();
    for words in ["swap a and b", "call_1b5f0910", "Moved 2 files", "Swapped."] {
        assert!(sent.contains(words), "{words}: {sent}");
    }
}

#[test]
fn a_newer_journal_is_refused_and_nothing_changes() {
    let (sandbox, store) = as_format_1_left_it();
    let journal = rusqlite::Connection::open(store.join("journal.sqlite")).unwrap();
    journal.pragma_update(None, "user_version", 99).unwrap();
    drop(journal);
    let before = sandbox.state();
    sandbox.run(&["undo"]).expect(1, "from a newer fileagent");
    assert_eq!(sandbox.state(), before);
}
