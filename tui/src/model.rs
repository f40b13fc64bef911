//! What all views share: the log, its digest, and what the user has selected and searched for.

use hexprof_analyzer::LabelledOp;
use hexprof_analyzer::stacks::Level;

use crate::store::{Direction, Indexed, OpId, Store};
use crate::worker::{Anchor, Arrangement, Digest, Inspection, ListedGroup, Members};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Selected {
    pub(crate) anchor: Anchor,
    /// `None` for a profile's node.
    pub(crate) op: Option<OpId>,
    pub(crate) group: usize,
}

pub(crate) struct Model {
    pub(crate) store: Store,
    pub(crate) digest: Digest,
    pub(crate) arrangement: Arrangement,
    /// More may come at any time, and the newest matters most.
    pub(crate) is_live: bool,
    selected: Option<Selected>,
    /// Until the user selects something, the selection is the first row's, whichever that is.
    pub(crate) is_chosen: bool,
    inspection: Option<Inspection>,
    search: String,
    /// The places in the listing of the rows that match the search.
    matches: Vec<usize>,
}

impl Model {
    pub(crate) fn new(arrangement: Arrangement, is_live: bool) -> Self {
        Self {
            store: Store::default(),
            digest: Digest::default(),
            arrangement,
            is_live,
            selected: None,
            is_chosen: false,
            inspection: None,
            search: String::new(),
            matches: Vec::new(),
        }
    }

    pub(crate) fn grow(&mut self, batches: Vec<Indexed>, digest: Digest) {
        for batch in batches {
            self.store.add(batch);
        }
        self.digest = digest;
        self.find_matches();
        let anchor = self.selected.filter(|_| self.is_chosen).map(|selected| selected.anchor);
        self.selected = anchor.or(self.row(0).map(|row| row.anchor)).and_then(|anchor| self.resolve(anchor));
    }

    pub(crate) fn selected(&self) -> Option<Selected> {
        self.selected
    }

    pub(crate) fn selected_op(&self) -> Option<LabelledOp<'_>> {
        Some(self.store.op(self.selected?.op?))
    }

    pub(crate) fn select(&mut self, anchor: Anchor) {
        if let Some(selected) = self.resolve(anchor) {
            self.selected = Some(selected);
            self.is_chosen = true;
        }
    }

    pub(crate) fn select_op(&mut self, id: OpId) {
        self.select(Anchor(self.store.op(id).op.line));
    }

    fn resolve(&mut self, anchor: Anchor) -> Option<Selected> {
        Some(match &mut self.digest.members {
            Members::Nodes(groups) => Selected { anchor, op: None, group: *groups.get(anchor.0 as usize)? },
            Members::Ops(grouper) => {
                let id = self.store.op_on_line(anchor.0)?;
                Selected { anchor, op: Some(id), group: grouper.group_of(self.store.op(id)) }
            }
        })
    }

    /// To the next op of the same session, or of the same group. False if there is none.
    pub(crate) fn step(&mut self, direction: Direction, in_group: bool) -> bool {
        let Some(Selected { op: Some(from), group, .. }) = self.selected else { return false };
        let Members::Ops(grouper) = &mut self.digest.members else { return false };
        let session = self.store.op(from).batch.session.id;
        let wanted = |op: LabelledOp| {
            if in_group { grouper.group_of(op) == group } else { op.batch.session.id == session }
        };
        self.store.find(from, direction, wanted).map(|id| self.select_op(id)).is_some()
    }

    /// The inspection's frames are those of the old levels.
    pub(crate) fn restack(&mut self, levels: Vec<Level>) {
        self.arrangement.levels = levels;
        self.inspection = None;
    }

    pub(crate) fn inspected(&mut self, inspection: Inspection) {
        self.inspection = Some(inspection);
    }

    /// Of what is selected; `None` for the moment that it takes to make.
    pub(crate) fn inspection(&self) -> Option<&Inspection> {
        let anchor = self.selected?.anchor;
        self.inspection.as_ref().filter(|inspection| inspection.anchor == anchor)
    }

    pub(crate) fn search(&self) -> &str {
        &self.search
    }

    /// Selects the first match, unless the selection is one.
    pub(crate) fn set_search(&mut self, search: String) {
        self.search = search;
        self.find_matches();
        if let Some(first) = self.row(0).filter(|_| self.selected_row().is_none()) {
            self.select(first.anchor);
        }
    }

    /// Whether a text holds every word of the search, in any case.
    pub(crate) fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let search = self.search.to_lowercase();
        move |text| {
            let text = text.to_lowercase();
            search.split_whitespace().all(|word| text.contains(word))
        }
    }

    fn find_matches(&mut self) {
        let rows = &self.digest.listing.rows;
        let matches = self.matcher();
        let is_match =
            |row: &ListedGroup| self.search.is_empty() || matches(&format!("{} {}", row.name, row.qualifier));
        self.matches = (0..rows.len()).filter(|place| is_match(&rows[*place])).collect();
    }

    /// Those that match the search.
    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = &ListedGroup> {
        self.matches.iter().map(|place| &self.digest.listing.rows[*place])
    }

    pub(crate) fn row(&self, place: usize) -> Option<&ListedGroup> {
        Some(&self.digest.listing.rows[*self.matches.get(place)?])
    }

    /// The place among [`Self::rows`] of the selection's group.
    pub(crate) fn selected_row(&self) -> Option<usize> {
        let group = self.selected?.group;
        self.rows().position(|row| row.group == group)
    }
}
