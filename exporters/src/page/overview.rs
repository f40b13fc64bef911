//! The lines with which a summary and a page open.

use hexprof_analyzer::overview::{Overview, SideFacts, Speed, SpeedSource};
use hexprof_model::figures::{count, number};

use crate::diff::words::{change, clipped};

const SPEEDS_SHOWN: usize = 8;
const NAMES_SHOWN: usize = 3;
const NOT_NAMED: &str = "not named in the log";

/// `chip` is left out where the profile's own header follows.
pub(super) fn fields(overview: &Overview, chip: Option<String>) -> Vec<(&'static str, String)> {
    let tests = of_sides(overview, tests, "none in the logs");
    let tests = tests.unwrap_or_else(|| {
        "none in the logs. `hexprof sweep --check` runs them; `--tests LOG` adds them".to_owned()
    });
    let builds = of_sides(overview, build, NOT_NAMED);
    let models = of_sides(overview, |side| listed(&side.models), NOT_NAMED);
    let fields = [
        ("Tests", Some(tests)),
        ("Tokens/s", speeds(&overview.speeds)),
        ("Chip", chip),
        (
            if overview.before.is_some() { "Builds" } else { "Build" },
            builds.or_else(|| Some(NOT_NAMED.to_owned())),
        ),
        ("Model", models),
    ];
    fields.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// `None` if no side has it.
fn of_sides(overview: &Overview, fact: fn(&SideFacts) -> Option<String>, absent: &str) -> Option<String> {
    let after = fact(&overview.after);
    let Some(before) = overview.before.as_ref().map(fact) else { return after };
    if before == after {
        return after.map(|both| format!("{both}, before and after"));
    }
    let [before, after] = [before, after].map(|fact| fact.unwrap_or_else(|| absent.to_owned()));
    Some(format!("before: {before}; after: {after}"))
}

fn tests(side: &SideFacts) -> Option<String> {
    let tests = side.tests.as_ref()?;
    let passed = format!("{} passed", count(tests.passed));
    Some(if tests.failed > 0 {
        format!("{} FAILED, {passed}", count(tests.failed))
    } else {
        passed + ", none failed"
    })
}

fn build(side: &SideFacts) -> Option<String> {
    listed(&side.name.iter().chain(&side.builds).cloned().collect::<Vec<_>>())
}

fn listed(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| clipped(&names[..names.len().min(NAMES_SHOWN)].join(", ")))
}

fn speeds(all: &[Speed]) -> Option<String> {
    let source = match all.first()?.source {
        SpeedSource::Bench => "llama-bench's figures",
        SpeedSource::Program => "the program's own figures",
        _ => "from the host's timestamps",
    };
    let told = |speed: &Speed| {
        let work = clipped(&speed.work);
        let after = number(speed.after);
        match speed.before {
            Some(before) => {
                format!("{work} {} → {after} ({})", number(before), change(speed.after / before - 1.0))
            }
            None => format!("{work} {after}"),
        }
    };
    let told: Vec<String> = all.iter().take(SPEEDS_SHOWN).map(told).collect();
    Some(format!("{}; {source}, with profiling on", told.join(", ")))
}
