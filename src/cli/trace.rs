//! Showing a turn as it happens: Thought, Action and Observation on stderr, the answer on stdout.

use owo_colors::Style;
use unicode_width::UnicodeWidthStr;

use super::{
    bars::with_bars,
    markdown::Markdown,
    screen::{Screen, Stream, Surface},
    wrap::truncate,
};
use crate::{
    Error, Result,
    agent::Event,
    escape,
    model::Signal,
    tools::Output,
    units::{clip, count},
};

const LONGEST_THOUGHT: usize = 600;
/// An observation with more lines than this is folded.
const MOST_LINES: usize = 7;
/// Where there is no terminal to set a width.
const LONGEST_LINE: usize = 400;

pub(super) struct Trace<'a> {
    screen: &'a Screen,
    /// Whether the answer goes to stdout as text.
    shows_answer: bool,
    /// The reply so far, and how much of it has been shown.
    text: String,
    shown: usize,
    markdown: Markdown,
    observations: Vec<Observed>,
    retrying: bool,
    /// Whether the model's answer will be the tools' own replies, which need not be read twice.
    pub expects_replies: bool,
}

struct Observed {
    output: Output,
    /// Whether all of it is already on the terminal that the answer goes to.
    is_on_screen: bool,
}

impl<'a> Trace<'a> {
    pub fn new(screen: &'a Screen, shows_answer: bool) -> Self {
        let markdown = Markdown::new(screen.out, screen.width(Stream::Out));
        Self {
            screen,
            shows_answer,
            text: String::new(),
            shown: 0,
            markdown,
            observations: Vec::new(),
            retrying: false,
            expects_replies: false,
        }
    }

    pub fn show(&mut self, event: Event<'_>) {
        let was_retrying = std::mem::take(&mut self.retrying);
        match event {
            Event::Asking => {
                self.forget_text();
                self.screen.waiting("Thinking");
            }
            Event::Model(Signal::Text(more)) => self.stream(more),
            Event::Model(Signal::Reasoning(_)) => {}
            Event::Model(Signal::Warning(warning)) => self.screen.notice(warning),
            Event::Model(Signal::Retry { reason, wait }) => {
                let countdown = format!("Trying again in {:.0} s", wait.as_secs_f64().ceil());
                // Waits count down in whole seconds, so one under a second was an attempt's last.
                self.retrying = wait.as_secs_f64() > 1.0;
                self.forget_text();
                if !was_retrying {
                    self.screen.remark(&format!("{reason}. {countdown}."));
                }
                self.screen.waiting(&countdown);
            }
            Event::Reasoning(_) if self.shown > 0 => {}
            Event::Reasoning(text) => self.thought(text),
            Event::Thought(text) if self.shown > 0 => self.finish_text(text),
            Event::Thought(text) => self.thought(text),
            Event::Action { tool, arguments } => self.action(tool, arguments),
            Event::Observation(result) => self.observation(result),
            Event::Answer(_) if !self.shows_answer => {}
            Event::Answer("") => self.screen.notice("The model gave no answer."),
            Event::Answer(text) if !self.screen.out.is_terminal => self.screen.say(text),
            Event::Answer(text) => match self.replies_in(text) {
                // A tool's own reply is not Markdown.
                Some(replies) if self.shown == 0 => {
                    for Observed { output, .. } in
                        replies.iter().filter(|reply| !reply.is_on_screen)
                    {
                        self.say_all(with_bars(
                            output,
                            self.screen.out,
                            self.screen.width(Stream::Out),
                        ));
                    }
                }
                _ => self.finish_text(text),
            },
        }
    }

    pub fn action(&self, tool: &str, arguments: &serde_json::Value) {
        self.labelled(
            "Action:",
            Style::new().cyan(),
            &clip(&format!("{tool} {arguments}"), LONGEST_LINE),
        );
    }

    pub fn observation(&mut self, result: &Result<Output>) {
        let (output, colour) = match result {
            Ok(output) => (output.clone(), Style::new().green()),
            Err(error) => (Output::new(format!("Error: {error}")), Style::new().red()),
        };
        let (surface, width) = (self.screen.err, self.screen.width(Stream::Err).min(LONGEST_LINE));
        let plain = Surface { has_colour: false, ..surface };
        let mut lines = with_bars(&output, plain, width.saturating_sub(3));
        self.screen.drop_previewed(&mut lines);
        let (mut rest, first) = (lines.split_off(lines.len().min(1)), lines.concat());
        self.labelled("Observation:", colour, &clip(&first, LONGEST_THOUGHT));

        let fits = rest.len() < MOST_LINES && first.chars().count() <= LONGEST_THOUGHT;
        let is_on_screen = self.expects_replies
            && fits
            && (surface.is_terminal && self.screen.out.is_terminal && !self.screen.quiet);
        if !fits || (self.expects_replies && !is_on_screen) {
            let kept = if self.expects_replies { 0 } else { MOST_LINES - 2 };
            let folded = rest.drain(kept.min(rest.len())..).count();
            rest.extend((folded > 0).then(|| format!("… {}", count(folded, "more line"))));
        }
        for line in rest.iter().filter(|_| !self.screen.quiet) {
            let line = format!("  {}", line.replace('\t', "    "));
            let dimmed = || surface.paint(Style::new().dimmed(), &truncate(&line, width - 1));
            self.screen
                .write_line(Stream::Err, &if is_on_screen { line.clone() } else { dimmed() });
        }
        if !output.text.trim().is_empty() {
            self.observations.push(Observed { output, is_on_screen });
        }
    }

    /// Whether the last observation was `error`, and stands on the terminal as the answer.
    pub fn ended_with(&self, error: &Error) -> bool {
        let is_it =
            |last: &Observed| last.is_on_screen && last.output.text.ends_with(&error.message);
        self.observations.last().is_some_and(is_it)
    }

    /// The observations that `answer` is made of, if it holds nothing else.
    fn replies_in(&self, answer: &str) -> Option<Vec<&Observed>> {
        let (mut rest, mut replies) = (answer.trim(), Vec::new());
        for observed in &self.observations {
            if let Some(after) = rest.strip_prefix(observed.output.text.trim()) {
                rest = after.trim_start();
                replies.push(observed);
            }
        }
        rest.is_empty().then_some(replies)
    }

    fn thought(&self, text: &str) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !text.is_empty() {
            self.labelled(
                "Thought:",
                Style::new().magenta(),
                &clip(text.trim_start_matches("Thought: "), LONGEST_THOUGHT),
            );
        }
    }

    fn labelled(&self, label: &str, style: Style, text: &str) {
        if !self.screen.quiet {
            self.screen.tell(&[(style.bold(), label), (Style::new(), &format!(" {text}"))], 2);
        }
    }

    /// A line is shown only once more text follows it, so that a one-line thought before a call
    /// never passes for the answer. Until then, its end runs past beside the spinner.
    fn stream(&mut self, more: &str) {
        if !self.shows_answer || !self.screen.out.is_terminal {
            return;
        }
        self.text.push_str(more);
        // A tool's own reply is shown as it is, once it is known to be the answer.
        if self.shown == 0 && self.replies_in(&self.text).is_some() {
            return;
        }
        let waiting = self.text[self.shown..].trim_end();
        if let Some(end) = waiting.rfind('\n') {
            let finished = waiting[..=end].to_owned();
            self.shown += finished.len();
            self.render(&finished);
        }
        let waiting = self.text[self.shown..].trim();
        let room = self.screen.width(Stream::Err).min(LONGEST_LINE) - 4;
        let mut used = 0;
        let start = waiting.char_indices().rev().take_while(|(at, c)| {
            used += waiting[*at..at + c.len_utf8()].width().max(1);
            used <= room
        });
        self.screen.waiting(&waiting[start.last().map_or(0, |(at, _)| at)..]);
    }

    fn finish_text(&mut self, whole: &str) {
        let rest = whole.strip_prefix(&self.text[..self.shown]).unwrap_or(whole).to_owned();
        self.render(&rest);
        let held_back = self.markdown.finish();
        self.say_all(held_back);
        self.forget_text();
    }

    fn forget_text(&mut self) {
        (self.text, self.shown) = (String::new(), 0);
        self.markdown = Markdown::new(self.screen.out, self.screen.width(Stream::Out));
    }

    fn render(&mut self, text: &str) {
        let lines = escape::text(text).lines().flat_map(|line| self.markdown.line(line)).collect();
        self.say_all(lines);
    }

    fn say_all(&self, lines: Vec<String>) {
        lines.iter().for_each(|line| self.screen.write_line(Stream::Out, line));
    }
}
