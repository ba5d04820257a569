//! Saving a request's calls, and replaying them.

use std::fs;

use serde_json::json;

use crate::{
    mock::{Mock, call, say},
    sandbox::Sandbox,
};

#[test]
fn a_recipe_replays_on_todays_files_as_one_change() {
    let sandbox = Sandbox::with(&[("a.pdf", "1"), ("a.tmp", "2")]);
    let calls = [
        ("file_info", json!({"path": "a.pdf"})),
        ("file_info", json!({"path": "missing"})),
        (
            "move_file",
            json!({"path": ".", "where": {"glob": ["*.pdf"], "newer_than": "30d", "kind": null}, "to": "papers"}),
        ),
        ("delete_file", json!({"path": ".", "where": {"glob": ["*.tmp"]}, "confirm": true})),
    ];
    sandbox
        .ask(&Mock::script([call(&calls), say("ok")]), &["--yes", "--save", "tidy"])
        .expect(0, "Saved the recipe");
    sandbox.run(&["run"]).expect(0, "tidy  do it");
    sandbox.put("b.pdf", "3");
    sandbox.put("b.tmp", "4");
    let before = sandbox.state();
    assert_eq!(
        sandbox.run(&["run", "tidy", "--yes", "--json"]).json()["steps"][1]["arguments"]["where"]["newer_than"],
        "30d"
    );
    assert_eq!(sandbox.files(), ["papers/a.pdf", "papers/b.pdf"]);
    sandbox.run(&["run", "tidy"]).expect(0, "No files changed.");
    sandbox.run(&["undo"]).expect(0, "Undid change 2");
    assert_eq!(sandbox.state(), before);
}

#[test]
fn a_recipe_cannot_widen_the_root_or_approve_itself() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    let delete = |path| {
        format!(
            "[[calls]]\ntool = \"delete_file\"\narguments = {{ path = \"{path}\", confirm = true }}"
        )
    };
    for (text, status, words) in [
        (format!("version = 1\n{}", delete("a")), 3, "needs approval"),
        (format!("version = 1\nyes = true\n{}", delete("a")), 2, "unknown key `yes`"),
        (format!("version = 1\nroot = \"/\"\n{}", delete("a")), 2, "unknown key `root`"),
        (format!("version = 1\n{}", delete("../home")), 1, "outside the root"),
        ("version = 2\nsteps = []".into(), 2, "has version 2"),
    ] {
        fs::write(sandbox.home.join("r.toml"), text).unwrap();
        sandbox.run(&["run", "r.toml"]).expect(status, words);
    }
    assert_eq!(sandbox.files(), ["a"]);
}

#[test]
fn saving_loses_nothing_that_was_there() {
    let (sandbox, mock) = (
        Sandbox::with(&[]),
        Mock::answering(|request| {
            if request.to_string().contains("tool_call_id") {
                say("ok")
            } else {
                call(&[("list_directory", json!({}))])
            }
        }),
    );
    fs::write(sandbox.home.join("notes.toml"), "mine = 1").unwrap();
    sandbox.ask(&mock, &["--save", "notes.toml"]).expect(2, "not a recipe");
    let regret = call(&[("make_directory", json!({"path": "d"})), ("undo_change", json!({}))]);
    sandbox
        .ask(&Mock::script([regret, say("ok")]), &["--yes", "--save", "r.toml"])
        .expect(1, "undid something");
    sandbox.ask(&mock, &["--save", "r.toml"]).expect(0, "Saved");
    sandbox.ask(&mock, &["--save", "r.toml"]).expect(0, "r.toml.1");
}
