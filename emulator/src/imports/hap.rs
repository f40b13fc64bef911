//! The DSP's log, and its services for power and tracing. The clock is the chip file's, whatever is voted for.

use hexprof_model::code::file_name;

use super::Table;
use super::guest::succeed;
use super::stdio::{List, formatted};
use crate::{Call, Fault, Outcome, Stream};

pub(super) const TABLE: Table = &[
    ("HAP_debug_v2", log_formatted),
    ("HAP_debug_runtime", log_formatted),
    ("HAP_debug", |call| {
        let text = call.text(0)?;
        log(call, 1, &text)
    }),
    ("HAP_setFARFRuntimeLoggingParams", succeed),
    ("HAP_power_set", succeed),
    ("HAP_power_destroy", succeed),
    ("HAP_power_destroy_client", succeed),
    ("sysmon_set_dcvs_v3_protected_bus_corners", succeed),
    ("__HAP_user_etm_enable", succeed),
    ("__HAP_user_etm_disable", succeed),
];

fn log_formatted(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let text = formatted(call, 3, List::OnStack)?;
    log(call, 0, &String::from_utf8_lossy(&text))
}

/// The level, the file and the line are the arguments from `first` on.
fn log(call: &mut Call<'_>, first: u32, text: &str) -> Result<Outcome, Fault> {
    /// The bits above these mark FastRPC's own messages, and those that are switched on at run time.
    const LEVEL_BITS: u32 = 0xf;
    const ERROR: u32 = 3;
    let stream = if call.argument(first)? & LEVEL_BITS >= ERROR { Stream::ErrorLog } else { Stream::Log };
    let line =
        format!("{}:{}: {}", file_name(&call.text(first + 1)?), call.argument(first + 2)?, text.trim_end());
    call.print(stream, line.into_bytes());
    succeed(call)
}
