//! A result as headings, sentences and tables. Each command builds one [`Document`], and the renderers
//! here do all layout and escaping, so a log's text stays text in every format.

pub(crate) mod commands;
mod markdown;
mod text;

pub use text::TextStyle;

/// A result as a sequence of blocks, in no format yet. Render it with [`Self::to_text`] or
/// [`Self::to_markdown`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Block {
    Heading(String),
    Paragraph(String),
    Note(String),
    Fields(Vec<(String, String)>),
    List(Vec<String>),
    Table(Table),
    Drawing(Vec<String>),
    Details(String, Document),
}

impl Document {
    /// An empty document.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the title of the blocks that follow.
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    /// Adds running text, which a terminal wraps.
    pub fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    /// Adds small print: a legend, a caveat, or what to try next.
    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Note(text.into()))
    }

    /// Adds labelled values, one to a line.
    pub fn fields<L: Into<String>>(&mut self, fields: impl IntoIterator<Item = (L, String)>) -> &mut Self {
        self.push(Block::Fields(fields.into_iter().map(|(label, value)| (label.into(), value)).collect()))
    }

    /// Adds a numbered list.
    pub fn list(&mut self, items: impl IntoIterator<Item = String>) -> &mut Self {
        self.push(Block::List(items.into_iter().collect()))
    }

    /// Adds a table. Columns in which every cell is empty are not shown.
    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Block::Table(table))
    }

    /// Adds lines in a fixed-width font that are never wrapped: a chart, or a command to copy.
    pub fn drawing(&mut self, lines: impl IntoIterator<Item = String>) -> &mut Self {
        self.push(Block::Drawing(lines.into_iter().collect()))
    }

    /// Adds a section under `summary`. Markdown folds it away, and text shows it in full.
    pub fn details(&mut self, summary: impl Into<String>, body: Document) -> &mut Self {
        self.push(Block::Details(summary.into(), body))
    }

    /// Adds all the blocks of `other` at the end.
    pub fn append(&mut self, other: Document) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}

/// Rows of text under titled columns. An empty cell means that the column does not apply to the row. An
/// unknown value is written as `?`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these columns and no rows.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    /// Adds a row, with one cell for each column. Missing cells are empty, and extra ones are dropped.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let mut cells: Vec<_> = cells.into_iter().collect();
        cells.resize(self.columns.len(), String::new());
        self.rows.push(cells);
    }
}

/// The title of one column of a [`Table`], and how its cells are laid out.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub(crate) title: String,
    pub(crate) kind: ColumnKind,
    /// `Some` if it may move under its row; the text is put before its value there.
    fold_label: Option<String>,
    folds_last: bool,
    /// Its cells are broken only after every foldable column has folded.
    breaks_last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ColumnKind {
    Words,
    Code,
    Number,
}

impl Column {
    /// A column of ordinary text, aligned to the left.
    pub fn words(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            kind: ColumnKind::Words,
            fold_label: None,
            folds_last: false,
            breaks_last: false,
        }
    }

    /// A column of dims, names or other text from a log. Markdown sets it as code.
    pub fn code(title: impl Into<String>) -> Self {
        Self { kind: ColumnKind::Code, ..Self::words(title) }
    }

    /// A column of figures, aligned to the right and never wrapped.
    pub fn number(title: impl Into<String>) -> Self {
        Self { kind: ColumnKind::Number, ..Self::words(title) }
    }

    /// In a terminal too narrow for the table, its cells move to a line under their row.
    #[must_use]
    pub(crate) fn foldable(self) -> Self {
        Self { fold_label: Some(String::new()), ..self }
    }

    /// A foldable column that stays in its row if the others' folding makes room.
    #[must_use]
    pub(crate) fn kept_if_room(self) -> Self {
        Self { folds_last: true, ..self }
    }

    /// For names that have no space at which to wrap.
    #[must_use]
    pub(crate) fn whole_if_room(self) -> Self {
        Self { breaks_last: true, ..self }
    }

    /// Like [`Self::foldable`], for cells that need their column's title to be understood.
    #[must_use]
    pub(crate) fn foldable_with_title(self) -> Self {
        Self { fold_label: Some(format!("{} ", self.title)), ..self }
    }
}
