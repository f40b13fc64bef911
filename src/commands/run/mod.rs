//! `hexprof run`.

mod view;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::Args;
use hexprof_emulator::{Library, Options};
use hexprof_model::chip::Chip;
use hexprof_model::figures::counted;
use hexprof_model::text::printable;

use self::view::{HazardView, View};
use crate::failure::{gate_not_met, wrong_usage};
use crate::files::{self, OutputFile};
use crate::flags::{ChipFlag, Format, FormatFlag};
use crate::interrupt::Deferral;
use crate::library_call::log::{self, LogWriter, LoggedCall};
use crate::library_call::{Console, Echo, Ending, Program, Ran};
use crate::output::{self, Caveats};

/// As floats these bytes are not numbers, and as integers they are -1, so few sums survive them.
const OTHER_STALE_BYTE: u8 = 0xff;

/// Runs a function of a Hexagon library on the emulator
#[derive(Args)]
#[command(mut_arg("chip", |flag| flag.help("v73, v75, v79, v81, or a chip file [default: the one that LIB was built for]")))]
#[command(after_help = "Examples:
  hexprof run my_kernel.so
  hexprof run my_kernel.so --entry conv_2d --chip v79 -o k.log -- 64 64

It exits with 0 if the function returns 0, with 3 on a hazard, and else with 1.")]
pub(crate) struct Run {
    /// A library compiled for Hexagon
    #[arg(value_name = "LIB")]
    library: PathBuf,
    /// The function to call, as int F(int argc, char **argv)
    #[arg(long, value_name = "F", default_value = "main")]
    entry: String,
    #[command(flatten)]
    chip: ChipFlag,
    /// Write a log of the run, for code, phases, trace and tui
    #[arg(short, long, value_name = "LOG")]
    output: Option<PathBuf>,
    /// Look for races, stray accesses and dependence on stale VTCM [default]
    #[arg(long, overrides_with = "no_hazards")]
    hazards: bool,
    /// Do not look for them, which is quicker
    #[arg(long)]
    no_hazards: bool,
    /// Set a variable that getenv sees. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = crate::flags::assignment)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    format: FormatFlag,
    /// The function's arguments, from argv[1] on
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Run {
    pub(crate) fn run(self) -> Result<()> {
        if self.output.as_deref().is_some_and(files::is_standard_stream) {
            return Err(wrong_usage("standard output carries the program's own output: name a file with -o"));
        }
        let program = self.program()?;
        let inputs: Vec<_> = [Some(&*self.library), self.chip.path()].into_iter().flatten().collect();
        let log = self.output.as_deref().map(|path| OutputFile::create(path, &inputs)).transpose()?;

        let deferral = Deferral::new();
        let mut options = self.options();
        options.hazards = !self.no_hazards;
        options.activity = log.is_some();
        let echo = if self.format.format == Format::Text { Echo::AsPrinted } else { Echo::ToStandardError };
        let mut ran = program.run(options, Console::new(echo, deferral.flag()))?;
        let mut hazards: Vec<_> = ran.machine.take_hazards().iter().map(HazardView::of).collect();
        if !self.no_hazards && ran.may_depend_on_vtcm() {
            hazards.extend(self.stale_vtcm_hazard(&program, &mut ran, &deferral)?);
        }
        drop(deferral);

        let view = View::new(&program, &ran, hazards);
        if let Some(file) = log {
            self.write_log(file, &program, &mut ran, &view)?;
        }
        self.show(&view)?;
        self.verdict(&ran.ending, &view)
    }

    fn program(&self) -> Result<Program> {
        let library =
            Library::open(&self.library).with_context(|| format!("cannot run {}", self.library.display()))?;
        let chip = match self.chip.load()? {
            Some(chip) => chip,
            None => oldest_chip_for(library.architecture())?,
        };
        let name = std::iter::once(self.library.as_os_str());
        let arguments = name.chain(self.arguments.iter().map(OsString::as_os_str));
        Ok(Program {
            path: self.library.clone(),
            library: Arc::new(library),
            chip,
            entry: self.entry.clone(),
            arguments: arguments.map(|word| word.as_encoded_bytes().to_vec()).collect(),
        })
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.environment.clone_from(&self.env);
        options
    }

    /// Runs the program again with other bytes in VTCM. All that it prints and returns must stay the same.
    fn stale_vtcm_hazard(
        &self,
        program: &Program,
        first: &mut Ran,
        deferral: &Deferral,
    ) -> Result<Option<HazardView>> {
        let mut options = self.options();
        options.stale_vtcm = OTHER_STALE_BYTE;
        let second = program.run(options, Console::new(Echo::Nothing, deferral.flag()))?;
        if second.ending.is_interrupted() {
            first.ending = second.ending;
            return Ok(None);
        }
        let is_same = second.ending == first.ending && second.console.digest() == first.console.digest();
        Ok((!is_same)
            .then(|| HazardView::of_stale_vtcm(first.machine.stale_read_hazard().as_ref(), &self.entry)))
    }

    fn write_log(&self, mut file: OutputFile, program: &Program, ran: &mut Ran, view: &View) -> Result<()> {
        let mut writer = LogWriter::new(&mut file, program)?;
        let call = LoggedCall {
            text: log::text_of_entry(&self.entry),
            segments: std::mem::take(&mut ran.console.segments),
            hazards: view.hazards.iter().map(HazardView::note).collect(),
        };
        writer.call(&ran.machine, &call)?;
        writer.finish(&ran.ending.to_string())?;
        file.finish()
    }

    /// In text, standard output stays the program's own.
    fn show(&self, view: &View) -> Result<()> {
        if self.format.format != Format::Text {
            return self.format.print(view, Caveats { simulated: true, warnings: &[] }, || view.document());
        }
        for hazard in &view.hazards {
            output::tell(&format!("hazard: {}", hazard.text));
        }
        output::tell(&view.summary());
        if let Some(log) = &self.output {
            output::tell(&printable(&format!("wrote {} (simulated)", log.display())));
        }
        Ok(())
    }

    fn verdict(&self, ending: &Ending, view: &View) -> Result<()> {
        let found = || format!("found {}", counted(view.hazards.len() as u64, "hazard"));
        match ending {
            Ending::Returned(0) if view.hazards.is_empty() => Ok(()),
            Ending::Returned(status) if view.hazards.is_empty() => bail!("{} returned {status}", self.entry),
            Ending::Returned(_) => Err(gate_not_met(found())),
            Ending::Stopped(stop) if view.hazards.is_empty() => bail!("{stop}"),
            Ending::Stopped(stop) => Err(gate_not_met(format!("{}, and the run stopped: {stop}", found()))),
        }
    }
}

/// A library runs on its own architecture and on every later one.
fn oldest_chip_for(architecture: u32) -> Result<Chip> {
    let chips = Chip::preset_names().filter_map(Chip::preset).filter(|chip| chip.arch >= architecture);
    chips.min_by_key(|chip| chip.arch).with_context(|| {
        format!(
            "the library was built for v{architecture}, which is newer than every preset: give --chip a file"
        )
    })
}
