//! A plan as results show it.

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::{ConvParams, Plan, Planner};

/// Every figure is exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlanSummary {
    /// The revision of upstream's planner that made the plan.
    pub planner: Planner,
    /// The stride, padding and dilation. `None` unless the op is a convolution.
    pub conv: Option<ConvParams>,
    /// The path and the tiling parameters.
    pub params: Tiling,
    /// The VTCM that its regions take.
    pub vtcm_bytes: u64,
    /// The jobs that the kernel pushes to HMX.
    pub hmx_jobs: u64,
    /// Multiplies of one 32x32 tile by another.
    pub tile_multiplies: u64,
    /// The bytes read from and written to DDR, over all operands.
    pub ddr_bytes: u64,
}

/// In JSON it is an object whose every entry `--set` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tiling {
    /// One of [`crate::OpKind::paths`].
    pub path: &'static str,
    /// Each parameter's name and value, the two main ones first.
    pub values: Vec<(&'static str, u64)>,
}

impl Plan {
    /// The plan's tiling and totals, without its regions.
    pub fn summary(&self) -> PlanSummary {
        PlanSummary {
            planner: self.planner,
            conv: self.conv,
            params: Tiling { path: self.path, values: self.params.clone() },
            vtcm_bytes: self.vtcm_bytes,
            hmx_jobs: self.hmx_jobs,
            tile_multiplies: self.tile_multiplies,
            ddr_bytes: self.total_ddr_bytes(),
        }
    }
}

/// `window rb=2 ct=26 …`.
impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.path)?;
        self.values.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

impl Serialize for Tiling {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("path", self.path)?;
        self.values.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        map.end()
    }
}
