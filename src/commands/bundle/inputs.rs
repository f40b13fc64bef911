//! Which logs a bundle is made of: one or two, several a side, or those of a sweep.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use hexprof_tuner::sweep::{self, VariantCaptures};

use crate::compared_runs;
use crate::failure::wrong_usage;
use crate::log_input::PROFILE;

#[derive(Args)]
pub(super) struct InputFlags {
    #[arg(required_unless_present = "after", conflicts_with_all = ["before", "after"], help = format!("The log or {}, the folder of a sweep, or - for standard input", *PROFILE))]
    log: Option<PathBuf>,
    /// An earlier log to compare it with
    #[arg(long, value_name = "LOG", conflicts_with_all = ["before", "after"])]
    base: Option<PathBuf>,
    /// Several runs from before the change, which let a small change get a verdict
    #[arg(long, value_name = "LOG", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// Several runs from after it
    #[arg(long, value_name = "LOG", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
    /// The output of `test-backend-ops test` after the change. May be repeated
    #[arg(long, value_name = "LOG")]
    tests: Vec<PathBuf>,
    /// Of a sweep, the variant to compare with the baseline [default: the only other one]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Of a sweep, the variant to compare it with [default: the first]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
}

/// The files of one side.
#[derive(Default)]
pub(super) struct SideFiles {
    /// Of its variant in a sweep.
    pub(super) name: Option<String>,
    /// Never empty.
    pub(super) runs: Vec<PathBuf>,
    pub(super) tests: Vec<PathBuf>,
}

/// The files of both sides. Without a comparison there is only `after`.
pub(super) struct Inputs {
    pub(super) before: Option<SideFiles>,
    pub(super) after: SideFiles,
}

impl Inputs {
    pub(super) fn paths(&self) -> Vec<&Path> {
        let sides = self.before.iter().chain([&self.after]);
        sides.flat_map(|side| side.runs.iter().chain(&side.tests)).map(PathBuf::as_path).collect()
    }
}

impl InputFlags {
    pub(super) fn resolve(&self) -> Result<Inputs> {
        let mut inputs = match self.log.as_deref().filter(|path| path.is_dir()) {
            Some(folder) => self.of_sweep(folder)?,
            None => self.of_logs()?,
        };
        inputs.after.tests.extend_from_slice(&self.tests);
        Ok(inputs)
    }

    fn of_logs(&self) -> Result<Inputs> {
        if self.variant.is_some() || self.baseline.is_some() {
            return Err(wrong_usage(
                "--variant and --baseline choose among a sweep's variants: name its folder",
            ));
        }
        compared_runs::refuse_twice(&self.before)?;
        compared_runs::refuse_twice(&self.after)?;
        let side = |one: Option<&PathBuf>, several: &[PathBuf]| SideFiles {
            runs: one.into_iter().chain(several).cloned().collect(),
            ..SideFiles::default()
        };
        let before = Some(side(self.base.as_ref(), &self.before)).filter(|side| !side.runs.is_empty());
        Ok(Inputs { before, after: side(self.log.as_ref(), &self.after) })
    }

    fn of_sweep(&self, folder: &Path) -> Result<Inputs> {
        if self.base.is_some() {
            return Err(wrong_usage("a sweep holds its own baseline: drop --base, or name one log of it"));
        }
        let mut variants = sweep::read_folder(folder)?;
        if let [only] = &variants[..] {
            bail!("the sweep has captures of {} only: run it again to finish it", only.name);
        }
        let before =
            take(&mut variants, "--baseline", self.baseline.as_deref(), |variant| variant.is_baseline)?;
        let after = take(&mut variants, "--variant", self.variant.as_deref(), |_| true)?;
        Ok(Inputs { before: Some(before), after })
    }
}

/// The variant that `flag` names, or else the only one that `is_usual`.
fn take(
    variants: &mut Vec<VariantCaptures>,
    flag: &str,
    named: Option<&str>,
    is_usual: fn(&VariantCaptures) -> bool,
) -> Result<SideFiles> {
    let fits =
        |variant: &VariantCaptures| named.map_or_else(|| is_usual(variant), |name| variant.name == name);
    let places: Vec<usize> = (0..variants.len()).filter(|place| fits(&variants[*place])).collect();
    let [place] = places[..] else {
        let names: Vec<&str> = variants.iter().map(|variant| variant.name.as_str()).collect();
        return Err(wrong_usage(format!("give {flag} one of the sweep's variants: {}", names.join(", "))));
    };
    let VariantCaptures { name, runs, checks, .. } = variants.remove(place);
    if runs.is_empty() {
        bail!(
            "{name} was checked but never timed: it failed its checks, or the sweep was stopped. Run the sweep again"
        );
    }
    Ok(SideFiles { name: Some(name), runs, tests: checks })
}
