//! All that reaches stdout and stderr goes through here: escaped, coloured where that is wanted,
//! and clear of the progress bar.

use std::{
    collections::HashSet,
    fmt::Write as _,
    io::{self, IsTerminal, Write},
    mem::take,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use owo_colors::Style;

use super::{places::variable, wrap::wrap};
use crate::{Cancel, Progress, Unit, escape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    Out,
    Err,
}

/// What a stream can show.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surface {
    pub is_terminal: bool,
    pub has_colour: bool,
}

impl Surface {
    /// `text`, which is already escaped, in `style` if there is colour.
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.has_colour && !text.is_empty() {
            style.style(text).to_string()
        } else {
            text.to_owned()
        }
    }
}

pub(super) struct Screen {
    pub out: Surface,
    pub err: Surface,
    pub quiet: bool,
    /// Thrown by Ctrl-C, and by a reader of stdout going away.
    pub cancel: Cancel,
    animates: bool,
    bar: Mutex<Option<(ProgressBar, Progress)>>,
    /// The lines of the last preview, trimmed, which its observation need not repeat.
    previewed: Mutex<HashSet<String>>,
    /// The time spent waiting for the person to answer questions.
    waited: Mutex<Duration>,
}

impl Screen {
    pub fn new(quiet: bool) -> Self {
        let is_capable = variable("TERM").is_some_and(|term| term != "dumb");
        let surface = |is_terminal| Surface {
            is_terminal,
            has_colour: is_terminal && is_capable && variable("NO_COLOR").is_none(),
        };
        let (out, err) = (surface(io::stdout().is_terminal()), surface(io::stderr().is_terminal()));
        Self {
            out,
            err,
            quiet,
            cancel: Cancel::default(),
            animates: err.is_terminal && is_capable && !quiet,
            bar: Mutex::default(),
            previewed: Mutex::default(),
            waited: Mutex::default(),
        }
    }

    /// The terminal's columns, or no limit where there is no terminal.
    pub fn width(&self, stream: Stream) -> usize {
        let size = match stream {
            Stream::Out => rustix::termios::tcgetwinsize(io::stdout()),
            Stream::Err => rustix::termios::tcgetwinsize(io::stderr()),
        };
        size.ok()
            .map(|size| usize::from(size.ws_col))
            .filter(|columns| *columns >= 20)
            .unwrap_or(usize::MAX)
    }

    /// Writes text that is already escaped and painted, and a line end.
    pub fn write_line(&self, stream: Stream, text: &str) {
        let mut bar = lock(&self.bar);
        clear(&mut bar);
        let line = [text, "\n"].concat();
        // There is nowhere left to report that stderr failed.
        match stream {
            Stream::Err => drop(io::stderr().write_all(line.as_bytes())),
            Stream::Out if io::stdout().write_all(line.as_bytes()).is_err() => self.cancel.cancel(),
            Stream::Out => {}
        }
    }

    /// Prints a result on stdout.
    pub fn say(&self, text: &str) {
        self.write_line(Stream::Out, escape::text(text).trim_end_matches('\n'));
    }

    /// How many rows of a list, newest first, to show. A terminal would scroll the newest away.
    pub fn rows_wanted(&self) -> usize {
        if self.out.is_terminal { 30 } else { usize::MAX }
    }

    pub fn json(&self, value: &impl serde::Serialize) {
        let json = serde_json::to_string(value).unwrap_or_default();
        // JSON escapes only the lowest controls by itself; its escapes for the rest mean the same.
        let mut safe = String::with_capacity(json.len());
        for c in json.chars() {
            if escape::is_unsafe(c) {
                _ = write!(safe, "\\u{:04x}", u32::from(c))
            } else {
                safe.push(c)
            }
        }
        self.write_line(Stream::Out, &safe);
    }

    /// Prints something that the person needs to know even under `--quiet`.
    pub fn notice(&self, text: &str) {
        self.tell(&[(Style::new().yellow(), text)], 0);
    }

    /// Prints something in passing.
    pub fn remark(&self, text: &str) {
        if !self.quiet {
            self.tell(&[(Style::new().dimmed(), text)], 0);
        }
    }

    pub fn error(&self, error: &crate::Error) {
        self.tell(&[(Style::new().red().bold(), "error: "), (Style::new(), &error.message)], 2);
    }

    /// Prints one paragraph on stderr, escaped and fitted to the terminal.
    pub fn tell(&self, spans: &[(Style, &str)], indent: usize) {
        self.write_line(Stream::Err, &self.paragraph(spans, indent));
    }

    /// Line ends inside it are escaped too, so that no text can start a line of its own.
    pub fn paragraph(&self, spans: &[(Style, &str)], indent: usize) -> String {
        let spans: Vec<_> =
            spans.iter().map(|(style, text)| (*style, escape::line(text).into_owned())).collect();
        wrap(&spans, self.width(Stream::Err), indent, self.err)
    }

    pub fn note_previewed(&self, text: &str) {
        *lock(&self.previewed) =
            escape::text(text).lines().map(|line| line.trim().to_owned()).collect();
    }

    /// Takes out of a reply, but for its first line, what the person has just read and approved.
    pub fn drop_previewed(&self, reply: &mut Vec<String>) {
        let previewed = take(&mut *lock(&self.previewed));
        reply
            .extract_if(reply.len().min(1).., |line| previewed.contains(line.trim()))
            .for_each(drop);
    }

    pub fn note_waited(&self, time: Duration) {
        *lock(&self.waited) += time;
    }

    /// Starts timing. The closure says how long the work has taken, less any wait for the person.
    pub fn stopwatch(&self) -> impl Fn() -> String {
        let (began, waited_before) = (Instant::now(), *lock(&self.waited));
        move || {
            let took = began.elapsed().saturating_sub(*lock(&self.waited) - waited_before);
            format!("{:.1} s", took.as_secs_f64())
        }
    }

    pub fn animates(&self) -> bool {
        self.animates
    }

    /// Shows a spinner and `message` until something else is printed.
    pub fn waiting(&self, message: &str) {
        self.progress(&Progress { stage: message.into(), ..Progress::default() });
    }

    pub fn progress(&self, progress: &Progress) {
        if !self.animates {
            return;
        }
        let template = |progress: &Progress| match (progress.total, progress.unit) {
            (None, _) if progress.done == 0 => "{spinner} {wide_msg}",
            (None, Unit::Items) => "{spinner} {msg} {human_pos}",
            (None, Unit::Bytes) => "{spinner} {msg} {decimal_bytes}",
            (Some(_), Unit::Items) => "{msg} {wide_bar} {human_pos}/{human_len}",
            (Some(_), Unit::Bytes) => {
                "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}"
            }
        };
        let mut shown = lock(&self.bar);
        if shown.as_ref().is_some_and(|(_, last)| {
            template(last) != template(progress) || last.total != progress.total
        }) {
            clear(&mut shown);
        }
        let (bar, _) = shown.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template(template(progress)).expect("the templates are valid");
            let bar = ProgressBar::new(progress.total.unwrap_or(0)).with_style(style);
            bar.enable_steady_tick(Duration::from_millis(100));
            (bar, progress.clone())
        });
        bar.set_message(escape::line(&progress.stage).into_owned());
        bar.set_position(progress.done);
    }

    pub fn clear_progress(&self) {
        clear(&mut lock(&self.bar));
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clear(shown: &mut Option<(ProgressBar, Progress)>) {
    if let Some((bar, _)) = shown.take() {
        bar.finish_and_clear();
    }
}
