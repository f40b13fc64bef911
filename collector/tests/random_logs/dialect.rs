//! Prints a run as each generation of the backend would, and says what that keeps of it.

use crate::records::{Batch, MHZ, Op, Operand, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dialect {
    A,
    B,
    C,
    D,
    E,
    F,
    G,
}

/// What can be known of an op from its log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Facts {
    pub(crate) session: String,
    pub(crate) op: String,
    pub(crate) names: String,
    pub(crate) dims: String,
    pub(crate) types: Option<String>,
    pub(crate) kernel: String,
    pub(crate) usec: u64,
    pub(crate) cycles: u64,
    /// Since the start of the batch's first op.
    pub(crate) start: Option<u64>,
    pub(crate) pmu: Option<[u32; 8]>,
    pub(crate) spans: Vec<SpanFacts>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SpanFacts {
    pub(crate) thread: u16,
    pub(crate) is_hmx: bool,
    /// Since the op's start.
    pub(crate) start: u64,
    pub(crate) cycles: u64,
    pub(crate) name: String,
    pub(crate) info: u16,
}

const STOP_FLAG: u16 = 1 << 15;

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn printed(operand: &Operand, numbers: [u32; 4]) -> String {
    joined(&numbers[..if operand.dims[2..] == [1, 1] { 2 } else { 4 }], ":")
}

fn dims(operand: &Operand) -> String {
    printed(operand, operand.dims)
}

fn strides(operand: &Operand) -> String {
    let [a, b, c, _] = operand.dims;
    printed(operand, [4, 4 * a, 4 * a * b, 4 * a * b * c])
}

impl Dialect {
    pub(crate) const ALL: [Self; 7] = [Self::A, Self::B, Self::C, Self::D, Self::E, Self::F, Self::G];

    pub(crate) fn hmx_thread(self) -> u16 {
        if self == Self::G { 6 } else { 10 }
    }

    fn is_traced(self, run: &Run) -> bool {
        run.mode == 3 && self >= Self::D
    }

    /// Only the newest builds print every output.
    fn list(self, op: &Op, field: impl Fn(&Operand) -> String) -> String {
        let outputs = if self == Self::G { &op.outputs[..] } else { &op.outputs[op.outputs.len() - 1..] };
        format!(
            "{} -> {}",
            joined(op.inputs.iter().map(&field), " x "),
            joined(outputs.iter().map(&field), " x ")
        )
    }

    pub(crate) fn facts(self, run: &Run) -> Vec<Facts> {
        let of_op = |batch: &Batch, op: &Op| {
            let span = |span: &crate::records::Span| SpanFacts {
                thread: span.thread,
                is_hmx: span.thread == run.hmx_thread,
                start: span.start - op.start,
                cycles: span.end - span.start,
                name: span.name.to_owned(),
                info: span.info & !STOP_FLAG,
            };
            let mut spans: Vec<_> = op.spans.iter().filter(|_| self.is_traced(run)).map(span).collect();
            spans.sort();
            Facts {
                session: batch.session.to_owned(),
                op: op.name.to_owned(),
                names: self.list(op, |operand| operand.name.to_owned()),
                dims: self.list(op, dims),
                types: (self > Self::A).then(|| self.list(op, |operand| operand.ty.to_owned())),
                kernel: if self >= Self::E { op.kernel } else { "" }.to_owned(),
                usec: op.usec(),
                cycles: op.cycles,
                start: (self >= Self::D).then(|| op.start - batch.ops[0].start),
                pmu: (run.mode == 2 && self >= Self::C).then_some(op.pmu),
                spans,
            }
        };
        run.batches.iter().flat_map(|batch| batch.ops.iter().map(move |op| of_op(batch, op))).collect()
    }

    pub(crate) fn lines(self, run: &Run) -> Vec<String> {
        let of_batch = |batch: &Batch| {
            let session = batch.session;
            self.batch_lines(run, batch).into_iter().map(move |line| format!("ggml-hex: {session} {line}"))
        };
        run.batches.iter().flat_map(of_batch).collect()
    }

    fn batch_lines(self, run: &Run, batch: &Batch) -> Vec<String> {
        let mut lines = Vec::new();
        let ops = batch.ops.len();
        let traced = if self.is_traced(run) { &batch.ops[..] } else { &[] };
        let count =
            |thread| 2 * traced.iter().flat_map(|op| &op.spans).filter(|span| span.thread == thread).count();
        let counts =
            self.is_traced(run).then(|| joined((0..if self == Self::G { 10 } else { 11 }).map(count), ","));
        if self >= Self::F {
            let counts = counts.as_ref().map_or("----".to_owned(), |counts| format!("evt-cnt {counts}"));
            let time = format!("usec {} cycles {} start {}", batch.cycles / MHZ, batch.cycles, batch.counter);
            lines.push(format!("profile-op OPBATCH|----|n-ops {ops}|{counts}|----|----|{time} mhz 2000.0"));
        }
        for op in &batch.ops {
            lines.push(self.op_line(run, batch, op));
            if self.is_traced(run) && self < Self::F {
                lines.extend(self.event_lines(batch, std::slice::from_ref(op)));
            }
        }
        if self >= Self::F {
            lines.extend(self.event_lines(batch, traced));
        } else if self >= Self::C {
            let usec: u64 = batch.ops.iter().map(Op::usec).sum();
            let counts = counts.map_or(String::new(), |counts| format!(" evt [{counts}]"));
            lines.push(format!(
                "profile-batch n-ops {ops} batch-dur-usec {} htp-ops-usec {usec}{counts}",
                usec + 150
            ));
        }
        lines
    }

    fn op_line(self, run: &Run, batch: &Batch, op: &Op) -> String {
        let name = op.name;
        let usec = op.usec();
        let cycles = op.cycles;
        let old_time = format!(
            "op-usec {usec} op-cycles {cycles} op-pkts {} (2.500000) call-usec {}",
            cycles / 3,
            usec + 80
        );
        let pmu = if run.mode == 2 { format!(" pmu [{}]", joined(op.pmu, ",")) } else { String::new() };
        let time = format!(
            "usec {usec} cycles {cycles} start {} mhz 2000.0{pmu}",
            (batch.counter + op.start) as u32
        );
        let lists = [
            self.list(op, |operand| operand.name.to_owned()),
            self.list(op, dims),
            self.list(op, |operand| operand.ty.to_owned()),
            self.list(op, strides),
        ];
        let colon_form = format!("profile-op {name}: {}", lists.join(" : "));
        match self {
            Self::A => {
                let operands =
                    self.list(op, |operand| format!("{} {}", operand.name, joined(operand.dims, ":")));
                format!("{name} {operands} : {old_time}")
            }
            Self::B => format!("{colon_form} : {} : {old_time}", self.list(op, |_| "HTP0-REPACK".to_owned())),
            Self::C => format!("{colon_form} : usec {usec} cycles {cycles}{pmu}"),
            Self::D => format!("{colon_form} : {time}"),
            Self::E | Self::F | Self::G => {
                let kernel = if op.kernel.is_empty() { "----" } else { op.kernel };
                format!("profile-op {name}|{}|{kernel}|{time}", lists.join("|"))
            }
        }
    }

    fn event_lines(self, batch: &Batch, ops: &[Op]) -> Vec<String> {
        let mut events = Vec::new();
        for (op, span) in ops.iter().flat_map(|op| op.spans.iter().map(move |span| (op.name, span))) {
            let thread = span.thread;
            let name = span.name;
            let info = span.info & !STOP_FLAG;
            for (time, is_stop) in [(span.start, span.info & STOP_FLAG != 0), (span.end, true)] {
                let end = format!(
                    "info {info} {} {}",
                    if is_stop { "stop" } else { "start" },
                    (batch.counter + time) as u32
                );
                let line = if self >= Self::F {
                    format!("trace-evt {name}: thread {thread} {end}")
                } else {
                    format!("trace-op {op}: thread {thread} event {name} {end}")
                };
                events.push((thread, time, line));
            }
        }
        events.sort();
        events.into_iter().map(|(_, _, line)| line).collect()
    }
}
