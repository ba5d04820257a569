//! Statuses, streams and JSON of the commands that need no model, and the sandbox as they show it.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn bad_input_gets_one_message_and_its_status() {
    let sandbox = Sandbox::with(&[("report.txt", "x")]);
    let before = sandbox.state();
    for (arguments, status, kind, words) in [
        (
            &["tool", "read_file", r#"{"path": "reprot.txt"}"#][..],
            1,
            "not_found",
            "did you mean report.txt?",
        ),
        (&["tool", "read_file", r#"{"path": "../home"}"#], 1, "outside_root", "outside the root"),
        (
            &["tool", "write_file", r#"{"path": "~/a", "content": ""}"#],
            1,
            "outside_root",
            "outside the root",
        ),
        (
            &["tool", "read_file", r#"{"pat": "a"}"#],
            1,
            "invalid_arguments",
            "unknown argument `pat`",
        ),
        (&["tool", "read_file", "[]"], 1, "invalid_arguments", "JSON object"),
        (&["tool", "read_file", "{"], 2, "invalid_arguments", "not valid JSON"),
        (&["tool", "rm", "{}"], 2, "unknown_tool", "delete_file"),
        (
            &["tool", "delete_file", r#"{"path": "report.txt", "confirm": true}"#],
            3,
            "declined",
            "--yes",
        ),
        (
            &["tool", "make_directory", r#"{"path": "d"}"#, "--read-only"],
            1,
            "read_only",
            "read-only",
        ),
        (&["undo"], 1, "not_found", "nothing to undo"),
        (&["trash", "empty", "--older-than", "soon"], 2, "invalid_arguments", "90d"),
        (&["--bogus"], 2, "invalid_arguments", "--bogus"),
    ] {
        let ran = sandbox.run(&[arguments, &["--json"]].concat()).expect(status, words);
        assert_eq!(
            (&ran.json()["ok"], &ran.json()["error"]["kind"]),
            (&json!(false), &json!(kind)),
            "{ran:?}"
        );
        assert_eq!(ran.err.matches("error:").count(), 1, "{ran:?}");
    }
    assert_eq!(sandbox.state(), before);
}

#[test]
fn links_lead_neither_out_nor_to_private_files() {
    let sandbox = Sandbox::with(&[(".env", "SECRET"), ("d/a.txt", "plain")]);
    fs::write(sandbox.home.join("s"), "SECRET").unwrap();
    for (link, target) in [
        ("door", sandbox.home.clone()),
        ("up", "..".into()),
        ("notes", ".env".into()),
        ("loop", "loop".into()),
        ("in", sandbox.root.join("d")),
    ] {
        symlink(target, sandbox.root.join(link)).unwrap();
    }
    for path in [
        "door/s",
        "up/home/s",
        "d/../../home/s",
        "notes",
        "d/../.ENV",
        "loop",
        ".fileagent-trash/1",
    ] {
        let reply = sandbox.tool("read_file", json!({"path": path}));
        assert!(reply["ok"] == false && !reply.to_string().contains("SECRET"), "{path}: {reply}");
    }
    assert!(
        sandbox.tool("read_file", json!({"path": "in/a.txt"}))["text"]
            .to_string()
            .contains("plain")
    );
}

#[test]
fn a_private_folder_is_no_less_so_as_the_root() {
    let mut sandbox = Sandbox::with(&[(".ssh/config", "SECRET")]);
    sandbox.root.push(".ssh");
    assert_eq!(sandbox.tool("read_file", json!({"path": "config"}))["error"]["kind"], "private");
}

#[test]
fn a_name_can_be_typed_as_it_is_listed() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox =
        Sandbox::with(&[("a\u{202e}\x1b[2J\nb", "1"), ("Ertra\u{308}g 9.52\u{202f}AM", "2")]);
    fs::write(sandbox.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "3").unwrap();
    let listing = sandbox.run(&["tool", "list_directory", "{}"]).out;
    let names: Vec<_> =
        listing.lines().skip(1).map(|line| line.trim_end_matches("  (1 B)")).collect();
    assert_eq!(names[1..], [r"a\u{202e}\u{1b}[2J\nb", r"caf\xE9"]);
    for name in [names[1], names[2], "Erträg 9.52 AM"] {
        assert_eq!(sandbox.tool("file_info", json!({"path": name}))["data"]["size"], 1, "{name}");
    }
    assert!(
        !sandbox
            .run(&["tool", "list_directory", "{}", "--json"])
            .out
            .contains(['\u{202e}', '\x1b'])
    );
}

#[test]
fn history_trash_undo_and_redo() {
    let sandbox = Sandbox::with(&[("a.txt", "1"), ("d/b.txt", "22")]);
    sandbox.run(&["history"]).expect(0, "No changes");
    sandbox.tool("delete_file", json!({"path": "d", "confirm": true}));
    sandbox.run(&["history", "1"]).expect(0, "delete  d/ (1 file, 2 B)");
    assert_eq!(sandbox.run(&["trash", "--json"]).json()["items"][0]["path"], "d");
    sandbox.run(&["undo", "--dry-run"]).expect(0, "Preview only");
    sandbox.run(&["undo", "--read-only"]).expect(1, "read-only");
    assert_eq!(sandbox.files(), ["a.txt"]);
    sandbox.run(&["undo"]).expect(0, "Undid change 1");
    assert_eq!(sandbox.run(&["history", "--json"]).json()["changes"][0]["undone"], true);
    sandbox.run(&["redo"]).expect(0, "Redid change 1");
    sandbox.run(&["trash", "empty"]).expect(3, "for good");
    sandbox.run(&["trash", "empty", "--yes"]).expect(0, "Destroyed 1 item");
    sandbox.run(&["undo"]).expect(1, "emptied");
}

#[test]
fn the_trash_of_a_renamed_root_is_pointed_to() {
    let mut sandbox = Sandbox::with(&[("a", "1")]);
    sandbox.tool("delete_file", json!({"path": "a", "confirm": true}));
    fs::rename(&sandbox.root, sandbox.root.with_file_name("renamed")).unwrap();
    sandbox.root.set_file_name("renamed");
    sandbox.run(&["trash"]).expect(0, "What was deleted from it is still in");
}

#[test]
fn state_is_the_users_alone_and_a_question_leaves_none() {
    use std::os::unix::fs::MetadataExt;

    let sandbox = Sandbox::with(&[("a", "1")]);
    sandbox.tool("find_files", json!({}));
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 0);
    sandbox.tool("delete_file", json!({"path": "a", "confirm": true}));
    let state = walkdir::WalkDir::new(&sandbox.home)
        .into_iter()
        .flatten()
        .find(|entry| entry.file_name() == "fileagent")
        .unwrap();
    assert_eq!(state.path().metadata().unwrap().mode() & 0o077, 0);
}

#[test]
fn a_tree_deeper_than_any_path_is_walked_and_copied() {
    let sandbox = Sandbox::with(&[]);
    let deep = "deeper-than-path-max/".repeat(400) + "leaf";
    assert_eq!(sandbox.tool("write_file", json!({"path": deep, "content": "needle"}))["ok"], true);
    assert_eq!(
        sandbox.tool("copy_file", json!({"path": "deeper-than-path-max", "to": "e"}))["ok"],
        true
    );
    assert_eq!(sandbox.tool("search_text", json!({"pattern": "needle"}))["data"]["total"], 2);
    sandbox.run(&["undo"]).expect(0, "Undid");
    sandbox.run(&["undo"]).expect(0, "Undid");
    sandbox.run(&["trash", "empty", "--yes"]).expect(0, "Destroyed");
    assert!(sandbox.files().is_empty());
}

#[test]
fn completions_and_the_manual_page_name_the_commands() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(&["completions", "zsh"]).expect(0, "--read-only");
    sandbox.run(&["man"]).expect(0, ".TH fileagent");
}
