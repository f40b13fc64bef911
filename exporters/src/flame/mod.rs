//! Flamegraphs: folded stacks, and an interactive SVG drawn from them by inferno.

mod change;

use std::hash::BuildHasher;
use std::io::{self, Write};

use foldhash::quality::FixedState;
use hexprof_analyzer::phases::Part;
use hexprof_analyzer::stacks::Stack;
use hexprof_analyzer::views::CostMetric;
use hexprof_model::text::printable;
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Options, TextTruncateDirection};

const BACKGROUND: Color = Color { r: 255, g: 255, b: 255 };
/// The colour of the frame at the bottom, which has no name.
const ROOT_COLOUR: Color = Color { r: 225, g: 225, b: 225 };
const TEAL: Color = Color { r: 94, g: 200, b: 190 };
const BLUE: Color = Color { r: 120, g: 170, b: 240 };
const GREEN: Color = Color { r: 130, g: 205, b: 120 };
const VIOLET: Color = Color { r: 200, g: 160, b: 230 };
const GREY: Color = Color { r: 200, g: 200, b: 205 };
/// A name's hash adds a byte of green and one of blue to this colour. The divisors keep the result warm.
const DARKEST_WARM: Color = Color { r: 250, g: 150, b: 90 };
const GREEN_DIVISOR: u8 = 3;
const BLUE_DIVISOR: u8 = 5;

/// A flamegraph of some stacks, with its title and the unit of their weights.
#[derive(Clone, Debug)]
pub struct Flame<'a> {
    stacks: &'a [Stack],
    metric: CostMetric,
    simulated: bool,
}

impl<'a> Flame<'a> {
    /// The flamegraph of stacks whose weights count `metric`. `simulated` marks it as not from a device.
    pub fn new(stacks: &'a [Stack], metric: CostMetric, simulated: bool) -> Self {
        Self { stacks, metric, simulated }
    }

    /// The flamegraph of stacks whose weights are microseconds.
    pub fn of_op_time(stacks: &'a [Stack], simulated: bool) -> Self {
        Self::new(stacks, CostMetric::OpTime, simulated)
    }

    /// Whether its times come from a simulation.
    pub fn is_simulated(&self) -> bool {
        self.simulated
    }

    /// Writes a line for each stack: its frames, the earlier weight if this is a comparison, and the weight.
    pub fn write_folded(&self, mut out: impl Write) -> io::Result<()> {
        self.lines().try_for_each(|line| writeln!(out, "{line}"))
    }

    /// Writes the interactive picture. Fails if every weight is 0, or if their sum is too large to draw.
    pub fn write_svg(&self, out: impl Write) -> io::Result<()> {
        let total: u128 = self
            .stacks
            .iter()
            .map(|stack| u128::from(stack.weight) + u128::from(stack.base.unwrap_or(0)))
            .sum();
        if self.stacks.iter().all(|stack| stack.weight == 0) || total > u128::from(i64::MAX.cast_unsigned()) {
            return Err(io::Error::other("the selected ops' time is 0, or too large to be a time"));
        }
        let is_comparison = self.stacks.iter().any(|stack| stack.base.is_some());
        let notes = [
            self.simulated.then_some("SIMULATED: these times come from a simulation, not from a device."),
            is_comparison.then_some(
                "Widths are the later run's. Red took longer than before, blue less, and grey within 5%.",
            ),
        ];
        let mut palette = PaletteMap::default();
        palette.insert("", ROOT_COLOUR);
        let lines: Vec<String> =
            if is_comparison { self.lines_of_change(&mut palette) } else { self.lines().collect() };
        if !is_comparison {
            add_colours(&lines, &mut palette);
        }
        let mut options = Options::default();
        options.title = title(self.metric);
        options.count_name = String::from(if self.metric.is_time() { "µs" } else { "cycles" });
        options.subtitle =
            Some(notes.into_iter().flatten().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty());
        options.name_type = String::new();
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.deterministic = true;
        options.palette_map = Some(&mut palette);
        options.bgcolors = Some(BackgroundColor::Flat(BACKGROUND));
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
    }

    fn frames(&self, stack: &Stack) -> Vec<String> {
        let mut frames: Vec<String> = stack.frames.iter().map(|frame| folded_name(frame)).collect();
        if let Some(first) = frames.first_mut().filter(|_| self.simulated) {
            first.push_str(" (simulated)");
        }
        frames
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        self.stacks.iter().map(|stack| {
            let base = stack.base.map_or(String::new(), |base| format!(" {base}"));
            format!("{}{base} {}", self.frames(stack).join(";"), stack.weight)
        })
    }

    /// The later run's stacks, with each frame's change in its name and in `palette`.
    fn lines_of_change(&self, palette: &mut PaletteMap) -> Vec<String> {
        let all_weights = change::of_frames(self.stacks);
        let line = |stack: &Stack| {
            let mut frames = self.frames(stack);
            for (depth, frame) in frames.iter_mut().enumerate() {
                let weights = all_weights[&stack.frames[..=depth]];
                frame.push_str(&weights.label());
                palette.insert(frame.as_str(), weights.colour());
            }
            format!("{} {}", frames.join(";"), stack.weight)
        };
        self.stacks.iter().filter(|stack| stack.weight > 0).map(line).collect()
    }
}

fn title(metric: CostMetric) -> String {
    match metric {
        CostMetric::OpTime => "Op time on the NPU".to_owned(),
        CostMetric::BusyCycles(runtime) => format!("{runtime} cycles, summed over threads: not latency"),
        CostMetric::PathCycles(runtime) => format!("{runtime} cycles on the critical path"),
    }
}

/// A frame's name as the folded format can hold it.
///
/// That format has no escapes. In it `;` ends a frame, `# ` starts a comment, and a number after the last space is
/// a weight. Such characters are replaced by others that look the same.
fn folded_name(frame: &str) -> String {
    const NO_BREAK_SPACE: &str = "\u{a0}";
    let mut text =
        printable(frame.trim()).replace(';', "\u{ff1b}").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let before_number = text.rfind(' ').filter(|space| text[space + 1..].parse::<f64>().is_ok());
    for space in [before_number, text.starts_with("# ").then_some(1)].into_iter().flatten() {
        if text[space..].starts_with(' ') {
            text.replace_range(space..=space, NO_BREAK_SPACE);
        }
    }
    text
}

/// Light enough for black text. A name always gets the same warm colour, and each engine a cool one.
fn add_colours(lines: &[String], palette: &mut PaletteMap) {
    let frames =
        lines.iter().filter_map(|line| line.rsplit_once(' ')).flat_map(|(frames, _)| frames.split(';'));
    for frame in frames {
        let [green, blue, ..] = FixedState::default().hash_one(frame).to_le_bytes();
        let g = DARKEST_WARM.g + green / GREEN_DIVISOR;
        let b = DARKEST_WARM.b + blue / BLUE_DIVISOR;
        palette.insert(frame, Color { g, b, ..DARKEST_WARM });
    }
    for part in Part::ALL {
        let colour = match part {
            Part::Overlap => TEAL,
            Part::Hmx => BLUE,
            Part::Hvx => GREEN,
            Part::DmaWait => VIOLET,
            _ => GREY,
        };
        palette.insert(part.name(), colour);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_read_as_a_frame_break_a_comment_or_a_weight() {
        let names = ["# note", "a;b", "<script>\u{1b}", "tensor 12"];
        let stacks = [Stack::new(names.map(str::to_owned).into(), 7)];
        let flame = Flame::of_op_time(&stacks, false);
        let mut folded = Vec::new();
        let mut svg = Vec::new();
        flame.write_folded(&mut folded).unwrap();
        assert_eq!(String::from_utf8(folded).unwrap(), "#\u{a0}note;a；b;<script>\\u{1b};tensor\u{a0}12 7\n");
        flame.write_svg(&mut svg).unwrap();
        let svg = String::from_utf8(svg).unwrap();
        assert!(svg.contains("<title>tensor\u{a0}12 (7 µs, 100.00%)</title>"));
        assert!(svg.contains("<title>&lt;script&gt;"));
    }
}
