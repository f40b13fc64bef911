//! What each key and mouse event means.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::store::Direction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Quit,
    /// Quits even from an overlay, which `Quit` only closes.
    Interrupt,
    Help,
    /// The view with this tab, from 0.
    Show(usize),
    CycleView(Direction),
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
    Open,
    Back,
    Search,
    Sort,
    GroupBy,
    Pause,
    Export,
    /// Shows the selected op's code, and Back returns.
    Code,
    ZoomIn,
    ZoomOut,
    Fit,
    StepOp(Direction),
    StepInGroup(Direction),
    Click(Position),
    Drag(Position),
    WheelUp(Position),
    WheelDown(Position),
}

impl Action {
    /// Whether it opens the row that it chose. Enter does, and so does a click on the cursor's own row.
    pub(crate) fn opens(self, is_on_cursor: bool) -> bool {
        self == Self::Open || (matches!(self, Self::Click(_)) && is_on_cursor)
    }

    pub(crate) fn of_key(key: KeyEvent) -> Option<Self> {
        if key.modifiers.contains(KeyModifiers::CONTROL) && !key.modifiers.contains(KeyModifiers::ALT) {
            return match key.code {
                KeyCode::Char('c') => Some(Self::Interrupt),
                KeyCode::Char('d' | 'f') => Some(Self::PageDown),
                KeyCode::Char('u' | 'b') => Some(Self::PageUp),
                _ => None,
            };
        }
        Some(match key.code {
            KeyCode::Char('q') => Self::Quit,
            KeyCode::Char('?') | KeyCode::F(1) => Self::Help,
            KeyCode::Char(digit @ '1'..='9') => Self::Show(digit as usize - '1' as usize),
            KeyCode::Tab => Self::CycleView(Direction::Later),
            KeyCode::BackTab => Self::CycleView(Direction::Earlier),
            KeyCode::Up | KeyCode::Char('k') => Self::Up,
            KeyCode::Down | KeyCode::Char('j') => Self::Down,
            KeyCode::Left | KeyCode::Char('h') => Self::Left,
            KeyCode::Right | KeyCode::Char('l') => Self::Right,
            KeyCode::PageUp => Self::PageUp,
            KeyCode::PageDown => Self::PageDown,
            KeyCode::Home | KeyCode::Char('g' | '0') => Self::First,
            KeyCode::End | KeyCode::Char('G' | '$') => Self::Last,
            KeyCode::Enter => Self::Open,
            KeyCode::Esc | KeyCode::Backspace => Self::Back,
            KeyCode::Char('/') => Self::Search,
            KeyCode::Char('s') => Self::Sort,
            KeyCode::Char('b') => Self::GroupBy,
            KeyCode::Char(' ' | 'p') => Self::Pause,
            KeyCode::Char('c') => Self::Code,
            KeyCode::Char('e') => Self::Export,
            KeyCode::Char('+' | '=') => Self::ZoomIn,
            KeyCode::Char('-') => Self::ZoomOut,
            KeyCode::Char('f') => Self::Fit,
            KeyCode::Char('[' | ',') => Self::StepOp(Direction::Earlier),
            KeyCode::Char(']' | '.') => Self::StepOp(Direction::Later),
            KeyCode::Char('N') => Self::StepInGroup(Direction::Earlier),
            KeyCode::Char('n') => Self::StepInGroup(Direction::Later),
            _ => return None,
        })
    }

    pub(crate) fn of_mouse(mouse: MouseEvent) -> Option<Self> {
        let at = Position::new(mouse.column, mouse.row);
        Some(match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => Self::Click(at),
            MouseEventKind::Down(MouseButton::Right) => Self::Back,
            MouseEventKind::Drag(MouseButton::Left) => Self::Drag(at),
            MouseEventKind::ScrollUp => Self::WheelUp(at),
            MouseEventKind::ScrollDown => Self::WheelDown(at),
            _ => return None,
        })
    }

    /// Where this takes a cursor that is `at` one of `count` rows, `page` of which are in view.
    pub(crate) fn moves(self, at: usize, count: usize, page: usize) -> Option<usize> {
        let to = match self {
            Self::Up | Self::WheelUp(_) => at.saturating_sub(1),
            Self::Down | Self::WheelDown(_) => at + 1,
            Self::PageUp => at.saturating_sub(page),
            Self::PageDown => at + page,
            Self::First => 0,
            Self::Last => usize::MAX,
            _ => return None,
        };
        Some(to.min(count.checked_sub(1)?))
    }
}
