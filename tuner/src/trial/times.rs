//! The times of a log's ops, kept so that a case finds those of its own op.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use hexprof_kernels_under_test::Case;
use hexprof_model::{GgmlType, Micros, Op, Shape, Tensor};

/// What a case and the op line of its run have in common. test-backend-ops gives the tensors names of its
/// own, and prints its verdicts on another stream, so neither names nor order can tie the two together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CaseKey {
    op: String,
    sources: Vec<SourceKey>,
    output_dims: Option<[u64; 4]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct SourceKey {
    ty: GgmlType,
    dims: [u64; 4],
    /// 0 for a dim of size 1, whose stride a log may leave out.
    strides: [u64; 4],
}

impl SourceKey {
    fn of(tensor: &Tensor) -> Self {
        let stated = tensor.strides.unwrap_or_default();
        let strides = std::array::from_fn(|dim| if tensor.dims[dim] > 1 { stated[dim] } else { 0 });
        Self { ty: tensor.ty.clone(), dims: tensor.dims, strides }
    }
}

impl CaseKey {
    pub(crate) fn of_shape(shape: &Shape) -> Self {
        let sources = shape.inputs.iter().flatten().map(SourceKey::of).collect();
        Self { op: shape.op.clone(), sources, output_dims: shape.output().map(|output| output.dims) }
    }

    pub(super) fn of_case(case: &Case) -> Self {
        let sources = case.sources.iter().map(SourceKey::of).collect();
        Self { op: case.op.clone(), sources, output_dims: Some(case.output.dims) }
    }
}

/// A fold over a log's ops.
#[derive(Debug, Default)]
pub struct CaseTimes {
    times: Vec<ShapeTimes>,
    by_key: HashMap<CaseKey, usize>,
    /// Spares making a key for each op.
    by_shape_id: HashMap<usize, usize>,
}

/// All executions of one op.
#[derive(Debug, Default)]
pub(crate) struct ShapeTimes {
    pub(crate) key: CaseKey,
    pub(crate) op: String,
    pub(crate) dims: String,
    pub(crate) count: u64,
    pub(crate) total_usec: Micros,
    counts_by_usec: BTreeMap<u64, u64>,
    total_cycles: f64,
    /// The path and plan that its first line prints.
    pub(crate) kernel: String,
}

impl CaseTimes {
    /// Call it before each further log: shape ids start again in each.
    pub fn start_log(&mut self) {
        self.by_shape_id.clear();
    }

    /// Adds one execution.
    pub fn add(&mut self, op: &Op) {
        let shape = op.shape();
        let index = *self.by_shape_id.entry(shape.id).or_insert_with(|| {
            *self.by_key.entry(CaseKey::of_shape(shape)).or_insert_with_key(|key| {
                self.times.push(ShapeTimes {
                    key: key.clone(),
                    op: shape.op.clone(),
                    dims: shape.dims.clone(),
                    kernel: shape.kernel.text().to_owned(),
                    ..ShapeTimes::default()
                });
                self.times.len() - 1
            })
        });
        let times = &mut self.times[index];
        times.count += 1;
        times.total_usec += op.usec;
        times.total_cycles += op.cycles.0 as f64;
        *times.counts_by_usec.entry(op.usec.0).or_default() += 1;
    }

    pub(crate) fn get(&self, key: &CaseKey) -> Option<&ShapeTimes> {
        self.by_key.get(key).map(|index| &self.times[*index])
    }

    /// The costliest first, and otherwise in the log's order.
    pub(crate) fn by_cost(&self) -> Vec<&ShapeTimes> {
        let mut all: Vec<_> = self.times.iter().collect();
        all.sort_by_key(|times| Reverse(times.total_usec));
        all
    }
}

impl ShapeTimes {
    /// By nearest rank.
    pub(super) fn median_usec(&self) -> u64 {
        let mut seen = 0;
        let middle = self.counts_by_usec.iter().find(|(_, count)| {
            seen += **count;
            seen >= self.count.div_ceil(2)
        });
        middle.map_or(0, |(usec, _)| *usec)
    }

    pub(crate) fn mean_cycles(&self) -> f64 {
        self.total_cycles / self.count as f64
    }
}

#[cfg(test)]
impl CaseTimes {
    /// One execution of an op that only `size` tells from others of its name.
    pub(crate) fn add_made_up(&mut self, op: &str, size: u64, cycles: f64, mhz: f64) {
        let usec = (cycles / mhz) as u64;
        let key = CaseKey { op: op.into(), sources: Vec::new(), output_dims: Some([size; 4]) };
        self.by_key.insert(key.clone(), self.times.len());
        self.times.push(ShapeTimes {
            key,
            op: op.into(),
            count: 1,
            total_usec: Micros(usec),
            total_cycles: cycles,
            ..ShapeTimes::default()
        });
    }
}
