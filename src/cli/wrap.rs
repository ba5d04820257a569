//! Fitting styled text to a terminal's width, in which a Chinese character takes two columns.

use owo_colors::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::screen::Surface;

/// A run of text in one style.
pub(super) type Span = (Style, String);

/// As much of the start of `text` as fits in `width` columns, ending in `…` if it is cut.
pub(super) fn truncate(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Breaks `text` wherever it reaches `width` columns.
pub(super) fn rows(text: &str, width: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for c in text.chars() {
        let columns = c.width().unwrap_or(0);
        if used + columns > width {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push(c);
        used += columns;
    }
    rows.push(row);
    rows
}

/// Breaks one line at spaces, or between wide characters. Later lines are indented by `indent`.
/// A word that is longer than a line is left for the terminal to break, so that it can be copied.
pub(super) fn wrap(spans: &[Span], width: usize, indent: usize, surface: Surface) -> String {
    let indent = indent.min(width / 2);
    let (mut wrapped, mut column, mut may_break) = (String::new(), 0, false);
    let ends_word = |c: char| c == ' ' || c.width() == Some(2);
    for (style, text) in spans {
        let mut run = String::new();
        for word in text.split_inclusive(ends_word) {
            let is_closing = word.starts_with(['，', '。', '、', '：', '；', '）', '！', '？'])
                && column + 2 <= width;
            if may_break
                && !is_closing
                && column > indent
                && column + word.trim_end().width() > width.saturating_sub(2)
            {
                wrapped += &surface.paint(*style, std::mem::take(&mut run).trim_end());
                wrapped.extend(["\n", &" ".repeat(indent)]);
                column = indent;
            }
            run += word;
            column += word.width();
            may_break = word.ends_with(ends_word);
        }
        wrapped += &surface.paint(*style, &run);
    }
    wrapped
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_break_anywhere_but_inside_a_wide_character() {
        assert_eq!(super::rows("ab周末 c", 3), ["ab", "周", "末 ", "c"]);
    }

    use super::*;

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(truncate("旅行计划.txt", 7), "旅行计…");
        let text = "- 我把三个文件移到了照片文件夹，and two words more";
        let wrapped = wrap(&[(Style::new(), text.into())], 20, 2, Surface::default());
        assert!(wrapped.lines().all(|line| line.width() <= 20), "{wrapped}");
        assert_eq!(wrapped.replace([' ', '\n'], ""), text.replace(' ', ""));
    }
}
