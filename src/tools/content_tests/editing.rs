use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::Scratch;
use crate::content::tests::fixtures;

#[test]
fn one_file() {
    let scratch = Scratch::with(&[("run.sh", b"Port = 1\nport = 2\nport = 3\n")]);
    let script = scratch.root.join("run.sh");
    fs::set_permissions(&script, PermissionsExt::from_mode(0o750)).unwrap();
    let refusal = |old| {
        scratch.refusal("edit_file", json!({"path": "run.sh", "old": old, "new": ""})).message
    };
    assert!(refusal("port").contains("2 times in run.sh, first on line 2, 3"));
    assert!(refusal("port=1").contains("line 1 is \"Port = 1\""));

    scratch.text(
        "edit_file",
        json!({"path": "run.sh", "old": r"(\d)$", "new": "$1_0", "regex": true, "all": true}),
    );
    assert_eq!(scratch.read("run.sh"), b"Port = 1_0\nport = 2_0\nport = 3_0\n");
    assert_eq!(fs::metadata(script).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn many_files_change_together_or_not_at_all() {
    let pdf = fixtures::pdf(&[&["old"]], "");
    let scratch = Scratch::with(&[
        ("a", b"old old"),
        ("b", b"caf\xe9 old"),
        ("c.pdf", &pdf),
        (".env", b"old"),
    ]);
    let edit = |new| json!({"path": ".", "where": {}, "old": "old", "new": new});
    assert!(scratch.refusal("edit_file", edit("語")).message.starts_with("b: "));
    assert_eq!(scratch.read("a"), b"old old");

    let output = scratch.call("edit_file", edit("new")).unwrap();
    assert!(
        output.data["count"] == 2
            && output.text.contains("c.pdf")
            && output.text.contains("3 places")
    );
    assert_eq!(
        ["a", "b", "c.pdf", ".env"].map(|name| scratch.read(name)),
        [b"new new", &b"caf\xe9 new"[..], &pdf, b"old"]
    );
    assert_eq!(scratch.call("edit_file", edit("new")).unwrap().data["count"], 0);
}

#[test]
fn text_that_overlaps_itself_does_not_occur_once() {
    let scratch = Scratch::with(&[("a", b"x\nx\nx\n"), ("b", b"aaa")]);
    let twice = scratch.refusal("edit_file", json!({"path": "a", "old": "x\nx", "new": "y"}));
    assert!(twice.message.contains("2 times"), "{twice}");
    scratch.text("edit_file", json!({"path": "b", "old": "a+", "new": "y", "regex": true}));
    assert_eq!(scratch.read("b"), b"y");
}
