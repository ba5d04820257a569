//! Pages, tails and counts agree with the text, however it was saved and wherever blocks fall.

use std::{fs::File, os::unix::fs::FileExt};

use super::{file_of, saved_forms};
use crate::{
    Job,
    content::{Blocks, Counts, Extent, Page, Place, count_lines},
};

fn page(file: &File, start: Option<Place>, lines: u64, chars: usize) -> Page {
    let (mut buffer, most, job) = (Vec::new(), Extent { lines, chars }, Job::default());
    let (blocks, size) = (Blocks::open(file, &mut buffer).unwrap(), file.metadata().unwrap().len());
    match start {
        Some(start) => Page::at(blocks, size, start, most, &job).unwrap(),
        None => Page::tail(blocks, size, most, &job).unwrap(),
    }
}

fn all_pages(file: &File, lines: u64, chars: usize) -> String {
    let first = page(file, Some(Place::START), lines, chars);
    let pages =
        std::iter::successors(Some(first), |last| Some(page(file, Some(last.next?), lines, chars)));
    pages
        .inspect(|page| assert!(page.text.chars().count() <= chars))
        .map(|page| page.text)
        .collect()
}

#[test]
fn every_saved_form_reads_the_same() {
    let text = "Crème brûlée;3,50 €\n\nCafé à emporter;2 €";
    for bytes in saved_forms(text) {
        let (file, job) = (file_of(&bytes), Job::default());
        assert_eq!(all_pages(&file, 2, 7), text, "{}", bytes.escape_ascii());
        assert_eq!(page(&file, None, 2, 99).text, "\nCafé à emporter;2 €");
        assert_eq!(count_lines(&file, &mut Vec::new(), &job), Ok(Some(3)));
        let counts = Counts::of(Blocks::open(&file, &mut Vec::new()).unwrap(), &job).unwrap();
        assert_eq!((counts.lines, counts.words), (3, 7));
    }
}

#[test]
fn legacy_encodings_of_other_scripts() {
    let japanese = "家賃は毎月の末日までに支払うものとします。\n";
    let cases = [
        (japanese, "shift_jis"),
        (japanese, "euc-jp"),
        (japanese, "iso-2022-jp"),
        ("租金应当在每个月的最后一天之前支付。\n", "gbk"),
        ("租金應當在每個月的最後一天之前支付。\n", "big5"),
        ("임대료는 매월 말일까지 지급하여야 합니다.\n", "euc-kr"),
        ("Арендная плата вносится до конца месяца.\n", "windows-1251"),
    ];
    for (text, label) in cases {
        let saved = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0;
        assert_eq!(all_pages(&file_of(saved), 9, 99), text, "{label}");
    }
}

#[test]
fn a_last_byte_that_could_start_a_utf8_character() {
    assert_eq!(crate::content::decode(b"un caf\xe9"), "un café");
    assert_eq!(crate::content::decode(b"cr\xc3\xa8me caf\xc3"), "crème caf\u{fffd}");
}

#[test]
fn pages_join_up_to_the_whole_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let lengths = [0, 1, 80, 5000, 70_000];
        let mut line = || "é語x".repeat(random.choice(lengths).unwrap() / 3) + "\n";
        let text: String = (0..12).map(|_| line()).collect();
        let file = file_of(text.replace('\n', random.choice(["\n", "\r\n"]).unwrap()));
        assert!(all_pages(&file, random.u64(1..9), random.usize(9000..40_000)) == text);
    }
}

#[test]
fn a_line_longer_than_any_block_can_be_read_to_its_end() {
    let file = file_of(format!("a\n{}end\nb", "語".repeat(1_000_000)));
    let near_end = page(&file, Some(Place { line: 2, column: 999_999 }), 9, 99);
    assert_eq!((near_end.text.as_str(), near_end.total_lines), ("語語end\nb", Some(3)));
    let tail = page(&file_of("語".repeat(1_000_000) + "end"), None, 1, 4);
    assert_eq!((tail.text.as_str(), tail.starts_within_line), ("語end", true));
}

#[test]
fn a_huge_file_is_read_only_where_it_is_asked_for() {
    let (file, lines) = (file_of("été\n".repeat(20_000)), "語語\n".repeat(1000));
    // What lies between is a hole of a terabyte, which no scan would get through.
    file.write_all_at(lines.as_bytes(), 1 << 40).unwrap();
    let first = page(&file, Some(Place::START), 1, 100);
    assert_eq!((first.text.as_str(), first.total_lines), ("été\n", None));
    for chars in 100..107 {
        assert_eq!(page(&file, None, 2, chars).text, "語語\n語語\n");
    }
}

#[test]
fn an_encoding_that_shows_only_late_in_the_file_is_still_found() {
    let file =
        file_of([&b"plain\n".repeat(50_000)[..], b"d\xe9j\xe0 vu, tr\xe8s s\xfbr\n"].concat());
    assert_eq!(page(&file, None, 1, 99).text, "déjà vu, très sûr\n");
    let appended = crate::content::encode_for_append(&file, "é\n", &Job::default());
    assert_eq!(appended.unwrap(), b"\xe9\n");
}

#[test]
fn empty_and_binary_files() {
    let count =
        |bytes: &[u8]| count_lines(&file_of(bytes), &mut Vec::new(), &Job::default()).unwrap();
    assert_eq!(
        [count(b""), count(b"\xff\xfe"), count(b"\n"), count(b"a\0")],
        [Some(0), Some(0), Some(1), None]
    );
}
