//! What a sweep varies, as the command line spells it.

use std::str::FromStr;

use hexprof_model::BackendSetting;
use hexprof_model::setting::BACKEND_PREFIX;

use super::SweepError;
use crate::trial::KnobLine;

/// An environment variable and its values: `NHVX=2,4,6`. An empty value sets nothing, and `\,` is a comma.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub(super) variable: String,
    pub(super) values: Vec<String>,
}

impl FromStr for Setting {
    type Err = SweepError;

    fn from_str(text: &str) -> Result<Self, SweepError> {
        let (name, list) =
            text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or(SweepError::NoValues)?;
        let knob = || name.strip_prefix("KNOB_").map(KnobLine::variable);
        let variable = BackendSetting::named(name).map(BackendSetting::variable).or_else(knob);
        let variable = variable.unwrap_or_else(|| name.to_owned());
        // No argument of a program can hold a NUL.
        let values = list.replace("\\,", "\0").split(',').map(|value| value.replace('\0', ",")).collect();
        Ok(Self { variable, values })
    }
}

impl Setting {
    pub(super) fn spell(&self, value: &str) -> String {
        let name = self.variable.strip_prefix(BACKEND_PREFIX).unwrap_or(&self.variable);
        format!("{name}={}", if value.is_empty() { "default" } else { value })
    }
}

/// A variable that is named again gets more values.
pub(super) fn merged(settings: &[Setting]) -> Vec<Setting> {
    let mut merged: Vec<Setting> = Vec::new();
    for setting in settings {
        match merged.iter_mut().find(|earlier| earlier.variable == setting.variable) {
            Some(earlier) => earlier.values.extend_from_slice(&setting.values),
            None => merged.push(setting.clone()),
        }
    }
    merged
}

/// A folder with llama.cpp's `bin` and `lib`: `DIR` or `NAME=DIR`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub(super) name: String,
    pub(super) folder: String,
}

impl FromStr for Build {
    type Err = SweepError;

    fn from_str(text: &str) -> Result<Self, SweepError> {
        // Packages all end in a folder of this name.
        let tells_apart = |part: &&str| !part.is_empty() && *part != "llama.cpp";
        let unnamed = || (text.rsplit(['/', '\\']).find(tells_apart).unwrap_or(text), text);
        let (name, folder) =
            text.split_once('=').filter(|(name, _)| !name.contains(['/', '\\'])).unwrap_or_else(unnamed);
        if name.is_empty() || folder.is_empty() {
            return Err(SweepError::NoFolder);
        }
        Ok(Self { name: name.to_owned(), folder: folder.to_owned() })
    }
}
