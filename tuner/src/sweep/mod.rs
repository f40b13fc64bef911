//! Which runs a sweep on a device is made of, in what order, and which of them its folder already holds.

mod axis;
mod folder;
mod replaced;
mod resume;

use std::collections::HashSet;

pub use self::axis::{Build, Setting};
pub use self::folder::{FolderError, VariantCaptures, read_folder};
pub use self::replaced::ReplacedCaptures;
pub use self::resume::{PlannedRun, Schedule, passed_checks};

/// Each variant takes a run of the program in every round.
const MAX_VARIANTS: usize = 256;

/// Why these builds and settings do not make a sweep.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SweepError {
    /// A [`Setting`] has no name, or no `=`.
    #[error("write it as NAME=VALUE,VALUE, such as NHVX=2,4,6")]
    NoValues,
    /// A [`Build`] has an empty name or folder.
    #[error("write it as DIR or NAME=DIR")]
    NoFolder,
    /// There is nothing to compare the baseline with.
    #[error("a sweep needs two variants or more: give --vary several values, or --build twice")]
    OneVariant,
    /// The combinations would take too long to run.
    #[error("these settings make more than {MAX_VARIANTS} variants: sweep fewer values at a time")]
    TooManyVariants,
    /// Two variants have this name.
    #[error("two variants are called `{0}`: list each value once, and name builds as NAME=DIR")]
    Twice(String),
}

/// One build with one value of each setting.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant {
    /// Such as `new NHVX=4`.
    pub name: String,
    /// The start of its captures' file names.
    pub stem: String,
    /// The folder on the target with its build's `bin` and `lib`. `None` if the sweep varies only settings.
    pub folder: Option<String>,
    /// The environment variables that it sets, each with its value.
    pub variables: Vec<(String, String)>,
}

impl Variant {
    fn named(mut self, word: &str) -> Self {
        self.name.extend([if self.name.is_empty() { "" } else { " " }, word]);
        self
    }
}

/// Every combination. The first, which has the first of each, is the baseline.
pub fn variants(builds: &[Build], settings: &[Setting]) -> Result<Vec<Variant>, SweepError> {
    let of_build = |build: &Build| {
        Variant { folder: Some(build.folder.clone()), ..Variant::default() }.named(&build.name)
    };
    let mut variants =
        if builds.is_empty() { vec![Variant::default()] } else { builds.iter().map(of_build).collect() };
    for setting in axis::merged(settings) {
        if variants.len() * setting.values.len() > MAX_VARIANTS {
            return Err(SweepError::TooManyVariants);
        }
        let with_value = |variant: &Variant, value: &String| {
            let mut variant = variant.clone().named(&setting.spell(value));
            variant.variables.extend((!value.is_empty()).then(|| (setting.variable.clone(), value.clone())));
            variant
        };
        variants = variants
            .iter()
            .flat_map(|variant| setting.values.iter().map(|value| with_value(variant, value)))
            .collect();
    }
    let mut names = HashSet::new();
    let mut stems = HashSet::new();
    for variant in &mut variants {
        if !names.insert(variant.name.clone()) {
            return Err(SweepError::Twice(variant.name.clone()));
        }
        variant.stem = stem_of(&variant.name);
        // Some file systems ignore case.
        while !stems.insert(variant.stem.to_lowercase()) {
            variant.stem.push('+');
        }
    }
    if variants.len() < 2 { Err(SweepError::OneVariant) } else { Ok(variants) }
}

/// Safe in a file name on any system, and in a shell.
fn stem_of(name: &str) -> String {
    const MAX_CHARS: usize = 100;
    let safe = |c: char| if c.is_ascii_alphanumeric() || "=-.".contains(c) { c } else { '_' };
    let stem: String = name.trim_start_matches(['-', '.']).chars().map(safe).take(MAX_CHARS).collect();
    if stem.is_empty() { "_".to_owned() } else { stem }
}

/// Each run's round, from 1, and variant. Every other round goes backwards, so that a device that heats up
/// does not always favour the same variant.
pub fn order(variants: usize, rounds: u32) -> Vec<(u32, usize)> {
    let run = |round: u32, turn: usize| (round, if round % 2 == 1 { turn } else { variants - 1 - turn });
    (1..=rounds).flat_map(|round| (0..variants).map(move |turn| run(round, turn))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(builds: &[&str], settings: &[&str]) -> Result<Vec<Variant>, SweepError> {
        let builds: Vec<Build> = builds.iter().map(|text| text.parse().unwrap()).collect();
        variants(&builds, &settings.iter().map(|text| text.parse().unwrap()).collect::<Vec<_>>())
    }

    #[test]
    fn builds_and_settings_multiply() {
        let variants = planned(&["old=/a", "/data/new/"], &["NHVX=,4", "CT=8"]).unwrap();
        let names: Vec<_> = variants.iter().map(|variant| variant.name.as_str()).collect();
        assert_eq!(
            names,
            ["old NHVX=default CT=8", "old NHVX=4 CT=8", "new NHVX=default CT=8", "new NHVX=4 CT=8"]
        );
        let pairs =
            [("GGML_HEXAGON_NHVX", "4"), ("CT", "8")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!((&variants[3].variables[..], &variants[2].variables[..]), (&pairs[..], &pairs[1..]));
        assert_eq!(variants[3].folder.as_deref(), Some("/data/new/"));
    }

    #[test]
    fn any_value_gets_a_file_of_its_own() {
        let variants = planned(&[], &[r"OPFILTER=a|b,A/B", r"GGML_HEXAGON_OPFILTER=1\,2\d"]).unwrap();
        let stems: Vec<_> = variants.iter().map(|variant| variant.stem.as_str()).collect();
        assert_eq!(stems, ["OPFILTER=a_b", "OPFILTER=A_B+", "OPFILTER=1_2_d"]);
        assert_eq!(variants[2].variables[0].1, r"1,2\d");
    }

    #[test]
    fn a_sweep_that_compares_nothing_is_refused() {
        assert_eq!(planned(&[], &["NHVX=4"]), Err(SweepError::OneVariant));
        assert_eq!(planned(&["a/x", "b/x"], &[]), Err(SweepError::Twice("x".into())));
        assert_eq!(
            planned(&[], &["A=1,2,3,4,5,6,7", "B=1,2,3,4,5,6,7", "C=1,2,3,4,5,6"]),
            Err(SweepError::TooManyVariants)
        );
    }

    #[test]
    fn rounds_go_back_and_forth() {
        assert_eq!(order(3, 2), [(1, 0), (1, 1), (1, 2), (2, 2), (2, 1), (2, 0)]);
    }
}
