//! Drawing sizes as bars.

use owo_colors::Style;
use unicode_width::UnicodeWidthStr;

use super::{screen::Surface, wrap::truncate};
use crate::{escape, tools::Output};

/// The lines of a reply, escaped, and on a terminal with a bar beside each group.
pub(super) fn with_bars(output: &Output, surface: Surface, width: usize) -> Vec<String> {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let mut lines: Vec<_> = escape::text(&output.text).lines().map(str::to_owned).collect();
    let widest = output
        .bars
        .iter()
        .filter_map(|(index, _)| lines.get(*index))
        .map(|line| line.width())
        .max()
        .unwrap_or(0);
    let full = if width < usize::MAX && surface.is_terminal { (width / 5).clamp(8, 24) } else { 0 };
    for &(index, share) in output.bars.iter().filter(|_| full > 0) {
        let Some(line) = lines.get_mut(index) else { continue };
        let eighths = ((share * 8.0 * full as f64).round() as usize).max(1);
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let column = widest.min(width.saturating_sub(full + 2));
        let label = truncate(line, column);
        *line = format!(
            "{label}{}  {}",
            " ".repeat(column.saturating_sub(label.width())),
            surface.paint(Style::new().cyan(), &bar)
        );
    }
    lines
}
