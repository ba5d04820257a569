//! The sizes, ages, dates and numbers in a request, rewritten as the tools take them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{
    mentions::{FIRM, LIKELY, Mention, POSSIBLE, Thing},
    words::{Set, Words},
};

const NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const TENS: &str = "thirty forty fifty sixty seventy eighty ninety hundred";
const MONTHS: &str =
    "january february march april may june july august september october november december";

/// The ways to write each unit, and how the tools write it.
const SIZES: [(&str, &str); 8] = [
    ("b|bytes?|字节", "B"),
    ("kb?|kilobytes?", "KB"),
    ("mb?|megs?|megabytes?|兆", "MB"),
    ("gb?|gigs?|gigabytes?", "GB"),
    ("tb|terabytes?", "TB"),
    ("kib", "KiB"),
    ("mib", "MiB"),
    ("gib", "GiB"),
];
const AGES: [(&str, &str); 6] = [
    ("mins?|minutes?|分钟", "min"),
    ("h|hrs?|hours?|小时", "h"),
    ("d|days?|天", "d"),
    ("w|weeks?|周|星期", "w"),
    ("mo|months?|个月", "mo"),
    ("y|yrs?|years?|年", "y"),
];

struct Patterns {
    /// A quantity, then one group for each of [`SIZES`] and [`AGES`].
    measure: Regex,
    date: Regex,
    number: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    // Word boundaries and case are those of ASCII, so that a unit may touch Chinese.
    let compile = |pattern: String| {
        Regex::new(&pattern.replace('<', r"(?-u:\b)")).expect("the pattern is valid")
    };
    let words = format!("{NUMBERS} {TENS}").replace(' ', "|");
    let number =
        format!(r"<[0-9]+(?:,[0-9]{{3}})*(?:\.[0-9]+)?|<(?:{words})<|[一两二三四五六七八九十]+");
    let loose = "<(?:half an?|(?:a )?couple(?: of)?|an?|this|last|past) |[半本这上]";
    let units = SIZES.iter().chain(&AGES).map(|(written, _)| format!("({written})"));
    let (units, months) = (units.collect::<Vec<_>>().join("|"), MONTHS.replace(' ', "|"));
    Patterns {
        measure: compile(format!(r"({number}|{loose})[ -]?(?:{units})(?:[^a-z0-9]|$)")),
        date: compile(format!(
            r"<(?:({months}) (?:([0-9]{{1,2}}),? )?)?((?:19|20)[0-9]{{2}})(-[0-9]{{2}}-[0-9]{{2}})?<"
        )),
        number: compile(number),
    }
});

pub fn find(words: &Words<'_>, taken: Set) -> Vec<Mention> {
    let text = words.text[..words.all.last().map_or(0, |word| word.range.end)].to_ascii_lowercase();
    let mut found: Vec<Mention> = Vec::new();
    let mut add = |range, things: Vec<(Thing, String)>, weight| {
        let span = words.span(range);
        let free = !span.words.meets(taken) && !found.iter().any(|m| m.words.meets(span.words));
        for (thing, value) in things.into_iter().filter(|_| free) {
            found.push(Mention::new(thing, value, span.words, weight));
        }
    };
    for all in PATTERNS.measure.captures_iter(&text) {
        let end = all.iter().flatten().last().map_or(0, |unit| unit.end());
        add(all.get_match().start()..end, measure(&all).into_iter().collect(), FIRM);
    }
    for (names, age) in [("today 今天", "1d"), ("yesterday 昨天", "2d"), ("fortnight", "2w")] {
        for index in words.among(names).members() {
            add(words.all[index].range.clone(), vec![(Thing::Age, age.into())], POSSIBLE);
        }
    }
    for all in PATTERNS.date.captures_iter(&text) {
        add(all.get_match().range(), dates(&all), LIKELY);
    }
    for number in PATTERNS.number.find_iter(&text) {
        let alone = words.all.iter().any(|word| word.range == number.range());
        if let Some(value) =
            quantity(number.as_str()).filter(|_| alone || !number.as_str().is_ascii())
        {
            // "One" is as often a pronoun or an article.
            let weight = if value == 1.0 { 0.0 } else { POSSIBLE };
            add(number.range(), vec![(Thing::Number, value.to_string())], weight);
        }
    }
    found
}

/// Whether the words around a size or an age make it the least that is wanted, or the most.
pub fn is_lower_bound(words: &Words<'_>, amount: &Mention) -> Option<bool> {
    const MORE: &str = "over above more bigger larger greater heavier older exceed exceeding exceeds \
        least beyond 超过 大于 以上 以前 之前";
    const LESS: &str = "under below less smaller lighter newer younger within last past since 小于 \
        以下 以内 最近 内";
    const NOT: &str =
        "no not never haven't hasn't didn't aren't isn't weren't untouched unused 不 没 未";

    let (first, last) = (amount.words.members().next()?, amount.words.members().last()?);
    let near = Set::of(first.saturating_sub(3)..=last + 2);
    let nearest = |choices| {
        let places = words.among(choices).members().filter(|index| near.has(*index));
        // English puts the comparison before the amount, where it may belong to the next one.
        let own = places.filter(|&index| index <= last || !words.typed(index).is_ascii());
        own.map(|index| index.abs_diff(first)).min().unwrap_or(usize::MAX)
    };
    let (more, less) = (nearest(MORE), nearest(LESS));
    let negation = words.among(NOT).members().filter(|index| *index < first).last();
    match negation {
        _ if more == less => None,
        Some(index) if index + 3 >= first && (amount.thing == Thing::Size || more < less) => {
            Some(more > less)
        }
        // "Not used in over a year" and "not used in the last year" both ask for old files.
        Some(index) if amount.thing == Thing::Age && index + 7 >= first => Some(true),
        Some(_) => None,
        None => Some(more < less),
    }
}

fn measure(all: &Captures<'_>) -> Option<(Thing, String)> {
    let index = all.iter().skip(2).position(|unit| unit.is_some())?;
    let (written, unit) = (&all[1], &all[index + 2]);
    let amount = quantity(written)?;
    // "am" and "ad" are words, not amounts.
    if unit.len() < 3 && !written.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    match index.checked_sub(SIZES.len()).map(|index| AGES[index].1) {
        None => Some((Thing::Size, format!("{amount}{}", SIZES[index].1))),
        Some("y") if amount > 1900.0 => None,
        Some("y") if amount == 0.5 => Some((Thing::Age, "6mo".into())),
        Some(unit) => Some((Thing::Age, format!("{amount}{unit}"))),
    }
}

/// A day; or the start of a month or year, and the start of the next.
fn dates(all: &Captures<'_>) -> Vec<(Thing, String)> {
    let year: usize = all[3].parse().unwrap_or_default();
    let month = all.get(1).and_then(|name| MONTHS.split(' ').position(|m| m == name.as_str()));
    let first = |months: usize| format!("{}-{:02}-01", year + months / 12, months % 12 + 1);
    let days = match (month, all.get(2), all.get(4)) {
        (_, _, Some(rest)) => vec![format!("{year}{}", rest.as_str())],
        (Some(month), Some(day), _) => {
            vec![format!("{year}-{:02}-{:0>2}", month + 1, day.as_str())]
        }
        (Some(month), ..) => vec![first(month), first(month + 1)],
        _ => vec![first(0), first(12)],
    };
    days.into_iter().map(|day| (Thing::Date, day)).collect()
}

fn quantity(written: &str) -> Option<f64> {
    let written = written.trim();
    let digit = |text: &str| {
        let text = text.replace('两', "二");
        "一二三四五六七八九".chars().position(|c| text.chars().eq([c])).map(|index| index + 1)
    };
    let whole = match written.split_once('十') {
        Some((tens, ones)) => Some(digit(tens).unwrap_or(1) * 10 + digit(ones).unwrap_or(0)),
        None if written.starts_with(|c: char| c.is_ascii_digit()) => {
            return written.replace(',', "").parse().ok();
        }
        None if written.starts_with("half") || written == "半" => return Some(0.5),
        None if written.contains("couple") => Some(2),
        None => (NUMBERS.split(' ').position(|word| word == written))
            .or_else(|| TENS.split(' ').position(|word| word == written).map(|n| n * 10 + 30))
            .or_else(|| digit(written)),
    };
    Some(whole.unwrap_or(1) as f64)
}
