//! The types of file that a request names, and whatever else is written like a path or a glob.

use std::collections::HashSet;

use super::{
    mentions::{FIRM, Mention, SLIGHT, Thing},
    reading::Reading,
    words::{Set, extension, fold, singular},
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

pub fn find(reading: &Reading<'_>, taken: Set) -> Vec<Mention> {
    let present: HashSet<String> =
        reading.tree.nodes.iter().filter_map(|node| extension(node.name())).map(fold).collect();
    let is_extension = |word: &&str| {
        let has_kind =
            !word.contains('.') && Kind::by_extension(format!("a.{word}").as_ref()).is_some();
        has_kind || present.contains(*word) || EXTENSIONS.split(' ').any(|known| known == *word)
    };
    let (entries, mut found) = (reading.words_of(|m| m.is_entry() && m.exact), Vec::new());
    for span in reading.words.spans(1).into_iter().filter(|span| !taken.holds(span.words)) {
        let folded = fold(span.text);
        let word = singular(folded.strip_suffix("'s").unwrap_or(&folded));
        let mut add = |thing, value: &str, weight| {
            found.push(Mention::new(thing, value.into(), span.words, weight))
        };
        let weight = if reading.everyday.has(word) && word != "pdf" { SLIGHT } else { FIRM };
        let (dotted, slashed) = (extension(&folded).is_some(), folded.contains('/'));
        if folded.contains('*') {
            add(Thing::Pattern, span.text, FIRM);
        } else if folded.starts_with('.') && dotted && !slashed {
            add(Thing::Type, &format!("*{}", span.text), FIRM);
            // Extensions are short, so this is more likely a hidden file's name.
            if folded.len() > 7 && !present.contains(&folded[1..]) {
                add(Thing::Missing, span.text, FIRM);
            }
        } else if let Some(glob) = look_up(&TYPES, word) {
            add(Thing::Type, glob, weight);
        } else if let Some(ending) = [&folded[..], word].into_iter().find(is_extension) {
            add(Thing::Type, &format!("*.{ending}"), weight);
        } else if let Some(kind) = look_up(&KINDS, word) {
            add(Thing::Kind, kind, if kind == "directory" { 0.0 } else { SLIGHT });
        } else if (dotted || slashed) && !entries.holds(span.words) {
            add(Thing::Missing, span.text, FIRM);
        }
    }
    found
}

/// Makes one glob of types that are listed together: "the exe, msi and dmg files".
pub fn join_lists(reading: &mut Reading<'_>) {
    let joints = reading.words.among("and or the & file files 和 与");
    let is_type = |m: &Mention| {
        m.thing == Thing::Type
            || m.thing == Thing::Pattern
                && m.value.strip_prefix("*.").is_some_and(|e| e.chars().all(char::is_alphanumeric))
    };
    let (mut listed, others): (Vec<_>, Vec<_>) = reading.mentions.drain(..).partition(is_type);
    listed.sort_by_key(|mention| mention.words);
    listed.dedup_by(|next, list| {
        let (Some(from), Some(to)) = (list.words.members().last(), next.words.members().next())
        else {
            return false;
        };
        let between = reading
            .words
            .text
            .get(reading.words.all[from].range.end..reading.words.all[to].range.start);
        let gap = Set::of(from + 1..to);
        let joined = joints.holds(gap)
            && between.is_some_and(|text| !gap.is_empty() || text.contains([',', '、']));
        if joined {
            list.value = format!(
                "*.{{{}}}",
                endings(&list.value).chain(endings(&next.value)).collect::<Vec<_>>().join(",")
            );
            (list.thing, list.words, list.weight) = (Thing::Type, list.words | next.words, FIRM);
        }
        joined
    });
    reading.mentions = [others, listed].concat();
}

/// The extensions in a type's glob.
pub fn endings(glob: &str) -> impl Iterator<Item = &str> {
    glob.trim_start_matches("*.").trim_matches(['{', '}']).split(',')
}

fn look_up(table: &[(&str, &'static str)], word: &str) -> Option<&'static str> {
    table.iter().find(|(names, _)| names.split(' ').any(|name| name == word)).map(|row| row.1)
}
