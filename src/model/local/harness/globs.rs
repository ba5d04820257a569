//! The globs that a request may call for.

use super::{
    mentions::{SLIGHT, Thing},
    reading::Reading,
    tree::name_of,
    values::Value,
    words::{Set, extension, fold, is_ideograph, singular},
};

/// Globs for names that hold the request's words.
pub fn for_names(reading: &Reading<'_>) -> Vec<Value> {
    let names: Vec<_> = reading.tree.nodes.iter().map(|node| fold(node.name())).collect();
    let other_uses =
        reading.words_of(|m| matches!(m.thing, Thing::Pattern | Thing::Size | Thing::Age));
    let types = reading.words_of(|mention| mention.thing == Thing::Type && mention.weight > SLIGHT);
    let mut globs = Vec::new();
    for span in reading.words.spans(2).into_iter().filter(|span| !span.words.meets(other_uses)) {
        // "The report" is one file, even where several are called that.
        let ambiguous =
            reading.all(Thing::File).any(|file| file.ambiguous && file.words == span.words);
        let mut add = |glob: String, cost| {
            globs.push(Value { ambiguous, ..Value::new(glob, span.words, cost) })
        };
        let (folded, everyday) = (fold(span.text), reading.is_everyday(span.words));
        let literal = globset::escape(name_of(span.text));
        if names.contains(&folded)
            || span.words.len() == 1 && extension(&folded).is_some() && !types.meets(span.words)
        {
            add(literal.clone(), 0.0);
        }
        let shortest = if everyday && !folded.starts_with(is_ideograph) { 3 } else { 2 };
        if folded.chars().count() < shortest || folded.contains('/') || types.holds(span.words) {
            continue;
        }
        let pieces: Vec<_> = folded.split(' ').map(singular).collect();
        let holds = |name: &&String| match everyday && folded.is_ascii() {
            // "all" is not in "wallpaper" in any sense that was meant.
            true => pieces.iter().all(|piece| {
                name.split(|c: char| !c.is_alphabetic()).any(|part| singular(part) == *piece)
            }),
            false => pieces
                .iter()
                .try_fold(&name[..], |rest, piece| Some(rest.split_once(piece)?.1))
                .is_some(),
        };
        let matching: Vec<_> = names.iter().filter(holds).collect();
        let quoted = reading.words.quotes.iter().any(|quote| quote.words == span.words);
        let cost = match (matching.is_empty(), everyday && !quoted) {
            (false, false) => 0.0,
            (false, true) => 1.5,
            (true, false)
                if span.words.len() == 1 || quoted || folded.starts_with(is_ideograph) =>
            {
                2.0
            }
            (true, _) => continue,
        };
        let core = literal.split(' ').map(singular).collect::<Vec<_>>().join("*");
        add(format!("*{core}*"), cost);
        let may_start =
            matching.is_empty() || matching.iter().any(|name| name.starts_with(pieces[0]));
        if may_start && !span.words.meets(reading.limits.in_names) {
            add(format!("{core}*"), cost);
        }
        for kind in reading.all(Thing::Type).filter(|kind| !kind.words.meets(span.words)) {
            globs.push(Value::new(format!("*{core}{}", kind.value), span.words | kind.words, cost));
        }
    }
    globs
}

pub fn offer(reading: &Reading<'_>, for_names: &[Value], to_exclude: bool) -> Vec<Value> {
    let mut globs: Vec<_> = [Thing::Type, Thing::Pattern, Thing::Group]
        .into_iter()
        .flat_map(|thing| reading.all(thing))
        .map(Value::of)
        .collect();
    globs.extend_from_slice(for_names);
    let hidden = reading.words_of(|mention| mention.thing == Thing::Hidden);
    globs.extend((!hidden.is_empty()).then(|| Value::new(".*", hidden, 0.0)));
    if to_exclude {
        let entries =
            reading.mentions.iter().filter(|mention| mention.is_entry() && !mention.ambiguous);
        globs.extend(entries.map(|entry| Value {
            extra: entry.extra,
            ..Value::new(globset::escape(name_of(&entry.value)), entry.words, entry.doubt)
        }));
    } else {
        globs.push(Value::new("*", Set::NONE, 0.5));
    }
    globs
}
