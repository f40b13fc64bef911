//! Random runs, as plain records that owe nothing to the reader's types.

use fastrand::Rng;

pub(crate) const MHZ: u64 = 2000;
const SESSIONS: [&str; 3] = ["HTP0", "HTP0:1", "HTP1:0"];
const OPS: [&str; 6] = ["MUL_MAT", "CONV_2D", "RMS_NORM+MUL", "MUL_MAT_NX", "CONT", "NOT_YET_INVENTED"];
const TYPES: [&str; 6] = ["f32", "f16", "q4_0", "q6_K", "iq4_nl", "zz9_X"];
const KERNELS: [&str; 4] = ["", "hmx-tiled nhvx 6 vtcm 7340032", "vtcm 4096", "new-path rt 2/3 ct 16"];
const WORK: [&str; 5] = ["HVX_COMP", "HVX_A_PREP", "HVX_O_PROC", "INIT", "HVX_NOT_YET_INVENTED"];
const NAMES: [&str; 8] = [
    "blk.3.attn_q.weight",
    "l_out-2",
    "cache_k_l0 (view) (permuted)",
    "HTP0:1#l_out-7#0",
    "node_41",
    "<b>\"é\";`=1",
    "ffn_gate-11 (copy of ffn_up-11)",
    "result_output",
];

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub(crate) name: &'static str,
    pub(crate) dims: [u32; 4],
    pub(crate) ty: &'static str,
}

/// Times are cycles since the batch began.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) thread: u16,
    pub(crate) name: &'static str,
    /// With bit 15 set, both ends are printed as stops.
    pub(crate) info: u16,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub(crate) name: &'static str,
    pub(crate) inputs: Vec<Operand>,
    pub(crate) outputs: Vec<Operand>,
    pub(crate) kernel: &'static str,
    pub(crate) start: u64,
    pub(crate) cycles: u64,
    pub(crate) pmu: [u32; 8],
    pub(crate) spans: Vec<Span>,
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub(crate) session: &'static str,
    pub(crate) counter: u64,
    pub(crate) cycles: u64,
    pub(crate) ops: Vec<Op>,
}

pub(crate) struct Run {
    pub(crate) mode: u8,
    pub(crate) hmx_thread: u16,
    pub(crate) batches: Vec<Batch>,
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Run {
    pub(crate) fn random(rng: &mut Rng, batches: usize, hmx_thread: u16) -> Self {
        // Starting just short of a wrap puts one inside most runs.
        let mut counter = (rng.u64(1..9) << 32) - rng.u64(..2_000_000);
        let sessions = &SESSIONS[..rng.usize(1..=SESSIONS.len())];
        let batch = |_| {
            let mut time = rng.u64(100..9000);
            let op = |_| {
                let op = Op::random(rng, time, hmx_thread);
                time += op.cycles + rng.u64(..500);
                op
            };
            let ops = (0..=(counter % 5)).map(op).collect();
            let batch = Batch { session: pick(rng, sessions), counter, cycles: time + 4000, ops };
            counter += batch.cycles + rng.u64(..100_000);
            batch
        };
        let batches = (0..batches).map(batch).collect();
        Self { mode: rng.u8(1..=3), hmx_thread, batches }
    }
}

impl Op {
    fn random(rng: &mut Rng, start: u64, hmx_thread: u16) -> Self {
        let operands = |rng: &mut Rng, most| (0..rng.usize(1..=most)).map(|_| Operand::random(rng)).collect();
        let cycles = rng.u64(4000..900_000);
        let mut spans = Vec::new();
        for thread in [0, 1, hmx_thread] {
            let count = rng.u64(..3);
            for index in 0..count {
                let from = start + cycles / count * index + rng.u64(1..200);
                let to = from + rng.u64(300..cycles / count - 900);
                let name = if thread == hmx_thread { "HMX_COMP" } else { pick(rng, &WORK) };
                let info = if thread == hmx_thread { rng.u16(..16) } else { rng.u16(..) };
                spans.push(Span { thread, name, info, start: from, end: to });
                if thread != hmx_thread && rng.bool() {
                    spans.push(Span {
                        thread,
                        name: "DMA",
                        info: index as u16,
                        start: from + 100,
                        end: to + 400,
                    });
                }
            }
        }
        Self {
            name: pick(rng, &OPS),
            inputs: operands(rng, 3),
            outputs: operands(rng, 2),
            kernel: pick(rng, &KERNELS),
            start,
            cycles,
            pmu: std::array::from_fn(|_| rng.u32(..)),
            spans,
        }
    }

    pub(crate) fn usec(&self) -> u64 {
        self.cycles / MHZ
    }
}

impl Operand {
    fn random(rng: &mut Rng) -> Self {
        let outer = if rng.bool() { [1, 1] } else { [rng.u32(2..9), rng.u32(1..3)] };
        let dims = [32 * rng.u32(1..64), rng.u32(1..512), outer[0], outer[1]];
        Self { name: pick(rng, &NAMES), dims, ty: pick(rng, &TYPES) }
    }
}
