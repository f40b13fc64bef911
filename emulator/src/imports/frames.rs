//! The routines that save and restore `r16` to `r27` for a function, which `-Os` calls to make code small.
//!
//! They work on their caller's frame: the pair `r17:16` lies 8 bytes under the frame pointer, and each higher
//! pair under the one before.

use super::Table;
use crate::memory::PAIR_BYTES;
use crate::processor::{LINK_REGISTER, STACK_POINTER};
use crate::{Call, Fault, Outcome};

const FIRST_SAVED: u8 = 16;
const FRAME_POINTER: u8 = 30;
/// The control register that scrambles a saved return address.
const FRAME_KEY: u8 = 17;
const PACKET_CYCLES: u64 = 2;
/// Two pairs move in a packet.
const REGISTERS_PER_PACKET: u64 = 4;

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

/// Where a pair of registers is saved.
struct SavedPair {
    register: u8,
    address: u32,
}

fn slots(call: &mut Call<'_>, last: u8) -> impl Iterator<Item = SavedPair> + use<> {
    let frame = call.core().r(FRAME_POINTER);
    // One more packet returns.
    call.spend(PACKET_CYCLES * (1 + u64::from(last - FIRST_SAVED).div_ceil(REGISTERS_PER_PACKET)));
    let pairs = (FIRST_SAVED..last).step_by(2).zip(1..);
    pairs.map(move |(register, slot)| SavedPair { register, address: frame.wrapping_sub(PAIR_BYTES * slot) })
}

fn save(call: &mut Call<'_>, last: u8) -> Result<Outcome, Fault> {
    for SavedPair { register, address } in slots(call, last) {
        let pair = call.core().rr(register);
        call.memory().write(address, &pair.to_le_bytes())?;
    }
    Ok(Outcome::Done)
}

fn restore(call: &mut Call<'_>, last: u8) -> Result<(), Fault> {
    let frame = call.core().r(FRAME_POINTER);
    let frame_record = SavedPair { register: FRAME_POINTER, address: frame };
    for SavedPair { register, address } in slots(call, last).chain([frame_record]) {
        let mut pair = [0; PAIR_BYTES as usize];
        call.memory().read(address, &mut pair)?;
        call.core().set_rr(register, u64::from_le_bytes(pair));
    }
    let core = call.core();
    core.set_r(LINK_REGISTER, core.r(LINK_REGISTER) ^ core.c(FRAME_KEY));
    core.set_r(STACK_POINTER, frame.wrapping_add(PAIR_BYTES));
    Ok(())
}
