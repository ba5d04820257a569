//! The paths that a call may make: new files and folders, and where things are moved or copied to.

use super::{
    mentions::Thing,
    reading::Reading,
    step::Step,
    tree::{Node, join, name_of, parent_of},
    values::Value,
    words::{Set, Span, extension, is_ideograph},
};

const LAYOUTS: [&str; 7] = [
    "{year}/",
    "{year}/{month}/",
    "{ext}/",
    "{kind}/",
    "{artist}/",
    "{artist}/{album}/",
    "{camera}/",
];
/// Words for the folder above, which are never a new folder's name.
const ABOVE: &str = "parent outside .. ../ 上级 上一级";
const ARCHIVES: [&str; 4] = [".zip", ".tar.gz", ".tgz", ".tar"];

/// Stretches of the request that could be a new name.
pub fn names(reading: &Reading<'_>) -> Vec<Value> {
    let words = &reading.words;
    let otherwise_used = reading.words_of(|mention| match mention.thing {
        Thing::Pattern | Thing::Size | Thing::Age => true,
        Thing::File | Thing::Missing => mention.exact || mention.thing == Thing::Missing,
        _ => false,
    });
    let never = words.among(ABOVE) | reading.words_of(|mention| mention.thing == Thing::Series);
    let name = |span: Span<'_>| {
        let quoted = words.quotes.iter().any(|quote| quote.words == span.words);
        let last = span.words.members().last()?;
        let sound =
            !span.text.contains(['*', '{', '}', '\n', '，', '。']) && !span.text.contains(", ");
        // Only the last word of a name can be the one with its extension.
        let alone = !span.words.without(Set::of([last])).meets(otherwise_used);
        let ordinary = span.words.members().filter(|&index| reading.is_everyday(Set::of([index])));
        let each = if span.text.starts_with(is_ideograph) { 0.5 } else { 1.5 };
        let cost = if quoted { 0.0 } else { each * ordinary.count() as f32 };
        (sound && (alone || quoted) && !span.words.meets(never))
            .then(|| Value::new(span.text.trim_end_matches('/'), span.words, cost))
    };
    words.spans(3).into_iter().filter_map(name).filter(|name| !name.text().is_empty()).collect()
}

pub fn new_folders(reading: &Reading<'_>) -> Vec<Value> {
    let mut folders = placed(reading, folder_names(reading), &[]);
    for folder in &mut folders {
        folder.cost += if reading.tree.get(folder.text()).is_some() { 2.0 } else { 0.0 };
    }
    folders
}

pub fn new_files(reading: &Reading<'_>, earlier: &[Step<'_>]) -> Vec<Value> {
    let mut files = Vec::new();
    for name in names(reading) {
        if extension(name.text()).is_none() {
            files.push(Value::new(format!("{}.txt", name.text()), name.claims, name.cost + 1.0));
        }
        files.push(name);
    }
    let mut files = placed(reading, files, earlier);
    // A new file may come with a new folder.
    for file in reading.all(Thing::Missing).filter(|file| !file.value.contains('/')) {
        let folders = folder_names(reading)
            .into_iter()
            .filter(|folder| folder.claims.len() == 1 && folder.cost == 0.0);
        files.extend(
            folders.map(|f| Value::new(join(f.text(), &file.value), f.claims | file.words, 2.0)),
        );
    }
    files
}

/// The values for `to` in the last of `steps`.
pub fn destinations(reading: &Reading<'_>, steps: &[Step<'_>]) -> Vec<Value> {
    let Some((step, earlier)) = steps.split_last() else { return Vec::new() };
    let Some(source) = step.get("path") else { return Vec::new() };
    let (path, is_folder) =
        (source.text(), source.node.as_ref().is_some_and(|node| node.is_folder));
    let as_folder = |value: Value| Value {
        extra: value.extra,
        ambiguous: value.ambiguous,
        ..Value::new(format!("{}/", value.text()), value.claims, value.cost)
    };
    let mut folders = existing_folders(reading, earlier);
    let fresh = placed(reading, folder_names(reading), earlier).into_iter();
    // A name that an existing folder answers to means that folder.
    let taken = |new: &Value| folders.iter().any(|old| old.claims == new.claims && old.cost == 0.0);
    let fresh: Vec<_> =
        fresh.filter(|new| !taken(new)).map(|new| Value { cost: new.cost + 0.5, ..new }).collect();
    folders.extend(fresh);
    let mut folders: Vec<_> = folders.into_iter().map(as_folder).collect();
    let sources = reading.words.after("from 从");
    folders.retain(|folder| !folder.claims.meets(sources));
    let root = Value::new("./", Set::NONE, 1.5);

    match &step.tool.name[..] {
        "create_archive" => archives(reading, path, earlier),
        "extract_archive" => {
            let stem = ARCHIVES.iter().find_map(|ending| path.strip_suffix(ending));
            folders.extend(stem.map(|stem| Value::new(format!("{stem}/"), Set::NONE, 0.5)));
            folders.push(root);
            folders
        }
        tool => {
            let mut values = renamed(reading, source, tool == "copy_file", earlier);
            if is_folder {
                values.extend(templates(reading, path, &folders));
            }
            // Above the root, the tool says why not.
            let above = reading.words.among(ABOVE);
            let grandparent = if path.contains('/') { parent_of(parent_of(path)) } else { ".." };
            folders.extend(
                (!above.is_empty())
                    .then(|| Value::new("../", above, 0.0).meaning(format!("{grandparent}/"))),
            );
            folders.push(root);
            values.extend(folders.into_iter().filter(|to| {
                to.text() != format!("{path}/")
                    && (is_folder || to.text() != format!("{}/", parent_of(path)))
            }));
            values
        }
    }
}

fn folder_names(reading: &Reading<'_>) -> Vec<Value> {
    names(reading)
        .into_iter()
        .filter(|name| extension(name.text()).is_none_or(|_| name_of(name.text()).starts_with('.')))
        .collect()
}

fn existing_folders(reading: &Reading<'_>, earlier: &[Step<'_>]) -> Vec<Value> {
    let made = earlier.iter().filter_map(Step::made).filter(|node| node.is_folder);
    let made = made.map(|Node { path, .. }| Value::new(path, Set::NONE, 0.0));
    reading.all(Thing::Folder).map(Value::of).chain(made).collect()
}

/// `names` as they are, and inside each folder that the request speaks of.
fn placed(reading: &Reading<'_>, mut names: Vec<Value>, earlier: &[Step<'_>]) -> Vec<Value> {
    let mut inside = Vec::new();
    for folder in existing_folders(reading, earlier) {
        let apart =
            names.iter().filter(|name| !name.claims.meets(folder.claims) && name.cost < 2.0);
        inside.extend(apart.map(|name| Value {
            extra: folder.extra,
            ambiguous: folder.ambiguous,
            ..Value::new(
                join(folder.text(), name.text()),
                name.claims | folder.claims,
                name.cost + folder.cost,
            )
        }));
    }
    names.extend(inside);
    names
}

/// New paths for one entry. A bare name stays in its folder, and keeps its extension.
fn renamed(
    reading: &Reading<'_>,
    source: &Value,
    copying: bool,
    earlier: &[Step<'_>],
) -> Vec<Value> {
    let (path, is_folder) =
        (source.text(), source.node.as_ref().is_some_and(|node| node.is_folder));
    let ending = extension(name_of(path)).filter(|_| !is_folder);
    let folders = reading.words_of(|mention| mention.thing == Thing::Folder && mention.exact);
    let complete = |name: Value| match (extension(name.text()), ending) {
        (None, _)
            if folders.meets(name.claims)
                && name.text().len() < 200
                && reading.tree.get(name.text()).is_some() =>
        {
            None
        }
        (None, Some(ending)) => {
            Some(Value::new(format!("{}.{ending}", name.text()), name.claims, name.cost + 0.5))
        }
        _ => Some(name),
    };
    let mut values =
        placed(reading, names(reading).into_iter().filter_map(complete).collect(), earlier);
    if copying {
        values.push(Value::new(format!("{}.bak", name_of(path)), Set::NONE, 1.0));
    }
    let beside = |name: Value| match name.text().contains('/') {
        true => name,
        false => name.clone().meaning(join(parent_of(path), name.text())),
    };
    values.into_iter().map(beside).filter(|to| to.text() != path && path != ".").collect()
}

fn archives(reading: &Reading<'_>, path: &str, earlier: &[Step<'_>]) -> Vec<Value> {
    let own = Value::new(if path == "." { "archive" } else { name_of(path) }, Set::NONE, 0.0);
    let mut values = Vec::new();
    for name in names(reading).into_iter().chain([own]) {
        if ARCHIVES.iter().any(|ending| name.text().ends_with(ending)) {
            values.push(name);
        } else {
            let with = |ending| {
                Value::new(format!("{}{ending}", name.text()), name.claims, name.cost + 0.5)
            };
            values.extend(ARCHIVES[..2].iter().map(with));
        }
    }
    placed(reading, values, earlier)
}

/// Ways to lay out or rename many files, which stay under `path` unless a folder is named.
fn templates(reading: &Reading<'_>, path: &str, folders: &[Value]) -> Vec<Value> {
    let mut values = Vec::new();
    // Each level below the first must have been asked for.
    let asked = |layout: &&str| {
        let unasked =
            |(level, names)| layout.contains(level) && reading.words.among(names).is_empty();
        ![("{month}", "month months monthly date 月"), ("{album}", "album albums 专辑")]
            .into_iter()
            .any(unasked)
    };
    let layouts = LAYOUTS.into_iter().filter(asked);
    for layout in layouts.clone() {
        values.push(Value::new(layout, Set::NONE, 0.0).meaning(join(path, layout)));
    }
    for folder in folders.iter().filter(|folder| folder.cost < 1.0) {
        let under =
            |layout| Value::new(format!("{}{layout}", folder.text()), folder.claims, folder.cost);
        values.extend(layouts.clone().chain(["{dir}/"]).map(under));
    }
    let mut in_place = |name: String, claims, cost| {
        let full = join(path, &format!("{{dir}}/{name}"));
        values.push(Value::new(name, claims, cost).meaning(full));
    };
    for series in reading.all(Thing::Series) {
        in_place(series.value.clone(), series.words, 0.0);
    }
    for kind in reading.all(Thing::Type) {
        let typed = kind.words.members().next().map_or("", |index| reading.words.typed(index));
        let ending = if kind.value.contains('{') { typed } else { &kind.value[2..] };
        in_place(format!("{{stem}}.{}", ending.trim_start_matches('.')), kind.words, 0.0);
    }
    for name in
        folder_names(reading).iter().filter(|name| name.cost == 0.0 && !name.text().contains('/'))
    {
        let text = name.text();
        for name_with in [
            format!("{text}{{name}}"),
            format!("{{stem}}{text}.{{ext}}"),
            format!("{text}-{{n:3}}.{{ext}}"),
        ] {
            in_place(name_with, name.claims, 0.0);
        }
    }
    values
}
