//! `hexprof flame`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hexprof_analyzer::stacks::{Level, Stacks};
use hexprof_analyzer::views::FlameView;
use hexprof_exporters::flame;

use crate::files::{self, OutputFile};
use crate::flags::LogFlags;
use crate::log_input::{Input, PROFILE, SplitInput};
use crate::{failure, output, picture_files};

/// A flamegraph of op time
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof flame run.log -o run.svg
  hexprof flame run.log --by op,shape,engine -o run.folded
  hexprof flame emu.log --by op,function,line -o code.svg
  hexprof flame after.log --base before.log -o change.svg")]
pub(crate) struct Flame {
    #[arg(help = format!("The log or {}, or - for standard input", *PROFILE))]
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

/// One side of a comparison.
struct Stacked {
    input: Input,
    stacks: Stacks,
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
        let SplitInput { folds, input } =
            self.flags.read_split_input(&self.log, |_| Ok(self.empty_stacks()), add)?;
        output::warn(input.warnings());
        input.recording().check_levels(&self.by)?;
        for (session, stacks) in &folds {
            require_code(stacks, &self.log)?;
            let path = picture_files::path_for(&self.output, session.as_deref());
            write(&input.recording().flame(stacks)?, input.is_simulated(), &path, inputs)?;
        }
        Ok(())
    }

    fn draw_change(&self, base: &Path, inputs: &[&Path]) -> Result<()> {
        let before = self.read(base)?;
        let after = self.read(&self.log)?;
        let view =
            after.input.recording().flame_against(&after.stacks, before.input.recording(), &before.stacks)?;
        before.input.recording().check_cycles()?;
        after.input.recording().check_levels(&self.by)?;
        require_code(&before.stacks, base)?;
        require_code(&after.stacks, &self.log)?;
        write(&view, before.input.is_simulated() || after.input.is_simulated(), &self.output, inputs)
    }

    fn read(&self, path: &Path) -> Result<Stacked> {
        let mut stacks = self.empty_stacks();
        let input = self.flags.read_input(path, |labelled| {
            stacks.add(&labelled);
            Ok(())
        })?;
        picture_files::warn_of(path, input.warnings());
        Ok(Stacked { input, stacks })
    }

    fn empty_stacks(&self) -> Stacks {
        match (self.by.is_empty(), is_folded(&self.output)) {
            (true, true) => Stacks::default(),
            (true, false) => Stacks::new(Level::BY_OP),
            (false, _) => Stacks::new(&crate::flags::without_repeats(&self.by)),
        }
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

fn write(view: &FlameView, simulated: bool, path: &Path, inputs: &[&Path]) -> Result<()> {
    let flame = flame::Flame::new(&view.stacks, view.metric, simulated);
    let is_folded = is_folded(path);
    let mut file = OutputFile::create(path, inputs)?;
    let written = if is_folded { flame.write_folded(&mut file) } else { flame.write_svg(&mut file) };
    written.context("cannot draw the flamegraph")?;
    file.finish()?;
    picture_files::announce(
        path,
        simulated,
        if is_folded { "folded stacks" } else { "open it in a browser" },
    );
    Ok(())
}
