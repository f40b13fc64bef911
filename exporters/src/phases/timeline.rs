//! An op's timeline in ASCII, which survives any terminal and any pull request.

use hexprof_analyzer::phases::{Activity, Cell, Engine, Timeline};
use hexprof_model::figures::{count, duration, percent};
use hexprof_model::{Batch, EventKind, Op};

use crate::document::Document;
use crate::event_letters::letter;

const LABEL_WIDTH: usize = 6;
const BUSY_WIDTH: usize = 7;
/// The label, two bars and the busy share.
const MARGINS: usize = LABEL_WIDTH + "||".len() + BUSY_WIDTH;
/// A column that is less full gets a small letter.
const LEAST_FILL_OF_CAPITAL: f32 = 0.5;
const MIN_COLUMNS: usize = 20;

/// The drawing and its legend. Empty for an op without events.
pub(super) fn document(batch: &Batch, op: &Op, width: usize) -> Document {
    let columns = width.saturating_sub(MARGINS).max(MIN_COLUMNS);
    let timeline = Timeline::of(batch, op, columns);
    let mut page = Document::new();
    if batch.spans_of(op).next().is_none() {
        return page;
    }
    let mut legend = Legend::default();
    let rows = timeline.rows.iter().map(|row| {
        let label = match row.engine {
            Engine::Hmx => "HMX".to_owned(),
            Engine::Hvx(thread) => format!("HVX {thread}"),
            _ => "DMA".to_owned(),
        };
        let cells: String = row.cells.iter().map(|cell| legend.glyph(*cell)).collect();
        format!("{label:LABEL_WIDTH$}|{cells}|{:>BUSY_WIDTH$}", percent(row.busy))
    });

    let end = format!("{} cycles, {}", count(op.cycles.0), duration(timeline.usec));
    let axis = format!("{:LABEL_WIDTH$}0{end:>room$}   busy", "", room = columns + 1);
    page.drawing([axis].into_iter().chain(rows).collect::<Vec<_>>()).note(legend.text(batch));
    page
}

/// What the drawing has shown so far.
#[derive(Default)]
struct Legend(Vec<Activity>);

impl Legend {
    fn glyph(&mut self, cell: Cell) -> char {
        if !self.0.contains(&cell.activity) {
            self.0.push(cell.activity);
        }
        match cell.activity {
            activity if cell.fill >= LEAST_FILL_OF_CAPITAL => Self::full_glyph(activity),
            Activity::Event(EventKind::DMA) => '-',
            activity => Self::full_glyph(activity).to_ascii_lowercase(),
        }
    }

    fn full_glyph(activity: Activity) -> char {
        match activity {
            Activity::Event(EventKind::DMA) => '=',
            Activity::Event(kind) => letter(kind),
            Activity::DmaWait => '.',
            Activity::Lost => '?',
            _ => ' ',
        }
    }

    /// No-break spaces keep each glyph with its name.
    fn text(mut self, batch: &Batch) -> String {
        self.0.sort_by_key(|activity| {
            let glyph = Self::full_glyph(*activity);
            (!glyph.is_ascii_alphabetic(), glyph)
        });
        let entries = self.0.iter().filter_map(|&activity| {
            let glyph = Self::full_glyph(activity);
            let name = match activity {
                Activity::Event(EventKind::DMA) => "DMA in flight",
                Activity::Event(kind) => batch.run.event_name(kind),
                Activity::DmaWait => "DMA wait (inferred)",
                Activity::Lost => "events lost",
                _ => return None,
            };
            Some(format!("{glyph}\u{a0}{name}"))
        });
        let entries = entries.collect::<Vec<_>>().join(", ");
        format!("{entries}. Lower case and - fill under half a column; blank is untraced.")
    }
}
