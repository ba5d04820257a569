//! Fitting a list into a reply without losing what comes after it.

/// Room for the line that says how to get the rest.
const RESERVED: usize = 120;

/// Joins `head`, as many `rows` as fit in `budget` characters, and `notes`. If fewer than `total`
/// rows are shown, `rest` is given their number and says how to get the others.
pub(super) fn fit(
    budget: usize,
    head: String,
    rows: impl IntoIterator<Item = String>,
    total: u64,
    rest: impl FnOnce(usize) -> String,
    notes: &[String],
) -> String {
    let mut room = room(budget, &head, notes);
    let mut lines = vec![head];
    for row in rows {
        let Some(left) = room.checked_sub(length(&row)) else { break };
        room = left;
        lines.push(row);
    }
    let shown = lines.len() - 1;
    if (shown as u64) < total {
        lines.push(rest(shown));
    }
    lines.extend_from_slice(notes);
    lines.join("\n")
}

/// The characters that [`fit`] has for rows, each of which takes its [`length`].
pub(super) fn room(budget: usize, head: &str, notes: &[String]) -> usize {
    budget.saturating_sub(
        length(head) + notes.iter().map(|note| length(note)).sum::<usize>() + RESERVED,
    )
}

pub(super) fn length(line: &str) -> usize {
    line.chars().count() + 1
}

/// The [`fit`] ending for a list that takes an `offset`, the number of rows to pass over.
pub(super) fn next_page(offset: usize, total: u64) -> impl FnOnce(usize) -> String {
    move |shown| {
        let next = offset + shown.max(1);
        format!(
            "… and {} more; offset {next} goes on from here.",
            crate::units::number(total.saturating_sub((offset + shown) as u64))
        )
    }
}
