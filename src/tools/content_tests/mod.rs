//! The tools that look inside files, called as a model calls them.

mod archives;
mod editing;
mod reading;

use std::{fs, path::PathBuf};

use serde_json::Value;

use super::{Output, Settings, Toolkit};
use crate::{Decision, Error, Job, Result};

struct Scratch {
    root: PathBuf,
    toolkit: Toolkit,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn with(files: &[(&str, &[u8])]) -> Self {
        Self::keeping_private(&[], files)
    }

    fn keeping_private(patterns: &[&str], files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("root");
        fs::create_dir(&root).unwrap();
        for (name, bytes) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), bytes).unwrap();
        }
        let mut settings = Settings::new(folder.path().join("data"));
        settings.policy.private = patterns.iter().map(|&pattern| pattern.into()).collect();
        let toolkit = Toolkit::new(&root, settings).unwrap();
        Self { root, toolkit, _folder: folder }
    }

    fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        self.toolkit.call(
            &self.toolkit.begin("", &Decision::Approved),
            tool,
            arguments,
            &Job::default(),
        )
    }

    fn text(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).unwrap().text
    }

    /// The error of a call that must fail, and leave the root as it was.
    fn refusal(&self, tool: &str, arguments: Value) -> Error {
        let names = || {
            fs::read_dir(&self.root)
                .unwrap()
                .map(|entry| entry.unwrap().file_name())
                .collect::<Vec<_>>()
        };
        let before = names();
        let error = self.call(tool, arguments).unwrap_err();
        assert_eq!(names(), before);
        error
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.root.join(name)).unwrap()
    }
}
