//! A scratch root and home, and the program run in them.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::mock::Mock;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_fileagent");

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    pub env: Vec<(&'static str, String)>,
    _scratch: TempDir,
}

/// How a run ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Checks the status, and that stdout or stderr says `words`.
    #[track_caller]
    pub fn expect(self, status: i32, words: &str) -> Self {
        assert!(
            self.status == status && (self.out.contains(words) || self.err.contains(words)),
            "wanted {status} and {words:?}: {self:#?}"
        );
        self
    }
}

impl Sandbox {
    /// A root that holds `files`. A path that ends in `/` is a folder.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = TempDir::new().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (root, home) = (base.join("root"), base.join("home"));
        [&root, &home].into_iter().try_for_each(fs::create_dir).unwrap();
        // Nothing listens on port 1, so no test can start a download.
        let env = vec![
            ("HOME", home.display().to_string()),
            ("TZ", "UTC".into()),
            ("HF_ENDPOINT", "http://127.0.0.1:1".into()),
        ];
        let sandbox = Self { root, home, env, _scratch: scratch };
        files.iter().for_each(|(path, text)| sandbox.put(path, text));
        sandbox
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let full = self.root.join(path);
        fs::create_dir_all(if path.ends_with('/') { &full } else { full.parent().unwrap() })
            .unwrap();
        if !path.ends_with('/') {
            fs::write(full, bytes).unwrap();
        }
    }

    /// Writes the user's config file.
    pub fn configure(&self, bytes: impl AsRef<[u8]>) {
        let folder = self.home.join(if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".config"
        });
        fs::create_dir_all(folder.join("fileagent")).unwrap();
        fs::write(folder.join("fileagent/config.toml"), bytes).unwrap();
    }

    /// The paths of the root's files, in order.
    pub fn files(&self) -> Vec<String> {
        let files = self.state().into_keys().filter(|path| !self.root.join(path).is_dir());
        files.map(|path| path.display().to_string()).collect()
    }

    /// Everything under the root, with each file's bytes, mode and time.
    pub fn state(&self) -> BTreeMap<PathBuf, String> {
        let describe = |path: &Path| {
            let metadata = path.symlink_metadata().unwrap();
            let content = metadata
                .is_file()
                .then(|| (blake3::hash(&fs::read(path).unwrap()), metadata.modified().unwrap()));
            format!("{:o} {content:?} {:?}", metadata.mode(), path.read_link().ok())
        };
        let entries =
            walkdir::WalkDir::new(&self.root).min_depth(1).into_iter().map(Result::unwrap);
        entries
            .map(|entry| {
                (entry.path().strip_prefix(&self.root).unwrap().to_owned(), describe(entry.path()))
            })
            .collect()
    }

    /// The program on this root. It would ask its questions on the terminal that runs the tests.
    pub fn attached(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.arg("--root").arg(&self.root).args(arguments);
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.home);
        command
    }

    /// The program with piped streams, as a background job, which never asks on a terminal.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.attached(arguments);
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.pipe(arguments, b"")
    }

    pub fn pipe(&self, arguments: &[&str], input: &[u8]) -> Ran {
        finish(self.command(arguments), input)
    }

    /// Runs a tool with everything approved, and returns its JSON reply.
    pub fn tool(&self, name: &str, arguments: Value) -> Value {
        self.pipe(&["tool", name, "-", "--json", "--yes"], arguments.to_string().as_bytes()).json()
    }

    /// Makes one request of `mock`.
    pub fn ask(&self, mock: &Mock, flags: &[&str]) -> Ran {
        self.run(&[&["ask", "--base-url", &mock.url, "--model", "m", "do it"], flags].concat())
    }
}

pub fn finish(mut command: Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    // The program may well end without reading its input.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap_or(-1),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}
