//! `hexprof flame`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hexprof_analyzer::nodes;
use hexprof_analyzer::stacks::{Level, Stack, Stacks};
use hexprof_exporters::flame;
use hexprof_model::nodes::Profile;

use crate::files::{self, OutputFile};
use crate::flags::LogFlags;
use crate::log_input::{Input, PROFILE, Split};
use crate::{failure, output, picture_files};

/// A flamegraph of op time
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof flame run.log -o run.svg
  hexprof flame run.log --by op,shape,engine -o run.folded
  hexprof flame emu.log --by op,function,line -o code.svg
  hexprof flame after.log --base before.log -o change.svg")]
pub(crate) struct Flame {
    #[arg(help = format!("The log or {PROFILE}, or - for standard input"))]
    log: PathBuf,
    /// An interactive SVG. With -, or a name that ends in .folded, .collapsed or .txt, folded stacks
    #[arg(short, long, value_name = "FILE", default_value = "flame.svg")]
    output: PathBuf,
    /// The levels, outermost first: session, phase, layer, role, op, shape, kernel, tensor; engine (HMX, HVX and
    /// waits, where there are events); and for an emulated capture function and line
    /// [default: session,phase,op,shape,engine; folded stacks
    /// also have layer before op]
    #[arg(long, value_name = "LEVELS", value_delimiter = ',')]
    by: Vec<Level>,
    /// An earlier log: colours then show what grew and shrank, per pass and without warm-up
    #[arg(long, value_name = "LOG")]
    base: Option<PathBuf>,
    #[command(flatten)]
    flags: LogFlags,
}

impl Flame {
    pub(crate) fn run(self) -> Result<()> {
        let inputs = picture_files::inputs(&self.log, self.base.as_deref(), &self.output, &self.flags)?;
        if self.by.contains(&Level::Engine) && self.by.iter().any(|level| level.is_code()) {
            return Err(failure::wrong_usage(
                "engine divides an op in another way than function and line: drop one",
            ));
        }
        match &self.base {
            Some(base) => self.draw_change(base, &inputs),
            None => self.draw(&inputs),
        }
    }

    fn draw(&self, inputs: &[&Path]) -> Result<()> {
        let add = |stacks: &mut Stacks, labelled: &_| {
            stacks.add(labelled);
            Ok(())
        };
        match self.flags.read_split_or_nodes(&self.log, |_| Ok(self.empty_stacks()), add)? {
            Input::Log(Split { folds, log }) => {
                output::warn(&log.warnings);
                folds.iter().try_for_each(|(session, stacks)| {
                    require_code(stacks, &self.log)?;
                    let path = picture_files::path_for(&self.output, session.as_deref());
                    write(&flame::Flame::of_op_time(&stacks.stacks(), log.simulated), &path, inputs)
                })
            }
            Input::Nodes(nodes) => {
                output::warn(&nodes.warnings);
                let stacks = self.node_stacks(&nodes.profile)?;
                write(&flame::Flame::of_node_cycles(&stacks, &nodes.profile), &self.output, inputs)
            }
        }
    }

    fn draw_change(&self, base: &Path, inputs: &[&Path]) -> Result<()> {
        let read = |path: &Path| {
            let mut stacks = self.empty_stacks();
            let input = self.flags.read_or_nodes(path, |labelled| {
                stacks.add(&labelled);
                Ok(())
            })?;
            picture_files::warn_of(path, input.warnings());
            anyhow::Ok((stacks, input))
        };
        match (read(base)?, read(&self.log)?) {
            ((before, Input::Log(earlier)), (after, Input::Log(later))) => {
                require_code(&before, base).and(require_code(&after, &self.log))?;
                let simulated = earlier.simulated || later.simulated;
                write(&flame::Flame::of_op_time(&after.against(&before), simulated), &self.output, inputs)
            }
            ((_, Input::Nodes(before)), (_, Input::Nodes(after))) => {
                self.node_stacks(&before.profile).and(self.node_stacks(&after.profile))?;
                let stacks = nodes::stacks_against(&after.profile, &before.profile);
                write(&flame::Flame::of_node_cycles(&stacks, &after.profile), &self.output, inputs)
            }
            ((_, Input::Nodes(nodes)), _) | (_, (_, Input::Nodes(nodes))) => {
                let profile = nodes.runtime().profile;
                bail!("a {profile}'s cycles and a log's times cannot be compared: give two of one kind")
            }
        }
    }

    fn empty_stacks(&self) -> Stacks {
        match (self.by.is_empty(), is_folded(&self.output)) {
            (true, true) => Stacks::default(),
            (true, false) => Stacks::new(Level::BY_OP),
            (false, _) => Stacks::new(&crate::flags::without_repeats(&self.by)),
        }
    }

    fn node_stacks(&self, profile: &Profile) -> Result<Vec<Stack>> {
        let runtime = profile.runtime();
        if !self.by.is_empty() {
            let message = format!("a {} is stacked by its nodes' names: drop --by", runtime.profile);
            return Err(failure::wrong_usage(message));
        }
        let stacks = nodes::stacks(profile);
        ensure!(!stacks.is_empty(), "no node has any cycles: profile with {}", runtime.node_level_flag);
        Ok(stacks)
    }
}

fn require_code(stacks: &Stacks, log: &Path) -> Result<()> {
    ensure!(
        !stacks.lacks_code(),
        "no selected op of {} has functions or lines.\n{}",
        crate::log_input::name_of(log),
        hexprof_exporters::code::HOW_TO_GET_PROFILES
    );
    Ok(())
}

/// The flamegraph of a whole log.
pub(crate) fn write_whole(log: &Path, output: &Path) -> Result<()> {
    Flame { log: log.into(), output: output.into(), by: Vec::new(), base: None, flags: LogFlags::default() }
        .run()
}

fn is_folded(path: &Path) -> bool {
    files::is_standard_stream(path)
        || ["folded", "collapsed", "txt"].iter().any(|extension| files::has_extension(path, extension))
}

fn write(flame: &flame::Flame, path: &Path, inputs: &[&Path]) -> Result<()> {
    let is_folded = is_folded(path);
    let mut file = OutputFile::create(path, inputs)?;
    let written = if is_folded { flame.write_folded(&mut file) } else { flame.write_svg(&mut file) };
    written.context("cannot draw the flamegraph")?;
    file.finish()?;
    picture_files::announce(
        path,
        flame.is_simulated(),
        if is_folded { "folded stacks" } else { "open it in a browser" },
    );
    Ok(())
}
