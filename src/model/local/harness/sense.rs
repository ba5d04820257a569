//! What the words around a mention say about it: which reading is meant, whether it is one file or
//! many, and what a pronoun stands for.

use super::{
    mentions::{Antecedents, FIRM, LIKELY, Mention, SLIGHT, Thing},
    reading::Reading,
    tree::{Node, Tree, name_of},
    words::{Set, Words, fold, is_ideograph, singular},
};

const UNIVERSALS: &str = "all every each both 所有 全部 都";
const SINGULAR_PRONOUNS: &str = "it its it's that this there 它 这个 那个 里面";
const PLURAL_PRONOUNS: &str = "them those these they their 它们 这些 那些";
/// Words after which a quotation is text, whatever file it may resemble.
const TEXT_CUES: &str = "contain contains containing mention mentions mentioning string word text phrase say says saying";

/// Where a word names both an entry and a type of file, its neighbours may tell which is meant:
/// "log files", but "in logs" and "the logs folder".
pub fn settle_rivals(reading: &mut Reading<'_>) {
    let words = &reading.words;
    let (places, files) =
        (words.among("in into inside under from to").shifted(1), words.among("file files"));
    let folders = words.among("folder directory dir").shifted(-1) | places;
    let as_folder = reading.words_of(|m| m.thing == Thing::Folder && m.words.meets(folders));
    let as_type =
        reading.words_of(|m| m.is_type() && m.words.meets(files.shifted(-1).without(places)));
    let as_amount = reading.words_of(Mention::is_amount);
    let of_files = files | reading.words_of(|m| m.is_type() && m.value != "directory");
    let is_title =
        |word: &str| word.starts_with(char::is_uppercase) && word.ends_with(char::is_lowercase);
    let as_name = words
        .after("to into called named")
        .members()
        .filter(|&index| index < words.all.len() && is_title(words.typed(index)));
    let as_name = Set::of(as_name);
    let as_types = reading.words_of(|m| m.thing == Thing::Type && is_plural(words, m.words));
    let cues = words.among(TEXT_CUES).shifted(1);
    let as_text = words
        .quotes
        .iter()
        .filter(|quote| quote.words.meets(cues))
        .fold(Set::NONE, |all, q| all | q.words);
    reading.mentions.retain(|mention| match mention.thing {
        Thing::Pattern => true,
        _ if as_text.holds(mention.words) => false,
        Thing::Type | Thing::Kind => !(as_folder | as_name).holds(mention.words),
        Thing::File if !mention.exact && as_folder.holds(mention.words) => false,
        // "The installers" are not the one file that has "installer" in its name.
        Thing::File if mention.doubt > 0.0 && as_types.holds(mention.words) => false,
        Thing::File | Thing::Folder => !(as_type | as_amount).holds(mention.words),
        _ => true,
    });
    for mention in &mut reading.mentions {
        if mention.thing == Thing::Kind && mention.value == "directory" {
            // "Folders", with no files in sight, are what is asked about.
            let asked = is_plural(words, mention.words)
                && of_files.is_empty()
                && !mention.words.meets(places);
            mention.weight = if asked { SLIGHT } else { 0.0 };
        } else if (as_folder | as_type).holds(mention.words) {
            mention.weight = FIRM;
        }
    }
}

/// Words that fit several files mean them all if they are plural: "the invoices".
pub fn find_groups(reading: &mut Reading<'_>) {
    let (words, mut groups) = (&reading.words, Vec::<Mention>::new());
    let universal = !words.among(UNIVERSALS).is_empty();
    // "The files that start with IMG".
    let shared = if words.among("files ones").is_empty() { Set::NONE } else { words.after("with") };
    // One name may fit best, where "the changelogs" or "the lease ones" cannot mean just that one.
    let has_fellows = |file: &Mention| {
        let own = || file.words.members().map(|index| &words.all[index].folded);
        let outnumbered = file.words.shifted(1).meets(words.among("files ones"))
            || own().any(|word| !fold(name_of(&file.value)).contains(word));
        let names =
            reading.tree.nodes.iter().filter(|node| !node.is_folder).map(|n| fold(n.name()));
        let mut fellows = names.filter(|name| own().all(|word| name.contains(singular(word))));
        !file.exact && outnumbered && fellows.nth(1).is_some()
    };
    reading.mentions.retain(|file| {
        let many = file.thing == Thing::File
            && (file.ambiguous && (universal || shared.meets(file.words))
                || is_plural(words, file.words) && (file.ambiguous || has_fellows(file)));
        let Some(glob) = many.then(|| glob_for(file, words, reading.tree)).flatten() else {
            return true;
        };
        if !groups.iter().any(|group| group.value == glob) {
            let weight = if file.weight > SLIGHT { LIKELY } else { SLIGHT };
            groups.push(Mention::new(Thing::Group, glob, file.words, weight));
        }
        false
    });
    reading.mentions.extend(groups);
}

/// A type in the singular is one file of that type: "the video", however many there are.
pub fn find_singles(reading: &mut Reading<'_>) {
    let words = &reading.words;
    let ends = words.among("to into in from as is and please").shifted(-1)
        | Set::of(words.all.len().checked_sub(1));
    let (definite, named) =
        (words.among("the that this my").shifted(1), reading.words_of(Mention::is_entry));
    let mut files = Vec::new();
    for index in 0..reading.mentions.len() {
        let own = reading.mentions[index].words;
        let single =
            definite.holds(own) && ends.holds(own) && !is_plural(words, own) && !named.meets(own);
        if !single || !reading.mentions[index].is_type() {
            continue;
        }
        let fitting = reading
            .tree
            .nodes
            .iter()
            .filter(|node| !node.is_folder && reading.describing(&node.path).meets(own));
        let fitting: Vec<_> = fitting.take(3).collect();
        let ambiguous = fitting.len() > 1;
        let file = |node: &Node| Mention {
            ambiguous,
            ..Mention::new(Thing::File, node.path.clone(), own, SLIGHT)
        };
        files.extend(fitting.into_iter().map(file));
        reading.mentions[index].ambiguous = ambiguous;
    }
    reading.mentions.extend(files);
}

fn is_plural(words: &Words<'_>, set: Set) -> bool {
    let last = set.members().last().map_or("", |index| &words.all[index].folded);
    singular(last) != last || set.shifted(1).meets(words.among("files ones"))
}

/// The words that name `file`, as a glob, in the order that its name has them.
fn glob_for(file: &Mention, words: &Words<'_>, tree: &Tree<'_>) -> Option<String> {
    if file.exact {
        return Some(globset::escape(name_of(&file.value)));
    }
    // "The Scan files" start with that word, if it stands nowhere else with its capital.
    let typed = singular(words.typed(file.words.members().next()?));
    let places: Vec<_> = tree.nodes.iter().filter_map(|node| node.name().find(typed)).collect();
    let capital = file.words.len() == 1 && typed.starts_with(char::is_uppercase);
    if capital && places.len() > 1 && places.iter().all(|at| *at == 0) {
        return Some(globset::escape(typed) + "*");
    }
    let name = fold(name_of(&file.value));
    let parts = file.words.members().map(|index| singular(&words.all[index].folded));
    let mut parts = parts.map(|part| Some((name.find(part)?, part))).collect::<Option<Vec<_>>>()?;
    parts.sort();
    let piece = |(_, part): (usize, &str)| {
        globset::escape(part) + if part.starts_with(is_ideograph) { "" } else { "*" }
    };
    Some(format!("*{}*", parts.into_iter().map(piece).collect::<String>().trim_end_matches('*')))
}

pub fn find_antecedents(reading: &mut Reading<'_>, earlier: &Antecedents) {
    if let Some(input) = &earlier.input {
        reading.mentions.push(Mention::new(Thing::Input, input.clone(), Set::of([0]), 0.0));
        return;
    }
    let words = &reading.words;
    let recalls =
        |&index: &usize| words.all[index].stems.iter().all(|s| earlier.changed.contains(s));
    if !earlier.changed.is_empty() {
        let recalled = Set::of((0..words.all.len()).filter(recalls)) | words.among(PLURAL_PRONOUNS);
        reading.mentions.push(Mention::new(Thing::Changed, String::new(), recalled, 0.0));
    }
    // After a file that this request names, a pronoun means that file.
    let named =
        reading.words_of(|m| m.exact && m.thing == Thing::File || m.thing == Thing::Missing);
    let leads = |at: usize| named.members().all(|name| at < name);
    let first = |pronouns| reading.words.among(pronouns).members().next();
    // So it does after files of some sort, though "the pdf ones" are among those that were found.
    let sorts = reading.words_of(|m| m.is_type() || m.thing == Thing::Group) | words.among("files");
    let points_back =
        |at: &usize| earlier.found && leads(*at) && sorts.members().all(|sort| *at <= sort + 1);
    let one =
        words.among("one") & (words.among("which").shifted(1) | words.among("the").shifted(2));
    if let Some(at) = (one | words.among("ones")).members().next().filter(points_back) {
        reading.mentions.push(Mention::new(Thing::Ones, String::new(), Set::of([at]), 0.0));
    }
    if let Some(at) = first(PLURAL_PRONOUNS).filter(points_back) {
        reading.mentions.push(Mention::new(Thing::Found, String::new(), Set::of([at]), LIKELY));
    } else if let Some(at) = first(SINGULAR_PRONOUNS) {
        for (age, node) in
            earlier.entries.iter().enumerate().filter(|(_, node)| node.is_folder || leads(at))
        {
            let mention = Mention::new(Thing::of(node), node.path.clone(), Set::of([at]), SLIGHT);
            reading.mentions.push(Mention { doubt: 2.0 * age as f32, ..mention });
        }
    }
}
