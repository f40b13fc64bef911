//! An input that has been read, and the views that it gives.

use std::io;
use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::nodes::Profile;
use hexprof_model::{RunInfo, Warning};
use serde::Serialize;

use super::error::ViewError;
use super::flame::FlameView;
use super::metric::CostMetric;
use super::of_nodes;
use super::outline::Outline;
use crate::diff::{Run, Sampler};
use crate::nodes::NodeReport;
use crate::report::{Report, ReportView};
use crate::stacks::{Level, Stacks};
use crate::tables::{RowSink, Table, Tabulator};

/// An input that has been read to its end. Each method turns a fold over the input's batches into a view.
///
/// A profile of nodes has no batches. Its fold is still empty, and only says what was asked for.
#[derive(Clone, Copy)]
pub struct Recording<'a>(Recorded<'a>);

#[derive(Clone, Copy)]
enum Recorded<'a> {
    Log { runs: &'a [Arc<RunInfo>], chip: Option<&'a Chip> },
    Nodes(&'a Profile),
}

impl<'a> Recording<'a> {
    /// A ggml log. Without a chip its report has no roofs.
    pub fn of_log(runs: &'a [Arc<RunInfo>], chip: Option<&'a Chip>) -> Self {
        Self(Recorded::Log { runs, chip })
    }

    /// A profile of nodes, in any format.
    pub fn of_nodes(profile: &'a Profile) -> Self {
        Self(Recorded::Nodes(profile))
    }

    /// What its costs count.
    pub fn metric(self) -> CostMetric {
        match self.0 {
            Recorded::Log { .. } => CostMetric::OpTime,
            Recorded::Nodes(profile) => of_nodes::metric(profile),
        }
    }

    /// What is hot, and what to look at first.
    pub fn report(self, fold: &Report) -> Result<AnyReport, ViewError> {
        Ok(AnyReport(match self.0 {
            Recorded::Log { runs, chip } => OwnReport::Log(Box::new(fold.view(runs, chip))),
            Recorded::Nodes(profile) => {
                OwnReport::Nodes(Box::new(of_nodes::report(profile, fold.options())?))
            }
        }))
    }

    /// Fails if the user chose levels for a flamegraph, and this input cannot be stacked by them.
    pub fn check_levels(self, chosen: &[Level]) -> Result<(), ViewError> {
        match self.0 {
            Recorded::Nodes(profile) if !chosen.is_empty() => Err(ViewError::NoSuchLevel(profile.runtime())),
            _ => Ok(()),
        }
    }

    /// Fails if this is a profile of nodes in which none took any cycles.
    pub fn check_cycles(self) -> Result<(), ViewError> {
        match self.0 {
            Recorded::Log { .. } => Ok(()),
            Recorded::Nodes(profile) => of_nodes::check_cycles(profile),
        }
    }

    /// Its flamegraph.
    pub fn flame(self, fold: &Stacks) -> Result<FlameView, ViewError> {
        match self.0 {
            Recorded::Log { .. } => Ok(FlameView { stacks: fold.stacks(), metric: CostMetric::OpTime }),
            Recorded::Nodes(profile) => of_nodes::flame(profile),
        }
    }

    /// Its flamegraph, with the weights of an earlier input beside its own.
    pub fn flame_against(
        self,
        fold: &Stacks,
        base: Self,
        base_fold: &Stacks,
    ) -> Result<FlameView, ViewError> {
        match (self.0, base.0) {
            (Recorded::Log { .. }, Recorded::Log { .. }) => {
                Ok(FlameView { stacks: fold.against(base_fold), metric: CostMetric::OpTime })
            }
            (Recorded::Nodes(after), Recorded::Nodes(before)) => of_nodes::flame_against(after, before),
            (Recorded::Nodes(profile), _) | (_, Recorded::Nodes(profile)) => {
                Err(ViewError::MixedKinds(profile.runtime()))
            }
        }
    }

    /// The run to compare or to check. `warnings` are those from reading the input.
    pub fn run(self, fold: Sampler, warnings: &[Warning]) -> Result<Run, ViewError> {
        match self.0 {
            Recorded::Log { runs, .. } => Ok(fold.finish(runs).warned_of(warnings)),
            Recorded::Nodes(profile) if profile.nodes.is_empty() => {
                Err(ViewError::NoNodes(profile.runtime()))
            }
            Recorded::Nodes(profile) => Ok(Run::of_nodes(profile)),
        }
    }

    /// Writes the rest of a table's rows. If the input cannot have any, it gives a warning that says why.
    pub fn finish_table(self, fold: Tabulator, sink: &mut dyn RowSink) -> io::Result<Option<Warning>> {
        let table = fold.table();
        let why_empty = match self.0 {
            Recorded::Log { runs, .. } => {
                let lacks_spans = table == Table::Spans && !fold.has_met_events();
                fold.finish_log(runs, sink)?;
                lacks_spans.then(|| {
                    "the log has no trace events, so no spans. Run with GGML_HEXAGON_PROFILE=3.".to_owned()
                })
            }
            Recorded::Nodes(profile) => {
                fold.finish_nodes(profile, sink)?;
                matches!(table, Table::Spans | Table::Batches).then(|| {
                    let profile = profile.runtime().profile;
                    format!(
                        "a {profile} has no {table}. Its nodes are in `ops`, and its inferences in `passes`."
                    )
                })
            }
        };
        Ok(why_empty.map(|message| Warning::new("empty-table", message)))
    }
}

/// The report of any input. It serialises as the JSON of `hexprof report`.
#[derive(Clone, Debug, Serialize)]
pub struct AnyReport(OwnReport);

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum OwnReport {
    Log(Box<ReportView>),
    Nodes(Box<NodeReport>),
}

impl AnyReport {
    /// What presenters show of it.
    pub fn outline(&self) -> Outline<'_> {
        match &self.0 {
            OwnReport::Log(view) => view.outline(),
            OwnReport::Nodes(report) => report.outline(),
        }
    }

    /// For the views that need shapes, start times or counters, which only a log has.
    pub fn of_log(&self) -> Option<&ReportView> {
        match &self.0 {
            OwnReport::Log(view) => Some(view),
            OwnReport::Nodes(_) => None,
        }
    }

    /// What its figures show to be wrong. They belong beside the input's own warnings.
    pub fn warnings(&self) -> &[Warning] {
        self.of_log().map_or(&[], |view| &view.warnings)
    }

    /// The free text that it took from the input, where a path or a serial number could stand.
    pub fn free_text(&mut self) -> Vec<&mut String> {
        match &mut self.0 {
            OwnReport::Log(view) => view.chip.name.iter_mut().chain(&mut view.chip.power_mode).collect(),
            OwnReport::Nodes(report) => report.graphs.iter_mut().collect(),
        }
    }
}
