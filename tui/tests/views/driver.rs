//! An explorer on a screen in memory.

use std::io::Cursor;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use hexprof_analyzer::{Labelled, Selection};
use hexprof_tui::{Explorer, Export, Feed, Options};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::{Buffer, Cell};
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::style::Modifier;

use crate::made_up::Passes;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_mins(2);

pub(crate) enum Exported {
    Trace(Vec<Labelled>),
    Markdown(String),
}

pub(crate) struct Driver {
    pub(crate) explorer: Explorer,
    pub(crate) terminal: Terminal<TestBackend>,
    pub(crate) exports: Receiver<Exported>,
}

/// A prompt and then tokens, of a model with two layers.
pub(crate) fn log(mode: u8, passes: usize) -> String {
    Passes::new(mode, 2).take(passes).collect()
}

/// A bar is blank cells on a colour, which plain text would not show.
fn spell(row: &[Cell]) -> String {
    let is_bar = |cell: &Cell| cell.symbol() == " " && cell.modifier.contains(Modifier::UNDERLINED);
    let runs = row.chunk_by(|a, b| is_bar(a) && is_bar(b));
    // A lone blank is a label's space.
    runs.map(|run| if run.len() > 1 { "█".repeat(run.len()) } else { run[0].symbol().to_owned() }).collect()
}

impl Driver {
    pub(crate) fn start(options: Options) -> (Self, Feed) {
        let (send, exports) = mpsc::channel();
        let export = move |word: &str, export: Export| {
            let exported = match export {
                Export::Trace(batches) => Exported::Trace(batches.collect()),
                Export::Markdown { document, .. } => Exported::Markdown(document.to_markdown()),
            };
            send.send(exported).map(|()| format!("run-{word}")).map_err(|_| "the disk is full".to_owned())
        };
        let (explorer, feed) = Explorer::new(options, Box::new(export));
        (Self { explorer, terminal: Terminal::new(TestBackend::new(80, 24)).unwrap(), exports }, feed)
    }

    pub(crate) fn open(log: &str) -> Self {
        Self::open_with(log, Options::new("run.log"), Selection::default())
    }

    pub(crate) fn open_with(log: &str, options: Options, selection: Selection) -> Self {
        let (mut driver, feed) = Self::start(options);
        crate::reading::read(Cursor::new(log.to_owned()), selection, &feed);
        feed.finish(Ok(()));
        driver.wait_until(|driver| !driver.explorer.is_reading());
        driver
    }

    /// Draws after everything that arrives, as the real loop does.
    pub(crate) fn wait_until(&mut self, is_done: impl Fn(&Self) -> bool) -> &mut Self {
        loop {
            self.terminal.draw(|frame| self.explorer.draw(frame)).unwrap();
            if is_done(self) && !self.explorer.is_working() {
                return self;
            }
            assert!(self.explorer.receive(PATIENCE), "nothing more came:\n{}", self.text());
        }
    }

    pub(crate) fn send(&mut self, event: &Event) -> &mut Self {
        self.explorer.handle(event);
        self.wait_until(|_| true)
    }

    /// `\n` is Enter, and `\x1b` is Esc.
    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                _ => KeyCode::Char(key),
            };
            self.send(&Event::Key(code.into()));
        }
        self
    }

    pub(crate) fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> &mut Self {
        self.send(&Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    /// On the first place that shows `text`.
    pub(crate) fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        let place = |(row, line): (u16, &str)| Some((line[..line.find(text)?].chars().count() as u16, row));
        let at =
            (0..).zip(screen.lines()).find_map(place).unwrap_or_else(|| panic!("no `{text}` in\n{screen}"));
        self.mouse(MouseEventKind::Down(MouseButton::Left), at)
    }

    pub(crate) fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.wait_until(|_| true)
    }

    pub(crate) fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    pub(crate) fn text(&self) -> String {
        let rows = self.buffer().content.chunks(usize::from(self.buffer().area.width).max(1));
        let lines = rows.map(spell);
        lines.map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub(crate) fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.text().contains(text), "no `{text}` in\n{}", self.text());
        self
    }

    #[track_caller]
    pub(crate) fn hides(&mut self, text: &str) -> &mut Self {
        assert!(!self.text().contains(text), "`{text}` is in\n{}", self.text());
        self
    }
}
