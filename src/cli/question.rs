//! Putting a yes-or-no question to the person, on their terminal whatever stdin is.

use std::{
    fs::File,
    io::{Read, Write},
    sync::Arc,
    time::Instant,
};

use owo_colors::Style;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    termios::{QueueSelector, tcflush, tcgetpgrp},
};

use super::{
    screen::{Screen, Stream},
    wrap::rows,
};
use crate::{Approver, Decision, Proposal, escape, units::count};

/// A longer diff is shown on request, like the rest of a long plan.
const DIFF_LINES: usize = 40;

pub(super) struct Terminal<'a> {
    device: File,
    screen: &'a Screen,
}

impl<'a> Terminal<'a> {
    /// The controlling terminal, unless there is none or this is a background job.
    pub fn open(screen: &'a Screen) -> Option<Self> {
        let device = File::options().read(true).write(true).open("/dev/tty").ok()?;
        (tcgetpgrp(&device).ok()? == rustix::process::getpgrp()).then_some(Self { device, screen })
    }

    /// Shows what is being asked about, also where stderr goes to a file.
    pub fn show(&mut self, painted: &str) {
        self.screen.write_line(Stream::Err, painted);
        if !self.screen.err.is_terminal {
            let _ = writeln!(self.device, "{painted}");
        }
    }

    /// The answer in lower case. Ctrl-C and Ctrl-D give an empty one.
    pub fn ask(&mut self, question: &str) -> String {
        self.screen.clear_progress();
        // Keys pressed before the question was on the screen are no answer to it.
        let _ = tcflush(&self.device, QueueSelector::IFlush);
        let _ =
            write!(self.device, "{} [y/N] ", self.screen.err.paint(Style::new().bold(), question));
        let asked = Instant::now();
        let answer = self.read_answer();
        self.screen.note_waited(asked.elapsed());
        answer
    }

    fn read_answer(&mut self) -> String {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") && !line.ends_with(b"\r") {
            let mut byte = [0];
            match poll(
                &mut [PollFd::new(&self.device, PollFlags::IN)],
                Some(&Timespec { tv_sec: 0, tv_nsec: 50_000_000 }),
            ) {
                Ok(0) | Err(rustix::io::Errno::INTR) if !self.screen.cancel.is_cancelled() => {}
                // macOS cannot poll a terminal, and says so as an event; the read then simply waits.
                Ok(1..) if self.device.read(&mut byte).is_ok_and(|read| read == 1) => {
                    line.push(byte[0])
                }
                _ => {
                    let _ = writeln!(self.device);
                    return String::new();
                }
            }
        }
        String::from_utf8_lossy(&line).trim().to_lowercase()
    }
}

pub(super) fn is_yes(answer: &str) -> bool {
    matches!(answer, "y" | "yes")
}

pub(super) struct TerminalApprover {
    pub screen: Arc<Screen>,
    /// `--yes`.
    pub approves_all: bool,
}

impl Approver for TerminalApprover {
    fn approve(&self, proposal: &Proposal<'_>) -> Decision {
        if self.approves_all {
            return Decision::Approved;
        }
        let screen = &*self.screen;
        let Some(mut terminal) = Terminal::open(&self.screen) else {
            self.screen
                .write_line(Stream::Err, &preview(proposal, &proposal.lines, DIFF_LINES, screen));
            return Decision::Unanswered;
        };
        terminal.show(&preview(proposal, &proposal.lines, DIFF_LINES, screen));
        let has_more = proposal.is_abridged()
            || proposal.diff.is_some_and(|diff| diff.lines().nth(DIFF_LINES).is_some());
        loop {
            match terminal
                .ask(if has_more { "Go ahead? (l lists it all)" } else { "Go ahead?" })
                .as_str()
            {
                "l" | "list" => {
                    terminal.show(&preview(proposal, &proposal.all_lines(), usize::MAX, screen))
                }
                answer if is_yes(answer) => {
                    screen.note_previewed(&proposal.to_string());
                    return Decision::Approved;
                }
                _ => return Decision::Declined,
            }
        }
    }
}

fn preview(
    proposal: &Proposal<'_>,
    lines: &[String],
    diff_lines: usize,
    screen: &Screen,
) -> String {
    let mut shown = vec![screen.paragraph(&[(Style::new().yellow().bold(), &proposal.summary)], 0)];
    shown.extend(
        lines.iter().map(|line| screen.paragraph(&[(Style::new(), &format!("  {line}"))], 14)),
    );
    let diff = escape::text(proposal.diff.unwrap_or_default());
    shown.extend(diff.lines().take(diff_lines).map(|line| {
        let style = match line.chars().next() {
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            _ => Style::new().dimmed(),
        };
        // A gutter on every row keeps a file's text from passing for ours.
        let rows = rows(&line.replace('\t', "    "), screen.width(Stream::Err) - 4);
        rows.iter()
            .map(|row| format!("  │ {}", screen.err.paint(style, row)))
            .collect::<Vec<_>>()
            .join("\n")
    }));
    if let left @ 1.. = diff.lines().count().saturating_sub(diff_lines) {
        shown.push(format!("  … and {}", count(left, "more line")));
    }
    shown.extend(
        proposal.notes.iter().map(|note| screen.paragraph(&[(Style::new().dimmed(), note)], 0)),
    );
    shown.join("\n")
}
