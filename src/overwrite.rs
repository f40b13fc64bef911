//! Which files an output may replace, and the `--force` flag of every command that writes one.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};
use hexprof_collector::DeviceFile;

use crate::{failure, files};

/// The id of `-o` in every command.
const OUTPUT: &str = "output";
const FORCE: &str = "force";

static IS_FORCED: AtomicBool = AtomicBool::new(false);

/// Gives `--force` to a command that has `-o` and no `--force` of its own.
pub(crate) fn with_force_flag(command: Command) -> Command {
    let order_of =
        |id: &str| command.get_arguments().find(|flag| flag.get_id() == id).map(Arg::get_display_order);
    let Some(order) = order_of(OUTPUT).filter(|_| order_of(FORCE).is_none()) else { return command };
    let flag = Arg::new(FORCE).long(FORCE).action(ArgAction::SetTrue);
    let flag = flag.help("Replace even a device's log or a read-only file");
    command.arg(flag.help_heading(None).display_order(order + 1))
}

/// Makes the command's `--force` hold for every file that this process writes.
pub(crate) fn heed_force_flag(matches: &ArgMatches) {
    let given = matches.subcommand().and_then(|(_, flags)| flags.try_get_one::<bool>(FORCE).ok()?);
    IS_FORCED.store(given == Some(&true), Ordering::Relaxed);
}

/// Without `--force`, refuses to replace a file that is read-only or took a device to make.
pub(crate) fn refuse_protected_file(path: &Path) -> Result<()> {
    let reason = if IS_FORCED.load(Ordering::Relaxed) { None } else { why_protected(path) };
    let Some(reason) = reason else { return Ok(()) };
    let message =
        format!("{} is {reason}: choose another output path, or replace it with --force", path.display());
    Err(failure::wrong_usage(message))
}

fn why_protected(path: &Path) -> Option<String> {
    let found = path.metadata().ok().filter(|found| found.is_file() && !files::is_standard_stream(path))?;
    if found.permissions().readonly() {
        return Some("read-only".to_owned());
    }
    match File::open(path).and_then(DeviceFile::recognise) {
        Ok(None) => None,
        Ok(Some(DeviceFile::Capture)) => Some("a capture from `hexprof record`".to_owned()),
        Ok(Some(DeviceFile::Profile(runtime))) => Some(format!("a {}", runtime.profile)),
        Ok(Some(_)) => Some("a device's log".to_owned()),
        // A bundle's archive is the only output that hexprof cannot read.
        Err(error) if error.kind() == io::ErrorKind::Unsupported && files::has_extension(path, "zip") => None,
        Err(_) => Some("a file that hexprof cannot read, so it may be a device's log".to_owned()),
    }
}
