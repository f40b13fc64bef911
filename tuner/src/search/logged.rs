//! The distinct ops of a log, for `tune` and `repro`.

use std::collections::HashMap;
use std::sync::Arc;

use hexprof_kernels_under_test::{ConvParams, Settings, StatedConv};
use hexprof_model::{Batch, KernelParams, Micros, Node, Op, Shape};

use crate::traced::Traced;

/// A fold over a log's ops.
#[derive(Debug, Default)]
pub struct LoggedOps {
    ops: Vec<OpInLog>,
    /// By shape. A simulated log can have several plans for one.
    places: HashMap<usize, Vec<usize>>,
}

#[derive(Debug)]
pub(super) struct OpInLog {
    /// The first that had its shape.
    pub(super) node: Arc<Node>,
    /// What a simulated log says of its plan.
    pub(super) plan: Option<KernelParams>,
    pub(super) count: u64,
    pub(super) total: Micros,
    pub(super) events: Traced,
}

impl LoggedOps {
    /// Call it before each further log: shape ids start again in each.
    pub fn start_log(&mut self) {
        self.places.clear();
    }

    /// Counts one execution. `op` is an op of `batch`.
    pub fn add(&mut self, batch: &Batch, op: &Op) {
        let plan = op.truth.as_ref().map(|truth| &truth.plan).filter(|plan| !plan.text().is_empty());
        let places = self.places.entry(op.shape().id).or_default();
        let known = places.iter().rev().copied().find(|place| self.ops[*place].plan.as_ref() == plan);
        let place = known.unwrap_or_else(|| {
            places.push(self.ops.len());
            self.ops.push(OpInLog {
                node: Arc::clone(&op.node),
                plan: plan.cloned(),
                count: 0,
                total: Micros(0),
                events: Traced::default(),
            });
            self.ops.len() - 1
        });
        self.ops[place].count += 1;
        self.ops[place].total += op.usec;
        self.ops[place].events.add(batch, op);
    }

    pub(super) fn hottest_first(&self) -> Vec<&OpInLog> {
        let mut ops: Vec<_> = self.ops.iter().collect();
        ops.sort_by_key(|op| std::cmp::Reverse(op.total));
        ops
    }
}

impl OpInLog {
    pub(super) fn shape(&self) -> &Shape {
        &self.node.shape
    }

    /// `CONV_2D 3:3:64:64 x 56:56:64:1 -> 56:56:64:1`.
    pub(super) fn title(&self) -> String {
        format!("{} {}", self.shape().op, self.shape().dims)
    }

    /// As much of its tiling as the log gives.
    pub(super) fn settings(&self) -> Settings {
        Settings::from_logged(self.plan.as_ref().unwrap_or(&self.shape().kernel))
    }

    /// A convolution's possible params, the most usual first, or why it has none. What a simulated log
    /// says wins over `stated`.
    pub(super) fn conv_candidates(&self, stated: StatedConv) -> Result<Vec<ConvParams>, String> {
        let known = self.plan.as_ref().map(StatedConv::from_plan_text).unwrap_or_default();
        let candidates = known.or(stated).candidates(self.shape());
        if !candidates.is_empty() {
            Ok(candidates)
        } else if stated == StatedConv::default() {
            Err("no usual stride, padding and dilation give its output size: state them".to_owned())
        } else {
            Err("the stated stride, padding and dilation do not give its output size".to_owned())
        }
    }

    /// The sentence that owns up to choosing among `candidates`, if there was a choice.
    pub(super) fn assumption(&self, chosen: ConvParams, candidates: &[ConvParams]) -> Option<String> {
        const SHOWN: usize = 3;
        let others: Vec<_> =
            candidates.iter().filter(|other| **other != chosen).map(ConvParams::to_string).collect();
        let more =
            if others.len() > SHOWN { format!(" and {} more", others.len() - SHOWN) } else { String::new() };
        (!others.is_empty()).then(|| {
            format!(
                "{} is assumed to have {chosen}. Its dims also fit {}{more}. State the true values with \
                 --stride, --pad and --dilation.",
                self.title(),
                others[..others.len().min(SHOWN)].join("; ")
            )
        })
    }
}
