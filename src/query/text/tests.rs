use super::*;
use crate::content::tests::{file_of, fixtures, saved_forms};

const REGEX: Options = Options { regex: true, case_sensitive: false, whole_word: false };
const WORD: Options = Options { regex: false, whole_word: true, ..REGEX };

fn search(
    bytes: impl AsRef<[u8]>,
    pattern: &str,
    options: Options,
) -> Vec<(u64, Option<u64>, String)> {
    let (documents, mut hits) = (Documents::new(None, None, u64::MAX), Vec::new());
    let mut keep = |hit: Hit| {
        hits.push((hit.line, hit.page, hit.text()));
        ControlFlow::Continue(())
    };
    let mut searcher = Needle::new(pattern, options).unwrap().searcher();
    searcher.search(&documents, &file_of(bytes), "".as_ref(), &Job::default(), &mut keep).unwrap();
    hits
}

fn lines(bytes: impl AsRef<[u8]>, pattern: &str, options: Options) -> Vec<u64> {
    search(bytes, pattern, options).into_iter().map(|hit| hit.0).collect()
}

#[test]
fn every_saved_form_gives_the_same_hits() {
    for bytes in saved_forms("Crème brûlée\n\n  un café, deux cafés\n") {
        let expected = [(3, None, "un café, deux cafés".to_owned())];
        assert_eq!(search(&bytes, "CAFÉ", WORD), expected, "{}", bytes.escape_ascii());
        assert_eq!(search(&bytes, "deux", Options::default()), expected);
        assert_eq!(lines(&bytes, "^crème.*e$|^$", REGEX), [1, 2]);
        assert_eq!(lines(&bytes, "caf", WORD), [0; 0]);
    }
}

#[test]
fn a_space_matches_a_no_break_space() {
    for bytes in saved_forms("café for Ann\u{a0}Lee\nAnn Lee\nAnn\tLee") {
        assert_eq!(lines(bytes, "ann lee", Options::default()), [1, 2]);
    }
}

#[test]
fn accents_match_in_either_form_and_beside_damaged_bytes() {
    assert_eq!(lines("cafe\u{301}\ncafé", "café", Options::default()), [1, 2]);
    assert_eq!(lines(b"\xff\nM\xc3\xbcller\n\xc3", "müller", Options::default()), [2]);
}

#[test]
fn line_numbers_hold_across_blocks() {
    let text: String = (1..=100_000).map(|line| format!("line {line}.\n")).collect();
    assert_eq!(
        lines(&text, r"^line \d0000\.$", REGEX),
        Vec::from_iter((1..10).map(|n| n * 10_000))
    );
    assert_eq!(lines(&text, "line 99999.", Options::default()), [99_999]);
}

#[test]
fn the_pieces_of_a_very_long_line_neither_hide_nor_invent_a_match() {
    for before in (1 << 20) - 8..(1 << 20) + 2 {
        let text = format!("{}needle{}\nneedle", "x".repeat(before), "x".repeat(99));
        let hits = search(&text, "needle", Options::default());
        assert_eq!(hits.iter().map(|hit| hit.0).collect::<Vec<_>>(), [1, 2]);
        assert!(hits[0].2.contains("xneedle") && hits[0].2.chars().count() <= 201);
        assert_eq!(lines(&text, "needle$|^e|d$", REGEX), [2]);
    }
    assert_eq!(lines("x".repeat(3 << 20), "x", Options::default()), [1]);
}

#[test]
fn a_phrase_in_a_document_may_wrap_and_has_a_page() {
    let pdf = fixtures::pdf(&[&["one"], &["pay Acme", "Corp today"]], "");
    assert_eq!(
        search(pdf, "acme corp", Options::default()),
        [(3, Some(2), "pay Acme Corp today".into())]
    );
    assert_eq!(lines(fixtures::docx(), "co's office", Options::default()), [1]);
}

#[test]
fn a_page_is_searched_as_source_and_as_shown() {
    assert_eq!(lines(fixtures::HTML, "class=intro", Options::default()), [3]);
    assert_eq!(lines(fixtures::HTML, "café opening hours", Options::default()), [2]);
}

#[test]
fn bad_patterns_show_a_good_one() {
    let error = Needle::new("(", REGEX).unwrap_err();
    assert!(error.message.contains("unclosed group") && error.message.contains(r"\d+"), "{error}");
}

#[test]
fn a_hyphen_is_found_where_a_line_of_a_pdf_ends_at_it() {
    let pdf =
        fixtures::pdf(&[&["a well-", "known fact", "wellknown here", "is well-", "known."]], "");
    assert_eq!(lines(&pdf, "well-known", WORD), [1, 4]);
    assert_eq!(lines(&pdf, "a Well-Known fact", Options::default()), [1]);
}
