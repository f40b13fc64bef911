//! The result of `passes`.

use hexprof_analyzer::Phase;
use hexprof_analyzer::passes::{Account, Outlier, Pass, PassesView, Projection};
use hexprof_model::figures::{count, counted, duration, memory, number, or_unknown, percent};
use hexprof_model::{GraphNode, GraphSplit, Micros};

use crate::document::{Column, Document, Table};

const CPU_NODES_SHOWN: usize = 12;
/// With more columns than this, times get no percentage beside them.
const MAX_PHASES_WITH_SHARES: usize = 4;
/// In a list that leaves passes out, one in so many rows is from the end of the log.
const LAST_PASSES_PARTS: usize = 3;

/// A graph's input of at least this many bytes is shown with its size.
const LARGE_INPUT_BYTES: u64 = 1 << 20;

/// Makes one row's cell for a phase.
type PhaseCell<'a> = &'a dyn Fn(&Account) -> String;

/// The result of `passes`. It lists at most `max_passes` passes: the first and the last ones.
pub fn document(view: &PassesView, max_passes: usize) -> Document {
    let mut page = account(view);
    page.append(assumed(view));
    if !view.outliers.is_empty() {
        page.heading("Outliers").list(view.outliers.iter().map(outlier));
    }
    if let Some(clock) = view.clock {
        let first = number(clock.first_mhz);
        let last = number(clock.last_mhz);
        page.heading("Clock").paragraph(if clock.falling {
            format!("Falling: {first} MHz in the first passes, {last} MHz in the last.")
        } else {
            format!("Not falling: {first} MHz in the first passes, {last} MHz in the last.")
        });
    }
    if view.sessions.len() > 1 {
        page.heading("Sessions").table(sessions(view));
        page.note("Load is op time against the busiest session's. Without trace events, a group's waits are hidden in its ops.");
    }
    if !view.passes.is_empty() {
        page.heading("Passes").table(passes(&view.passes, max_passes));
    }
    page.append(splits(view));
    page
}

/// Where the mean pass of each phase goes; empty if there are no passes.
pub fn account(view: &PassesView) -> Document {
    let mut page = Document::new();
    if view.phases.is_empty() {
        return page;
    }
    let mut table = Table::new(
        [Column::words("")]
            .into_iter()
            .chain(view.phases.iter().map(|a| Column::number(title(a, &view.phases)))),
    );
    let part = |usec: Option<f64>, account: &Account| match usec
        .zip(usec.and_then(|usec| account.percent_of_wall(usec)))
    {
        Some((usec, percent)) if view.phases.len() <= MAX_PHASES_WITH_SHARES => {
            format!("{} {percent:>3.0}%", duration(usec))
        }
        _ => or_unknown(usec, duration),
    };
    let speed = |value: Option<f64>, account: &Account| match account.phase {
        Phase::Prefill | Phase::Decode => or_unknown(value, number),
        _ => String::new(),
    };
    let rows: [(&str, PhaseCell); 10] = [
        ("passes", &|a| count(a.passes)),
        ("tokens", &|a| or_unknown(a.tokens, count)),
        ("wall time a pass", &|a| part(a.wall_usec, a)),
        ("  ops", &|a| part(Some(a.op_usec), a)),
        ("  batch overhead", &|a| part(a.overhead_usec, a)),
        ("  printing profile", &|a| part(a.printing_usec, a)),
        ("  other, off NPU", &|a| part(a.other_usec, a)),
        ("tokens/s", &|a| speed(a.tokens_per_second, a)),
        ("  without printing", &|a| speed(a.unprofiled_tokens_per_second, a)),
        ("program's tokens/s", &|a| speed(a.program_tokens_per_second, a)),
    ];
    for (label, cell) in rows {
        table.row([label.to_owned()].into_iter().chain(view.phases.iter().map(cell)));
    }
    page.heading("Where a pass's time goes").table(table).note(account_note(view));
    page
}

/// Its phase, with its model where `all` has several in that phase or models take turns.
pub(crate) fn title(account: &Account, all: &[Account]) -> String {
    let is_language = |account: &Account| account.phase != Phase::Encoder;
    let is_rival =
        |other: &Account| other.model != account.model && is_language(other) == is_language(account);
    if all.iter().any(is_rival) {
        format!("{} of model {}", account.phase, account.model)
    } else {
        account.phase.name().to_owned()
    }
}

/// Each phase as it is, and as it would be; empty without assumptions.
fn assumed(view: &PassesView) -> Document {
    let mut page = Document::new();
    let numbers = ["saved a pass", "wall time", "tokens/s", "without profiling"].map(Column::number);
    let mut table = Table::new([Column::words("phase")].into_iter().chain(numbers));
    let change = |now: Option<f64>, then: Option<f64>, spell: fn(f64) -> String| {
        or_unknown(now.zip(then), |(now, then)| format!("{} -> {}", spell(now), spell(then)))
    };
    for account in &view.phases {
        let is_own = |assumed: &&Projection| assumed.phase == account.phase && assumed.model == account.model;
        let Some(assumed) = view.assumed.iter().find(is_own) else { continue };
        let speed = |now, then| match account.phase {
            Phase::Prefill | Phase::Decode => change(now, then, number),
            _ => String::new(),
        };
        table.row([
            title(account, &view.phases),
            duration(assumed.saved_usec.round()),
            change(account.wall_usec, assumed.wall_usec, duration),
            speed(account.tokens_per_second, assumed.tokens_per_second),
            speed(account.unprofiled_tokens_per_second, assumed.unprofiled_tokens_per_second),
        ]);
    }
    if !view.assumed.is_empty() {
        page.heading("As assumed").table(table).note(
            "Inferred: the other ops, batch overhead and host time stay as measured. The last column is tokens/s \
             without the time of printing the profile.",
        );
    }
    page
}

fn account_note(view: &PassesView) -> String {
    let mut notes = vec!["Phases are inferred from tensor names, dims and the program's messages."];
    notes.push(if view.phases.iter().all(|account| account.wall_usec.is_none()) {
        "Wall time is unknown without host timestamps on two passes in a row: `hexprof record` adds them on \
         a device. An emulated run has no wall time."
    } else {
        "A pass's wall time runs from the end of the pass before it, so it holds whatever the program did between them."
    });
    notes.extend(
        view.timed_on_arrival
            .then_some("Host times are when batches reached the recorder, so printing is part of other."),
    );
    notes.extend(view.may_discard_tokens().then_some(
        "Tokens/s is unknown where models take turns or a decode pass has several tokens: the log does not say \
         which tokens were accepted.",
    ));
    notes.extend(view.phases.iter().any(Account::parts_overlap).then_some(if view.sessions.len() > 1 {
        "Where the parts exceed the wall time, NPUs overlap: one starts the next pass while another ends this one."
    } else {
        "Where the parts exceed the wall time, passes overlap: one ran before the host had read the last one's answer."
    }));
    let has_warmup = view.phases.iter().any(|account| account.phase == Phase::Warmup);
    notes.extend(
        (!view.bench.is_empty() && !has_warmup).then_some(
            "llama-bench marks its warm-up only with --progress, so it may be among these passes.",
        ),
    );
    notes.join(" ")
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}

fn outlier(outlier: &Outlier) -> String {
    let start = format!("Pass {} ({})", outlier.pass, outlier.phase);
    if outlier.outside_npu {
        let wall = or_unknown(outlier.wall_usec, time);
        let usual = or_unknown(outlier.usual_wall_usec, duration);
        return format!(
            "{start} took {wall} against a usual {usual}. Its ops were no slower: the time went outside the NPU."
        );
    }
    let ops = outlier.ops.iter().map(|ops| {
        format!(
            "{} {} (+{}; slowest {}, line {})",
            ops.op,
            ops.dims,
            time(ops.extra_usec),
            ops.tensor,
            ops.line
        )
    });
    let cause = if outlier.ops.is_empty() {
        "No one op stands out".to_owned()
    } else {
        format!("Slower: {}", ops.collect::<Vec<_>>().join(", "))
    };
    format!(
        "{start} has {} of ops against a usual {}. {cause}.",
        time(outlier.op_usec),
        duration(outlier.usual_op_usec)
    )
}

fn sessions(view: &PassesView) -> Table {
    let numbers = ["NPU", "op time", "load", "fence waits", "all-reduce"].map(Column::number);
    let mut table = Table::new([Column::code("session")].into_iter().chain(numbers));
    for session in &view.sessions {
        table.row([
            session.name.clone(),
            or_unknown(session.npu, |npu| npu.to_string()),
            time(session.op_usec),
            or_unknown(session.load, percent),
            or_unknown(session.fence_wait_usec, duration),
            Some(session.all_reduce_usec).filter(|usec| usec.0 > 0).map_or(String::new(), time),
        ]);
    }
    table
}

fn passes(passes: &[Pass], most: usize) -> Table {
    let numbers = ["tokens", "ops", "op time", "overhead", "printing", "wall", "MHz"].map(Column::number);
    let leading = [Column::number("pass"), Column::words("phase")];
    let mut table = Table::new(leading.into_iter().chain(numbers));
    let has_models = passes.iter().any(|pass| pass.model > 0 && pass.phase != Phase::Encoder)
        && passes.iter().any(|pass| pass.model == 0 && pass.phase != Phase::Encoder);
    let left_out = most - most / LAST_PASSES_PARTS..passes.len().saturating_sub(most / LAST_PASSES_PARTS);
    for (position, pass) in passes.iter().enumerate() {
        if !left_out.contains(&position) {
            table.row([
                pass.index.to_string(),
                if has_models {
                    format!("{} of model {}", pass.phase, pass.model)
                } else {
                    pass.phase.to_string()
                },
                or_unknown(pass.tokens, |tokens| count(tokens.into())),
                count(pass.ops),
                time(pass.op_usec),
                or_unknown(pass.overhead_usec, time),
                or_unknown(pass.printing_usec, time),
                or_unknown(pass.wall_usec, time),
                or_unknown(pass.mhz, number),
            ]);
        } else if position == left_out.start {
            table.row(["...".to_owned(), format!("{} more", count(left_out.len() as u64))]);
        }
    }
    table
}

fn splits(view: &PassesView) -> Document {
    let mut page = Document::new();
    if view.splits.is_empty() {
        if let Some(splits) = &view.split_count {
            page.heading("Graph splits").paragraph(format!(
                "The scheduler counted {splits}. To list them and the CPU's nodes, run once with GGML_SCHED_DEBUG=2, and \
                 give that log after this one."
            ));
        }
        return page;
    }
    let mut table = Table::new([
        Column::number("split"),
        Column::code("backend"),
        Column::number("inputs"),
        Column::number("nodes"),
        Column::code("nodes off the NPU"),
    ]);
    for (index, split) in view.splits.iter().enumerate() {
        let nodes = or_unknown(Some(split.node_count).filter(|nodes| *nodes > 0), count);
        table.row([index.to_string(), split.backend.clone(), count(split.inputs), nodes, nodes_of(split)]);
    }
    page.heading("Graph splits")
        .table(table)
        .note("Of the last graph that the scheduler planned. The log has no times for nodes off the NPU.");
    page
}

/// The large ones have their sizes.
fn inputs_of(node: &GraphNode) -> String {
    let input = |(name, &bytes): (&String, &u64)| {
        if bytes >= LARGE_INPUT_BYTES { format!("{name} of {}", memory(bytes)) } else { name.clone() }
    };
    node.inputs.iter().zip(&node.input_bytes).map(input).collect::<Vec<_>>().join(", ")
}

fn nodes_of(split: &GraphSplit) -> String {
    let shown = split
        .nodes
        .iter()
        .take(CPU_NODES_SHOWN)
        .map(|node| format!("{} {} ({})", node.op, node.name, inputs_of(node)));
    let more = split.nodes.len().checked_sub(CPU_NODES_SHOWN).filter(|more| *more > 0);
    shown
        .chain(more.map(|more| format!("and {}", counted(more as u64, "more node"))))
        .collect::<Vec<_>>()
        .join("; ")
}
