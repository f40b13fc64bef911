//! Time over the two main tiling parameters, for a terminal and as SVG.

use std::fmt::Write;

use hexprof_model::figures::{duration, number};
use hexprof_tuner::search::{HeatMap, TunedOp, Tuning};

use crate::document::Document;

/// Up to so many times the best time: the legend's words, a shade, and a fill with its ink.
const LEVELS: [(f64, &str, char, &str, &str); 5] = [
    (1.02, "within 2%", ' ', "#fff7ec", "#111"),
    (1.10, "10%", '░', "#fdd49e", "#111"),
    (1.50, "50%", '▒', "#fc8d59", "#111"),
    (3.00, "3x", '▓', "#d7301f", "#fff"),
    (f64::INFINITY, "slower", '█', "#7f0000", "#fff"),
];

const CELL: (usize, usize) = (84, 30);
const MARGIN: (usize, usize) = (64, 96);
const FOOT: usize = 64;
const WIDTH: usize = MARGIN.0 + 8 * CELL.0 + 24;

fn level(map: &HeatMap, usec: f64) -> usize {
    let best = map.usec[map.best.0][map.best.1].unwrap_or(usec);
    LEVELS.iter().position(|level| usec <= best * level.0).unwrap_or(LEVELS.len() - 1)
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
    let (unit, scale) = if slowest < 99_999.0 { ("µs", 1.0) } else { ("ms", 1e3) };
    let corner = corner(map);
    let label_width = corner.len().max(4);
    let header = map
        .columns
        .values
        .iter()
        .fold(corner.clone(), |line, value| format!("{line:<label_width$}{value:>7} "));
    let rows = map.rows.values.iter().zip(&map.usec).enumerate().map(|(row, (value, cells))| {
        cells.iter().enumerate().fold(format!("{value:>label_width$}"), |line, (column, usec)| {
            let marks = [(Some(map.best), '*'), (map.default, 'd')];
            let mark = marks.iter().find(|mark| mark.0 == Some((row, column))).map_or(' ', |mark| mark.1);
            let (shade, text) = usec.map_or((' ', "-".to_owned()), |usec| {
                (LEVELS[level(map, usec)].2, number(usec / scale).replace(',', ""))
            });
            format!(
                "{line}{}{text}{mark}",
                format_args!(" {}", shade.to_string().repeat(6usize.saturating_sub(text.len())))
            )
        })
    });
    let shades: Vec<_> = LEVELS[1..].iter().map(|level| format!("{} {}", level.2, level.1)).collect();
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

/// One map for each op, from the top down.
pub fn svg(tuning: &Tuning) -> String {
    let mut body = String::new();
    let mut height = 0;
    for op in &tuning.ops {
        let _ = writeln!(body, "<g transform=\"translate(0 {height})\">\n{}</g>", drawn(op, &tuning.chip));
        height += MARGIN.1 + op.heat_map.usec.len() * CELL.1 + FOOT;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
    )
}

fn text(x: usize, y: usize, attributes: &str, words: &str) -> String {
    let words =
        hexprof_model::text::printable(words).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x}\" y=\"{y}\" {attributes}>{words}</text>\n")
}

fn drawn(op: &TunedOp, chip: &str) -> String {
    let map = &op.heat_map;
    let mut svg = text(16, 24, "font-size=\"15\" font-weight=\"bold\"", &format!("{} {}", op.op, op.dims));
    svg += &text(16, 44, "", &format!("Simulated on {chip}: {}, {} path.", op.types, map.path));
    svg += &text(16, 62, "", &axes_text(map));
    svg += &text(MARGIN.0 - 8, MARGIN.1 - 8, "text-anchor=\"end\" font-style=\"italic\"", &corner(map));
    for (column, value) in map.columns.values.iter().enumerate() {
        svg += &text(
            MARGIN.0 + column * CELL.0 + CELL.0 / 2,
            MARGIN.1 - 8,
            "text-anchor=\"middle\"",
            &value.to_string(),
        );
    }
    for (row, value) in map.rows.values.iter().enumerate() {
        svg += &text(MARGIN.0 - 8, MARGIN.1 + row * CELL.1 + 19, "text-anchor=\"end\"", &value.to_string());
        svg.extend((0..map.columns.values.len()).map(|column| cell(map, row, column)));
    }
    let foot = MARGIN.1 + map.usec.len() * CELL.1 + 14;
    for (index, (_, words, _, fill, _)) in LEVELS.iter().enumerate() {
        let x = MARGIN.0 + index * 100;
        let _ = writeln!(
            svg,
            "<rect x=\"{x}\" y=\"{foot}\" width=\"14\" height=\"14\" fill=\"{fill}\" stroke=\"#999\"/>"
        );
        svg += &text(x + 20, foot + 11, "", words);
    }
    svg + &text(
        MARGIN.0,
        foot + 34,
        "",
        "Colour: time over the best's. Solid frame: the best. Dashed: the default's cell. Grey: does not fit VTCM.",
    )
}

fn cell(map: &HeatMap, row: usize, column: usize) -> String {
    let x = MARGIN.0 + column * CELL.0;
    let y = MARGIN.1 + row * CELL.1;
    let usec = map.usec[row][column];
    let (.., fill, ink) = usec.map_or((0.0, "", ' ', "#e6e6e6", ""), |usec| LEVELS[level(map, usec)]);
    let frame = match Some((row, column)) {
        place if place == Some(map.best) => " stroke=\"#2b8cff\" stroke-width=\"3\"",
        place if place == map.default => " stroke=\"#2b8cff\" stroke-width=\"3\" stroke-dasharray=\"5 3\"",
        _ => "",
    };
    let width = CELL.0 - 3;
    let height = CELL.1 - 3;
    let label = usec.map(|usec| {
        text(x + width / 2, y + 18, &format!("text-anchor=\"middle\" fill=\"{ink}\""), &duration(usec))
    });
    format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"{fill}\"{frame}/>\n{}",
        label.unwrap_or_default()
    )
}
