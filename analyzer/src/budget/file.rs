//! Budget files.

use hexprof_model::Layout;
use regex::Regex;
use serde::{Deserialize, Deserializer, de};

use crate::Phase;

const FORMAT: i64 = 1;

/// Why a budget file cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BudgetError {
    /// It is not TOML, or has a key or a type that a budget cannot have.
    #[error("{}", .0.to_string().trim_end())]
    Toml(#[from] toml::de::Error),
    /// It states this format, which is not the one that this release reads.
    #[error("it has format {0}, and this hexprof reads format {FORMAT}: use a newer hexprof")]
    Format(toml::Value),
    /// It has no rule, so every run would pass it.
    #[error(
        "it has no rule, so it could never fail: add an [[op]] or a [[pass]] table, or no_warnings = true"
    )]
    Empty,
    /// It has `allow_warnings` without `no_warnings`.
    #[error("`allow_warnings` lists exceptions to a rule that is not there: add no_warnings = true")]
    NothingToAllow,
}

/// Limits on a run's ops, passes and warnings, as a budget file states them.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    #[serde(rename = "format")]
    _format: Option<i64>,
    #[serde(default)]
    pub(super) no_warnings: bool,
    #[serde(default)]
    pub(super) allow_warnings: Vec<String>,
    #[serde(default)]
    pub(super) op: Vec<OpRule>,
    #[serde(default)]
    pub(super) pass: Vec<PassRule>,
}

impl Budget {
    /// Reads a budget file. A key that it does not know is an error, so a typo cannot switch a limit off.
    pub fn from_toml(text: &str) -> Result<Self, BudgetError> {
        // The version comes first: a later format may have keys that this one refuses.
        let stated = text.parse::<toml::Table>()?.remove("format");
        if let Some(format) = stated.filter(|format| format.as_integer() != Some(FORMAT)) {
            return Err(BudgetError::Format(format));
        }
        let budget: Self = toml::from_str(text)?;
        match budget.no_warnings {
            false if !budget.allow_warnings.is_empty() => Err(BudgetError::NothingToAllow),
            false if budget.op.is_empty() && budget.pass.is_empty() => Err(BudgetError::Empty),
            _ => Ok(budget),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OpRule {
    pub(super) name: Option<String>,
    pub(super) op: Option<Pattern>,
    pub(super) node: Option<Pattern>,
    pub(super) dims: Option<Pattern>,
    pub(super) types: Option<Pattern>,
    #[serde(default, deserialize_with = "layout")]
    pub(super) layout: Option<Layout>,
    #[serde(default, deserialize_with = "phase")]
    pub(super) phase: Option<Phase>,
    pub(super) tokens: Option<u32>,
    pub(super) kernel: Option<Pattern>,
    pub(super) max_usec: Option<StatedLimit>,
    pub(super) max_cycles: Option<StatedLimit>,
    pub(super) max_slowest_usec: Option<StatedLimit>,
    pub(super) max_usec_per_pass: Option<StatedLimit>,
    pub(super) max_cycles_per_pass: Option<StatedLimit>,
    pub(super) min_count_per_pass: Option<StatedLimit>,
    pub(super) max_count_per_pass: Option<StatedLimit>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PassRule {
    pub(super) name: Option<String>,
    #[serde(default, deserialize_with = "phase")]
    pub(super) phase: Option<Phase>,
    pub(super) tokens: Option<u32>,
    pub(super) max_op_usec: Option<StatedLimit>,
    pub(super) max_wall_usec: Option<StatedLimit>,
    pub(super) max_cycles: Option<StatedLimit>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct StatedLimit(pub(super) f64);

impl TryFrom<f64> for StatedLimit {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (value.is_finite() && value >= 0.0)
            .then_some(Self(value))
            .ok_or("a limit is a finite number from 0 up")
    }
}

/// Matches a whole text, in either case. `*` stands for any characters.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern {
    pub(super) text: String,
    regex: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        let parts: Vec<String> = text.trim().split('*').map(regex::escape).collect();
        Ok(Self { regex: Regex::new(&format!("(?is)^{}$", parts.join(".*")))?, text })
    }
}

impl Pattern {
    pub(super) fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// A list of operands matches with its result or without.
    pub(super) fn matches_operands(&self, list: &str) -> bool {
        self.matches(list) || list.split_once(" -> ").is_some_and(|(inputs, _)| self.matches(inputs))
    }
}

fn phase<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Phase>, D::Error> {
    String::deserialize(input)?.parse().map(Some).map_err(de::Error::custom)
}

fn layout<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Layout>, D::Error> {
    let name = String::deserialize(input)?;
    let all = [Layout::Contiguous, Layout::Strided, Layout::Permuted, Layout::Transposed];
    let unknown =
        || de::Error::custom(format!("the layouts are {}", all.map(|one| one.to_string()).join(", ")));
    all.into_iter().find(|layout| layout.to_string() == name).map(Some).ok_or_else(unknown)
}
