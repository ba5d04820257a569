//! Tells an order from what only resembles one: a question about a change, a ban, or a nod.

use super::words::{Set, Words};

const THANKS: &str = "thanks thank thx ty cheers 谢";
const NODS: &str = "y n yes yeah yep no nope ok okay k sure fine right alright good great nice cool \
    perfect lovely done bye goodbye stop cancel you a lot very much many so that's all it go ahead \
    please 好 的 是 嗯 不 用 了";

/// Words that open a question wherever they lead a clause.
const ASKING: &str = "what what's whats which who who's whose how why where's should did does is \
    are was were has";
/// Words that open one only before one of the second lot.
const PAIRED: [(&str, &str); 2] =
    [("where when", "is are was were did do does"), ("do have would", "i we it")];
/// Words that make a polite order of a question: "is it possible to", "how about", "why not".
const POLITE: &str = "possible way mind chance able";
const POLITE_SECONDS: &str = "about not don't dont i";
/// Words after which "and" does not start an order: "should I delete this and that?"
const SUPPOSING: &str = "should would if safe safely";

/// The whole reply to words that ask for nothing.
pub fn reply(words: &Words<'_>) -> Option<&'static str> {
    let (whole, thanks) = (words.whole().words, words.among(THANKS));
    if (thanks | words.among(NODS)).holds(whole) {
        return Some(match thanks.is_empty() {
            true => "Nothing is waiting for an answer. What would you like done?",
            false => "You're welcome.",
        });
    }
    let forbids = words.among("don't dont never").has(0)
        || words.among("do").has(0) && words.among("not").has(1);
    let alone = starts(words).len() == 1 && words.among("need want know remember mind").is_empty();
    (forbids && alone).then_some(
        "I have changed nothing. I do not remember rules, so say in each request what to leave out.",
    )
}

/// Whether every clause is a question or tells of what is done already, so that nothing may be changed.
pub fn only_asks(words: &Words<'_>) -> bool {
    let paired = |(first, second)| words.among(first) & words.among(second).shifted(-1);
    let openers = PAIRED.into_iter().map(paired).fold(words.among(ASKING), |all, more| all | more);
    let asks_leave = !words.among("safe safely").is_empty();
    let openers = if asks_leave { openers | paired(("can could", "i we")) } else { openers };
    let suggestions = words.among("what how why") & words.among(POLITE_SECONDS).shifted(-1);
    let already = words.among("already");
    let reports = words.among("i i've we we've") & (already.shifted(-1) | already.shifted(-2));
    words.among(POLITE).is_empty() && (openers.without(suggestions) | reports).holds(starts(words))
}

/// The first word of each clause.
pub fn starts(words: &Words<'_>) -> Set {
    let joints = match words.among(SUPPOSING).is_empty() {
        true => words.among("and then"),
        false => words.among("then"),
    };
    let all = words.whole().words;
    let starts = words.after_pauses() | joints.shifted(1) | Set::of([0]);
    // "So, should I" opens with its third word.
    let fillers = joints | words.among("so ok okay hey hi hmm well also now");
    (starts | (starts & fillers).shifted(1)).without(fillers) & all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_about_a_change_is_no_order() {
        let questions = [
            "should I delete a.txt and b.txt?",
            "hmm, what would happen if I removed src",
            "did you move the logs? where are they",
            "do I need to keep a.txt",
            "I have already moved a.txt to src",
            "can I safely delete src?",
            "how do I rename a.txt",
        ];
        let orders = [
            "could you delete a.txt?",
            "is it possible to rename a.txt to b.txt?",
            "why not zip src",
            "which logs are empty? delete them",
            "what is the biggest file and move it to src",
            "when you are ready, delete a.txt",
            "do a backup of a.txt",
        ];
        assert_eq!(questions.iter().find(|text| !only_asks(&Words::new(text))), None);
        assert_eq!(orders.iter().find(|text| only_asks(&Words::new(text))), None);
    }

    #[test]
    fn a_nod_or_a_ban_is_answered_without_the_model() {
        let answered = |text: &&&str| reply(&Words::new(text)).is_some();
        let idle = ["y", "OK, thanks a lot!", "好的", "", "never touch src", "do not delete a.txt"];
        let busy =
            ["ok delete it", "don't need a.txt", "don't ask, delete a.txt", "undo", "\"a b\""];
        assert_eq!(idle.iter().find(|text| !answered(text)), None);
        assert_eq!(busy.iter().find(answered), None);
    }
}
