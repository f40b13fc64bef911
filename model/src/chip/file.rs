//! Chip files. A file need state only what differs from its base: the preset that it names, or that of
//! its `arch`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use serde::Deserialize;
use toml::Value;

use super::{Basis, Chip, Constant, Figure, MAX_HVX_THREADS, MAX_VTCM_BYTES, ModelError};
use crate::{RunInfo, setting};

const FORMAT: i64 = 1;
const COMMON: &str = include_str!("../../chips/common.toml");
const EMULATOR_FITTED: &str = include_str!("../../chips/emulator-fitted.toml");
/// The chip files of one architecture.
struct PresetFiles {
    /// Such as `v79`.
    name: &'static str,
    published: &'static str,
    /// What a fit to a device's log put in the place of published figures. It can be empty.
    fitted: &'static str,
}

const PRESETS: [PresetFiles; 4] = [
    PresetFiles { name: "v73", published: include_str!("../../chips/v73.toml"), fitted: "" },
    PresetFiles {
        name: "v75",
        published: include_str!("../../chips/v75.toml"),
        fitted: include_str!("../../chips/v75-fitted.toml"),
    },
    PresetFiles {
        name: "v79",
        published: include_str!("../../chips/v79.toml"),
        fitted: include_str!("../../chips/v79-fitted.toml"),
    },
    PresetFiles { name: "v81", published: include_str!("../../chips/v81.toml"), fitted: "" },
];

/// Wide enough for any chip, and narrow enough that virtual time cannot overflow.
const RATES: RangeInclusive<f64> = 0.01..=1e5;
const COSTS: RangeInclusive<f64> = 0.0..=1e7;
/// One HMX tile.
const MIN_VTCM_BYTES: f64 = 2048.0;

/// Why a chip file cannot be used. Each message has the cure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ChipError {
    /// It is not TOML, or has a key or a type that a chip file cannot have.
    #[error("{}", .0.to_string().trim_end())]
    Toml(#[from] toml::de::Error),
    /// It states this format, which is not the one that this release reads.
    #[error("it has format {0}, and this hexprof reads format {FORMAT}: use a newer hexprof")]
    Format(i64),
    /// It does not say which preset it starts from.
    #[error("it needs `base` or `arch` to name one of the presets: {}", preset_list())]
    NoBase,
    /// It starts from a preset of this name, and there is none.
    #[error("there is no preset `{0}` to start from: set `base` to one of {presets}", presets = preset_list())]
    UnknownBase(String),
    /// A constant stands outside the `[constants]` table.
    #[error("`{key}` is a constant: put it under `[constants]`")]
    Misplaced {
        /// The constant's key.
        key: &'static str,
    },
    /// The `[constants]` table has a key that names no [`Constant`].
    #[error("`{key}` is not a constant; these are: {}", constant_list())]
    UnknownConstant {
        /// As the file spells it.
        key: String,
    },
    /// A constant's value is neither a number nor a [`Figure`].
    #[error("`{key}` needs a number, or a table of `value`, `basis` and `source`: {problem}")]
    NotAFigure {
        /// The constant's key.
        key: String,
        /// What the TOML reader says of the value.
        problem: String,
    },
    /// A value is one that no chip can have.
    #[error("`{key}` is {value}, but must be from {least} to {most}")]
    OutOfRange {
        /// The key that has it.
        key: String,
        /// As the file gives it.
        value: f64,
        /// The smallest that is allowed.
        least: f64,
        /// The largest that is allowed.
        most: f64,
    },
}

fn preset_list() -> String {
    Chip::preset_names().collect::<Vec<_>>().join(", ")
}

fn constant_list() -> String {
    Constant::ALL.iter().map(|constant| constant.key()).collect::<Vec<_>>().join(", ")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChipFile {
    #[serde(rename = "format")]
    _format: Option<i64>,
    base: Option<String>,
    name: Option<String>,
    arch: Option<u32>,
    hvx_threads: Option<u32>,
    vtcm_bytes: Option<u64>,
    mul_mat_error: Option<ModelError>,
    #[serde(default)]
    constants: BTreeMap<String, Value>,
}

impl ChipFile {
    fn parse(text: &str) -> Result<Self, ChipError> {
        // The version comes first: a later format may have keys that this one refuses.
        let table: toml::Table = text.parse()?;
        if let Some(format) =
            table.get("format").and_then(Value::as_integer).filter(|format| *format != FORMAT)
        {
            return Err(ChipError::Format(format));
        }
        match Constant::ALL.iter().map(|constant| constant.key()).find(|key| table.contains_key(*key)) {
            Some(key) => Err(ChipError::Misplaced { key }),
            None => Ok(toml::from_str(text)?),
        }
    }

    fn over(self, mut chip: Chip) -> Result<Chip, ChipError> {
        chip.name = self.name.unwrap_or(chip.name);
        chip.arch = self.arch.unwrap_or(chip.arch);
        chip.hvx_threads = self.hvx_threads.unwrap_or(chip.hvx_threads);
        chip.vtcm_bytes = self.vtcm_bytes.unwrap_or(chip.vtcm_bytes);
        check("hvx_threads", chip.hvx_threads.into(), 1.0..=MAX_HVX_THREADS.into())?;
        check("vtcm_bytes", chip.vtcm_bytes as f64, MIN_VTCM_BYTES..=MAX_VTCM_BYTES as f64)?;
        if let Some(ModelError { median, worst }) = self.mul_mat_error {
            check("mul_mat_error.median", median, ModelError::RANGE)?;
            check("mul_mat_error.worst", worst, ModelError::RANGE)?;
        }
        for (key, value) in self.constants {
            let Some(&constant) = Constant::ALL.iter().find(|constant| constant.key() == key) else {
                return Err(ChipError::UnknownConstant { key });
            };
            // The base's error was measured with the base's constants.
            chip.mul_mat_error = chip.mul_mat_error.filter(|_| constant.is_emulator_only());
            let figure = figure(&key, value)?;
            check(&key, figure.value, constant.range())?;
            *chip.figure_mut(constant) = figure;
        }
        chip.mul_mat_error = self.mul_mat_error.or(chip.mul_mat_error);
        Ok(chip)
    }
}

fn figure(key: &str, value: Value) -> Result<Figure, ChipError> {
    let parsed = match value {
        Value::Table(_) => value.try_into(),
        _ => value.try_into().map(|value| Figure::new(value, Basis::Assumed, "the chip file")),
    };
    parsed.map_err(|error| ChipError::NotAFigure { key: key.into(), problem: error.message().into() })
}

fn check(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<(), ChipError> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(ChipError::OutOfRange { key: key.into(), value, least: *range.start(), most: *range.end() })
}

/// `arch` is the preset's name without its `v`.
fn preset(arch: &str) -> Option<Chip> {
    let PresetFiles { published, fitted, .. } = preset_files(arch)?;
    layered(&[COMMON, published, fitted, EMULATOR_FITTED])
}

fn preset_files(arch: &str) -> Option<PresetFiles> {
    PRESETS.into_iter().find(|preset| &preset.name[1..] == arch)
}

fn layered(files: &[&str]) -> Option<Chip> {
    let figures = vec![Figure::new(0.0, Basis::Assumed, ""); Constant::ALL.len()];
    let blank =
        Chip { name: String::new(), arch: 0, hvx_threads: 1, vtcm_bytes: 0, mul_mat_error: None, figures };
    files.iter().try_fold(blank, |chip, text| ChipFile::parse(text)?.over(chip)).ok()
}

impl Constant {
    /// The values that a chip file may give it.
    pub fn range(self) -> RangeInclusive<f64> {
        if self.is_rate() { RATES } else { COSTS }
    }
}

impl Chip {
    /// `v73`, `v75`, `v79` and `v81`.
    pub fn preset_names() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|preset| preset.name)
    }

    /// Takes `v79`, `V79` or `79`.
    pub fn preset(name: &str) -> Option<Self> {
        preset(name.strip_prefix(['v', 'V']).unwrap_or(name))
    }

    /// The preset that a log names, with the threads and VTCM that it states.
    pub fn of_run(run: &RunInfo) -> Option<Self> {
        let named = run.setting(setting::CHIP).and_then(Self::preset);
        Some(named.or_else(|| preset(&run.arch?.to_string()))?.as_in_run(run))
    }

    /// Reads a chip file. What the file leaves out comes from the preset that it names.
    pub fn from_toml(text: &str) -> Result<Self, ChipError> {
        let file = ChipFile::parse(text)?;
        let base = file.base.clone().or_else(|| file.arch.map(|arch| format!("v{arch}")));
        let base = base.ok_or(ChipError::NoBase)?;
        let mut base = Self::preset(&base).ok_or(ChipError::UnknownBase(base))?;
        base.name += "-custom";
        file.over(base)
    }

    /// This chip with each fitted constant back at the published or assumed figure of its architecture.
    #[must_use]
    pub fn unfitted(mut self) -> Self {
        let files = preset_files(&self.arch.to_string());
        let published = files.and_then(|files| layered(&[COMMON, files.published]));
        for (own, published) in
            self.figures.iter_mut().zip(published.into_iter().flat_map(|chip| chip.figures))
        {
            if own.basis == Basis::Fitted {
                *own = published;
            }
        }
        Self { mul_mat_error: None, ..self }
    }

    /// States every constant, so the file means the same when a preset changes.
    pub fn to_toml(&self) -> String {
        // Inline tables hold one line, so a string's line breaks must be escapes, as they are in JSON.
        let quoted = |text: &str| serde_json::Value::from(crate::text::printable(text)).to_string();
        let Self { name, arch, hvx_threads, vtcm_bytes, .. } = self;
        let mut text = format!("format = {FORMAT}\nname = {}\narch = {arch}\n", quoted(name));
        if preset(&arch.to_string()).is_none() {
            let _ = writeln!(text, "base = {:?}", PRESETS[PRESETS.len() - 1].name);
        }
        let _ = writeln!(text, "hvx_threads = {hvx_threads}\nvtcm_bytes = {vtcm_bytes}");
        if let Some(ModelError { median, worst }) = self.mul_mat_error {
            text += "# With each shape left out of the fit in turn. Delete this if you change a constant.\n";
            let _ = writeln!(text, "mul_mat_error = {{ median = {median}, worst = {worst} }}");
        }
        text += "\n[constants]\n";
        for &constant in Constant::ALL {
            let Figure { value, basis, source } = self.figure(constant);
            let meaning = constant.meaning();
            let key = constant.key();
            let source = quoted(source);
            let _ = writeln!(text, "# {meaning}");
            let _ = writeln!(text, "{key} = {{ value = {value}, basis = \"{basis}\", source = {source} }}");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_reads_back_as_it_was_written() {
        let mut chip = Chip::preset("v79").unwrap();
        chip.name = "my \"phone\"".into();
        chip.arch = 85;
        *chip.figure_mut(Constant::DmaRow) = Figure::new(3.25, Basis::Fitted, "c:\\a.log");
        chip.mul_mat_error = ModelError::of([0.0, 0.125]);
        assert_eq!(Chip::from_toml(&chip.to_toml()), Ok(chip));
    }

    #[test]
    fn a_measured_error_holds_only_for_the_constants_that_it_was_measured_with() {
        let error = |text| Chip::from_toml(text).unwrap().mul_mat_error;
        assert!(error("base = 'v75'\nhvx_threads = 2").is_some());
        assert_eq!(error("base = 'v75'\n[constants]\nddr_gbps = 30"), None);
        assert_eq!(error("base = 'v81'"), None);
    }

    #[test]
    fn a_fit_can_be_undone() {
        let chip = Chip::preset("v75").unwrap();
        let is_fitted = |chip: &Chip| chip.figures.iter().any(|figure| figure.basis == Basis::Fitted);
        assert!(is_fitted(&chip));
        let unfitted = chip.unfitted();
        assert!(!is_fitted(&unfitted) && unfitted.mul_mat_error.is_none());
    }

    #[test]
    fn a_file_states_only_what_differs() {
        let chip = Chip::from_toml("base = 'v75'\nhvx_threads = 2\n[constants]\nddr_gbps = 30").unwrap();
        assert_eq!(chip.figure(Constant::DdrBandwidth), &Figure::new(30.0, Basis::Assumed, "the chip file"));
        assert_eq!((chip.name.as_str(), chip.hvx_threads), ("v75-custom", 2));
        assert_eq!(chip.figure(Constant::HmxTile), Chip::preset("75").unwrap().figure(Constant::HmxTile));
    }

    #[test]
    fn bad_files_name_their_fault() {
        let cases = [
            ("format = 2\nvoltage = 1", "format 2"),
            ("format = '1'", "invalid type: string"),
            ("name = 'x'", "v73, v75, v79, v81"),
            ("arch = 75\nthreads = 4", "unknown field `threads`"),
            ("arch = 75\nhvx_threads = 0", "`hvx_threads` is 0, but must be from 1 to 10"),
            ("arch = 75\nmul_mat_error = { median = -1, worst = 0 }", "`mul_mat_error.median` is -1"),
            ("arch = 75\n[constants]\nddr = 1", "`ddr` is not a constant"),
            ("arch = 75\n[constants]\nddr_gbps = 0", "`ddr_gbps` is 0"),
            ("arch = 75\n[constants]\ndma_row_ns = nan", "`dma_row_ns` is NaN"),
            ("arch = 75\n[constants]\ndma_row_ns = 'slow'", "needs a number"),
            ("arch = 75\n[constants]\ndma_row_ns = { value = 1, basis = 'felt' }", "`measured`"),
        ];
        for (text, expected) in cases {
            let message = Chip::from_toml(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
