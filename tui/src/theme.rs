//! Colours. Text uses the terminal's own palette, and bars use mid-tones with black labels, so both read on
//! light and on dark backgrounds.

use hexprof_analyzer::Phase;
use hexprof_analyzer::phases::Part;
use hexprof_model::EventKind;
use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

pub(crate) const BLUE: Color = Color::Indexed(75);
pub(crate) const GREY: Color = Color::Indexed(246);
const GREEN: Color = Color::Indexed(71);
const AMBER: Color = Color::Indexed(179);
const RED: Color = Color::Indexed(167);
const VIOLET: Color = Color::Indexed(140);
const TEAL: Color = Color::Indexed(37);
const PINK: Color = Color::Indexed(175);
const KHAKI: Color = Color::Indexed(144);
const SLATE: Color = Color::Indexed(109);
const LAVENDER: Color = Color::Indexed(103);
const INK: Color = Color::Indexed(16);

pub(crate) const HEADING: Style = Style::new().add_modifier(Modifier::BOLD);
pub(crate) const LABEL: Style = Style::new().fg(Color::Cyan);
pub(crate) const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub(crate) const CHOSEN: Style = Style::new().add_modifier(Modifier::REVERSED);
pub(crate) const TROUBLE: Style = Style::new().fg(Color::Red).add_modifier(Modifier::BOLD);
pub(crate) const NOTICE: Style = on(AMBER);
pub(crate) const RUNNING: Style = on(GREEN);

/// For a label on a bar.
pub(crate) const fn on(colour: Color) -> Style {
    Style::new().fg(INK).bg(colour)
}

/// For things that need only differ from their neighbours.
pub(crate) fn nth(index: usize) -> Color {
    const WHEEL: [Color; 7] = [BLUE, AMBER, GREEN, VIOLET, TEAL, PINK, RED];
    WHEEL[index % WHEEL.len()]
}

/// The kinds of op that have a colour of their own, which is the same in every view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OpColour {
    Product,
    Convolution,
    Attention,
    Copy,
    Norm,
    Other,
}

impl OpColour {
    pub(crate) fn of(op: &str) -> Self {
        let starts = |names: &[&str]| names.iter().any(|name| op.starts_with(name));
        match () {
            () if starts(&["MUL_MAT", "MatMul", "Gemm", "FullyConnected"]) => Self::Product,
            () if starts(&["RMS_NORM", "NORM", "L2_NORM", "GROUP_NORM"]) => Self::Norm,
            () if starts(&["CONT", "CPY", "DUP", "CONCAT", "GET_ROWS", "SET_ROWS", "Transpose"]) => {
                Self::Copy
            }
            () if starts(&["FLASH_ATTN", "SOFT_MAX", "GATED_DELTA_NET"]) => Self::Attention,
            () if starts(&["CONV", "IM2COL", "Conv"]) => Self::Convolution,
            () => Self::Other,
        }
    }

    pub(crate) fn colour(self) -> Color {
        match self {
            Self::Product => BLUE,
            Self::Convolution => VIOLET,
            Self::Attention => GREEN,
            Self::Copy => RED,
            Self::Norm => TEAL,
            Self::Other => AMBER,
        }
    }
}

/// Duller than the ops under them.
pub(crate) fn of_phase(phase: Phase) -> Color {
    match phase {
        Phase::Prefill => KHAKI,
        Phase::Decode => SLATE,
        Phase::Encoder => LAVENDER,
        _ => GREY,
    }
}

pub(crate) fn of_event(kind: EventKind) -> Color {
    match kind {
        EventKind::DMA => AMBER,
        EventKind::HMX_COMP => VIOLET,
        EventKind::HVX_A_PREP | EventKind::HVX_A_QUANT => TEAL,
        EventKind::HVX_W_PREP | EventKind::HVX_W_DEQUANT => BLUE,
        EventKind::HVX_O_PROC => PINK,
        EventKind::DMA_WAIT | EventKind::HMX_WAIT | EventKind::FENCE => RED,
        _ if kind.is_hvx() => GREEN,
        _ => GREY,
    }
}

pub(crate) fn of_part(part: Part) -> Color {
    match part {
        Part::Overlap => BLUE,
        Part::Hmx => VIOLET,
        Part::Hvx => GREEN,
        Part::DmaWait => AMBER,
        Part::Lost | Part::Fence => RED,
        Part::Untraced => GREY,
        _ => TEAL,
    }
}

/// Labelled bars turn to reverse video, and grey blocks to shaded ones.
pub(crate) fn remove_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if cell.fg == INK {
            cell.modifier.insert(Modifier::REVERSED);
        } else if cell.bg == GREY {
            cell.set_symbol("▓");
        } else if cell.fg == GREY && cell.symbol() == "█" {
            cell.set_symbol("▒");
        }
        cell.fg = Color::Reset;
        cell.bg = Color::Reset;
    }
}
