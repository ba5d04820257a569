//! Asking the person.

use super::preview::{self, Row};

/// Decides whether something may go ahead. The library never prompts: its caller supplies this.
pub trait Approver: Send + Sync {
    /// Called with no lock held, so it may take as long as a person needs.
    fn approve(&self, proposal: &Proposal<'_>) -> Decision;
}

/// An [`Approver`]'s answer. It is itself an approver, which always gives that answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Go ahead.
    Approved,
    /// The person said no.
    Declined,
    /// There is nobody to ask.
    Unanswered,
}

impl Approver for Decision {
    fn approve(&self, _: &Proposal<'_>) -> Decision {
        *self
    }
}

impl<F: Fn(&Proposal<'_>) -> Decision + Send + Sync> Approver for F {
    fn approve(&self, proposal: &Proposal<'_>) -> Decision {
        self(proposal)
    }
}

/// Something that waits for approval. Names in it are escaped; the diff is not.
#[derive(Default)]
pub struct Proposal<'a> {
    /// One sentence.
    pub summary: String,
    /// What it would do, in a couple of dozen lines at most.
    pub lines: Vec<String>,
    /// How the text of edited files would change.
    pub diff: Option<&'a str>,
    /// What else the person should know, a sentence each.
    pub notes: Vec<String>,
    pub(crate) in_full: Option<Box<dyn Fn() -> Vec<String> + 'a>>,
}

impl<'a> Proposal<'a> {
    pub(super) fn of_rows<I: Iterator<Item = Row<'a>> + Clone + 'a>(
        summary: String,
        rows: I,
    ) -> Self {
        let (lines, abridged) = preview::listing(rows.clone());
        let in_full: Box<dyn Fn() -> _> =
            Box::new(move || rows.clone().map(|row| row.line()).collect());
        Self { summary, lines, in_full: abridged.then_some(in_full), ..Self::default() }
    }

    /// Whether [`lines`](Self::lines) leaves something out.
    pub fn is_abridged(&self) -> bool {
        self.in_full.is_some()
    }

    /// A line for everything that it would do.
    pub fn all_lines(&self) -> Vec<String> {
        self.in_full.as_ref().map_or_else(|| self.lines.clone(), |in_full| in_full())
    }
}

impl std::fmt::Display for Proposal<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.summary)?;
        self.lines.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))?;
        self.diff.map_or(Ok(()), |diff| write!(f, "\n{}", diff.trim_end()))
    }
}
