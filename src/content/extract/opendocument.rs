//! OpenDocument text, slides and drawings.

use super::{
    Reading, Want, locked,
    package::Package,
    prose::Prose,
    xml::{self, Node},
};
use crate::{Result, content::Details};

/// Deleted text, the number of a footnote, reading aids, and what surrounds a comment.
const SKIPPED: &[&str] = &[
    "tracked-changes",
    "note-citation",
    "ruby-text",
    "binary-data",
    "creator",
    "creator-initials",
];

pub(super) fn read(package: &mut Package, format: &str, want: Want) -> Result<Reading> {
    if package.optional("META-INF/manifest.xml")?.contains("encryption-data") {
        return Err(locked());
    }
    let (meta, content) = (package.optional("meta.xml")?, package.part("content.xml")?);
    let slides = xml::each(&content, "page", |_| Some(()))?.len() as u64;
    let stated = xml::each(&meta, "document-statistic", |stated| stated.get("page-count"));
    let stated = stated.ok().and_then(|mut counts| counts.pop()?.parse().ok());
    let details = Details {
        title: xml::value(&meta, "title"),
        // Here `creator` is whoever saved it last.
        author: xml::value(&meta, "initial-creator").or_else(|| xml::value(&meta, "creator")),
        pages: if slides > 0 { Some(slides) } else { stated },
        ..Details::of_format(format)
    };
    want.reading(details, || {
        let mut prose = Prose::default();
        add_text(&content, &mut prose)?;
        // The styles of a text hold its headers and footers; those of slides, only placeholders.
        if slides == 0 {
            add_text(&package.optional("styles.xml")?, &mut prose)?;
        }
        prose.finish()
    })
}

fn add_text(markup: &str, prose: &mut Prose) -> Result<()> {
    let mut paragraphs = 0_usize;
    xml::walk(markup, SKIPPED, |node| match node {
        Node::Open("p" | "h", _) => {
            paragraphs += 1;
            prose.end_line();
        }
        Node::Close("p" | "h") => {
            paragraphs = paragraphs.saturating_sub(1);
            prose.end_line();
        }
        Node::Text(text) if paragraphs > 0 => prose.flow(text),
        Node::Open("s", _) => prose.push(" "),
        Node::Open("tab", _) => prose.push("\t"),
        Node::Open("page", _) => prose.begin_page(),
        Node::Open("table-cell", _) => prose.begin_cell(),
        Node::Close("table-cell") => prose.end_cell(),
        Node::Open("line-break", _) | Node::Close("table-row") => prose.end_line(),
        _ => {}
    })
}
