//! The orders in which groups can be listed.

use std::cmp::Ordering;
use std::str::FromStr;

use super::Group;

/// An order of groups. Numbers descend and text ascends, as in upstream's profile script, whose names these
/// keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// By the time of all executions.
    #[default]
    TotalUsec,
    /// By what reaching the roof would save.
    Headroom,
    /// By the number of executions.
    Count,
    /// By the mean time of one execution.
    MeanUsec,
    /// By the median time of one execution.
    MedianUsec,
    /// By the time that 95% of the executions stay within.
    P95Usec,
    /// By the time of the slowest execution.
    MaxUsec,
    /// By the mean cycles of one execution.
    MeanCycles,
    /// By the most cycles of one execution.
    MaxCycles,
    /// By the mean value of the chosen PMU slot.
    MeanPmu,
    /// By the largest value of that slot.
    MaxPmu,
    /// By the op's name.
    Op,
    /// By the text of the dims.
    Dims,
    /// By the text of the types.
    Types,
}

impl Sort {
    const NAMED: [(&str, Self); 14] = [
        ("tot-usec", Self::TotalUsec),
        ("headroom", Self::Headroom),
        ("count", Self::Count),
        ("avg-usec", Self::MeanUsec),
        ("median-usec", Self::MedianUsec),
        ("p95-usec", Self::P95Usec),
        ("max-usec", Self::MaxUsec),
        ("avg-cycles", Self::MeanCycles),
        ("max-cycles", Self::MaxCycles),
        ("avg-pmu", Self::MeanPmu),
        ("max-pmu", Self::MaxPmu),
        ("op", Self::Op),
        ("dims", Self::Dims),
        ("dtypes", Self::Types),
    ];

    /// Its name for `--sort`, and in JSON.
    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|row| row.1 == self).map_or("", |row| row.0)
    }

    /// Puts `groups` in this order. Unknown figures come last, and ties go to the costlier group.
    pub fn apply(self, groups: &mut [Group]) {
        groups.sort_by(|a, b| {
            self.compare(a, b).then(b.total_usec.cmp(&a.total_usec)).then(a.number.cmp(&b.number))
        });
    }

    fn compare(self, a: &Group, b: &Group) -> Ordering {
        let descending = |figure: fn(&Group) -> Option<f64>| {
            figure(b).unwrap_or(f64::NEG_INFINITY).total_cmp(&figure(a).unwrap_or(f64::NEG_INFINITY))
        };
        match self {
            Self::TotalUsec => Ordering::Equal,
            Self::Headroom => descending(|group| Some(group.roofline?.headroom_usec)),
            Self::Count => b.count.cmp(&a.count),
            Self::MeanUsec => b.mean_usec.total_cmp(&a.mean_usec),
            Self::MedianUsec => b.median_usec.cmp(&a.median_usec),
            Self::P95Usec => b.p95_usec.cmp(&a.p95_usec),
            Self::MaxUsec => b.max_usec.cmp(&a.max_usec),
            Self::MeanCycles => b.mean_cycles.total_cmp(&a.mean_cycles),
            Self::MaxCycles => b.max_cycles.cmp(&a.max_cycles),
            Self::MeanPmu => descending(|group| group.mean_pmu),
            Self::MaxPmu => b.max_pmu.cmp(&a.max_pmu),
            Self::Op => a.identity.op.cmp(&b.identity.op),
            Self::Dims => a.identity.dims.cmp(&b.identity.dims),
            Self::Types => a.identity.types.cmp(&b.identity.types),
        }
    }
}

impl FromStr for Sort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || format!("the orders are {}", Self::NAMED.map(|row| row.0).join(", "));
        Self::NAMED.iter().find(|row| row.0 == text).map(|row| row.1).ok_or_else(unknown)
    }
}
