//! New names that are given by example: "as page-01.png, page-02.png and so on".

use super::{
    mentions::{FIRM, Mention, Thing},
    reading::Reading,
    words::{Set, Span, extension},
};

const ONWARDS: &str = "and so on forth etc ... … onwards";

/// Adds the series, as a template, in place of whatever else its words were taken for.
pub fn find(reading: &mut Reading<'_>) {
    let words = &reading.words;
    let (cues, onwards) = (words.among("to as like them").shifted(1), words.among(ONWARDS));
    let existing = reading.words_of(|mention| mention.is_entry() && mention.exact);
    let spans = words.spans(3);
    let series = |first: &Span<'_>| {
        let (prefix, width, ending) = parse(first.text)?;
        let mut all = first.words;
        for number in 2.. {
            let name = format!("{prefix}{number:0width$}{ending}");
            let follows = |span: &&Span<'_>| {
                span.text.trim_end_matches(['.', '…']) == name && span.words.meets(all.shifted(1))
            };
            let Some(next) = spans.iter().find(follows) else { break };
            all |= next.words;
        }
        let rest = Set::of((all.members().last()? + 1..).take_while(|index| onwards.has(*index)));
        let goes_on = all != first.words
            || first.words.len() == 1 && rest.meets(words.among("etc on forth onwards"));
        let number = if width > 1 { format!("{{n:{width}}}") } else { "{n}".into() };
        goes_on.then(|| {
            Mention::new(Thing::Series, format!("{prefix}{number}.{{ext}}"), all | rest, FIRM)
        })
    };
    let opens = |span: &&Span<'_>| {
        span.words.members().next().is_some_and(|at| cues.has(at)) && !existing.holds(span.words)
    };
    if let Some(series) = spans.iter().filter(opens).find_map(series) {
        reading.mentions.retain(|mention| !series.words.holds(mention.words));
        reading.mentions.push(series);
    }
}

/// For a name that is numbered 1: what comes before the number, its width, and the extension.
fn parse(name: &str) -> Option<(&str, usize, &str)> {
    let (stem, ending) = name.split_at(name.len() - extension(name).map_or(0, |e| e.len() + 1));
    let prefix = stem.strip_suffix('1')?.trim_end_matches('0');
    let plain = !prefix.ends_with(char::is_numeric) && !prefix.contains(['{', '}', '/', '*']);
    (plain && stem.len() - prefix.len() < 10).then_some((prefix, stem.len() - prefix.len(), ending))
}
