//! Undo, redo and the trash, when the person has gone on working.

use std::fs;

use serde_json::json;

use super::World;
use crate::{Decision, ErrorKind, Job, Result, Reversal};

fn delete(world: &World, path: &str) {
    world.call("delete_file", json!({"path": path, "confirm": true})).unwrap();
}

fn restore(world: &World, path: &str) -> Result<String> {
    let toolkit = world.toolkit();
    toolkit.restore(&toolkit.begin("", &Decision::Approved), path, false, &Job::default())
}

fn trashed(world: &World) -> Vec<String> {
    world
        .toolkit()
        .trashed(&Job::default())
        .unwrap()
        .iter()
        .map(|item| item.path.to_string())
        .collect()
}

#[test]
fn later_work_stops_an_undo_and_force_keeps_it_in_the_trash() {
    let world = World::of(&["d/a", "e/x"]);
    world.call("move_file", json!({"path": "d/a", "to": "b"})).unwrap();
    fs::remove_dir(world.root.join("d")).unwrap();
    world.put("d", "later");
    assert!(world.undo().unwrap_err().message.contains("d is in the way"));
    world.reverse(Reversal::Undo(None), true).unwrap();
    assert_eq!(
        (world.files(), trashed(&world)),
        (vec!["d/a".into(), "e/x".into()], vec!["d".into()])
    );
    world.reverse(Reversal::Redo, false).unwrap();
    assert_eq!(world.files(), ["b=d/a", "d=later", "e/x"]);

    world.call("copy_file", json!({"path": "e", "to": "copy"})).unwrap();
    world.put("copy/notes", "later");
    assert!(world.undo().unwrap_err().message.contains("copy was changed since"));
}

#[test]
fn a_moved_file_takes_its_edits_back_and_a_used_folder_stays() {
    let world = World::of(&["a"]);
    world.call("move_file", json!({"path": "a", "to": "new/"})).unwrap();
    world.put("new/a", "edited");
    world.put("new/mine", "later");
    assert!(world.undo().unwrap().contains("Kept 1 folder"));
    assert_eq!(world.files(), ["a=edited", "new/mine=later"]);
}

#[test]
fn history_is_marked_and_a_new_change_ends_redo() {
    let world = World::of(&["a", "b", "c"]);
    ["a", "b"].iter().for_each(|path| delete(&world, path));
    world.reverse(Reversal::Undo(Some(1)), false).unwrap();
    assert_eq!(
        world.reverse(Reversal::Undo(Some(1)), false).unwrap_err().kind,
        ErrorKind::Conflict
    );
    delete(&world, "c");
    assert_eq!(world.reverse(Reversal::Redo, false).unwrap_err().kind, ErrorKind::NotFound);
    let history = world.toolkit().history(9, &Job::default()).unwrap();
    assert_eq!(
        history.iter().map(|change| (change.id, change.undone)).collect::<Vec<_>>(),
        [(3, false), (2, false), (1, true)]
    );
}

#[test]
fn restoring_takes_a_file_a_part_of_a_folder_or_all_from_one() {
    let world = World::of(&["d/s/x", "d/y", "logs/1", "logs/2", "logs/keep.txt"]);
    let before = world.snapshot();
    delete(&world, "d");
    world
        .call(
            "delete_file",
            json!({"path": "logs", "where": {"exclude": ["*.txt"]}, "confirm": true}),
        )
        .unwrap();
    assert_eq!(trashed(&world), ["logs/1", "logs/2", "d"]);
    restore(&world, "d/s/x").and_then(|_| restore(&world, "logs")).unwrap();
    assert_eq!(world.files(), ["d/s/x", "logs/1", "logs/2", "logs/keep.txt"]);
    assert_eq!(restore(&world, "nothing").unwrap_err().kind, ErrorKind::NotFound);
    (0..4).for_each(|_| drop(world.undo().unwrap()));
    assert_eq!(world.snapshot(), before);
}

#[test]
fn only_an_approved_emptying_destroys() {
    let world = World::of(&["d/a"]);
    delete(&world, "d");
    let toolkit = world.toolkit();
    let empty = |decision, before| {
        toolkit.empty_trash(&toolkit.begin("", &decision), before, &Job::default())
    };
    assert_eq!(empty(Decision::Declined, None).unwrap_err().kind, ErrorKind::Declined);
    empty(Decision::Approved, Some(jiff::Timestamp::UNIX_EPOCH)).unwrap();
    assert_eq!(trashed(&world), ["d"]);
    empty(Decision::Approved, None).unwrap();
    assert!(
        super::snapshot(&world.settings.data_dir).values().all(|(_, bytes, _)| bytes != b"d/a")
    );
    assert!(world.reverse(Reversal::Undo(None), true).unwrap_err().message.contains("emptied"));
}

#[test]
fn two_requests_at_once_take_turns() {
    let world = World::of(&[]);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let world = &world;
            scope.spawn(move || {
                (0..5).for_each(|file| {
                    drop(
                        world
                            .call(
                                "write_file",
                                json!({"path": format!("d/{thread}-{file}"), "content": ""}),
                            )
                            .unwrap(),
                    )
                })
            });
        }
    });
    assert_eq!(world.files().len(), 20);
    (0..20).for_each(|_| drop(world.undo().unwrap()));
    assert_eq!(world.snapshot().len(), 0);
}

#[test]
fn restoring_leaves_true_the_age_and_size_of_what_stays_in_the_trash() {
    let world = World::of(&["a", "b", "d/x=123", "d/y=1"]);
    for filter in [json!({"max_depth": 1}), json!({"kind": "directory"})] {
        world.call("delete_file", json!({"path": ".", "where": filter, "confirm": true})).unwrap();
    }
    let roots = world.settings.data_dir.join("roots").read_dir().unwrap();
    for folder in roots.flat_map(|root| root.unwrap().path().join("trash").read_dir().unwrap()) {
        world.set_time(folder.unwrap().path(), std::time::UNIX_EPOCH);
    }
    restore(&world, "a").and_then(|_| restore(&world, "d/x")).unwrap();
    let left = world.toolkit().trashed(&Job::default()).unwrap();
    let left = left.iter().map(|item| (item.path.to_string(), item.bytes, item.time.as_second()));
    assert_eq!(left.collect::<Vec<_>>(), [("d".into(), 1, 0), ("b".into(), 1, 0)]);
}

#[test]
fn emptying_reports_only_what_it_destroyed() {
    let world = World::of(&["a", "b"]);
    ["a", "b"].iter().for_each(|path| delete(&world, path));
    let restore_meanwhile = |_: &crate::Proposal<'_>| {
        restore(&world, "a").unwrap();
        Decision::Approved
    };
    let toolkit = world.toolkit();
    let said = toolkit.empty_trash(&toolkit.begin("", &restore_meanwhile), None, &Job::default());
    assert_eq!(
        (said.unwrap(), world.files()),
        ("Destroyed 1 item (1 B).".into(), vec!["a".into()])
    );
}

#[test]
fn a_forced_undo_passes_over_what_was_restored_but_never_takes_it_away() {
    let world = World::of(&["d/a", "d/b", "note=old"]);
    let before = world.snapshot();
    world
        .call("delete_file", json!({"path": "d", "where": {"glob": ["*"]}, "confirm": true}))
        .unwrap();
    restore(&world, "d/a").unwrap();
    assert!(world.reverse(Reversal::Undo(Some(1)), false).unwrap_err().message.contains("--force"));
    assert!(world.reverse(Reversal::Undo(Some(1)), true).unwrap().ends_with("already back: d/a."));
    assert_eq!(world.snapshot(), before);

    world.call("write_file", json!({"path": "note", "content": "new"})).unwrap();
    let toolkit = world.toolkit();
    toolkit
        .restore(&toolkit.begin("", &Decision::Approved), "note", true, &Job::default())
        .unwrap();
    assert_eq!(world.reverse(Reversal::Undo(Some(3)), true).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(world.snapshot(), before);
}
