//! Turns the steps of a plan into the calls that the tools take.

use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    edits,
    signature::Origin,
    step::{Contents, Step},
    tree::{Tree, join},
    turn::Done,
    values::Meaning,
};
use crate::model::Call;

/// The tools that take a `where`.
const FILTERED: [&str; 7] = [
    "move_file",
    "copy_file",
    "delete_file",
    "edit_file",
    "create_archive",
    "search_text",
    "find_files",
];

/// A call that may have blanks left in it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Pending {
    pub tool: String,
    pub arguments: Json,
    /// Whether its path is whatever the call before it finds.
    pub on_found: bool,
    /// The keys of an argument that the model is yet to write.
    pub to_compose: Option<Vec<String>>,
}

impl Pending {
    pub fn new(step: &Step<'_>) -> Self {
        let mut call = Self {
            tool: step.tool.name.clone(),
            arguments: json!({}),
            on_found: false,
            to_compose: None,
        };
        for (parameter, value) in &step.arguments {
            let given = match &value.meaning {
                Meaning::Given(given) => given.clone(),
                Meaning::Found => {
                    call.on_found = true;
                    continue;
                }
                Meaning::Compose => {
                    call.to_compose = Some(parameter.keys.clone());
                    continue;
                }
            };
            match call.at(&parameter.keys) {
                Json::Array(list) => list.push(given),
                empty => *empty = if parameter.repeats { json!([given]) } else { given },
            }
        }
        for name in &step.tool.confirmations {
            call.arguments[name] = json!(true);
        }
        if step.tool.origin == Origin::Familiar {
            if (step.is_file_by_file() || step.contents.is_some()) && !step.is_filtered() {
                call.arguments["where"] = json!({"glob": ["*"]});
            }
            if let (Some(Contents::Everything), Some(to)) = (step.contents, step.get("to")) {
                call.arguments["to"] = json!(join(to.text(), "{dir}/"));
            }
            let counts = step.tool.name == "find_files" && step.get("group_by").is_none();
            if step.shallow && (counts || call.arguments.get("where").is_some()) {
                call.arguments["where"]["max_depth"] = json!(1);
            }
            // People who ask for a word to be replaced mean wherever it stands.
            if step.tool.name == "edit_file" {
                call.arguments["all"] = json!(true);
            }
        }
        call
    }

    pub fn at(&mut self, keys: &[String]) -> &mut Json {
        keys.iter().fold(&mut self.arguments, |json, key| &mut json[key])
    }

    /// A call that failed, to be made again.
    pub fn again(done: Done<'_>) -> Self {
        Self {
            tool: done.tool.into(),
            arguments: done.arguments,
            on_found: false,
            to_compose: None,
        }
    }

    /// The calls that act on what `finder` found: none, if it found nothing.
    pub fn on(&self, finder: &Done<'_>, tree: &Tree<'_>) -> Vec<Self> {
        let with = |path: Json, filter: Option<Json>| {
            let mut call = Self { on_found: false, ..self.clone() };
            call.arguments["path"] = path;
            filter.into_iter().for_each(|filter| call.arguments["where"] = filter);
            call
        };
        let asked = &finder.arguments;
        let ranked = asked.get("sort").or(asked.get("limit")).is_some();
        if ranked || !FILTERED.contains(&&self.tool[..]) {
            return finder
                .listed(tree)
                .into_iter()
                .map(|node| with(json!(node.path), None))
                .collect();
        }
        // A reply may list only some of the matches, so the question itself is asked again.
        let (path, mut filter) = finder.scope();
        if filter.is_empty() {
            filter.insert("glob".into(), json!(["*"]));
        }
        vec![with(path, Some(filter.into()))]
    }

    /// The same call, kept to what `finder` found. `None` if no one filter says both.
    pub fn within(&self, finder: &Done<'_>) -> Option<Self> {
        if self.on_found || !FILTERED.contains(&&self.tool[..]) {
            return Some(self.clone());
        }
        let (mut call, (path, filter)) = (self.clone(), finder.scope());
        match call.arguments["path"].as_str() {
            Some(".") => call.arguments["path"] = path,
            _ if call.arguments.get("where").is_none() => return Some(call),
            _ => {}
        }
        for (key, theirs) in filter {
            let own = &mut call.arguments["where"][key];
            if !own.is_null() && *own != theirs && *own != json!(["*"]) {
                return None;
            }
            *own = theirs;
        }
        (finder.arguments.get("limit").is_none() || call.tool == "find_files").then_some(call)
    }

    /// Fits what is to be written to the file that it goes into.
    pub fn finish(mut self, request: &str, tree: &Tree<'_>) -> Call {
        let text = |key: &str| self.arguments[key].as_str();
        if let (Some(path), Some(old), Some(new)) = (text("path"), text("old"), text("new"))
            && self.tool == "edit_file"
            && let Some(edit) =
                tree.text_of(path).and_then(|text| edits::meant(&text, old, new, request))
        {
            self.arguments =
                json!({"path": path, "old": edit.old, "new": edit.new, "all": edit.all});
        }
        let text = |key: &str| self.arguments[key].as_str();
        // What a person adds to a file is a line of its own.
        if let (Some(path), Some(line)) = (text("path"), text("content"))
            && self.tool == "write_file"
            && self.arguments["append"] == true
        {
            let before = if ends_mid_line(path, tree) == Some(true) { "\n" } else { "" };
            self.arguments["content"] = json!(format!("{before}{line}\n"));
        }
        Call { tool: self.tool, arguments: self.arguments.to_string(), ..Call::default() }
    }
}

fn ends_mid_line(path: &str, tree: &Tree<'_>) -> Option<bool> {
    let (file, stat) = tree.open(path)?;
    // Two bytes, for UTF-16.
    let mut end = [0; 2];
    let end = &mut end[..stat.size.min(2) as usize];
    file.read_exact_at(end, stat.size - end.len() as u64).ok()?;
    Some(!matches!(end, [] | [.., b'\n'] | [b'\n', 0]))
}
