//! A file for each view. Each keeps only its own cursor and zoom: the selection is the model's.

mod chart;
mod code;
mod flame;
mod hotspots;
mod op;
mod overview;
mod pmu;
mod timeline;

use std::ops::Range;

use hexprof_analyzer::hotspots::Sort;
use hexprof_exporters::code::Sources;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::keys::Action;
use crate::model::Model;
use crate::widgets::Hints;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Overview,
    Hotspots,
    Timeline,
    Op,
    Flame,
    Pmu,
    Code,
}

impl View {
    pub(crate) const ALL: [Self; 7] =
        [Self::Overview, Self::Hotspots, Self::Timeline, Self::Op, Self::Flame, Self::Pmu, Self::Code];

    /// Those that have a tab. Only an emulated capture has code.
    pub(crate) fn with_tabs(model: &Model) -> &'static [Self] {
        if model.digest.has_code { &Self::ALL } else { &Self::ALL[..Self::Code as usize] }
    }

    pub(crate) fn name(self) -> &'static str {
        ["Overview", "Hotspots", "Timeline", "Op", "Flame", "PMU", "Code"][self as usize]
    }

    /// The hints for an input that has no timeline, and so no keys that go from op to op or into one.
    pub(crate) fn hints_without_timeline(self) -> Hints {
        match self {
            Self::Hotspots => {
                &[("Enter", "node"), ("s", "sort"), ("b", "group by"), ("/", "search"), ("e", "export")]
            }
            Self::Flame => {
                &[("arrows", "move"), ("+ -", "zoom"), ("Enter", "node"), ("/", "search"), ("e", "export")]
            }
            _ => &[("Tab", "next view"), ("e", "export")],
        }
    }
}

/// What a view asks of the screen around it.
pub(crate) enum Effect {
    Open(View),
    Sort(Sort),
    Say(&'static str),
}

pub(crate) trait Pane {
    fn hints(&self) -> Hints;
    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect>;
    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer);
}

#[derive(Default)]
pub(crate) struct Views {
    overview: overview::OverviewPane,
    hotspots: hotspots::HotspotsPane,
    timeline: timeline::TimelinePane,
    op: op::OpPane,
    flame: flame::FlamePane,
    pmu: pmu::PmuPane,
    code: code::CodePane,
}

impl Views {
    pub(crate) fn new(sources: Sources) -> Self {
        Self { code: code::CodePane::new(sources), ..Self::default() }
    }

    pub(crate) fn get(&mut self, view: View) -> &mut dyn Pane {
        match view {
            View::Overview => &mut self.overview,
            View::Hotspots => &mut self.hotspots,
            View::Timeline => &mut self.timeline,
            View::Op => &mut self.op,
            View::Flame => &mut self.flame,
            View::Pmu => &mut self.pmu,
            View::Code => &mut self.code,
        }
    }

    /// Prepares a view that Enter leads to.
    pub(crate) fn open(&mut self, view: View, model: &Model) {
        match view {
            View::Timeline => self.timeline.fit(model),
            View::Op => self.op.turn_to_tiles(),
            _ => {}
        }
    }

    pub(crate) fn time_in_view(&self, model: &Model) -> Option<Range<u64>> {
        self.timeline.time(model)
    }
}

/// Where Enter leads from a group, a finding or a frame.
fn open_selection(model: &mut Model) -> Option<Effect> {
    model.select(model.selected()?.anchor);
    Some(Effect::Open(if model.digest.offer.no_timeline.is_some() { View::Op } else { View::Timeline }))
}

/// The keys that go from op to op. `None` for any other.
fn step(action: Action, model: &mut Model) -> Option<Result<(), Effect>> {
    let outcome = |has_moved: bool, complaint| if has_moved { Ok(()) } else { Err(Effect::Say(complaint)) };
    Some(match action {
        Action::StepOp(direction) => {
            outcome(model.step(direction, false), "There is no op further this way.")
        }
        Action::StepInGroup(direction) => {
            outcome(model.step(direction, true), "Its group has no op further this way.")
        }
        _ => return None,
    })
}
