//! The roofline plot: each group's speed against its FLOPs per byte, on logarithmic axes.

use hexprof_analyzer::hotspots::Group;
use hexprof_analyzer::report::ReportView;
use hexprof_analyzer::{RooflinePoint, ridge};
use hexprof_model::chip::Roofs;
use hexprof_model::figures::{count, number, or_unknown, percent};

use super::html::{self, Text, each, legend, note};

const MAX_POINTS: usize = 60;
const NUMBERED: usize = 10;
/// The plot's edges in a picture of 960 by 430.
const LEFT: f64 = 70.0;
const RIGHT: f64 = 945.0;
const TOP: f64 = 15.0;
const BOTTOM: f64 = 380.0;

struct Point<'a> {
    rank: usize,
    group: &'a Group,
    intensity: f64,
    tflops: f64,
}

impl Point<'_> {
    /// A fused op has the colour of its first part.
    fn family(&self) -> &str {
        self.group.identity.op.as_deref().unwrap_or_default().split('+').next().unwrap_or_default()
    }
}

/// Whole powers of ten, laid between two coordinates.
struct Axis {
    powers: (i32, i32),
    ends: (f64, f64),
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, ends: (f64, f64)) -> Self {
        let low = (values.clone().fold(f64::MAX, f64::min) / 1.3).log10().floor();
        let high = (values.fold(f64::MIN_POSITIVE, f64::max) * 1.3).log10().ceil();
        Self { powers: (low as i32, high as i32), ends }
    }

    fn at(&self, value: f64) -> f64 {
        let share = (value.log10() - f64::from(self.powers.0)) / f64::from(self.powers.1 - self.powers.0);
        self.ends.0 + share * (self.ends.1 - self.ends.0)
    }

    fn least(&self) -> f64 {
        10f64.powi(self.powers.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let (low, high) = self.powers;
        let steps: &[u8] = if high - low <= 2 { &[1, 2, 5] } else { &[1] };
        let below_top = (low..high).flat_map(move |power| steps.iter().map(move |step| (*step, power)));
        below_top.chain([(1, high)]).map(|(step, power)| {
            let value = f64::from(step) * 10f64.powi(power);
            let label = match power {
                0..=6 => count(value as u64),
                -4..0 => format!("{value:.*}", power.unsigned_abs() as usize),
                _ => format!("{step}e{power}"),
            };
            (self.at(value), label)
        })
    }
}

pub(super) fn plot(report: &ReportView) -> String {
    let point = |(rank, group)| {
        let RooflinePoint { intensity, tflops, .. } = report.roofline_point(group)?;
        Some(Point { rank, group, intensity, tflops })
    };
    let points: Vec<Point> = (1..).zip(&report.groups).filter_map(point).take(MAX_POINTS).collect();
    if points.is_empty() {
        return note(
            "No op here has known FLOPs and bytes within the roofs. The table of hotspots gives the rates.",
        );
    }
    let roofs = report.chip.roofs.as_ref();
    let peak = roofs.map(|roofs| roofs.hmx_tflops.value);
    let ridge = roofs.map(|roofs| ridge(roofs, roofs.hmx_tflops.value));
    let x = Axis::around(points.iter().map(|point| point.intensity).chain(ridge), (LEFT, RIGHT));
    let y = Axis::around(points.iter().map(|point| point.tflops).chain(peak), (BOTTOM, TOP));
    let mut families: Vec<&str> = Vec::new();
    for family in points.iter().map(Point::family) {
        families.extend((!families.contains(&family)).then_some(family));
    }
    let colour = |family: &str| html::colour(families.iter().position(|seen| *seen == family).unwrap_or(0));
    format!(
        "<svg class=\"plot\" viewBox=\"0 0 960 430\" role=\"img\" aria-label=\"Roofline plot\">\n{}{}{}{}</svg>\n{}{}",
        grid(&x, &y),
        roofs.map_or(String::new(), |roofs| lines(roofs, &x, &y)),
        each(&points, |point| dot(point, &colour(point.family()), &x, &y)),
        numbers(&points, &x, &y),
        legend(families.iter().map(|family| (colour(family), (*family).to_owned()))),
        note(&explanation(roofs)),
    )
}

fn grid(x: &Axis, y: &Axis) -> String {
    let upright = each(x.ticks(), |(at, label)| {
        format!(
            "<path class=\"grid\" d=\"M{at:.1} {TOP}V{BOTTOM}\"/><text x=\"{at:.1}\" y=\"398\" text-anchor=\"middle\">{label}</text>\n"
        )
    });
    let level = each(y.ticks(), |(at, label)| {
        format!(
            "<path class=\"grid\" d=\"M{LEFT} {at:.1}H{RIGHT}\"/><text x=\"62\" y=\"{at:.1}\" dy=\"4\" text-anchor=\"end\">{label}</text>\n"
        )
    });
    format!(
        "{upright}{level}<text x=\"508\" y=\"422\" text-anchor=\"middle\">FLOPs per byte</text>\n\
         <text transform=\"translate(14 198) rotate(-90)\" text-anchor=\"middle\">TFLOPS</text>\n"
    )
}

fn lines(roofs: &Roofs, x: &Axis, y: &Axis) -> String {
    let hmx = roofs.hmx_tflops.value;
    let hvx = roofs.hvx_gflops.value / 1e3;
    let flat = |class: &str, name: &str, tflops: f64| {
        let from = x.at(ridge(roofs, tflops)).max(LEFT);
        let level = y.at(tflops);
        format!(
            "<path class=\"{class}\" d=\"M{from:.1} {level:.1}H{RIGHT}\"/><text x=\"{RIGHT}\" y=\"{level:.1}\" dx=\"-6\" \
             dy=\"-7\" text-anchor=\"end\">{name}, {} TFLOPS</text>\n",
            number(tflops)
        )
    };
    let first = x.least().max(ridge(roofs, y.least()));
    let start = (x.at(first), y.at(first * roofs.ddr_gbps.value / 1e3));
    let end = (x.at(ridge(roofs, hmx)), y.at(hmx));
    format!(
        "<path class=\"roof\" d=\"M{:.1} {:.1}L{:.1} {:.1}\"/><text transform=\"translate({:.1} {:.1}) rotate({:.1})\" \
         dy=\"-8\" text-anchor=\"middle\">DDR, {} GB/s</text>\n{}{}",
        start.0,
        start.1,
        end.0,
        end.1,
        f64::midpoint(start.0, end.0),
        f64::midpoint(start.1, end.1),
        (end.1 - start.1).atan2(end.0 - start.0).to_degrees(),
        number(roofs.ddr_gbps.value),
        flat("roof", "HMX", hmx),
        if (y.least()..hmx).contains(&hvx) { flat("roof minor", "HVX", hvx) } else { String::new() },
    )
}

fn radius(point: &Point) -> f64 {
    3.5 + 24.0 * point.group.share.unwrap_or(0.0).sqrt()
}

fn dot(point: &Point, class: &str, x: &Axis, y: &Axis) -> String {
    let identity = &point.group.identity;
    format!(
        "<circle class=\"{class}\" cx=\"{:.1}\" cy=\"{:.1}\" r=\"{:.1}\"><title>#{} {} {}\n{} of the op time, {} TFLOPS, {} GB/s\
         </title></circle>\n",
        x.at(point.intensity),
        y.at(point.tflops),
        radius(point),
        point.rank,
        Text(identity.op.as_deref().unwrap_or_default()),
        Text(identity.dims.as_deref().unwrap_or_default()),
        or_unknown(point.group.share, percent),
        number(point.tflops),
        or_unknown(point.group.gbps, number),
    )
}

/// The ranks of the costliest groups, as far as they do not cover each other.
fn numbers(points: &[Point], x: &Axis, y: &Axis) -> String {
    let mut taken: Vec<(f64, f64)> = Vec::new();
    each(points.iter().take(NUMBERED), |point| {
        let place = (x.at(point.intensity), y.at(point.tflops));
        if taken.iter().any(|other| (other.0 - place.0).hypot(other.1 - place.1) < 13.0) {
            return String::new();
        }
        taken.push(place);
        format!(
            "<text class=\"rank\" x=\"{:.1}\" y=\"{:.1}\" dy=\"4\">{}</text>\n",
            place.0, place.1, point.rank
        )
    })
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
