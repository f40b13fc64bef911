//! The flags that several commands share. A flag that only one command has is in that command's file.

mod chip;
mod conv;
mod emulator;
pub(crate) mod fit;
mod format;
mod header;
mod log;
pub(crate) mod modes;
mod plan;
mod selection;
mod source;
mod target;
mod threshold;
pub(crate) mod unused;
mod workload;

pub(crate) use self::chip::{ChipFlag, DEFAULT_CHIP, default_chip};
pub(crate) use self::conv::ConvFlags;
pub(crate) use self::emulator::warn_of_repeats;
pub(crate) use self::format::{Format, FormatFlag};
pub(crate) use self::header::{Header, HeaderFlag};
pub(crate) use self::log::LogFlags;
pub(crate) use self::modes::ModeFlags;
pub(crate) use self::plan::{PlanFlags, Planning, classified};
pub(crate) use self::source::SourceFlag;
pub(crate) use self::target::{PROFILE, TargetFlags};
pub(crate) use self::threshold::{ThresholdFlag, percentage};
pub(crate) use self::workload::{OpFlags, workloads_help};

/// `--by op,op` means `--by op`.
pub(crate) fn without_repeats<T: Copy + PartialEq>(keys: &[T]) -> Vec<T> {
    keys.iter()
        .enumerate()
        .filter(|(index, key)| !keys[..*index].contains(key))
        .map(|(_, key)| *key)
        .collect()
}

/// Parses the `NAME=VALUE` of `--env`.
pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}
