//! PMU events by architecture, and named sets of them.

pub mod event;
mod names;

/// How many events the PMU counts at once.
pub const COUNTERS: usize = 8;

/// The change in each counter during an op, in the order of its [`Ids`].
pub type Values = [u32; COUNTERS];

/// The events that the PMU's eight counters watch, in the order of an op line's `pmu [..]`.
pub type Ids = [u16; COUNTERS];

/// What the backend counts in mode 2 unless it is given ids.
pub const DEFAULT_IDS: Ids = [0x3, 0x111, 0x100, 0x105, 0x240, 0x256, 0x7d, 0x8c];

/// The backend keeps only these bits of an id.
const ID_MASK: u64 = 0x3ff;

/// The architectures that have a table of names, oldest first.
const TABLES: [u32; 4] = [73, 75, 79, 81];

/// Whose names serve when the chip is unknown: the best documented.
pub const USUAL_ARCH: u32 = 79;

/// Eight events that answer one question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preset {
    /// What the user types to choose it.
    pub name: &'static str,
    /// The question, as a phrase.
    pub about: &'static str,
    /// In the order of the counters.
    pub ids: Ids,
    /// The oldest architecture on which all eight are known to exist.
    pub since: u32,
}

const fn preset(name: &'static str, about: &'static str, since: u32, ids: Ids) -> Preset {
    Preset { name, about, ids, since }
}

/// The sets of events that can be asked for by name.
pub const PRESETS: &[Preset] = &[
    preset("default", "the backend's own choice", 75, DEFAULT_IDS),
    preset("units", "which unit is busy", 75, [0x3, 0x100, 0x111, 0x200, 0x214, 0x240, 0x245, 0xe5]),
    preset("hmx", "HMX work and waits", 75, [0x200, 0x214, 0x212, 0x20f, 0x209, 0x20a, 0x20d, 0x291]),
    preset("dma", "DMA work and waits", 75, [0x240, 0x245, 0x24d, 0x255, 0x256, 0x262, 0x263, 0x270]),
    preset("hvx", "why HVX stalls", 73, [0x100, 0x111, 0x101, 0x102, 0x103, 0x104, 0x105, 0x10b]),
    preset("read", "bytes read over the bus", 73, [0x40, 0x41, 0xce, 0x3f, 0xcd, 0x3, 0x118, 0x7d]),
    preset("write", "bytes written over the bus", 73, [0x42, 0x43, 0xcf, 0x46, 0x55, 0x3, 0x124, 0x8c]),
];

/// Why a text names no set of events.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IdsError {
    /// This word is neither a number nor a preset's name.
    #[error("`{0}` is neither an event id nor a preset ({presets})", presets = preset_names())]
    Unknown(String),
    /// It lists this many ids, and not eight.
    #[error("the PMU takes exactly 8 event ids, not {0}: list 8, or name a preset ({presets})", presets = preset_names())]
    Count(usize),
}

fn preset_names() -> String {
    PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ")
}

/// The architecture whose names serve for `arch` (75 for v75): itself, or the last before it that has a
/// table. `None` before v73, whose ids differ.
pub fn table_for(arch: u32) -> Option<u32> {
    TABLES.into_iter().rfind(|&table| table <= arch)
}

/// The ids and names that serve for `arch`, by rising id.
pub fn events(arch: u32) -> impl Iterator<Item = (u16, &'static str)> {
    let table = table_for(arch).unwrap_or(0);
    let rows = names::NAMES.iter().filter(move |&&(_, _, first, last)| (first..=last).contains(&table));
    rows.map(|&(id, name, ..)| (id, name))
}

/// `None` where that architecture's table lacks the id.
pub fn event_name(id: u16, arch: u32) -> Option<&'static str> {
    events(arch).find(|(known, _)| *known == id).map(|(_, name)| name)
}

fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok(),
        None if text.starts_with('0') => u64::from_str_radix(text, 8).ok(),
        None => text.parse().ok(),
    }
}

/// One id as the backend reads it: decimal, `0x` hexadecimal or `0` octal, cut to 10 bits.
pub fn parse_id(text: &str) -> Option<u16> {
    parse_number(text).map(|id| (id & ID_MASK) as u16)
}

/// Whether the backend would count another event than the one that `text` names.
pub fn is_too_wide(text: &str) -> bool {
    parse_number(text).is_some_and(|id| id > ID_MASK)
}

/// A preset's name, or eight ids separated by commas.
pub fn parse_ids(text: &str) -> Result<Ids, IdsError> {
    if let Some(preset) = PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(text.trim())) {
        return Ok(preset.ids);
    }
    let id = |word: &str| parse_id(word).ok_or_else(|| IdsError::Unknown(word.trim().to_owned()));
    let ids = text.split(',').map(id).collect::<Result<Vec<_>, _>>()?;
    Ids::try_from(ids.as_slice()).map_err(|_| IdsError::Count(ids.len()))
}

/// `0x3,0x111`: how the backend takes ids and prints them.
pub fn spell_ids(ids: &[u16]) -> String {
    ids.iter().map(|id| format!("{id:#x}")).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_architecture() {
        assert_eq!(event_name(0x105, 79), Some("HVX_VTCM_OUTSTANDING"));
        assert_eq!(event_name(0x105, 81), Some("HVX_LD_VTCM_OUTSTANDING"));
        assert_eq!(event_name(0x105, 85), event_name(0x105, 81));
        assert_eq!([event_name(0x240, 73), event_name(0x3, 69), event_name(0x3ff, 79)], [None; 3]);
    }

    #[test]
    fn every_preset_is_named_in_full_from_its_first_architecture_on() {
        for preset in PRESETS {
            let named = |arch| preset.ids.iter().all(|&id| event_name(id, arch).is_some());
            assert_eq!(TABLES.map(named), TABLES.map(|arch| arch >= preset.since), "{}", preset.name);
            assert_eq!(parse_ids(&spell_ids(&preset.ids)), parse_ids(preset.name));
        }
    }

    #[test]
    fn ids_are_read_as_the_backend_reads_them() {
        assert_eq!(parse_ids("10, 0x10,010,0,0X3Ff,0x403,1024,7"), Ok([10, 16, 8, 0, 0x3ff, 3, 0, 7]));
        assert_eq!(parse_ids("1,2,3"), Err(IdsError::Count(3)));
        assert_eq!(parse_ids("1,09"), Err(IdsError::Unknown("09".into())));
    }
}
