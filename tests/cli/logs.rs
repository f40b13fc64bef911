//! Made-up logs in the newest dialect, with host timestamps.

use std::fmt::Write;

/// An op's line up to its timings, and its microseconds.
pub(crate) type Op = (String, u64);

pub(crate) fn op(name: &str, names: &str, dims: &str, types: &str, kernel: &str, usec: u64) -> Op {
    let (inputs, output) = dims.split_once(" -> ").unwrap();
    let mut types_left = types.split([' ']).filter(|word| !["x", "->"].contains(word));
    let mut strides = |dims: &str| {
        let mut stride = if types_left.next() == Some("f16") { 2 } else { 4 };
        let mut list = Vec::new();
        for size in dims.split(':') {
            list.push(stride.to_string());
            stride *= size.parse::<u64>().unwrap();
        }
        list.join(":")
    };
    let inputs = inputs.split(" x ").map(&mut strides).collect::<Vec<_>>().join(" x ");
    (format!("{name}|{names}|{dims}|{types}|{inputs} -> {}|{kernel}", strides(output)), usec)
}

/// A product of `tokens` rows with one of a layer's 1024 by 1024 weights.
pub(crate) fn product(layer: u32, role: &str, tokens: u32, usec: u64) -> Op {
    let names = format!("blk.{layer}.{role}.weight x norm-{layer} -> {role}-{layer}");
    let dims = format!("1024:1024 x 1024:{tokens} -> 1024:{tokens}");
    let kernel = if tokens > 4 { "hmx-tiled vtcm 4194304" } else { "hvx-flat vtcm 65536" };
    op("MUL_MAT", &names, &dims, "f16 x f32 -> f32", kernel, usec)
}

/// Two layers of a product and an addition: `2 * (usec + 10)` in all.
pub(crate) fn pass(tokens: u32, usec: u64) -> Vec<Op> {
    let dims = format!("1024:{tokens} x 1024:{tokens} -> 1024:{tokens}");
    let add = |layer| op("ADD", &format!("a x b -> l_out-{layer}"), &dims, "f32 x f32 -> f32", "----", 10);
    (0..2).flat_map(|layer| [product(layer, "attn_q", tokens, usec), add(layer)]).collect()
}

pub(crate) struct Log {
    pub(crate) text: String,
    pub(crate) mhz: u64,
    host_usec: u64,
    counter: u64,
}

impl Log {
    /// A batch takes this much longer than its ops.
    pub(crate) const OVERHEAD: u64 = 20;
    /// The time from each line to the next.
    pub(crate) const PRINTING: u64 = 5;

    pub(crate) fn new() -> Self {
        Self { text: String::new(), mhz: 2000, host_usec: 1_000_000, counter: 1 << 33 }
    }

    pub(crate) fn line(&mut self, text: &str) -> &mut Self {
        let seconds = self.host_usec / 1_000_000;
        let usec = self.host_usec % 1_000_000;
        let stamp = format!("{}.{:02}.{:03}.{:03}", seconds / 60, seconds % 60, usec / 1000, usec % 1000);
        writeln!(self.text, "{stamp} D {text}").unwrap();
        self
    }

    pub(crate) fn host_work(&mut self, usec: u64) -> &mut Self {
        self.host_usec += usec;
        self
    }

    /// The next batch began this long ago, while the host was printing.
    pub(crate) fn queued(&mut self, usec: u64) -> &mut Self {
        self.host_usec -= usec;
        self
    }

    pub(crate) fn batch(&mut self, session: &str, ops: &[Op]) -> &mut Self {
        let mhz = self.mhz;
        let usec = ops.iter().map(|op| op.1).sum::<u64>() + Self::OVERHEAD;
        let time =
            |usec: u64, start: u64| format!("usec {usec} cycles {} start {start} mhz {mhz}.0", usec * mhz);
        let head = format!("ggml-hex: {session} profile-op");
        let batch_line =
            format!("{head} OPBATCH|----|n-ops {}|----|----|----|{}", ops.len(), time(usec, self.counter));
        self.host_work(usec).line(&batch_line);
        self.counter += Self::OVERHEAD * mhz;
        for (text, usec) in ops {
            let line = format!("{head} {text}|{}", time(*usec, self.counter % (1 << 32)));
            self.host_work(Self::PRINTING).line(&line);
            self.counter += usec * mhz;
        }
        self
    }
}

/// The log as a program without timestamps prints it.
pub(crate) fn unstamped(log: &Log) -> String {
    log.text.lines().flat_map(|line| [line.split_once(" D ").unwrap().1, "\n"]).collect()
}
