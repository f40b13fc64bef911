//! What the counters mean together. The HMX and bus formulas are those of GrigoryEvko/qwen-mobile.

use hexprof_model::pmu::event;
use serde::Serialize;

/// The sizes of the bus's line requests, in the order in which a formula lists their events.
const LINE_BYTES: [f64; 4] = [32.0, 64.0, 128.0, 256.0];
// The formulas' assumptions, which their metrics also state in words.
const SMALL_REQUEST_BYTES: f64 = 8.0;
const COUNTS_PER_HVX_PACKET: f64 = 2.0;
const FLOPS_PER_MULTIPLY_STEP: f64 = 16384.0;
/// What a formula gives where the counters contradict each other.
const CONTRADICTION: f64 = -1.0;

/// What a metric's number is, which decides how it is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// One count over another, which can be above 1.
    Ratio,
    /// From 0, where 1 is all.
    Share,
    /// A number of events.
    Count,
    /// An amount of data.
    Bytes,
    /// A clock rate.
    Mhz,
}

/// A figure that is worked out from counters or from events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Metric {
    /// Stable, such as `hmx_busy`.
    pub name: &'static str,
    /// Its heading, for people.
    #[serde(skip)]
    pub title: &'static str,
    /// What its number is.
    pub unit: Unit,
    /// What it rests on besides the counters, if it is inferred.
    pub assumes: Option<&'static str>,
    /// It is a share that can be above 1, because it is not documented how its counter adds up over threads.
    #[serde(skip)]
    pub may_exceed_whole: bool,
}

/// A metric's value for one group of ops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// Which metric it is.
    #[serde(flatten)]
    pub metric: Metric,
    /// `None` where an event is unknown, or the counters contradict each other.
    pub value: Option<f64>,
}

/// A formula's inputs, all over the same number of ops.
pub(super) struct FormulaInputs {
    /// In the order of [`Formula::events`].
    pub(super) counts: Vec<f64>,
    pub(super) cycles: f64,
    pub(super) usec: f64,
}

pub(super) struct Formula {
    pub(super) metric: Metric,
    pub(super) events: &'static [u16],
    /// Negative where the counters contradict each other, and not finite where there is nothing to divide by.
    pub(super) compute: fn(&FormulaInputs) -> f64,
}

const fn measured(name: &'static str, title: &'static str, unit: Unit) -> Metric {
    Metric { name, title, unit, assumes: None, may_exceed_whole: false }
}

const fn inferred(name: &'static str, title: &'static str, unit: Unit, assumes: &'static str) -> Metric {
    Metric { assumes: Some(assumes), ..measured(name, title, unit) }
}

const fn share_over_threads(name: &'static str, title: &'static str) -> Metric {
    Metric { may_exceed_whole: true, ..measured(name, title, Unit::Share) }
}

fn per_cycle(inputs: &FormulaInputs) -> f64 {
    inputs.counts[0] / inputs.cycles
}

fn quotient(inputs: &FormulaInputs) -> f64 {
    inputs.counts[0] / inputs.counts[1]
}

/// The counters stop one after another, so a part can exceed its whole by a little.
fn exceeds(part: f64, whole: f64) -> bool {
    const SLACK_FACTOR: f64 = 1.01;
    const SLACK_EVENTS: f64 = 8.0;
    part > whole * SLACK_FACTOR + SLACK_EVENTS
}

/// From all requests, and then those of 32, 64, 128 and 256 bytes.
fn bus_bytes(inputs: &FormulaInputs) -> f64 {
    let all = inputs.counts[0];
    let lines = &inputs.counts[1..];
    let line_requests: f64 = lines.iter().sum();
    let line_bytes: f64 = lines.iter().zip(LINE_BYTES).map(|(count, size)| count * size).sum();
    if exceeds(line_requests, all) {
        CONTRADICTION
    } else {
        line_bytes + SMALL_REQUEST_BYTES * (all - line_requests).max(0.0)
    }
}

const SMALL_REQUESTS: &str = "a bus request of no line size moves 8 bytes";

pub(super) static FORMULAS: [Formula; 12] = [
    Formula {
        metric: measured("hmx_busy", "HMX busy", Unit::Share),
        events: &[event::HMX_ACTIVE],
        compute: per_cycle,
    },
    Formula {
        metric: share_over_threads("hvx_busy", "HVX busy"),
        events: &[event::HVX_ACTIVE],
        compute: per_cycle,
    },
    Formula {
        metric: share_over_threads("dma_busy", "DMA busy"),
        events: &[event::UDMA_ACTIVE_CYCLES],
        compute: per_cycle,
    },
    Formula {
        metric: measured("dma_poll", "DMA polled", Unit::Share),
        events: &[event::UDMA_DMPOLL_CYCLES],
        compute: per_cycle,
    },
    Formula {
        metric: measured("packets_per_cycle", "Pkt/cycle", Unit::Ratio),
        events: &[event::COMMITTED_PKT_ANY],
        compute: per_cycle,
    },
    Formula {
        metric: measured("instructions_per_packet", "Inst/pkt", Unit::Ratio),
        events: &[event::COMMITTED_INSTS, event::COMMITTED_PKT_ANY],
        compute: quotient,
    },
    Formula {
        metric: inferred("hvx_packets", "HVX pkts", Unit::Count, "an HVX packet counts twice, as on v79"),
        events: &[event::HVX_PKT],
        compute: |inputs| inputs.counts[0] / COUNTS_PER_HVX_PACKET,
    },
    Formula {
        metric: inferred("hmx_mhz", "HMX MHz", Unit::Mhz, "HMX's clock ticks only while it works"),
        events: &[event::HMX_CLK, event::HMX_ACTIVE],
        compute: |inputs| inputs.cycles / inputs.usec * quotient(inputs),
    },
    Formula {
        metric: inferred("hmx_flops", "HMX FLOPs", Unit::Count, "a multiply step is 16,384 FLOPs, as on v79"),
        events: &[event::HMXMAC_FLT, event::HMXMAC_FLT_PARTIAL],
        compute: |inputs| FLOPS_PER_MULTIPLY_STEP * (inputs.counts[0] + inputs.counts[1]),
    },
    Formula {
        metric: inferred("bytes_read", "Bus read", Unit::Bytes, SMALL_REQUESTS),
        events: &[
            event::AXI_READ_REQUEST,
            event::AXI_LINE32_READ_REQUEST,
            event::AXI_LINE64_READ_REQUEST,
            event::AXI_LINE128_READ_REQUEST,
            event::AXI_LINE256_READ_REQUEST,
        ],
        compute: bus_bytes,
    },
    Formula {
        metric: inferred("bytes_written", "Bus written", Unit::Bytes, SMALL_REQUESTS),
        events: &[
            event::AXI_WRITE_REQUEST,
            event::AXI_LINE32_WRITE_REQUEST,
            event::AXI_LINE64_WRITE_REQUEST,
            event::AXI_LINE128_WRITE_REQUEST,
            event::AXI_LINE256_WRITE_REQUEST,
        ],
        compute: bus_bytes,
    },
    Formula {
        metric: measured("vector_l2_miss_rate", "HVX L2 miss", Unit::Share),
        events: &[event::HVXLD_L2_MISS, event::HVXLD_L2],
        compute: |inputs| {
            if exceeds(inputs.counts[0], inputs.counts[1]) { CONTRADICTION } else { quotient(inputs) }
        },
    },
];

/// Shares of the op's cycles in a mode 3 run, in the order of `CounterSums::traced`.
pub(super) const TRACED: [Metric; 3] = [
    measured("traced_hmx_busy", "HMX traced", Unit::Share),
    measured("traced_hvx_busy", "HVX traced", Unit::Share),
    measured("traced_dma_in_flight", "DMA in flight", Unit::Share),
];
