//! Whether the sides were measured alike.

use std::collections::{BTreeMap, BTreeSet};

use hexprof_model::{RunInfo, Warning, figures, setting};

use super::run::Run;

/// These have warnings of their own.
const WARNED_OF_SEPARATELY: [&str; 2] = ["GGML_HEXAGON_PROFILE", "GGML_HEXAGON_ARCH"];

/// The code of the warning that the sides ran with different settings.
pub(super) const SETTINGS_DIFFER: &str = "settings-differ";

const LONGEST_MESSAGE: usize = 2000;

type SideInfos<'a> = [Vec<&'a RunInfo>; 2];

pub(crate) fn warnings(sides: [&[Run]; 2]) -> Vec<Warning> {
    let infos = sides.map(|runs| runs.iter().flat_map(|run| &run.infos).map(|info| &**info).collect());
    let chip = |info: &RunInfo| {
        info.arch.map(|arch| format!("v{arch}")).or(info.setting(setting::CHIP).map(str::to_owned))
    };
    let source = |run: &Run| match (run.is_emulated(), run.is_simulated()) {
        (true, _) => "emulated".to_owned(),
        (false, true) => "simulated".to_owned(),
        (false, false) => "measured".to_owned(),
    };
    let cycles = |run: &Run| {
        if run.is_critical_path { "of the critical path" } else { "summed over threads" }.to_owned()
    };
    let warning = |code, difference: Option<String>, subject: &str, advice: &str| {
        Some(Warning::new(code, format!("{subject} {}. {advice}", difference?)))
    };
    let found = [
        warning(
            "partly-simulated",
            spell(sides.map(|runs| runs.iter().map(source).collect())),
            "the runs are",
            "The change is mostly the error of the simulation: `replay` measures that.",
        ),
        warning(
            "mode-differs",
            spell(sides.map(|runs| runs.iter().map(cycles).collect())),
            "the nodes' cycles are",
            "Only the accelerator's time compares: profile both sides at one level.",
        ),
        warning(
            "chip-differs",
            difference(&infos, chip),
            "the chip is",
            "The change is not the code's alone.",
        ),
        warning(
            "mode-differs",
            difference(&infos, |info| info.profile_mode.map(|mode| mode.to_string())),
            "the profile mode is",
            "Counters and events take time of their own: record both sides in one mode.",
        ),
        warning(
            SETTINGS_DIFFER,
            settings(&infos),
            "the settings differ:",
            "Ignore this if that is what you compare.",
        ),
    ];
    found.into_iter().flatten().collect()
}

/// `None` if all runs that state the value agree on it.
fn difference(infos: &SideInfos, value: impl Fn(&RunInfo) -> Option<String>) -> Option<String> {
    spell(infos.each_ref().map(|infos| infos.iter().filter_map(|info| value(info)).collect()))
}

fn spell([before, after]: [BTreeSet<String>; 2]) -> Option<String> {
    let differ = before.union(&after).count() > 1;
    let [before, after] = [before, after].map(|values| {
        if values.is_empty() { "unknown".to_owned() } else { Vec::from_iter(values).join(" or ") }
    });
    differ.then(|| format!("{before} before and {after} after"))
}

fn settings(infos: &SideInfos) -> Option<String> {
    let names = infos.iter().flatten().flat_map(|info| info.settings.keys().map(String::as_str));
    let names = names
        .filter(|name| name.starts_with(setting::BACKEND_PREFIX) && !WARNED_OF_SEPARATELY.contains(name));
    let variable = |name| {
        // Only a capture lists all its settings, so only there does a missing one mean that it was unset.
        let value = |info: &RunInfo| {
            info.setting(name).or(info.setting(setting::TARGET).map(|_| "unset")).map(str::to_owned)
        };
        (name, difference(infos, value))
    };
    let mut found: BTreeMap<_, _> = names.collect::<BTreeSet<_>>().into_iter().map(variable).collect();
    let number = |value: Option<u32>| value.map(|value| value.to_string());
    found.extend([
        ("the HVX thread count", difference(infos, |info| number(info.hvx_threads))),
        ("the HMX unit count", difference(infos, |info| number(info.hmx_units))),
        ("the VTCM size", difference(infos, |info| info.vtcm_bytes.map(figures::memory))),
        ("the power mode", difference(infos, |info| info.power_mode.clone())),
        ("the op limit of a batch", difference(infos, |info| info.op_limit.map(figures::count))),
    ]);
    let told: Vec<_> =
        found.into_iter().filter_map(|(name, values)| Some(format!("{name} is {}", values?))).collect();
    (!told.is_empty()).then(|| told.join("; ").chars().take(LONGEST_MESSAGE).collect())
}
