//! The figures of a group of ops, defined once for the terminal, Markdown, the page and the TUI.

use hexprof_analyzer::hotspots::{Group, Sort};
use hexprof_model::figures::{UNKNOWN, count, duration, memory, number, percent};

/// Before a figure that is an upper bound.
const AT_MOST: &str = "≤";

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
    /// Its name for `--width`, and its column's title.
    fn spellings(self) -> [&'static str; 2] {
        match self {
            Self::Share => ["share", "share"],
            Self::Count => ["count", "count"],
            Self::Total => ["tot-usec", "total"],
            Self::Median => ["median-usec", "median"],
            Self::P95 => ["p95-usec", "p95"],
            Self::Max => ["max-usec", "max"],
            Self::Mean => ["avg-usec", "mean"],
            Self::MeanCycles => ["avg-cycles", "mean cycles"],
            Self::MaxCycles => ["max-cycles", "max cycles"],
            Self::Gbps => ["gbps", "GB/s"],
            Self::Tflops => ["tflops", "TFLOPS"],
            Self::Roof => ["roof", "roof"],
            Self::Headroom => ["headroom", "headroom"],
            Self::Vtcm => ["vtcm", "VTCM"],
        }
    }

    /// As `--width` takes it.
    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }

    /// Of its column.
    pub fn title(self) -> &'static str {
        self.spellings()[1]
    }

    /// The order that sorts by it.
    pub fn sort(self) -> Option<Sort> {
        self.name().parse().ok()
    }

    /// Whether it is inferred from the chip's peaks, and so needs a chip.
    pub fn needs_roofs(self) -> bool {
        matches!(self, Self::Roof | Self::Headroom)
    }

    /// Whether it is the time of one execution, in microseconds.
    pub fn is_time_of_one_op(self) -> bool {
        matches!(self, Self::Median | Self::P95 | Self::Max | Self::Mean)
    }

    /// `None` where it is unknown.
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

    /// With its unit. Empty where it does not apply to the group, and `?` where it is unknown.
    pub fn text(self, group: &Group) -> String {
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
            Self::Roof => {
                format!(
                    "{bound}{:.0}% {:<7}",
                    value * 100.0,
                    group.roofline.map_or("", |line| line.roof.name())
                )
            }
            Self::Headroom => format!("{}{}", if group.bytes_at_most { "≥" } else { "" }, duration(value)),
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
