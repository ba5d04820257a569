//! A loaded language model, with the work of its that is kept on disk between runs.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Write},
};

use super::{
    LocalOptions,
    engine::{Decoder, Odds, Pack, Role, Session, Slot, Token, Vocabulary},
    store::{Shelf, Store, key},
};
use crate::{
    Job, Result, Unit,
    model::{ModelError, Usage},
};

/// Changes when the same model and input would give a different saved state.
const STATE_FORMAT: &[u8] = b"state 1";

pub struct Runner {
    pub vocabulary: Vocabulary,
    pub session: Session,
    written: u64,
    pack: Pack,
    states: Shelf,
    impressions: Shelf,
}

impl Runner {
    pub fn load(options: &LocalOptions, model: &str, job: &Job) -> Result<Self> {
        let pack = Store::new(options).prepare(model, job)?;
        let (vocabulary, ()) = rayon::join(|| Vocabulary::new(&pack), || pack.populate());
        Ok(Self {
            vocabulary: vocabulary?,
            session: Session::new(Decoder::new(&pack)?),
            written: 0,
            states: Shelf::new(options.cache_dir.join("prompts"), 3),
            impressions: Shelf::new(options.cache_dir.join("examples"), 12),
            pack,
        })
    }

    /// The tokens used since this was last called.
    pub fn take_usage(&mut self) -> Usage {
        let written = std::mem::take(&mut self.written);
        let read = std::mem::take(&mut self.session.tokens_read);
        Usage { prompt_tokens: read.saturating_sub(written), completion_tokens: written }
    }

    /// [`Session::impressions`], for runs that later runs of the program will ask about too.
    pub fn study(
        &mut self,
        opening: &[Token],
        runs: &[Vec<Token>],
        job: &Job,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let tokens = [opening].into_iter().chain(runs.iter().map(Vec::as_slice));
        let name = self.key(tokens.clone())?;
        let mut kept = vec![0.0; runs.len() * self.session.width()];
        let mut read =
            |mut file: File| file.read_exact(bytemuck::cast_slice_mut(&mut kept)).is_ok();
        if runs.is_empty() || self.impressions.open(&name).is_some_and(&mut read) {
            return Ok(kept.chunks(self.session.width()).map(Vec::from).collect());
        }
        job.begin(
            "Studying the examples, once",
            Some(tokens.map(|run| run.len() as u64).sum()),
            Unit::Items,
        );
        let impressions = self.session.impressions(opening, runs, job)?;
        keep(&self.impressions, &name, job, |out| {
            out.write_all(bytemuck::cast_slice(&impressions.concat()))
        });
        Ok(impressions)
    }

    /// Has the session hold just `prompt`: from memory, else from disk, else by reading it.
    pub fn recall(&mut self, prompt: &[Token], job: &Job) -> Result<(), ModelError> {
        if self.session.starts_with(prompt) {
            self.session.rewind(prompt.len());
            return Ok(());
        }
        let name = self.key([prompt])?;
        let saved = self.states.open(&name).map(BufReader::new);
        if saved.is_some_and(|mut saved| self.session.restore(prompt, &mut saved).is_ok()) {
            return Ok(());
        }
        job.begin("Reading the tools", Some(prompt.len() as u64), Unit::Items);
        self.session.read(prompt, job)?;
        keep(&self.states, &name, job, |out| self.session.save(out));
        Ok(())
    }

    /// What the model writes on the rest of the line, given `opening` after the token `after`.
    pub fn finish_line(
        &mut self,
        after: Slot,
        opening: &str,
        limit: usize,
        job: &Job,
    ) -> Result<String, ModelError> {
        let opening = self.vocabulary.encode(opening)?;
        let Some(odds) = self.session.branch(&[(after, &opening)])?.pop() else {
            return Ok(String::new());
        };
        let text = self.generate(odds, limit, job, &mut |text| !text.contains('\n'))?;
        Ok(text.lines().next().unwrap_or_default().into())
    }

    /// The model's next turn in a chat, which `stream` gets piece by piece.
    pub fn write(
        &mut self,
        turns: &[(Role, &str)],
        limit: usize,
        job: &Job,
        stream: &mut dyn FnMut(&str),
    ) -> Result<String, ModelError> {
        let prompt = self.vocabulary.chat(turns)?;
        job.begin("Reading", Some(prompt.len() as u64), Unit::Items);
        let (odds, mut sent) = (self.session.read(&prompt, job)?, 0);
        self.generate(odds, limit, job, &mut |text| {
            stream(text.get(sent..).unwrap_or_default());
            sent = text.len();
            true
        })
    }

    /// Takes the likeliest token each time, for as long as `go_on` says so of the text so far.
    fn generate(
        &mut self,
        mut odds: Odds,
        limit: usize,
        job: &Job,
        go_on: &mut dyn FnMut(&str) -> bool,
    ) -> Result<String, ModelError> {
        let (end, mut tokens, mut text) =
            (self.vocabulary.end_of_turn()?, Vec::new(), String::new());
        for _ in 0..limit.min(self.session.room()) {
            job.check()?;
            // Small models fall into loops, so saying the same four tokens again has a price.
            let recent = &tokens[tokens.len().saturating_sub(3)..];
            let repeats = |token| {
                tokens.windows(4).filter(|run| run[..3] == *recent && run[3] == token).count()
            };
            let token = odds.likeliest(|token| 1.5 * repeats(token) as f32);
            if token == end {
                break;
            }
            tokens.push(token);
            self.written += 1;
            // A character may be spread over several tokens.
            text = self
                .vocabulary
                .decode(&tokens)?
                .trim_end_matches(char::REPLACEMENT_CHARACTER)
                .into();
            if !go_on(&text) {
                break;
            }
            odds = self.session.branch(&[(odds.after, &[token])])?.remove(0);
        }
        Ok(text)
    }

    fn key<'a>(&'a self, runs: impl IntoIterator<Item = &'a [Token]>) -> Result<String> {
        let runs = runs.into_iter().map(bytemuck::cast_slice);
        Ok(key([STATE_FORMAT, self.pack.identity()?].into_iter().chain(runs)))
    }
}

/// A cache that cannot be written costs only time.
fn keep(
    shelf: &Shelf,
    name: &str,
    job: &Job,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) {
    let _ = shelf.lock(job).and_then(|shelf| shelf.write(name, fill));
}
