//! What the counters mean together. The HMX and bus formulas are those of GrigoryEvko/qwen-mobile.

use serde::Serialize;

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
pub(super) struct Inputs {
    /// In the order of [`Formula::events`].
    pub(super) counts: Vec<f64>,
    pub(super) cycles: f64,
    pub(super) usec: f64,
}

pub(super) struct Formula {
    pub(super) metric: Metric,
    pub(super) events: &'static [u16],
    /// Negative where the counters contradict each other, and not finite where there is nothing to divide by.
    pub(super) compute: fn(&Inputs) -> f64,
}

const fn measured(name: &'static str, title: &'static str, unit: Unit) -> Metric {
    Metric { name, title, unit, assumes: None }
}

const fn inferred(name: &'static str, title: &'static str, unit: Unit, assumes: &'static str) -> Metric {
    Metric { name, title, unit, assumes: Some(assumes) }
}

fn per_cycle(inputs: &Inputs) -> f64 {
    inputs.counts[0] / inputs.cycles
}

fn quotient(inputs: &Inputs) -> f64 {
    inputs.counts[0] / inputs.counts[1]
}

/// The counters stop one after another, so a part can exceed its whole by a little.
fn exceeds(part: f64, whole: f64) -> bool {
    part > whole * 1.01 + 8.0
}

/// From all requests, and then those of 32, 64, 128 and 256 bytes.
fn bus_bytes(inputs: &Inputs) -> f64 {
    let all = inputs.counts[0];
    let lines = &inputs.counts[1..];
    let line_requests: f64 = lines.iter().sum();
    let line_bytes: f64 =
        lines.iter().zip([32.0, 64.0, 128.0, 256.0]).map(|(count, size)| count * size).sum();
    if exceeds(line_requests, all) { -1.0 } else { line_bytes + 8.0 * (all - line_requests).max(0.0) }
}

const SMALL_REQUESTS: &str = "a bus request of no line size moves 8 bytes";

pub(super) static FORMULAS: [Formula; 12] = [
    Formula { metric: measured("hmx_busy", "HMX busy", Unit::Share), events: &[0x200], compute: per_cycle },
    Formula { metric: measured("hvx_busy", "HVX busy", Unit::Share), events: &[0x100], compute: per_cycle },
    Formula { metric: measured("dma_busy", "DMA busy", Unit::Share), events: &[0x240], compute: per_cycle },
    Formula { metric: measured("dma_poll", "DMA polled", Unit::Share), events: &[0x245], compute: per_cycle },
    Formula {
        metric: measured("packets_per_cycle", "Pkt/cycle", Unit::Ratio),
        events: &[0x3],
        compute: per_cycle,
    },
    Formula {
        metric: measured("instructions_per_packet", "Inst/pkt", Unit::Ratio),
        events: &[0x2a, 0x3],
        compute: quotient,
    },
    Formula {
        metric: inferred("hvx_packets", "HVX pkts", Unit::Count, "an HVX packet counts twice, as on v79"),
        events: &[0x111],
        compute: |inputs| inputs.counts[0] / 2.0,
    },
    Formula {
        metric: inferred("hmx_mhz", "HMX MHz", Unit::Mhz, "HMX's clock ticks only while it works"),
        events: &[0x214, 0x200],
        compute: |inputs| inputs.cycles / inputs.usec * quotient(inputs),
    },
    Formula {
        metric: inferred("hmx_flops", "HMX FLOPs", Unit::Count, "a multiply step is 16,384 FLOPs, as on v79"),
        events: &[0x212, 0x20f],
        compute: |inputs| 16384.0 * (inputs.counts[0] + inputs.counts[1]),
    },
    Formula {
        metric: inferred("bytes_read", "Bus read", Unit::Bytes, SMALL_REQUESTS),
        events: &[0x40, 0x41, 0xce, 0x3f, 0xcd],
        compute: bus_bytes,
    },
    Formula {
        metric: inferred("bytes_written", "Bus written", Unit::Bytes, SMALL_REQUESTS),
        events: &[0x42, 0x43, 0xcf, 0x46, 0x55],
        compute: bus_bytes,
    },
    Formula {
        metric: measured("vector_l2_miss_rate", "HVX L2 miss", Unit::Share),
        events: &[0x11a, 0x118],
        compute: |inputs| if exceeds(inputs.counts[0], inputs.counts[1]) { -1.0 } else { quotient(inputs) },
    },
];

/// Shares of the op's cycles in a mode 3 run, in the order of `CounterSums::traced`.
pub(super) const TRACED: [Metric; 3] = [
    measured("traced_hmx_busy", "HMX traced", Unit::Share),
    measured("traced_hvx_busy", "HVX traced", Unit::Share),
    measured("traced_dma_in_flight", "DMA in flight", Unit::Share),
];
