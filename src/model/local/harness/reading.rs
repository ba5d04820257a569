//! A request, with all that was recognised in it.

use super::{
    amounts,
    limits::{self, Limits},
    mentions::{Antecedents, Everyday, FIRM, Mention, POSSIBLE, SLIGHT, Thing},
    paths, sense, series,
    tree::Tree,
    types,
    words::{Set, Span, Words, extension, fold},
};
use crate::query::Kind;

pub struct Reading<'a> {
    pub words: Words<'a>,
    pub tree: &'a Tree<'a>,
    pub everyday: &'a Everyday,
    pub mentions: Vec<Mention>,
    pub limits: Limits,
}

impl<'a> Reading<'a> {
    pub fn new(
        text: &'a str,
        tree: &'a Tree<'a>,
        everyday: &'a Everyday,
        earlier: &Antecedents,
    ) -> Self {
        let words = Words::new(text);
        let mentions = paths::find(&words, tree, everyday);
        let mut reading = Self { words, tree, everyday, mentions, limits: Limits::default() };
        let quotes = reading.words.quotes.clone();
        // A name that turns up in the middle of a quotation is only a part of that text.
        let inside =
            |m: &Mention| quotes.iter().any(|q| q.words.meets(m.words) && !m.words.holds(q.words));
        reading.mentions.retain(|mention| !inside(mention));
        let spelt = reading.words_of(|mention| mention.exact && mention.thing == Thing::File);
        reading.mentions.extend(amounts::find(&reading.words, spelt | reading.words.quoted()));
        reading.mentions.extend(types::find(&reading, spelt));
        series::find(&mut reading);
        sense::settle_rivals(&mut reading);
        types::join_lists(&mut reading);
        sense::find_groups(&mut reading);
        sense::find_singles(&mut reading);
        limits::find(&mut reading);
        sense::find_antecedents(&mut reading, earlier);
        reading.mentions.extend(
            quotes.iter().map(|q| Mention::new(Thing::Quote, q.text.into(), q.words, FIRM)),
        );
        reading
    }

    pub fn all(&self, thing: Thing) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().filter(move |mention| mention.thing == thing)
    }

    pub fn words_of(&self, chosen: impl Fn(&Mention) -> bool) -> Set {
        self.mentions.iter().filter(|m| chosen(m)).fold(Set::NONE, |all, m| all | m.words)
    }

    pub fn is_everyday(&self, set: Set) -> bool {
        self.everyday.covers(&self.words, set)
    }

    /// Whether it says nothing but which entry is meant, as the answer to a question would.
    pub fn only_names(&self) -> bool {
        let names = self.words_of(Mention::is_entry);
        !names.is_empty()
            && (names | self.words.among("the one in i mean meant please"))
                .holds(self.words.whole().words)
    }

    /// Whether it is about some or all of the files that the last turn found.
    pub fn points_back(&self) -> bool {
        self.mentions.iter().any(|mention| matches!(mention.thing, Thing::Found | Thing::Ones))
    }

    /// The words for a type or a kind that `name` is of, and so accounts for.
    pub fn describing(&self, name: &str) -> Set {
        let Some(ending) = extension(name).map(fold) else { return Set::NONE };
        let kind =
            Kind::by_extension(name.as_ref()).filter(|_| !name.contains('*')).map(Kind::noun);
        self.words_of(|mention| match mention.thing {
            // One file is not all of a list of types.
            Thing::Type if mention.words.len() > 1 => false,
            Thing::Type => types::endings(&mention.value).any(|own| own == ending),
            Thing::Kind => Some(&mention.value[..]) == kind,
            _ => false,
        })
    }

    /// The price of leaving out each word.
    pub fn weights(&self) -> Vec<f32> {
        let weight = |index| {
            let is_name = index > 0 && self.words.typed(index).starts_with(char::is_uppercase);
            let least = match self.is_everyday(Set::of([index])) {
                true => 0.0,
                false if is_name || self.limits.qualifiers.has(index) => SLIGHT,
                false => 0.5,
            };
            let mentions = self.mentions.iter().filter(|mention| mention.words.has(index));
            mentions
                .map(|mention| mention.weight / mention.words.len() as f32)
                .fold(least, f32::max)
        };
        (0..self.words.all.len()).map(weight).collect()
    }

    /// A part of the request as the model sees it: on one line, with the paths that it leaves unsaid.
    pub fn annotated(&self, part: Span<'_>) -> String {
        let mut notes: Vec<String> = Vec::new();
        for mention in self.mentions.iter().filter(|mention| mention.words.meets(part.words)) {
            let note = match mention.thing {
                Thing::File if !self.words.text.contains(&mention.value) => mention.value.clone(),
                Thing::Folder if mention.value != "." => format!("{}/", mention.value),
                Thing::Type if mention.words.len() > 1 => mention.value.clone(),
                Thing::Group | Thing::Series => mention.value.clone(),
                Thing::Found => "found".into(),
                Thing::Input => "input".into(),
                _ => continue,
            };
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        let text = crate::units::clip(part.text, 400);
        let line = if notes.is_empty() { text } else { format!("{text} [{}]", notes.join(", ")) };
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// A part's words with its particulars blanked out, so that requests compare by intent.
    pub fn outline(&self, part: Span<'_>) -> Vec<&str> {
        let mut outline = Vec::new();
        for (index, word) in part.words.members().map(|index| (index, &self.words.all[index])) {
            let blank = self.mentions.iter().filter(|m| m.words.has(index) && m.weight >= POSSIBLE);
            let Some(mention) = blank.max_by_key(|m| (m.words.len(), (m.weight * 10.0) as u32))
            else {
                outline.push(&word.folded[..]);
                continue;
            };
            if mention.words.members().next() == Some(index) {
                outline.push(match mention.thing {
                    Thing::File if mention.ambiguous => "xyz",
                    Thing::File => match Kind::by_extension(mention.value.as_ref()) {
                        Some(Kind::Archive) => "x.zip",
                        Some(Kind::Image | Kind::Video | Kind::Audio) => "x.jpg",
                        _ => "x.txt",
                    },
                    Thing::Group => "xyzs",
                    Thing::Series => "x-1, x-2",
                    Thing::Missing => "y.txt",
                    Thing::Folder => "Xdir",
                    Thing::Type | Thing::Pattern => "pdf",
                    Thing::Size => "5MB",
                    Thing::Age => "9 days",
                    Thing::Date => "2020",
                    Thing::Number => "3",
                    Thing::Quote => "\"abc\"",
                    _ => &word.folded,
                });
            }
        }
        outline
    }
}
