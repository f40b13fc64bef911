//! A log of a made-up language model, in the dialect that upstream's scripts of July 2026 read.

use std::io::{self, Write};

use fastrand::Rng;

const MHZ: u64 = 2100;
const LAYERS: u32 = 24;
const HVX_THREADS: u64 = 4;
const PROMPT_TOKENS: u64 = 128;
const PASSES_PER_PROMPT: u64 = 50;
/// Each product's role, K and N.
const PRODUCTS: [(&str, u64, u64); 5] = [
    ("attn_qkv", 1536, 2560),
    ("attn_output", 1536, 1536),
    ("ffn_gate", 1536, 6144),
    ("ffn_up", 1536, 6144),
    ("ffn_down", 6144, 1536),
];

/// When a log is long enough.
#[derive(Clone, Copy)]
pub(crate) enum Size {
    Bytes(u64),
    Ops(u64),
}

pub(crate) struct MadeUpLog<W> {
    out: W,
    mode: u8,
    rng: Rng,
    bytes: u64,
    counter: u64,
    host_usec: u64,
    ops: u64,
    op_usec: u64,
}

impl<W: Write> MadeUpLog<W> {
    /// Writes whole passes until the log has that size.
    pub(crate) fn write(out: W, mode: u8, size: Size) -> io::Result<()> {
        let mut log = Self {
            out,
            mode,
            rng: Rng::with_seed(1),
            bytes: 0,
            counter: 0,
            host_usec: 0,
            ops: 0,
            op_usec: 0,
        };
        for pass in 0.. {
            log.pass(if pass % PASSES_PER_PROMPT == 0 { PROMPT_TOKENS } else { 1 })?;
            let is_full = match size {
                Size::Bytes(bytes) => log.bytes >= bytes,
                Size::Ops(ops) => (pass + 1) * log.ops >= ops,
            };
            if is_full {
                break;
            }
        }
        log.out.flush()
    }

    fn pass(&mut self, tokens: u64) -> io::Result<()> {
        self.ops = 0;
        self.op_usec = 0;
        self.host_usec = self.host_usec + 40_000 + 2000 * tokens;
        for layer in 0..LAYERS {
            let rows = format!("1536:{tokens}");
            let norm = format!(
                "l_out-{layer} x blk.{layer}.attn_norm.weight -> norm-{layer}|{rows} x 1536:1 -> {rows}|f32 x f32 -> f32\
                 |4:6144 x 4:6144 -> 4:6144|row-block vtcm 98304"
            );
            self.op("RMS_NORM+MUL", &norm, 2 + tokens / 8, false)?;
            for (role, k, n) in PRODUCTS {
                let path = if tokens > 1 { "hmx-tiled" } else { "hvx-tiled" };
                let operands = format!(
                    "blk.{layer}.{role}.weight x norm-{layer} -> {role}-{layer}|{k}:{n} x {k}:{tokens} -> {n}:{tokens}\
                     |q4_0 x f32 -> f32|18:{} x 4:{} -> 4:{}|{path} vtcm 2097152",
                    k / 32 * 18,
                    4 * k,
                    4 * n
                );
                self.op("MUL_MAT", &operands, k * n / 80_000 * (1 + tokens / 32), tokens > 1)?;
            }
        }
        let ops = self.ops;
        let usec = self.op_usec;
        self.line(&format!("profile-batch n-ops {ops} batch-dur-usec {} htp-ops-usec {usec}", usec + 200))
    }

    fn op(&mut self, name: &str, operands: &str, typical_usec: u64, uses_hmx: bool) -> io::Result<()> {
        let cycles = typical_usec * MHZ * self.rng.u64(950..1100) / 1000;
        let usec = cycles / MHZ;
        let start = self.counter;
        let pmu = match self.mode {
            2 => format!(" pmu [{}]", [(); 8].map(|()| self.rng.u64(..cycles).to_string()).join(",")),
            _ => String::new(),
        };
        self.line(&format!(
            "profile-op {name}|{operands}|usec {usec} cycles {cycles} start {} mhz 2100.0{pmu}",
            start as u32
        ))?;
        if self.mode == 3 {
            let tiles = (usec / 12).clamp(1, 16);
            let threads = (0..HVX_THREADS).chain(uses_hmx.then_some(10));
            for (thread, tile) in threads.flat_map(|thread| (0..tiles).map(move |tile| (thread, tile))) {
                self.tile(name, thread, tile, start + cycles / tiles * tile, cycles / tiles)?;
            }
        }
        self.counter = start + cycles + 300;
        self.ops += 1;
        self.op_usec += usec;
        Ok(())
    }

    fn tile(&mut self, op: &str, thread: u64, tile: u64, start: u64, cycles: u64) -> io::Result<()> {
        let events: &[&str] = if thread < HVX_THREADS { &["DMA", "HVX_COMP"] } else { &["HMX_COMP"] };
        let step = cycles / (2 * events.len() as u64);
        for (index, (event, end)) in
            (0..).zip(events.iter().flat_map(|event| [(event, "start"), (event, "stop")]))
        {
            let stamp = (start + index * step + self.rng.u64(1..step)) as u32;
            self.line(&format!("trace-op {op}: thread {thread} event {event} info {tile} {end} {stamp}"))?;
        }
        Ok(())
    }

    fn line(&mut self, text: &str) -> io::Result<()> {
        self.host_usec += 4;
        let seconds = self.host_usec / 1_000_000;
        let usec = self.host_usec % 1_000_000;
        let line = format!(
            "{}.{:02}.{:03}.{:03} D ggml-hex: HTP0 {text}\n",
            seconds / 60,
            seconds % 60,
            usec / 1000,
            usec % 1000
        );
        self.bytes += line.len() as u64;
        self.out.write_all(line.as_bytes())
    }
}
