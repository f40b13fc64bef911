//! The tilings of one op on one path.

use hexprof_kernels_under_test::{Knob, OpSpec, Plan, PlanError, PlanOptions, RunError, TilingPruner};
use hexprof_model::chip::Chip;

/// A value for each knob of a space.
pub(super) type KnobPoint = Vec<u64>;

const THREADS: &str = "nth";
/// To free VTCM, a knob goes down to at most this share of its value.
const LOWERED_PERCENT: u64 = 75;
/// Ratios of two values are whole numbers with this many bits of fraction.
const RATIO_FRACTION_BITS: u32 = 16;
/// A knob can have millions of values, and those this near to each other serve alike.
const ALIKE_PERCENT: u64 = 1;

/// One tiling, among those of all an op's spaces.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct SpacePoint {
    pub(super) space: usize,
    pub(super) point: KnobPoint,
}

/// A tiling with one knob lowered. The least is taken, in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lowered {
    has_fewer_threads: bool,
    vtcm_bytes: u64,
    point: KnobPoint,
}

pub(super) struct Space<'a> {
    op: &'a OpSpec,
    options: PlanOptions,
    pub(super) path: &'static str,
    pub(super) knobs: Vec<Knob>,
    /// The planner's own choice on this path.
    pub(super) planned: KnobPoint,
}

fn point_of(plan: &Plan) -> KnobPoint {
    plan.params.iter().map(|(_, value)| *value).collect()
}

impl<'a> Space<'a> {
    /// The space that `plan` lies in. What `options` states stays fixed.
    pub(super) fn around(op: &'a OpSpec, plan: &Plan, options: &PlanOptions) -> Self {
        let mut knobs = op.knobs(plan, options);
        let planned = point_of(plan);
        for (knob, planned) in knobs.iter_mut().zip(&planned) {
            if options.settings.get(knob.name).is_some() {
                knob.values.clear();
            }
            if let Err(place) = knob.values.binary_search(planned) {
                knob.values.insert(place, *planned);
            }
        }
        let mut options = options.clone();
        options.settings.set_path(plan.path);
        Self { op, options, path: plan.path, knobs, planned }
    }

    pub(super) fn plan(&self, point: &[u64]) -> Result<Plan, PlanError> {
        self.op.plan_at(&self.knobs, point, &self.options)
    }

    pub(super) fn pruner<'b>(&'b self, chip: &'b Chip) -> Result<TilingPruner<'b>, RunError> {
        TilingPruner::new((self.op, &self.plan(&self.planned)?), &self.knobs, &self.options, chip)
    }

    fn vtcm_bytes(&self, point: &[u64]) -> Option<u64> {
        match self.plan(point) {
            Ok(plan) => Some(plan.vtcm_bytes),
            Err(PlanError::Vtcm { needed, .. }) => Some(needed),
            Err(_) => None,
        }
    }

    /// Lowers knobs other than the `fixed` ones until the tiling fits `vtcm_bytes`. Each step takes the
    /// knob that frees the most, and threads go last.
    pub(super) fn fitted(&self, mut point: KnobPoint, fixed: &[usize], vtcm_bytes: u64) -> Option<KnobPoint> {
        let mut needed = self.vtcm_bytes(&point)?;
        while needed > vtcm_bytes {
            let lowered = (0..point.len()).filter(|knob| !fixed.contains(knob)).filter_map(|knob| {
                let most = point[knob] * LOWERED_PERCENT / 100;
                let values = &self.knobs[knob].values;
                let lower = values.iter().rfind(|value| **value <= most).or(values.first())?;
                let point = (*lower < point[knob]).then(|| with(&point, knob, *lower))?;
                let has_fewer_threads = self.knobs[knob].name == THREADS;
                Some(Lowered { has_fewer_threads, vtcm_bytes: self.vtcm_bytes(&point)?, point })
            });
            let best = lowered.min()?;
            needed = best.vtcm_bytes;
            point = best.point;
        }
        Some(point)
    }
}

pub(super) fn with(point: &[u64], knob: usize, value: u64) -> KnobPoint {
    let mut point = point.to_vec();
    point[knob] = value;
    point
}

/// At most `count` of `values`: those in `keep`, the ends, and others spread evenly by ratio.
pub(super) fn spread(values: &[u64], count: usize, keep: &[u64]) -> Vec<u64> {
    let ends = values.first().into_iter().chain(values.last());
    let mut chosen: Vec<_> = keep.iter().chain(ends).copied().collect();
    chosen.sort_unstable();
    chosen.dedup();
    let distance = |value: u64, chosen: &[u64]| {
        let ratios =
            chosen.iter().map(|other| (value.max(*other) << RATIO_FRACTION_BITS) / value.min(*other).max(1));
        ratios.min().unwrap_or_default()
    };
    let further = |value: &u64| {
        let last_alike = value + value * ALIKE_PERCENT / 100;
        values.get(values.partition_point(|next| *next <= last_alike)).copied()
    };
    let values: Vec<_> = std::iter::successors(values.first().copied(), further).collect();
    while chosen.len() < count {
        let others = values.iter().copied().filter(|value| !chosen.contains(value));
        let Some(furthest) = others.max_by_key(|value| distance(*value, &chosen)) else { break };
        chosen.push(furthest);
    }
    chosen.sort_unstable();
    chosen
}

#[cfg(test)]
mod tests {
    use super::spread;

    #[test]
    fn a_spread_is_even_by_ratio_and_keeps_what_it_must() {
        let values: Vec<_> = (1..=81).collect();
        assert_eq!(spread(&values, 5, &[]), [1, 3, 9, 27, 81]);
        assert_eq!(spread(&values, 4, &[33]), [1, 6, 33, 81]);
        assert_eq!(spread(&values[..3], 8, &[2]), [1, 2, 3]);
    }
}
