//! Differences between two texts, for previews and comparisons.

use std::time::Duration;

/// The most bytes of text on one side of a diff.
pub(super) const LARGEST: u64 = 16_000_000;

/// A unified diff of `old` and `new`. Texts that are hard to align get a coarser one, not a slow one.
pub(super) fn unified(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    diff.unified_diff()
        .context_radius(2)
        .missing_newline_hint(false)
        .header(old_name, new_name)
        .to_string()
}
