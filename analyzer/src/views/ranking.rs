//! The hotspots of any input: which columns there are, and the value of each cell.

use hexprof_model::Layout;
use hexprof_model::chip::Roofs;

use super::metric::CostMetric;
use crate::RoofKind;
use crate::hotspots::Sort;

/// A table of hotspots, without its layout.
#[derive(Clone)]
#[non_exhaustive]
pub struct Ranking<'a> {
    /// What the total, the mean, the median, the p95 and the maximum count.
    pub metric: CostMetric,
    /// What makes a group, in words such as `op`, `shape` or `node`.
    pub grouped_by: Vec<&'static str>,
    /// The columns that tell one group from another.
    pub keys: Vec<TextColumn>,
    /// Further columns that say where a group ran.
    pub context: Vec<TextColumn>,
    /// The figures that this input gives, the most important first.
    pub figures: Vec<FigureColumn>,
    /// The order of the rows.
    pub order: Sort,
    /// The groups that are listed.
    pub rows: Vec<&'a dyn Hotspot>,
    /// The number of groups before any were left out.
    pub group_count: usize,
    /// The peaks that [`FigureColumn::Roof`] and [`FigureColumn::Headroom`] are inferred from.
    pub roofs: Option<&'a Roofs>,
    /// The name of the counter in [`FigureColumn::MeanPmu`] and [`FigureColumn::MaxPmu`].
    pub counter: Option<&'a str>,
    /// Whether the ops are read off the nodes' names, because the input states none.
    pub ops_inferred: bool,
}

impl Ranking<'_> {
    /// Those of `wanted` that this input gives, in the order of `wanted`.
    pub fn among(&self, wanted: &[FigureColumn]) -> Vec<FigureColumn> {
        wanted.iter().copied().filter(|figure| self.figures.contains(figure)).collect()
    }

    /// The column that stands for `figure` here. Where costs are cycles, their own columns are those of cycles too.
    pub fn column_for(&self, figure: FigureColumn) -> FigureColumn {
        match figure {
            FigureColumn::MeanCycles if !self.metric.is_time() => FigureColumn::Mean,
            FigureColumn::MaxCycles if !self.metric.is_time() => FigureColumn::Max,
            _ => figure,
        }
    }

    /// Whether the rows are in the order of this column.
    pub fn is_sorted_by(&self, column: FigureColumn) -> bool {
        let of_cycles = [FigureColumn::MeanCycles, FigureColumn::MaxCycles];
        let mut meant =
            of_cycles.into_iter().filter(|figure| self.column_for(*figure) == column).chain([column]);
        meant.any(|figure| figure.sort() == Some(self.order))
    }

    /// Whether any row's bytes are only an upper bound.
    pub fn has_bounds(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.figure(FigureColumn::Bytes), FigureValue::AtMost(_)))
    }
}

/// One row of a [`Ranking`]: a group of ops, a node, or the nodes of one op type.
pub trait Hotspot {
    /// The group's number, which does not depend on the order. A node's is its place in the profile.
    fn number(&self) -> usize;

    /// Its words in one column, if it has any.
    fn text(&self, column: TextColumn) -> Option<String>;

    /// Its value in one column of numbers.
    fn figure(&self, figure: FigureColumn) -> FigureValue;

    /// The log's line of its slowest op.
    fn slowest_line(&self) -> Option<u64> {
        None
    }

    /// How its operands lie in memory, even where that is contiguous.
    fn layout(&self) -> Option<Layout> {
        None
    }

    /// Which roof [`FigureColumn::Roof`] is a share of.
    fn roof(&self) -> Option<RoofKind> {
        None
    }
}

/// A column of words in a table of hotspots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextColumn {
    /// The op, such as `MUL_MAT`.
    Op,
    /// The dims of the operands and the result.
    Dims,
    /// The types of the operands and the result.
    Types,
    /// The layout, where it is not contiguous.
    Layout,
    /// The path that the kernel took.
    Kernel,
    /// The layer's number.
    Layer,
    /// The part of the model, such as `ffn_up`. Where it is no key, the first few of the group's.
    Role,
    /// The NPU session.
    Session,
    /// The tensor's name.
    Tensor,
    /// The phase of the pass. Where it is no key, all of the group's.
    Phase,
    /// The node's name in the model.
    Node,
    /// What a node ran on, such as `HMX, DMA`.
    Engines,
}

/// A column of numbers in a table of hotspots. A cost is in the ranking's [`CostMetric`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FigureColumn {
    /// Its share of the whole cost, from 0 to 1.
    Share,
    /// The number of executions.
    Count,
    /// The cost of all executions.
    Total,
    /// The cost of the median execution.
    Median,
    /// The cost that 95% of the executions stay within.
    P95,
    /// The cost of the slowest execution.
    Max,
    /// The mean cost of one execution.
    Mean,
    /// The mean cycles of one op, beside its time.
    MeanCycles,
    /// The most cycles of one op, beside its time.
    MaxCycles,
    /// The bytes that one execution reads and writes.
    Bytes,
    /// Bytes over time, in GB/s.
    Gbps,
    /// FLOPs over time, in TFLOPS.
    Tflops,
    /// The share reached of the roof. Inferred.
    Roof,
    /// The microseconds that reaching the roof would save. Inferred.
    Headroom,
    /// The most bytes of VTCM that an execution planned.
    Vtcm,
    /// The mean value of the chosen PMU counter.
    MeanPmu,
    /// The largest value of that counter.
    MaxPmu,
    /// The cycles that lie on the chain of work that set the inference's length.
    DominantPath,
    /// The bytes read from DRAM and written to it.
    DramTraffic,
    /// The bytes read from VTCM and written to it.
    VtcmTraffic,
    /// The cycles spent waiting for the scheduler.
    Wait,
    /// The cycles in which other nodes ran beside it.
    Overlap,
}

impl FigureColumn {
    /// The order that sorts by it, if there is one.
    pub fn sort(self) -> Option<Sort> {
        Some(match self {
            Self::Count => Sort::Count,
            Self::Total => Sort::TotalUsec,
            Self::Median => Sort::MedianUsec,
            Self::P95 => Sort::P95Usec,
            Self::Max => Sort::MaxUsec,
            Self::Mean => Sort::MeanUsec,
            Self::MeanCycles => Sort::MeanCycles,
            Self::MaxCycles => Sort::MaxCycles,
            Self::Headroom => Sort::Headroom,
            Self::MeanPmu => Sort::MeanPmu,
            Self::MaxPmu => Sort::MaxPmu,
            _ => return None,
        })
    }

    /// Whether it is inferred from the chip's peaks, and so needs a chip.
    pub fn is_inferred(self) -> bool {
        matches!(self, Self::Roof | Self::Headroom)
    }

    /// Whether it is the cost of one execution.
    pub fn is_cost_of_one(self) -> bool {
        matches!(self, Self::Median | Self::P95 | Self::Max | Self::Mean)
    }
}

/// What is known of one figure of one group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FigureValue {
    /// The figure does not apply to the group, as FLOPs do not to a copy.
    Blank,
    /// It applies, but the input does not tell it.
    Unknown,
    /// The figure itself.
    Exact(f64),
    /// An upper bound.
    AtMost(f64),
    /// A lower bound.
    AtLeast(f64),
}

impl FigureValue {
    /// The figure or its bound.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Blank | Self::Unknown => None,
            Self::Exact(number) | Self::AtMost(number) | Self::AtLeast(number) => Some(number),
        }
    }
}
