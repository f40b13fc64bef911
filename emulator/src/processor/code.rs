//! Packets, each decoded and translated once, when a thread first reaches it.

use std::ops::Range;

use hexprof_isa::{Flow, MAX_PACKET_WORDS, Packet, Unit};

use super::{Core, Exit};
use crate::memory::{CODE_END, Page, WORD_BYTES};
use crate::time::Dependencies;
use crate::translate::{Operands, Step, translate};
use crate::{Fault, Memory};

/// Addresses that stand for imports, one to a word. Nothing is mapped there.
pub(crate) const TRAPS: Range<u32> = 0x8000..0x1_0000;

#[expect(clippy::struct_excessive_bools, reason = "independent facts about a packet")]
pub(super) struct Translated {
    pub steps: Box<[Step]>,
    /// The address after it.
    pub end: u32,
    /// Its place in [`Code::packets`].
    pub index: u32,
    pub dependencies: Dependencies,
    pub is_vector: bool,
    /// It may jump, call or return. The end of a hardware loop costs nothing, and does not count.
    pub branches: bool,
    pub calls: bool,
    /// It touches only scalar registers and memory, so a trial can undo it.
    pub can_be_tried: bool,
}

#[derive(Default)]
pub(crate) struct Code {
    /// For each word of the address space so far, 1 more than its packet's index, or 0.
    by_word: Vec<u32>,
    packets: Vec<Translated>,
}

impl Code {
    #[inline(always)]
    pub(super) fn get(&self, address: u32) -> Option<&Translated> {
        // The rotation turns a misaligned address into one that is out of range.
        let number = *self.by_word.get(address.rotate_right(2) as usize)?;
        self.packets.get((number as usize).wrapping_sub(1))
    }

    #[cold]
    pub(super) fn add(&mut self, address: u32, memory: &Memory, arch: u32) -> Result<(), Fault> {
        let index = self.packets.len() as u32;
        let is_trap = TRAPS.contains(&address) && address.is_multiple_of(WORD_BYTES);
        let packet =
            if is_trap { trap(address, index) } else { translated(&fetch(address, memory)?, index, arch)? };
        let word = (address / WORD_BYTES) as usize;
        if self.by_word.len() <= word {
            self.by_word.resize(word + 1, 0);
        }
        self.by_word[word] = index + 1;
        self.packets.push(packet);
        Ok(())
    }
}

fn fetch(address: u32, memory: &Memory) -> Result<Packet, Fault> {
    let is_code =
        |at: u32| at < CODE_END && at.is_multiple_of(WORD_BYTES) && memory.page(at).has(Page::EXECUTE);
    if !is_code(address) {
        return Err(Fault::NoCode { address });
    }
    let addresses =
        (address..).step_by(WORD_BYTES as usize).take(MAX_PACKET_WORDS).take_while(|&at| is_code(at));
    let words: Vec<u32> = addresses.map_while(|at| memory.read_word(at).ok()).collect();
    Ok(hexprof_isa::decode(&words, address)?)
}

fn translated(packet: &Packet, index: u32, arch: u32) -> Result<Translated, Fault> {
    let instructions = || packet.instructions.iter();
    if let Some(newer) = instructions().find(|instruction| instruction.form.since > arch) {
        return Err(Fault::TooNew { instruction: newer.to_string(), since: newer.form.since, arch });
    }
    let is_scalar = |form: &hexprof_isa::Form| match form.unit {
        Unit::Hvx(_) | Unit::Hmx => false,
        Unit::Dma => crate::dma::only_polls(form),
        _ => true,
    };
    Ok(Translated {
        steps: translate(packet, arch)?.into(),
        end: packet.end(),
        index,
        dependencies: Dependencies::of(packet),
        is_vector: instructions().any(|instruction| matches!(instruction.form.unit, Unit::Hvx(_))),
        branches: instructions()
            .any(|instruction| !matches!(instruction.flow(), Flow::Next | Flow::Loop { .. })),
        calls: instructions().any(|instruction| matches!(instruction.flow(), Flow::Call(_))),
        can_be_tried: instructions().all(|instruction| is_scalar(instruction.form)),
    })
}

/// The thread stays at the trap until the machine has served it.
fn trap(address: u32, index: u32) -> Translated {
    let step = Step { exec: |core: &mut Core, _| core.give_way(Exit::Trap), operands: Operands::default() };
    Translated {
        steps: Box::new([step]),
        end: address,
        index,
        dependencies: Dependencies::default(),
        is_vector: false,
        branches: false,
        calls: false,
        can_be_tried: false,
    }
}
