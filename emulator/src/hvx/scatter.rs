//! Scatters and gathers, whose elements each have their own offset into a region of VTCM.

use super::catalog::{Catalog, Forms};
use super::memory::modifier;
use super::register::{BYTES, Lane, Register, bits_of};
use crate::Fault;
use crate::processor::Core;
use crate::translate::Operands;

pub(super) fn add(catalog: &mut Catalog) {
    family::<4, u32>(catalog.cold(), "(Rt,Mu,Vv.w).w", "w");
    family::<2, u16>(catalog.cold(), "(Rt,Mu,Vv.h).h", "h");
    family::<2, u32>(catalog.cold(), "(Rt,Mu,Vvv.w).h", "h");
}

/// The forms with elements of `N` bytes.
fn family<const N: usize, Offset: Lane>(mut forms: Forms<false>, region: &str, lane: &str) {
    let enabled = |core: &Core, operands: &Operands| bits_of(core.q(operands.p));
    forms.custom(&format!("vtmp.{lane} = vgather{region}"), |core, operands| {
        gather::<N, Offset>(core, operands, u128::MAX);
    });
    forms.custom(&format!("if (Qs4) vtmp.{lane} = vgather{region}"), move |core, operands| {
        gather::<N, Offset>(core, operands, enabled(core, operands));
    });
    forms.custom(&format!("vscatter{region} = Vw"), |core, operands| {
        scatter::<N, Offset>(core, operands, u128::MAX);
    });
    forms.custom(&format!("if (Qs4) vscatter{region} = Vw"), move |core, operands| {
        scatter::<N, Offset>(core, operands, enabled(core, operands));
    });
    forms.custom(&format!("vscatter{region} += Vw"), accumulate::<N, Offset>);
}

/// Calls `visit` with the number and the address of each element that lies wholly in the region. Offsets lose
/// the bits that `ignored` has.
#[inline(always)]
fn elements<const N: usize, Offset: Lane>(
    core: &mut Core,
    operands: &Operands,
    ignored: u32,
    mut visit: impl FnMut(&mut Core, usize, u32),
) {
    let within_element = N as u32 - 1;
    let base = core.r(operands.t) & !within_element;
    let last_offset = modifier(core, operands) & !within_element;
    if last_offset.cast_signed() < 0 {
        return core.fail(Fault::Aborted("a scatter or gather has a region of negative length".into()));
    }
    // Offsets twice as wide as the elements come in a pair, with the even ones in its low vector.
    let vectors = size_of::<Offset>() / N;
    let offsets = [*core.v(operands.v), *core.v(operands.v ^ 1)];
    for _ in 0..vectors {
        core.time_scatter();
    }
    for i in 0..BYTES / N {
        let offset = offsets[i % vectors].at::<Offset>(i / vectors) as u32 & !ignored;
        if offset <= last_offset {
            visit(core, i, base.wrapping_add(offset));
        }
    }
}

/// The bits of a mask of bytes that cover element `i`, in their place.
#[inline(always)]
fn element_bits<const N: usize>(i: usize) -> u128 {
    ((1 << N) - 1) << (N * i)
}

fn gather<const N: usize, Offset: Lane>(core: &mut Core, operands: &Operands, enabled: u128) {
    let mut gathered = Register::default();
    let mut found = 0;
    elements::<N, Offset>(core, operands, 0, |core, i, address| {
        if enabled & element_bits::<N>(i) != 0 {
            gathered.bytes.as_chunks_mut().0[i] = core.gather_element::<N>(address);
            found |= element_bits::<N>(i);
        }
    });
    core.thread.vectors.gathered = gathered;
    core.thread.vectors.gathered_bytes = found & enabled;
}

#[inline(always)]
fn scatter<const N: usize, Offset: Lane>(core: &mut Core, operands: &Operands, enabled: u128) {
    let data = core.v(operands.w).bytes;
    elements::<N, Offset>(core, operands, 0, |core, i, address| {
        let element: [u8; N] = data.as_chunks().0[i];
        match enabled & element_bits::<N>(i) {
            0 => {}
            bits if bits == element_bits::<N>(i) => core.scatter_element(address, element),
            bits => {
                for byte in (0..N).filter(|byte| bits >> (N * i + byte) & 1 == 1) {
                    core.scatter_element(address.wrapping_add(byte as u32), [element[byte]]);
                }
            }
        }
    });
}

fn accumulate<const N: usize, Offset: Lane>(core: &mut Core, operands: &Operands) {
    let data = core.v(operands.w).bytes;
    let value = |bytes: [u8; N]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    elements::<N, Offset>(core, operands, N as u32 - 1, |core, i, address| {
        let sum = value(core.gather_element(address)) + value(data.as_chunks().0[i]);
        core.scatter_element::<N>(address, std::array::from_fn(|byte| sum.to_le_bytes()[byte]));
    });
}
