//! Finds the plans that the model likes best among those that the grammar allows.
//!
//! The search is best first, several branches a round. The model is consulted only where the
//! choices part ways; the tokens between two such places are read in one go.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use super::grammar::{Draft, Grammar};
use crate::{
    Job, Result,
    model::{
        ModelError,
        local::engine::{Odds, Session, Slot, Token, Vocabulary},
    },
};

/// What the model's log-probabilities are scaled by. Small models are too sure of themselves.
const TRUST: f32 = 0.75;
/// Branches followed in one round.
const WIDTH: usize = 6;
/// A branch this far behind a round's best waits for a later round.
const REACH: f32 = 5.0;
/// A plan this close to the best is worth knowing of.
const MARGIN: f32 = 1.5;
/// Rounds spent on bettering the best plan so far.
const PATIENCE: usize = 8;
const MOST_ROUNDS: usize = 120;
/// The share of what an unfinished plan owes that it is expected never to pay.
const DOUBT: f32 = 0.4;

/// A finished plan.
pub struct Finding<'a> {
    pub plan: Rc<Draft<'a>>,
    pub score: f32,
    /// Its last token.
    pub end: Slot,
}

/// One of the grammar's choices, partly written.
#[derive(Clone)]
struct Choice<'a> {
    tokens: Rc<[Token]>,
    written: usize,
    draft: Rc<Draft<'a>>,
    owed: f32,
}

impl Choice<'_> {
    fn next(&self) -> Option<Token> {
        self.tokens.get(self.written).copied()
    }

    fn price(&self, doubt: f32) -> f32 {
        self.draft.cost + self.owed * if self.draft.is_finished() { 1.0 } else { doubt }
    }
}

/// A token that is yet to be read, and the choices that go on with it.
struct Branch<'a> {
    after: Slot,
    token: Token,
    /// Of the text up to and including the token.
    likelihood: f32,
    /// What it is likely to score, and the most that it can.
    promise: f32,
    ceiling: f32,
    choices: Vec<Choice<'a>>,
}

struct Search<'a, 'g> {
    grammar: &'g Grammar<'a>,
    vocabulary: &'g Vocabulary,
    spellings: HashMap<String, Rc<[Token]>>,
    waiting: Vec<Branch<'a>>,
}

/// The best plans that can follow the session's prompt, the best first.
pub fn search<'a>(
    grammar: &Grammar<'a>,
    session: &mut Session,
    vocabulary: &Vocabulary,
    start: &Odds,
    job: &Job,
) -> Result<Vec<Finding<'a>>, ModelError> {
    let mut search = Search { grammar, vocabulary, spellings: HashMap::new(), waiting: Vec::new() };
    let first = search.choices_after(&Draft::default())?;
    search.fork(start, 0.0, first);
    let (mut findings, mut best, mut deadline) = (Vec::new(), f32::MIN, MOST_ROUNDS);
    for round in 0..MOST_ROUNDS {
        job.check()?;
        let mut branches = search.take_best(best - MARGIN);
        // A short, poor plan must not cut off a long one that promises far more.
        if branches.first().is_none_or(|next| round > deadline && next.promise < best + REACH) {
            break;
        }
        let runs =
            branches.iter_mut().map(|branch| search.run(branch)).collect::<Result<Vec<_>>>()?;
        let starts = branches.iter().zip(&runs).map(|(branch, run)| (branch.after, &run[..]));
        let mut all_odds = session.branch(&starts.collect::<Vec<_>>())?.into_iter();
        for (branch, run) in branches.into_iter().zip(runs) {
            let odds: Vec<_> = all_odds.by_ref().take(run.len()).collect();
            let forced: f32 =
                odds.iter().zip(&run[1..]).map(|(odds, token)| TRUST * odds.of(*token)).sum();
            let (likelihood, last) = (branch.likelihood + forced, &odds[run.len() - 1]);
            let finished = branch.choices.iter().filter(|choice| choice.next().is_none());
            if let Some(choice) = finished.min_by(|a, b| a.price(1.0).total_cmp(&b.price(1.0))) {
                let score = likelihood - choice.price(1.0);
                if score > best {
                    (best, deadline) = (score, round + PATIENCE);
                }
                findings.push(Finding { plan: choice.draft.clone(), score, end: last.after });
            }
            search.fork(last, likelihood, branch.choices);
        }
    }
    findings.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(findings)
}

impl<'a> Search<'a, '_> {
    fn choices_after(&mut self, draft: &Draft<'a>) -> Result<Vec<Choice<'a>>> {
        /// A long value is judged by this many of its first bytes, and by its end.
        const LONGEST: usize = 240;

        let choice = |(mut text, draft): (String, Draft<'a>)| {
            if text.len() > LONGEST {
                text.drain(
                    text.floor_char_boundary(LONGEST - 3)..text.floor_char_boundary(text.len() - 3),
                );
            }
            let tokens = match self.spellings.get(&text) {
                Some(tokens) => tokens.clone(),
                None => {
                    let tokens = self.vocabulary.encode(&text)?.into();
                    self.spellings.entry(text).or_insert(tokens).clone()
                }
            };
            Ok(Choice { tokens, written: 0, owed: self.grammar.owed(&draft), draft: draft.into() })
        };
        self.grammar.choices(draft).into_iter().map(choice).collect()
    }

    /// Adds a branch for each token that some of `choices` go on with.
    fn fork(&mut self, odds: &Odds, likelihood: f32, choices: Vec<Choice<'a>>) {
        let mut by_token: BTreeMap<Token, Vec<Choice<'a>>> = BTreeMap::new();
        for choice in choices {
            if let Some(token) = choice.next() {
                by_token.entry(token).or_default().push(choice);
            }
        }
        self.waiting.extend(by_token.into_iter().map(|(token, choices)| {
            let likelihood = likelihood + TRUST * odds.of(token);
            let best = |doubt| {
                likelihood - choices.iter().map(|c| c.price(doubt)).fold(f32::MAX, f32::min)
            };
            Branch {
                after: odds.after,
                token,
                likelihood,
                promise: best(DOUBT),
                ceiling: best(0.0),
                choices,
            }
        }));
    }

    fn take_best(&mut self, floor: f32) -> Vec<Branch<'a>> {
        self.waiting.retain(|branch| branch.ceiling > floor);
        self.waiting.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        self.waiting.truncate(200);
        let near = |branch: &&Branch<'_>| branch.promise >= self.waiting[0].promise - REACH;
        let count = self.waiting.iter().take(WIDTH).take_while(near).count();
        self.waiting.drain(..count).collect()
    }

    /// Writes the branch's token, and all that its choices then agree on.
    fn run(&mut self, branch: &mut Branch<'a>) -> Result<Vec<Token>> {
        let mut run = vec![branch.token];
        loop {
            branch.choices.iter_mut().for_each(|choice| choice.written += 1);
            let ended =
                |choice: &mut Choice<'_>| choice.next().is_none() && !choice.draft.is_finished();
            let ended: Vec<_> = branch.choices.extract_if(.., ended).collect();
            // Choices that read the same differ only in which words they are taken to stand for.
            if let Some(best) =
                ended.iter().min_by(|a, b| a.price(DOUBT).total_cmp(&b.price(DOUBT)))
            {
                branch.choices.extend(self.choices_after(&best.draft)?);
            }
            match branch.choices.first().and_then(Choice::next) {
                Some(token) if branch.choices.iter().all(|c| c.next() == Some(token)) => {
                    run.push(token)
                }
                _ => return Ok(run),
            }
        }
    }
}
