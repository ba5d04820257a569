//! One call of a plan, and which arguments make sense together.

use std::rc::Rc;

use super::{
    signature::{Origin, Parameter, Signature, UNDO},
    tree::{Node, join, name_of},
    values::Value,
    words::{Set, Words},
};

/// How a call takes what a folder holds, rather than the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// "The files in it", each by itself.
    Files,
    /// "Everything in it", with subfolders as they are.
    Everything,
}

#[derive(Clone)]
pub struct Step<'a> {
    pub tool: &'a Signature,
    pub arguments: Vec<(&'a Parameter, Rc<Value>)>,
    pub contents: Option<Contents>,
    /// Whether the request keeps it out of subfolders.
    pub shallow: bool,
}

impl Step<'_> {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.arguments
            .iter()
            .find(|(parameter, _)| parameter.name == name)
            .map(|(_, value)| &**value)
    }

    pub fn is_filtered(&self) -> bool {
        self.arguments.iter().any(|(parameter, _)| parameter.is_filter())
    }

    /// Whether it takes a folder with all that is in it, or all the files in one.
    fn is_sweeping(&self) -> bool {
        self.is_on_folder()
            && self.arguments.iter().all(|(p, value)| !p.is_filter() || value.text() == "*")
    }

    /// Whether it takes all the files of some type or name.
    pub fn takes_a_whole_sort(&self) -> bool {
        self.is_on_folder() && !self.has_a_condition()
    }

    /// Whether it goes by the age, size or contents of files.
    pub fn has_a_condition(&self) -> bool {
        let by_name = ["glob", "kind", "exclude", "max_depth"];
        self.arguments.iter().any(|(p, _)| p.is_filter() && !by_name.contains(&&p.name[..]))
    }

    /// Whether it sorts the whole root into folders, which must not empty those that are there.
    pub fn lays_out_the_root(&self) -> bool {
        self.get("to").is_some_and(|to| to.text().ends_with("}/") && !to.text().contains("{dir}"))
            && self.get("path").is_some_and(|path| path.text() == ".")
            && self.is_sweeping()
    }

    /// Whether it picks some of the files under its path, by a filter or by rank.
    pub fn picks(&self) -> bool {
        !self.is_sweeping() || self.get("sort").is_some()
    }

    pub fn undoes(&self) -> bool {
        self.tool.name == UNDO
    }

    pub fn is_on_folder(&self) -> bool {
        self.get("path").and_then(|path| path.node.as_ref()).is_some_and(|node| node.is_folder)
    }

    /// Whether it acts on each file under its path even with no filter.
    pub fn is_file_by_file(&self) -> bool {
        let templated = self.get("to").is_some_and(|to| to.text().contains('{'));
        self.is_on_folder() && (templated || self.get("old").is_some())
    }

    /// What the words before its folder ask for, if it would otherwise take the folder itself.
    pub fn contents_asked_for(&self, words: &Words<'_>) -> Option<Contents> {
        let takes_folder = self.transfers() && self.is_sweeping() && !self.is_file_by_file();
        let folder = self.get("path").filter(|_| takes_folder)?.claims.members().next();
        let precedes = |choices| {
            words
                .among(choices)
                .members()
                .any(|at| folder.is_none_or(|folder| (at + 2..at + 6).contains(&folder)))
        };
        let asked = [("everything contents", Contents::Everything), ("files", Contents::Files)];
        asked.into_iter().find(|(choices, _)| precedes(choices)).map(|(_, contents)| contents)
    }

    pub fn transfers(&self) -> bool {
        self.tool.origin == Origin::Familiar
            && ["move_file", "copy_file", "delete_file"].contains(&&self.tool.name[..])
    }

    /// The entry that it brings into being, which later calls may use.
    pub fn made(&self) -> Option<Node> {
        let path = self.get("path")?.text();
        let (path, is_folder) = match (&self.tool.name[..], self.get("to").map(Value::text)) {
            ("make_directory", _) => (path.into(), true),
            ("write_file", _) => (path.into(), false),
            ("create_archive", to) => (to?.into(), false),
            (_, Some(to)) if to.contains('{') => return None,
            (tool, Some(to)) if self.is_filtered() || tool == "extract_archive" => {
                (to.trim_end_matches('/').into(), true)
            }
            (_, Some(to)) if to.ends_with('/') => (join(to, name_of(path)), self.is_on_folder()),
            (_, to) => (to?.into(), self.is_on_folder()),
        };
        Some(Node { path, is_folder })
    }

    pub fn claims(&self) -> Set {
        self.arguments.iter().fold(Set::NONE, |all, (_, value)| all | value.claims)
    }

    /// Whether more arguments could still make sense of it.
    pub fn is_coherent(&self) -> bool {
        if self.tool.origin != Origin::Familiar {
            return true;
        }
        let has = |name| self.get(name).is_some();
        let on_file = self.get("path").is_some() && !self.is_on_folder();
        let one_name =
            self.get("to").is_some_and(|to| !to.text().ends_with('/') && !to.text().contains('{'));
        let same = |a, b| self.get(a).zip(self.get(b)).is_some_and(|(a, b)| a.literal == b.literal);
        // Globs add up, so a type beside a name would widen what was meant to narrow.
        let mut globs =
            self.arguments.iter().filter(|(p, _)| p.name == "glob").map(|(_, v)| v.text());
        let first = globs.next();
        let mixed = globs.any(|glob| {
            first.is_some_and(|first| {
                first == "*" || glob == "*" || first.starts_with("*.") != glob.starts_with("*.")
            })
        });
        let faults = [
            self.is_filtered() && (on_file || one_name && self.tool.name != "create_archive"),
            has("to") && (has("old") || has("new")),
            has("tail") && (has("limit") || has("offset")),
            has("append") && self.get("content").is_some_and(|content| content.literal == "\"\""),
            same("left", "right")
                || same("old", "new")
                || same("older_than", "newer_than")
                || same("taken_before", "taken_after"),
            mixed,
        ];
        !faults.contains(&true)
    }

    pub fn is_complete(&self) -> bool {
        let has = |name: &str| self.get(name).is_some();
        let required = self.tool.parameters.iter().all(|p| !p.required || has(&p.name));
        if self.tool.origin != Origin::Familiar {
            return required;
        }
        let on_root = self.get("path").is_some_and(|path| path.text() == ".");
        let narrowed = self.is_filtered() || self.is_file_by_file();
        let faults = [
            has("old") != has("new"),
            self.tool.name == "move_file" && !has("to") && !has("old"),
            self.transfers() && on_root && !narrowed,
        ];
        required && !faults.contains(&true)
    }
}
