//! Everyday jobs, and what their replies must tell.

use std::fs;

use serde_json::json;

use super::World;

#[test]
fn a_backup_made_again_replaces_only_what_changed() {
    let world = World::of(&[
        "d/same",
        "d/edited=1",
        "d/p.jpg",
        "d/p.xmp",
        "d/repo/.git/config",
        "d/link>same",
    ]);
    let back_up = json!({"path": "d", "to": "backup/", "on_conflict": "replace"});
    world.change("copy_file", back_up.clone());
    // The size and the time stay as they were.
    world.put("d/edited", "2");
    let again = world.change("copy_file", back_up.clone());
    assert!(again.data["count"] == 1 && again.text.contains("Left 5 items"), "{}", again.text);
    assert!(world.files().contains(&"backup/d/edited=2".into()));
    assert_eq!(world.call("copy_file", back_up.clone()).unwrap().data["count"], 0);
    for secret in ["one", "two"] {
        world.put("d/.env", secret);
        world.change("copy_file", back_up.clone());
    }
    assert!(world.files().contains(&"backup/d/.env=two".into()));
}

#[test]
fn a_series_is_renumbered_and_flattened_by_its_folders() {
    let world = World::of(&["s1/ep 4.mkv=a", "s2/ep 10.mkv=b", "s2/$5=c"]);
    let pad = json!({"old": r"ep (\d+)", "new": "E${1:2} $${1:2}", "regex": true});
    let arguments = json!({"path": ".", "where": {"kind": "video"}, "replace": pad, "to": "all/{parent} {name}"});
    let output = world.change("move_file", arguments);
    assert!(output.text.ends_with("That leaves 1 folder empty: s1."), "{}", output.text);
    world.change("move_file", json!({"path": "s2/$5", "replace": {"old": "$5", "new": "$1"}}));
    assert_eq!(world.files(), ["all/s1 E04 ${1:2}.mkv=a", "all/s2 E10 ${1:2}.mkv=b", "s2/$1=c"]);
}

#[test]
fn removing_duplicates_does_not_break_a_project() {
    let world = World::of(&["a=x", "a copy=x", "app/package.json", "app/lib/x.js=x"]);
    let remove = |path, everywhere| {
        let filter = json!({"duplicate": true, "everywhere": everywhere});
        world.change("delete_file", json!({"path": path, "where": filter, "confirm": true})).text
    };
    let set_aside =
        json!({"path": ".", "where": {"duplicate_of": "a"}, "to": "copies", "on_conflict": "skip"});
    world.change("move_file", set_aside);
    assert!(world.undo().is_ok_and(|said| said.contains("moved a copy")));
    assert!(remove(".", false).contains("1 software project"));
    assert_eq!(world.files(), ["a=x", "app/lib/x.js=x", "app/package.json"]);
    remove(".", true);
    assert_eq!(world.files(), ["a=x", "app/package.json"]);
}

#[test]
fn only_a_file_with_text_is_known_to_lack_a_phrase() {
    let world = World::of(&["paid=Invoice, PAID", "due=Invoice", "note=hello", "scan=\0\0"]);
    let delete = |filter| {
        world.change("delete_file", json!({"path": ".", "where": filter, "confirm": true}))
    };
    delete(json!({"containing": "invoice", "not_containing": "paid"}));
    assert_eq!(world.files().len(), 3);
    let text = delete(json!({"not_containing": "paid", "older_than": "yesterday"})).text;
    assert!(text.contains("scan: it has no text"), "{text}");
    assert_eq!(world.files(), ["paid=Invoice, PAID", "scan=\0\0"]);
}

#[test]
fn a_long_preview_totals_the_types_and_counts_only_what_moves() {
    let world = World::of(&["2020/sorted.jpg", "notes.md", "LICENSE"]);
    (0..13).for_each(|number| world.put(format!("{number}.JPG"), ""));
    let text = world.change("move_file", json!({"path": ".", "where": {}, "to": "{year}/"})).text;
    assert!(text.contains("by type: 13 .jpg, 1 with no extension, 1 .md"), "{text}");
    assert!(text.contains("for 13 files with no date taken"), "{text}");
}

#[test]
fn an_edit_says_that_other_hard_links_keep_the_old_text() {
    let world = World::of(&["a=old"]);
    fs::hard_link(world.root.join("a"), world.root.join("b")).unwrap();
    let text = world.change("edit_file", json!({"path": "a", "old": "old", "new": "new"})).text;
    assert!(text.contains("Other hard links") && world.files() == ["a=new", "b=old"], "{text}");
}
