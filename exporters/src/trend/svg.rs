//! A trend as one SVG picture: a heat map for each grid, and a small chart for each series.

use hexprof_analyzer::trend::{Grid, Over, Series, Trend, TrendPoint};
use hexprof_model::figures::{duration, number};

use super::{charts, words};
use crate::diff::words::{capitalised, change};
use crate::markup::{Markup, SVG_NAMESPACE, pixels, xml};

// Lengths are in pixels.
const WIDTH: f64 = 1000.0;
const MARGIN: f64 = 20.0;
const LINE: f64 = 18.0;
const CHARTS_IN_ROW: usize = 2;
const CHART_WIDTH: f64 = (WIDTH - 2.0 * MARGIN) / CHARTS_IN_ROW as f64;
const CHART_HEIGHT: f64 = 210.0;
/// The plotted area within a chart.
const PLOT_LEFT: f64 = 70.0;
const PLOT_RIGHT_MARGIN: f64 = 30.0;
const PLOT_TOP: f64 = 52.0;
const PLOT_WIDTH: f64 = CHART_WIDTH - PLOT_LEFT - PLOT_RIGHT_MARGIN;
const PLOT_HEIGHT: f64 = 120.0;
const HEAT_ROW: f64 = 14.0;
const HEAT_WIDTH: f64 = 760.0;
const HEAT_COLUMNS: usize = 190;
/// Where a heat map's rows start, and all the height that it needs besides them.
const HEAT_TOP: f64 = 2.5 * LINE;
const HEAT_MARGINS: f64 = 4.0 * LINE;
/// The baselines of texts: in a caption, in a heat map's row, and below the axis line that a label names.
const TITLE_BASELINE: f64 = LINE - 4.0;
const DETAIL_BASELINE: f64 = 2.0 * LINE - 7.0;
const HEAT_BASELINE: f64 = HEAT_ROW - 3.0;
const AXIS_BASELINE: f64 = 4.0;
/// Between a plot and the labels beside it.
const LABEL_GAP: f64 = 8.0;
/// Between a step's label and the step's line, and between the lowest such label and the axis.
const STEP_LABEL_GAP: f64 = 4.0;
const STEP_LABEL_LIFT: f64 = 6.0;
/// The labels of a chart's steps are spread over this many heights, so that neighbours do not overlap.
const LABEL_HEIGHTS: usize = 4;
const GRIDS_SHOWN: usize = 3;
const PASSES_SHOWN: usize = 2;
/// What fits on a line of the picture and of a chart.
const HEADLINE_LETTERS: usize = 125;
const CHART_LETTERS: usize = 68;
const POINT_LETTERS: usize = CHART_LETTERS / 3;
const STYLE: &str = "text{font:12px system-ui,sans-serif;fill:#5b6472}.head{font-size:14px;fill:#1c2129}\
.title{font-weight:600;fill:#1c2129}.end{text-anchor:end}.mid{text-anchor:middle}.axis{stroke:#dcdfe5}\
.line{fill:none;stroke:#3f84e5;stroke-width:1.5}circle{fill:#3f84e5}.fit{stroke:#5b6472;stroke-dasharray:4 3}\
line.slower{stroke:#c62828}line.faster{stroke:#1b7f45}text.slower{fill:#c62828}text.faster{fill:#1b7f45}";

/// A whole SVG file of `trend`, with a chart for each of its first `top` series. `simulated` adds a notice.
pub fn svg(trend: &Trend, top: usize, simulated: bool) -> String {
    let notice = simulated.then(|| "SIMULATED: these times are not from a device.".to_owned());
    let mut body = Vec::new();
    let mut y = MARGIN;
    for line in notice.into_iter().chain(wrapped(&words::headline(trend))) {
        y += LINE;
        body.push(text("head", MARGIN, y, &line));
    }
    y += LINE;
    for grid in trend.grids.iter().take(GRIDS_SHOWN) {
        body.push(placed(MARGIN, y, heat_map(grid)));
        y += HEAT_MARGINS + grid.layers.len() as f64 * HEAT_ROW;
    }
    let shown: Vec<&Series> =
        trend.series.iter().take(top).chain(trend.passes.iter().rev().take(PASSES_SHOWN)).collect();
    for row in shown.chunks(CHARTS_IN_ROW) {
        for (column, series) in row.iter().enumerate() {
            body.push(placed(MARGIN + column as f64 * CHART_WIDTH, y, chart(series, trend.over)));
        }
        y += CHART_HEIGHT;
    }
    let picture = xml! {
        svg(xmlns = SVG_NAMESPACE, width = WIDTH, height = y, viewBox = format!("0 0 {WIDTH} {y}")) {
            style : STYLE;
            rect(width = "100%", height = "100%", fill = "#fff");
            : Markup::from_iter(body);
        }
    };
    picture.into_string() + "\n"
}

fn wrapped(sentence: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in sentence.split(' ') {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < HEADLINE_LETTERS) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

fn shortened(text: &str, letters: usize) -> String {
    text.char_indices().nth(letters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn text(class: &str, x: f64, y: f64, words: &str) -> Markup {
    xml! { text(class = class, x = pixels(x), y = pixels(y)) : words; }
}

fn line(class: &str, [x1, x2]: [f64; 2], [y1, y2]: [f64; 2]) -> Markup {
    xml! { line(class = class, x1 = pixels(x1), y1 = pixels(y1), x2 = pixels(x2), y2 = pixels(y2)); }
}

fn placed(x: f64, y: f64, content: Markup) -> Markup {
    xml! { g(transform = format!("translate({x} {y})")) : content; }
}

/// The title of a chart or a heat map, over a line of detail.
fn caption(title: &str, detail: &str) -> Markup {
    xml! {
        : text("title", 0.0, TITLE_BASELINE, title);
        : text("", 0.0, DETAIL_BASELINE, detail);
    }
}

/// One series as a line. Its axis of time starts at zero.
fn chart(series: &Series, over: Over) -> Markup {
    let Some((first, last)) = series.points.first().zip(series.points.last()) else {
        return Markup::default();
    };
    let known = || series.points.iter().filter_map(|point| Some((point, point.value()?)));
    let highest = known().map(|(_, value)| value).fold(f64::MIN_POSITIVE, f64::max);
    let x_of = |point: &TrendPoint| {
        PLOT_LEFT + PLOT_WIDTH * (point.x as f64 - first.x as f64) / (last.x as f64 - first.x as f64).max(1.0)
    };
    let y_of = |value: f64| PLOT_TOP + PLOT_HEIGHT * (1.0 - (value / highest).clamp(0.0, 1.0));
    let ends = [PLOT_LEFT, PLOT_LEFT + PLOT_WIDTH];
    let has_times = known().all(|(point, _)| point.usec.is_some());

    let mut facts = vec![words::name(series), words::pass(series)];
    let slope = series.usec_per_unit.filter(|_| over == Over::Context);
    facts.extend(slope.map(|slope| format!("{} µs a key", number(slope))));
    facts.extend((!has_times).then(|| "cycles".to_owned()));
    facts.retain(|fact| !fact.is_empty());
    let title = shortened(&facts.join(", "), CHART_LETTERS);
    let mut parts = vec![caption(&title, &shortened(&words::shape(series), CHART_LETTERS))];
    for value in [0.0, highest / 2.0, highest] {
        let label = if has_times { duration(value) } else { number(value) };
        parts.push(line("axis", ends, [y_of(value); 2]));
        parts.push(text("end", PLOT_LEFT - LABEL_GAP, y_of(value) + AXIS_BASELINE, &label));
    }
    for (class, point) in [("", first), ("end", last)] {
        let label = shortened(&words::label(point, over), POINT_LETTERS);
        parts.push(text(class, x_of(point), y_of(0.0) + LINE, &label));
    }
    if let Some((slope, at_zero)) = slope.zip(series.usec_at_zero) {
        parts.push(line("fit", ends, [first, last].map(|point| y_of(at_zero + slope * point.x as f64))));
    }
    for (index, step) in series.changes.iter().enumerate() {
        let point = &series.points[step.at];
        let class = if step.ratio > 1.0 { "slower" } else { "faster" };
        parts.push(line(class, [x_of(point); 2], [PLOT_TOP, y_of(0.0)]));
        // A label goes on the side of its line that has room.
        let y = y_of(0.0) - STEP_LABEL_LIFT - (index % LABEL_HEIGHTS) as f64 * HEAT_ROW;
        let label = format!(
            "{} at {}",
            change(step.fraction()),
            shortened(&words::label(point, over), POINT_LETTERS)
        );
        parts.push(if x_of(point) > PLOT_LEFT + PLOT_WIDTH / 2.0 {
            text(&format!("{class} end"), x_of(point) - STEP_LABEL_GAP, y, &label)
        } else {
            text(class, x_of(point) + STEP_LABEL_GAP, y, &label)
        });
    }
    let path: Vec<String> =
        known().map(|(point, value)| format!("{:.1},{:.1}", x_of(point), y_of(value))).collect();
    xml! {
        : Markup::from_iter(parts);
        polyline(class = "line", points = path.join(" "));
        @ for (point, value) in known() {
            circle(cx = pixels(x_of(point)), cy = pixels(y_of(value)), r = "2.5") {
                title : format!("{}: {}", words::label(point, over), words::value(point));
            }
        }
    }
}

fn heat_map(grid: &Grid) -> Markup {
    let title = format!("{}: op time of each layer in {}", capitalised(&grid.pass), charts::passes(grid));
    let legend = format!(
        "Red is slower than the median layer, which takes {}, and blue faster. Full colour is twice or half.",
        duration(grid.median_usec)
    );
    let rows = grid.layers.iter().enumerate().map(|(index, layer)| {
        let y = HEAT_TOP + index as f64 * HEAT_ROW;
        let ratios = charts::heat(grid, layer, HEAT_COLUMNS);
        let width = HEAT_WIDTH / ratios.len() as f64;
        let baseline = y + HEAT_BASELINE;
        let median = format!("median {}", duration(layer.median_usec as f64));
        xml! {
            : text("end", PLOT_LEFT - LABEL_GAP, baseline, &format!("layer {}", layer.layer));
            @ for (column, ratio) in ratios.iter().enumerate() {
                rect(
                    x = pixels(PLOT_LEFT + column as f64 * width),
                    y = y,
                    width = pixels(width),
                    height = HEAT_ROW - 1.0,
                    fill = colour(*ratio)
                ) {
                    title : duration(ratio * grid.median_usec.max(1.0));
                }
            }
            : text("", PLOT_LEFT + HEAT_WIDTH + LABEL_GAP, baseline, &median);
        }
    });
    xml! { : caption(&title, &legend); : rows.collect::<Markup>(); }
}

/// The colour of a cell that takes `ratio` times the median layer's time.
fn colour(ratio: f64) -> String {
    const NEUTRAL: [f64; 3] = [236.0, 238.0, 241.0];
    const SLOW: [f64; 3] = [198.0, 40.0, 40.0];
    const FAST: [f64; 3] = [31.0, 98.0, 201.0];
    let full = if ratio > 1.0 { SLOW } else { FAST };
    let strength = ratio.log2().abs().min(1.0);
    let [red, green, blue] =
        [0, 1, 2].map(|part| (NEUTRAL[part] + strength * (full[part] - NEUTRAL[part])) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
