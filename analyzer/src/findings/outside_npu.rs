//! Wall time in which the NPU does nothing, and the large op on the CPU that may fill it.
//!
//! Printing the profile is left out, since no other run pays for it. A simulated log's host time is made up.

use hexprof_model::GraphNode;
use hexprof_model::figures::{counted, duration, memory};

use super::{Finding, LogFacts, as_one};
use crate::Phase;
use crate::passes::Account;

const LARGE_SHARE: f64 = 0.3;
/// With a large op known to run on the CPU, less is worth naming.
const SHARE_OF_CPU_OP: f64 = 0.03;
const LARGE_BYTES: u64 = 4 << 20;
/// Ops that read all of their inputs, as the scheduler cuts their names. GET_ROWS has a large table too, but
/// reads a few rows of it.
const HEAVY_OPS: [&str; 5] = ["MUL_MAT", "FLASH_ATTN", "CONV_", "IM2COL", "OUT_PROD"];

pub(super) fn check(facts: &LogFacts) -> Vec<Finding> {
    let cpu_op = cpu_op(facts);
    let least_share = if cpu_op.is_some() { SHARE_OF_CPU_OP } else { LARGE_SHARE };
    // The time before a phase's only pass can be anything: loading, or waiting for a prompt.
    let is_timed = |account: &&Account| {
        !facts.is_simulated() && account.phase != Phase::Warmup && account.accounted_passes >= 2
    };
    let timed: Vec<_> = facts
        .passes
        .phases
        .iter()
        .filter(is_timed)
        .filter_map(|account| Some((account, account.outside?)))
        .collect();
    let large = timed.iter().filter(|(_, outside)| outside.usec >= least_share * outside.wall_usec);
    let findings = large.map(|(account, outside)| {
        let basis = match outside.holds_printing {
            _ if facts.passes.timed_on_arrival => {
                " (inferred from when batches reached the recorder, so it holds the printing of the profile)"
            }
            true => " (it may hold the printing of the profile)",
            false => ", beside the printing of the profile",
        };
        let time = format!(
            "{:.0}% of {}, {} of {}, is spent outside the NPU{basis}.",
            100.0 * outside.usec / outside.wall_usec,
            one_pass(account),
            duration(outside.usec.round()),
            duration(outside.wall_usec.round()),
        );
        let code = if cpu_op.is_some() { "cpu-op" } else { "outside-npu" };
        let message = match &cpu_op {
            Some(op) => format!("{} {time} {}", op.seen, op.advice),
            None if facts.passes.splits.iter().all(|split| split.node_count == 0) => format!(
                    "Host time: {time} To name the ops that run on the CPU, run once with GGML_SCHED_DEBUG=2, and give \
                     that log to `hexprof report` after this one."
                ),
            None => format!(
                    "Host time: {time} No large op runs on the CPU, so try a CPU profiler on sampling and on building \
                     the graph. `hexprof passes` lists the small ops."
                ),
        };
        Finding::of_passes(code, facts, account, outside.usec, message)
    });
    let findings = as_one(findings.collect());
    match cpu_op {
        Some(op) if timed.is_empty() => {
            vec![Finding::new("cpu-op", f64::NAN, format!("{} {}", op.seen, op.advice))]
        }
        _ => findings,
    }
}

/// `a decode token`, `an encoder pass`.
pub(super) fn one_pass(account: &Account) -> String {
    match account.phase {
        Phase::Decode if account.tokens == Some(account.passes) => "a decode token".to_owned(),
        Phase::Other => "a pass".to_owned(),
        Phase::Encoder => "an encoder pass".to_owned(),
        phase => format!("a {phase} pass"),
    }
}

/// Sentences on the largest op that the scheduler kept off the NPU.
struct CpuOp {
    seen: String,
    advice: &'static str,
}

fn cpu_op(facts: &LogFacts) -> Option<CpuOp> {
    let bytes = |node: &GraphNode| node.input_bytes.iter().copied().max().unwrap_or(0);
    let splits = facts.passes.splits.iter();
    let nodes = splits.flat_map(|split| split.nodes.iter().map(move |node| (&split.backend, node)));
    let large: Vec<_> = nodes
        .filter(|(_, node)| HEAVY_OPS.iter().any(|op| node.op.starts_with(op)) && bytes(node) >= LARGE_BYTES)
        .collect();
    let &(backend, node) = large.iter().rev().max_by_key(|(_, node)| bytes(node))?;
    let (input, _) = node.inputs.iter().zip(&node.input_bytes).max_by_key(|(_, bytes)| **bytes)?;
    let is_head = node.name == "result_output";
    let others = match large.len() as u64 - 1 {
        0 => String::new(),
        more => format!(" `hexprof passes` lists it and {}.", counted(more, "more large op")),
    };
    Some(CpuOp {
        seen: format!(
            "A large op off the NPU: {} {}{} runs on {backend}, and reads {} of {input}.{others}",
            node.op,
            node.name,
            if is_head { ", the LM head," } else { "" },
            memory(bytes(node)),
        ),
        advice: if is_head {
            "Builds up to August 2026 refuse weights of over 32,768 rows. Try lifting that limit, with the head in a \
             type that the backend takes, such as q4_0 or q8_0."
        } else {
            "Try GGML_HEXAGON_VERBOSE=1, which prints each op that the backend refuses, with its types and dims."
        },
    })
}
