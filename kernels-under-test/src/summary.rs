//! A plan as results show it.

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::{ConvParams, Plan, Planner};

/// Every figure is exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlanSummary {
    pub planner: Planner,
    pub conv: Option<ConvParams>,
    pub params: Tiling,
    pub vtcm_bytes: u64,
    pub hmx_jobs: u64,
    pub tile_multiplies: u64,
    pub ddr_bytes: u64,
}

/// In JSON it is an object whose every entry `--set` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tiling {
    pub path: &'static str,
    pub values: Vec<(&'static str, u64)>,
}

impl Plan {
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
