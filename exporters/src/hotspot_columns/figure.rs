//! The columns that say what a group of ops cost.

use hexprof_analyzer::hotspots::{Group, Sort};
use hexprof_analyzer::report::ReportView;
use hexprof_model::figures::{UNKNOWN, count, duration, memory, number, percent};

/// Before a figure that is an upper bound.
const AT_MOST: &str = "≤";
/// Before a figure that is a lower bound.
const AT_LEAST: &str = "≥";
/// The length of the longest remark, `compute`. Remarks are padded to it, so that the figures line up.
const REMARK_WIDTH: usize = 7;

/// A column of numbers in a table of hotspots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Figure {
    /// Of the selected op time.
    Share,
    /// Executions.
    Count,
    /// The time of all executions.
    Total,
    /// The median execution's time.
    Median,
    /// The time that 95% of the executions stay within.
    P95,
    /// The slowest execution's time.
    Max,
    /// The mean execution's time.
    Mean,
    /// The mean execution's cycles.
    MeanCycles,
    /// The slowest execution's cycles.
    MaxCycles,
    /// Bytes over time.
    Gbps,
    /// FLOPs over time.
    Tflops,
    /// The share reached of the roof.
    Roof,
    /// What reaching the roof would save.
    Headroom,
    /// The most VTCM that an execution planned.
    Vtcm,
}

impl Figure {
    /// Those of `figures` that `view` can have. Without a chip there are no roofs.
    pub fn known_in(view: &ReportView, figures: impl IntoIterator<Item = Self>) -> Vec<Self> {
        figures.into_iter().filter(|figure| view.chip.roofs.is_some() || !figure.needs_roofs()).collect()
    }

    /// Its name for `--width`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Share => "share",
            Self::Count => "count",
            Self::Total => "tot-usec",
            Self::Median => "median-usec",
            Self::P95 => "p95-usec",
            Self::Max => "max-usec",
            Self::Mean => "avg-usec",
            Self::MeanCycles => "avg-cycles",
            Self::MaxCycles => "max-cycles",
            Self::Gbps => "gbps",
            Self::Tflops => "tflops",
            Self::Roof => "roof",
            Self::Headroom => "headroom",
            Self::Vtcm => "vtcm",
        }
    }

    /// The title of its column.
    pub fn title(self) -> &'static str {
        match self {
            Self::Share => "share",
            Self::Count => "count",
            Self::Total => "total",
            Self::Median => "median",
            Self::P95 => "p95",
            Self::Max => "max",
            Self::Mean => "mean",
            Self::MeanCycles => "mean cycles",
            Self::MaxCycles => "max cycles",
            Self::Gbps => "GB/s",
            Self::Tflops => "TFLOPS",
            Self::Roof => "roof",
            Self::Headroom => "headroom",
            Self::Vtcm => "VTCM",
        }
    }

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
            Self::Share | Self::Gbps | Self::Tflops | Self::Roof | Self::Vtcm => return None,
        })
    }

    /// Whether it is inferred from the chip's peaks, and so needs a chip.
    pub fn needs_roofs(self) -> bool {
        matches!(self, Self::Roof | Self::Headroom)
    }

    /// Whether it is the time of one execution, in microseconds.
    pub fn is_time_of_one_op(self) -> bool {
        matches!(self, Self::Median | Self::P95 | Self::Max | Self::Mean)
    }

    /// The bare number, with times in microseconds. `None` where it is unknown.
    pub fn value(self, group: &Group) -> Option<f64> {
        Some(match self {
            Self::Share => group.share?,
            Self::Count => group.count as f64,
            Self::Total => group.total_usec.0 as f64,
            Self::Median => group.median_usec.0 as f64,
            Self::P95 => group.p95_usec.0 as f64,
            Self::Max => group.max_usec.0 as f64,
            Self::Mean => group.mean_usec,
            Self::MeanCycles => group.mean_cycles,
            Self::MaxCycles => group.max_cycles.0 as f64,
            Self::Gbps => group.gbps?,
            Self::Tflops => group.tflops?,
            Self::Roof => group.roofline?.fraction,
            Self::Headroom => group.roofline?.headroom_usec.round(),
            Self::Vtcm => group.vtcm_bytes? as f64,
        })
    }

    /// The [amount](Self::amount) and then the [remark](Self::remark), for a cell of one line.
    pub fn text(self, group: &Group) -> String {
        let amount = self.amount(group);
        match self.remark(group) {
            Some(remark) => format!("{amount} {remark:<REMARK_WIDTH$}"),
            None => amount,
        }
    }

    /// The word that qualifies the amount. Only [`Self::Roof`] has one, which says which roof it is.
    pub fn remark(self, group: &Group) -> Option<&'static str> {
        group.roofline.filter(|_| self == Self::Roof).map(|line| line.roof.name())
    }

    /// The value with its unit. It is empty where it does not apply to the group, and `?` where it is unknown.
    pub fn amount(self, group: &Group) -> String {
        let applies = match self {
            Self::Tflops => group.flops.is_some_and(|flops| flops > 0),
            Self::Vtcm => group.vtcm_bytes.is_some(),
            _ => true,
        };
        let Some(value) = self.value(group).filter(|_| applies) else {
            return if applies { UNKNOWN.to_owned() } else { String::new() };
        };
        let bound = if group.bytes_at_most { AT_MOST } else { "" };
        match self {
            Self::Share => percent(value),
            Self::Count | Self::MaxCycles => count(value as u64),
            Self::Total | Self::Median | Self::P95 | Self::Max | Self::Mean => duration(value),
            Self::MeanCycles | Self::Tflops => number(value),
            Self::Gbps => format!("{bound}{}", number(value)),
            Self::Roof => format!("{bound}{:.0}%", value * 100.0),
            Self::Headroom => {
                format!("{}{}", if group.bytes_at_most { AT_LEAST } else { "" }, duration(value))
            }
            Self::Vtcm => memory(value as u64),
        }
    }
}

/// The sentence that explains the marks of bounds, if any of the groups has one.
pub fn bounds_note(groups: &[Group]) -> Option<&'static str> {
    groups.iter().any(|group| group.bytes_at_most).then_some(
        "≤ is at most: the log does not say how much of an operand the op read. Where that bound passes the \
         roof, the rate is unknown.",
    )
}
