//! Any sequence of plans on any tree can be undone exactly, and never leaves content nowhere.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{World, snapshot};
use crate::{Decision, Job, Reversal};

/// Few enough that plans collide all the time.
const NAMES: &[&str] =
    &["a", "A", "b.txt", "c.txt", "txt", "p.jpg", "p.xmp", "p.cr2", "mnt", ".h", "é 1", "x.app"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn new_path(random: &mut Rng) -> String {
    (0..random.usize(1..=3)).map(|_| pick(random, NAMES)).collect::<Vec<_>>().join("/")
}

fn grow(world: &World, random: &mut Rng) {
    fs::create_dir(world.root.join("mnt")).unwrap();
    for serial in 0..random.usize(4..20) {
        let mut path = world.root.join(new_path(random));
        if random.usize(..15) == 0 {
            path.set_file_name(OsStr::from_bytes(b"caf\xe9\n"));
        }
        if path.symlink_metadata().is_ok() || fs::create_dir_all(path.parent().unwrap()).is_err() {
            continue;
        }
        let mode = |modes: &[u32], random: &mut Rng| {
            fs::set_permissions(&path, fs::Permissions::from_mode(*random.choice(modes).unwrap()))
                .unwrap()
        };
        match random.usize(..8) {
            0 => std::os::unix::fs::symlink(pick(random, &["nowhere", "/nowhere"]), &path).unwrap(),
            1 => fs::create_dir(&path).map(|()| mode(&[0o700, 0o755, 0o775], random)).unwrap(),
            kind => {
                world.put(
                    path.strip_prefix(&world.root).unwrap(),
                    &format!("text {}", if kind == 2 { 0 } else { serial }),
                );
                mode(&[0o600, 0o644, 0o755, 0o444], random);
            }
        }
    }
}

fn any_call(world: &World, random: &mut Rng) -> (&'static str, Value) {
    // A mount point cannot really be moved, and the pretended one must not be.
    let existing: Vec<_> = world
        .snapshot()
        .into_keys()
        .filter_map(|path| path.to_str().map(str::to_owned))
        .filter(|path| path != "mnt")
        .collect();
    let old = |random: &mut Rng| random.choice(&existing).cloned().unwrap_or("a".into());
    let any = |random: &mut Rng| if random.bool() { old(random) } else { new_path(random) };
    let conflict = pick(random, &["fail", "rename", "skip", "replace"]);
    let transfer = pick(random, &["move_file", "move_file", "copy_file"]);
    let filter = [
        json!({"glob": ["*"]}),
        json!({"glob": ["*.txt"]}),
        json!({"duplicate": true}),
        json!({"kind": "directory", "glob": ["a", "txt"]}),
    ];
    let filter = random.choice(filter).unwrap();
    match random.usize(..10) {
        0 => (
            "write_file",
            json!({"path": any(random), "content": format!("text {}", random.u64(..)), "append": random.bool()}),
        ),
        1 => ("make_directory", json!({"path": new_path(random)})),
        2 => ("delete_file", json!({"path": old(random), "confirm": true})),
        3 => ("delete_file", json!({"path": ".", "where": filter, "confirm": true})),
        4 => (
            "edit_file",
            json!({"path": ".", "where": {"glob": ["*.txt"]}, "old": "text", "new": "edited text"}),
        ),
        5 | 6 => (
            transfer,
            json!({"path": old(random), "to": any(random) + pick(random, &["", "/"]), "on_conflict": conflict}),
        ),
        7 => {
            let to = pick(
                random,
                &["{ext}/", "mnt/{dir}/", "{dir}/{n}.{ext}", "{name}/", "a/", "{kind}/{dir}/"],
            );
            (transfer, json!({"path": ".", "where": filter, "to": to, "on_conflict": conflict}))
        }
        _ => {
            let mut paths: Vec<_> = (0..random.usize(2..5)).map(|_| old(random)).collect();
            paths.push(if random.bool() { paths[0].clone() } else { any(random) });
            let moves: Vec<_> =
                paths.windows(2).map(|pair| json!({"path": pair[0], "to": pair[1]})).collect();
            (transfer, json!({"moves": moves, "on_conflict": conflict}))
        }
    }
}

/// Returns how many changes were made.
fn check(seed: u64) -> usize {
    let (world, mut random) = (World::of(&[]), Rng::with_seed(seed));
    grow(&world, &mut random);
    let everywhere = || {
        snapshot(world.scratch.path())
            .into_values()
            .map(|(_, bytes, _)| bytes)
            .collect::<HashSet<_>>()
    };
    let (mut states, mut contents, mut log) =
        (vec![world.snapshot()], HashSet::new(), format!("seed {seed}: {:?}", world.files()));
    for _ in 0..6 {
        let toolkit = world.toolkit();
        let transaction = toolkit.begin("", &Decision::Approved);
        for _ in 0..random.usize(1..4) {
            let (before, (tool, arguments)) = (world.snapshot(), any_call(&world, &mut random));
            contents.extend(before.values().map(|(_, bytes, _)| bytes.clone()));
            log += &format!("\n{tool} {arguments}");
            if let Err(error) = toolkit.call(&transaction, tool, arguments, &Job::default()) {
                assert_eq!(world.snapshot(), before, "{log}\n{error}");
                assert!(
                    !error.message.contains("nothing was changed"),
                    "the check missed it: {log}\n{error}"
                );
            }
            assert!(everywhere().is_superset(&contents), "{log}");
        }
        states.extend(transaction.receipt().change.map(|_| world.snapshot()));
    }
    for state in states.iter().rev().skip(1) {
        world.undo().unwrap_or_else(|error| panic!("{log}\n{error}"));
        assert_eq!(world.snapshot(), *state, "{log}");
    }
    assert!(everywhere().is_superset(&contents), "{log}");
    for state in &states[1..] {
        world.reverse(Reversal::Redo, false).unwrap_or_else(|error| panic!("{log}\n{error}"));
        assert_eq!(world.snapshot(), *state, "{log}");
    }
    states.len() - 1
}

#[test]
fn any_plans_are_undone_and_redone_exactly() {
    assert!((0..100).map(check).sum::<usize>() > 300);
}

#[test]
#[ignore = "exhaustive: takes minutes"]
fn exhaustive_plans_are_undone_and_redone_exactly() {
    assert!((100..3000).map(check).sum::<usize>() > 9000);
}
