//! What follows from a plan: its map of VTCM, and the work that it does twice or in vain.

use hexprof_kernels_under_test::{OpKind, Plan, PlanSummary};
use hexprof_model::{Region, Shape, Tensor};
use serde::Serialize;

use super::recovered::as_map;
use super::{Outcome, Spread};
use crate::Cost;

pub(super) const FLOPS_PER_TILE_MULTIPLY: f64 = 65536.0;

/// Where a plan, or a figure that follows from one, comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PlanSource {
    /// The executor logged it.
    Simulated,
    /// Inferred from the events.
    Events,
    /// Inferred from the parameters that the op's line prints.
    Printed,
    /// Inferred: a planner's, and the log agrees with it.
    Confirmed,
    /// A planner's, with nothing to check it against.
    Predicted,
}

impl PlanSource {
    /// Of a planner's plan. `None` for one that the log refutes.
    pub(super) fn of(outcome: Outcome) -> Option<Self> {
        match outcome {
            Outcome::Confirmed => Some(Self::Confirmed),
            Outcome::Unchecked => Some(Self::Predicted),
            Outcome::Refuted => None,
        }
    }

    /// For people.
    pub fn name(self) -> &'static str {
        match self {
            Self::Simulated => "simulated",
            Self::Events => "inferred from the events",
            Self::Printed => "inferred from the printed parameters",
            Self::Confirmed => "inferred: predicted, and the log agrees",
            Self::Predicted => "predicted, not checked",
        }
    }
}

/// A plan of an op: how it is cut, and what it keeps where in VTCM.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlanLayout {
    /// How the plan is known.
    pub source: PlanSource,
    /// Its parameters and its main figures.
    #[serde(flatten)]
    pub summary: PlanSummary,
    /// Such as `blocks`, `chunks` and `tasks`.
    #[serde(serialize_with = "as_map")]
    pub counts: Vec<(&'static str, u64)>,
    /// In the order of their offsets.
    pub regions: Vec<Region>,
    /// The chip's.
    pub vtcm_limit: Option<u64>,
}

impl PlanLayout {
    /// The share of the chip's VTCM that it uses, if the chip is known.
    pub fn vtcm_share(&self) -> Option<f64> {
        self.vtcm_limit.map(|limit| self.summary.vtcm_bytes as f64 / limit as f64)
    }

    pub(super) fn of(source: PlanSource, plan: &Plan, vtcm_limit: Option<u64>) -> Self {
        let counts = plan.counts.clone();
        let regions = plan.regions.clone();
        Self { source, summary: plan.summary(), counts, regions, vtcm_limit }
    }
}

/// How much more data a tiling moves than the op needs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// How the tiling is known.
    pub source: PlanSource,
    /// The bytes read of the input over its size: 1 is each byte once.
    pub input_fetches: Spread,
    /// Likewise of the weights, or of attention's keys and values. 0 for a copy.
    pub weight_fetches: Spread,
    /// All bytes read and written, over those of reading and writing each operand once.
    pub over_minimum: Spread,
    /// The share of HMX's multiplies that is spent on padding. `None` off HMX.
    pub padding_waste: Option<Spread>,
}

impl Traffic {
    /// `plans` are all that could be the op's.
    pub(super) fn of(source: PlanSource, shape: &Shape, plans: &[Plan]) -> Option<Self> {
        let cost = Cost::of(shape);
        let over = |least: u64, moved: &dyn Fn(&Plan) -> u64| {
            Spread::of(plans.iter().map(|plan| moved(plan) as f64 / least.max(1) as f64))
        };
        let fetches = |operand: usize| {
            let moved = |plan: &Plan| plan.ddr_bytes.get(operand).copied().unwrap_or(0);
            over(shape.input(operand).and_then(Tensor::bytes)?, &moved)
        };
        let waste = plans.iter().filter(|plan| plan.tile_multiplies > 0).filter_map(|plan| {
            Some(
                (1.0 - cost.flops? as f64 / (plan.tile_multiplies as f64 * FLOPS_PER_TILE_MULTIPLY)).max(0.0),
            )
        });
        let has_weights = OpKind::of(&shape.op).is_none_or(OpKind::has_weights);
        let input = match shape.op.as_str() {
            "MUL_MAT_NX" => shape.inputs.len().checked_sub(1)?,
            _ => usize::from(has_weights),
        };
        Some(Self {
            source,
            input_fetches: fetches(input)?,
            weight_fetches: if has_weights { fetches(0)? } else { Spread::exactly(0.0) },
            over_minimum: over(cost.bytes?, &Plan::total_ddr_bytes)?,
            padding_waste: Spread::of(waste),
        })
    }
}
