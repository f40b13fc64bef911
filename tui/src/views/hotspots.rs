//! The table of groups, with the cursor's group in full under it.

use std::ops::Range;

use hexprof_analyzer::hotspots::Sort;
use hexprof_analyzer::views::CostMetric;
use hexprof_model::figures::{count, counted, or_unknown, percent};
use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Effect, Pane, open_selection};
use crate::keys::Action;
use crate::model::Model;
use crate::theme::{CHOSEN, FAINT, HEADING, LABEL};
use crate::widgets::{Hints, Scroll, cut, fit, gauge, left_and_right, notice, pointer, section, wrap};
use crate::worker::{Heading, HotspotList, ListedGroup};

const DETAIL_ROWS: u16 = 5;

/// The pointer and the share.
const LEAD_WIDTH: usize = 9;
/// The space before a figure, and between a name and its qualifier.
const GAP: usize = 2;
/// A terminal of at least this many columns gets the wide gauge.
const WIDE_TERMINAL: usize = 100;
const WIDE_GAUGE: usize = 10;
const NARROW_GAUGE: usize = 4;
/// The columns' widths come from this many rows, so that a frame stays quick.
const MEASURED_ROWS: usize = 200;
/// This many figures are shown even if the labels must be cut for them.
const MIN_FIGURES: usize = 2;
/// Further figures leave the labels this share of the width, and at least this many columns.
const LABEL_PERCENT: usize = 45;
const MIN_LABEL_WIDTH: usize = 48;
/// Where qualifiers follow, the names are padded to this width at most, or to a third of the label.
const NAME_WIDTH: usize = 16;
const MAX_SEARCH_WIDTH: usize = 24;

#[derive(Default)]
pub(super) struct HotspotsPane {
    scroll: Scroll,
    /// As last drawn: the titles' row, and what a click on each sorts by.
    titles_row: u16,
    sorters: Vec<Sorter>,
}

/// The columns of one title, and the order that a click there asks for.
struct Sorter {
    columns: Range<usize>,
    sort: Sort,
}

/// How the width is shared out.
struct Grid {
    gauge: usize,
    /// The name's part of `label`.
    name: usize,
    label: usize,
    figures: Vec<PlacedFigure>,
    largest_share: f64,
}

#[derive(Clone, Copy)]
struct PlacedFigure {
    /// Among the listing's headings.
    place: usize,
    width: usize,
}

impl Grid {
    fn new(listing: &HotspotList, width: usize) -> Self {
        let gauge = if width < WIDE_TERMINAL { NARROW_GAUGE } else { WIDE_GAUGE };
        let sample = || listing.rows.iter().take(MEASURED_ROWS);
        let name = sample().map(|row| row.name.width()).max().unwrap_or(0);
        let wanted = name + GAP + sample().map(|row| row.qualifier.width()).max().unwrap_or(0);
        let column = |place: usize| {
            let widest = sample().map(|row| row.cells[place].width()).max().unwrap_or(0);
            PlacedFigure { place, width: widest.max(listing.headings[place].title.len()) + GAP }
        };
        // The column that sets the order is always there.
        let mut places: Vec<usize> = (0..listing.headings.len()).collect();
        places.sort_by_key(|place| *place > 0 && listing.headings[*place].sort != Some(listing.sort));
        let mut label = width - LEAD_WIDTH - gauge - 1;
        let mut figures = Vec::new();
        let least_label = wanted.min((width * LABEL_PERCENT / 100).max(MIN_LABEL_WIDTH));
        for figure in places.into_iter().map(column) {
            if figures.len() >= MIN_FIGURES && label < least_label + figure.width {
                break;
            }
            label = label.saturating_sub(figure.width);
            figures.push(figure);
        }
        figures.sort_unstable_by_key(|figure| figure.place);
        let largest_share = listing.rows.iter().filter_map(|row| row.share).fold(0.0, f64::max);
        Self {
            gauge,
            name: name.min(if wanted > name + GAP { NAME_WIDTH.max(label / 3) } else { label }),
            label,
            figures,
            largest_share,
        }
    }

    fn row(&self, row: &ListedGroup, is_chosen: bool) -> Line<'static> {
        let name = fit(&row.name, row.name.width().max(self.name).min(self.label));
        let room = self.label - name.width();
        let qualifier = fit(&format!(" {}", row.qualifier_within(room.saturating_sub(1))), room);
        let figure = |&PlacedFigure { place, width }: &PlacedFigure| format!("{:>width$}", row.cells[place]);
        let plain = if is_chosen { CHOSEN } else { Style::new() };
        let faint = if is_chosen { CHOSEN } else { FAINT };
        Line::from(vec![
            pointer(is_chosen),
            format!("{:>6} ", or_unknown(row.share, percent)).into(),
            gauge(row.share.unwrap_or(0.0) / self.largest_share, self.gauge, row.op_colour.colour()),
            " ".into(),
            Span::styled(name, plain),
            Span::styled(qualifier, faint),
            Span::styled(self.figures.iter().map(figure).collect::<String>(), plain),
        ])
    }
}

impl HotspotsPane {
    fn draw_titles(&mut self, listing: &HotspotList, grid: &Grid, area: Rect, buffer: &mut Buffer) {
        let mut line = Line::from(fit("   share", LEAD_WIDTH + grid.gauge + 1)).style(HEADING);
        let mut add = |text: String, sort: Option<Sort>| {
            let start = line.width();
            line.push_span(Span::styled(text, if sort == Some(listing.sort) { LABEL } else { Style::new() }));
            Some(Sorter { columns: start..line.width(), sort: sort? })
        };
        let arrow = |sort| if sort == Some(listing.sort) { "▾" } else { "" };
        let label = fit(&format!("{}{}", arrow(Some(Sort::Op)), listing.grouped_by), grid.label);
        self.sorters = add(label, Some(Sort::Op)).into_iter().collect();
        for &PlacedFigure { place, width } in &grid.figures {
            let Heading { ref title, sort, .. } = listing.headings[place];
            self.sorters.extend(add(format!("{:>width$}", format!("{}{title}", arrow(sort))), sort));
        }
        self.titles_row = area.y;
        line.render(area, buffer);
    }
}

impl Pane for HotspotsPane {
    fn hints(&self) -> Hints {
        &[("Enter", "slowest op"), ("s", "sort"), ("b", "group by"), ("/", "search"), ("e", "export")]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        let cursor = model.selected_row();
        let place = match action {
            Action::Open => cursor.unwrap_or(0),
            Action::Click(at) if at.y == self.titles_row => {
                let clicked = self.sorters.iter().find(|sorter| sorter.columns.contains(&at.x.into()));
                return clicked.map(|sorter| Effect::Sort(sorter.sort));
            }
            Action::Click(at) => self.scroll.row_at(at)?,
            _ => action.moves(cursor.unwrap_or(0), model.rows().len(), self.scroll.page())?,
        };
        model.select(model.row(place)?.anchor);
        if action.opens(Some(place) == cursor) { open_selection(model) } else { None }
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        let rows = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(DETAIL_ROWS - 1),
        ];
        let [titles, table, rule, details] = Layout::vertical(rows).areas(area);
        let listing = &model.digest.listing;
        let cursor = model.selected_row();
        let found = model.rows().len();
        let grid = Grid::new(listing, usize::from(area.width) - 1);
        self.draw_titles(listing, &grid, titles, buffer);
        if let Some(cursor) = cursor {
            self.scroll.reveal(cursor..cursor + 1, table);
        }
        let line =
            |place| model.row(place).map_or_else(Line::default, |row| grid.row(row, Some(place) == cursor));
        self.scroll.draw(found, table, buffer, line);
        if found == 0 {
            let is_searching = !model.search().is_empty();
            let why = if is_searching {
                "No group matches. Esc clears the search."
            } else {
                "Nothing is selected: see the overview's warnings."
            };
            notice(why, table, buffer);
        }

        let place = cursor.map_or(String::new(), |cursor| format!("{} of ", count(cursor as u64 + 1)));
        let search = Some(model.search()).filter(|search| !search.is_empty());
        let search = search.map_or(String::new(), |search| {
            format!("that match /{}", cut(&printable(search), MAX_SEARCH_WIDTH))
        });
        let has_star = grid.figures.iter().any(|figure| listing.headings[figure.place].is_inferred);
        let footnote = match model.digest.metric {
            CostMetric::OpTime if has_star => " * inferred",
            CostMetric::OpTime => "",
            CostMetric::BusyCycles(_) => " cycles are summed over threads",
            CostMetric::PathCycles(_) => " cycles are those of the critical path",
        };
        let heading = section(&(place + &counted(found as u64, "group")), &search, area.width);
        left_and_right(heading, Line::styled(footnote, FAINT), rule, buffer);
        if let Some(row) = cursor.and_then(|cursor| model.row(cursor)) {
            describe(row, details.width.into()).render(details, buffer);
        }
    }
}

fn describe(row: &ListedGroup, width: usize) -> Text<'static> {
    let name = wrap(&format!("{}  {}", row.name, row.qualifier), width).into_iter().take(2);
    let details = row.details.iter().flat_map(|text| wrap(text, width)).map(Line::from);
    name.map(|line| Line::styled(line, LABEL)).chain(details).collect()
}
