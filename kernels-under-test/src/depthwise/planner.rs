use super::{CHANNELS_FIRST, WHCN, WHCN_FAST};
use crate::error::require;
use crate::geometry::{CWHN, Geometry, PLAIN, is_in};
use crate::plan::check_fit;
use crate::sizes::{F32_BYTES, LANES, VECTOR_BYTES};
use crate::split::{length, pieces};
use crate::{OpSpec, Plan, PlanError, PlanOptions};

const MAX_TAPS: u64 = 64;
const MAX_OUTPUT_ROWS: u64 = 1 << 22;
/// The fast forms are for a square kernel of this side.
const FAST_KERNEL_SIDE: u64 = 3;
/// What upstream adds to an input buffer and to an output buffer.
const FAST_EXTRA_INPUT_ROWS: u64 = 4;
const INPUT_EXTRA_BYTES: u64 = 384;
const OUTPUT_EXTRA_BYTES: u64 = 256;

struct TaskSplit {
    /// Output rows in a task.
    oc: u64,
    /// The threads that share the tasks.
    nth: u64,
}

/// The op as rows of images, which is all that its tiling cuts.
#[derive(Clone, Copy, Debug)]
pub(super) struct ImageRows {
    pub(super) g: Geometry,
    /// The channels in a row: all of them for CWHN, else one.
    pub(super) channels: u64,
    /// The images of such rows.
    pub(super) planes: u64,
}

impl ImageRows {
    pub(super) fn of(op: &OpSpec) -> Result<Self, PlanError> {
        let mut g = Geometry::of(op)?;
        require(g.taps() <= MAX_TAPS, || {
            format!("CONV_2D_DW takes at most {MAX_TAPS} taps (KW*KH), not {}", g.taps())
        })?;
        require(g.oh <= MAX_OUTPUT_ROWS, || format!("CONV_2D_DW takes at most {MAX_OUTPUT_ROWS} rows"))?;
        let both_in = |order| is_in(order, &op.inputs[1]) && is_in(order, op.output());
        require(both_in(PLAIN) || both_in(CWHN), || "the output must have the input's layout".to_owned())?;
        g.cwhn = !(both_in(PLAIN) && g.d0 == 1 && g.s0 <= 2);
        require(!g.cwhn || both_in(CWHN), || {
            "for WHCN, CONV_2D_DW takes stride 1 or 2 and no dilation along the width; CWHN takes any"
                .to_owned()
        })?;
        let channels = if g.cwhn { g.cin } else { 1 };
        Ok(Self { g, channels, planes: g.images * g.cin / channels })
    }

    pub(super) fn is_fast(&self) -> bool {
        let g = &self.g;
        let keeps_size =
            [g.kw, g.kh] == [FAST_KERNEL_SIDE; 2] && [g.p0, g.p1, g.d0, g.d1].iter().all(|it| *it == 1);
        !g.cwhn && keeps_size && g.s0 == g.s1 && g.iw.is_multiple_of(LANES)
    }

    pub(super) fn path(&self) -> &'static str {
        match (self.g.cwhn, self.is_fast()) {
            (true, _) => CHANNELS_FIRST,
            (false, true) => WHCN_FAST,
            (false, false) => WHCN,
        }
    }

    pub(super) fn input_row_bytes(&self) -> u64 {
        F32_BYTES * self.g.iw * self.channels
    }

    pub(super) fn output_row_bytes(&self) -> u64 {
        F32_BYTES * self.g.ow * self.channels
    }

    pub(super) fn tasks(&self, oc: u64) -> u64 {
        self.planes * self.g.oh.div_ceil(oc)
    }

    /// The bytes of the weights, of one input buffer and of one output buffer.
    fn buffer_bytes(&self, oc: u64) -> [u64; 3] {
        let g = &self.g;
        let extra_rows = if self.is_fast() { FAST_EXTRA_INPUT_ROWS } else { 0 };
        let input_rows = g.ih.min((oc - 1) * g.s1 + (g.kh - 1) * g.d1 + 1) + extra_rows;
        let weights = g.taps() * g.cin * g.weight_bytes;
        let input = input_rows * self.input_row_bytes() + INPUT_EXTRA_BYTES;
        let output = oc * self.output_row_bytes() + OUTPUT_EXTRA_BYTES;
        [weights, input, output].map(|bytes| bytes.next_multiple_of(VECTOR_BYTES))
    }

    fn vtcm_bytes(&self, oc: u64, nth: u64) -> u64 {
        let [weights, input, output] = self.buffer_bytes(oc);
        weights + 2 * nth * (input + output)
    }

    /// Halves the rows of a task until they fit, and then drops threads.
    fn first_fit(&self, options: &PlanOptions) -> TaskSplit {
        let mut oc = self.g.oh;
        let mut nth = options.hvx_threads;
        while self.vtcm_bytes(oc, nth) > options.vtcm_bytes && oc * nth > 1 {
            if oc > 1 {
                oc = oc.div_ceil(2);
            } else {
                nth -= 1;
            }
        }
        TaskSplit { oc, nth }
    }

    pub(super) fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let g = &self.g;
        let settings = &options.settings;
        let TaskSplit { oc, nth } = self.first_fit(options);
        let oc = settings.or_planned("oc", oc, 1..=g.oh, "the output's rows")?;
        let tasks = self.tasks(oc);
        let nth = settings.or_planned("nth", nth.min(tasks), 1..=options.hvx_threads, "the HVX threads")?;
        check_fit(self.vtcm_bytes(oc, nth), options)?;

        let mut plan = Plan::new(op, options, self.path());
        plan.params = vec![("oc", oc), ("nth", nth)];
        plan.counts = vec![("tasks", tasks)];
        let [weights, input, output] = self.buffer_bytes(oc);
        plan.add_region("weights", weights);
        for thread in 0..nth {
            for (name, bytes) in
                [("input 0", input), ("input 1", input), ("output 0", output), ("output 1", output)]
            {
                plan.add_region(format!("thread {thread} {name}"), bytes);
            }
        }
        let rows_fetched: u64 = pieces(0..g.oh, oc).map(|rows| length(&g.rows_read(&rows))).sum();
        let input_bytes = (self.planes * self.input_row_bytes()).saturating_mul(rows_fetched);
        plan.ddr_bytes = vec![op.inputs[0].bytes(), input_bytes, op.output().bytes()];
        Ok(plan)
    }
}
