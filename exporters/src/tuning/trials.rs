//! The tilings that `tune --target` tried on the real kernel.

use hexprof_model::figures::{count, duration, or_unknown, percent};
use hexprof_tuner::trial::{TrialOutcome, TrialRow, TriedOp};

use crate::document::{Column, Document, Table};

/// The tilings that were tried on the real kernel, with their times. `target` is as `--target` spells it.
pub fn trials_document(trials: &[TriedOp], target: &str, is_emulated: bool) -> Document {
    let mut page = Document::new();
    for trial in trials {
        page.heading(format!("On {target}: {} {}", trial.op, trial.dims));
        page.paragraph(headline(trial)).table(table(trial));
        if !trial.without_knob.is_empty() && !trial.rows[0].knobs.is_empty() {
            let names = trial.without_knob.join(", ");
            page.note(format!("The build has no knob for {names}, so its planner chose those."));
        }
    }
    page.note(if is_emulated {
        "Time is your own code's on the emulator, and is simulated too. Measure the winner on a device."
    } else {
        "Time is measured on the device, in one run of each tiling. Confirm the winner with `hexprof sweep`."
    });
    page
}

fn values(row: &TrialRow) -> String {
    row.knobs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn headline(trial: &TriedOp) -> String {
    let default = &trial.rows[0];
    match trial.winner.map(|index| &trial.rows[index]) {
        Some(row) => format!(
            "{} wins: it takes {} less time than the default, and its result is right.",
            values(row),
            or_unknown(row.change.map(f64::abs), percent)
        ),
        None if default.outcome != TrialOutcome::Right => {
            format!(
                "No tiling can win, because the default gave no right result: {}.",
                words(default.outcome)
            )
        }
        None if default.knobs.is_empty() => format!(
            "The build has no knob for this op, so only its default ran. Add one for any of {}: \
             `hexprof tune --knob-header` shows how.",
            trial.without_knob.join(", ")
        ),
        None if trial.margin > 0.0 => format!(
            "No tiling with a right result beats the default by over {}, which a device may drift.",
            percent(trial.margin)
        ),
        None => "No tiling with a right result beats the default.".to_owned(),
    }
}

fn words(outcome: TrialOutcome) -> &'static str {
    match outcome {
        TrialOutcome::Right => "right",
        TrialOutcome::Wrong => "WRONG",
        TrialOutcome::Hazard => "HAZARD",
        TrialOutcome::Refused => "refused by the backend",
        TrialOutcome::KnobIgnored => "a knob was not used",
        _ => "CRASHED",
    }
}

fn table(trial: &TriedOp) -> Table {
    let numbers = ["Executor", "Time", "Cycles", "Change"].map(Column::number);
    let mut table =
        Table::new([Column::code("Knobs")].into_iter().chain(numbers).chain([Column::words("Result")]));
    for row in &trial.rows {
        let signed =
            |change: f64| format!("{}{}", if change < 0.0 { '-' } else { '+' }, percent(change.abs()));
        table.row([
            if row.default { format!("{} (default)", values(row)).trim().to_owned() } else { values(row) },
            row.executor_usec.map(duration).unwrap_or_default(),
            row.usec.map(|usec| duration(usec as f64)).unwrap_or_default(),
            row.cycles.map(|cycles| count(cycles as u64)).unwrap_or_default(),
            row.change.map(signed).unwrap_or_default(),
            words(row.outcome).to_owned(),
        ]);
    }
    table
}
