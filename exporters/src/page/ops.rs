//! A card for each hot op: what its engines did, and its map of VTCM.

use hexprof_analyzer::hotspots::Group;
use hexprof_analyzer::phases::{Activity, Engine, GroupPhases, Specimen, Timeline, TimelineRow};
use hexprof_model::figures::{count, counted, duration, memory, or_unknown, percent};
use hexprof_model::{EventKind, RunInfo};

use super::hotspots::{path_of, shape_of};
use super::html::{Text, each, legend, note};
use super::{Bundle, GroupCode};

/// How many of the costliest groups get a card.
pub const MAX_CARDS: usize = 10;
const COLUMNS: usize = 900;

/// The markup, and the ranks of the groups that got a card.
pub(super) fn cards(bundle: &Bundle, code: &GroupCode) -> (String, Vec<usize>) {
    let ranked = (1..).zip(bundle.report.groups.iter().take(MAX_CARDS));
    let cards: Vec<_> =
        ranked.filter_map(|(rank, group)| Some((rank, card(rank, group, bundle, code)?))).collect();
    let lead = if bundle.phases.iter().any(|group| group.typical.is_some()) {
        "Each timeline is of one op near its group's mean time. A gap is time without an event, which need not be \
         idle. The DMA lane shows descriptors in flight, which is neither transfer time nor waiting."
    } else {
        "The log has no trace events, so there are no timelines. Run with GGML_HEXAGON_PROFILE=3 for them."
    };
    (note(lead) + &each(&cards, |(_, card)| card.clone()), cards.into_iter().map(|(rank, _)| rank).collect())
}

fn card(rank: usize, group: &Group, bundle: &Bundle, code: &GroupCode) -> Option<String> {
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
    Some(format!(
        "<article id=\"op-{rank}\">\n<header><h3>{rank}. {} <small>{}</small></h3><span>{} · {} in {}</span></header>\n\
         <p class=\"code\">{}</p>\n{}{}{}</article>\n",
        Text(group.identity.op.as_deref().unwrap_or_default()),
        Text(&path_of(&group.identity)),
        or_unknown(group.share, percent),
        duration(group.total_usec.0 as f64),
        counted(group.count, "op"),
        shape_of(&group.identity),
        timeline.unwrap_or_default(),
        // The code has its own map, of what was really touched.
        map.or_else(|| code.is_none().then(unmapped)).unwrap_or_default(),
        code.unwrap_or_default(),
    ))
}

fn timeline(phases: &GroupPhases, typical: &Specimen) -> String {
    let op = typical.op();
    let mut shown: Vec<Activity> = Vec::new();
    let lanes = lanes(typical, 1.0, &mut shown);
    let verdict = format!("<p>{}</p>\n", Text(&phases.profile.verdict.sentence()));
    if shown.is_empty() {
        return verdict;
    }
    format!(
        "{verdict}<div class=\"lanes\">\n{lanes}<span></span><div class=\"scale\"><span>0</span><span>{} cycles, {}, at \
         line {}</span></div><span>busy</span></div>\n{}",
        count(op.cycles.0),
        duration(op.usec.0 as f64),
        count(op.line),
        legend_of(&shown, &typical.batch().run),
    )
}

/// The op's lanes, over this share of the width. Adds what they show to `shown`.
pub(super) fn lanes(typical: &Specimen, share: f64, shown: &mut Vec<Activity>) -> String {
    let columns = ((COLUMNS as f64 * share) as usize).max(1);
    let timeline = Timeline::of(typical.batch(), typical.op(), columns);
    for activity in timeline.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.activity) {
        shown.extend((activity != Activity::Untraced && !shown.contains(&activity)).then_some(activity));
    }
    each(&timeline.rows, |row| lane(row, share, shown))
}

pub(super) fn legend_of(shown: &[Activity], run: &RunInfo) -> String {
    legend(shown.iter().map(|activity| (class(*activity).to_owned(), name(*activity, run))))
}

/// A column's height is how much of it the activity fills.
fn lane(row: &TimelineRow, share: f64, shown: &[Activity]) -> String {
    let levels: Vec<_> =
        row.cells.iter().map(|cell| (cell.activity, (cell.fill * 4.0).ceil() as u8)).collect();
    let paths = each(shown, |activity| {
        let mut end = 0;
        let outline = each(levels.chunk_by(PartialEq::eq), |run| {
            end += run.len();
            let (own, height) = run[0];
            if own == *activity { format!("M{end} 4v-{height}h-{}V4z", run.len()) } else { String::new() }
        });
        if outline.is_empty() {
            outline
        } else {
            format!("<path class=\"{}\" d=\"{outline}\"/>", class(*activity))
        }
    });
    let engine = match row.engine {
        Engine::Hmx => "HMX".to_owned(),
        Engine::Hvx(thread) => format!("HVX {thread}"),
        _ => "DMA".to_owned(),
    };
    format!(
        "<span>{engine}</span><svg viewBox=\"0 0 {} 4\" style=\"width:{:.2}%\" preserveAspectRatio=\"none\" \
         role=\"img\" aria-label=\"{engine}\">\
         {paths}</svg><span>{:.0}%</span>\n",
        row.cells.len(),
        share * 100.0,
        row.busy * 100.0
    )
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
        _ => match kind.known_name().unwrap_or_default() {
            "HVX_A_PREP" | "HVX_Q_PREP" => "c1",
            "HVX_COMP" | "HVX_SFM_FA" => "c2",
            "HVX_W_DEQUANT" | "HVX_K_PREP" => "c3",
            "HVX_O_PROC" => "c4",
            "HVX_W_PREP" | "HVX_V_PREP" => "c5",
            _ if kind.is_hvx() => "c6",
            _ => "c7",
        },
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
