//! EPUB books.

use std::collections::HashMap;

use super::{
    Reading, Want, broken, html,
    package::{Package, resolve},
    prose::Prose,
    xml,
};
use crate::{
    Result,
    content::{Details, unsupported},
};

pub(super) fn read(package: &mut Package, want: Want) -> Result<Reading> {
    let container = package.part("META-INF/container.xml")?;
    let roots = xml::each(&container, "rootfile", |root| root.get("full-path"))?;
    let root = resolve("", roots.first().ok_or_else(|| broken("it has no list of contents"))?);
    let contents = package.part(&root)?;
    let (title, author) = (xml::value(&contents, "title"), xml::value(&contents, "creator"));
    want.reading(Details { title, author, ..Details::of_format("EPUB book") }, || {
        // Books that anyone can read list their fonts here too.
        let encryption = package.optional("META-INF/encryption.xml")?;
        let encrypted = xml::each(&encryption, "CipherReference", |reference| {
            Some(resolve("", &reference.get("URI")?))
        })?;
        let parts = xml::each(&contents, "item", |item| Some((item.get("id")?, item.get("href")?)));
        let parts: HashMap<_, _> = parts?.into_iter().collect();
        let mut prose = Prose::default();
        for id in xml::each(&contents, "itemref", |chapter| chapter.get("idref"))? {
            let Some(chapter) = parts.get(&id).map(|part| resolve(&root, part)) else { continue };
            if encrypted.contains(&chapter) {
                return Err(unsupported(
                    "the book is locked by its seller (DRM) or with a password",
                ));
            }
            html::add_text(&package.part(&chapter)?, &mut prose);
        }
        prose.finish()
    })
}
