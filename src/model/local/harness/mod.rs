//! Gets a small model from a request to the right calls.
//!
//! Code finds what the request mentions (`reading`) and the worked examples that resemble it
//! (`prompt`). From those and the tools' schemas comes a grammar of plans (`grammar`), among which
//! the model chooses (`search`). A doubtful change becomes a question (`verdict`), and the tools'
//! own replies are the answer, so that no number in it is the model's.

mod amounts;
mod calls;
mod clashes;
mod edits;
mod examples;
mod globs;
mod grammar;
mod limits;
mod mentions;
mod mood;
mod neighbours;
mod paths;
mod prompt;
mod reading;
mod search;
mod sense;
mod series;
mod signature;
mod step;
mod targets;
#[cfg(test)]
mod tests;
mod thought;
mod tree;
mod turn;
mod types;
mod values;
mod verdict;
mod words;

use self::{
    calls::Pending,
    examples::EVERYDAY,
    grammar::Draft,
    prompt::{Course, Primer},
    reading::Reading,
    signature::{CHAT, Origin},
    tree::Tree,
    turn::{Agenda, Done, Turn},
    words::Words,
};
use super::{engine::Role, runner::Runner};
use crate::{
    Error, Job, Unit,
    model::{Message, ModelError, Reply, Request, Signal},
    units::clip,
};

const ANSWER_TOKENS: usize = 400;
const ASSISTANT: &str = "You are fileagent, an assistant in a terminal. When asked to, you can list, \
    read, search, compare, write, edit, move, copy, delete and archive the files of one folder, \
    and undo any change. Right now you are only talking, and have changed nothing. Be brief.";
const AUTHOR: &str = "Write only the text that is asked for, with no remarks before or after it.";

type Listener<'a> = &'a mut dyn FnMut(Signal<'_>);

pub struct Harness {
    runner: Runner,
    course: Course,
    primer: Option<Primer>,
}

impl Harness {
    pub fn new(mut runner: Runner, job: &Job) -> Result<Self, ModelError> {
        Ok(Self { course: Course::new(&mut runner, job)?, runner, primer: None })
    }

    pub fn reply(
        &mut self,
        request: &Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Reply, ModelError> {
        let turn =
            Turn::last(request.messages).ok_or_else(|| Error::invalid("there is no request"))?;
        let mut reply = match turn.reply {
            Some(last) => self.go_on(&turn, last, request, listen)?,
            None if request.tools.is_empty() => self.talk(&turn, request.job, listen)?,
            None => self.begin(&turn, request, listen)?,
        };
        reply.usage = self.runner.take_usage();
        Ok(reply)
    }

    /// Answers a new request. A nod, or the answer to a question about a clash, needs no plan.
    fn begin(
        &mut self,
        turn: &Turn<'_>,
        request: &Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Reply, ModelError> {
        if request.forced_tool.is_some() || turn.words() != turn.request {
            return self.plan(turn, request, listen);
        }
        if let Some(("", choice)) = clashes::split(turn.request)
            && let Some(Turn { reply: Some(last), done, .. }) = Turn::last(turn.before)
            && done.iter().any(|done| done.clash().is_some())
        {
            let failed = done.into_iter().filter(|done| done.clash().is_some());
            let mut agenda =
                Agenda { later: failed.map(Pending::again).collect(), ..Agenda::default() };
            agenda.settle_clashes(choice, request.tools);
            return self.act(last.text.clone(), agenda, turn, request, listen);
        }
        match mood::reply(&Words::new(turn.request)) {
            Some(text) => Ok(answer(text.into(), listen)),
            None => self.plan(turn, request, listen),
        }
    }

    /// Has the model choose the calls for a request.
    fn plan(
        &mut self,
        turn: &Turn<'_>,
        request: &Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Reply, ModelError> {
        let (job, runner) = (request.job, &mut self.runner);
        let primer = match self.primer.take().filter(|primer| primer.specs == request.tools) {
            Some(primer) => primer,
            None => Primer::new(request.tools, &self.course, runner, job)?,
        };
        let primer = &*self.primer.insert(primer);
        runner.recall(&primer.fixed, job)?;

        let tree = request.workspace.map_or(Ok(Tree::default()), |root| Tree::scan(root, job))?;
        let earlier = turn.antecedents(&tree, request.tools);
        let on_clash = clashes::split(turn.words()).filter(|(rest, _)| !rest.is_empty());
        let settled = turn.unsettled().map(|asked| format!("{asked}, {}", turn.words()));
        let mut reading = Reading::new(
            on_clash.map_or(turn.words(), |(rest, _)| rest),
            &tree,
            &EVERYDAY,
            &earlier,
        );
        if let Some(settled) = settled.as_ref().filter(|_| reading.only_names()) {
            reading = Reading::new(settled, &tree, &EVERYDAY, &earlier);
        }
        job.begin("Thinking", None, Unit::Items);
        let (text, grammar) = primer.pose(&reading, request.forced_tool, runner, job)?;
        let prompt = [&primer.fixed[..], &runner.vocabulary.encode(&text)?].concat();
        let start = runner.session.read(&prompt, job)?;
        let findings =
            search::search(&grammar, &mut runner.session, &runner.vocabulary, &start, job)?;
        let plans: Vec<_> =
            findings.iter().map(|finding| (&*finding.plan, finding.score)).collect();
        if let Some(text) = verdict::objection(&plans, &grammar, &reading) {
            return Ok(answer(text, listen));
        }
        let calls = |plan: &Draft<'_>| plan.steps.iter().map(Pending::new).collect::<Vec<_>>();
        let best = &findings[0];
        if best.plan.steps[0].tool.origin == Origin::Reply {
            return self.talk(turn, job, listen);
        }
        let fallback = verdict::fallback(&plans).map(calls).unwrap_or_default();
        let mut agenda = Agenda { later: calls(&best.plan), fallback };
        if let Some((_, choice)) = on_clash {
            agenda.settle_clashes(choice, request.tools);
        }
        if let Some(finder) = turn.previous_call().filter(|_| reading.points_back()) {
            match agenda.later[0].within(&finder) {
                Some(narrowed) => agenda.later[0] = narrowed,
                None if best.plan.changes() => return Ok(answer(verdict::UNCLEAR.into(), listen)),
                None => {}
            }
        }
        let thought = match verdict::omission(&best.plan, &grammar, &reading) {
            // The model would say that it does all that was asked.
            Some(warning) => {
                listen(Signal::Warning(&warning));
                String::new()
            }
            None => thought::write(best, &reading, &agenda, runner, job)?,
        };
        self.act(thought, agenda, turn, request, listen)
    }

    /// Goes on from the observations of the `last` reply.
    fn go_on(
        &mut self,
        turn: &Turn<'_>,
        last: &Reply,
        request: &Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Reply, ModelError> {
        let Agenda { later, fallback } = Agenda::of(last);
        let failed = turn.done.iter().any(|done| !done.ok);
        let later = if failed { fallback } else { later };
        match later.first() {
            Some(next) if next.tool == CHAT => self.talk(turn, request.job, listen),
            Some(_) if !request.tools.is_empty() => self.act(
                last.text.clone(),
                Agenda { later, fallback: Vec::new() },
                turn,
                request,
                listen,
            ),
            _ => Ok(answer(report(turn), listen)),
        }
    }

    /// Makes the agenda's calls up to the first that must wait for an observation.
    fn act(
        &mut self,
        thought: String,
        mut agenda: Agenda,
        turn: &Turn<'_>,
        request: &Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Reply, ModelError> {
        let tree = Tree { nodes: Vec::new(), workspace: request.workspace };
        let waits = agenda.later.iter().skip(1).position(|call| call.on_found || call.tool == CHAT);
        let mut calls = Vec::new();
        for mut call in agenda.later.drain(..waits.map_or(agenda.later.len(), |at| at + 1)) {
            if let Some(keys) = call.to_compose.take() {
                let turns =
                    [(Role::System, AUTHOR), (Role::User, turn.request), (Role::Assistant, "")];
                let text = self.runner.write(&turns, ANSWER_TOKENS, request.job, &mut |_| {})?;
                *call.at(&keys) = unfenced(&text).into();
            }
            if call.on_found {
                let previous = turn.previous_call();
                let finder = turn.done.last().or(previous.as_ref());
                calls.extend(finder.into_iter().flat_map(|finder| call.on(finder, &tree)));
            } else {
                calls.push(call);
            }
        }
        if calls.is_empty() {
            return Ok(answer("No files were found, so there is nothing to do.".into(), listen));
        }
        let calls = calls.into_iter().map(|call| call.finish(turn.words(), &tree)).collect();
        Ok(Reply { calls, echo: agenda.to_echo(), ..answer(thought, listen) })
    }

    /// Replies in the model's own words, from the turn before and whatever this one has read.
    fn talk(
        &mut self,
        turn: &Turn<'_>,
        job: &Job,
        listen: Listener<'_>,
    ) -> Result<Reply, ModelError> {
        /// Characters of a file, or of an earlier message, that the model is given.
        const MOST_READ: usize = 6000;

        let mut turns = vec![(Role::System, ASSISTANT.to_owned())];
        if let (Some(previous), Some(Message::Assistant(reply))) =
            (Turn::last(turn.before), turn.before.last())
        {
            turns.push((Role::User, clip(previous.request, MOST_READ / 4)));
            turns.push((Role::Assistant, clip(&reply.text, MOST_READ / 4)));
        }
        let question = format!("{}\n\n{}", clip(&report(turn), MOST_READ), turn.request);
        turns.extend([(Role::User, question.trim().to_owned()), (Role::Assistant, String::new())]);
        let turns: Vec<_> = turns.iter().map(|(role, text)| (*role, &text[..])).collect();
        let text = self
            .runner
            .write(&turns, ANSWER_TOKENS, job, &mut |more| listen(Signal::Text(more)))?;
        Ok(Reply { text, ..Reply::default() })
    }
}

fn answer(text: String, listen: Listener<'_>) -> Reply {
    listen(Signal::Text(&text));
    Reply { text, ..Reply::default() }
}

/// The tools' replies, less an error that a second try made good.
fn report(turn: &Turn<'_>) -> String {
    let retried = turn.reply.is_some_and(|last| last.calls.len() == 1)
        && matches!(&turn.done[..], [first, second] if !first.ok && second.ok);
    let replies = turn.done.iter().skip(usize::from(retried)).map(Done::for_a_person);
    replies.collect::<Vec<_>>().join("\n")
}

/// The code, where the model has wrapped its text in a Markdown fence.
fn unfenced(text: &str) -> String {
    let code = text.split("```").nth(1).and_then(|block| Some(block.split_once('\n')?.1));
    format!("{}\n", code.unwrap_or(text).trim_end())
}
