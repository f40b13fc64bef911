//! How each op was cut into tiles and laid out in VTCM, and what each tile cost.
//!
//! [`Tile::all_of`] ties an op's spans into tiles. [`OpTiling`] recovers the tiling from them and checks
//! the planners against it. [`Tilings`] does that for a typical op of each group.

mod attention;
mod bounds;
mod checks;
mod convolution;
mod experts;
mod hmx_tiles;
mod hvx_tiles;
mod inference;
mod judgement;
mod layout;
mod op_tiling;
mod recovered;
mod recovery;
mod subject;
mod tiles;
mod traced;

use std::sync::Arc;

use foldhash::HashMap;
use hexprof_kernels_under_test::{OpKind, PlanError};
use hexprof_model::{Cycles, EventKind, KernelParams, Micros, OpClass, RunInfo, Shape};
use serde::Serialize;

pub use self::bounds::{Bounds, Spread};
pub use self::checks::{Check, Chooser};
pub(crate) use self::convolution::TILED;
pub use self::judgement::{Judgement, Outcome};
/// The earlier name of [`PlanLayout`].
pub use self::layout::PlanLayout as Layout;
/// The earlier name of [`PlanSource`].
pub use self::layout::PlanSource as Source;
pub use self::layout::{PlanLayout, PlanSource, Traffic};
pub use self::op_tiling::OpTiling;
pub use self::recovered::{CountKind, EventCount, Recovered};
pub use self::subject::TilingOptions;
pub use self::tiles::{Pipeline, Stage, Step, Tile, TileCost};
use self::traced::TracedOp;
pub use self::traced::require_known_path;
use crate::hotspots::{Grouper, Identity};
use crate::phases::TypicalOps;
use crate::{Labelled, LabelledOp};

/// An op is compared with this many of its group's latest rows, so that no log takes quadratic time.
const TILINGS_COMPARED: usize = 256;

/// How the tiled ops of a log were cut up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TilingView {
    /// The costliest first. Ops of one group that were plainly tiled in different ways get a row each.
    pub ops: Vec<GroupTiling>,
}

/// The tiling of one group of ops.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GroupTiling {
    /// What its ops have in common.
    #[serde(flatten)]
    pub identity: Identity,
    /// How many ops it has.
    pub count: u64,
    /// The time of all those ops.
    pub total_usec: Micros,
    /// The op that `tiling` describes: one near the group's mean time.
    pub typical_line: Option<u64>,
    /// That op's length.
    pub typical_cycles: Option<Cycles>,
    /// How that op was cut up.
    #[serde(flatten)]
    pub tiling: OpTiling,
}

#[derive(Clone, Debug)]
struct TilingRow {
    group: usize,
    shape: Arc<Shape>,
    run: Arc<RunInfo>,
    simulated_plan: Option<KernelParams>,
    /// `None` until an op's events tell.
    compute_steps: Option<usize>,
    count: u64,
    usec: Micros,
}

/// The fold.
#[derive(Clone, Debug, Default)]
pub struct Tilings {
    grouper: Grouper,
    rows: Vec<TilingRow>,
    rows_of_group: HashMap<usize, Vec<usize>>,
    typical_ops: TypicalOps,
}

impl Tilings {
    /// Takes the batch's selected ops of the kinds that are tiled.
    pub fn add(&mut self, labelled: &Labelled) {
        let is_tiled = |op: &LabelledOp| {
            let shape = op.op.shape();
            let may_be_other = shape.op.starts_with("FLASH") || shape.op.starts_with("MUL_MAT_ID");
            OpKind::of(&shape.op).is_some()
                || (may_be_other && matches!(shape.class(), OpClass::Attention | OpClass::ExpertProduct))
        };
        for op in labelled.ops().filter(is_tiled) {
            let number = self.row_of(op);
            self.rows[number].count += 1;
            self.rows[number].usec += op.op.usec;
            self.typical_ops.offer(number, op.batch, op.op);
        }
    }

    fn row_of(&mut self, labelled: LabelledOp) -> usize {
        let LabelledOp { batch, op, .. } = labelled;
        let spans = batch.spans_of(op).flat_map(|(_, spans)| spans);
        let steps = spans.filter(|span| matches!(span.kind(), EventKind::HMX_COMP | EventKind::HVX_COMP));
        // Different experts run for each token, so a different number of steps does not mean a different tiling.
        let has_fixed_steps = !op.shape().op.starts_with("MUL_MAT_ID");
        let compute_steps = (batch.traced && op.complete && has_fixed_steps).then(|| steps.count());
        let simulated_plan = op.truth.as_ref().map(|truth| &truth.plan);
        let is_alike = |row: &TilingRow| {
            row.shape.kernel == op.shape().kernel
                && row.simulated_plan.as_ref() == simulated_plan
                && row.compute_steps.zip(compute_steps).is_none_or(|(held, new)| held == new)
        };
        let group = self.grouper.group_of(labelled);
        let known = self.rows_of_group.entry(group).or_default();
        let mut recent = known.iter().rev().take(TILINGS_COMPARED);
        if let Some(&number) = recent.find(|number| is_alike(&self.rows[**number])) {
            self.rows[number].compute_steps = self.rows[number].compute_steps.or(compute_steps);
            return number;
        }
        known.push(self.rows.len());
        self.rows.push(TilingRow {
            group,
            shape: Arc::clone(&op.node.shape),
            run: Arc::clone(&batch.run),
            simulated_plan: simulated_plan.cloned(),
            compute_steps,
            count: 0,
            usec: Micros(0),
        });
        self.rows.len() - 1
    }

    /// Fails on a stated parameter that no op has.
    pub fn view(&self, options: &TilingOptions) -> Result<TilingView, PlanError> {
        let group = |(number, row): (usize, &TilingRow)| {
            let typical = self
                .typical_ops
                .get(number)
                .map(|typical| TracedOp { batch: typical.batch(), op: typical.op() });
            Some(GroupTiling {
                identity: self.grouper.identities()[row.group].clone(),
                count: row.count,
                total_usec: row.usec,
                typical_line: typical.map(|typical| typical.op.line),
                typical_cycles: typical.map(|typical| typical.op.cycles),
                tiling: OpTiling::new(
                    &row.shape,
                    typical.map_or(&row.run, |typical| &typical.batch.run),
                    typical,
                    options,
                )?,
            })
        };
        let mut ops: Vec<_> = self.rows.iter().enumerate().filter_map(group).collect();
        ops.sort_by_key(|row| std::cmp::Reverse(row.total_usec));
        let plans = ops.iter().flat_map(|row| &row.tiling.checks).flat_map(|check| &check.plan);
        if plans.clone().next().is_some() {
            options.settings.check_used(plans)?;
        }
        Ok(TilingView { ops })
    }
}
