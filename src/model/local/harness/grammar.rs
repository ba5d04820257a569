//! The plans that the model may write, piece by piece, and what each costs.
//!
//! A plan reads `tool(name=value, name=value); tool(…)`. Its tools and names come from the schemas
//! and its values from the request and the folder, so whatever the model prefers is a valid call.
//! To the model's own log-probability are added a price for each word of the request that the plan
//! leaves out, and the votes of the nearest examples.

use super::{
    mentions::{LIKELY, POSSIBLE, Thing},
    mood,
    neighbours::{SEVERAL, Votes, feature},
    signature::{CHAT, COPIES, Origin, Signature},
    step::Step,
    values::{Meaning, Values},
    words::{MOST_WORDS, Set},
};
use crate::model::Shape;

const MOST_STEPS: usize = 4;
/// The vote above which leaving a feature out has a price, and below which putting it in has.
const EVEN_VOTE: f32 = 0.35;
/// What a whole vote is worth, for a tool and for an argument.
const TOOL_VOTE: f32 = 9.0;
const ARGUMENT_VOTE: f32 = 6.0;
/// A reply without a tool uses no words, and pays no more than this for that.
const WORDLESS: f32 = 4.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Next {
    #[default]
    Tool,
    Argument,
    Nothing,
}

/// A plan, or the start of one.
#[derive(Clone, Default)]
pub struct Draft<'a> {
    pub steps: Vec<Step<'a>>,
    next: Next,
    /// The words and votes that it accounts for.
    paid: Set,
    /// The words that it had accounted for before its last step.
    paid_before: Set,
    pub cost: f32,
}

impl Draft<'_> {
    pub fn is_finished(&self) -> bool {
        self.next == Next::Nothing
    }

    pub fn changes(&self) -> bool {
        self.steps.iter().any(|step| step.tool.changes)
    }
}

pub struct Grammar<'a> {
    pub tools: &'a [Signature],
    /// The only tool that a plan may call, if there is one.
    forced: Option<&'a str>,
    /// Whether the request is a question, which no change to files answers.
    only_asks: bool,
    values: Values<'a>,
    /// On the whole request.
    votes: Votes,
    /// On each of its clauses, which a later step may be answering.
    clause_votes: Vec<Votes>,
    /// The features that the votes expect. They take the places after the words in a [`Set`].
    expected: Vec<String>,
    /// The price of leaving out each word, then each expected feature.
    debts: Vec<f32>,
}

impl<'a> Grammar<'a> {
    pub fn new(
        tools: &'a [Signature],
        forced: Option<&'a str>,
        values: Values<'a>,
        votes: Votes,
        clause_votes: Vec<Votes>,
    ) -> Self {
        let mut debts = values.reading.weights();
        debts.resize(MOST_WORDS, 0.0);
        let words = &values.reading.words;
        for index in tools.iter().flat_map(|tool| tool.named_by(values.reading).members()) {
            debts[index] = debts[index].max(POSSIBLE);
        }
        for parameter in tools.iter().flat_map(|tool| &tool.parameters) {
            if let (Shape::Enum(orders), "sort") = (&parameter.shape, &parameter.name[..]) {
                let named = words.among(&orders.join(" ")).without(words.among("name"));
                named.members().for_each(|index| debts[index] = debts[index].max(LIKELY));
            }
        }
        let expected = votes.0.keys().filter(|feature| votes.of(feature) > EVEN_VOTE);
        let expected: Vec<_> = expected.take(Set::CAPACITY - MOST_WORDS).cloned().collect();
        for feature in &expected {
            let worth = if tools.iter().any(|tool| tool.name == *feature) {
                TOOL_VOTE
            } else {
                ARGUMENT_VOTE
            };
            debts.push(worth * (votes.of(feature) - EVEN_VOTE));
        }
        let only_asks = forced.is_none() && mood::only_asks(words);
        Self { tools, forced, only_asks, values, votes, clause_votes, expected, debts }
    }

    /// The price of all that `draft` has not accounted for.
    pub fn owed(&self, draft: &Draft<'_>) -> f32 {
        let unpaid = Set::of(0..self.debts.len()).without(draft.paid);
        let sum = |set: Set| set.members().map(|index| self.debts[index]).sum::<f32>();
        let votes = unpaid.without(Set::of(0..MOST_WORDS));
        let wordless = draft.steps.first().is_some_and(|step| step.tool.origin == Origin::Reply);
        sum(votes) + sum(unpaid.without(votes)).min(if wordless { WORDLESS } else { f32::MAX })
    }

    /// The words of the request that `draft` leaves out.
    pub fn left_out(&self, draft: &Draft<'_>) -> Set {
        Set::of(0..self.values.reading.words.all.len()).without(draft.paid)
    }

    /// Each text that may follow `draft`, with the draft that it makes.
    pub fn choices(&self, draft: &Draft<'a>) -> Vec<(String, Draft<'a>)> {
        match (draft.next, draft.steps.last()) {
            (Next::Tool, _) => self.tools(draft),
            (Next::Argument, Some(step)) => self.arguments(draft, step),
            _ => Vec::new(),
        }
    }

    fn tools(&self, draft: &Draft<'a>) -> Vec<(String, Draft<'a>)> {
        let allowed = |tool: &&Signature| match draft.steps.last() {
            _ if self.forced.is_some_and(|forced| forced != tool.name) => false,
            _ if self.only_asks && tool.changes && tool.origin == Origin::Familiar => false,
            Some(last) if tool.origin == Origin::Reply => {
                tool.name == CHAT && last.tool.name == "read_file"
            }
            _ => true,
        };
        let choice = |tool: &'a Signature| {
            let mut next = Draft { next: Next::Argument, paid_before: draft.paid, ..draft.clone() };
            next.steps.push(Step { tool, arguments: Vec::new(), contents: None, shallow: false });
            self.vote(&mut next, &tool.name, TOOL_VOTE);
            if next.steps.len() == 2 {
                self.vote(&mut next, SEVERAL, ARGUMENT_VOTE);
            }
            (format!(" {}", tool.name), next)
        };
        self.tools.iter().filter(allowed).map(choice).collect()
    }

    fn arguments(&self, draft: &Draft<'a>, step: &Step<'a>) -> Vec<(String, Draft<'a>)> {
        let (tool, claimed, mut choices) = (step.tool, step.claims(), Vec::new());
        let opening = if step.arguments.is_empty() { "(" } else { " " };
        if step.arguments.is_empty() {
            self.close("(", draft, &mut choices);
        }
        let leads = step.arguments.is_empty() && tool.origin == Origin::Familiar;
        let open = tool.parameters.iter().take(if leads { 1 } else { usize::MAX });
        for parameter in open.filter(|p| p.repeats || step.get(&p.name).is_none()) {
            for value in self.values.offer(tool, parameter, &draft.steps) {
                let again = step
                    .arguments
                    .iter()
                    .any(|(p, v)| *p == parameter && v.literal == value.literal);
                let forbidden = tool.origin == Origin::Familiar
                    && self.values.reading.limits.forbid(&tool.name, &parameter.name, &value);
                if again || forbidden || value.claims.meets(claimed) {
                    continue;
                }
                let mut next = draft.clone();
                next.paid |=
                    value.claims | value.extra | self.values.reading.describing(value.text());
                // Words that an earlier call used are seldom meant twice, unless they name an entry.
                let reused = value.claims.meets(draft.paid_before)
                    && value.node.is_none()
                    && parameter.name != "to";
                next.cost += value.cost + if reused { 3.0 } else { 0.0 };
                if let Some(feature) = feature(&parameter.name, &value.literal)
                    .filter(|_| tool.origin == Origin::Familiar)
                {
                    self.vote(&mut next, &feature, ARGUMENT_VOTE);
                }
                let text = format!("{opening}{}={}", parameter.name, value.literal);
                let last = next.steps.len() - 1;
                next.steps[last].arguments.push((parameter, value.into()));
                if next.steps[last].is_coherent() {
                    self.close(&text, &next, &mut choices);
                    if next.steps[last].arguments.len()
                        < tool.parameters.len() + usize::from(parameter.repeats)
                    {
                        choices.push((text + ",", next));
                    }
                }
            }
        }
        choices
    }

    /// Adds the ways to end the last call after `text`, if it may end.
    fn close(&self, text: &str, draft: &Draft<'a>, choices: &mut Vec<(String, Draft<'a>)>) {
        let Some((step, earlier)) = draft.steps.split_last() else { return };
        // A further call must answer some further part of the request.
        let fresh = step.claims().without(draft.paid_before);
        let follows = step.arguments.iter().any(|(_, value)| value.meaning == Meaning::Found);
        let sets = |other: &Step<'_>| {
            step.arguments.iter().all(|(parameter, _)| other.get(&parameter.name).is_some())
        };
        let differs = !earlier
            .iter()
            .any(|other| other.tool == step.tool && (step.tool.changes || sets(other)));
        if !step.is_complete() || fresh.is_empty() && !follows && !differs {
            return;
        }
        let mut draft = draft.clone();
        let reading = self.values.reading;
        draft.steps[earlier.len()].contents = step.contents_asked_for(&reading.words);
        draft.paid |= step.tool.named_by(reading);
        if step.get("duplicate").is_some() || !step.tool.changes {
            draft.paid |= reading.words.among(COPIES);
        }
        if step.undoes() {
            draft.paid |= reading.words_of(|mention| mention.thing == Thing::Changed);
        }
        match step.get("path").and_then(|path| path.node.as_ref()) {
            // Acting on one file spares every other.
            Some(node) if !node.is_folder => {
                draft.paid |= reading.words_of(|mention| {
                    mention.thing == Thing::File && mention.words.meets(reading.limits.spared())
                });
            }
            // The call will be narrowed to what was found.
            Some(node) if node.path == "." && earlier.is_empty() && step.picks() => {
                draft.paid |= reading.words_of(|mention| mention.thing == Thing::Found);
            }
            _ => {}
        }
        let replaces = step.tool.name == "write_file" && step.get("append").is_none();
        if replaces && step.get("path").is_some_and(|path| reading.tree.get(path.text()).is_some())
        {
            draft.cost += 1.0;
        }
        let shallow = reading.words_of(|mention| mention.thing == Thing::Shallow);
        draft.steps[earlier.len()].shallow = !shallow.is_empty()
            || step.lays_out_the_root() && reading.words.among("recursively nested").is_empty();
        draft.paid |= shallow;
        choices.push((format!("{text})\n"), Draft { next: Next::Nothing, ..draft.clone() }));
        if step.tool.origin != Origin::Reply
            && draft.steps.len() < MOST_STEPS
            && self.forced.is_none()
        {
            choices.push((format!("{text});"), Draft { next: Next::Tool, ..draft }));
        }
    }

    fn vote(&self, draft: &mut Draft<'_>, feature: &str, worth: f32) {
        if let Some(index) = self.expected.iter().position(|expected| expected == feature) {
            draft.paid |= Set::of([MOST_WORDS + index]);
        }
        let clauses = self.clause_votes.iter().map(|votes| votes.of(feature));
        let discount = if draft.steps.len() > 1 { 1.0 } else { 0.5 };
        let support = self.votes.of(feature).max(discount * clauses.fold(0.0, f32::max));
        draft.cost += worth * (EVEN_VOTE - support).max(0.0);
    }
}
