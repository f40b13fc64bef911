//! A row for each tile, with its stages laid over the op's time, so that a pipeline shows as a staircase.

use hexprof_analyzer::tiling::{OpTiling, Stage, TileCost};
use hexprof_model::figures::{count, counted, or_unknown, percent};
use hexprof_model::{Cycles, EventKind, Op};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use super::sentences;
use crate::theme::{self, BLUE, FAINT, HEADING};
use crate::widgets::Scroll;
use crate::worker::{Inspection, StageTime};

const NUMBER_WIDTH: usize = 10;
/// This many tiles decide which columns and which stages are named.
const SAMPLED_TILES: usize = 64;
/// There is a column of figures for each so many of the terminal's columns.
const WIDTH_PER_FIGURE: usize = 35;
const MIN_FIGURES: usize = 2;

/// A column of cycles.
struct TileFigure {
    title: &'static str,
    cycles: fn(&TileCost) -> Option<Cycles>,
}

/// Those first that a narrow terminal keeps.
const FIGURES: [TileFigure; 5] = [
    TileFigure { title: "compute", cycles: |tile| Some(tile.compute_cycles) },
    TileFigure { title: "gap", cycles: |tile| tile.gap_cycles },
    TileFigure { title: "prepare", cycles: |tile| tile.prepare_cycles },
    TileFigure { title: "output", cycles: |tile| tile.output_cycles },
    TileFigure { title: "fetch", cycles: |tile| tile.fetch_cycles },
];

/// How a stage is drawn, and what the legend calls it.
struct Look {
    symbol: &'static str,
    name: &'static str,
    style: Style,
}

fn look(stage: Stage, on_hmx: bool) -> Look {
    let solid = |kind| theme::on(theme::of_event(kind));
    let line = |kind| Style::from(theme::of_event(kind));
    match stage {
        Stage::Resident => Look { symbol: "r", name: "resident", style: theme::on(BLUE) },
        Stage::Fetch => Look { symbol: "═", name: "fetch", style: line(EventKind::DMA) },
        Stage::Prepare => Look { symbol: "p", name: "prepare", style: solid(EventKind::HVX_A_PREP) },
        Stage::Output => Look { symbol: "o", name: "output", style: solid(EventKind::HVX_O_PROC) },
        Stage::Store => Look { symbol: "━", name: "store", style: line(EventKind::DMA) },
        _ if on_hmx => Look { symbol: "█", name: "HMX", style: line(EventKind::HMX_COMP) },
        _ => Look { symbol: "█", name: "HVX", style: line(EventKind::HVX_COMP) },
    }
}

pub(super) fn draw(
    op: &Op,
    tiling: &OpTiling,
    inspection: &Inspection,
    scroll: &mut Scroll,
    area: Rect,
    buffer: &mut Buffer,
) {
    let width = usize::from(area.width) - 1;
    let on_hmx = tiling.pipeline.as_ref().is_some_and(|pipeline| pipeline.on_hmx);
    let has_any = |figure: &&TileFigure| {
        tiling.tiles.iter().take(SAMPLED_TILES).any(|tile| (figure.cycles)(tile).is_some())
    };
    let figures: Vec<_> =
        FIGURES.iter().filter(has_any).take((width / WIDTH_PER_FIGURE).max(MIN_FIGURES)).collect();
    let lead = |tile: &str, place: &str| format!("{tile:>5} {place:>6} ");
    let columns = width - lead("", "").len() - figures.len() * NUMBER_WIDTH;

    let mut heading = sentences(&summary(op, tiling), width);
    let titles: Vec<_> = figures.iter().map(|figure| format!("{:>NUMBER_WIDTH$}", figure.title)).collect();
    let axis = format!("├{:─>1$}", format!(" {} cycles ┤", count(op.cycles.0)), columns - 1);
    heading.push(Line::from(vec![
        Span::styled(lead("tile", if on_hmx { "block" } else { "thread" }), HEADING),
        Span::styled(axis, FAINT),
        Span::styled(titles.concat(), HEADING),
    ]));
    let rows = [Constraint::Length(heading.len() as u16), Constraint::Fill(1), Constraint::Length(1)];
    let [top, table, legend] = Layout::vertical(rows).areas(area);
    Text::from(heading).render(top, buffer);

    scroll.draw(tiling.tiles.len().min(inspection.stages.len()), table, buffer, |number| {
        let tile = &tiling.tiles[number];
        let place = if on_hmx { tile.block } else { tile.thread.into() };
        let cell = |figure: &&TileFigure| {
            format!(
                "{:>NUMBER_WIDTH$}",
                (figure.cycles)(tile).map_or(String::new(), |cycles| count(cycles.0))
            )
            .into()
        };
        let chart = stages(&inspection.stages[number], op.cycles, columns, on_hmx);
        let lead = Span::from(lead(&number.to_string(), &place.to_string()));
        std::iter::once(lead).chain(chart).chain(figures.iter().map(cell)).collect()
    });
    let entry = |stage| {
        let Look { symbol, name, style } = look(stage, on_hmx);
        [Span::styled(symbol, style), Span::styled(format!(" {name}  "), FAINT)]
    };
    let all = [Stage::Resident, Stage::Fetch, Stage::Prepare, Stage::Compute, Stage::Output, Stage::Store];
    let is_used = |stage: &Stage| {
        inspection.stages.iter().take(SAMPLED_TILES).flatten().any(|step| step.stage == *stage)
    };
    all.into_iter().filter(is_used).flat_map(entry).collect::<Line>().render(legend, buffer);
}

fn stages(stages: &[StageTime], whole: Cycles, columns: usize, on_hmx: bool) -> Vec<Span<'static>> {
    let column = |cycles: Cycles| (cycles.0 as f64 / whole.0.max(1) as f64 * columns as f64).round() as usize;
    let mut cells = vec![Span::from(" "); columns];
    for StageTime { stage, time } in stages {
        let Look { symbol, style, .. } = look(*stage, on_hmx);
        let first = column(time.start).min(columns - 1);
        cells[first..column(time.end).clamp(first + 1, columns)].fill(Span::styled(symbol, style));
    }
    cells
}

fn summary(op: &Op, tiling: &OpTiling) -> String {
    let tiles = format!("{}, inferred from the order of events.", counted(tiling.tiles.len() as u64, "tile"));
    let Some(pipeline) = &tiling.pipeline else { return tiles };
    let [fill, steady, drain] = [pipeline.fill_cycles, pipeline.steady_cycles, pipeline.drain_cycles]
        .map(|cycles| percent(cycles.0 as f64 / op.cycles.0 as f64));
    let engine = if pipeline.on_hmx { "HMX" } else { "HVX" };
    let busy = or_unknown(pipeline.steady_busy, percent);
    format!("{tiles} Fill {fill}, steady state {steady} with {engine} busy for {busy} of it, drain {drain}.")
}
