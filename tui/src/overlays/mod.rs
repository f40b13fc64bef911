//! Boxes over the view: the help, and menus for sorting, grouping and exporting.

mod help;
mod menu;

use std::ops::Range;

use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::stacks::Level;
use hexprof_model::figures::{counted, duration};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::{Block, Clear, Padding, Widget};

use self::menu::{Menu, MenuItem};
use crate::keys::Action;
use crate::model::Model;
use crate::theme::{HEADING, LABEL};
use crate::views::View;
use crate::widgets::{Hints, Scroll, cut};
use crate::worker::{Arrangement, ExportFormat, Scope};

/// The most of a group's name that a menu shows.
const NAME_WIDTH: usize = 24;
/// What a box's border and padding take.
const FRAME_COLUMNS: u16 = 4;
const FRAME_ROWS: u16 = 2;
const NANOS_PER_MICRO: f64 = 1e3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Choice {
    Sort(Sort),
    Keys(Vec<Key>),
    Levels(Vec<Level>),
    Export(Scope, ExportFormat),
}

pub(crate) enum Reaction {
    Stay,
    Close,
    Quit,
    Choose(Choice),
}

pub(crate) enum Overlay {
    Help(Scroll),
    Menu(Menu),
}

impl Overlay {
    pub(crate) fn help() -> Self {
        Self::Help(Scroll::default())
    }

    pub(crate) fn sorts(model: &Model) -> Self {
        let headings = model.digest.listing.headings.iter();
        let figures =
            headings.filter_map(|heading| Some(MenuItem::new(&heading.title, Choice::Sort(heading.sort?))));
        let items = figures.chain([MenuItem::new("op name", Choice::Sort(Sort::Op))]);
        Self::Menu(Menu::new("Sort by", items.collect(), &Choice::Sort(model.arrangement.sort)))
    }

    pub(crate) fn groupings(model: &Model) -> Self {
        let groupings = model.digest.offer.groupings.iter();
        let items =
            groupings.map(|grouping| MenuItem::new(&grouping.name, Choice::Keys(grouping.keys.to_vec())));
        Self::Menu(Menu::new("Group by", items.collect(), &Choice::Keys(model.arrangement.keys.clone())))
    }

    pub(crate) fn stackings(model: &Model) -> Self {
        let item = |keys: &&[Key]| {
            let names: Vec<_> = keys.iter().map(|key| key.name()).chain(["engine"]).collect();
            MenuItem::new(&names.join(" › "), Choice::Levels(Arrangement::levels(keys)))
        };
        let items = model.digest.offer.stackings.iter().map(item).collect();
        Self::Menu(Menu::new("Stack by", items, &Choice::Levels(model.arrangement.levels.clone())))
    }

    /// It opens on what the view shows.
    pub(crate) fn exports(model: &Model, view: View, time: Option<Range<u64>>) -> Self {
        let offer = &model.digest.offer;
        let row = model.selected_row().and_then(|place| model.row(place));
        let one = model.selected().map(|selected| Scope::One(selected.anchor));
        let group = model.selected().map(|selected| Scope::Groups([selected.group].into()));
        let matches = (!model.search().is_empty() && model.rows().len() > 0)
            .then(|| Scope::Groups(model.rows().map(|row| row.group).collect()));
        let time = time.filter(|_| view == View::Timeline);
        let length = time.as_ref().map_or(0.0, |time| (time.end - time.start) as f64 / NANOS_PER_MICRO);
        let time = time.map(Scope::Time);
        let usual = match view {
            View::Overview => None,
            View::Timeline => time.clone(),
            View::Op => one.clone(),
            _ => group.clone(),
        };
        let scopes = [
            (format!("the selected {}", offer.item), one),
            (
                row.map_or("its group".to_owned(), |row| {
                    format!("its group, {}", cut(&row.name, NAME_WIDTH))
                }),
                group,
            ),
            (format!("the {} found", counted(model.rows().len() as u64, "group")), matches),
            (format!("the {} in view", duration(length)), time),
            ("everything".to_owned(), Some(Scope::All)),
        ];
        let mut items = Vec::new();
        for (name, scope) in scopes.into_iter().filter_map(|(name, scope)| Some((name, scope?))) {
            let item = |format: &ExportFormat| {
                // Both words are equally wide, so that the names line up.
                let word = if *format == ExportFormat::Trace { "Trace   " } else { "Markdown" };
                MenuItem::new(&format!("{word} of {name}"), Choice::Export(scope.clone(), *format))
            };
            items.extend(offer.exports.iter().map(item));
        }
        Self::Menu(Menu::new(
            "Export",
            items,
            &Choice::Export(usual.unwrap_or(Scope::All), ExportFormat::Markdown),
        ))
    }

    pub(crate) fn react(&mut self, action: Action) -> Reaction {
        match (self, action) {
            (_, Action::Interrupt) => Reaction::Quit,
            (_, Action::Back | Action::Quit) => Reaction::Close,
            (Self::Menu(menu), _) => menu.react(action),
            (Self::Help(scroll), _) => {
                if scroll.act(action) {
                    Reaction::Stay
                } else {
                    Reaction::Close
                }
            }
        }
    }

    pub(crate) fn hints(&self) -> Hints {
        match self {
            Self::Help(_) => &[("Esc", "close"), ("↑↓", "scroll")],
            Self::Menu(_) => &[("Enter", "choose"), ("Esc", "close")],
        }
    }

    pub(crate) fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        match self {
            Self::Help(scroll) => help::draw(scroll, area, buffer),
            Self::Menu(menu) => menu.draw(area, buffer),
        }
    }
}

/// Draws a box in the middle of `area`, and gives its inside, which is `width` by `height` if there is room.
fn open_box(title: &str, width: usize, height: usize, area: Rect, buffer: &mut Buffer) -> Rect {
    let outside = area.centered(
        Constraint::Length(width as u16 + FRAME_COLUMNS),
        Constraint::Length(height as u16 + FRAME_ROWS),
    );
    let block = Block::bordered().border_style(LABEL).padding(Padding::horizontal(1));
    let block = block.title(format!(" {title} ")).title_style(HEADING);
    let inside = block.inner(outside);
    Clear.render(outside, buffer);
    block.render(outside, buffer);
    inside
}
