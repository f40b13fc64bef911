//! An op's timeline in ASCII, which survives any terminal and any pull request.

use hexprof_analyzer::phases::{Activity, Cell, Engine, Timeline};
use hexprof_model::figures::{count, duration, percent};
use hexprof_model::{Batch, EventKind, Op};

use crate::document::Document;
use crate::event_letters::letter;

const LABEL_WIDTH: usize = 6;
/// The label, two bars and the busy share.
const MARGINS: usize = LABEL_WIDTH + 2 + 7;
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
        format!("{label:LABEL_WIDTH$}|{cells}|{:>7}", percent(row.busy))
    });
    let time = batch.mhz().map_or(op.usec.0 as f64, |mhz| op.cycles.0 as f64 / mhz);
    let end = format!("{} cycles, {}", count(op.cycles.0), duration(time));
    let axis = format!("{:LABEL_WIDTH$}0{end:>room$}   busy", "", room = columns + 1);
    page.drawing([axis].into_iter().chain(rows).collect::<Vec<_>>()).note(legend.text(batch));
    page
}

/// What the drawing has shown so far, each with its glyph.
#[derive(Default)]
struct Legend(Vec<(Activity, char)>);

impl Legend {
    fn glyph(&mut self, cell: Cell) -> char {
        let known = self.0.iter().find(|entry| entry.0 == cell.activity).map(|entry| entry.1);
        let glyph = known.unwrap_or_else(|| {
            let glyph = Self::new_glyph(cell.activity);
            self.0.push((cell.activity, glyph));
            glyph
        });
        match glyph {
            _ if cell.fill >= 0.5 => glyph,
            '=' => '-',
            _ => glyph.to_ascii_lowercase(),
        }
    }

    fn new_glyph(activity: Activity) -> char {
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
        self.0.sort_by_key(|entry| (!entry.1.is_ascii_alphabetic(), entry.1));
        let entries = self.0.iter().filter_map(|&(activity, glyph)| {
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
