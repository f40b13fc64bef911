//! What the events of one distinct op say of its tiling.

use hexprof_analyzer::tiling::{Judgement, Recovered};
use hexprof_kernels_under_test::Plan;
use hexprof_model::{Batch, EventKind, KernelParams, Op, Shape};

/// Recovering a tiling takes milliseconds, and of two that differ one already refutes any plan.
const MAX_TILINGS: usize = 4;

/// One execution for each number of compute steps that the op ran in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Traced(Vec<TracedTiling>);

#[derive(Clone, Debug)]
struct TracedTiling {
    steps: usize,
    recovered: Option<Recovered>,
}

impl Traced {
    pub(crate) fn add(&mut self, batch: &Batch, op: &Op) {
        let states_its_plan = op.truth.as_ref().is_some_and(|truth| truth.plan.path().is_some());
        if !batch.traced || !op.complete || states_its_plan || self.0.len() == MAX_TILINGS {
            return;
        }
        let spans = batch.spans_of(op).flat_map(|(_, spans)| spans);
        let steps =
            spans.filter(|span| matches!(span.kind(), EventKind::HMX_COMP | EventKind::HVX_COMP)).count();
        if self.0.iter().all(|known| known.steps != steps) {
            self.0.push(TracedTiling { steps, recovered: Recovered::of_op(batch, op) });
        }
    }

    /// What the events and the log say of `plan`. `stated` is the plan that a simulated log states.
    pub(crate) fn judge(&self, plan: &Plan, shape: &Shape, stated: Option<&KernelParams>) -> Judgement {
        let logged = stated.filter(|stated| stated.path().is_some()).unwrap_or(&shape.kernel);
        let events: Vec<_> = self.0.iter().filter_map(|traced| traced.recovered.as_ref()).collect();
        Judgement::of(plan, shape, Some(logged), &events)
    }
}
