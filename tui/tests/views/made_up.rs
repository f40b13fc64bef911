//! Logs with invented timings, the same every time, for the snapshots and the benchmark.

use std::fmt::Write;

const MHZ: u64 = 2000;
const HVX_THREADS: usize = 4;
const HMX_THREAD: usize = 10;
const TILES: u64 = 8;
const PROMPT_TOKENS: u64 = 128;
const PASSES_PER_PROMPT: u64 = 64;

struct Op {
    text: String,
    cycles: u64,
}

fn product(layer: u64, role: &str, [k, n, tokens]: [u64; 3]) -> Op {
    let path = if tokens > 1 { "hmx-tiled" } else { "hvx-tiled" };
    let text = format!(
        "MUL_MAT|blk.{layer}.{role}.weight x cur-{layer} -> {role}-{layer}|{k}:{n} x {k}:{tokens} -> {n}:{tokens}\
         |q4_0 x f32 -> f32|18:{} x 4:{} -> 4:{}|{path} vtcm 3145728",
        k / 32 * 18,
        4 * k,
        4 * n
    );
    Op { text, cycles: k * n / 40 + k * n * tokens / 3000 }
}

fn layer(layer: u64, tokens: u64) -> [Op; 5] {
    let norm = format!(
        "RMS_NORM|l_out-{layer} -> norm-{layer}|2048:{tokens} -> 2048:{tokens}|f32 -> f32|4:8192 -> 4:8192|----"
    );
    let copy = format!(
        "CONT|kq-{layer} (transposed) -> kq_cont-{layer}|64:2048 -> 64:2048|f32 -> f32|8192:4! -> 4:256|----"
    );
    [
        Op { text: norm, cycles: 20_000 + 600 * tokens },
        product(layer, "attn_q", [2048, 2048, tokens]),
        Op { text: copy, cycles: 240_000 },
        product(layer, "ffn_up", [2048, 8192, tokens]),
        product(layer, "ffn_down", [8192, 2048, tokens]),
    ]
}

/// Each item is one pass of a language model, as one batch.
pub(crate) struct Passes {
    mode: u8,
    layers: u64,
    pass: u64,
    cycles: u64,
    host_usec: u64,
}

impl Passes {
    pub(crate) fn new(mode: u8, layers: u64) -> Self {
        Self { mode, layers, pass: 0, cycles: 1_000_000, host_usec: 1_000_000 }
    }

    fn op_line(&self, op: &Op, cycles: u64) -> String {
        let counters: Vec<_> = (2..10).map(|slot| (cycles / slot).to_string()).collect();
        let pmu = if self.mode == 2 { format!(" pmu [{}]", counters.join(",")) } else { String::new() };
        let usec = cycles / MHZ;
        let start = self.cycles as u32;
        format!("profile-op {}|usec {usec} cycles {cycles} start {start} mhz {MHZ}.0{pmu}", op.text)
    }

    /// Each tile is fetched while the one before it is worked on.
    fn trace(&self, op: &Op, cycles: u64, threads: &mut [Vec<String>]) {
        let step = cycles / (TILES + 2);
        let on_hmx = op.text.contains("hmx-tiled");
        let mut event = |thread: usize, name: &str, tile: u64, edge: &str, offset: u64| {
            let at = (self.cycles + offset) as u32;
            threads[thread].push(format!("trace-evt {name}: thread {thread} info {tile} {edge} {at}"));
        };
        for (tile, ready) in (0..TILES).map(|tile| (tile, (tile + 1) * step)) {
            let work = if on_hmx { "HVX_W_DEQUANT" } else { "HVX_COMP" };
            for thread in 0..HVX_THREADS {
                event(thread, "DMA", tile, "start", ready - step / 3);
                event(thread, "DMA", tile, "stop", ready);
                event(thread, work, tile, "start", ready + 10);
                event(thread, work, tile, "stop", ready + step * (12 - thread as u64) / 20);
            }
            if on_hmx {
                event(HMX_THREAD, "HMX_COMP", tile, "start", ready + step * 2 / 3);
                event(HMX_THREAD, "HMX_COMP", tile, "stop", ready + step * 3 / 2);
            }
        }
    }
}

impl Iterator for Passes {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let tokens = if self.pass.is_multiple_of(PASSES_PER_PROMPT) { PROMPT_TOKENS } else { 1 };
        let start = self.cycles;
        let mut lines = Vec::new();
        let mut threads = vec![Vec::new(); HMX_THREAD + 1];
        for (place, op) in (0..).zip((0..self.layers).flat_map(|number| layer(number, tokens))) {
            let cycles = op.cycles * (100 + (self.pass * 7 + place * 3) % 11 + self.pass % 16) / 100;
            self.cycles += 100;
            lines.push(self.op_line(&op, cycles));
            if self.mode == 3 && op.text.starts_with("MUL_MAT") {
                self.trace(&op, cycles, &mut threads);
            }
            self.cycles += cycles;
        }
        let counts: Vec<_> = threads.iter().map(|events| events.len().to_string()).collect();
        let counts = if self.mode == 3 { format!("evt-cnt {}", counts.join(",")) } else { "----".into() };
        let ops = lines.len();
        let cycles = self.cycles + 20_000 - start;
        let timing = format!("usec {} cycles {cycles} start {start} mhz {MHZ}.0", cycles / MHZ);
        lines.insert(0, format!("profile-op OPBATCH|----|n-ops {ops}|{counts}|----|----|{timing}"));

        self.host_usec += cycles / MHZ + 400;
        let mut text = String::from(if self.pass == 0 { "ggml-hex: Hexagon Arch version v73\n" } else { "" });
        for line in lines.iter().chain(threads.iter().flatten()) {
            let seconds = self.host_usec / 1_000_000;
            let micros = self.host_usec % 1_000_000;
            let minutes = seconds / 60;
            let millis = micros / 1000;
            writeln!(
                text,
                "{minutes}.{:02}.{millis:03}.{:03} D ggml-hex: HTP0 {line}",
                seconds % 60,
                micros % 1000
            )
            .ok()?;
        }
        self.pass += 1;
        self.cycles += 100_000;
        Some(text)
    }
}
