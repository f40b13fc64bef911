//! Loads and stores, in each addressing mode and under each condition.
//!
//! The translator gives `.cur`, `.tmp` and `.new` their meaning, and `:nt` is only a hint, so such forms share
//! the code of the plain ones.

use super::catalog::{Catalog, Forms};
use super::register::{BYTES, bits_of, window};
use crate::processor::Core;
use crate::translate::Operands;

/// The number of `m0` among the control registers.
const FIRST_MODIFIER: u8 = 6;

/// The value of `Mu`.
#[inline(always)]
pub(super) fn modifier(core: &Core, operands: &Operands) -> u32 {
    core.c(FIRST_MODIFIER + operands.m % 2)
}

/// An addressing mode.
trait Addressing: 'static {
    const SYNTAX: &str;
    /// The address of the access. It also advances the base register.
    fn address(core: &mut Core, operands: &Operands) -> u32;
}

struct Offset;
impl Addressing for Offset {
    const SYNTAX: &str = "Rt+#s4";
    #[inline(always)]
    fn address(core: &mut Core, operands: &Operands) -> u32 {
        core.r(operands.t).wrapping_add(operands.i.wrapping_mul(BYTES as u32))
    }
}

struct Increment;
impl Addressing for Increment {
    const SYNTAX: &str = "Rx++#s3";
    #[inline(always)]
    fn address(core: &mut Core, operands: &Operands) -> u32 {
        advance(core, operands, operands.i.wrapping_mul(BYTES as u32))
    }
}

struct Modified;
impl Addressing for Modified {
    const SYNTAX: &str = "Rx++Mu";
    #[inline(always)]
    fn address(core: &mut Core, operands: &Operands) -> u32 {
        advance(core, operands, modifier(core, operands))
    }
}

#[inline(always)]
fn advance(core: &mut Core, operands: &Operands, step: u32) -> u32 {
    let address = core.r(operands.x);
    core.set_r(operands.x, address.wrapping_add(step));
    address
}

/// An access as a closure. Passed by its name it would be called through a shim, without the host's vector unit.
macro_rules! inlined {
    ($access:expr) => {
        as_access(
            #[inline(always)]
            |core, operands, address| $access(core, operands, address),
        )
    };
}

/// Gives a closure its parameters' types.
fn as_access<F: Fn(&mut Core, &Operands, u32)>(access: F) -> F {
    access
}

pub(super) fn add(catalog: &mut Catalog) {
    accesses::<Offset>(catalog);
    accesses::<Increment>(catalog);
    accesses::<Modified>(catalog);
}

fn accesses<M: Addressing>(catalog: &mut Catalog) {
    let mut forms = catalog.hot();
    let at = M::SYNTAX;
    for hint in ["", ":nt"] {
        for use_ in ["", ".cur", ".tmp"] {
            conditional::<M>(&mut forms, &format!("Vd{use_} = vmem({at}){hint}"), inlined!(load));
        }
        for source in ["Vs", "Os8.new"] {
            conditional::<M>(&mut forms, &format!("vmem({at}){hint} = {source}"), inlined!(store));
        }
        conditional::<M>(&mut forms, &format!("vmem({at}){hint} = vtmp.new"), store_gathered);
        always::<M>(&mut forms, &format!("if (Qv4) vmem({at}){hint} = Vs"), inlined!(store_masked::<true>));
        always::<M>(&mut forms, &format!("if (!Qv4) vmem({at}){hint} = Vs"), inlined!(store_masked::<false>));
    }
    conditional::<M>(&mut forms, &format!("vmemu({at}) = Vs"), inlined!(store_unaligned));
    always::<M>(&mut forms, &format!("Vd = vmemu({at})"), inlined!(load_unaligned));
    // A scatter is complete when its packet ends, so there is nothing to wait for.
    always::<M>(&mut forms, &format!("vmem({at}):scatter_release"), |_, _, _| {});
}

fn always<M: Addressing>(
    forms: &mut Forms<true>,
    syntax: &str,
    access: impl Fn(&mut Core, &Operands, u32) + Copy + 'static,
) {
    forms.custom(
        syntax,
        #[inline(always)]
        move |core, operands| {
            let address = M::address(core, operands);
            access(core, operands, address);
        },
    );
}

/// The form without a condition, and its two forms under a scalar predicate.
fn conditional<M: Addressing>(
    forms: &mut Forms<true>,
    syntax: &str,
    access: impl Fn(&mut Core, &Operands, u32) + Copy + 'static,
) {
    always::<M>(forms, syntax, access);
    let when = move |core: &mut Core, operands: &Operands, sense: u8| {
        if core.p(operands.p) & 1 == sense {
            let address = M::address(core, operands);
            access(core, operands, address);
        }
    };
    forms.custom(&format!("if (Pv) {syntax}"), move |core, operands| when(core, operands, 1));
    forms.custom(&format!("if (!Pv) {syntax}"), move |core, operands| when(core, operands, 0));
}

#[inline(always)]
fn load(core: &mut Core, operands: &Operands, address: u32) {
    *core.v_mut(operands.d) = core.load_vector(address).into();
}

#[inline(always)]
fn store(core: &mut Core, operands: &Operands, address: u32) {
    let bytes = core.v(operands.s).bytes;
    core.store_vector(address, &bytes);
}

fn store_gathered(core: &mut Core, _: &Operands, address: u32) {
    if !core.is_vtcm(address) {
        return core.fail(crate::Fault::OutsideVtcm { user: "a gather", address });
    }
    let bytes = core.thread.vectors.gathered.bytes;
    core.store_vector_masked(address, &bytes, core.thread.vectors.gathered_bytes);
}

#[inline(always)]
fn store_masked<const SENSE: bool>(core: &mut Core, operands: &Operands, address: u32) {
    let bytes = core.v(operands.s).bytes;
    let set = bits_of(core.q(operands.p));
    core.store_vector_masked(address, &bytes, if SENSE { set } else { !set });
}

/// An address that is aligned after all does not touch the next vector.
#[inline(always)]
fn load_unaligned(core: &mut Core, operands: &Operands, address: u32) {
    let start = address as usize % BYTES;
    let low = core.load_vector_part(address, u128::MAX << start);
    *core.v_mut(operands.d) = if start == 0 {
        low.into()
    } else {
        core.spend(core.costs.vector_packet);
        window(&low, &core.load_vector_part(address.wrapping_add(BYTES as u32), !(u128::MAX << start)), start)
    };
}

#[inline(always)]
fn store_unaligned(core: &mut Core, operands: &Operands, address: u32) {
    let start = address as usize % BYTES;
    let bytes = core.v(operands.s).bytes;
    if start == 0 {
        return core.store_vector(address, &bytes);
    }
    core.spend(core.costs.vector_packet);
    let rotated = window(&bytes, &bytes, BYTES - start).bytes;
    core.store_vector_masked(address, &rotated, u128::MAX << start);
    core.store_vector_masked(address.wrapping_add(BYTES as u32), &rotated, !(u128::MAX << start));
}
