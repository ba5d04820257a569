//! What people, other programs and failing drives do while a change runs, or after it crashed.

use std::fs;

use serde_json::json;

use super::{World, faults::call_all};
use crate::{
    Decision, Job, Reversal,
    changes::{Draft, NewFile},
    workspace::LastLink,
};

#[test]
fn work_done_after_a_crash_is_spared() {
    let swap = json!({"moves": [{"path": "a", "to": "b"}, {"path": "b", "to": "a"}]});
    let overwrite = json!({"path": "a", "content": "new"});
    for (tool, arguments) in [("move_file", swap), ("write_file", overwrite)] {
        for point in 0.. {
            let world = World::of(&["a", "b"]);
            if call_all(&world.faulty(None, Some(point)), &[(tool, arguments.clone())]).is_ok() {
                break;
            }
            let overwritten = fs::read_to_string(world.root.join("a")).unwrap_or_default();
            fs::write(world.root.join("a"), "later work").unwrap();
            world.toolkit().recover(&Job::default()).unwrap();
            let texts: Vec<_> = world
                .snapshot()
                .into_values()
                .map(|(_, bytes, _)| String::from_utf8(bytes).unwrap())
                .collect();
            for text in ["later work", "a", "b"].into_iter().filter(|text| *text != overwritten) {
                assert!(
                    texts.contains(&text.into()),
                    "{tool} at {point} lost {text:?}: {:?}",
                    world.files()
                );
            }
        }
    }
}

#[test]
fn an_original_stays_if_its_copy_on_another_volume_comes_out_wrong() {
    let world = World::of(&["a", "d/b", "mnt/"]);
    let (before, mut toolkit) = (world.snapshot(), world.toolkit());
    toolkit.store.faults.garbles = true;
    for path in ["a", "d"] {
        let error = call_all(&toolkit, &[("move_file", json!({"path": path, "to": "mnt"}))]);
        assert!(error.unwrap_err().message.contains("the copy differs"));
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn a_copy_made_by_hand_after_a_crash_is_not_taken_for_the_plans_own() {
    let copy = [("copy_file", json!({"path": "d", "where": {}, "to": "e/f"}))];
    for point in 0.. {
        let world = World::of(&["d/a", "d/b"]);
        if call_all(&world.faulty(None, Some(point)), &copy).is_ok() {
            break;
        }
        if !world.root.join("e").exists() {
            world.put("e/f/a", "d/a");
            world.toolkit().recover(&Job::default()).unwrap();
            assert_eq!(world.files(), ["d/a", "d/b", "e/f/a=d/a"], "at {point}");
        }
    }
}

#[test]
fn a_rollback_waits_for_its_drive_and_never_loses_the_only_copy() {
    let fetch = [("move_file", json!({"path": "mnt/photo", "to": "photo"}))];
    let mut waited = 0;
    for (point, comes_back) in (0..).flat_map(|point| [(point, true), (point, false)]) {
        let world = World::of(&["mnt/photo=pixels"]);
        if call_all(&world.faulty(None, Some(point)), &fetch).is_ok() {
            break;
        }
        let (mount, drive) = (world.root.join("mnt"), world.root.with_file_name("drive"));
        let had_left = !mount.join("photo").exists();
        fs::rename(&mount, &drive).and_then(|()| fs::create_dir(&mount)).unwrap();
        let mut unmounted = world.toolkit();
        unmounted.store.faults.mounted = None;
        waited += usize::from(unmounted.recover(&Job::default()).is_err());
        if comes_back {
            fs::rename(&drive, &mount).unwrap();
            world.toolkit().recover(&Job::default()).unwrap();
            assert_eq!(world.files(), ["mnt/photo=pixels"], "at {point}");
        } else if had_left {
            let request = unmounted.begin("", &Decision::Approved);
            unmounted.reverse(&request, Reversal::Undo(None), true, &Job::default()).unwrap();
            assert_eq!(world.files(), ["photo=pixels"], "at {point}");
        }
    }
    assert!(waited > 10, "{waited}");
}

#[test]
fn a_write_to_a_file_while_its_edit_is_staged_stops_the_edit() {
    let world = World::of(&["log=old"]);
    let toolkit = world.toolkit();
    let (job, request) = (Job::default(), toolkit.begin("", &Decision::Approved));
    let mut draft = Draft::new(toolkit.access(&job));
    let old = toolkit.workspace().existing("log", LastLink::Keep).unwrap();
    let ticket =
        draft.create(NewFile { path: old.path.clone(), size: None, replaces: Some(old.into()) });
    let world = &world;
    draft.produce(move |stage| {
        fs::write(world.root.join("log"), "old, and a line more").unwrap();
        stage.file(ticket, Default::default(), |_| Ok(()))
    });
    let error = request.carry_out(&toolkit.store, draft, false).err().unwrap();
    assert!(error.message.contains("log changed while"), "{error}");
    assert_eq!(world.files(), ["log=old, and a line more"]);
}
