//! Several variants of one workload, each against the first.

use hexprof_model::Warning;
use serde::Serialize;

use super::compare::{DiffError, DiffOptions, compare};
use super::conditions::SETTINGS_DIFFER;
use super::rules::Rules;
use super::run::Run;
use super::statistics::Verdict;
use super::variant::Variant;
use super::view::Diff;

/// Several variants of one workload, each compared with the baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// The name of the variant that the others are compared with: the first that has a run.
    pub baseline: Option<String>,
    /// The variant with the least op time among those that are `faster` with no section `slower`.
    pub best: Option<String>,
    /// In the order that they were given, the baseline among them.
    pub variants: Vec<Variant>,
    /// Each shape's best variant, and what each variant would cost as the rule for all shapes.
    pub by_shape: Rules,
    /// Those of each comparison, with the variant's name in front.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl Sweep {
    /// The variants share one chance of a false alarm, so trying more of them does not turn noise into a winner.
    pub fn new(variants: &[(String, Vec<Run>)], mut options: DiffOptions) -> Result<Self, DiffError> {
        let measured = || variants.iter().enumerate().filter(|(_, (_, runs))| !runs.is_empty());
        let baseline = measured().next();
        let comparisons = measured().skip(1).count();
        options.other_comparisons = comparisons.saturating_sub(1);
        let variant = |(index, (name, runs)): (usize, &(String, Vec<Run>))| {
            let base = baseline.filter(|(first, _)| index != *first && !runs.is_empty());
            let diff = base.map(|(_, (_, base))| compare(base, runs, options)).transpose()?;
            Ok(Variant { name: name.clone(), runs: runs.len(), diff, tests: None })
        };
        let variants = variants.iter().enumerate().map(variant).collect::<Result<Vec<_>, _>>()?;
        let diffs = || variants.iter().filter_map(|variant| Some((&variant.name, variant.diff.as_ref()?)));
        let change = |diff: &Diff| diff.total.estimate.change.unwrap_or(0.0);
        let faster = diffs().filter(|(_, diff)| diff.verdict == Verdict::Faster);
        Ok(Self {
            baseline: baseline.map(|(_, (name, _))| name.clone()),
            best: faster.min_by(|a, b| change(a.1).total_cmp(&change(b.1))).map(|(name, _)| name.clone()),
            warnings: diffs().flat_map(|(name, diff)| warnings_of(name, diff)).collect(),
            by_shape: baseline.map(|(_, (name, _))| Rules::of(name, &variants)).unwrap_or_default(),
            variants,
        })
    }
}

/// That settings differ is the point of a sweep.
fn warnings_of<'a>(name: &'a str, diff: &'a Diff) -> impl Iterator<Item = Warning> + 'a {
    let relevant = diff.warnings.iter().filter(|warning| warning.code != SETTINGS_DIFFER);
    relevant.map(move |warning| Warning::new(warning.code, format!("{name}: {}", warning.message)))
}
