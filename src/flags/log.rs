//! The flags of every command that reads a log. The [`log_input`](crate::log_input) module reads with them.

use clap::Args;

use super::ChipFlag;
use super::selection::SelectionFlags;

/// Flatten this last in a command: the flags after it would be listed under its help heading.
#[derive(Args, Clone, Default)]
pub(crate) struct LogFlags {
    #[command(flatten)]
    pub(crate) chip: ChipFlag,
    #[command(flatten)]
    pub(crate) selection: SelectionFlags,
}
