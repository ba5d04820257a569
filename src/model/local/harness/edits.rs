//! Ties an edit to the text of its file. People name a setting or a line where the tool takes the
//! exact text to replace.

use super::{
    values::Value,
    words::{Words, stems},
};

#[derive(Debug, PartialEq)]
pub struct Edit {
    pub old: String,
    pub new: String,
    pub all: bool,
}

/// Makes dearer the text to replace that the file does not have.
pub fn prefer_present(values: &mut [Value], text: Option<&str>) {
    let Some(text) = text.map(|text| text.to_lowercase().replace(['_', '-'], " ")) else { return };
    for value in values {
        if !text.contains(&value.text().to_lowercase().replace(['_', '-'], " ")) {
            value.cost += 3.0;
        }
    }
}

/// The edit that "`old` to `new`" comes to in `text`, where that is not just what it says.
pub fn meant(text: &str, old: &str, new: &str, request: &str) -> Option<Edit> {
    let says = |choices| !Words::new(request).among(choices).is_empty();
    let only = |chosen: &dyn Fn(&str) -> bool| {
        let mut lines = text.split_inclusive('\n').filter(|line| chosen(line));
        lines.next().filter(|_| lines.next().is_none())
    };
    if new.is_empty() {
        // Taking an item off a list takes its line.
        let line = only(&|line| line.to_lowercase().contains(&old.to_lowercase()));
        let heads = |line: &str| line.split([',', '\t']).next().map(stems) == Some(stems(old));
        if let Some(line) = line.filter(|line| says("line entry row item off 行") || heads(line)) {
            return Some(Edit { old: line.into(), new: String::new(), all: false });
        }
    } else if !says("replace rename swap substitute word 替换")
        && let Some(line) =
            only(&|line| setting(line).is_some_and(|(key, _)| stems(key) == stems(old)))
    {
        // Setting a key means its value.
        let value = setting(line)?.1;
        let changed = format!("{}{new}{}", &line[..value.start], &line[value.end..]);
        return Some(Edit {
            old: line.trim_end().into(),
            new: changed.trim_end().into(),
            all: false,
        });
    }
    let spelt = text
        .to_ascii_lowercase()
        .find(&old.to_ascii_lowercase())
        .filter(|_| !text.contains(old))?;
    Some(Edit { old: text[spelt..spelt + old.len()].into(), new: new.into(), all: true })
}

/// The key of a line like `key = value` or `"key": "value",`, and where the value lies.
fn setting(line: &str) -> Option<(&str, std::ops::Range<usize>)> {
    let (key, rest) = line.split_once(['=', ':'])?;
    let start = line.len() - rest.trim_start_matches([' ', '\t']).len();
    let quote = line[start..].chars().next().filter(|c| ['"', '\''].contains(c));
    let start = start + usize::from(quote.is_some());
    let value = match quote {
        Some(quote) => line[start..].split_once(quote)?.0,
        None => line[start..].split(" #").next()?.trim_end().trim_end_matches([',', ';']),
    };
    (!key.trim_start().starts_with(['#', ';', '/'])).then_some((key, start..start + value.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_means_its_value_and_an_item_its_line() {
        let text = "# level: old\nlevel = 3 # of 9\n  \"userName\": \"ann\",\n- Green Tea\nnumpy==2\nBo,7\n";
        let edit =
            |old, new, request| meant(text, old, new, request).map(|edit| [edit.old, edit.new]);
        assert_eq!(
            edit("level", "5", "set level to 5").unwrap(),
            ["level = 3 # of 9", "level = 5 # of 9"]
        );
        assert_eq!(edit("user name", "bo", "make it bo").unwrap()[1], "  \"userName\": \"bo\",");
        assert_eq!(edit("green tea", "", "drop green tea").unwrap(), ["- Green Tea\n", ""]);
        assert_eq!(edit("numpy", "", "drop the numpy line").unwrap(), ["numpy==2\n", ""]);
        assert_eq!(edit("Bo", "", "remove Bo").unwrap(), ["Bo,7\n", ""]);
        assert_eq!(edit("green", "Black", "green to Black").unwrap(), ["Green", "Black"]);
        assert_eq!(edit("level", "grade", "rename level to grade"), None);
        assert_eq!(edit("Green", "", "remove Green"), None);
    }
}
