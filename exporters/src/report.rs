//! The result of `report`.

use std::str::FromStr;

use hexprof_analyzer::hotspots::{Group, Key, Sort};
use hexprof_analyzer::report::{Device, ReportView};
use hexprof_analyzer::{Finding, Phase};
use hexprof_model::figures::{count, counted, duration, memory, number, or_unknown};
use hexprof_model::text::printable;
use hexprof_model::{Layout, Micros};
use unicode_width::UnicodeWidthStr;

use crate::document::{Column, Document, Table};
use crate::hotspot_figures::{Figure, bounds_note};

const FINDINGS_SHOWN: usize = 4;
const ROLES_SHOWN: usize = 2;
/// The space between two columns of text.
const GAP: usize = 2;

/// What a wide terminal gives up, in this order, until each group takes one line. 0 hides a column.
const SACRIFICES: [(&str, usize); 12] = [
    ("vtcm", 0),
    ("max-usec", 0),
    ("role", 24),
    ("p95-usec", 0),
    ("dims", 46),
    ("dtypes", 18),
    ("headroom", 0),
    ("role", 16),
    ("dims", 34),
    ("dtypes", 8),
    ("tflops", 0),
    ("median-usec", 0),
];

/// A limit on a column's width, as `dims:40`. 0 hides the column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Width {
    column: &'static str,
    columns: usize,
}

/// As upstream's script names them, and then ours.
const COLUMN_NAMES: [&str; 27] = [
    "op",
    "dims",
    "dtypes",
    "count",
    "tot-usec",
    "avg-usec",
    "max-usec",
    "avg-cycles",
    "max-cycles",
    "avg-pmu",
    "max-pmu",
    "share",
    "median-usec",
    "p95-usec",
    "kernel",
    "layout",
    "vtcm",
    "gbps",
    "tflops",
    "roof",
    "headroom",
    "layer",
    "role",
    "session",
    "tensor",
    "phase",
    "types",
];

impl Width {
    /// Whether the view's table has this column.
    pub fn applies_to(&self, view: &ReportView) -> bool {
        columns(view).iter().any(|(name, ..)| *name == self.column)
    }
}

impl std::fmt::Display for Width {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.column, self.columns)
    }
}

impl FromStr for Width {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, columns) = text.rsplit_once(':').ok_or("write it as COLUMN:N, such as dims:50")?;
        let name = name.to_ascii_lowercase().replace('_', "-");
        let column = COLUMN_NAMES.into_iter().find(|known| *known == name);
        let column = column.ok_or_else(|| format!("the columns are {}", COLUMN_NAMES.join(", ")))?;
        let columns = columns.parse().map_err(|_| format!("`{columns}` is not a number of characters"))?;
        Ok(Self { column: if column == "types" { "dtypes" } else { column }, columns })
    }
}

pub fn document(view: &ReportView, widths: &[Width]) -> Document {
    let mut page = header(view);
    page.append(findings(view, FINDINGS_SHOWN)).append(hotspots(view, widths));
    page
}

/// Like [`document`], for a terminal of so many columns. Where leaving out or cutting the lesser columns gives
/// each group one line, it does that, and says so.
pub fn document_within(view: &ReportView, widths: &[Width], room: usize) -> Document {
    let sorted_by = figures(view).find(|figure| figure.sort() == Some(view.order)).map(Figure::name);
    let may_give_up =
        |column: &str| Some(column) != sorted_by && widths.iter().all(|width| width.column != column);
    let mut limits = widths.to_vec();
    let mut sacrifices = SACRIFICES.into_iter().filter(|(column, _)| may_give_up(column));
    while line_width(view, &limits) > room {
        let Some((column, columns)) = sacrifices.next() else { return document(view, widths) };
        limits.push(Width { column, columns });
    }
    let mut page = document(view, &limits);
    if line_width(view, &limits) < line_width(view, widths) {
        page.note("Some columns are cut or left out to fit this terminal. --format markdown has them whole.");
    }
    page
}

/// Of the table, if nothing is folded.
fn line_width(view: &ReportView, widths: &[Width]) -> usize {
    let each = columns(view).into_iter().map(|(name, column, cell)| {
        let limit = limit(widths, name);
        let cells = view.groups.iter().map(|group| printable(&cut(cell(group), limit)).width());
        let widest = cells.max().filter(|widest| *widest > 0);
        widest.map_or(0, |widest| widest.max(column.title.width()) + GAP)
    });
    each.sum::<usize>().saturating_sub(GAP)
}

fn limit(widths: &[Width], column: &str) -> Option<usize> {
    widths.iter().rfind(|width| width.column == column).map(|width| width.columns)
}

/// The chip, the sessions and the totals.
pub fn header(view: &ReportView) -> Document {
    let totals = view.totals;
    let mut counts = vec![counted(totals.ops, "op")];
    counts.extend(
        [(totals.batches, "batch"), (totals.events, "event")]
            .into_iter()
            .filter(|part| part.0 > 0)
            .map(|(n, noun)| counted(n, noun)),
    );
    counts.extend((view.runs > 1).then(|| counted(view.runs as u64, "run")));
    let mode = match view.mode {
        Some(1) => "mode 1 (times)",
        Some(2) => "mode 2 (PMU counters)",
        Some(_) => "mode 3 (trace events)",
        None => "mode unknown",
    };
    let sessions = match &view.sessions[..] {
        [only] => only.name.clone(),
        all => all
            .iter()
            .map(|session| format!("{} ({})", session.name, time(session.op_usec)))
            .collect::<Vec<_>>()
            .join(", "),
    };
    let phases = view.phases.iter().map(|account| {
        format!(
            "{} {} ({})",
            count(account.passes),
            crate::passes::title(account, &view.phases),
            time(account.total_op_usec)
        )
    });
    let fields = [
        ("Chip", chip(&view.chip)),
        (if view.sessions.len() == 1 { "Session" } else { "Sessions" }, [sessions.as_str(), mode].join("; ")),
        ("Op time", format!("{} µs: {}", count(totals.op_usec.0), counts.join(", "))),
        ("Passes", phases.collect::<Vec<_>>().join(", ")),
    ];
    let mut page = Document::new();
    page.fields(fields.into_iter().filter(|(label, _)| totals.ops > 0 || *label == "Op time"));
    if let Some(tests) = &view.tests {
        page.append(crate::test_verdicts::document(tests));
    }
    page
}

pub(crate) fn chip(chip: &Device) -> String {
    let mut parts = vec![match &chip.name {
        Some(name) if chip.named_by_log => name.clone(),
        Some(name) => format!("{name} (stated)"),
        None => "unknown (state it with --chip for roofs)".to_owned(),
    }];
    if let Some((threads, bytes)) = chip.hvx_threads.zip(chip.vtcm_bytes) {
        let assumed = if chip.hardware_from_log { "" } else { " (assumed)" };
        parts.push(format!("{threads} HVX threads and {} VTCM{assumed}", memory(bytes).replace(".00", "")));
    }
    parts.extend(chip.mhz.map(|mhz| format!("{} MHz", number(mhz))));
    parts.extend(chip.power_mode.clone());
    parts.join(", ")
}

/// The first `most` of them; empty if there are none.
pub fn findings(view: &ReportView, most: usize) -> Document {
    let mut page = Document::new();
    if !view.findings.is_empty() {
        let more = view.findings.len().checked_sub(most).filter(|more| *more > 0);
        page.heading(
            more.map_or("Findings".to_owned(), |more| format!("Findings ({more} more with --format json)")),
        );
        let shown = &view.findings[..most.min(view.findings.len())];
        page.list(shown.iter().map(Finding::text));
        if shown.iter().flat_map(|finding| &finding.stakes).any(|stake| stake.tokens_per_second.is_some()) {
            page.note("What is at stake is inferred. Tokens/s are those of a run without profiling.");
        }
    }
    page
}

pub fn hotspots(view: &ReportView, widths: &[Width]) -> Document {
    let mut page = Document::new();
    if view.groups.is_empty() {
        return page;
    }
    let keys = view.by.iter().map(|key| key.name()).collect::<Vec<_>>().join(", ");
    let shown = view.groups.len();
    let all = view.group_count;
    let extent = if shown < all {
        format!("{shown} of {}", counted(all as u64, "group"))
    } else {
        counted(all as u64, "group")
    };
    let order =
        if view.order == Sort::default() { String::new() } else { format!(", sorted by {}", view.sort) };
    page.heading(format!("Hotspots by {keys}: {extent}{order}")).table(table(view, widths));
    let mut notes = vec!["Median, p95 and max are of one op, in µs.".to_owned()];
    notes.extend(view.chip.roofs.as_ref().map(|roofs| {
        format!(
            "Roof is the share reached of the memory or the compute roof, and headroom what reaching it would \
             save. Both are inferred, from peaks of {} GB/s ({}) and {} TFLOPS ({}).",
            number(roofs.ddr_gbps.value),
            roofs.ddr_gbps.basis,
            number(roofs.hmx_tflops.value),
            roofs.hmx_tflops.basis,
        )
    }));
    notes.extend(bounds_note(&view.groups).map(str::to_owned));
    page.note(notes.join(" "));
    page
}

type Cell<'a> = Box<dyn Fn(&Group) -> String + 'a>;

fn table(view: &ReportView, widths: &[Width]) -> Table {
    let limit = |name: &str| limit(widths, name);
    let columns: Vec<_> = columns(view).into_iter().filter(|(name, ..)| limit(name) != Some(0)).collect();
    let mut table = Table::new(columns.iter().map(|(_, column, _)| column.clone()));
    for group in &view.groups {
        table.row(columns.iter().map(|(name, _, cell)| cut(cell(group), limit(name))));
    }
    table
}

/// The first key leads the row. On a narrow terminal the others move under it.
fn columns(view: &ReportView) -> Vec<(&'static str, Column, Cell<'_>)> {
    let mut columns: Vec<_> = view.by.iter().flat_map(|key| key_columns(*key)).collect();
    // A shape says little of where in the model it is.
    if view.by.contains(&Key::Shape) {
        if !view.by.contains(&Key::Phase) {
            columns.insert(1, ("phase", Column::words("phase"), Box::new(phases)));
        }
        if !view.by.contains(&Key::Role) && !view.by.contains(&Key::Tensor) {
            columns.insert(1, ("role", Column::code("role"), Box::new(roles)));
        }
    }
    for (name, column, _) in columns.iter_mut().skip(1) {
        let is_bare_number = *name == "layer";
        *column =
            if is_bare_number { column.clone().foldable_with_title() } else { column.clone().foldable() };
    }
    let unless_crowded = |column: Column| column.foldable_with_title().kept_if_room();
    for figure in figures(view) {
        let column = Column::number(figure.title());
        let column = match figure {
            Figure::Gbps | Figure::Tflops | Figure::Roof => unless_crowded(column),
            Figure::Headroom | Figure::Vtcm => column.foldable_with_title(),
            _ => column,
        };
        columns.push((figure.name(), column, Box::new(move |group| cell(figure, group))));
    }
    let mut add = |name, column, cell: fn(&Group) -> String| columns.push((name, column, Box::new(cell)));
    if let Some(name) = &view.pmu_name {
        add("avg-pmu", unless_crowded(Column::number(format!("mean {name}"))), |group| {
            or_unknown(group.mean_pmu, number)
        });
        add("max-pmu", unless_crowded(Column::number(format!("max {name}"))), |group| {
            or_unknown(group.max_pmu, |max| count(max.into()))
        });
    }
    columns
}

/// `prefill, decode`. Warm-up is named only if it is all, and an unknown phase not at all.
pub fn phases(group: &Group) -> String {
    let is_told =
        |phase: &&Phase| **phase != Phase::Other && (**phase != Phase::Warmup || group.phases.len() == 1);
    group.phases.iter().filter(is_told).map(|phase| phase.name()).collect::<Vec<_>>().join(", ")
}

/// `attn_q, attn_output, ...`.
pub fn roles(group: &Group) -> String {
    let shown = group.roles.iter().take(ROLES_SHOWN).map(String::as_str);
    shown.chain((group.roles.len() > ROLES_SHOWN).then_some("...")).collect::<Vec<_>>().join(", ")
}

/// Those that are always there, and the one that sets the order.
fn figures(view: &ReportView) -> impl Iterator<Item = Figure> {
    let sorted_by = [Figure::Mean, Figure::MeanCycles, Figure::MaxCycles].into_iter();
    let times = [Figure::Share, Figure::Count, Figure::Total, Figure::Median, Figure::P95, Figure::Max];
    let rates = [Figure::Gbps, Figure::Tflops, Figure::Roof, Figure::Headroom, Figure::Vtcm];
    let all =
        times.into_iter().chain(sorted_by.filter(|figure| figure.sort() == Some(view.order))).chain(rates);
    all.filter(|figure| view.chip.roofs.is_some() || !figure.needs_roofs())
}

/// One op's times are bare microseconds, as in the log.
fn cell(figure: Figure, group: &Group) -> String {
    match figure.value(group).filter(|_| figure.is_time_of_one_op()) {
        Some(usec) if usec.fract() == 0.0 => count(usec as u64),
        Some(usec) => number(usec),
        None => figure.text(group),
    }
}

fn key_columns(key: Key) -> Vec<(&'static str, Column, Cell<'static>)> {
    fn text(
        name: &'static str,
        column: Column,
        field: fn(&Group) -> Option<String>,
    ) -> (&'static str, Column, Cell<'static>) {
        (name, column, Box::new(move |group| field(group).unwrap_or_default()))
    }
    let none = |name, column, field: fn(&Group) -> Option<String>| -> (&'static str, Column, Cell<'static>) {
        (
            name,
            column,
            Box::new(move |group| {
                field(group).filter(|text| !text.is_empty()).unwrap_or_else(|| "(none)".into())
            }),
        )
    };
    match key {
        Key::Shape => vec![
            text("dims", Column::code("dims"), |group| group.identity.dims.clone()),
            text("dtypes", Column::code("types"), |group| group.identity.types.clone()),
            text("layout", Column::words("layout"), |group| {
                group
                    .identity
                    .layout
                    .filter(|layout| *layout != Layout::Contiguous)
                    .as_ref()
                    .map(Layout::to_string)
            }),
        ],
        Key::Kernel => vec![text("kernel", Column::code("kernel"), |group| group.identity.kernel.clone())],
        Key::Layer => {
            vec![none("layer", Column::words("layer"), |group| Some(group.identity.layer?.to_string()))]
        }
        Key::Role => vec![none("role", Column::code("role"), |group| group.identity.role.clone())],
        Key::Session => {
            vec![none("session", Column::code("session"), |group| group.identity.session.clone())]
        }
        Key::Tensor => vec![none("tensor", Column::code("tensor"), |group| group.identity.tensor.clone())],
        Key::Phase => {
            vec![none("phase", Column::words("phase"), |group| Some(group.identity.phase?.to_string()))]
        }
        _ => vec![none("op", Column::code("op"), |group| group.identity.op.clone())],
    }
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}

fn cut(mut text: String, limit: Option<usize>) -> String {
    const ELLIPSIS: &str = "...";
    if let Some(limit) = limit.filter(|limit| text.width() > *limit) {
        while text.width() + ELLIPSIS.len() > limit && text.pop().is_some() {}
        text.push_str(&ELLIPSIS[..limit.min(ELLIPSIS.len())]);
    }
    text
}
