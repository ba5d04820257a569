//! The replacement text of a regular expression.

use std::fmt::Write;

use crate::{Error, Result};

/// Rewrites `$1`, `\1`, `$name` and `${name}` so that the regex crate reads them as people mean them.
///
/// Left to itself, that crate takes `$1_x` for a group called `1_x`, and puts nothing in the place of
/// a group that does not exist. Both would silently eat part of a name or a file.
pub(crate) fn replacement<'a>(
    text: &str,
    groups: impl Iterator<Item = Option<&'a str>>,
) -> Result<String> {
    let groups: Vec<_> = groups.collect();
    let (mut rest, mut rewritten) = (text, String::new());
    while let Some(at) = rest.find(['$', '\\']) {
        rewritten.push_str(&rest[..at]);
        let (is_dollar, after) = (rest[at..].starts_with('$'), &rest[at + 1..]);
        let run = |is_part: fn(char) -> bool| {
            after.split_at(after.find(|c| !is_part(c)).unwrap_or(after.len()))
        };
        let reference = match after.chars().next() {
            Some('0'..='9') => Some(run(|c| c.is_ascii_digit())),
            Some('{') if is_dollar => after[1..].split_once('}'),
            Some(c) if is_dollar && c.is_ascii_alphabetic() => {
                Some(run(|c| c.is_ascii_alphanumeric() || c == '_'))
            }
            _ => None,
        };
        let Some((group, remainder)) = reference else {
            rewritten.push_str(if is_dollar { "$$" } else { "\\" });
            rest = after.strip_prefix(&rest[at..=at]).unwrap_or(after);
            continue;
        };
        if !group
            .parse()
            .map_or_else(|_| groups.contains(&Some(group)), |number: usize| number < groups.len())
        {
            return Err(Error::invalid(format!("the pattern has no group {group}"))
                .hint("write $$ for a dollar sign"));
        }
        let _ = write!(rewritten, "${{{group}}}");
        rest = remainder;
    }
    Ok(rewritten + rest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_are_read_as_people_mean_them() {
        let pattern = regex::Regex::new(r"(\d+)-(?<word>\w+)").unwrap();
        let replace = |text| {
            super::replacement(text, pattern.capture_names())
                .map(|new| pattern.replace("7-up", new).into_owned())
        };
        for (text, replaced) in [
            ("$1_x", "7_x"),
            (r"\2\1", "up7"),
            ("${word}s $word", "ups up"),
            ("$$1 $ \\n", "$1 $ \\n"),
        ] {
            assert_eq!(replace(text).unwrap(), replaced);
        }
        assert!(replace("$3").is_err() && replace("$price").is_err());
    }
}
