//! The routines that save and restore `r16` to `r27` for a function, which `-Os` calls to make code small.
//!
//! They work on their caller's frame: the pair `r17:16` lies 8 bytes under the frame pointer, and each higher
//! pair under the one before.

use super::Table;
use crate::processor::{LINK_REGISTER, STACK_POINTER};
use crate::{Call, Fault, Outcome};

const FIRST_SAVED: u8 = 16;
const FRAME_POINTER: u8 = 30;
/// The control register that scrambles a saved return address.
const FRAME_KEY: u8 = 17;
const PACKET_CYCLES: u64 = 2;

macro_rules! through {
    ($($last:literal)*) => {&[$(
        (concat!("__save_r16_through_r", $last), |call| save(call, $last)),
        (concat!("__save_r16_through_r", $last, "_stkchk"), |call| save(call, $last)),
        (concat!("__restore_r16_through_r", $last, "_and_deallocframe"), |call| {
            restore(call, $last).map(|()| Outcome::Done)
        }),
        // This one is called, and comes back with its caller's return address in the link register.
        (concat!("__restore_r16_through_r", $last, "_and_deallocframe_before_tailcall"), |call| {
            let back = call.core().r(LINK_REGISTER);
            restore(call, $last).map(|()| Outcome::ReturnTo(back))
        }),
    )*]};
}

pub(super) const TABLE: Table = through!(17 19 21 23 25 27);

/// Each pair's first register and its address.
fn slots(call: &mut Call<'_>, last: u8) -> impl Iterator<Item = (u8, u32)> + use<> {
    let frame = call.core().r(FRAME_POINTER);
    // Two pairs move in a packet, and one more returns.
    call.spend(PACKET_CYCLES * (1 + u64::from(last - FIRST_SAVED).div_ceil(4)));
    (FIRST_SAVED..last).step_by(2).zip((1..).map(move |slot| frame.wrapping_sub(8 * slot)))
}

fn save(call: &mut Call<'_>, last: u8) -> Result<Outcome, Fault> {
    for (register, address) in slots(call, last) {
        let pair = call.core().rr(register);
        call.memory().write(address, &pair.to_le_bytes())?;
    }
    Ok(Outcome::Done)
}

fn restore(call: &mut Call<'_>, last: u8) -> Result<(), Fault> {
    let frame = call.core().r(FRAME_POINTER);
    for (register, address) in slots(call, last).chain([(FRAME_POINTER, frame)]) {
        let mut pair = [0; 8];
        call.memory().read(address, &mut pair)?;
        call.core().set_rr(register, u64::from_le_bytes(pair));
    }
    let core = call.core();
    core.set_r(LINK_REGISTER, core.r(LINK_REGISTER) ^ core.c(FRAME_KEY));
    core.set_r(STACK_POINTER, frame.wrapping_add(8));
    Ok(())
}
