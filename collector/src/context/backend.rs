//! What the backend says of the chip and of its own settings, and what a capture says in its place.

use hexprof_model::figures::BYTES_PER_MIB;
use hexprof_model::{RunInfo, pmu, setting};

use super::words::{after, after_last, number_after};

/// No capture has nearly as many.
const MAX_SETTINGS: usize = 1024;
/// A larger size is not believed.
const MAX_VTCM_MIB: f64 = 1e6;

pub(super) fn read(landmark: &str, line: &str, run: &mut RunInfo) {
    match landmark {
        "Arch version" => run.arch = number_after(line, "version v").or(run.arch),
        "libggml-htp-v" => run.arch = run.arch.or(number_after(line, landmark)),
        "hwinfo:" => {
            run.hvx_threads = number_after(line, " hvx ");
            run.hmx_units = number_after(line, " hmx ");
            let mebibytes = number_after::<f64>(line, " vtcm ").filter(|size| *size < MAX_VTCM_MIB);
            run.vtcm_bytes = mebibytes.map(|size| (size * BYTES_PER_MIB as f64) as u64);
        }
        "Profiling mode" => {
            run.profile_mode = number_after(line, landmark)
                .filter(|mode| (RunInfo::TIMES_MODE..=RunInfo::EVENTS_MODE).contains(mode));
            let list = after(line, "[").split_once(']').map_or("", |(list, _)| list);
            run.pmu_ids =
                pmu_ids(list).filter(|_| run.profile_mode == Some(RunInfo::COUNTERS_MODE)).or(run.pmu_ids);
        }
        "op batching:" => run.op_limit = number_after(line, "n-ops "),
        "power mode:" => run.power_mode = Some(after_last(line, landmark).trim().to_owned()),
        "phys-idx" => {
            let session = line.split_once(" allocating").and_then(|(head, _)| head.rsplit(' ').next());
            let npu = number_after(line, landmark).filter(|_| run.physical_npus.len() < MAX_SETTINGS);
            run.physical_npus.extend(session.map(str::to_owned).zip(npu));
        }
        _ => {}
    }
}

pub(crate) fn apply_setting(key: String, value: String, run: &mut RunInfo) {
    match key.as_str() {
        setting::SIMULATED => run.simulated = true,
        setting::PMU_IDS => run.pmu_ids = pmu_ids(&value).or(run.pmu_ids),
        setting::CHIP => run.arch = run.arch.or(value.strip_prefix('v').and_then(|arch| arch.parse().ok())),
        _ => {}
    }
    if run.settings.len() < MAX_SETTINGS {
        run.settings.insert(key, value);
    }
}

fn pmu_ids(list: &str) -> Option<pmu::Ids> {
    pmu::parse_ids(list.trim()).ok()
}
