//! Showing Markdown on a terminal, one finished line at a time.
//!
//! Answers are full of file names, so only marks that cannot be part of one are taken away:
//! `__init__.py` and `a\b` come out as they went in.

use owo_colors::Style;
use pulldown_cmark::{Event, Parser, Tag};
use unicode_width::UnicodeWidthStr;

use super::{
    screen::Surface,
    wrap::{Span, wrap},
};

pub(super) struct Markdown {
    surface: Surface,
    width: usize,
    in_code: bool,
    /// Rows are held back until the table ends, since any of them may widen a column.
    table: Vec<String>,
}

impl Markdown {
    pub fn new(surface: Surface, width: usize) -> Self {
        Self { surface, width, in_code: false, table: Vec::new() }
    }

    /// What can be shown now that `line`, which is already escaped, has come.
    pub fn line(&mut self, line: &str) -> Vec<String> {
        let text = line.trim_start();
        if !self.in_code && text.starts_with('|') && text.trim_end().ends_with('|') {
            self.table.push(text.trim_end().into());
            return Vec::new();
        }
        let mut shown = self.finish();
        if text.starts_with("```") {
            self.in_code = !self.in_code;
        } else if self.in_code {
            shown.push(format!("  {}", self.surface.paint(Style::new().cyan(), line)));
        } else {
            let hashes = text.len() - text.trim_start_matches('#').len();
            let numbered =
                text.split_once(". ").filter(|(number, _)| number.parse::<u32>().is_ok());
            let (mark, text, style) = match (text.split_at_checked(2), numbered) {
                _ if hashes > 0 && text[hashes..].starts_with(' ') => {
                    (String::new(), &text[hashes + 1..], Style::new().bold().underline())
                }
                (Some(("- " | "* " | "+ ", item)), _) => ("• ".into(), item, Style::new()),
                (Some(("> ", quoted)), _) => ("│ ".into(), quoted, Style::new().italic()),
                (_, Some((number, item))) => (format!("{number}. "), item, Style::new()),
                _ => (String::new(), text, Style::new()),
            };
            let lead = format!("{}{mark}", &line[..line.len() - line.trim_start().len()]);
            let indent = lead.width();
            let spans: Vec<_> =
                [(Style::new(), lead)].into_iter().chain(self.spans(text, style)).collect();
            shown.push(wrap(&spans, self.width, indent, self.surface));
        }
        shown
    }

    /// Whatever was held back.
    pub fn finish(&mut self) -> Vec<String> {
        let rows = std::mem::take(&mut self.table);
        let is_rule = |row: &&String| row.chars().all(|c| "|-: ".contains(c));
        let cells = |row: &String| {
            row.trim_matches('|')
                .split('|')
                .map(|cell| self.spans(cell.trim(), Style::new()))
                .collect::<Vec<_>>()
        };
        let table: Vec<_> = rows.iter().filter(|row| !is_rule(row)).map(cells).collect();
        let width = |cell: &Vec<Span>| cell.iter().map(|(_, text)| text.width()).sum::<usize>();
        let column = |index: usize| {
            table.iter().filter_map(|row| row.get(index).map(width)).max().unwrap_or(0)
        };
        let widths: Vec<_> =
            (0..table.iter().map(Vec::len).max().unwrap_or(0)).map(column).collect();
        let fits = widths.iter().map(|width| width + 2).sum::<usize>() <= self.width;
        let show = |(number, row): (usize, &Vec<Vec<Span>>)| {
            let mut spans = Vec::new();
            for (index, cell) in row.iter().enumerate() {
                spans.extend(cell.iter().map(|(style, text)| {
                    (if number == 0 { style.bold() } else { *style }, text.clone())
                }));
                let gap =
                    if fits { " ".repeat(widths[index] + 2 - width(cell)) } else { " │ ".into() };
                spans.extend((index + 1 < row.len()).then_some((Style::new(), gap)));
            }
            wrap(&spans, if fits { usize::MAX } else { self.width }, 2, self.surface)
        };
        table.iter().enumerate().map(show).collect()
    }

    fn spans(&self, text: &str, plain: Style) -> Vec<Span> {
        let (mut spans, mut done) = (Vec::new(), 0);
        for (event, range) in Parser::new(text).into_offset_iter() {
            let starts_word = !text[..range.start].ends_with(|c: char| c.is_ascii_alphanumeric());
            let inside = |marks: usize| {
                text.get(range.start + marks..range.end.saturating_sub(marks)).unwrap_or_default()
            };
            let starred = text[range.clone()].starts_with('*') && starts_word;
            let inner = match event {
                _ if range.start < done => continue,
                // Without colour, the backticks are all that sets a name apart.
                Event::Code(code) if self.surface.has_colour => {
                    vec![(plain.cyan(), code.into_string())]
                }
                Event::Start(Tag::Strong) if starred && range.len() < 1000 => {
                    self.spans(inside(2), plain.bold())
                }
                Event::Start(Tag::Emphasis)
                    if starred && self.surface.has_colour && !inside(1).contains(['.', '*']) =>
                {
                    vec![(plain.italic(), inside(1).into())]
                }
                _ => continue,
            };
            spans.push((plain, text[done..range.start].into()));
            spans.extend(inner);
            done = range.end;
        }
        spans.push((plain, text[done..].into()));
        spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(text: &str) -> String {
        let mut markdown = Markdown::new(Surface::default(), 40);
        let mut lines: Vec<_> = text.lines().flat_map(|line| markdown.line(line)).collect();
        lines.extend(markdown.finish());
        lines.join("\n")
    }

    #[test]
    fn file_names_come_out_as_they_went_in() {
        for line in
            ["__init__.py and _a_b_", "*.jpg or *.png", "a*b*c", r"x\_y &amp; <b>", "#1 [a](b)"]
        {
            assert_eq!(render(line), line);
        }
    }

    #[test]
    fn marks_become_layout() {
        let text = "## Found\n- **two** files\n```\n- kept\n```\n| name | size |\n|---|--:|\n| 旅行.txt | 3 B |";
        assert_eq!(render(text), "Found\n• two files\n  - kept\nname      size\n旅行.txt  3 B");
    }
}
