//! Comparisons, sweeps and budget checks.

mod check;
mod headline;
mod moved;
mod rules;
mod sweep;
mod table;
pub(crate) mod words;

use hexprof_analyzer::Phase;
use hexprof_analyzer::diff::{Diff, Per, Row, Section, Side, Verdict};
use hexprof_model::figures::{PERCENT, counted, duration, number, or_unknown, percent};

pub use self::check::check;
pub(crate) use self::headline::headline;
pub use self::rules::rules;
pub use self::sweep::sweep;
use self::table::SECTIONS_SHOWN;
use crate::document::{Document, Table};

/// The longest comment that GitHub accepts. GitHub counts characters, so counting bytes is on the safe side.
pub const COMMENT_LIMIT: usize = 65_536;
/// The most rows that a comment tries to fold away. It takes fewer until it fits.
const MAX_COMMENT_ROWS: usize = 512;
/// Each further try has this share of the rows.
const SHRINK_FACTOR: f64 = 0.75;

/// The verdict, and for each main kind of pass up to `top` rows that changed; with `all`, any rows.
pub fn document(diff: &Diff, top: usize, all: bool) -> Document {
    let mut page = Document::new();
    page.paragraph(headline(diff));
    if diff.refused.is_some() && !all {
        page.note(
            "Lost or failed work looks like speed, so the times are not shown. `diff --all` shows them.",
        );
        return page;
    }
    let sections = diff.main_sections(if all { top.max(SECTIONS_SHOWN) } else { SECTIONS_SHOWN });
    let mut shown: Vec<&Row> = Vec::new();
    for &index in &sections {
        let rows = diff.main_rows(index, top, all);
        page.append(section(diff, index, &rows));
        shown.extend(rows);
    }
    if sections.len() < diff.sections.len() {
        page.note(format!(
            "{} more kinds of pass are in --format json.",
            diff.sections.len() - sections.len()
        ));
    }
    if let Some(code) = &diff.code {
        page.append(crate::code::change_document(
            code,
            if all { top } else { top.min(crate::code::MOVES_SHOWN) },
        ));
    }
    page.append(explanation(diff, &shown));
    page
}

/// What moved inside the rows that are `shown`, and the method.
pub(crate) fn explanation(diff: &Diff, shown: &[&Row]) -> Document {
    let mut page = Document::new();
    if let Some(moved) = moved::document(shown) {
        page.details("What moved, in one execution", moved);
    }
    page.details("How this was judged", method(diff, shown));
    page
}

/// The main kinds of pass, each with up to `top` rows that changed and no others.
pub(crate) fn changes(diff: &Diff, top: usize) -> Vec<SectionRows<'_>> {
    let listing = |section| SectionRows { section, rows: diff.changed_rows(section, top) };
    diff.main_sections(SECTIONS_SHOWN).into_iter().map(listing).collect()
}

/// Like [`document`], with the other rows folded under it, in at most `room` bytes of Markdown.
pub fn comment(diff: &Diff, top: usize, all: bool, room: usize) -> Document {
    let with_rows = |most: usize| {
        let mut page = document(diff, top.min(most), all);
        let sections = diff.main_sections(most).into_iter();
        let listed: Vec<_> = sections.map(|index| (index, diff.main_rows(index, most, true))).collect();
        let count: usize = listed.iter().map(|(_, rows)| rows.len()).sum();
        let above = diff.main_sections(SECTIONS_SHOWN).into_iter();
        let is_judged = diff.refused.is_none();
        if !all
            && is_judged
            && count > above.map(|index| diff.main_rows(index, top.min(most), false).len()).sum()
        {
            let mut tables = Document::new();
            for (index, rows) in &listed {
                tables.append(section(diff, *index, rows));
            }
            page.details(format!("{count} of {} rows", diff.rows.len()), tables);
        }
        page
    };
    let sizes = std::iter::successors(Some(diff.rows.len().min(MAX_COMMENT_ROWS)), |most| {
        (*most > 0).then_some((*most as f64 * SHRINK_FACTOR) as usize)
    });
    sizes.map(with_rows).find(|page| page.to_markdown().len() <= room).unwrap_or_else(|| {
        let mut page = Document::new();
        page.paragraph(headline(diff));
        page
    })
}

fn section(diff: &Diff, section: usize, rows: &[&Row]) -> Document {
    SectionRows { section, rows: rows.to_vec() }.document(diff)
}

/// One kind of pass, and the rows that are shown of it.
pub(crate) struct SectionRows<'a> {
    /// An index into [`Diff::sections`].
    pub(crate) section: usize,
    pub(crate) rows: Vec<&'a Row>,
}

impl SectionRows<'_> {
    pub(crate) fn title(&self, diff: &Diff) -> String {
        let section = &diff.sections[self.section];
        let has_times = section.figures.before_usec.is_some();
        let whole = if has_times { "Ops" } else { "Nodes" };
        let unit = if has_times { "mean µs" } else { words::node_cycles(diff) };
        let is_named = diff.sections.len() > 1 || section.phase != Phase::Other;
        let name = if is_named { words::capitalised(&section.name) } else { whole.to_owned() };
        format!("{name}: {unit} {}", words::per(section))
    }

    /// Its rows, then the sum of the others, then the total.
    pub(crate) fn table(&self, diff: &Diff) -> Table {
        table::table(diff, self.section, &self.rows)
    }

    /// The wall time and the clock.
    pub(crate) fn facts(&self, diff: &Diff) -> Document {
        let section = &diff.sections[self.section];
        let facts: Vec<_> = [wall(section), clock(section)].into_iter().flatten().collect();
        let mut page = Document::new();
        if !facts.is_empty() {
            page.fields(facts);
        }
        page
    }

    pub(crate) fn document(&self, diff: &Diff) -> Document {
        let mut page = Document::new();
        page.heading(self.title(diff)).table(self.table(diff)).append(self.facts(diff));
        page
    }
}

fn wall(section: &Section) -> Option<(&'static str, String)> {
    let wall = section.wall?;
    let [before, after] = [wall.before_usec, wall.after_usec].map(duration);
    let change = or_unknown(wall.estimate.change, words::change);
    let interval = words::interval(&wall.estimate);
    let interval = if interval.is_empty() { interval } else { format!(" ({interval})") };
    let label = match section.figures.before_usec {
        None => "median accelerator time",
        Some(_) if wall.on_arrival => "mean wall time, inferred from arrival",
        Some(_) => "median wall time",
    };
    Some((label, format!("{before} → {after}, {change}{interval}, {}", wall.estimate.verdict.name())))
}

fn clock(section: &Section) -> Option<(&'static str, String)> {
    let figures = &section.figures;
    let change = figures.clock_change.filter(|_| figures.clock_moved).map(words::change)?;
    Some(("clock", format!("{} → {} MHz, {change}", number(figures.before_mhz?), number(figures.after_mhz?))))
}

fn side(side: &Side, passes: Option<u64>) -> String {
    let runs = counted(side.runs as u64, if side.simulated { "simulated run" } else { "run" });
    let mut told = vec![passes.map_or(runs.clone(), |passes| format!("{runs}, {}", counted(passes, "pass")))];
    let warmup = (side.warmup_passes > 0).then(|| counted(side.warmup_passes, "warm-up pass"));
    let damaged = (side.damaged_passes > 0).then(|| counted(side.damaged_passes, "damaged pass"));
    let outliers = (side.outliers > 0)
        .then(|| format!("{} worth {}", counted(side.outliers, "outlier"), percent(side.outlier_share)));
    let left_out: Vec<_> = warmup.into_iter().chain(damaged).chain(outliers).collect();
    told.extend((!left_out.is_empty()).then(|| format!("left out: {}", left_out.join(", "))));
    told.join("; ")
}

fn method(diff: &Diff, shown: &[&Row]) -> Document {
    let passes =
        |of: fn(&Section) -> u64| diff.sections.iter().map(|own| (own.per != Per::Op).then(|| of(own))).sum();
    let threshold = format!("{}%", words::times(diff.threshold * PERCENT));
    let mut notes = vec![match diff.total.estimate.interval {
        _ if diff.exact && diff.threshold > 0.0 => {
            format!("The emulator gives the same times in every run. A change under {threshold} is not called.")
        }
        _ if diff.exact => {
            "The emulator gives the same times in every run, so a change of any size is called. A device may differ."
                .to_owned()
        }
        Some(_) => format!(
            "Intervals come from the spread between runs. Faster or slower needs a change of {threshold} or more \
             that also stands out among this many rows."
        ),
        None if diff.before.simulated && diff.after.simulated => {
            format!(
                "A change under {threshold} is not called. The executor has no drift, so --threshold 0 is safe."
            )
        }
        None => format!(
            "One run a side cannot show drift, so a change under {threshold} is not called. For intervals, record \
             with --repeat 3 and use --before and --after."
        ),
    }];
    if diff.sections.iter().any(Section::is_by_accelerator) {
        let text = "The verdict is that of the whole graph's accelerator time. The nodes' cycles only explain it: \
                    more threads can raise them and still lower the time.";
        notes.push(text.to_owned());
    }
    if shown.iter().any(|row| words::is_starred(&row.figures)) {
        notes.push("A change marked * is in cycles: whole microseconds are too coarse for it.".to_owned());
    }
    if diff.total.before_usec.is_some() && diff.rows.iter().any(|row| row.verdict() == Verdict::Removed) {
        notes.push("A removed op may now run on the CPU, which only wall time shows.".to_owned());
    }
    let mut page = Document::new();
    page.fields([
        ("before", side(&diff.before, passes(|section| section.before_passes))),
        ("after", side(&diff.after, passes(|section| section.after_passes))),
    ]);
    page.note(notes.join(" "));
    page
}
