//! What each kind of call means, and which are refused.

use std::fs;

use serde_json::json;

use super::World;
use crate::ErrorKind::{
    Conflict, Exists, InvalidArguments, OutsideRoot, Private, ReadOnly, Unsupported,
};

#[test]
fn nothing_is_overwritten_unasked() {
    let world = World::of(&["a", "b", "x/e.mkv", "y/e.mkv", "d/a/"]);
    assert_eq!(world.refused("move_file", json!({"path": "a", "to": "b"})).kind, Exists);
    assert_eq!(
        world.refused("copy_file", json!({"path": "a", "to": "a", "on_conflict": "replace"})).kind,
        Conflict
    );
    assert_eq!(
        world.refused("move_file", json!({"path": "a", "to": "d", "on_conflict": "replace"})).kind,
        Conflict
    );
    let films = |conflict| json!({"path": ".", "where": {"kind": "video"}, "to": "all", "on_conflict": conflict});
    assert!(
        world
            .refused("move_file", films("replace"))
            .message
            .contains("would both become all/e.mkv")
    );
    world.change("move_file", films("rename"));
    assert_eq!(world.files(), ["a", "all/e (2).mkv=y/e.mkv", "all/e.mkv=x/e.mkv", "b"]);
}

#[test]
fn a_skipped_file_keeps_its_name_from_the_next_in_a_chain() {
    let world = World::of(&["a", "b", "c", "d"]);
    let moves =
        json!([{"path": "a", "to": "b"}, {"path": "b", "to": "c"}, {"path": "d", "to": "e"}]);
    assert_eq!(
        world.change("move_file", json!({"moves": moves, "on_conflict": "skip"})).data["count"],
        1
    );
    assert_eq!(world.files(), ["a", "b", "c", "e=d"]);
}

#[test]
fn folders_swap_merge_and_never_enter_themselves() {
    let world = World::of(&["A/x/1", "A/x/s/2", "B/x/s/3"]);
    assert_eq!(world.refused("move_file", json!({"path": "A", "to": "A/x/"})).kind, Conflict);
    assert_eq!(world.refused("copy_file", json!({"path": "A", "to": "A/copy"})).kind, Conflict);
    world.change(
        "move_file",
        json!({"moves": [{"path": "A", "to": "B"}, {"path": "B", "to": "A"}]}),
    );
    world.change("move_file", json!({"path": "B/x", "to": "A/x"}));
    assert_eq!(world.files(), ["A/x/1", "A/x/s/2", "A/x/s/3=B/x/s/3"]);
    assert!(!world.root.join("B/x").exists());
}

#[test]
fn a_folder_is_not_both_merged_away_and_replaced() {
    let world = World::of(&["d/", "into/d/", "other/x"]);
    let moves = json!([{"path": "other", "to": "d"}, {"path": "d", "to": "into"}]);
    assert_eq!(
        world.refused("move_file", json!({"moves": moves, "on_conflict": "replace"})).kind,
        Conflict
    );
}

#[test]
fn repositories_are_never_mixed() {
    let world = World::of(&["old/proj/.git/HEAD", "old/proj/a", "proj/.git/HEAD", "proj/b"]);
    assert_eq!(world.refused("move_file", json!({"path": "old/proj", "to": "."})).kind, Exists);
    assert_eq!(world.refused("move_file", json!({"path": "proj/.git", "to": "git"})).kind, Private);
    assert_eq!(
        world
            .refused("write_file", json!({"path": "proj/.git/hooks/pre-commit", "content": "x"}))
            .kind,
        Private
    );
    let everything = |everywhere| json!({"path": ".", "where": {"glob": ["*"], "everywhere": everywhere}, "confirm": true});
    assert!(
        world
            .call("delete_file", everything(false))
            .unwrap()
            .text
            .contains("old/proj (repository)")
    );
    world.change("delete_file", everything(true));
    assert_eq!(world.files(), ["old/proj/.git/HEAD", "proj/.git/HEAD"]);
}

#[test]
fn sorting_twice_changes_nothing() {
    for to in [
        "{ext}/",
        "sorted/{dir}/",
        "{ext}/{dir}/",
        "{dir}/{ext}/",
        "{year}/{month}/",
        "out/{stem} {n}.{ext}",
    ] {
        let episodes: Vec<_> = (1..=11).map(|number| format!("d/ep{number}.txt")).collect();
        let world = World::of(
            &episodes
                .iter()
                .map(String::as_str)
                .chain(["p.JPG", "p.xmp", "README"])
                .collect::<Vec<_>>(),
        );
        let sort = json!({"path": ".", "where": {}, "to": to});
        world.change("move_file", sort.clone());
        assert_eq!(
            world.call("move_file", sort).unwrap().data["count"],
            0,
            "{to}: {:?}",
            world.files()
        );
    }
}

#[test]
fn names_are_numbered_and_rewritten_as_people_mean() {
    let world = World::of(&["s/ep10.MKV", "s/ep2.mkv", "s/README"]);
    world.change("move_file", json!({"path": "s", "where": {}, "to": "s/{n:2} {stem}.{ext}"}));
    world.change("move_file", json!({"path": "s", "where": {}, "replace": {"old": r"(\d+) ep", "new": "$1_e", "regex": true}}));
    assert_eq!(
        world.files(),
        ["s/01 README=s/README", "s/02_e2.mkv=s/ep2.mkv", "s/03_e10.mkv=s/ep10.MKV"]
    );
    world.change("move_file", json!({"path": "s", "where": {}, "replace": {"old": "[A-Z]+$", "new": r"\L$0", "regex": true}}));
    assert_eq!(world.files()[0], "s/01 readme=s/README");
    for bad in [
        json!({"old": ".*", "new": "", "regex": true}),
        json!({"old": "_", "new": "/"}),
        json!({"old": "", "new": "x"}),
    ] {
        assert_eq!(
            world.refused("move_file", json!({"path": "s", "where": {}, "replace": bad})).kind,
            InvalidArguments
        );
    }
    for (to, kind) in [
        ("{size}/", InvalidArguments),
        ("{ext", InvalidArguments),
        ("{ext}/../../x/", InvalidArguments),
        ("../x/", OutsideRoot),
    ] {
        assert_eq!(
            world.refused("move_file", json!({"path": "s", "where": {}, "to": to})).kind,
            kind,
            "{to}"
        );
    }
}

#[test]
fn sidecars_follow_their_file_unless_one_that_stays_shares_them() {
    let world =
        World::of(&["p.jpg", "p.cr2", "p.xmp", "p.jpg.xmp", "f.mkv", "f.en.srt", "out/f.mkv"]);
    world.change("move_file", json!({"path": "p.jpg", "to": "q.jpg"}));
    world.change("move_file", json!({"path": "f.mkv", "to": "out/", "on_conflict": "rename"}));
    let expected = [
        "out/f (2).en.srt=f.en.srt",
        "out/f (2).mkv=f.mkv",
        "out/f.mkv",
        "p.cr2",
        "p.xmp",
        "q.jpg=p.jpg",
        "q.jpg.xmp=p.jpg.xmp",
    ];
    assert_eq!(world.files(), expected);

    let world = World::of(&["a.jpg", "a.xmp=same", "b.jpg", "b.xmp=same"]);
    assert_eq!(
        world
            .call(
                "delete_file",
                json!({"path": ".", "where": {"duplicate": true}, "confirm": true})
            )
            .unwrap()
            .data["count"],
        0
    );
    world
        .change("delete_file", json!({"path": ".", "where": {"glob": ["*.xmp"]}, "confirm": true}));
    assert_eq!(world.files(), ["a.jpg", "b.jpg"]);
}

#[test]
fn an_excluded_sidecar_stays_and_a_file_with_no_title_keeps_its_name() {
    let world = World::of(&["f.mkv", "f.srt", "song.mp3"]);
    world.change(
        "delete_file",
        json!({"path": ".", "where": {"glob": ["*.mkv"], "exclude": ["*.srt"]}, "confirm": true}),
    );
    world.change(
        "move_file",
        json!({"path": ".", "where": {"kind": "audio"}, "to": "{artist}/{title}.{ext}"}),
    );
    assert_eq!(world.files(), ["f.srt", "unknown/song.mp3=song.mp3"]);
}

#[test]
fn removing_copies_breaks_no_link() {
    let world = World::of(&["a=same", "d/b=same", "d/c=same", "d/link>b"]);
    world
        .change("delete_file", json!({"path": ".", "where": {"duplicate": true}, "confirm": true}));
    assert_eq!(world.files(), ["a=same", "d/b=same"]);
}

#[test]
fn the_copy_that_stays_is_one_that_the_person_can_see() {
    let world = World::of(&[".cache/p=same", "p=same", "d/p=same", "backup/q=other", "q=other"]);
    world.set_time(".cache/p", std::time::UNIX_EPOCH);
    assert!(world.change("delete_file", json!({"path": ".", "where": {"duplicate": true, "exclude": ["backup"]}, "confirm": true})).text.contains("keeping p"));
    world.change(
        "delete_file",
        json!({"path": ".", "where": {"duplicate_of": "backup"}, "confirm": true}),
    );
    assert_eq!(world.files(), [".cache/p=same", "backup/q=other", "p=same"]);
}

#[test]
fn policy_limits_changes() {
    let mut world = World::of(&["a.txt", "b.exe"]);
    world.settings.policy.allowed_extensions = vec![".TXT".into()];
    assert_eq!(
        world.refused("move_file", json!({"path": "b.exe", "to": "b.txt"})).kind,
        Unsupported
    );
    assert_eq!(
        world.refused("write_file", json!({"path": "c.sh", "content": ""})).kind,
        Unsupported
    );
    assert_eq!(
        world.change("move_file", json!({"path": ".", "where": {}, "to": "d"})).data["count"],
        1
    );
    world.settings.policy.read_only = true;
    assert_eq!(world.refused("make_directory", json!({"path": "x"})).kind, ReadOnly);
    assert_eq!(world.undo().unwrap_err().kind, ReadOnly);
}

#[test]
fn a_filter_never_widens_a_delete() {
    let world = World::of(&["d/a"]);
    let filters = [
        json!({}),
        json!({"everywhere": true}),
        json!({"kind": "file", "exclude": []}),
        json!({"glob": [""]}),
        json!({"containing": ""}),
        json!({"older_than": "6m"}),
        json!({"olderthan": "1d"}),
        json!("*.log"),
    ];
    for filter in filters {
        assert_eq!(
            world
                .refused("delete_file", json!({"path": "d", "where": filter, "confirm": true}))
                .kind,
            InvalidArguments,
            "{filter}"
        );
    }
}

#[test]
fn a_copy_keeps_holes_times_and_links() {
    use std::os::unix::fs::{FileExt, MetadataExt};

    let world = World::of(&["d/s/a", "d/link>/nowhere"]);
    let sparse = fs::File::create(world.root.join("d/disk.img")).unwrap();
    sparse.write_all_at(b"middle", 20 << 20).and_then(|()| sparse.set_len(40 << 20)).unwrap();
    world.set_time("d/s", std::time::UNIX_EPOCH);
    world.call("copy_file", json!({"path": "d", "to": "e"})).unwrap();
    assert_eq!(super::snapshot(&world.root.join("e")), super::snapshot(&world.root.join("d")));
    let metadata = |path| world.root.join(path).metadata().unwrap();
    assert_eq!(metadata("e/s").mtime(), 0);
    assert!(metadata("e/disk.img").blocks() <= metadata("d/disk.img").blocks());
}

#[test]
fn a_bulk_copy_elsewhere_takes_every_file() {
    let world = World::of(&["photos/trip/2020/a.jpg"]);
    world.change("copy_file", json!({"path": "photos", "where": {}, "to": "backup/{dir}/{year}/"}));
    assert!(world.root.join("backup/trip/2020/2020/a.jpg").exists());
}

#[test]
fn sidecars_keep_to_their_photo_through_a_merge_or_a_skip() {
    let world = World::of(&["in/t/p.jpg", "in/t/p.xmp", "t/p.jpg", "p.jpg", "p.cr2", "p.xmp"]);
    world.change("move_file", json!({"path": "in/t", "to": "./", "on_conflict": "rename"}));
    world.change(
        "move_file",
        json!({"path": ".", "where": {"kind": "image"}, "to": "t", "on_conflict": "skip"}),
    );
    assert_eq!(
        world.files(),
        [
            "p.jpg",
            "p.xmp",
            "t/p (2).jpg=in/t/p.jpg",
            "t/p (2).xmp=in/t/p.xmp",
            "t/p.cr2=p.cr2",
            "t/p.jpg"
        ]
    );
    assert_eq!(world.refused("move_file", json!({"path": "p.jpg", "to": "q.xmp"})).kind, Conflict);
}

#[test]
fn exclusions_hold_however_they_are_written() {
    let world = World::of(&["d/é1.txt", "d/keep/a", "d/x [1].txt", "d/gone"]);
    let exclude =
        json!(["[éè]1.TXT", world.root.canonicalize().unwrap().join("d/keep"), "x [1].txt"]);
    world.change(
        "delete_file",
        json!({"path": "d", "where": {"exclude": exclude}, "confirm": true}),
    );
    assert_eq!(world.files(), ["d/keep/a", "d/x [1].txt", "d/é1.txt"]);
}

#[test]
fn a_folder_keeps_its_hard_links_and_gains_nothing_on_the_way() {
    use std::os::unix::fs::MetadataExt;

    let world = World::of(&["mnt/d/a", "f"]);
    fs::hard_link(world.root.join("mnt/d/a"), world.root.join("mnt/d/b")).unwrap();
    world.change(
        "copy_file",
        json!({"moves": [{"path": "mnt/d", "to": "copy"}, {"path": "f", "to": "mnt/d/f"}]}),
    );
    assert_eq!(fs::read_dir(world.root.join("copy")).unwrap().count(), 2);
    world
        .call("delete_file", json!({"path": "mnt/d", "confirm": true}))
        .and_then(|_| world.undo())
        .unwrap();
    assert_eq!(world.root.join("mnt/d/b").metadata().unwrap().nlink(), 2);
}
