//! The flags that say where and how a program runs, as llama.cpp's `run.py` spells them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgMatches, Args, FromArgMatches};
use hexprof_collector::capture::{Job, Target};
use hexprof_model::BackendSetting;
use hexprof_model::chip::Chip;
use hexprof_model::setting::BACKEND_PREFIX;

use super::emulator::EmulatorFlags;
use crate::failure::wrong_usage;
use crate::flags::ChipFlag;

/// The variable that turns the backend's profile on, and chooses its mode.
pub(crate) const PROFILE: &str = "GGML_HEXAGON_PROFILE";

#[derive(Args, Clone)]
#[command(next_help_heading = "Target")]
pub(crate) struct TargetFlags {
    /// adb[:SERIAL], linux:[USER@]HOST, ubuntu:adb[:SERIAL] or emulator [default: this machine]
    #[arg(long)]
    target: Option<Target>,
    /// The folder with llama.cpp's bin and lib [default: /data/local/tmp/llama.cpp over adb, ~/llama.cpp
    /// over ssh]
    #[arg(long, value_name = "DIR")]
    target_dir: Option<String>,
    /// On this machine, the package that holds llama.cpp [default: the first pkg-* here]
    #[arg(long, value_name = "DIR", conflicts_with = "target_dir")]
    install_dir: Option<String>,
    /// On this machine, prefer a pkg-*-dbg package
    #[arg(long)]
    debug: bool,
    /// HOME for the program on an ubuntu:adb target
    #[arg(long, value_name = "DIR", default_value = "/home")]
    home_dir: String,
    /// The devices to use: a count, or names such as HTP0,HTP1 or HTP0[0-1] [default: HTP0]
    #[arg(short, long, value_name = "LIST")]
    devices: Option<String>,
    /// Log which ops run on which backend (GGML_SCHED_DEBUG=2)
    #[arg(long)]
    sched_debug: bool,
    /// The device for the image or audio encoder (MTMD_BACKEND_DEVICE)
    #[arg(long, value_name = "NAME")]
    mtmd_device: Option<String>,
    /// Set any other variable for the program. Only GGML_HEXAGON_* ones are recorded
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::assignment)]
    env: Vec<(String, String)>,
    /// Add nothing to the program's arguments: no -v, --progress or --device
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    emulator: EmulatorFlags,
    #[command(flatten)]
    backend: BackendFlags,
}

/// The folder with `bin` and `lib`: a package's `llama.cpp`, unless the package has them itself.
fn installed_in(package: &Path) -> PathBuf {
    let inner = package.join("llama.cpp");
    if !inner.is_dir() && package.join("lib").is_dir() { package.to_owned() } else { inner }
}

/// The backend's variables in our own environment, which a job passes on and records.
fn inherited() -> impl Iterator<Item = (String, String)> {
    let text =
        |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    std::env::vars_os().filter_map(text).filter(|(name, _)| name.starts_with(BACKEND_PREFIX))
}

impl TargetFlags {
    /// Flags beat the environment.
    pub(crate) fn variables(&self) -> BTreeMap<String, String> {
        let mut variables: BTreeMap<_, _> = inherited().collect();
        let is_board = matches!(self.target, Some(Target::UbuntuAdb { .. }));
        variables.extend(is_board.then(|| ("HOME".into(), self.home_dir.clone())));
        variables.extend(self.sched_debug.then(|| ("GGML_SCHED_DEBUG".into(), "2".into())));
        variables.extend(self.mtmd_device.clone().map(|device| ("MTMD_BACKEND_DEVICE".into(), device)));
        variables.extend(self.env.iter().chain(&self.backend.0).cloned());
        variables
    }

    /// The job that runs `command`, with `overrides` on top of these flags' variables.
    pub(crate) fn job(&self, command: &[OsString], overrides: &[(&str, &str)]) -> Result<Job> {
        let mut job = Job::new(self.target.clone().unwrap_or_default(), command.to_vec());
        let package =
            self.install_dir.as_ref().filter(|_| matches!(job.target, Target::Local | Target::Emulator));
        let installed = package.map(|package| installed_in(Path::new(package)).display().to_string());
        job.folder = self.target_dir.clone().or(installed);
        job.debug_build = self.debug;
        let mut variables = self.variables();
        if job.target == Target::Emulator && job.backend_ops_arguments().is_some() && !self.exact {
            // Without it, test-backend-ops keeps quantised weights off the NPU.
            variables.entry("GGML_HEXAGON_HOSTBUF".to_owned()).or_insert_with(|| "0".to_owned());
        }
        let variables = variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in variables.chain(overrides.iter().copied()) {
            job.set(name, value).map_err(|error| wrong_usage(error.to_string()))?;
        }
        job.prepare(self.devices.as_deref(), !self.exact);
        job.check().map_err(|error| wrong_usage(error.to_string()))?;
        Ok(job)
    }

    /// Tells a job of these flags its chip. A job on the emulator cannot run before this.
    pub(crate) fn set_chip(&self, job: &mut Job, flag: &ChipFlag) -> Result<()> {
        self.give_chip(job, flag.load()?)
    }

    /// The same, for a chip that is loaded already.
    pub(crate) fn give_chip(&self, job: &mut Job, chip: Option<Chip>) -> Result<()> {
        job.chip = chip.as_ref().map(|chip| format!("v{}", chip.arch));
        self.emulator.equip(job, chip)
    }

    /// What `--target` says.
    pub(crate) fn stated(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    /// What `--install-dir` says.
    pub(crate) fn package(&self) -> Option<&Path> {
        self.install_dir.as_deref().map(Path::new)
    }

    /// These flags, with no search for hazards unless they ask for one.
    pub(crate) fn without_hazards(mut self) -> Self {
        self.emulator.no_hazards = true;
        self
    }

    /// Whether every run gives the same times.
    pub(crate) fn is_deterministic(&self) -> bool {
        self.target == Some(Target::Emulator)
    }
}

/// The variables that `--hex-*` flags set.
#[derive(Clone)]
struct BackendFlags(Vec<(String, String)>);

/// Such as `hex-mm-select`.
fn flag_name(setting: BackendSetting) -> String {
    format!("hex-{}", setting.name.to_lowercase().replace('_', "-"))
}

fn settings_with_flags() -> impl Iterator<Item = BackendSetting> {
    BackendSetting::ALL.iter().copied().filter(|setting| setting.help.is_some())
}

impl Args for BackendFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(settings_with_flags().map(|setting| {
            let long: &str = flag_name(setting).leak();
            let flag = Arg::new(long).long(long).value_name("VALUE").allow_hyphen_values(true);
            let flag = flag.help(setting.help.unwrap_or_default()).hide_short_help(true);
            let flag = flag.help_heading("Backend (each sets GGML_HEXAGON_ and its name)");
            if setting.name == "VERBOSE" { flag.alias("verbose") } else { flag }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for BackendFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |setting: BackendSetting| {
            Some((setting.variable(), matches.get_one::<String>(&flag_name(setting))?.clone()))
        };
        Ok(Self(settings_with_flags().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
