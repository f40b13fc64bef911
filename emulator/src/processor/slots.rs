//! Where each scalar register lies in a thread's one array of words.
//!
//! With one array a step can take a general register, a predicate or a control register as the same kind of
//! source, and a byte indexes it with no bounds check.

use std::ops::Range;

use hexprof_isa::{File, Register};

/// `r0` to `r31` come first. The translator keeps a packet's old values after them.
pub(crate) const SPARES: Range<u8> = 32..96;
/// For the parts of one instruction that takes several steps.
pub(crate) const TEMPORARIES: Range<u8> = 96..126;
/// Whether the packet's latest branch was taken.
pub(crate) const TAKEN: u8 = 126;
/// Always 0.
pub(crate) const ZERO: u8 = 127;
/// `p0` to `p3`, then their spares. Only the low byte of each is used.
pub(crate) const PREDICATES: u8 = 128;
/// `c0` to `c31`. Those that only show something else stay 0: `p3:0`, `pc` and the counters.
pub(crate) const CONTROL: u8 = 160;

/// The loop registers `sa0`, `lc0`, `sa1` and `lc1`.
pub(crate) const LOOPS: u8 = CONTROL;
/// `m0` and `m1`.
pub(crate) const MODIFIERS: u8 = CONTROL + 6;
pub(crate) const USR: u8 = CONTROL + 8;
/// `ugp`, the end of the thread's block of thread-local variables.
pub(crate) const THREAD_POINTER: u8 = CONTROL + 10;
/// `cs0` and `cs1`.
pub(crate) const CIRCULAR_STARTS: u8 = CONTROL + 12;
pub(crate) const FRAME_LIMIT: u8 = CONTROL + 16;
pub(crate) const FRAME_KEY: u8 = CONTROL + 17;

/// The slot of a scalar register, or of the low half of a pair.
pub(crate) fn of(register: Register) -> u8 {
    register.index
        + match register.file {
            File::Predicate => PREDICATES,
            File::Control => CONTROL,
            File::Modifier => MODIFIERS,
            _ => 0,
        }
}
