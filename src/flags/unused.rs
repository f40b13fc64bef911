//! Flags that have no effect in the way that they were given. None is ignored in silence.
//!
//! They are warned of and not refused, since scripts pass one set of flags to several commands.

use clap::ArgMatches;
use clap::parser::ValueSource;
use hexprof_kernels_under_test::StatedConv;
use hexprof_model::Warning;

use crate::flags::Format;

const CODE: &str = "flag-unused";

/// When a flag does nothing. Flags are named by their ids, which are their fields' names.
#[derive(Clone, Copy)]
enum When {
    Always,
    With(&'static str),
    Without(&'static str),
    WithButNot(&'static str, &'static str),
    InJson,
    /// With `-o -`.
    Piped,
}

/// Some flags of some commands, and when they do nothing.
struct Rule {
    commands: &'static [&'static str],
    /// Their ids.
    flags: &'static [&'static str],
    when: When,
    /// The end of the warning's sentence.
    why: &'static str,
}

const RULES: &[Rule] = &[
    Rule {
        commands: &["report"],
        flags: &["width", "pmu_name"],
        when: When::With("timeline"),
        why: "--timeline has other columns",
    },
    Rule { commands: &["report"], flags: &["width"], when: When::InJson, why: "JSON has no columns" },
    Rule {
        commands: &["report"],
        flags: &["pmu_name"],
        when: When::Without("pmu_index"),
        why: "it names the columns that --pmu-index adds",
    },
    Rule {
        commands: &["passes", "phases", "tiling", "pmu", "replay", "calibrate"],
        flags: &["top"],
        when: When::InJson,
        why: "JSON has every row",
    },
    Rule {
        commands: &["phases", "tiling"],
        flags: &["details"],
        when: When::InJson,
        why: "JSON has the details of every row",
    },
    Rule { commands: &["tiling"], flags: &["tiles"], when: When::InJson, why: "JSON has every tile" },
    Rule {
        commands: &["pmu"],
        flags: &["events", "by", "top", "filter", "head", "tail", "device", "phase", "pass", "from", "to"],
        when: When::With("list"),
        why: "--list reads no log",
    },
    Rule {
        commands: &["code", "flame", "diff", "check", "trend", "export", "query", "repro"],
        flags: &["chip"],
        when: When::Always,
        why: "this result needs nothing of the chip",
    },
    Rule {
        commands: &["passes"],
        flags: &["chip"],
        when: When::Without("assume"),
        why: "it is for --assume OP=roof",
    },
    Rule {
        commands: &["sim"],
        flags: &["seed"],
        when: When::With("timing_only"),
        why: "--timing-only makes no inputs",
    },
    Rule {
        commands: &["sim"],
        flags: &["mode", "pmu", "repeat"],
        when: When::Without("output"),
        why: "it is for the log that -o writes",
    },
    Rule {
        commands: &["sim", "repro", "trend"],
        flags: &["format"],
        when: When::Piped,
        why: "`-o -` takes the place of the results",
    },
    Rule {
        commands: &["tune"],
        flags: &["header"],
        when: When::WithButNot("log", "target"),
        why: "a log names its ops, and has no op numbers",
    },
    Rule {
        commands: &["replay"],
        flags: &["header"],
        when: When::Without("target"),
        why: "it numbers the cases for --target emulator",
    },
    Rule {
        commands: &["replay"],
        flags: &["planner"],
        when: When::With("target"),
        why: "your build has its own planner",
    },
    Rule {
        commands: &["replay", "tune"],
        flags: &[
            "hazards",
            "no_hazards",
            "ignore_hazards_in",
            "env",
            "devices",
            "debug",
            "target_dir",
            "exact",
        ],
        when: When::Without("target"),
        why: "it is for --target",
    },
    Rule {
        commands: &["record", "sweep"],
        flags: &["format", "quiet", "force"],
        when: When::With("dry_run"),
        why: "--dry-run only prints the commands",
    },
    Rule {
        commands: &["record", "sweep", "tui"],
        flags: &["home_dir"],
        when: When::Without("target"),
        why: "it is for an ubuntu:adb target",
    },
    Rule {
        commands: &["record", "sweep", "tui"],
        flags: &["ignore_hazards_in"],
        when: When::With("no_hazards"),
        why: "--no-hazards looks for none",
    },
];

/// The warning for one flag, such as `--width`.
pub(crate) fn warning(flag: &str, why: &str) -> Warning {
    Warning::new(CODE, format!("{flag} has no effect: {why}."))
}

/// For a command whose ops turned out to hold no convolution.
pub(crate) fn of_convolutions(stated: StatedConv) -> Option<Warning> {
    let flags = [("--stride", stated.stride), ("--pad", stated.pad), ("--dilation", stated.dilation)];
    let (flag, _) = flags.into_iter().find(|(_, value)| value.is_some())?;
    Some(warning(flag, "there is no convolution among these ops"))
}

/// A warning for each flag that [`RULES`] show to have no effect.
pub(crate) fn of_command_line(cli: &clap::Command, matches: &ArgMatches) -> Vec<Warning> {
    let Some((name, given)) = matches.subcommand() else { return Vec::new() };
    let Some(command) = cli.find_subcommand(name) else { return Vec::new() };
    let is_given = |id: &str| {
        command.get_arguments().any(|flag| flag.get_id() == id)
            && given.value_source(id) == Some(ValueSource::CommandLine)
    };
    let holds = |when: When| match when {
        When::Always => true,
        When::With(id) => is_given(id),
        When::Without(id) => !is_given(id),
        When::WithButNot(id, other) => is_given(id) && !is_given(other),
        When::InJson => given.get_one::<Format>("format") == Some(&Format::Json),
        When::Piped => given.get_raw("output").is_some_and(|mut values| values.any(|value| value == "-")),
    };
    let rules = || RULES.iter().filter(|rule| rule.commands.contains(&name) && holds(rule.when));
    let flags = command.get_arguments().filter(|flag| is_given(flag.get_id().as_str()));
    let unused = flags.filter_map(|flag| {
        let rule = rules().find(|rule| rule.flags.contains(&flag.get_id().as_str()))?;
        Some(warning(&format!("--{}", flag.get_long()?), rule.why))
    });
    unused.collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::{RULES, When};

    #[test]
    fn every_rule_names_flags_that_its_commands_have() {
        let cli = crate::Cli::command();
        for rule in RULES {
            let condition = match rule.when {
                When::With(id) | When::Without(id) | When::WithButNot(id, _) => Some(id),
                When::InJson => Some("format"),
                When::Piped => Some("output"),
                When::Always => None,
            };
            for name in rule.commands {
                let command = cli.find_subcommand(name).unwrap();
                for id in rule.flags.iter().copied().chain(condition) {
                    assert!(command.get_arguments().any(|flag| flag.get_id() == id), "{name} has no {id}");
                }
            }
        }
    }
}
