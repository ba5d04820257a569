//! Sizes, lengths of time, counts and short texts, as people write and read them.

use std::{fmt, str::FromStr, time::Duration};

use crate::{Error, Result};

/// A number of bytes. Reads `500`, `10KB` (1000s) or `2MiB` (1024s), and shows as `1.2 MB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    /// The rounded size with the exact one beside it: `1.2 MB (1,234,567 bytes)`.
    pub fn exact(self) -> String {
        match self.0 {
            ..1000 => count(self.0, "byte"),
            bytes => format!("{self} ({} bytes)", number(bytes)),
        }
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = amount_and_unit(text).and_then(|(amount, unit)| {
            let unit =
                unit.trim_end_matches("bytes").trim_end_matches("byte").trim_end_matches('b');
            let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |p| (p, 1024.0));
            let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix)?;
            Some(Self((amount * base.powi(power as i32)).round() as u64))
        });
        parsed.ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a size; write it like \"500\", \"10KB\" or \"2MiB\""
            ))
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 1000 {
            return f.pad(&format!("{} B", self.0));
        }
        let mut units = ["KB", "MB", "GB", "TB", "PB", "EB"].into_iter();
        let (mut amount, mut unit) = (self.0 as f64, "");
        while amount >= 999.95 {
            (amount, unit) = (amount / 1000.0, units.next().unwrap_or_default());
        }
        f.pad(&format!("{amount:.1} {unit}"))
    }
}

/// Reads a length of time such as `90d`, `2h`, `5min` or `3 weeks`.
///
/// A bare `m` is refused unless `m_is_minutes`: as an age it could as well mean months, and that
/// guess would widen a delete.
pub fn duration(text: &str, m_is_minutes: bool) -> Option<Duration> {
    const DAY: f64 = 86_400.0;
    let (amount, unit) = amount_and_unit(text)?;
    let seconds = match unit.as_str() {
        "ms" => 0.001,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" if m_is_minutes => 60.0,
        "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7.0 * DAY,
        "mo" | "month" | "months" => 30.0 * DAY,
        "y" | "yr" | "year" | "years" => 365.0 * DAY,
        _ => return None,
    };
    Duration::try_from_secs_f64(amount * seconds).ok()
}

fn amount_and_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    Some((text[..end].parse().ok()?, text[end..].trim().to_ascii_lowercase()))
}

/// A number of seconds as a clock shows it: `01:02:03`.
pub fn clock(seconds: i64) -> String {
    let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A number with its thousands set apart: `12,345`.
pub fn number(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// A number and its noun: `1 file`, `2 matches`, `1,200 entries`.
pub fn count(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    let (stem, ending) = match noun.strip_suffix('y') {
        _ if value == 1 => (noun, ""),
        Some(stem) if !stem.ends_with(['a', 'e']) => (stem, "ies"),
        _ if noun.ends_with("ch") => (noun, "es"),
        _ => (noun, "s"),
    };
    format!("{} {stem}{ending}", number(value))
}

/// The first `limit` characters of `text`, the last of them `…` if any were cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// `clause` with a capital and a full stop.
pub(crate) fn sentence(clause: &str) -> String {
    let mut characters = clause.chars();
    let first = characters.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(characters).chain(['.']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        let sizes = [
            ("500", 500),
            ("10KB", 10_000),
            ("2 MiB", 2 << 20),
            ("1.5g", 1_500_000_000),
            ("7 bytes", 7),
        ];
        for (text, bytes) in sizes {
            assert_eq!(text.parse(), Ok(Size(bytes)), "{text}");
        }
        for text in ["", "big", "-1", "1,5MB", "3 parsecs"] {
            assert!(text.parse::<Size>().unwrap_err().message.contains("10KB"), "{text}");
        }
        assert_eq!(Size(999_990).exact(), "1.0 MB (999,990 bytes)");
        assert_eq!(Size(u64::MAX).to_string(), "18.4 EB");
    }

    #[test]
    fn a_bare_m_is_not_an_age() {
        assert_eq!(duration("6m", false), None);
        assert_eq!(duration("6m", true), duration("6 minutes", false));
        assert_eq!(duration("1.5h", false), Some(Duration::from_secs(5400)));
    }

    #[test]
    fn plurals() {
        let counts = [count(1, "entry"), count(1200, "entry"), count(0, "match"), count(2, "day")];
        assert_eq!(counts, ["1 entry", "1,200 entries", "0 matches", "2 days"]);
    }
}
