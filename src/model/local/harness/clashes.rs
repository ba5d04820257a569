//! What is to happen where a name is taken. People say so in a closing phrase, or when asked.

use super::words::{Set, Words};

/// The argument that the tools take for it.
pub const ARGUMENT: &str = "on_conflict";

const REPLACE: &str = "overwrite overwriting replace replacing";
const SKIP: &str = "skip skipping";
const KEEP: &str = "keep keeping";
const NOT: &str = "don't dont not never without";
const JOINTS: &str = "and but if when without overwriting replacing skipping keeping";
const OTHERS: &str = "both ok okay yes just then please do it it's them they those that the a any \
    anything whatever what's one ones file files name names copy copies version versions existing \
    exist exists already there is are same of on in case clash clashes conflict conflicts collide \
    taken needed necessary";

/// The request without its closing phrase about clashes, and what that phrase chooses.
pub fn split(request: &str) -> Option<(&str, &'static str)> {
    let words = Words::new(request);
    let known = words.among(&[REPLACE, SKIP, KEEP, NOT, JOINTS, OTHERS].join(" "));
    let known = known.without(words.among("copy") & Set::of([0]));
    let tail = (0..words.all.len()).rev().take_while(|&index| known.has(index));
    let starts = words.among(JOINTS) | words.after_pauses() | Set::of([0]);
    let first = tail.filter(|&index| starts.has(index)).last()?;
    let says = |set: Set| set.meets(Set::of(first..words.all.len()));
    let choices = [
        (words.among(KEEP) & words.among("both").shifted(-1), "rename"),
        (words.among(SKIP), "skip"),
        (words.among(REPLACE), "replace"),
    ];
    let (_, choice) = choices.into_iter().find(|(cue, _)| says(*cue))?;
    let rest = request[..words.all[first].range.start].trim_end_matches([' ', ',', ';', '(']);
    Some((rest, if choice != "skip" && says(words.among(NOT)) { "fail" } else { choice }))
}

/// A tool's error about a clash, with its hint for a model turned into a question.
pub fn question(error: &str) -> Option<String> {
    let (clash, _) = error[..error.rfind(ARGUMENT)?].rsplit_once("; ")?;
    Some(format!("{clash}, so I changed nothing. Say \"keep both\", \"skip\" or \"replace\"."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_closing_phrase_about_clashes_is_taken_as_one() {
        let cases = [
            ("move a to Keep, keeping both if the names clash", Some(("move a to Keep", "rename"))),
            ("copy it there and overwrite the existing one", Some(("copy it there", "replace"))),
            ("copy a to b, but don't overwrite anything", Some(("copy a to b", "fail"))),
            ("copy a to b (skip any that already exist)", Some(("copy a to b", "skip"))),
            ("ok keep both then", Some(("", "rename"))),
            ("copy a to b, skipping the pdfs", None),
            ("overwrite a.txt with idle", None),
            ("add \"keep both\"", None),
        ];
        for (request, expected) in cases {
            assert_eq!(split(request), expected, "{request}");
        }
    }
}
