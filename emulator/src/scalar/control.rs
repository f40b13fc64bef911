//! Transfers to and from the control registers, some of which only show something else.

use super::lowering::{Kind, Lowering, Source};
use super::operation::op;
use crate::processor::slots::{CONTROL, PREDICATES, USR};
use crate::translate::Exec;

const ALL_PREDICATES: u8 = CONTROL + 4;
pub(super) const PC: u8 = CONTROL + 9;
const GP: u8 = CONTROL + 11;
const CYCLES: u8 = CONTROL + 14;
const PACKETS: u8 = CONTROL + 18;
/// `upmucnt0` to `upmucnt7`.
const EVENTS: u8 = CONTROL + 20;
const LAST_EVENTS: u8 = EVENTS + 7;
const TIMER: u8 = CONTROL + 30;

/// The bits of `usr` and of `gp` that a write leaves alone.
const USR_RESERVED: u32 = 0xc130_00c0;
const GP_RESERVED: u32 = 0x3f;

impl Lowering<'_> {
    /// Lowers a transfer of one register or a pair, one word at a time.
    pub(super) fn transfer(&mut self, text: &str) -> Option<()> {
        let mut registers = self.registers();
        let destination = registers.next()?;
        let source = registers.next()?;
        for (to, from) in destination.parts().zip(source.parts()) {
            if text.starts_with('C') {
                self.write_control(CONTROL + to, Source::at(Kind::Word, from))?;
            } else if text.ends_with('C') {
                self.read_control(to, CONTROL + from)?;
            } else {
                self.read_control(to, counter_of_guest(from)?)?;
            }
        }
        Some(())
    }

    fn read_control(&mut self, to: u8, from: u8) -> Option<()> {
        let destination = Source::at(Kind::Word, to);
        // A counter's step finds in `i` which word of it, or which of the events, is meant.
        let mut emit = |exec: Exec, which: u8| self.emit(exec, to, &[Source::constant(which.into())]);
        match (from, from & !1) {
            (ALL_PREDICATES, _) => {
                emit(|core, o| core.set_r(o.d, u32::from_le_bytes([0, 1, 2, 3].map(|n| core.p(n)))), 0);
            }
            (PC, _) => self.apply(destination, "copy", &[Source::constant(self.statement.packet.start)])?,
            (_, CYCLES) => emit(|core, o| set_word(core.read_cycles(), core, o), from - CYCLES),
            (_, PACKETS) => emit(|core, o| set_word(core.read_packet_count(), core, o), from - PACKETS),
            (_, TIMER) => emit(|core, o| set_word(core.read_timer(), core, o), from - TIMER),
            (EVENTS..=LAST_EVENTS, _) => {
                let exec: Exec = |core, o| {
                    let count = core.read_pmu(o.i as usize);
                    core.set_r(o.d, count);
                };
                emit(exec, from - EVENTS);
            }
            _ => self.apply(destination, "copy", &[Source::at(Kind::Word, from)])?,
        }
        Some(())
    }

    fn write_control(&mut self, to: u8, value: Source) -> Option<()> {
        let reserved = match (to, to & !1) {
            (ALL_PREDICATES, _) => {
                return (0..4).try_for_each(|n| {
                    let field = [value, Source::constant(8), Source::constant(u32::from(n) * 8)];
                    self.apply(Source::at(Kind::Word, PREDICATES + n), "extractu", &field)
                });
            }
            // These are read-only, and the hardware ignores a write.
            (PC | EVENTS..=LAST_EVENTS, _) | (_, CYCLES | TIMER) => return Some(()),
            (_, PACKETS) => return None,
            (USR, _) => USR_RESERVED,
            (GP, _) => GP_RESERVED,
            _ => 0,
        };
        self.emit(
            op!(|value: u32, writable: u32| value & writable),
            to,
            &[value, Source::constant(!reserved)],
        );
        Some(())
    }
}

fn set_word(counter: u64, core: &mut crate::processor::Core, operands: &crate::translate::Operands) {
    core.set_r(operands.d, (counter >> (32 * operands.i)) as u32);
}

/// The user's counter that shows the same as a guest register. The other guest registers are privileged.
fn counter_of_guest(index: u8) -> Option<u8> {
    match index {
        16..=19 => Some(EVENTS + index - 12),
        24..=25 => Some(CYCLES + index - 24),
        26..=29 => Some(EVENTS + index - 26),
        _ => None,
    }
}
