//! The results of `tune` and `repro`.

mod heat_map;
mod repro;
mod trials;

use hexprof_model::OpClass;
use hexprof_model::figures::{PERCENT, UNKNOWN, count, counted, duration, memory, number, percent, traffic};
use hexprof_tuner::search::{Candidate, Coverage, TunedOp, Tuning, TuningVerdict};
use hexprof_tuner::trial::UpstreamNames;

use crate::document::{Column, Document, Table};
use crate::simulation::{chip_text, nmse_text};
pub use heat_map::svg;
pub use repro::{ShellCommand, repro_document, repro_page};
pub use trials::trials_document;

/// The result of `tune`. With several ops it has a table of all, and then each op that has a better tiling.
pub fn document(tuning: &Tuning) -> Document {
    let mut page = Document::new();
    page.fields([
        ("Workload", tuning.workload.clone()),
        ("Budget", chip_text(&tuning.chip, tuning.hvx_threads.into(), tuning.vtcm_bytes)),
    ]);
    if let [op] = &tuning.ops[..] {
        page.heading(title(op)).append(details(op));
    } else {
        page.table(overview(&tuning.ops));
        for op in tuning.ops.iter().filter(|op| op.verdict == TuningVerdict::Unknown) {
            page.paragraph(format!("{}. {}", title(op), op.reason));
        }
        page.note("Each op with a better tiling follows in full. To see another so, tune it alone.");
        for op in tuning.ops.iter().filter(|op| op.verdict == TuningVerdict::Better) {
            page.details(title(op), details(op));
        }
    }
    if tuning.ops.iter().any(|op| op.verdict != TuningVerdict::Unknown) {
        page.note(rule(tuning));
    }
    page
}

/// How far to trust a verdict.
fn rule(tuning: &Tuning) -> String {
    let judged: Vec<_> = tuning.ops.iter().filter(|op| op.verdict != TuningVerdict::Unknown).collect();
    let matmuls = judged.iter().filter(|op| OpClass::of(&op.op) == OpClass::Product).count();
    let error = tuning.mul_mat_error.filter(|_| matmuls > 0);
    let known = error.map(|error| {
        format!(
            "In the log that this chip was fitted to, MUL_MAT's times are off by a median {}, so a smaller gain is a \
             tie. On another build they can be off by far more. ",
            percent(error)
        )
    });
    let unknown = (error.is_none() || matmuls < judged.len()).then(|| {
        format!(
            "{} times have not been checked against a device, so a tiling is called better only if it stays \
             so with each unmeasured constant of the chip halved and doubled. ",
            if error.is_some() { "The other" } else { "These" }
        )
    });
    format!(
        "{}{}Measure before you change a planner.",
        known.unwrap_or_default(),
        unknown.unwrap_or_default()
    )
}

fn title(op: &TunedOp) -> String {
    format!("{} {}", op.op, op.dims)
}

fn time(candidate: &Candidate) -> String {
    duration(candidate.usec.0 as f64)
}

fn speed_up(op: &TunedOp) -> f64 {
    op.default.cycles.0 as f64 / op.best.cycles.0 as f64
}

fn overview(ops: &[TunedOp]) -> Table {
    let numbers = ["Runs", "Measured", "Default", "Best", "Speed-up"].map(Column::number);
    let details = ["Dims", "Types", "Best tiling"].map(|title| Column::code(title).foldable());
    let columns = [Column::words("Op")].into_iter().chain(numbers).chain([Column::words("Verdict")]);
    let mut table = Table::new(columns.chain(details));
    for op in ops {
        let verdict = match op.verdict {
            _ if op.check.is_some_and(|check| !check.passed) => "WRONG RESULT",
            TuningVerdict::Better => "better",
            TuningVerdict::Tie => "tie",
            TuningVerdict::Default => "default is best",
            _ => "none",
        };
        let if_judged =
            |text: String| if op.verdict == TuningVerdict::Unknown { UNKNOWN.to_owned() } else { text };
        table.row([
            op.op.clone(),
            count(op.count),
            op.logged_usec.map(duration).unwrap_or_default(),
            time(&op.default),
            if_judged(time(&op.best)),
            if_judged(format!("{}x", number(speed_up(op)))),
            verdict.to_owned(),
            op.dims.clone(),
            op.types.clone(),
            if op.verdict == TuningVerdict::Better { op.best.plan.params.to_string() } else { String::new() },
        ]);
    }
    table
}

fn details(op: &TunedOp) -> Document {
    let mut page = Document::new();
    page.paragraph(match op.verdict {
        TuningVerdict::Better => {
            format!("The best tiling is {} times as fast as the default. {}", number(speed_up(op)), op.reason)
        }
        TuningVerdict::Tie => format!(
            "The best tiling takes {} less time than the default. {}",
            percent(1.0 - 1.0 / speed_up(op)),
            op.reason
        ),
        _ => op.reason.clone(),
    });
    add_facts(&mut page, op);
    if op.verdict == TuningVerdict::Unknown {
        return page;
    }
    page.table(comparison(op));
    page.heading("Fastest tilings").table(tilings(&op.candidates));
    page.heading("Time against VTCM").table(tilings(&op.tradeoff));
    page.append(heat_map::document(&op.heat_map));
    if op.verdict == TuningVerdict::Better {
        page.append(how_to_try(op));
    }
    page
}

fn add_facts(page: &mut Document, op: &TunedOp) {
    let conv = op.conv.map(|conv| format!(", {conv}")).unwrap_or_default();
    let check = op.check.map_or("skipped".to_owned(), |check| {
        let outcome = if check.passed { "the best tiling's result is right" } else { "WRONG RESULT" };
        format!("{outcome}: NMSE {}, limit {}", nmse_text(check.nmse), nmse_text(check.threshold))
    });
    let mut facts = vec![("Op", format!("{}{conv}", op.types))];
    if let Some((usec, error)) = op.logged_usec.zip(op.replay_error) {
        let runs = counted(op.count, "run");
        let measured =
            format!("{runs}, {} each; the executor is off by {:+.0}%", duration(usec), PERCENT * error);
        facts.push(("In the log", measured));
    }
    facts.push(("Default", op.default.plan.params.to_string()));
    if op.verdict != TuningVerdict::Unknown {
        facts.push(("Best", op.best.plan.params.to_string()));
        facts.push(("Check", check));
        facts.push(("Search", coverage(&op.coverage)));
    }
    page.fields(facts);
}

fn coverage(coverage: &Coverage) -> String {
    /// A share is printed in tenths of a per cent.
    const PRINTED_STEPS: f64 = 1e3;
    let paths = coverage.paths.join(", ");
    let run = count(coverage.run);
    if coverage.complete {
        return format!("complete ({paths}): {run} ran, and exact bounds show that no other is faster");
    }
    // Rounded up, since it is a limit.
    let limit = |gap: f64| format!("up to {}", percent((gap * PRINTED_STEPS).ceil() / PRINTED_STEPS));
    let gain = coverage.gap.map_or("an unknown share".to_owned(), limit);
    format!(
        "cut short ({paths}): {run} ran, and another could save {gain} of the time. --exhaustive goes on to the end."
    )
}

fn comparison(op: &TunedOp) -> Table {
    type Row = (&'static str, &'static str, fn(&Candidate) -> Option<String>);
    const ROWS: [Row; 6] = [
        ("Simulated", "time", |it| Some(time(it))),
        ("", "HMX occupancy", |it| it.hmx_occupancy.map(percent)),
        ("Exact", "VTCM", |it| Some(memory(it.plan.vtcm_bytes))),
        ("", "DDR bytes", |it| Some(traffic(it.plan.ddr_bytes))),
        ("", "HMX jobs", |it| it.hmx_occupancy.map(|_| count(it.plan.hmx_jobs))),
        ("", "tile multiplies", |it| it.hmx_occupancy.map(|_| count(it.plan.tile_multiplies))),
    ];
    let columns =
        [Column::words("Kind"), Column::words("Figure"), Column::number("Default"), Column::number("Best")];
    let mut table = Table::new(columns);
    for (kind, label, figure) in ROWS {
        let default = figure(&op.default);
        let best = figure(&op.best);
        if default.is_some() || best.is_some() {
            table.row([
                kind.to_owned(),
                label.to_owned(),
                default.unwrap_or_default(),
                best.unwrap_or_default(),
            ]);
        }
    }
    table
}

fn tilings(candidates: &[Candidate]) -> Table {
    let numbers = ["Time", "VTCM", "DDR"].map(Column::number);
    let mut table = Table::new(numbers.into_iter().chain([Column::code("Tiling"), Column::words("Note")]));
    for it in candidates {
        let notes = [it.default.then_some("default"), (it.tie == Some(true)).then_some("tie")];
        let note = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        table.row([
            time(it),
            memory(it.plan.vtcm_bytes),
            traffic(it.plan.ddr_bytes),
            it.plan.params.to_string(),
            note,
        ]);
    }
    table
}

fn how_to_try(op: &TunedOp) -> Document {
    let path = op.best.plan.params.path;
    let values = op.values.iter().map(|value| {
        let was =
            value.default.filter(|default| *default != value.value).map(|default| format!(", was {default}"));
        let field = op.upstream.and_then(|names| names.field(value.name));
        let field = field.filter(|field| *field != value.name).map(|field| format!("{field}: "));
        format!(
            "  {:<12}// {}{}{}",
            format!("{} = {};", value.name, value.value),
            field.unwrap_or_default(),
            value.meaning,
            was.unwrap_or_default()
        )
    });
    let mut page = Document::new();
    page.heading("Try it on a device");
    page.paragraph(format!(
        "No setting selects a tiling. Make the backend's planner take the {path} path for this shape, with:"
    ));
    page.drawing(values);
    if let Some(UpstreamNames { function, file, version, .. }) = op.upstream {
        page.paragraph(format!(
            "The backend chooses them in {function}, in {file} ({version}). Its own names stand before the colons."
        ));
    }
    page.paragraph(
        "With a knob for each, `hexprof tune --target` tries them for you: see `hexprof tune --knob-header`.",
    );
    if let Some(arguments) = &op.confirm {
        page.paragraph("Then record that build with --profile 3, and confirm that the device ran them:");
        page.drawing(command_lines("hexprof tiling patched.log", arguments));
    }
    page
}

/// Continued with backslashes, so that it fits a terminal. No argument holds a quote.
fn command_lines(command: &str, arguments: &[String]) -> Vec<String> {
    const WIDTH: usize = 78;
    let mut lines = vec![format!("  {command}")];
    for pair in arguments.chunks(2) {
        let quoted =
            |word: &String| if word.contains(' ') { format!(" '{word}'") } else { format!(" {word}") };
        let flag: String = pair.iter().map(quoted).collect();
        let last = lines.len() - 1;
        if lines[last].len() + flag.len() <= WIDTH {
            lines[last].push_str(&flag);
        } else {
            lines[last].push_str(" \\");
            lines.push(format!("   {flag}"));
        }
    }
    lines
}
