//! Showing a turn as it happens: Thought, Action and Observation on stderr, the answer on stdout.

use owo_colors::Style;
use unicode_width::UnicodeWidthStr;

use super::{
    markdown::Markdown,
    screen::{Screen, Stream, Surface},
    wrap::truncate,
};
use crate::{
    Result,
    agent::Event,
    escape,
    model::Signal,
    tools::Output,
    units::{clip, count},
};

const LONGEST_THOUGHT: usize = 600;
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
    observations: Vec<Output>,
    retrying: bool,
    /// How much of an observation is shown.
    pub observation_lines: usize,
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
            observation_lines: 6,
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
            // A tool's own reply is not Markdown.
            Event::Answer(text) => match self
                .observations
                .iter()
                .find(|output| text.contains(&output.text) && self.shown == 0)
            {
                Some(output) if output.text == text => {
                    self.say_all(with_bars(output, self.screen.out, self.screen.width(Stream::Out)))
                }
                Some(_) => self.screen.say(text),
                None => self.finish_text(text),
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
        let output = match result {
            Ok(output) => output,
            Err(error) => {
                return self.labelled(
                    "Observation:",
                    Style::new().red(),
                    &clip(&format!("Error: {error}"), LONGEST_THOUGHT),
                );
            }
        };
        self.observations.extend((!output.text.is_empty()).then(|| output.clone()));
        if self.screen.quiet {
            return;
        }
        let (surface, width) = (self.screen.err, self.screen.width(Stream::Err).min(LONGEST_LINE));
        let lines =
            with_bars(output, Surface { has_colour: false, ..surface }, width.saturating_sub(3));
        let kept = if lines.len() > self.observation_lines + 1 {
            self.observation_lines
        } else {
            lines.len()
        };
        self.labelled(
            "Observation:",
            Style::new().green(),
            &clip(lines.first().map_or("", String::as_str), LONGEST_LINE),
        );
        let folded =
            (kept < lines.len()).then(|| format!("… {}", count(lines.len() - kept, "more line")));
        for line in lines[..kept].iter().skip(1).chain(&folded) {
            let line = truncate(&format!("  {}", line.replace('\t', "    ")), width - 1);
            self.screen.write_line(Stream::Err, &surface.paint(Style::new().dimmed(), &line));
        }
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
        if self.shown == 0
            && self.observations.iter().any(|output| self.text.contains(&output.text))
        {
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

/// The lines of a reply, escaped, and on a terminal with a bar beside each group.
pub(super) fn with_bars(output: &Output, surface: Surface, width: usize) -> Vec<String> {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let mut lines: Vec<_> = escape::text(&output.text).lines().map(str::to_owned).collect();
    let widest = output
        .bars
        .iter()
        .filter_map(|(index, _)| lines.get(*index))
        .map(|line| line.width())
        .max()
        .unwrap_or(0);
    let full = if width < usize::MAX && surface.is_terminal { (width / 5).clamp(8, 24) } else { 0 };
    for &(index, share) in output.bars.iter().filter(|_| full > 0) {
        let Some(line) = lines.get_mut(index) else { continue };
        let eighths = ((share * 8.0 * full as f64).round() as usize).max(1);
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let column = widest.min(width.saturating_sub(full + 2));
        let label = truncate(line, column);
        *line = format!(
            "{label}{}  {}",
            " ".repeat(column.saturating_sub(label.width())),
            surface.paint(Style::new().cyan(), &bar)
        );
    }
    lines
}
