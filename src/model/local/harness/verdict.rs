//! Decides whether the best plan is sure enough to act on. A change is never a guess.

use super::{
    grammar::{Draft, Grammar},
    limits,
    reading::Reading,
    signature::{ASK, CANNOT, Origin},
};

/// A change must be this far ahead of a rival that would do something else.
const LEAD: f32 = 0.3;
/// A change that scores less than this fits the request too badly.
const LOWEST: f32 = -12.0;

pub const UNCLEAR: &str = "I'm not sure what you want done, so I changed nothing. Which files do you \
    mean, and what should happen to them?";
pub const AMBIGUOUS: &str = "That fits more than one, so I changed nothing. Which do you mean:";
const READ_ONLY: &str = "I can't do that: here I can only look at files, not change them.";
const NOT_LATEST: &str = "I can take back only the latest change, and that may not be the one you \
    mean. `fileagent undo ID` takes back any that `fileagent history` lists, and `fileagent trash \
    restore PATH` brings back one file.";
const BEYOND: &str = "I can't do that: none of the tools that I have here does it.";

/// What to say instead of carrying out the first of the scored `plans`, if anything.
pub fn objection(
    plans: &[(&Draft<'_>, f32)],
    grammar: &Grammar<'_>,
    reading: &Reading<'_>,
) -> Option<String> {
    let Some(&(best, score)) = plans.first() else { return Some(UNCLEAR.into()) };
    let opens_with = |name| {
        best.steps
            .first()
            .is_some_and(|step| step.tool.origin == Origin::Reply && step.tool.name == name)
    };
    if opens_with(CANNOT) && !grammar.tools.iter().any(|tool| tool.changes) {
        return Some(READ_ONLY.into());
    }
    if !best.changes() {
        return [(ASK, UNCLEAR), (CANNOT, BEYOND)]
            .into_iter()
            .find(|(name, _)| opens_with(*name))
            .map(|(_, text)| text.into());
    }
    let changing: Vec<_> = best.steps.iter().filter(|step| step.tool.changes).collect();
    if let Some((_, value)) =
        changing.iter().flat_map(|step| &step.arguments).find(|(_, value)| value.ambiguous)
    {
        let rivals = reading
            .mentions
            .iter()
            .filter(|m| m.is_entry() && m.ambiguous && value.claims.meets(m.words));
        let rivals: Vec<_> = rivals.map(|mention| &mention.value[..]).collect();
        return Some(format!("{AMBIGUOUS} {}?", rivals.join(", or ")));
    }
    if let Some(words) = limits::unheeded(&changing, grammar.left_out(best), reading) {
        if changing.iter().any(|step| step.undoes()) {
            return Some(NOT_LATEST.into());
        }
        let words: Vec<_> = words.members().map(|index| reading.words.typed(index)).collect();
        return Some(format!(
            "I could not work out what to do with \"{}\", so I changed nothing. Can you say it another way, or one step at a time?",
            words.join(" ")
        ));
    }
    let contested =
        plans.iter().any(|(rival, close)| *close > score - LEAD && effect(rival) != effect(best));
    (contested || score < LOWEST).then(|| UNCLEAR.into())
}

/// The plan to try should the first of `plans` fail, where neither changes anything.
pub fn fallback<'p, 'a>(plans: &[(&'p Draft<'a>, f32)]) -> Option<&'p Draft<'a>> {
    // A missing path is for the person to mend; any other fault may be a poor choice of tool.
    let tool_of = |plan: &Draft<'a>| match &plan.steps[..] {
        [only] if !only.tool.changes => only.get("path")?.node.as_ref().map(|_| only.tool),
        _ => None,
    };
    let &(best, score) = plans.first()?;
    let tried = tool_of(best)?;
    let mut near = plans.iter().filter(|(_, close)| *close > score - 3.0).map(|(plan, _)| *plan);
    near.find(|plan| tool_of(plan).is_some_and(|tool| tool != tried))
}

/// A warning, if `plan` does nothing about something that the request lists: "this and the other".
pub fn omission(plan: &Draft<'_>, grammar: &Grammar<'_>, reading: &Reading<'_>) -> Option<String> {
    let (left_out, articles) = (grammar.left_out(plan), reading.words.among("the my all any"));
    let omitted = reading.words.clauses().into_iter().skip(1).find(|clause| {
        left_out.holds(clause.words) && clause.words.members().take(1).all(|at| articles.has(at))
    });
    let omitted = omitted.filter(|_| plan.changes())?.text;
    Some(format!("I could not work out what \"{omitted}\" means, so that is left out."))
}

/// Which tools change which paths.
fn effect<'a>(plan: &'a Draft<'_>) -> Vec<(&'a str, Option<&'a str>)> {
    let changing =
        plan.steps.iter().filter(|step| step.tool.changes && step.tool.name != "make_directory");
    // With a filter, different folders often come to the same files.
    changing
        .map(|step| {
            (
                &step.tool.name[..],
                step.get("path").filter(|_| !step.is_filtered()).map(|path| path.text()),
            )
        })
        .collect()
}
