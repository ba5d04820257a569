//! The plans that the model may write, piece by piece, and what each costs.
//!
//! A plan reads `tool(name=value, name=value); tool(…)`. Its tools and names come from the schemas
//! and its values from the request and the folder, so whatever the model prefers is a valid call.
//! To the model's own log-probability are added a price for each word of the request that the plan
//! leaves out, and the votes of the nearest examples.

use std::rc::Rc;

use super::{
    mentions::{LIKELY, Thing},
    neighbours::{SEVERAL, Votes, feature},
    signature::{CANNOT, CHAT, Origin, Parameter, Signature},
    tree::{Node, join, name_of},
    values::{Meaning, Value, Values},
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

/// One call of a plan.
#[derive(Clone)]
pub struct Step<'a> {
    pub tool: &'a Signature,
    pub arguments: Vec<(&'a Parameter, Rc<Value>)>,
}

impl Step<'_> {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.arguments
            .iter()
            .find(|(parameter, _)| parameter.name == name)
            .map(|(_, value)| &**value)
    }

    pub fn is_filtered(&self) -> bool {
        self.arguments.iter().any(|(parameter, _)| parameter.is_filter())
    }

    /// Whether it takes a folder with all that is in it, or all the files in one.
    pub fn is_sweeping(&self) -> bool {
        self.is_on_folder()
            && self.arguments.iter().all(|(p, value)| !p.is_filter() || value.text() == "*")
    }

    pub fn is_on_folder(&self) -> bool {
        self.get("path").and_then(|path| path.node.as_ref()).is_some_and(|node| node.is_folder)
    }

    /// Whether it acts on each file under its path even with no filter.
    pub fn is_file_by_file(&self) -> bool {
        let templated = self.get("to").is_some_and(|to| to.text().contains('{'));
        self.is_on_folder() && (templated || self.get("old").is_some())
    }

    /// The entry that it brings into being, which later calls may use.
    pub fn made(&self) -> Option<Node> {
        let path = self.get("path")?.text();
        let (path, is_folder) = match (&self.tool.name[..], self.get("to").map(Value::text)) {
            ("make_directory", _) => (path.into(), true),
            ("write_file", _) => (path.into(), false),
            ("create_archive", to) => (to?.into(), false),
            (_, Some(to)) if to.contains('{') => return None,
            (tool, Some(to)) if self.is_filtered() || tool == "extract_archive" => {
                (to.trim_end_matches('/').into(), true)
            }
            (_, Some(to)) if to.ends_with('/') => (join(to, name_of(path)), self.is_on_folder()),
            (_, to) => (to?.into(), self.is_on_folder()),
        };
        Some(Node { path, is_folder })
    }

    fn claims(&self) -> Set {
        self.arguments.iter().fold(Set::NONE, |all, (_, value)| all | value.claims)
    }

    /// Whether more arguments could still make sense of it.
    fn is_coherent(&self) -> bool {
        if self.tool.origin != Origin::Familiar {
            return true;
        }
        let has = |name| self.get(name).is_some();
        let on_file = self.get("path").is_some() && !self.is_on_folder();
        let one_name =
            self.get("to").is_some_and(|to| !to.text().ends_with('/') && !to.text().contains('{'));
        let same = |a, b| self.get(a).zip(self.get(b)).is_some_and(|(a, b)| a.literal == b.literal);
        // Globs add up, so a type beside a name would widen what was meant to narrow.
        let mut globs =
            self.arguments.iter().filter(|(p, _)| p.name == "glob").map(|(_, v)| v.text());
        let first = globs.next();
        let mixed = globs.any(|glob| {
            first.is_some_and(|first| {
                first == "*" || glob == "*" || first.starts_with("*.") != glob.starts_with("*.")
            })
        });
        let faults = [
            self.is_filtered() && (on_file || one_name && self.tool.name != "create_archive"),
            has("to") && (has("old") || has("new")),
            has("tail") && (has("limit") || has("offset")),
            has("append") && self.get("content").is_some_and(|content| content.literal == "\"\""),
            same("left", "right")
                || same("old", "new")
                || same("older_than", "newer_than")
                || same("taken_before", "taken_after"),
            mixed,
        ];
        !faults.contains(&true)
    }

    fn is_complete(&self) -> bool {
        let has = |name: &str| self.get(name).is_some();
        let required = self.tool.parameters.iter().all(|p| !p.required || has(&p.name));
        if self.tool.origin != Origin::Familiar {
            return required;
        }
        let on_root = self.get("path").is_some_and(|path| path.text() == ".");
        let narrowed = self.is_filtered() || self.is_file_by_file();
        let faults = [
            has("old") != has("new"),
            self.tool.name == "move_file" && !has("to") && !has("old"),
            ["move_file", "copy_file", "delete_file"].contains(&&self.tool.name[..])
                && on_root
                && !narrowed,
        ];
        required && !faults.contains(&true)
    }
}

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
    tools: &'a [Signature],
    /// The only tool that a plan may call, if there is one.
    forced: Option<&'a str>,
    values: Values<'a>,
    /// On the whole request.
    votes: Votes,
    /// On each of its clauses, which a later step may be answering.
    clause_votes: Vec<Votes>,
    /// The features that the votes expect. They take the places after the words in a [`Set`].
    expected: Vec<String>,
    /// The price of leaving out each word, then each expected feature.
    debts: Vec<f32>,
    /// The words that ask for what a folder holds, rather than the folder.
    contents: Set,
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
        // "The folder and everything in it" is the folder.
        let words = &values.reading.words;
        let joined = words.among("and with its").shifted(1);
        let contents = words.among("everything contents files").without(joined);
        contents.members().for_each(|index| debts[index] = debts[index].max(LIKELY));
        let orders = tools
            .iter()
            .flat_map(|tool| &tool.parameters)
            .filter(|parameter| parameter.name == "sort");
        for parameter in orders {
            if let Shape::Enum(orders) = &parameter.shape {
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
        Self { tools, forced, values, votes, clause_votes, expected, debts, contents }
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
            Some(last) if tool.origin == Origin::Reply => {
                tool.name == CHAT && last.tool.name == "read_file"
            }
            _ => true,
        };
        let choice = |tool: &'a Signature| {
            let mut next = Draft { next: Next::Argument, paid_before: draft.paid, ..draft.clone() };
            next.steps.push(Step { tool, arguments: Vec::new() });
            // What the examples hold to be impossible may be just what a foreign tool is for.
            let stands_in =
                tool.origin == Origin::Foreign && self.votes.of(CANNOT) > self.votes.of(&tool.name);
            self.vote(&mut next, if stands_in { CANNOT } else { &tool.name }, TOOL_VOTE);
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
                if again || value.claims.meets(claimed) {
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
        let on_whole_folder = ["move_file", "copy_file", "delete_file"]
            .contains(&&step.tool.name[..])
            && step.is_on_folder()
            && !step.is_filtered()
            && !step.is_file_by_file();
        if !on_whole_folder {
            draft.paid |= self.contents;
        }
        let to_root = step.get("to").is_some_and(|to| to.text() == "./");
        let goes_deep =
            step.is_filtered() || step.is_file_by_file() || step.tool.name == "find_files";
        if !goes_deep || to_root || step.get("max_depth").or(step.get("group_by")).is_some() {
            draft.paid |= self.values.reading.words_of(|mention| mention.thing == Thing::Shallow);
        }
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
