//! A failure or a crash at every write of every kind of plan, and again while that is cleaned up.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::{Snapshot, World};
use crate::{Decision, Job, Result, Reversal, tools::Toolkit};

const TREE: &[&str] =
    &["a", "b", "c", "pdf", "d/x", "d/s/y", "e/d/z", "e/d/s/", "mnt/m", "mnt/f/g", "d/link>x"];

/// Each is one request.
fn requests() -> Vec<Vec<(&'static str, Value)>> {
    let moves = |pairs: &[(&str, &str)]| {
        (
            "move_file",
            json!({"moves": pairs.iter().map(|(path, to)| json!({"path": path, "to": to})).collect::<Vec<_>>()}),
        )
    };
    let write = |path: &str| ("write_file", json!({"path": path, "content": "new"}));
    let delete = |path: &str| ("delete_file", json!({"path": path, "confirm": true}));
    vec![
        vec![write("new/deep/file")],
        vec![write("a")],
        vec![("make_directory", json!({"path": "x/y"}))],
        vec![delete("d")],
        vec![delete("mnt/f")],
        vec![moves(&[("a", "out/a"), ("d", "out/d")])],
        vec![moves(&[("a", "b"), ("b", "c"), ("c", "a")])],
        vec![moves(&[("a", "b"), ("b", "z")])],
        vec![moves(&[("pdf", "P"), ("a", "PDF/a")])],
        vec![("move_file", json!({"path": ".", "where": {"glob": ["pdf"]}, "to": "{name}/"}))],
        vec![("move_file", json!({"path": "a", "to": "b", "on_conflict": "replace"}))],
        vec![("move_file", json!({"path": "d", "to": "e/"}))],
        vec![moves(&[("a", "mnt/m"), ("mnt/m", "a")])],
        vec![moves(&[("d", "mnt/")])],
        vec![("copy_file", json!({"path": "d", "to": "copy"}))],
        vec![("copy_file", json!({"path": "d", "where": {}, "to": "new/{dir}/"}))],
        vec![("edit_file", json!({"path": "d", "where": {}, "old": "d", "new": "D"}))],
        vec![
            ("create_archive", json!({"path": "d", "to": "d.tar"})),
            ("extract_archive", json!({"path": "d.tar", "to": "out"})),
        ],
        vec![write("n"), moves(&[("n", "mnt/new/n")]), write("mnt/new/n"), delete("mnt/new")],
    ]
}

/// The part of a request's life that is put to the test.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    /// Its last call.
    Make,
    Undo,
    Redo,
}

struct Case<'a> {
    calls: &'a [(&'static str, Value)],
    act: Act,
}

impl Case<'_> {
    fn prepare(&self) -> World {
        let world = World::of(TREE);
        let earlier = &self.calls[..self.calls.len() - usize::from(self.act == Act::Make)];
        call_all(&world.toolkit(), earlier).unwrap();
        if self.act == Act::Redo {
            world.undo().unwrap();
        }
        world
    }

    fn perform(&self, toolkit: &Toolkit) -> Result<()> {
        let reverse = |reversal| {
            toolkit
                .reverse(&toolkit.begin("", &Decision::Approved), reversal, false, &Job::default())
                .map(drop)
        };
        match self.act {
            Act::Make => call_all(toolkit, &self.calls[self.calls.len() - 1..]),
            Act::Undo => reverse(Reversal::Undo(None)),
            Act::Redo => reverse(Reversal::Redo),
        }
    }

    /// Returns how many points the act reached, and how many the recovery after it did.
    fn trial(
        &self,
        after: &Snapshot,
        fail_at: Option<usize>,
        crash_at: Option<usize>,
        second_crash: Option<usize>,
    ) -> (usize, usize) {
        let world = self.prepare();
        let (before, faulty) = (world.snapshot(), world.faulty(fail_at, crash_at));
        let result = self.perform(&faulty);
        let label = format!(
            "{:?} {:?}, fault {fail_at:?}, crashes {crash_at:?} {second_crash:?}: {result:?}",
            self.act, self.calls
        );
        if result.is_err() && crash_at.is_none() {
            assert_eq!(world.snapshot(), before, "{label}");
        }
        let restarted = world.faulty(None, second_crash);
        assert!(restarted.recover(&Job::default()).is_ok() || second_crash.is_some(), "{label}");
        world.toolkit().recover(&Job::default()).unwrap();

        if result.is_err() {
            assert_eq!(world.snapshot(), before, "{label}");
            self.perform(&world.toolkit())
                .unwrap_or_else(|error| panic!("{label}, and then {error}"));
        }
        assert_eq!(timeless(world.snapshot()), *after, "{label}");
        world
            .reverse(
                if self.act == Act::Undo { Reversal::Redo } else { Reversal::Undo(None) },
                false,
            )
            .unwrap();
        assert_eq!(world.snapshot(), before, "{label}, and then back");
        (faulty.store.faults.passed.load(SeqCst), restarted.store.faults.passed.load(SeqCst))
    }
}

pub(super) fn call_all(toolkit: &Toolkit, calls: &[(&str, Value)]) -> Result<()> {
    let transaction = toolkit.begin("", &Decision::Approved);
    calls.iter().try_for_each(|(tool, arguments)| {
        toolkit.call(&transaction, tool, arguments.clone(), &Job::default()).map(drop)
    })
}

/// New files have the time of their trial, and so an archive's bytes differ too.
fn timeless(snapshot: Snapshot) -> Snapshot {
    let is_archive =
        |path: &std::path::Path| path.extension().is_some_and(|extension| extension == "tar");
    snapshot
        .into_iter()
        .map(|(path, (mode, bytes, _))| {
            (path.clone(), (mode, if is_archive(&path) { Vec::new() } else { bytes }, None))
        })
        .collect()
}

/// Returns the number of trials with one fault, and with two.
fn inject(
    acts: &[Act],
    mut second_points: impl FnMut(std::ops::Range<usize>) -> Vec<usize>,
) -> (usize, usize) {
    let (mut single, mut double) = (0, 0);
    for calls in &requests() {
        for &act in acts {
            let case = Case { calls, act };
            let world = case.prepare();
            case.perform(&world.toolkit()).unwrap();
            let after = timeless(world.snapshot());
            for point in 0..case.trial(&after, None, None, None).0 {
                let (until_rolled_back, _) = case.trial(&after, Some(point), None, None);
                let (_, until_recovered) = case.trial(&after, None, Some(point), None);
                single += 2;
                for second in second_points(point + 1..until_rolled_back) {
                    case.trial(&after, Some(point), Some(second), None);
                    double += 1;
                }
                for second in second_points(0..until_recovered) {
                    case.trial(&after, None, Some(point), Some(second));
                    double += 1;
                }
            }
        }
    }
    (single, double)
}

#[test]
fn a_fault_at_any_step_leaves_the_tree_as_before_or_as_after() {
    let mut random = fastrand::Rng::with_seed(1);
    let (single, double) = inject(&[Act::Make, Act::Undo], |points| {
        random.choice(points).into_iter().filter(|_| random.bool()).collect()
    });
    assert!(single > 500 && double > 200, "{single} and {double} trials");
}

#[test]
#[ignore = "exhaustive: takes minutes"]
#[allow(clippy::print_stdout, reason = "the counts are quoted in docs/safety.md")]
fn exhaustive_pairs_of_faults_leave_the_tree_as_before_or_as_after() {
    let (single, double) = inject(&[Act::Make, Act::Undo, Act::Redo], Iterator::collect);
    println!("{single} trials with one fault, {double} with two");
    assert!(double > single);
}
