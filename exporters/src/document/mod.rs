//! A result as headings, sentences and tables. Each command builds one [`Document`], and the renderers
//! here do all layout and escaping, so a log's text stays text in every format.

pub(crate) mod commands;
mod markdown;
mod text;

pub use text::TextStyle;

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
    pub fn new() -> Self {
        Self::default()
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    /// Small print: a legend, a caveat, what to try next.
    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Note(text.into()))
    }

    /// Labelled values, one to a line.
    pub fn fields<L: Into<String>>(&mut self, fields: impl IntoIterator<Item = (L, String)>) -> &mut Self {
        self.push(Block::Fields(fields.into_iter().map(|(label, value)| (label.into(), value)).collect()))
    }

    /// Numbered items.
    pub fn list(&mut self, items: impl IntoIterator<Item = String>) -> &mut Self {
        self.push(Block::List(items.into_iter().collect()))
    }

    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Block::Table(table))
    }

    /// Lines in a fixed-width font, never wrapped: a chart, or a command to copy.
    pub fn drawing(&mut self, lines: impl IntoIterator<Item = String>) -> &mut Self {
        self.push(Block::Drawing(lines.into_iter().collect()))
    }

    /// Folded away in Markdown; a plain section in text.
    pub fn details(&mut self, summary: impl Into<String>, body: Document) -> &mut Self {
        self.push(Block::Details(summary.into(), body))
    }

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

/// An empty cell means that the column does not apply to the row; unknown is written out as `?`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    /// One cell for each column.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let mut cells: Vec<_> = cells.into_iter().collect();
        cells.resize(self.columns.len(), String::new());
        self.rows.push(cells);
    }
}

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
    pub fn words(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            kind: ColumnKind::Words,
            fold_label: None,
            folds_last: false,
            breaks_last: false,
        }
    }

    /// Dims, names and other text from a log. Markdown sets it as code.
    pub fn code(title: impl Into<String>) -> Self {
        Self { kind: ColumnKind::Code, ..Self::words(title) }
    }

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
