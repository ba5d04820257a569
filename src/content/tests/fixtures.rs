//! The smallest files of each format that still show what is hard about it.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

pub(crate) fn zip(parts: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        zip.start_file(name.as_ref(), SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A PDF with the given lines on each page. `trailer` adds to its trailer.
pub(crate) fn pdf(pages: &[&[&str]], trailer: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 5 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 612 792]>>", pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
        "<</Title(Lease)/Author(Ann)>>".to_owned(),
    ];
    for lines in pages {
        let shown: String = lines.iter().map(|line| format!("({line})' ")).collect();
        let stream = format!("BT/F 12 Tf 14 TL 72 720 Td {shown}ET");
        let contents = objects.len() + 2;
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/Contents {contents} 0 R/Resources<</Font<</F 3 0 R>>>>>>"
        ));
        objects.push(format!("<</Length {}>>stream\n{stream}\nendstream", stream.len()));
    }
    let size = objects.len() + 1;
    let mut pdf = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer<</Size {size}/Root 1 0 R/Info 4 0 R{trailer}>>");
    format!("{pdf}{table}{trailer}\nstartxref\n{}\n%%EOF\n", pdf.len()).into()
}

fn relations(targets: &[(&str, &str)]) -> String {
    let base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let each = (1..).zip(targets).map(|(id, (kind, target))| {
        format!(r#"<Relationship Id="r{id}" Type="{base}/{kind}" Target="{target}"/>"#)
    });
    format!("<Relationships>{}</Relationships>", each.collect::<String>())
}

fn office(parts: &[(&str, &str)]) -> Vec<u8> {
    let main = relations(&[("officeDocument", parts[0].0)]);
    let core = "<cp:coreProperties><dc:title>Lease</dc:title><dc:creator>Ann</dc:creator></cp:coreProperties>";
    let common =
        [("[Content_Types].xml", "<Types/>"), ("_rels/.rels", &main), ("docProps/core.xml", core)];
    zip(&[&common, parts].concat())
}

pub(crate) fn docx() -> Vec<u8> {
    let body = r#"<w:document><w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Ac</w:t></w:r>
        <w:del><w:delText>gone</w:delText></w:del><w:r><w:t>me &amp; Co&#x2019;s&#160;oﬃce</w:t></w:r></w:p>
        <mc:Choice><w:p><w:t>boxed</w:t></w:p></mc:Choice><mc:Fallback><w:p><w:t>boxed</w:t></w:p></mc:Fallback>
        <w:tr><w:tc><w:p><w:t>a</w:t></w:p><w:p><w:t>b</w:t></w:p></w:tc><w:tc/><w:tc><w:p><w:t>c</w:t></w:p></w:tc></w:tr>
        </w:document>"#;
    office(&[
        ("word/document2.xml", body),
        ("word/_rels/document2.xml.rels", &relations(&[("footnotes", "footnotes.xml")])),
        ("word/footnotes.xml", "<w:footnotes><w:p><w:t>a note</w:t></w:p></w:footnotes>"),
    ])
}

pub(crate) fn pptx() -> Vec<u8> {
    let slide = |text| format!("<p:sld><a:p><a:t>{text}</a:t></a:p></p:sld>");
    office(&[
        (
            "ppt/presentation.xml",
            r#"<p:p><p:sldId id="7" r:id="r2"/><p:sldId id="8" r:id="r1"/></p:p>"#,
        ),
        (
            "ppt/_rels/presentation.xml.rels",
            &relations(&[("slide", "s/1.xml"), ("slide", "/ppt/s/2.xml")]),
        ),
        ("ppt/s/1.xml", &slide("moved to the end")),
        ("ppt/s/2.xml", &slide("first")),
        ("ppt/s/_rels/2.xml.rels", &relations(&[("notesSlide", "../notes.xml")])),
        ("ppt/notes.xml", &slide("say hello")),
    ])
}

pub(crate) fn xlsx() -> Vec<u8> {
    let sheet = r#"<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>due</t></is></c>
        <c r="C1" s="1"><v>45351</v></c><c r="D1" s="1"><v>45351.75</v></c><c r="E1" s="1"><v>0.5</v></c></row>
        <row r="1048576"><c r="B1048576"><v>0.30000000000000004</v></c></row></sheetData></worksheet>"#;
    let book = r#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
        <sheets><sheet name="Rent" sheetId="1" r:id="r1"/></sheets></workbook>"#;
    office(&[
        ("xl/workbook.xml", book),
        ("xl/_rels/workbook.xml.rels", &relations(&[("worksheet", "worksheets/1.xml")])),
        ("xl/worksheets/1.xml", sheet),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#,
        ),
    ])
}

pub(crate) fn odt(manifest: &str) -> Vec<u8> {
    let content = "<o:text><text:tracked-changes><text:p>gone</text:p></text:tracked-changes>
        <text:h>Terms</text:h><text:p>one<text:s/>two<text:line-break/>three</text:p></o:text>";
    let meta = "<m><dc:title>Lease</dc:title><dc:creator>Bo</dc:creator><m:initial-creator>Ann</m:initial-creator></m>";
    zip(&[
        ("mimetype", "application/vnd.oasis.opendocument.text"),
        ("META-INF/manifest.xml", manifest),
        ("content.xml", content),
        ("meta.xml", meta),
    ])
}

pub(crate) fn epub() -> Vec<u8> {
    let contents = r#"<package><dc:title>Lease</dc:title><dc:creator>Ann</dc:creator><item id="a" href="a.xhtml"/>
        <item id="b" href="b%20b.xhtml"/><itemref idref="b"/><itemref idref="a"/></package>"#;
    zip(&[
        ("mimetype", "application/epub+zip"),
        ("META-INF/container.xml", r#"<c><rootfile full-path="book/all.opf"/></c>"#),
        ("book/all.opf", contents),
        ("book/a.xhtml", "<html><title/><p>The end.</p></html>"),
        ("book/b b.xhtml", "<html><script src='x'/><p>Once</p></html>"),
    ])
}

pub(crate) const HTML: &str = "<!doctype html><title>Lease</title><meta name=Author content=Ann>
<script>if (a<b) hidden()</script><style>p {}</style>
<p class=intro>Caf&eacute;   <b>ope</b>ning
hours<table><tr><td>a<td>b<tr><td>c</table><pre>x\n  y</pre>";

pub(crate) fn eml() -> Vec<u8> {
    use base64::Engine;

    let attached = base64::prelude::BASE64_STANDARD.encode(pdf(&[&["Total 12"]], ""));
    let message = format!(
        "From: Ann\nSubject: =?utf-8?q?Lease?=\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n\
        --b\nContent-Type: text/html; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\n\
        <p>D=FCssel=\ndorf</p>\n\
        --b\nContent-Type: application/pdf; name=bill.pdf\nContent-Transfer-Encoding: base64\n\n{attached}\n--b--\n"
    );
    message.into()
}

/// A compound file that holds one empty stream.
pub(crate) fn ole(stream: &str) -> Vec<u8> {
    let mut compound = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    compound.create_stream(stream).unwrap();
    compound.flush().unwrap();
    compound.into_inner().into_inner()
}

/// The headers of a 3 by 2 photo, taken by a Nikon.
pub(crate) fn jpeg() -> Vec<u8> {
    let field = |tag: u16, kind: u16, count: u32, value: u32| {
        [&tag.to_be_bytes()[..], &kind.to_be_bytes(), &count.to_be_bytes(), &value.to_be_bytes()]
            .concat()
    };
    let exif = [
        &b"Exif\0\0MM\0*\0\0\0\x08\0\x03"[..],
        &field(0x010f, 2, 18, 68),
        &field(0x0110, 2, 10, 86),
        &field(0x8769, 4, 1, 50),
        b"\0\0\0\0\0\x01",
        &field(0x9003, 2, 20, 96),
        b"\0\0\0\0NIKON CORPORATION\0NIKON D70\x002021:02:03 04:05:06\0",
    ]
    .concat();
    let frame = b"\xff\xc0\0\x0b\x08\0\x02\0\x03\x01\x01\x11\0\xff\xda\0\x02\xff\xd9";
    [b"\xff\xd8\xff\xe1", &(exif.len() as u16 + 2).to_be_bytes()[..], &exif, frame].concat()
}

/// A tagged sound file of one second's silence.
pub(crate) fn wav() -> Vec<u8> {
    let chunk = |id: &str, bytes: &[u8]| {
        [id.as_bytes(), &(bytes.len() as u32).to_le_bytes(), bytes].concat()
    };
    let tags = [
        b"INFO".into(),
        chunk("IART", b"Ann\0"),
        chunk("IPRD", b"Rooms\0"),
        chunk("INAM", b"Lease\0"),
    ];
    let format = chunk("fmt ", b"\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0");
    chunk(
        "RIFF",
        &[b"WAVE".into(), format, chunk("LIST", &tags.concat()), chunk("data", &[128; 8000])]
            .concat(),
    )
}
