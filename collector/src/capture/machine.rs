//! What a device says of itself: its SoC and its temperatures.

use std::fs;

const ARCHS: [(&str, u32); 9] = [
    ("SM8350", 68),
    ("SA8295", 68),
    ("SM8450", 69),
    ("SM8475", 69),
    ("SM8550", 73),
    ("QCS9100", 73),
    ("SM8650", 75),
    ("SM8750", 79),
    ("SM8850", 81),
];

/// Parts of the names that Qualcomm's kernels give the NPU's thermal zones.
const NPU_ZONES: [&str; 5] = ["nsp", "cdsp", "q6", "hvx", "hmx"];
/// Phones also list currents, levels and switched-off sensors as thermal zones.
const PLAUSIBLE_CELSIUS: std::ops::Range<f64> = 5.0..150.0;
/// Linux gives temperatures in thousandths of a degree.
const READINGS_PER_DEGREE: f64 = 1000.0;

pub(super) fn chip_of(soc: &str) -> Option<String> {
    let soc = soc.to_ascii_uppercase();
    ARCHS.iter().find(|row| soc.starts_with(row.0)).map(|row| format!("v{}", row.1))
}

pub(super) fn local_soc() -> Option<String> {
    fs::read_to_string("/sys/devices/soc0/machine").ok().map(|soc| soc.trim().to_owned())
}

/// The NPU's thermal zones in °C, or the hottest zone where none is known to be the NPU's.
#[derive(Default)]
pub(super) struct Temperatures(Vec<Zone>);

#[derive(Debug)]
struct Zone {
    name: String,
    celsius: f64,
}

impl Temperatures {
    /// Each reading is a zone's name, a space and its thousandths of a degree.
    pub(super) fn new(readings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let parse = |reading: &str| {
            let (zone, heat) = reading.trim().rsplit_once(' ')?;
            let celsius = heat.parse::<f64>().ok()? / READINGS_PER_DEGREE;
            PLAUSIBLE_CELSIUS.contains(&celsius).then(|| Zone { name: zone.to_owned(), celsius })
        };
        let zones = readings.into_iter().filter_map(|reading| parse(reading.as_ref()));
        let (mut kept, others): (Vec<_>, Vec<_>) =
            zones.partition(|zone| NPU_ZONES.iter().any(|part| zone.name.contains(part)));
        if kept.is_empty() {
            kept.extend(others.into_iter().max_by(|a, b| a.celsius.total_cmp(&b.celsius)));
        }
        Self(kept)
    }

    pub(super) fn local() -> Self {
        let zones = fs::read_dir("/sys/class/thermal").into_iter().flatten().flatten();
        Self::new(zones.filter_map(|zone| {
            let read = |file| fs::read_to_string(zone.path().join(file)).ok();
            Some(format!("{} {}", read("type")?.trim(), read("temp")?))
        }))
    }

    pub(super) fn hottest(&self) -> Option<f64> {
        self.0.iter().map(|zone| zone.celsius).reduce(f64::max)
    }

    pub(super) fn spell(&self) -> String {
        let zones: Vec<_> =
            self.0.iter().map(|Zone { name, celsius }| format!("{name} {celsius:.1} C")).collect();
        if zones.is_empty() { "unknown".to_owned() } else { zones.join(", ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_npus_zones_come_first_and_other_sensors_never() {
        let phone = Temperatures::new(["cpu-0 70000", "nsphvx-0 41250", "nsphmx-1 43000", "nsp-off -273000"]);
        assert_eq!(
            (phone.spell().as_str(), phone.hottest()),
            ("nsphvx-0 41.2 C, nsphmx-1 43.0 C", Some(43.0))
        );
        assert_eq!(Temperatures::new(["vbat 4100", "cpu 50000", "skin 30000"]).spell(), "cpu 50.0 C");
        assert_eq!(Temperatures::new(["vbat 4100"]).spell(), "unknown");
    }
}
