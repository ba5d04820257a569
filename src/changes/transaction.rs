//! One request's dealings with the disk: what is asked, what is applied, and the receipt.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{
    approval::{Approver, Decision, Proposal},
    draft::Draft,
    journal::{Change, Outcome},
    preview::{self, Tense, Verb},
    run::all_or_nothing,
    store::{Store, require_writable},
};
use crate::{
    Error, ErrorKind, Job, Result,
    error::REFUSED,
    units::{self, sentence},
};

/// How many slight plans may go unasked in one request.
const MOST_UNASKED: usize = 3;

/// When the person is asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approve {
    /// For all but a few new files, new folders and single moves or copies.
    #[default]
    Risky,
    /// Always.
    All,
}

/// What really changed during one request, taken from the journal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    /// The change that the request made.
    pub change: Option<Change>,
    /// Changes that it undid or redid.
    pub reversed: Vec<Change>,
    /// Calls to outside tools, which no undo can take back.
    pub not_undoable: Vec<String>,
}

/// What came of a draft.
pub(crate) struct Report {
    pub text: String,
    pub count: usize,
    pub applied: bool,
}

/// Groups all plans of one request into one change, which is undone as one.
pub struct Transaction<'a> {
    request: String,
    approver: &'a dyn Approver,
    pub(crate) approve: Approve,
    pub(crate) dry_run: bool,
    pub(crate) trust_transfers: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    receipt: Receipt,
    unasked: usize,
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(request: &str, approver: &'a dyn Approver) -> Self {
        let request = Self::abridge(request);
        Self {
            request,
            approver,
            approve: Approve::Risky,
            dry_run: false,
            trust_transfers: true,
            state: Mutex::default(),
        }
    }

    /// A request as the journal keeps it.
    pub(crate) fn abridge(request: &str) -> String {
        units::clip(request.trim(), 500)
    }

    /// What has changed so far.
    pub fn receipt(&self) -> Receipt {
        self.state().receipt.clone()
    }

    /// Checks a draft, has it approved, and applies it. With `preview_only`, stops after the check.
    pub(crate) fn carry_out(
        &self,
        store: &Store,
        draft: Draft<'_>,
        preview_only: bool,
    ) -> Result<Report> {
        let access = draft.access;
        require_writable(access.workspace)?;
        let mut plan = draft.check()?;
        let (count, mut notes) = (plan.count(), std::mem::take(&mut plan.notes));
        if plan.is_empty() {
            let text = format!("Nothing to change. {}", notes.join("\n")).trim_end().into();
            return Ok(Report { text, count, applied: false });
        }
        if plan.rows().any(|row| matches!(row.verb, Verb::Delete | Verb::Replace)) {
            notes.push("Deleted files go to the trash; their space is freed only by `fileagent trash empty`.".into());
        }
        let describe = |tense| match (preview::summary(plan.rows(), tense), tense) {
            (summary, Tense::Future) if summary.is_empty() => {
                "merge folders that hold no files".into()
            }
            (summary, Tense::Past) if summary.is_empty() => {
                "merged folders that held no files".into()
            }
            (summary, _) => summary,
        };
        let (future, past) = (describe(Tense::Future), describe(Tense::Past));
        let mut proposal = Proposal {
            diff: plan.diff.as_deref(),
            notes,
            ..Proposal::of_rows(sentence(&future), plan.rows())
        };
        if preview_only || self.dry_run {
            return Ok(Report { text: previewed(&proposal), count, applied: false });
        }
        if !(self.approve == Approve::Risky
            && plan.is_slight(self.trust_transfers)
            && self.take_unasked())
        {
            self.ask(&proposal, access.job)?;
        }
        proposal.summary = sentence(&past);
        let diff = proposal.diff.take().map(abridged_diff);
        let mut text = vec![proposal.to_string()];
        drop(proposal);

        let extends = self.state().receipt.change.as_ref().map(|change| change.id);
        let outcome = Outcome::Made { extends, request: &self.request, summary: &past };
        let (change, notes) = store.change(access, &mut text, |turn, disk| {
            all_or_nothing(turn, disk, outcome, |run| plan.apply(run))
        })?;
        self.state().receipt.change = Some(change);
        text.extend(notes.into_iter().chain(diff));
        Ok(Report { text: text.join("\n"), count, applied: true })
    }

    /// Fails unless the person approves.
    pub(crate) fn ask(&self, proposal: &Proposal<'_>, job: &Job) -> Result<()> {
        let decision = self.approver.approve(proposal);
        job.restart_clock();
        job.check()?;
        if decision != Decision::Approved {
            // Otherwise a model could do piecemeal what it was just refused.
            self.state().unasked = MOST_UNASKED;
        }
        let refusal = match decision {
            Decision::Approved => return Ok(()),
            Decision::Declined => REFUSED,
            Decision::Unanswered => {
                "this needs approval and there is nobody to ask, so nothing was changed; --yes approves it"
            }
        };
        Err(Error::new(
            ErrorKind::Declined,
            format!("{refusal}. The plan was: {}", proposal.summary),
        ))
    }

    pub(super) fn request(&self) -> &str {
        &self.request
    }

    pub(super) fn record(&self, update: impl FnOnce(&mut Receipt)) {
        update(&mut self.state().receipt);
    }

    pub(crate) fn record_not_undoable(&self, call: String) {
        self.record(|receipt| receipt.not_undoable.push(call));
    }

    fn take_unasked(&self) -> bool {
        let mut state = self.state();
        state.unasked += 1;
        state.unasked <= MOST_UNASKED
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn previewed(proposal: &Proposal<'_>) -> String {
    format!("Preview only; nothing was changed. {proposal}")
}

/// Once a change is made, its reply needs only enough of the diff to show that it was the right one.
fn abridged_diff(diff: &str) -> String {
    const LINES: usize = 16;
    let rest = diff
        .lines()
        .count()
        .checked_sub(LINES + 1)
        .map(|rest| format!("… and {}", units::count(rest + 1, "more line")));
    diff.lines()
        .take(LINES)
        .map(|line| units::clip(line, 200))
        .chain(rest)
        .collect::<Vec<_>>()
        .join("\n")
}
