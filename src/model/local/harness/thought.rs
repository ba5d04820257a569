//! The model's own sentence about the plan that it has chosen.

use super::{
    reading::Reading,
    search::Finding,
    signature::Origin,
    turn::Agenda,
    words::{extension, stems},
};
use crate::{
    Job,
    model::{ModelError, local::runner::Runner},
};

const MOST_TOKENS: usize = 32;

pub fn write(
    chosen: &Finding<'_>,
    reading: &Reading<'_>,
    agenda: &Agenda,
    runner: &mut Runner,
    job: &Job,
) -> Result<String, ModelError> {
    // Left to itself, the model announces what the request hopes for, not what the calls do.
    let looks =
        chosen.plan.steps.iter().all(|s| s.tool.origin == Origin::Familiar && !s.tool.changes);
    let opening = if looks { "I will look" } else { "I will" };
    let rest = runner.finish_line(chosen.end, &format!("Thought: {opening}"), MOST_TOKENS, job)?;
    Ok(fit_to_show(&format!("{opening}{rest}"), reading, agenda))
}

/// The sentence, or nothing if it names what neither the request nor the
/// plan does. It has then recited one of the examples.
pub fn fit_to_show(thought: &str, reading: &Reading<'_>, agenda: &Agenda) -> String {
    let calls: String = agenda.later.iter().map(|call| call.arguments.to_string()).collect();
    let known = [stems(reading.words.text), stems(&calls)].concat();
    let names = thought.split(' ').filter(|word| {
        let mut letters = word.chars();
        letters.next().is_some_and(char::is_uppercase)
            && letters.next().is_some_and(char::is_lowercase)
            || extension(word.trim_end_matches(['.', ','])).is_some()
    });
    match thought.trim_end() {
        _ if !names.flat_map(stems).all(|stem| known.contains(&stem)) => String::new(),
        whole if whole.ends_with(['.', '"', '。']) => whole.into(),
        start => format!("{start}…"),
    }
}
