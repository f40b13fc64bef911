//! Opens a log or a profile and folds its labelled batches, the same way for every command.

mod input;
mod opening;
mod reading;

use std::sync::LazyLock;

use hexprof_model::nodes::Runtime;

pub(crate) use self::input::{Input, Log};
pub(crate) use self::opening::{OpenInput, name_of, open};
pub(crate) use self::reading::{Split, SplitInput, chip_of};

/// What `--help` calls a profile of nodes.
pub(crate) static PROFILE: LazyLock<String> = LazyLock::new(Runtime::any_profile);
/// The same for several.
pub(crate) static PROFILES: LazyLock<String> = LazyLock::new(|| {
    Runtime::ALL.iter().map(|runtime| format!("{}s", runtime.profile)).collect::<Vec<_>>().join(" or ")
});
