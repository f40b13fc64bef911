//! Histograms, which use all 32 registers as counters.
//!
//! The input is the packet's `.tmp` load. Each 16 bytes of it count into the same 16 bytes of the registers. The
//! top five bits of a sample pick the register, and the next ones the counter.

use super::catalog::{Catalog, Forms};
use super::register::{BYTES, Lane};
use crate::processor::Core;
use crate::translate::Operands;

const GROUP_BYTES: usize = 16;

pub(super) fn add(catalog: &mut Catalog) {
    family::<false>(catalog.cold(), "", "(#u1)");
    family::<true>(catalog.cold(), "(Qv4)", "(Qv4,#u1)");
}

fn family<const MASKED: bool>(mut forms: Forms<false>, arguments: &str, with_parity: &str) {
    forms.custom(&format!("vhist{arguments}"), |core, operands| {
        count::<u8, _>(core, operands, MASKED, u16::wrap, |_| 1);
    });
    forms.custom(&format!("vwhist256{arguments}"), |core, operands| {
        count::<u16, _>(core, operands, MASKED, u16::wrap, weight);
    });
    forms.custom(&format!("vwhist256{arguments}:sat"), |core, operands| {
        count::<u16, _>(core, operands, MASKED, u16::saturate, weight);
    });
    forms.custom(&format!("vwhist128{arguments}"), |core, operands| {
        count::<u16, _>(core, operands, MASKED, u32::wrap, weight);
    });
    forms.custom(&format!("vwhist128{with_parity}"), |core, operands| {
        let weight = |sample: i64| if sample & 1 == i64::from(operands.i) { weight(sample) } else { 0 };
        count::<u16, _>(core, operands, MASKED, u32::wrap, weight);
    });
}

/// A weighted sample has its bucket in the low byte, and its weight in the high one.
fn weight(sample: i64) -> i64 {
    sample >> 8
}

fn count<Sample: Lane, Counter: Lane>(
    core: &mut Core,
    operands: &Operands,
    is_masked: bool,
    fit: fn(i64) -> Counter,
    weight: impl Fn(i64) -> i64,
) {
    let input = *core.v(operands.u);
    for byte in (0..BYTES).step_by(size_of::<Sample>()) {
        if is_masked && core.q(operands.v).bytes[byte] == 0 {
            continue;
        }
        let bucket = input.bytes[byte];
        let counter = (byte / GROUP_BYTES * GROUP_BYTES + 2 * usize::from(bucket % 8)) / size_of::<Counter>();
        let register = core.v_mut(bucket / 8);
        let sum = register.at::<Counter>(counter) + weight(input.at::<Sample>(byte / size_of::<Sample>()));
        register.set(counter, fit(sum));
        *register = register.bytes.into();
    }
}
