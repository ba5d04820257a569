//! Word and PowerPoint documents (Office Open XML).

use super::{
    Reading, Want, broken,
    package::{Package, resolve},
    prose::Prose,
    xml::{self, Node},
};
use crate::{Result, content::Details};

/// A second rendering of the same content, text that was moved away, tab stops, and reading aids.
const SKIPPED: &[&str] = &["Fallback", "moveFrom", "tabs", "tabLst", "rt"];

/// A link from one part to another.
struct Relation {
    id: String,
    /// The last word of its type, which the transitional and strict standards share.
    kind: String,
    part: String,
}

fn relations(package: &mut Package, part: &str) -> Result<Vec<Relation>> {
    let name = part.rsplit('/').next().unwrap_or_default();
    let listing = package.optional(&resolve(part, &format!("_rels/{name}.rels")))?;
    xml::each(&listing, "Relationship", |attributes| {
        Some(Relation {
            id: attributes.get("Id")?,
            kind: attributes.get("Type")?.rsplit('/').next()?.to_owned(),
            part: resolve(part, &attributes.get("Target")?),
        })
    })
}

pub(super) fn main_part(package: &mut Package) -> Result<Option<String>> {
    let mut relations = relations(package, "")?.into_iter();
    Ok(relations.find(|relation| relation.kind == "officeDocument").map(|main| main.part))
}

pub(super) fn read_word(package: &mut Package, main: &str, want: Want) -> Result<Reading> {
    let mut details = details(package, "Word document");
    let statistics = package.optional("docProps/app.xml").unwrap_or_default();
    details.pages = xml::value(&statistics, "Pages").and_then(|pages| pages.parse().ok());
    want.reading(details, || {
        let mut prose = Prose::default();
        add_text(&package.part(main)?, &mut prose)?;
        let extras = ["diagramData", "footnotes", "endnotes", "comments", "header", "footer"];
        add_related(package, main, &extras, &mut prose)?;
        prose.finish()
    })
}

pub(super) fn read_slides(package: &mut Package, main: &str, want: Want) -> Result<Reading> {
    let slides = xml::each(&package.part(main)?, "sldId", |attributes| attributes.get(":id"))?;
    let mut details = details(package, "PowerPoint presentation");
    details.pages = Some(slides.len() as u64);
    want.reading(details, || {
        let (relations, mut prose) = (relations(package, main)?, Prose::default());
        for id in slides {
            let slide = relations.iter().find(|relation| relation.id == id);
            let slide = &slide.ok_or_else(|| broken("a slide is missing"))?.part;
            prose.begin_page();
            add_text(&package.part(slide)?, &mut prose)?;
            add_related(package, slide, &["diagramData", "notesSlide", "comments"], &mut prose)?;
        }
        prose.finish()
    })
}

fn details(package: &mut Package, format: &str) -> Details {
    let related = relations(package, "").unwrap_or_default();
    let core = related.iter().find(|relation| relation.kind == "core-properties");
    let core = core.map_or("docProps/core.xml", |relation| &relation.part);
    let core = package.optional(core).unwrap_or_default();
    let (title, author) = (xml::value(&core, "title"), xml::value(&core, "creator"));
    Details { title, author, ..Details::of_format(format) }
}

fn add_related(package: &mut Package, part: &str, kinds: &[&str], prose: &mut Prose) -> Result<()> {
    let relations = relations(package, part)?;
    for kind in kinds {
        for relation in relations.iter().filter(|relation| relation.kind == *kind) {
            add_text(&package.optional(&relation.part)?, prose)?;
        }
    }
    Ok(())
}

/// Word's markup and that of drawings, which slides use, name these things alike.
fn add_text(markup: &str, prose: &mut Prose) -> Result<()> {
    let mut in_text = false;
    xml::walk(markup, SKIPPED, |node| match node {
        Node::Open("t" | "text", _) => in_text = true,
        Node::Text(text) if in_text => prose.push(text),
        Node::Close("t" | "text") => in_text = false,
        Node::Open("tab" | "ptab", _) => prose.push("\t"),
        Node::Open("noBreakHyphen", _) => prose.push("-"),
        Node::Open("tc", _) => prose.begin_cell(),
        Node::Close("tc") => prose.end_cell(),
        Node::Open("p" | "br" | "cr", _) | Node::Close("p" | "tr" | "cm") => prose.end_line(),
        _ => {}
    })
}
