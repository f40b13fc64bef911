//! Time over the two main tiling parameters, for a terminal and as SVG.

use hexprof_model::USEC_PER_MSEC;
use hexprof_model::figures::{duration, number};
use hexprof_tuner::search::{HeatMap, TunedOp, Tuning};

use crate::document::Document;
use crate::markup::{Markup, SVG_NAMESPACE, xml};

/// A range of times, and how its cells look.
struct TimeBand {
    /// The range ends at this many times the best time.
    max_ratio: f64,
    label: &'static str,
    /// In a terminal.
    shade: char,
    /// In the picture: the colours of the cell and of its text.
    fill: &'static str,
    ink: &'static str,
}

static LEVELS: [TimeBand; 5] = [
    TimeBand { max_ratio: 1.02, label: "within 2%", shade: ' ', fill: "#fff7ec", ink: "#111" },
    TimeBand { max_ratio: 1.10, label: "10%", shade: '░', fill: "#fdd49e", ink: "#111" },
    TimeBand { max_ratio: 1.50, label: "50%", shade: '▒', fill: "#fc8d59", ink: "#111" },
    TimeBand { max_ratio: 3.00, label: "3x", shade: '▓', fill: "#d7301f", ink: "#fff" },
    TimeBand { max_ratio: f64::INFINITY, label: "slower", shade: '█', fill: "#7f0000", ink: "#fff" },
];

/// From this time on, a terminal's cell has no room for microseconds.
const MAX_CELL_USEC: f64 = 99_999.0;
/// In a terminal: the characters of a row's label, at least, and of a cell's shade and time.
const LEAST_LABEL_CHARS: usize = 4;
const CELL_CHARS: usize = 6;

// The picture's lengths, in pixels.
const CELL_WIDTH: usize = 84;
const CELL_HEIGHT: usize = 30;
const CELL_GAP: usize = 3;
const LEFT: usize = 64;
const TOP: usize = 96;
const FOOT: usize = 64;
const CAPTION_LEFT: usize = 16;
const LABEL_GAP: usize = 8;
const LEGEND_GAP: usize = 14;
const LEGEND_STEP: usize = 100;
const WIDTH: usize = LEFT + 8 * CELL_WIDTH + 24;

const NO_FIT_FILL: &str = "#e6e6e6";
const FRAME_COLOUR: &str = "#2b8cff";
const PICTURE_NOTE: &str = "Colour: time over the best's. Solid frame: the best. Dashed: the default's cell. Grey: does not fit VTCM.";

fn level(map: &HeatMap, usec: f64) -> &'static TimeBand {
    let (row, column) = map.best;
    let best = map.usec[row][column].unwrap_or(usec);
    LEVELS.iter().find(|level| usec <= best * level.max_ratio).unwrap_or(&LEVELS[LEVELS.len() - 1])
}

fn corner(map: &HeatMap) -> String {
    format!("{}\\{}", map.rows.name, map.columns.name)
}

fn axes_text(map: &HeatMap) -> String {
    let rows = &map.rows;
    let columns = &map.columns;
    format!("Down: {}, {}. Across: {}, {}.", rows.name, rows.meaning, columns.name, columns.meaning)
}

pub(super) fn document(map: &HeatMap) -> Document {
    let slowest = map.usec.iter().flatten().flatten().fold(0.0, |slowest: f64, usec| slowest.max(*usec));
    let in_usec = slowest < MAX_CELL_USEC;
    let unit = if in_usec { "µs" } else { "ms" };
    let scale = if in_usec { 1.0 } else { USEC_PER_MSEC as f64 };
    let corner = corner(map);
    let label_width = corner.len().max(LEAST_LABEL_CHARS);
    let header = map
        .columns
        .values
        .iter()
        .fold(corner.clone(), |line, value| format!("{line:<label_width$}{value:>7} "));
    let rows = map.rows.values.iter().zip(&map.usec).enumerate().map(|(row, (value, cells))| {
        cells.iter().enumerate().fold(format!("{value:>label_width$}"), |line, (column, usec)| {
            let mark = match Some((row, column)) {
                place if place == Some(map.best) => '*',
                place if place == map.default => 'd',
                _ => ' ',
            };
            let (shade, text) = usec.map_or((' ', "-".to_owned()), |usec| {
                (level(map, usec).shade, number(usec / scale).replace(',', ""))
            });
            format!(
                "{line}{}{text}{mark}",
                format_args!(" {}", shade.to_string().repeat(CELL_CHARS.saturating_sub(text.len())))
            )
        })
    });
    let shades: Vec<_> = LEVELS[1..].iter().map(|level| format!("{} {}", level.shade, level.label)).collect();
    let mut page = Document::new();
    page.heading(format!("Heat map of the {} path, in simulated {unit}", map.path));
    page.drawing([header].into_iter().chain(rows));
    page.note(format!(
        "{} Each cell is the best that ran with its two values. * best, d the default's cell, - does not fit. \
         Unshaded is within 2% of the best; {}.",
        axes_text(map),
        shades.join(", ")
    ));
    page
}

/// A whole SVG file with one heat map for each tuned op, from the top down.
pub fn svg(tuning: &Tuning) -> String {
    let mut maps = Vec::new();
    let mut height = 0;
    for op in &tuning.ops {
        maps.push(xml! { g(transform = format!("translate(0 {height})")) : drawn(op, &tuning.chip); });
        height += TOP + op.heat_map.usec.len() * CELL_HEIGHT + FOOT;
    }
    let picture = xml! {
        svg(
            xmlns = SVG_NAMESPACE,
            width = WIDTH,
            height = height,
            viewBox = format!("0 0 {WIDTH} {height}"),
            font-family = "sans-serif",
            font-size = "12"
        ) {
            rect(width = "100%", height = "100%", fill = "#fff");
            : Markup::from_iter(maps);
        }
    };
    picture.into_string() + "\n"
}

fn drawn(op: &TunedOp, chip: &str) -> Markup {
    let map = &op.heat_map;
    let caption = xml! {
        text(x = CAPTION_LEFT, y = "24", font-size = "15", font-weight = "bold") : format!("{} {}", op.op, op.dims);
        text(x = CAPTION_LEFT, y = "44") : format!("Simulated on {chip}: {}, {} path.", op.types, map.path);
        text(x = CAPTION_LEFT, y = "62") : axes_text(map);
    };
    xml! {
        : caption;
        text(x = LEFT - LABEL_GAP, y = TOP - LABEL_GAP, text-anchor = "end", font-style = "italic") : corner(map);
        @ for (column, value) in map.columns.values.iter().enumerate() {
            text(x = LEFT + column * CELL_WIDTH + CELL_WIDTH / 2, y = TOP - LABEL_GAP, text-anchor = "middle") : value;
        }
        @ for (row, value) in map.rows.values.iter().enumerate() {
            text(x = LEFT - LABEL_GAP, y = TOP + row * CELL_HEIGHT, dy = "19", text-anchor = "end") : value;
            @ for column in 0..map.columns.values.len() { : cell(map, row, column); }
        }
        : legend(TOP + map.usec.len() * CELL_HEIGHT + LEGEND_GAP);
    }
}

fn legend(y: usize) -> Markup {
    xml! {
        @ for (x, level) in (LEFT..).step_by(LEGEND_STEP).zip(&LEVELS) {
            rect(x = x, y = y, width = "14", height = "14", fill = level.fill, stroke = "#999");
            text(x = x, y = y, dx = "20", dy = "11") : level.label;
        }
        text(x = LEFT, y = y, dy = "34") : PICTURE_NOTE;
    }
}

fn cell(map: &HeatMap, row: usize, column: usize) -> Markup {
    let x = LEFT + column * CELL_WIDTH;
    let y = TOP + row * CELL_HEIGHT;
    let width = CELL_WIDTH - CELL_GAP;
    let usec = map.usec[row][column];
    let is_best = map.best == (row, column);
    let is_framed = is_best || map.default == Some((row, column));
    xml! {
        rect(
            x = x,
            y = y,
            width = width,
            height = CELL_HEIGHT - CELL_GAP,
            fill = usec.map_or(NO_FIT_FILL, |usec| level(map, usec).fill),
            stroke ?= is_framed.then_some(FRAME_COLOUR),
            stroke-width ?= is_framed.then_some("3"),
            stroke-dasharray ?= (is_framed && !is_best).then_some("5 3")
        );
        @ if let Some(usec) = usec {
            text(x = x + width / 2, y = y, dy = "18", text-anchor = "middle", fill = level(map, usec).ink) : duration(usec);
        }
    }
}
