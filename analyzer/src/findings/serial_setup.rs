//! An op that spends much of its time on set-up, while no vector or matrix work runs.

use hexprof_model::OpClass;
use hexprof_model::figures::{duration, percent};

use super::{Cause, LogFacts};
use crate::hotspots::ShapeGroup;
use crate::phases::Part;

const LARGE_SHARE: f64 = 0.2;

pub(super) fn check(facts: &LogFacts, ShapeGroup { group, shape, .. }: &ShapeGroup) -> Option<Cause> {
    let profile = facts.traced.profile(group)?;
    let share =
        profile.share(profile.split.map(|split| split[Part::SetUp])).filter(|share| *share >= LARGE_SHARE)?;
    let cure = if shape.class() == OpClass::ExpertProduct {
        "sharing the scan of the ids among the threads, and planning each expert's chunks only once"
    } else {
        "doing that work once on the host, or pushing the first DMA before it"
    };
    Some(Cause {
        code: "serial-setup",
        title: "Set-up holds every thread up".to_owned(),
        seen: format!(
            "spends {} of its time, {} each, in set-up (INIT and BUFF) while no HVX or HMX work runs.",
            percent(share),
            duration((share * group.mean_usec).round()),
        ),
        advice: format!("Try {cure}."),
        share,
    })
}
