//! Conversations on disk: a file of JSON lines for each, a header and then one message a line.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result, model::Message, private_folder, tools::Toolkit};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
}

/// The saved conversations of one root.
#[derive(Clone, Debug)]
pub struct Archive(PathBuf);

/// A saved conversation, as it is listed.
#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    /// Counts from 1 under each root.
    pub id: u64,
    /// When it last went on.
    pub time: Timestamp,
    /// How it began.
    pub request: String,
}

/// What has been said so far. The default one is empty, and is not saved.
#[derive(Debug, Default)]
pub struct Conversation {
    messages: Vec<Message>,
    archive: Option<Archive>,
    file: Option<File>,
}

impl Archive {
    /// The conversations held in `toolkit`'s root.
    pub fn of(toolkit: &Toolkit) -> Self {
        Self(toolkit.store.folder().join("conversations"))
    }

    /// A new conversation, which is saved here from its first message on.
    pub fn start(&self) -> Conversation {
        Conversation { archive: Some(self.clone()), ..Conversation::default() }
    }

    /// Goes on with conversation `id`, or with the one that went on last.
    pub fn resume(&self, id: Option<u64>) -> Result<Conversation> {
        let none = || {
            Error::new(ErrorKind::NotFound, "there is no conversation to go on with in this root")
        };
        let id =
            id.map_or_else(|| self.by_time()?.first().map(|&(_, id)| id).ok_or_else(none), Ok)?;
        let failed = |error| Error::io(format_args!("conversation {id}"), error);
        let messages = self.read(id)?.collect();
        let mut file = File::options().append(true).open(self.path(id)).map_err(failed)?;
        // Ends a line that a crash may have torn.
        file.write_all(b"\n").map_err(failed)?;
        // Another fileagent is adding to it, so this one goes on in a copy.
        if file.try_lock().is_err() {
            return Ok(Conversation { messages, ..self.start() });
        }
        Ok(Conversation { messages, archive: Some(self.clone()), file: Some(file) })
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Saved>> {
        let describe = |(time, id)| {
            let request = self.read(id).ok()?.find_map(|message| {
                if let Message::User { text } = message { Some(text) } else { None }
            })?;
            Some(Saved { id, time, request })
        };
        Ok(self.by_time()?.into_iter().filter_map(describe).collect())
    }

    /// Lines that cannot be read are passed over, so that one torn line costs only itself.
    fn read(&self, id: u64) -> Result<impl Iterator<Item = Message>> {
        let file = File::open(self.path(id))
            .map_err(|error| Error::io(format_args!("conversation {id}"), error))?;
        let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
        if lines
            .next()
            .and_then(|line| serde_json::from_slice::<Header>(&line).ok())
            .is_some_and(|header| header.version > VERSION)
        {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("conversation {id} is from a newer fileagent; upgrade to use it"),
            ));
        }
        Ok(lines.filter_map(|line| serde_json::from_slice(&line).ok()))
    }

    fn ids(&self) -> Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| Error::io(self.0.display(), error))?,
        };
        Ok(entries
            .filter_map(|entry| {
                entry.ok()?.file_name().to_str()?.strip_suffix(".jsonl")?.parse().ok()
            })
            .collect())
    }

    fn by_time(&self) -> Result<Vec<(Timestamp, u64)>> {
        let timed =
            |id| Some((self.path(id).metadata().ok()?.modified().ok()?.try_into().ok()?, id));
        let mut all: Vec<_> = self.ids()?.into_iter().filter_map(timed).collect();
        all.sort_by(|a, b| b.cmp(a));
        Ok(all)
    }

    fn create(&self) -> Result<File> {
        private_folder::create(&self.0)?;
        let mut id = self.ids()?.into_iter().max().unwrap_or(0);
        loop {
            id += 1;
            match File::options().append(true).create_new(true).mode(0o600).open(self.path(id)) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                file => {
                    return file
                        .inspect(|file| drop(file.try_lock()))
                        .map_err(|error| Error::io(self.0.display(), error));
                }
            }
        }
    }

    fn path(&self, id: u64) -> PathBuf {
        self.0.join(format!("{id}.jsonl"))
    }
}

impl Conversation {
    /// Everything said, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds a message. If saving it fails, it is kept in memory and no more are saved.
    pub(super) fn push(&mut self, message: Message) -> Result<()> {
        self.messages.push(message);
        let Some(archive) = self.archive.take() else { return Ok(()) };
        let (mut lines, mut unsaved) = (Vec::new(), &self.messages[self.messages.len() - 1..]);
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                add_line(&mut lines, &Header { version: VERSION });
                unsaved = &self.messages;
                self.file.insert(archive.create()?)
            }
        };
        unsaved.iter().for_each(|message| add_line(&mut lines, message));
        file.write_all(&lines).map_err(|error| Error::io(archive.0.display(), error))?;
        self.archive = Some(archive);
        Ok(())
    }
}

fn add_line(lines: &mut Vec<u8>, value: &impl Serialize) {
    lines.extend(serde_json::to_vec(value).unwrap_or_default());
    lines.push(b'\n');
}
