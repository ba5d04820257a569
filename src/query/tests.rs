//! The filter and the totals, against a naive reading of what they promise.

use std::{
    collections::BTreeSet,
    fs,
    time::{Duration, SystemTime},
};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{ErrorKind, changes::tests::World, tools::Output};

/// A file as the test made it.
struct Made {
    path: String,
    text: String,
    days_old: u64,
}

fn tree(random: &mut Rng) -> (World, Vec<Made>) {
    let (world, mut files) = (World::of(&["d/"]), Vec::<Made>::new());
    for serial in 0..random.usize(1..40) {
        let folders: String = (0..random.usize(..4))
            .map(|_| *random.choice(&["d/", "e/", "Éé/", ".h/"]).unwrap())
            .collect();
        let path = format!(
            "{folders}{}{serial}{}",
            random.choice(["a", "B", "É"]).unwrap(),
            random.choice([".txt", ".JPG", ".zip", ""]).unwrap()
        );
        let text =
            random.choice(["", "x\n", "A Needle\n"]).unwrap().repeat(random.usize(1..4) * 300);
        let days_old = random.u64(..5) * 10 + 5;
        world.put(&path, &text);
        world.set_time(
            &path,
            SystemTime::now() - Duration::from_secs(days_old * 86_400 + serial as u64),
        );
        files.push(Made { path, text, days_old });
    }
    (world, files)
}

/// `*` and `?`, neither of which matches a `/`.
fn wildcard(pattern: &[char], text: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['*', rest @ ..], _) => {
            wildcard(rest, text)
                || text.first().is_some_and(|c| *c != '/') && wildcard(pattern, &text[1..])
        }
        ([wanted, rest @ ..], [c, more @ ..]) => {
            (wanted == c || (*wanted == '?' && *c != '/')) && wildcard(rest, more)
        }
        _ => false,
    }
}

fn matches_any(patterns: &Value, path: &str) -> bool {
    let lower = |text: &str| text.to_lowercase().chars().collect::<Vec<_>>();
    patterns.as_array().into_iter().flatten().filter_map(Value::as_str).any(|pattern| {
        wildcard(
            &lower(pattern),
            &lower(if pattern.contains('/') { path } else { path.rsplit('/').next().unwrap() }),
        )
    })
}

fn naive<'a>(files: &'a [Made], base: &str, filter: &Value) -> Vec<&'a Made> {
    let number = |key: &str| {
        filter[key].as_str().map(|text| text.trim_end_matches('d').parse::<u64>().unwrap())
    };
    let in_reach = |file: &&Made| {
        file.path.strip_prefix(base).is_some_and(|below| {
            let mut upwards = below.match_indices('/').map(|(at, _)| &below[..at]).chain([below]);
            !upwards.any(|path| matches_any(&filter["exclude"], path))
                && filter["max_depth"]
                    .as_u64()
                    .is_none_or(|depth| below.split('/').count() as u64 <= depth)
        })
    };
    // Of two files of one age, the later serial number is the older by some seconds.
    let keeper = |file: &Made| {
        files
            .iter()
            .filter(in_reach)
            .filter(|other| other.text == file.text)
            .max_by_key(|other| other.days_old)
            .unwrap()
            .path
            .clone()
    };
    let holds = |file: &&Made| {
        let size = file.text.len() as u64;
        (filter["glob"].is_null() || matches_any(&filter["glob"], &file.path[base.len()..]))
            && filter["kind"].as_str().is_none_or(|kind| {
                file.path.ends_with(if kind == "image" { ".JPG" } else { ".zip" })
            })
            && number("min_size").is_none_or(|least| size >= least)
            && number("max_size").is_none_or(|most| size <= most)
            && number("older_than").is_none_or(|days| file.days_old > days)
            && number("newer_than").is_none_or(|days| file.days_old < days)
            && filter["containing"]
                .as_str()
                .is_none_or(|text| file.text.to_lowercase().contains(text))
            && filter["empty"].as_bool().is_none_or(|empty| (size == 0) == empty)
            && filter["duplicate"]
                .as_bool()
                .is_none_or(|duplicate| (size > 0 && keeper(file) != file.path) == duplicate)
    };
    files.iter().filter(in_reach).filter(holds).collect()
}

fn paths(output: &Output) -> Vec<&str> {
    output.data["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["path"].as_str().unwrap())
        .collect()
}

#[test]
fn the_filter_agrees_with_a_naive_one() {
    let choices = json!({
        "glob": [["*.jpg"], ["é*", "b?.txt"], ["?1*"], ["d/*"], ["*/e/*.txt"]], "exclude": [["e"], ["*.txt", "éÉ"], ["d/d"]],
        "kind": ["image", "archive"], "min_size": ["600", "2700"], "max_size": ["0", "1200"], "older_than": ["10d", "30d"],
        "newer_than": ["20d", "40d"], "containing": ["needle"], "empty": [true, false], "duplicate": [true, false], "max_depth": [1, 2],
    });
    let mut matched = 0;
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let (world, files) = tree(&mut random);
        for _ in 0..15 {
            let some = choices.as_object().unwrap().iter().filter_map(|(key, values)| {
                let value =
                    random.choice(values.as_array().unwrap()).filter(|_| random.usize(..5) == 0)?;
                Some((key.clone(), value.clone()))
            });
            let (filter, base) =
                (Value::Object(some.collect()), random.choice(["", "d/"]).unwrap());
            let found = world
                .call("find_files", json!({"path": base, "where": filter, "count_lines": true}))
                .unwrap();
            let expected = naive(&files, base, &filter);
            let expected_paths: BTreeSet<_> =
                expected.iter().map(|file| file.path.as_str()).collect();
            assert_eq!(
                BTreeSet::from_iter(paths(&found)),
                expected_paths,
                "seed {seed}, {base:?}, {filter}"
            );
            assert_eq!(
                found.data["bytes"],
                expected.iter().map(|file| file.text.len()).sum::<usize>()
            );
            assert_eq!(
                found.data["lines"],
                expected.iter().map(|file| file.text.lines().count()).sum::<usize>()
            );
            matched += expected.len();
        }
    }
    assert!(matched > 1000, "{matched}");
}

#[test]
fn folders_are_sized_by_all_they_hold_and_counted_once() {
    let world = World::of(&["a/lib/1=12345", "a/lib/x/lib/2=123", "b/lib/3=1", "c=1234567"]);
    let found = world.call("find_files", json!({"where": {"kind": "directory", "glob": "lib", "min_size": 2}, "sort": "largest"})).unwrap();
    assert_eq!((paths(&found), &found.data["bytes"]), (vec!["a/lib", "a/lib/x/lib"], &json!(8)));
    let usage = world.call("find_files", json!({"group_by": "folder"})).unwrap();
    let expected = json!([{"key": "a", "count": 2, "bytes": 8}, {"key": ".", "count": 1, "bytes": 7}, {"key": "b", "count": 1, "bytes": 1}]);
    assert_eq!(usage.data["groups"], expected);
}

#[test]
fn every_page_of_a_long_list_can_be_reached() {
    let mut world = World::of(&[]);
    world.settings.max_output = 400;
    (0..3000).for_each(|number| world.put(format!("f{number}"), ""));
    for tool in ["find_files", "list_directory"] {
        let page = |offset: usize| world.call(tool, json!({"offset": offset})).unwrap();
        let first = page(0);
        let next = first.text.lines().count() - 2;
        assert!(
            first.text.contains(&format!("offset {next} "))
                && first.text.len() <= 400
                && first.data["total"] == 3000,
            "{}",
            first.text
        );
        assert_eq!(paths(&page(next))[0], format!("f{next}"));
        assert_eq!(paths(&page(2999)), ["f2999"]);
    }
}

#[test]
fn duplicates_are_told_by_all_their_bytes() {
    let world = World::of(&[]);
    let body = |middle: char, end: char| format!("{0}{middle}{0}{end}", "x".repeat(200_000));
    for (name, text) in [
        ("a1", body('a', 'z')),
        ("a2", body('a', 'z')),
        ("b1", body('b', 'z')),
        ("b2", body('b', 'z')),
        ("c", body('a', 'y')),
        ("d", body('d', 'z')),
    ] {
        world.put(name, &text);
    }
    fs::hard_link(world.root.join("c"), world.root.join("c-link")).unwrap();
    let found = world.call("find_duplicates", json!({})).unwrap();
    assert_eq!(
        found.data["groups"],
        json!([{"size": 400_002, "paths": ["a1", "a2"]}, {"size": 400_002, "paths": ["b1", "b2"]}])
    );
}

#[test]
fn a_bad_value_is_an_error_that_shows_a_good_one() {
    let world = World::of(&[]);
    for (filter, example) in [
        (json!({"glob": ["[a"]}), "*.jpg"),
        (json!({"min_size": "big"}), "10KB"),
        (json!({"newer_than": "01/02/2024"}), "2024-01-31"),
    ] {
        let error = world.refused("find_files", json!({"where": filter}));
        assert!(
            error.kind == ErrorKind::InvalidArguments && error.message.contains(example),
            "{error}"
        );
    }
}

#[test]
fn a_date_means_its_first_moment_in_the_persons_zone() {
    let tokyo = jiff::tz::TimeZone::fixed(jiff::tz::offset(9));
    for (text, moment) in [
        ("2024", "2023-12-31T15:00:00Z"),
        ("2024-03", "2024-02-29T15:00:00Z"),
        ("2024-03-05 09:30", "2024-03-05T00:30:00Z"),
    ] {
        assert_eq!(super::moment(text, &tokyo).unwrap().to_string(), moment);
    }
}

#[test]
fn a_question_stops_at_its_time_limit() {
    let mut world = World::of(&["a"]);
    world.settings.timeout = Duration::from_nanos(1);
    assert!(world.refused("find_files", json!({})).message.contains("tools.timeout"));
}

#[test]
fn compressed_text_is_read_unless_its_name_is_private() {
    use std::io::Write;

    let world = World::of(&[]);
    for name in ["log.1.gz", "key.pem.gz"] {
        let mut packer = flate2::write::GzEncoder::new(
            fs::File::create(world.root.join(name)).unwrap(),
            flate2::Compression::fast(),
        );
        packer.write_all(b"one\nneedle\n").and_then(|()| packer.finish()).unwrap();
    }
    assert_eq!(
        paths(&world.call("find_files", json!({"where": {"containing": "needle"}})).unwrap()),
        ["log.1.gz"]
    );
    assert_eq!(world.call("read_file", json!({"path": "log.1.gz"})).unwrap().text, "one\nneedle");
}
