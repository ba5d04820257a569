//! What a request mentions, found by code before the model reads it.
//!
//! Mentions are all that the model may build arguments from, and each has a weight: the price of a
//! plan that leaves it out.

use std::collections::HashSet;

use super::{
    amounts, paths,
    tree::{Node, Tree, name_of},
    words::{Set, Span, Words, extension, fold, is_ideograph, singular},
};
use crate::query::Kind;

/// Names for types of file, other than their extensions.
const TYPES: [(&str, &str); 17] = [
    ("jpg jpeg", "*.{jpg,jpeg}"),
    ("text", "*.txt"),
    ("markdown", "*.md"),
    ("python", "*.py"),
    ("rust", "*.rs"),
    ("ruby", "*.rb"),
    ("javascript", "*.js"),
    ("typescript", "*.ts"),
    ("shell bash", "*.sh"),
    ("yaml yml", "*.{yaml,yml}"),
    ("word", "*.{doc,docx}"),
    ("excel", "*.{xls,xlsx}"),
    ("spreadsheet 表格", "*.{xls,xlsx,ods,csv}"),
    ("powerpoint presentation slide 幻灯片", "*.{ppt,pptx,odp}"),
    ("installer 安装包", "*.{exe,msi,dmg,pkg,deb,rpm}"),
    ("temp temporary 临时", "*.{tmp,temp}"),
    ("ebook", "*.{epub,mobi}"),
];
/// Extensions that are known even where no file has them, beside those that have a [`Kind`].
const EXTENSIONS: &str =
    "bak c cpp css exe go h iso java js json log php py rb rs sh sql tmp toml ts xml";
/// Names for the values of `kind`.
const KINDS: [(&str, &str); 6] = [
    ("image photo photograph picture pic 图片 照片", "image"),
    ("video movie film clip footage 视频", "video"),
    ("audio music song recording track 音乐 音频 歌", "audio"),
    ("document doc 文档", "document"),
    ("archive compressed 压缩包", "archive"),
    (
        "folder subfolder directory directorie subdirectory subdirectorie dir 文件夹 目录",
        "directory",
    ),
];
pub const HIDDEN: &str = "hidden dotfiles 隐藏";
/// Words after which a name is something to leave alone.
pub const EXCEPTIONS: &str = "except excluding apart besides 除了";
const SPARINGS: &str = "but keep keeping leave leaving 保留";
const UNIVERSALS: &str = "all every each both 所有 全部 都";
const SINGULAR_PRONOUNS: &str = "it its it's that this there 它 这个 那个 里面";
const PLURAL_PRONOUNS: &str = "them those these they their 它们 这些 那些";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thing {
    File,
    Folder,
    /// Written like a path, but nothing is there.
    Missing,
    /// The files that an earlier turn found.
    Found,
    /// Text that was piped in.
    Input,
    /// A glob for a type of file.
    Type,
    /// A glob that the person wrote.
    Pattern,
    /// A glob for the files whose names share some words.
    Group,
    Kind,
    Size,
    Age,
    Date,
    Number,
    Quote,
}

impl Thing {
    pub fn of(node: &Node) -> Self {
        if node.is_folder { Self::Folder } else { Self::File }
    }
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub thing: Thing,
    pub value: String,
    pub words: Set,
    /// Other words that it accounts for, such as those that name a file's folder.
    pub extra: Set,
    pub weight: f32,
    /// The price of using it.
    pub doubt: f32,
    /// Whether the person spelt it out.
    pub exact: bool,
    /// Whether the same words fit another entry just as well.
    pub ambiguous: bool,
}

impl Mention {
    pub fn new(thing: Thing, value: String, words: Set, weight: f32) -> Self {
        let (extra, doubt) = (Set::NONE, 0.0);
        Self { thing, value, words, extra, weight, doubt, exact: false, ambiguous: false }
    }

    pub fn is_entry(&self) -> bool {
        matches!(self.thing, Thing::File | Thing::Folder)
    }
}

/// The stems of the words that requests are made of, as opposed to the names in them.
#[derive(Default)]
pub struct Everyday(pub HashSet<String>);

impl Everyday {
    pub fn has(&self, stem: &str) -> bool {
        self.0.contains(stem)
    }

    /// Whether all of `set` is everyday words, written as such: a capital makes a name.
    pub fn covers(&self, words: &Words<'_>, set: Set) -> bool {
        set.members().all(|index| {
            let (typed, stems) = (words.typed(index), &words.all[index].stems);
            let capital = index > 0 && typed.len() > 1 && typed.starts_with(char::is_uppercase);
            let joined = typed.contains(['.', '/', '_', '*']);
            !capital && !joined && stems.iter().all(|stem| self.has(stem))
        })
    }
}

/// What earlier turns leave for a pronoun to mean.
#[derive(Default)]
pub struct Antecedents {
    /// The latest first.
    pub entries: Vec<Node>,
    /// Whether the last turn found a set of files.
    pub found: bool,
    /// Text that was piped in with the request.
    pub input: Option<String>,
}

/// A request, and all that was recognised in it.
pub struct Reading<'a> {
    pub words: Words<'a>,
    pub tree: &'a Tree<'a>,
    pub everyday: &'a Everyday,
    pub mentions: Vec<Mention>,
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
        let mut reading = Self { words, tree, everyday, mentions };
        let spelt = reading.words_of(|mention| mention.exact && mention.thing == Thing::File);
        let quotes = reading.words.quotes.clone();
        let quoted = quotes.iter().fold(Set::NONE, |all, quote| all | quote.words);
        // A name that turns up in the middle of a quotation is only a part of that text.
        let within =
            |m: &Mention| quotes.iter().any(|q| q.words.meets(m.words) && !m.words.holds(q.words));
        reading.mentions.retain(|mention| !within(mention));
        reading.mentions.extend(amounts::find(&reading.words, spelt | quoted));
        reading.find_types(spelt);
        reading.settle_rivals();
        reading.find_groups(quoted);
        let spared =
            (reading.words.among(EXCEPTIONS) | reading.words.among(SPARINGS)).without(quoted);
        for mention in reading.mentions.iter_mut().filter(|mention| mention.weight >= 2.0) {
            if spared.members().any(|index| mention.words.meets(Set::of(index + 1..index + 4))) {
                mention.weight = mention.weight.max(5.0);
            }
        }
        reading.find_antecedents(earlier, quoted);
        let quotes = quotes.iter().map(|q| Mention::new(Thing::Quote, q.text.into(), q.words, 5.0));
        reading.mentions.extend(quotes);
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

    /// Unusual words that pick some files out of many: "the blurry ones", "my unpaid bills".
    pub fn qualifiers(&self) -> Set {
        let many = self.words.among("ones files stuff things")
            | self.words_of(|m| {
                m.thing == Thing::Folder && !m.exact
                    || m.thing == Thing::Folder && m.value.ends_with('s')
            });
        let articles = self.words.among("the my all any those these our");
        let qualifies = |&index: &usize| {
            articles.has(index - 1) && many.has(index + 1) && !self.is_everyday(Set::of([index]))
        };
        Set::of((1..self.words.all.len()).filter(qualifies))
    }

    /// The words for a type or a kind that `name` is of, and so accounts for.
    pub fn describing(&self, name: &str) -> Set {
        let Some(ending) = extension(name).map(fold) else { return Set::NONE };
        let kind =
            Kind::by_extension(name.as_ref()).filter(|_| !name.contains('*')).map(Kind::noun);
        self.words_of(|mention| match mention.thing {
            Thing::Type => mention.value.split(['.', '{', ',', '}']).any(|part| part == ending),
            Thing::Kind => Some(&mention.value[..]) == kind,
            _ => false,
        })
    }

    /// The price of leaving out each word.
    pub fn weights(&self) -> Vec<f32> {
        let weight = |index| {
            let mentions = self.mentions.iter().filter(|mention| mention.words.has(index));
            let least = match self.is_everyday(Set::of([index])) {
                true => 0.0,
                false if index > 0 && self.words.typed(index).starts_with(char::is_uppercase) => {
                    1.5
                }
                false if self.qualifiers().has(index) => 1.5,
                false => 0.5,
            };
            let least = if self.words.among(HIDDEN).has(index) { 3.0 } else { least };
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
                Thing::Group => mention.value.clone(),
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
            let blank = self.mentions.iter().filter(|m| m.words.has(index) && m.weight >= 2.0);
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
                    Thing::Missing => "y.txt",
                    Thing::Folder => "Xdir",
                    Thing::Type | Thing::Pattern => "pdf",
                    Thing::Size => "5MB",
                    Thing::Age => "9 days",
                    Thing::Date => "2020",
                    Thing::Number => "3",
                    Thing::Quote => "\"abc\"",
                    Thing::Found | Thing::Input | Thing::Kind => &word.folded,
                });
            }
        }
        outline
    }

    fn find_types(&mut self, spelt: Set) {
        let present: HashSet<String> =
            self.tree.nodes.iter().filter_map(|node| extension(node.name())).map(fold).collect();
        let named = |table: &[(&str, &'static str)], word: &str| {
            table
                .iter()
                .find(|(names, _)| names.split(' ').any(|name| name == word))
                .map(|row| row.1)
        };
        let entries = self.words_of(|mention| mention.is_entry() && mention.exact);
        for span in self.words.spans(1).into_iter().filter(|span| !spelt.holds(span.words)) {
            let folded = fold(span.text);
            let word = singular(folded.strip_suffix("'s").unwrap_or(&folded));
            let mut add = |thing, value: &str, weight| {
                self.mentions.push(Mention::new(thing, value.into(), span.words, weight));
            };
            let weight = if self.everyday.has(word) && word != "pdf" { 1.0 } else { 4.0 };
            let is_extension = |word: &&str| {
                present.contains(*word)
                    || EXTENSIONS.split(' ').any(|known| known == *word)
                    || Kind::by_extension(format!("a.{word}").as_ref()).is_some()
                        && !word.contains('.')
            };
            if folded.contains('*') {
                add(Thing::Pattern, span.text, 5.0);
            } else if folded.starts_with('.')
                && extension(&folded).is_some()
                && !folded.contains('/')
            {
                add(Thing::Type, &format!("*{}", span.text), 5.0);
                // Extensions are short, so this is more likely a hidden file's name.
                if folded.len() > 7 && !present.contains(&folded[1..]) {
                    add(Thing::Missing, span.text, 5.5);
                }
            } else if let Some(glob) = named(&TYPES, word) {
                add(Thing::Type, glob, weight);
            } else if let Some(ending) = [&folded[..], word].into_iter().find(is_extension) {
                add(Thing::Type, &format!("*.{ending}"), weight);
            } else if let Some(kind) = named(&KINDS, word) {
                add(Thing::Kind, kind, if kind == "directory" { 0.0 } else { 1.5 });
            } else if (extension(&folded).is_some() || folded.contains('/'))
                && !entries.holds(span.words)
            {
                add(Thing::Missing, span.text, 5.0);
            }
        }
    }

    /// Where a word names both an entry and a type of file, its neighbours may tell which is meant:
    /// "log files", but "in logs" and "the logs folder".
    fn settle_rivals(&mut self) {
        let before = |set: Set| Set::of(set.members().filter_map(|index| index.checked_sub(1)));
        let after = |set: Set| Set::of(set.members().map(|index| index + 1));
        let places = after(self.words.among("in into inside under from to"));
        let folders = before(self.words.among("folder directory dir")) | places;
        let types = before(self.words.among("file files")).without(places);
        let as_folder = self.words_of(|m| m.thing == Thing::Folder && m.words.meets(folders));
        let as_type =
            self.words_of(|m| matches!(m.thing, Thing::Type | Thing::Kind) && m.words.meets(types));
        let as_amount = self.words_of(|m| matches!(m.thing, Thing::Size | Thing::Age));
        self.mentions.retain(|mention| match mention.thing {
            Thing::Type | Thing::Kind => !as_folder.holds(mention.words),
            Thing::File if !mention.exact && as_folder.holds(mention.words) => false,
            Thing::File | Thing::Folder => !(as_type | as_amount).holds(mention.words),
            _ => true,
        });
        let of_files = !(self.words.among("file files")
            | self.words_of(|m| {
                matches!(m.thing, Thing::Type | Thing::Kind) && m.value != "directory"
            }))
        .is_empty();
        for mention in &mut self.mentions {
            // "Folders", with no files in sight, are what is asked about.
            let plural =
                mention.words.members().any(|index| self.words.all[index].folded.ends_with('s'));
            if mention.value == "directory" && plural && !of_files && !mention.words.meets(places) {
                mention.weight = 1.9;
            }
            if (as_folder | as_type).holds(mention.words) && mention.value != "directory" {
                mention.weight = mention.weight.max(4.0);
            }
        }
    }

    /// Words that fit several files mean them all if they are plural: "the invoices".
    fn find_groups(&mut self, quoted: Set) {
        let universal = !self.words.among(UNIVERSALS).without(quoted).is_empty();
        let mut groups: Vec<Mention> = Vec::new();
        self.mentions.retain(|mention| {
            let Some(last) = mention.words.members().last() else { return true };
            let [word, next] =
                [last, last + 1].map(|index| self.words.all.get(index).map_or("", |w| &w.folded));
            let plural = universal || singular(word) != word || ["files", "ones"].contains(&next);
            if !mention.ambiguous || !plural || mention.thing == Thing::Folder {
                return true;
            }
            let (mut glob, name) = (String::from("*"), fold(name_of(&mention.value)));
            let parts =
                mention.words.members().map(|index| singular(&self.words.all[index].folded));
            let mut parts: Vec<_> = parts.map(|part| (name.find(part), part)).collect();
            parts.sort();
            if parts[0].0.is_none() {
                return true;
            }
            for (_, part) in parts {
                glob += &globset::escape(part);
                glob += if part.starts_with(is_ideograph) { "" } else { "*" };
            }
            let glob = if mention.exact {
                globset::escape(name_of(&mention.value))
            } else {
                format!("{}*", glob.trim_end_matches('*'))
            };
            if !groups.iter().any(|group| group.value == glob) {
                groups.push(Mention::new(Thing::Group, glob, mention.words, 3.0));
            }
            false
        });
        self.mentions.extend(groups);
    }

    fn find_antecedents(&mut self, earlier: &Antecedents, quoted: Set) {
        if let Some(input) = &earlier.input {
            self.mentions.push(Mention::new(Thing::Input, input.clone(), Set::of([0]), 0.0));
            return;
        }
        let one = self.words.among(SINGULAR_PRONOUNS).without(quoted);
        let many = self.words.among(PLURAL_PRONOUNS).without(quoted);
        // After a file that this request names, a pronoun means that file.
        let named =
            self.words_of(|m| m.exact && m.thing == Thing::File || m.thing == Thing::Missing);
        let first_named = named.members().next().unwrap_or(usize::MAX);
        let first =
            |set: Set| set.members().next().filter(|at| *at < first_named).map(|at| Set::of([at]));
        if let Some(words) = first(many).filter(|_| earlier.found) {
            self.mentions.push(Mention::new(Thing::Found, String::new(), words, 3.0));
        } else if let Some(words) = one.members().next().map(|at| Set::of([at])) {
            for (age, node) in earlier.entries.iter().enumerate() {
                if node.is_folder || first(one).is_some() {
                    let mention = Mention::new(Thing::of(node), node.path.clone(), words, 1.9);
                    self.mentions.push(Mention { doubt: 2.0 * age as f32, ..mention });
                }
            }
        }
    }
}
