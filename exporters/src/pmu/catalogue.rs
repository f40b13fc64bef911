//! The presets and events that a chip offers.

use hexprof_model::pmu::{self, Ids};
use serde::Serialize;

use crate::document::{Column, Document, Table};

/// The PMU presets and events of one architecture. It can be serialised, or shown as a document.
#[derive(Clone, Debug, Serialize)]
pub struct Catalogue {
    arch: u32,
    presets: Vec<ListedPreset>,
    events: Vec<ListedEvent>,
}

#[derive(Clone, Debug, Serialize)]
struct ListedPreset {
    name: &'static str,
    about: &'static str,
    since: u32,
    ids: Ids,
}

#[derive(Clone, Debug, Serialize)]
struct ListedEvent {
    id: u16,
    name: &'static str,
}

impl Catalogue {
    /// The catalogue of an architecture. `arch` is 75 for v75.
    pub fn of(arch: u32) -> Self {
        let preset = |&pmu::Preset { name, about, since, ids, .. }| ListedPreset { name, about, since, ids };
        let events = pmu::events(arch).map(|(id, name)| ListedEvent { id, name }).collect();
        Self { arch, presets: pmu::PRESETS.iter().map(preset).collect(), events }
    }

    /// The presets and the events, for people to read.
    pub fn document(&self) -> Document {
        let columns = [
            Column::code("Preset"),
            Column::words("Shows"),
            Column::words("Since"),
            Column::code("Ids").foldable(),
        ];
        let mut presets = Table::new(columns);
        for ListedPreset { name, about, since, ids } in &self.presets {
            presets.row([name.to_string(), about.to_string(), format!("v{since}"), pmu::spell_ids(ids)]);
        }
        let mut events = Table::new([Column::code("Id"), Column::code("Event")]);
        for ListedEvent { id, name } in &self.events {
            events.row([format!("{id:#x}"), name.to_string()]);
        }
        let mut page = Document::new();
        page.heading(format!("Events of v{}", self.arch)).table(events).heading("Presets").table(presets);
        page.note("Count them with `hexprof record --pmu PRESET`, or with eight ids.");
        page
    }
}
