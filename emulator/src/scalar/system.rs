//! Caches, barriers, `pause`, and the loads and stores that order memory between threads.

use hexprof_isa::Value;

use super::lowering::{Lowering, Source};
use super::operation::{Output, predicate};
use crate::processor::Core;
use crate::translate::{Exec, Operands};

/// What `dczeroa` clears.
const LINE_BYTES: u32 = 32;

impl Lowering<'_> {
    /// Lowers a statement that assigns nothing.
    pub(super) fn system(&mut self, text: &str) -> Option<()> {
        self.with_all_sources(match text {
            // Threads here see one memory at once, code does not change, and no debugger or tracer is attached.
            "nop" | "hintjr(R)" | "barrier" | "syncht" | "isync" | "icinva(R)" | "unpause" | "brkpt"
            | "trace(R)" | "release(R):at" | "release(R):st" => return Some(()),
            "pause(#)" => |core, o| core.pause(o.i),
            "dcfetch(R+#)" => |core, o| core.prefetch(core.r(o.s).wrapping_add(o.j)),
            "dccleana(R)" => |core, o| core.flush_line(core.r(o.s), false),
            "dcinva(R)" | "dccleaninva(R)" => |core, o| core.flush_line(core.r(o.s), true),
            "dczeroa(R)" => |core, o| {
                let line = core.r(o.s) & !(LINE_BYTES - 1);
                (0..LINE_BYTES).step_by(8).for_each(|offset| core.store::<8>(line + offset, 0));
            },
            "l2fetch(R,R)" => |core, o| {
                let [height, width, ..] = core.r(o.t).to_le_bytes().map(u32::from);
                core.prefetch_box(core.r(o.s), width, height, core.r(o.t) >> 16);
            },
            "l2fetch(R,RR)" => |core, o| {
                let [height, width, stride] = [0, 16, 32].map(|at| u32::from((core.rr(o.t) >> at) as u16));
                core.prefetch_box(core.r(o.s), width, height, stride);
            },
            _ => return None,
        })
    }

    /// Emits a step whose sources are all that the statement reads, and whose destination is what it writes.
    pub(super) fn with_all_sources(&mut self, exec: Exec) -> Option<()> {
        let mut destination = 0;
        let mut sources: Vec<Source> = Vec::new();
        for operand in self.statement.operands {
            let source = self.operand()?;
            match operand.value {
                Value::Register(register) if register.written => destination = source.slot,
                _ => sources.push(source),
            }
        }
        self.emit(exec, destination, &sources);
        Some(())
    }
}

/// The step of a locked, acquiring or releasing access.
pub(super) fn ordered_access(text: &str) -> Option<Exec> {
    Some(match text {
        "R = memw_locked(R)" => |core, o| (core.load_locked::<4>(core.r(o.s)) as u32).write(core, o),
        "RR = memd_locked(R)" => |core, o| core.load_locked::<8>(core.r(o.s)).write(core, o),
        "R = memw_aq(R)" => |core, o| (core.load_acquire::<4>(core.r(o.s)) as u32).write(core, o),
        "RR = memd_aq(R)" => |core, o| core.load_acquire::<8>(core.r(o.s)).write(core, o),
        "memw_locked(R,P) = R" => |core, o| store_locked::<4>(core.r(o.t).into(), core, o),
        "memd_locked(R,P) = RR" => |core, o| store_locked::<8>(core.rr(o.t), core, o),
        "memw_rl(R):at = R" | "memw_rl(R):st = R" => {
            |core, o| core.store_release::<4>(core.r(o.s), core.r(o.t).into())
        }
        "memd_rl(R):at = RR" | "memd_rl(R):st = RR" => {
            |core, o| core.store_release::<8>(core.r(o.s), core.rr(o.t))
        }
        _ => return None,
    })
}

fn store_locked<const BYTES: usize>(value: u64, core: &mut Core, operands: &Operands) {
    predicate(core.store_conditional::<BYTES>(core.r(operands.s), value)).write(core, operands);
}
