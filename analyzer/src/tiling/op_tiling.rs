//! All that can be said of one op's tiling.

use hexprof_kernels_under_test::ConvParams;
use hexprof_model::Shape;
use serde::Serialize;

use super::{Check, Outcome, Pipeline, PlanLayout, Recovered, TileCost, Traffic};

/// All that is known of how one op was cut up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpTiling {
    /// That of the stated tiling if there is one, or else the best of the checks.
    pub planner: Outcome,
    /// Each plan that was compared with the log.
    pub checks: Vec<Check>,
    /// The kernel params on the op's line.
    pub printed: Option<String>,
    /// For a convolution, the strides and paddings that fit the sizes and the events, the most usual first.
    pub candidates: Option<Vec<ConvParams>>,
    /// Whether the user or the executor gave all of stride, padding and dilation.
    pub candidates_stated: bool,
    /// What the op's events show of its tiling, without any planner.
    pub recovered: Option<Recovered>,
    /// Why nothing was recovered, as a clause.
    pub not_recovered: Option<&'static str>,
    /// `None` if every plan was refuted.
    pub plan: Option<PlanLayout>,
    /// What the tiling fetches more than once. `None` where too little is known of it.
    pub traffic: Option<Traffic>,
    /// How the op's time divides around its compute steps. `None` without tiles.
    pub pipeline: Option<Pipeline>,
    /// As the events show it, or else as the plan has it.
    pub tile_count: Option<u64>,
    /// The time of each tile's stages, from the events.
    pub tiles: Vec<TileCost>,
}

impl OpTiling {
    /// With nothing known but one check.
    pub(super) fn with_check(shape: &Shape, check: Check) -> Self {
        Self {
            planner: check.outcome,
            checks: vec![check],
            printed: Some(shape.kernel.text().to_owned()).filter(|text| !text.is_empty()),
            candidates: None,
            candidates_stated: false,
            recovered: None,
            not_recovered: None,
            plan: None,
            traffic: None,
            pipeline: None,
            tile_count: None,
            tiles: Vec::new(),
        }
    }

    /// As the events show them, or else as the plan has them.
    pub(crate) fn hmx_jobs(&self) -> Option<u64> {
        let planned = self.plan.as_ref().map(|plan| plan.summary.hmx_jobs);
        self.recovered.as_ref().map(|recovered| recovered.hmx_jobs).or(planned)
    }

    /// `blocks`, `chunks`, `tasks` or `fetches`: as the events show it, or else as the plan has it.
    pub fn count(&self, name: &str) -> Option<u64> {
        let planned = || self.plan.as_ref()?.counts.iter().find(|count| count.0 == name).map(|count| count.1);
        self.recovered.as_ref().and_then(|recovered| recovered.count(name)).or_else(planned)
    }
}
