//! What the kernels of each kind of op provide, and the dispatch to them.

use hexprof_executor::{DdrTensor, Machine};

use crate::error::require;
use crate::plan::check_fit;
use crate::pruner::{Bounds, ByTotals, Tilings};
use crate::{
    Knob, OpKind, OpSpec, Plan, PlanError, PlanOptions, Planner, RunError, conv, copy, depthwise, mul_mat,
};

/// The largest NMSE that `test-backend-ops` accepts unless an op has its own, and that for a product.
pub(crate) const USUAL_MAX_NMSE: f64 = 1e-7;
pub(crate) const PRODUCT_MAX_NMSE: f64 = 5e-4;

/// The planner, the kernels and the reference of one [`OpKind`].
pub(crate) trait OpKernels: Sync {
    /// Every path word that its plans can have.
    fn paths(&self) -> &'static [&'static str];

    /// Upstream's choice, with the stated path and parameters in place of its own. The caller checks that
    /// the result fits. A search calls this for each candidate, with every parameter stated.
    fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError>;

    /// One for each of `plan.params`, in that order.
    fn knobs(&self, op: &OpSpec, plan: &Plan, options: &PlanOptions) -> Vec<Knob>;

    /// Lower bounds on the times of these tilings.
    fn bounds<'a>(&self, tilings: &Tilings<'a>) -> Result<Box<dyn Bounds + 'a>, RunError> {
        Ok(Box::new(ByTotals(tilings.clone())))
    }

    /// The kernel. `machine` has the plan's regions.
    fn run(&self, op: &OpSpec, plan: &Plan, machine: &mut Machine) -> Result<(), RunError>;

    /// The right values of each output in turn, in the order of its dims.
    fn reference(&self, op: &OpSpec, inputs: &[DdrTensor]) -> Vec<f32>;

    /// The largest NMSE that `test-backend-ops` accepts.
    fn threshold(&self, op: &OpSpec) -> f64;
}

impl OpKind {
    pub(crate) fn kernels(self) -> &'static dyn OpKernels {
        match self {
            Self::Conv2d => &conv::Conv2d,
            Self::Conv2dDw => &depthwise::Depthwise,
            Self::MulMat => &mul_mat::MulMat,
            Self::Copy => &copy::Copy,
        }
    }

    /// The words that `path=` takes. A given op can take only some of them.
    pub fn paths(self) -> &'static [&'static str] {
        self.kernels().paths()
    }
}

impl OpSpec {
    /// Runs the planner. It is pure and quick, and touches no tensor data.
    pub fn plan(&self, options: &PlanOptions) -> Result<Plan, PlanError> {
        require((1..=MAX_THREADS).contains(&options.hvx_threads), || {
            format!("a plan needs 1 to {MAX_THREADS} HVX threads, not {}", options.hvx_threads)
        })?;
        require(options.planner != Planner::August || !self.kind.is_convolution(), || {
            "builds of August 2026 have no convolutions: use the planner cost or first-fit".to_owned()
        })?;
        let plan = self.kind.kernels().plan(self, options)?;
        check_fit(plan.vtcm_bytes, options)?;
        Ok(plan)
    }

    /// The plan with each of `knobs` at its value in `point`.
    pub fn plan_at(&self, knobs: &[Knob], point: &[u64], options: &PlanOptions) -> Result<Plan, PlanError> {
        let mut options = options.clone();
        for (knob, value) in knobs.iter().zip(point) {
            options.settings.set(knob.name, *value);
        }
        self.plan(&options)
    }

    /// The parameters of `plan`'s path with their legal values, the two main ones first.
    pub fn knobs(&self, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
        self.kind.kernels().knobs(self, plan, options)
    }
}

/// Far more than any chip has; it bounds what a log's `hwinfo` line can ask of a planner.
const MAX_THREADS: u64 = 64;
