//! One file or folder for each command, by its name. Each command parses its flags, calls the crates and prints.
//!
//! A new command needs a variant below, and a place in one of the groups in [`help`](crate::help).

mod bundle;
mod calibrate;
mod check;
mod code;
mod completions;
mod demo;
mod diff;
mod export;
mod flame;
mod man;
mod passes;
mod phases;
mod pmu;
mod query;
mod record;
mod replay;
mod report;
mod repro;
mod run;
mod sim;
mod sweep;
mod tiling;
mod trace;
mod trend;
mod tui;
mod tune;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Demo(demo::Demo),
    Record(Box<record::Record>),
    Run(run::Run),
    Sim(Box<sim::Sim>),
    Report(report::Report),
    Passes(passes::Passes),
    Flame(flame::Flame),
    Trace(trace::Trace),
    Tui(Box<tui::Tui>),
    Phases(phases::Phases),
    Tiling(tiling::Tiling),
    Pmu(pmu::Pmu),
    Code(code::Code),
    Tune(Box<tune::Tune>),
    Repro(Box<repro::Repro>),
    Sweep(Box<sweep::Sweep>),
    Diff(diff::Diff),
    Check(check::Check),
    Trend(trend::Trend),
    Bundle(bundle::Bundle),
    Export(export::Export),
    Query(query::Query),
    Replay(Box<replay::Replay>),
    Calibrate(Box<calibrate::Calibrate>),
    Completions(completions::Completions),
    Man(man::Man),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(),
            Self::Record(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Sim(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Passes(command) => command.run(),
            Self::Flame(command) => command.run(),
            Self::Trace(command) => command.run(),
            Self::Tui(command) => command.run(),
            Self::Phases(command) => command.run(),
            Self::Tiling(command) => command.run(),
            Self::Pmu(command) => command.run(),
            Self::Code(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Repro(command) => command.run(),
            Self::Sweep(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Trend(command) => command.run(),
            Self::Bundle(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Query(command) => command.run(),
            Self::Replay(command) => command.run(),
            Self::Calibrate(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
    }
}
