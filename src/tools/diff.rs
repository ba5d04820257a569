//! Differences between two texts, for previews and comparisons.

use std::{borrow::Cow, time::Duration};

use crate::units::clip;

/// The most bytes of text on one side of a diff.
pub(super) const LARGEST: u64 = 16_000_000;
/// In characters.
const LONGEST_LINE: usize = 400;

/// A unified diff of `old` and `new`. Texts that are hard to align get a coarser one, not a slow one.
pub(super) fn unified(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    let whole = diff
        .unified_diff()
        .context_radius(2)
        .missing_newline_hint(false)
        .header(old_name, new_name)
        .to_string();
    abridge_lines(&whole)
}

/// Cuts each long line down to the part in which it starts to differ from its counterpart.
fn abridge_lines(diff: &str) -> String {
    let lines: Vec<_> = diff.split_inclusive('\n').collect();
    let is_change = |line: &str| line.starts_with(['-', '+']);
    let (header, body) = lines.split_at(lines.len().min(2));
    let mut abridged = header.concat();
    for run in body.chunk_by(|a, b| is_change(a) && is_change(b)) {
        let (old, new) = run.split_at(run.iter().take_while(|line| line.starts_with('-')).count());
        for (own, others) in [(old, new), (new, old)] {
            for (index, line) in own.iter().enumerate() {
                abridged += &abridge(line, others.get(index).unwrap_or(&""));
            }
        }
    }
    abridged
}

fn abridge<'a>(line: &'a str, counterpart: &str) -> Cow<'a, str> {
    if line.chars().nth(LONGEST_LINE).is_none() {
        return line.into();
    }
    let (sign, text) = line.split_at(line.ceil_char_boundary(1));
    let same = text.chars().zip(counterpart.chars().skip(1)).take_while(|(a, b)| a == b).count();
    let skipped = same.saturating_sub(LONGEST_LINE / 4);
    let rest: String =
        text.trim_end_matches('\n').chars().skip(skipped).take(LONGEST_LINE).collect();
    format!("{sign}{}{}\n", if skipped > 0 { "…" } else { "" }, clip(&rest, LONGEST_LINE - 2))
        .into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_line_is_shown_around_its_change() {
        let text = |word| format!("{0}{word}{0}\nlast\n", "é".repeat(100_000));
        let diff = super::unified("a", &text("old"), "a", &text("new"));
        assert!(diff.contains("éoldé") && diff.contains("énewé") && diff.ends_with("…\n last\n"));
        assert!(diff.len() < 2000, "{diff}");
    }
}
