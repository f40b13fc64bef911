//! The roofline plot: each group's speed against its FLOPs per byte, on logarithmic axes.

use hexprof_analyzer::hotspots::Group;
use hexprof_analyzer::report::ReportView;
use hexprof_analyzer::{RooflinePoint, ridge};
use hexprof_model::chip::Roofs;
use hexprof_model::figures::{count, number, or_unknown, percent};

use super::html::{LegendEntry, colour, legend, note};
use crate::markup::{LINE_BREAK, Markup, pixels, xml};

/// An axis of up to this many powers of ten has several ticks in each.
const FEW_DECADES: i32 = 2;
const ROUND_STEPS: [u8; 3] = [1, 2, 5];
/// Beyond these powers of ten, a tick's label has an exponent.
const LOWEST_PLAIN_POWER: i32 = -4;
const HIGHEST_PLAIN_POWER: i32 = 6;
const MAX_POINTS: usize = 60;
/// How many of the costliest groups show their rank.
const NUMBERED: usize = 10;
/// Two ranks that are closer than this many pixels would cover each other.
const MIN_RANK_DISTANCE: f64 = 13.0;
/// An axis reaches at least this factor beyond its values.
const AXIS_MARGIN: f64 = 1.3;
/// A dot's radius in pixels: the least, and what all of the op time adds to it.
const MIN_RADIUS: f64 = 3.5;
const FULL_SHARE_RADIUS: f64 = 24.0;
const GIGA_PER_TERA: f64 = 1e3;
const VIEW_BOX: &str = "0 0 960 430";
/// The plot's edges within `VIEW_BOX`.
const LEFT: f64 = 70.0;
const RIGHT: f64 = 945.0;
const TOP: f64 = 15.0;
const BOTTOM: f64 = 380.0;

struct PlottedGroup<'a> {
    rank: usize,
    group: &'a Group,
    intensity: f64,
    tflops: f64,
}

impl PlottedGroup<'_> {
    /// A fused op has the colour of its first part.
    fn first_op(&self) -> &str {
        self.group.identity.op.as_deref().unwrap_or_default().split('+').next().unwrap_or_default()
    }
}

/// A logarithmic axis from one whole power of ten to another.
struct Axis {
    low_power: i32,
    high_power: i32,
    /// The coordinate of the low power.
    start: f64,
    /// The coordinate of the high power.
    end: f64,
}

/// A labelled place on an axis.
struct Tick {
    at: f64,
    label: String,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, start: f64, end: f64) -> Self {
        let low = (values.clone().fold(f64::MAX, f64::min) / AXIS_MARGIN).log10().floor();
        let high = (values.fold(f64::MIN_POSITIVE, f64::max) * AXIS_MARGIN).log10().ceil();
        Self { low_power: low as i32, high_power: high as i32, start, end }
    }

    fn at(&self, value: f64) -> f64 {
        let share = (value.log10() - f64::from(self.low_power)) / f64::from(self.high_power - self.low_power);
        self.start + share * (self.end - self.start)
    }

    fn least(&self) -> f64 {
        10f64.powi(self.low_power)
    }

    fn ticks(&self) -> impl Iterator<Item = Tick> {
        let low = self.low_power;
        let high = self.high_power;
        let steps: &[u8] = if high - low <= FEW_DECADES { &ROUND_STEPS } else { &[1] };
        let below_top = (low..high).flat_map(move |power| steps.iter().map(move |step| (*step, power)));
        below_top.chain([(1, high)]).map(|(step, power)| {
            let value = f64::from(step) * 10f64.powi(power);
            let label = match power {
                0..=HIGHEST_PLAIN_POWER => count(value as u64),
                LOWEST_PLAIN_POWER..0 => format!("{value:.*}", power.unsigned_abs() as usize),
                _ => format!("{step}e{power}"),
            };
            Tick { at: self.at(value), label }
        })
    }
}

pub(super) fn plot(report: &ReportView) -> Markup {
    let point = |(rank, group)| {
        let RooflinePoint { intensity, tflops, .. } = report.roofline_point(group)?;
        Some(PlottedGroup { rank, group, intensity, tflops })
    };
    let points: Vec<PlottedGroup> = (1..).zip(&report.groups).filter_map(point).take(MAX_POINTS).collect();
    if points.is_empty() {
        return note(
            "No op here has known FLOPs and bytes within the roofs. The table of hotspots gives the rates.",
        );
    }
    let roofs = report.chip.roofs.as_ref();
    let peak = roofs.map(|roofs| roofs.hmx_tflops.value);
    let ridge = roofs.map(|roofs| ridge(roofs, roofs.hmx_tflops.value));
    let x = Axis::around(points.iter().map(|point| point.intensity).chain(ridge), LEFT, RIGHT);
    let y = Axis::around(points.iter().map(|point| point.tflops).chain(peak), BOTTOM, TOP);
    let mut ops: Vec<&str> = Vec::new();
    for op in points.iter().map(PlottedGroup::first_op) {
        ops.extend((!ops.contains(&op)).then_some(op));
    }
    let colour_of = |op: &str| colour(ops.iter().position(|seen| *seen == op).unwrap_or(0));
    let entries = ops.iter().map(|op| LegendEntry { class: colour_of(op), label: (*op).to_owned() });
    xml! {
        svg(class = "plot", viewBox = VIEW_BOX, role = "img", aria-label = "Roofline plot") {
            : grid(&x, &y);
            : roofs.map(|roofs| lines(roofs, &x, &y));
            @ for point in &points { : dot(point, colour_of(point.first_op()), &x, &y); }
            : ranks(&points, &x, &y);
        }
        : legend(entries);
        : note(&explanation(roofs));
    }
}

fn grid(x: &Axis, y: &Axis) -> Markup {
    xml! {
        @ for tick in x.ticks() {
            path(class = "grid", d = format!("M{:.1} {TOP}V{BOTTOM}", tick.at));
            text(x = pixels(tick.at), y = BOTTOM, dy = "18", text-anchor = "middle") : tick.label;
        }
        @ for tick in y.ticks() {
            path(class = "grid", d = format!("M{LEFT} {:.1}H{RIGHT}", tick.at));
            text(x = LEFT, y = pixels(tick.at), dx = "-8", dy = "4", text-anchor = "end") : tick.label;
        }
        text(x = "508", y = "422", text-anchor = "middle") : "FLOPs per byte";
        text(transform = "translate(14 198) rotate(-90)", text-anchor = "middle") : "TFLOPS";
    }
}

/// The sloping roof of memory, and the flat roofs of HMX and HVX.
fn lines(roofs: &Roofs, x: &Axis, y: &Axis) -> Markup {
    let hmx = roofs.hmx_tflops.value;
    let hvx = roofs.hvx_gflops.value / GIGA_PER_TERA;
    let flat = |class: &str, name: &str, tflops: f64| {
        let from = x.at(ridge(roofs, tflops)).max(LEFT);
        let level = y.at(tflops);
        let label = format!("{name}, {} TFLOPS", number(tflops));
        xml! {
            path(class = class, d = format!("M{from:.1} {level:.1}H{RIGHT}"));
            text(x = RIGHT, y = pixels(level), dx = "-6", dy = "-7", text-anchor = "end") : label;
        }
    };
    let first_intensity = x.least().max(ridge(roofs, y.least()));
    let start_x = x.at(first_intensity);
    let start_y = y.at(first_intensity * roofs.ddr_gbps.value / GIGA_PER_TERA);
    let end_x = x.at(ridge(roofs, hmx));
    let end_y = y.at(hmx);
    let along_slope = format!(
        "translate({:.1} {:.1}) rotate({:.1})",
        f64::midpoint(start_x, end_x),
        f64::midpoint(start_y, end_y),
        (end_y - start_y).atan2(end_x - start_x).to_degrees()
    );
    let label = format!("DDR, {} GB/s", number(roofs.ddr_gbps.value));
    xml! {
        path(class = "roof", d = format!("M{start_x:.1} {start_y:.1}L{end_x:.1} {end_y:.1}"));
        text(transform = along_slope, dy = "-8", text-anchor = "middle") : label;
        : flat("roof", "HMX", hmx);
        @ if (y.least()..hmx).contains(&hvx) { : flat("roof minor", "HVX", hvx); }
    }
}

fn dot(point: &PlottedGroup, class: &str, x: &Axis, y: &Axis) -> Markup {
    let group = point.group;
    let radius = MIN_RADIUS + FULL_SHARE_RADIUS * group.share.unwrap_or(0.0).sqrt();
    let name = format!(
        "#{} {} {}",
        point.rank,
        group.identity.op.as_deref().unwrap_or_default(),
        group.identity.dims.as_deref().unwrap_or_default()
    );
    let figures = format!(
        "{} of the op time, {} TFLOPS, {} GB/s",
        or_unknown(group.share, percent),
        number(point.tflops),
        or_unknown(group.gbps, number)
    );
    xml! {
        circle(class = class, cx = pixels(x.at(point.intensity)), cy = pixels(y.at(point.tflops)), r = pixels(radius)) {
            title { : name; : LINE_BREAK; : figures; }
        }
    }
}

/// The ranks of the costliest groups, as far as they do not cover each other.
fn ranks(points: &[PlottedGroup], x: &Axis, y: &Axis) -> Markup {
    let mut taken: Vec<(f64, f64)> = Vec::new();
    let labels = points.iter().take(NUMBERED).filter_map(|point| {
        let across = x.at(point.intensity);
        let down = y.at(point.tflops);
        if taken.iter().any(|(other_x, other_y)| (other_x - across).hypot(other_y - down) < MIN_RANK_DISTANCE)
        {
            return None;
        }
        taken.push((across, down));
        Some(xml! { text(class = "rank", x = pixels(across), y = pixels(down), dy = "4") : point.rank; })
    });
    labels.collect()
}

fn explanation(roofs: Option<&Roofs>) -> String {
    let roofs = roofs.map_or(
        "The log names no chip, so there are no roofs: state it with --chip.".to_owned(),
        |roofs| {
            format!(
                "The roofs are inferred, from the chip's DDR rate ({}) and its HMX ({}) and HVX ({}) peaks.",
                roofs.ddr_gbps.basis, roofs.hmx_tflops.basis, roofs.hvx_gflops.basis
            )
        },
    );
    format!(
        "A dot is a group of ops: its size is its share of the time, and its number its row among the hotspots. \
         Bytes count each operand once. Ops are not drawn if their FLOPs or bytes are unknown, or they beat their roof. \
         {roofs}"
    )
}
