//! What the backend says of the chip and of its own settings, and what a capture says in its place.

use hexprof_model::{RunInfo, setting};

use super::{after, after_last, number_after};

/// No capture has nearly as many.
const MAX_SETTINGS: usize = 1024;

pub(super) fn read(landmark: &str, line: &str, run: &mut RunInfo) {
    match landmark {
        "Arch version" => run.arch = number_after(line, "version v").or(run.arch),
        "libggml-htp-v" => run.arch = run.arch.or(number_after(line, landmark)),
        "hwinfo:" => {
            run.hvx_threads = number_after(line, " hvx ");
            run.hmx_units = number_after(line, " hmx ");
            let mebibytes = number_after::<f64>(line, " vtcm ").filter(|size| *size < 1e6);
            run.vtcm_bytes = mebibytes.map(|size| (size * f64::from(1 << 20)) as u64);
        }
        "Profiling mode" => {
            run.profile_mode = number_after(line, landmark).filter(|mode| (1..=3).contains(mode));
            let list = after(line, "[").split_once(']').map_or("", |(list, _)| list);
            run.pmu_ids = pmu_ids(list).filter(|_| run.profile_mode == Some(2)).or(run.pmu_ids);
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

fn pmu_ids(list: &str) -> Option<[u16; 8]> {
    hexprof_model::pmu::parse_ids(list.trim()).ok()
}
