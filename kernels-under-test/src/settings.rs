//! Tiling parameters that the user states, as in `--set ct=16`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use hexprof_model::KernelParams;

use crate::{Plan, PlanError};

/// Each value replaces the planner's, and the others stay as planned. An op ignores the keys and the path
/// that it does not have, so that one set can serve a whole workload; [`Self::check_used`] finds typos.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    path: Option<String>,
    values: Vec<StatedValue>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct StatedValue {
    key: String,
    value: u64,
}

impl Settings {
    /// The path and the numbers of a plan's text or of a log's kernel params. A fork's `hmx-win rt 2/4`
    /// is read as `path=window,rb=2`.
    pub fn from_logged(params: &KernelParams) -> Self {
        let mut settings = Self::default();
        if let Some(path) = params.path() {
            settings.set_path(if path == "hmx-win" { "window" } else { path });
        }
        let mut words = params.text().split_whitespace().skip(usize::from(params.path().is_some()));
        while let Some((key, value)) = words.next().zip(words.next()) {
            let value = if key == "rt" {
                value.split_once('/').map_or(value, |(resident, _)| resident)
            } else {
                value
            };
            let key = match key {
                "rt" => "rb",
                "nhvx" => "nth",
                "vtcm" | "stride" | "pad" | "dilation" => continue,
                _ => key,
            };
            if let Ok(value) = value.parse() {
                settings.set(key, value);
            }
        }
        settings
    }

    /// Whether everything is left to the planner.
    pub fn is_empty(&self) -> bool {
        self.path.is_none() && self.values.is_empty()
    }

    /// States one tiling parameter, in place of any earlier value.
    pub fn set(&mut self, key: &str, value: u64) -> &mut Self {
        match self.values.iter_mut().find(|stated| stated.key == key) {
            Some(stated) => stated.value = value,
            None => self.values.push(StatedValue { key: key.to_owned(), value }),
        }
        self
    }

    /// States the kernel path, which is one of [`crate::OpKind::paths`].
    pub fn set_path(&mut self, path: &str) -> &mut Self {
        self.path = Some(path.to_owned());
        self
    }

    /// Takes over what `later` states.
    pub fn merge(&mut self, later: &Self) -> &mut Self {
        self.path = later.path.clone().or(self.path.take());
        for StatedValue { key, value } in &later.values {
            self.set(key, *value);
        }
        self
    }

    /// The stated path. `None` leaves it to the planner.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// The stated value of a tiling parameter. `None` leaves it to the planner.
    pub fn get(&self, key: &str) -> Option<u64> {
        self.values.iter().find(|stated| stated.key == key).map(|stated| stated.value)
    }

    /// Fails on a key or path that none of `plans` has.
    pub fn check_used<'a>(&self, plans: impl Iterator<Item = &'a Plan> + Clone) -> Result<(), PlanError> {
        if let Some(path) = self.path.as_ref().filter(|path| plans.clone().all(|plan| plan.path != *path)) {
            let paths = distinct(plans.flat_map(|plan| plan.kind.paths().iter().copied()));
            return Err(PlanError::Setting(format!("no op here has the path {path}: choose from {paths}")));
        }
        let is_unused = |key: &str| plans.clone().all(|plan| plan.param(key).is_none());
        if let Some(StatedValue { key, .. }) = self.values.iter().find(|stated| is_unused(&stated.key)) {
            let keys = plans.flat_map(|plan| plan.params.iter().map(|param| param.0));
            let keys = distinct(keys.chain(["path"]));
            return Err(PlanError::Setting(format!(
                "no op here has the parameter {key}: choose from {keys}"
            )));
        }
        Ok(())
    }

    /// The stated path, if it is one of `paths`.
    pub(crate) fn path_among(&self, paths: &[&'static str]) -> Option<&'static str> {
        paths.iter().copied().find(|path| self.path.as_deref() == Some(path))
    }

    /// The stated value of `key`, or else the planner's. `bound` says what the range's end is, as in
    /// "the op's pixel tiles".
    pub(crate) fn or_planned(
        &self,
        key: &str,
        planned: u64,
        legal: RangeInclusive<u64>,
        bound: &str,
    ) -> Result<u64, PlanError> {
        match self.get(key) {
            Some(value) if !legal.contains(&value) => Err(PlanError::Setting(format!(
                "{key}={value} is out of range: it must be from {} to {}, {bound}",
                legal.start(),
                legal.end()
            ))),
            stated => Ok(stated.unwrap_or(planned)),
        }
    }
}

fn distinct<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut seen = Vec::new();
    for word in words {
        if !seen.contains(&word) {
            seen.push(word);
        }
    }
    seen.join(", ")
}

/// `KEY=VALUE`, or several joined by commas. The key `path` takes a word.
impl FromStr for Settings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut settings = Self::default();
        for item in text.split([',', ' ']).filter(|item| !item.is_empty()) {
            match item.split_once('=') {
                Some(("path", path)) => settings.set_path(&path.to_lowercase()),
                Some((key, value)) => {
                    let value =
                        value.parse().map_err(|_| format!("{key} takes a whole number, not '{value}'"))?;
                    settings.set(key, value)
                }
                None => return Err(format!("expected KEY=VALUE, such as ct=16, not '{item}'")),
            };
        }
        Ok(settings)
    }
}

/// As `--set` takes them: `path=window,rb=2,ct=26`.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.iter().map(|path| format!("path={path}"));
        let values = self.values.iter().map(|StatedValue { key, value }| format!("{key}={value}"));
        f.write_str(&path.chain(values).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_read_back_as_written_and_the_last_value_wins() {
        let settings: Settings = "ct=8,path=TILED,rb=2,ct=16".parse().unwrap();
        assert_eq!(settings.to_string(), "path=tiled,ct=16,rb=2");
        assert!("ct".parse::<Settings>().unwrap_err().contains("KEY=VALUE"));
        assert!("ct=-1".parse::<Settings>().unwrap_err().contains("whole number"));
    }

    #[test]
    fn a_forks_kernel_params_are_settings() {
        let logged = KernelParams::new("hmx-win rt 2/4 ct 26 nth 6 vtcm 2107392");
        assert_eq!(Settings::from_logged(&logged).to_string(), "path=window,rb=2,ct=26,nth=6");
    }
}
