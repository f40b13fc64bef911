//! `--format`. The [`output`] module prints in the format that it names.

use clap::{Args, ValueEnum};

use crate::output;

/// Markdown is read elsewhere than in this terminal.
const MARKDOWN_COLUMNS: usize = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct FormatFlag {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub(crate) format: Format,
}

impl FormatFlag {
    /// The columns that a drawing may take.
    pub(crate) fn drawing_width(self) -> usize {
        if self.format == Format::Text { output::width() } else { MARKDOWN_COLUMNS }
    }
}
