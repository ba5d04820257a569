//! When the person is asked, what they are shown, and what may happen while they think.

use std::{fs, sync::Mutex};

use serde_json::{Value, json};

use super::World;
use crate::{Approve, Decision, ErrorKind, Job, Proposal};

/// Whether each call of one request went through with nobody to ask.
fn unasked(world: &World, calls: &[(&str, Value)]) -> Vec<bool> {
    let toolkit = world.toolkit();
    let transaction = toolkit.begin("", &Decision::Unanswered);
    let went_through = |(tool, arguments): &(&str, Value)| match toolkit.call(
        &transaction,
        tool,
        arguments.clone(),
        &Job::default(),
    ) {
        Err(error) if error.kind != ErrorKind::Declined => panic!("{error}"),
        result => result.is_ok(),
    };
    calls.iter().map(went_through).collect()
}

#[test]
fn only_a_few_slight_changes_go_unasked() {
    let write = |path: &str| ("write_file", json!({"path": path, "content": "x"}));
    let transfer = |tool, path: &str, to: &str| (tool, json!({"path": path, "to": to}));
    let mut world = World::of(&["a", "b", "d/x", "p.jpg", "p.xmp"]);
    let slight = [
        write("n"),
        ("make_directory", json!({"path": "e/f"})),
        transfer("move_file", "a", "e/"),
        transfer("copy_file", "b", "c"),
    ];
    assert_eq!(unasked(&world, &slight), [true, true, true, false]);
    for risky in [
        write("b"),
        write(".profile"),
        transfer("move_file", "b", ".b"),
        transfer("move_file", "d", "g"),
        transfer("move_file", "p.jpg", "e/"),
    ] {
        // Nor can what was refused then be done in slight steps.
        assert_eq!(unasked(&world, &[risky, write("other")]), [false, false]);
    }
    world.settings.approve = Approve::All;
    assert_eq!(unasked(&world, &[write("other")]), [false]);
}

#[test]
fn whatever_changes_after_the_preview_stops_the_plan() {
    let delete_copies =
        ("delete_file", json!({"path": ".", "where": {"duplicate": true}, "confirm": true}));
    let cases = [
        (("move_file", json!({"path": ".", "where": {}, "to": "out/{dir}/"})), "d/x"),
        (("move_file", json!({"path": ".", "where": {}, "to": "out/{dir}/"})), "out/d/x"),
        (("delete_file", json!({"path": "d", "confirm": true})), "d/newcomer"),
        (("write_file", json!({"path": "a", "content": "x", "append": true})), "a"),
        (delete_copies, "a"),
    ];
    for ((tool, arguments), touched) in cases {
        let (world, expected) = (World::of(&["a=same", "bb=same", "d/x"]), Mutex::new(None));
        let meddler = |_: &Proposal<'_>| {
            // The same size and the same time: only the file's own record of changes shows it.
            std::thread::sleep(std::time::Duration::from_millis(10));
            world.put(touched, "SAME");
            *expected.lock().unwrap() = Some(world.snapshot());
            Decision::Approved
        };
        let toolkit = world.toolkit();
        let error = toolkit
            .call(&toolkit.begin("", &meddler), tool, arguments, &Job::default())
            .unwrap_err();
        assert!(error.message.starts_with(touched.trim_end_matches("/newcomer")), "{error}");
        assert_eq!(Some(world.snapshot()), *expected.lock().unwrap());
    }
}

#[test]
fn a_folder_swapped_for_a_link_leads_nowhere() {
    let world = World::of(&["d/x", "a"]);
    let outside = world.scratch.path().join("outside");
    let swapper = |_: &Proposal<'_>| {
        fs::rename(world.root.join("d"), &outside).unwrap();
        std::os::unix::fs::symlink(&outside, world.root.join("d")).unwrap();
        Decision::Approved
    };
    let toolkit = world.toolkit();
    let arguments = json!({"path": "d/.new", "content": "x"});
    assert!(
        toolkit
            .call(&toolkit.begin("", &swapper), "write_file", arguments, &Job::default())
            .is_err()
    );
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
}

#[test]
fn a_long_preview_stays_short_and_hides_no_deletion() {
    let world = World::of(&["00/f0.00"]);
    (0..2000).for_each(|number| world.put(format!("in/f{number}.{:02}", number % 40), "x"));
    let reader = |proposal: &Proposal<'_>| {
        assert_eq!(proposal.summary, "Move 2,000 files (2.0 KB), replace 00/f0.00 (8 B).");
        assert!(
            proposal.lines.len() < 30 && proposal.lines[0].starts_with("replace"),
            "{proposal}"
        );
        assert_eq!(proposal.all_lines().len(), 2001);
        Decision::Declined
    };
    let (toolkit, sort) = (
        world.toolkit(),
        json!({"path": "in", "where": {}, "to": "{ext}/", "on_conflict": "replace"}),
    );
    assert_eq!(
        toolkit
            .call(&toolkit.begin("", &reader), "move_file", sort, &Job::default())
            .unwrap_err()
            .kind,
        ErrorKind::Declined
    );
}

#[test]
fn a_dry_run_writes_nothing_anywhere() {
    let mut world = World::of(&["a"]);
    world.settings.dry_run = true;
    let text = world.call("write_file", json!({"path": "a", "content": "b\n"})).unwrap().text;
    assert!(text.starts_with("Preview only") && text.contains("+b"), "{text}");
    assert!(world.files() == ["a"] && !world.settings.data_dir.exists());
}
