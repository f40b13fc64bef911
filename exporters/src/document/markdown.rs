//! Documents as GitHub's Markdown.

use hexprof_model::text::printable;

use super::commands::{Stretch, stretches};
use super::{Block, ColumnKind, Document, Table};
use crate::markup::html;

const SHORTEST_FENCE: usize = 3;

impl Document {
    /// The document as GitHub's Markdown, with its text escaped.
    pub fn to_markdown(&self) -> String {
        self.blocks().iter().map(block).collect::<Vec<_>>().join("\n")
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("### {}\n", prose(text)),
        Block::Paragraph(text) => format!("{}\n", sentence(text)),
        Block::Note(text) => format!("<sub>{}</sub>\n", sentence(text)),
        Block::Fields(fields) => {
            lines(fields.iter().map(|(label, value)| format!("- **{}**: {}", prose(label), sentence(value))))
        }
        Block::List(items) => {
            lines(items.iter().enumerate().map(|(index, item)| format!("{}. {}", index + 1, sentence(item))))
        }
        Block::Table(rows) => table(rows),
        Block::Drawing(drawn) => {
            let body = lines(drawn.iter().map(|line| printable(line).trim_end().to_owned()));
            let fence = "`".repeat((longest_backtick_run(&body) + 1).max(SHORTEST_FENCE));
            format!("{fence}text\n{body}{fence}\n")
        }
        Block::Details(summary, body) => {
            let summary = html! { summary : summary; }.into_string();
            format!("<details>{summary}\n\n{}\n</details>\n", body.to_markdown())
        }
    }
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| line + "\n").collect()
}

fn table(table: &Table) -> String {
    let in_use =
        |index: &usize| table.rows.is_empty() || table.rows.iter().any(|row| !row[*index].is_empty());
    let shown: Vec<usize> = (0..table.columns.len()).filter(in_use).collect();
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |", shown.iter().map(|&index| cell(index)).collect::<Vec<_>>().join(" | "))
    };
    let kind = |index: usize| table.columns[index].kind;
    let titles = line(&|index| prose(&table.columns[index].title));
    let rule = line(&|index| if kind(index) == ColumnKind::Number { "--:" } else { "---" }.to_owned());
    let rows = table.rows.iter().map(|row| {
        line(&|index| if kind(index) == ColumnKind::Code { code(&row[index]) } else { prose(&row[index]) })
    });
    lines([titles, rule].into_iter().chain(rows))
}

/// Like [`prose`], with the commands that it quotes as code.
fn sentence(text: &str) -> String {
    let spell = |stretch| match stretch {
        Stretch::Words(words) => escaped(words),
        Stretch::Command(command) => format!("`{command}`"),
    };
    stretches(printable(text).trim()).into_iter().map(spell).collect()
}

fn prose(text: &str) -> String {
    escaped(printable(text).trim())
}

/// Escapes what would become markup, a mention or a link, and leaves `MUL_MAT` and `->` legible.
fn escaped(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_word = |index: usize| chars.get(index).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::with_capacity(text.len());
    for (index, &c) in chars.iter().enumerate() {
        let markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '&' => true,
            '_' => !(index > 0 && is_word(index - 1) && is_word(index + 1)),
            '#' | '>' => index == 0,
            '-' | '+' => index == 0 && !is_word(1),
            ':' => chars.get(index + 1) == Some(&'/'),
            _ => false,
        };
        match c {
            '<' => escaped.push_str("&lt;"),
            '@' if is_word(index + 1) => escaped.push_str("@<!-- -->"),
            _ if markup => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn code(text: &str) -> String {
    let text = printable(text);
    // No spelling keeps a backslash before a pipe inside a code span of a table.
    if text.trim().is_empty() || text.contains("\\|") {
        return prose(&text);
    }
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", text.replace('|', "\\|"))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_prose_stays_text() {
        assert_eq!(prose("<b>*a* [b](c) @d _e_"), r"&lt;b>\*a\* \[b\](c) @<!-- -->d \_e\_");
        assert_eq!(prose("MUL_MAT 4:4 -> 4:1"), "MUL_MAT 4:4 -> 4:1");
    }

    #[test]
    fn a_quoted_command_is_a_code_span() {
        assert_eq!(
            sentence("Run `hexprof tiling --filter 'a*'`, not `*`."),
            r"Run `hexprof tiling --filter 'a*'`, not \`\*\`."
        );
    }

    #[test]
    fn code_cannot_end_its_cell_or_its_span() {
        assert_eq!(code("a|b`c"), r"`` a\|b`c ``");
    }

    #[test]
    fn a_drawing_cannot_close_its_fence() {
        assert_eq!(Document::new().drawing(["```".to_owned()]).to_markdown(), "````text\n```\n````\n");
    }
}
