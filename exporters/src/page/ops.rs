//! A card for each hot op: what its engines did, and its map of VTCM.

use hexprof_analyzer::hotspots::Group;
use hexprof_analyzer::phases::{Activity, Engine, GroupPhases, Timeline, TimelineRow, TypicalOp};
use hexprof_model::figures::{count, counted, duration, memory, or_unknown, percent};
use hexprof_model::{EventKind, RunInfo};

use super::hotspots::{path_of, shape_of};
use super::html::{LegendEntry, legend, note};
use super::{Bundle, GroupCode};
use crate::code::whole_percent;
use crate::markup::{Markup, html, xml};

/// How many of the costliest groups get a card.
pub const MAX_CARDS: usize = 10;
/// The columns of a timeline that has the card's whole width.
const COLUMNS: usize = 900;
/// A lane's height, in the steps by which a column fills.
const LANE_HEIGHT: u8 = 4;

/// The section of cards.
#[derive(Default)]
pub(super) struct Cards {
    pub(super) markup: Markup,
    /// The ranks, from 1, of the groups that have a card.
    pub(super) ranks: Vec<usize>,
}

pub(super) fn cards(bundle: &Bundle, code: &GroupCode) -> Cards {
    let ranked = (1..).zip(bundle.report.groups.iter().take(MAX_CARDS));
    let (ranks, cards): (Vec<usize>, Vec<Markup>) =
        ranked.filter_map(|(rank, group)| Some((rank, card(rank, group, bundle, code)?))).unzip();
    let lead = if bundle.phases.iter().any(|group| group.typical.is_some()) {
        "Each timeline is of one op near its group's mean time. A gap is time without an event, which need not be \
         idle. The DMA lane shows descriptors in flight, which is neither transfer time nor waiting."
    } else {
        "The log has no trace events, so there are no timelines. Run with GGML_HEXAGON_PROFILE=3 for them."
    };
    Cards { markup: html! { : note(lead); : Markup::from_iter(cards); }, ranks }
}

fn card(rank: usize, group: &Group, bundle: &Bundle, code: &GroupCode) -> Option<Markup> {
    let phases = bundle.phases.iter().find(|phases| phases.number == group.number);
    let typical = phases.and_then(|phases| phases.typical.as_deref());
    let timeline = phases.zip(typical).map(|(phases, typical)| timeline(phases, typical));
    let map = super::vtcm::map(group, typical, bundle);
    let code = code.get(&group.number).map(|view| super::code::details(view, rank));
    if timeline.is_none() && map.is_none() && code.is_none() {
        return None;
    }
    let unmapped = || match group.vtcm_bytes {
        Some(bytes) => {
            note(&format!("It uses {} of VTCM. The log does not say how that is laid out.", memory(bytes)))
        }
        None => note("The log does not say how it uses VTCM."),
    };
    // The code has its own map, of what was really touched.
    let map = map.or_else(|| code.is_none().then(unmapped));
    let cost = format!(
        "{} · {} in {}",
        or_unknown(group.share, percent),
        duration(group.total_usec.0 as f64),
        counted(group.count, "op")
    );
    Some(html! {
        article(id = format!("op-{rank}")) {
            header {
                h3 {
                    : format!("{rank}. {} ", group.identity.op.as_deref().unwrap_or_default());
                    small : path_of(group);
                }
                span : cost;
            }
            p(class = "code") : shape_of(group);
            : timeline;
            : map;
            : code;
        }
    })
}

fn timeline(phases: &GroupPhases, typical: &TypicalOp) -> Markup {
    let op = typical.op();
    let mut shown: Vec<Activity> = Vec::new();
    let lanes = lanes(typical, 1.0, &mut shown);
    let verdict = html! { p : phases.profile.verdict.sentence(); };
    if shown.is_empty() {
        return verdict;
    }
    let length =
        format!("{} cycles, {}, at line {}", count(op.cycles.0), duration(op.usec.0 as f64), count(op.line));
    html! {
        : verdict;
        div(class = "lanes") {
            : lanes;
            span;
            div(class = "scale") { span : "0"; span : length; }
            span : "busy";
        }
        : legend_of(&shown, &typical.batch().run);
    }
}

/// The op's lanes, over this share of the width. Adds what they show to `shown`.
pub(super) fn lanes(typical: &TypicalOp, share: f64, shown: &mut Vec<Activity>) -> Markup {
    let columns = ((COLUMNS as f64 * share) as usize).max(1);
    let timeline = Timeline::of(typical.batch(), typical.op(), columns);
    for activity in timeline.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.activity) {
        shown.extend((activity != Activity::Untraced && !shown.contains(&activity)).then_some(activity));
    }
    timeline.rows.iter().map(|row| lane(row, share, shown)).collect()
}

pub(super) fn legend_of(shown: &[Activity], run: &RunInfo) -> Markup {
    legend(shown.iter().map(|activity| LegendEntry { class: class(*activity), label: name(*activity, run) }))
}

/// One engine's row: its name, its picture and how busy it was.
fn lane(row: &TimelineRow, share: f64, shown: &[Activity]) -> Markup {
    let engine = match row.engine {
        Engine::Hmx => "HMX".to_owned(),
        Engine::Hvx(thread) => format!("HVX {thread}"),
        _ => "DMA".to_owned(),
    };
    let outlines = shown.iter().map(|activity| (class(*activity), outline(row, *activity)));
    let drawn = outlines.filter(|(_, outline)| !outline.is_empty());
    xml! {
        span : &engine;
        svg(
            viewBox = format!("0 0 {} {LANE_HEIGHT}", row.cells.len()),
            style = format!("width:{:.2}%", share * 100.0),
            preserveAspectRatio = "none",
            role = "img",
            aria-label = &engine
        ) {
            @ for (class, outline) in drawn { path(class = class, d = outline); }
        }
        span : whole_percent(row.busy);
    }
}

/// The SVG path of the columns that show `activity`. A column's height is how much of it the activity fills.
fn outline(row: &TimelineRow, activity: Activity) -> String {
    let steps = |fill: f32| (fill * f32::from(LANE_HEIGHT)).ceil() as u8;
    let heights: Vec<Option<u8>> =
        row.cells.iter().map(|cell| (cell.activity == activity).then(|| steps(cell.fill))).collect();
    let mut end = 0;
    let rectangles = heights.chunk_by(PartialEq::eq).filter_map(|alike| {
        end += alike.len();
        Some(format!("M{end} {LANE_HEIGHT}v-{}h-{}V{LANE_HEIGHT}z", alike[0]?, alike.len()))
    });
    rectangles.collect()
}

/// One colour for an event on every card. Events that share one belong to different kernels.
fn class(activity: Activity) -> &'static str {
    let kind = match activity {
        Activity::Event(kind) => kind,
        Activity::DmaWait => return "wait",
        _ => return "lost",
    };
    match kind {
        EventKind::HMX_COMP => "c0",
        EventKind::DMA => "plain",
        EventKind::DMA_WAIT | EventKind::HMX_WAIT => "wait",
        EventKind::HVX_A_PREP | EventKind::HVX_Q_PREP => "c1",
        EventKind::HVX_COMP | EventKind::HVX_SFM_FA => "c2",
        EventKind::HVX_W_DEQUANT | EventKind::HVX_K_PREP => "c3",
        EventKind::HVX_O_PROC => "c4",
        EventKind::HVX_W_PREP | EventKind::HVX_V_PREP => "c5",
        _ if kind.is_hvx() => "c6",
        _ => "c7",
    }
}

fn name(activity: Activity, run: &RunInfo) -> String {
    match activity {
        Activity::Event(EventKind::DMA) => "DMA in flight",
        Activity::Event(kind) => run.event_name(kind),
        Activity::DmaWait => "DMA wait (inferred)",
        _ => "events lost",
    }
    .to_owned()
}
