//! Makes a random packet safe to run: its accesses go to the scratch memory, and its branches land just after it.

use fastrand::Rng;
use hexprof_isa::{File, Flow, Instruction, Packet, Unit, Value, decode};

use crate::case::Case;
use crate::program::QEMU_HAS_V73;
use crate::state::{Extent, SCRATCH, SCRATCH_BYTES, State, VECTOR_SCRATCH, VECTOR_SCRATCH_BYTES};
use crate::values;

const PARSE_BITS: u32 = 0xc000;
/// A gather stores to the last vector of the scratch memory, and its offsets stay clear of that.
const LAST_VECTOR: u32 = VECTOR_SCRATCH + VECTOR_SCRATCH_BYTES - 128;
const REGION_BYTES: u32 = LAST_VECTOR - VECTOR_SCRATCH - 32;

/// The case for `words` at `address`. `None` if they cannot be made safe.
pub(crate) fn case(
    mut words: Vec<u32>,
    address: u32,
    extent: Extent,
    states: usize,
    rng: &mut Rng,
) -> Option<Case> {
    let packet = decode(&words, address).ok()?;
    let mut claimed = Vec::new();
    for (at, instruction) in packet.instructions.iter().enumerate() {
        if let Flow::Jump(Some(_)) | Flow::Call(Some(_)) = instruction.flow() {
            let target =
                instruction.operands.iter().position(|operand| matches!(operand.value, Value::Target(_)))?;
            set_number(&mut words, address, at, target, landing(&packet, rng))?;
        }
        if let Some(absolute) = Access::of(instruction).and_then(|access| access.absolute()) {
            set_number(&mut words, address, at, absolute, SCRATCH + 8 * rng.u32(..8))?;
        }
        if has_offsets(instruction) {
            // Offsets that the packet itself makes would not be the prepared ones.
            let mut results = packet.instructions.iter().flat_map(Instruction::writes);
            let offsets = instruction.register('v')?;
            let is_offsets = |part: u8| offsets.parts().any(|other| other == part);
            (!results.any(|result| (result.cur || result.tmp) && result.parts().any(is_offsets)))
                .then_some(())?;
        }
        for register in address_registers(instruction) {
            (!claimed.contains(&register)).then(|| claimed.push(register))?;
        }
    }
    let packet = decode(&words, address).ok()?;
    let states = (0..states).map(|_| prepared(&packet, extent, rng)).collect();
    Some(Case { words, packet, states })
}

fn landing(packet: &Packet, rng: &mut Rng) -> u32 {
    packet.end() + 4 * rng.u32(..3)
}

/// Flips bits, one at a time, for as long as that brings one operand nearer to `wanted` and changes no other.
fn set_number(
    words: &mut [u32],
    address: u32,
    instruction: usize,
    operand: usize,
    wanted: u32,
) -> Option<()> {
    let read = |words: &[u32]| {
        let mut packet = decode(words, address).ok()?;
        let distance = match packet.instructions.get_mut(instruction)?.operands.get_mut(operand)?.value {
            Value::Target(target) => target.wrapping_sub(address) ^ (wanted - address),
            Value::Immediate(value) => value as u32 ^ wanted,
            Value::Register(_) => return None,
        };
        packet.instructions[instruction].operands.remove(operand);
        let rest: Vec<_> =
            packet.instructions.into_iter().map(|other| (other.form.id, other.operands)).collect();
        Some((distance, rest))
    };
    let (mut distance, rest) = read(words)?;
    for at in 0..words.len() {
        for bit in (0..28).map(|bit| 1 << bit).filter(|bit| bit & PARSE_BITS == 0) {
            words[at] ^= bit;
            match read(words) {
                Some((nearer, same)) if nearer < distance && same == rest => distance = nearer,
                _ => words[at] ^= bit,
            }
        }
    }
    (distance == 0).then_some(())
}

/// An instruction's addressing mode.
struct Access<'a> {
    mode: &'a str,
    /// The position of the mode's first operand.
    first: usize,
}

impl Access<'_> {
    fn of(instruction: &Instruction) -> Option<Self> {
        let shape = instruction.form.shape.as_str();
        let (before, rest) = shape.split_at(shape.find("mem").or_else(|| shape.find("dczeroa"))?);
        let (_, mode) = rest.split_once('(')?;
        let first = usize::from(before.starts_with("if")) + usize::from(before.contains('='));
        Some(Self { mode: mode.split([')', ',']).next()?, first })
    }

    /// The position of the operand that is an address by itself.
    fn absolute(&self) -> Option<usize> {
        ["#", "R=#", "R<<#+#"].iter().position(|&mode| mode == self.mode).map(|after| self.first + after)
    }
}

#[derive(PartialEq)]
struct RegisterName {
    file: File,
    index: u8,
}

/// The registers that [`prepare`] sets. Two instructions cannot share one.
fn address_registers(instruction: &Instruction) -> Vec<RegisterName> {
    let count = match Access::of(instruction) {
        Some(Access { mode: "#" | "R=#", .. }) => 0,
        Some(Access { mode: "R+R<<#", .. }) => 2,
        Some(_) => 1,
        None if has_offsets(instruction) => 2,
        None => usize::from(is_indirect(instruction) || instruction.form.shape.contains("alloc")),
    };
    // A load's destination may be read too, but the address comes after it.
    let is_address = |register: &hexprof_isa::Register| {
        matches!(register.file, File::General | File::Control | File::Modifier) && register.width == 1
    };
    instruction
        .reads()
        .filter(is_address)
        .take(count)
        .map(|register| RegisterName { file: register.file, index: register.index })
        .collect()
}

fn is_indirect(instruction: &Instruction) -> bool {
    matches!(instruction.flow(), Flow::Jump(None) | Flow::Call(None) | Flow::Return)
        && instruction.form.unit == Unit::Jump
}

/// Whether it is a scatter or a gather.
fn has_offsets(instruction: &Instruction) -> bool {
    ["vscatter", "vgather"].iter().any(|name| instruction.form.shape.contains(name))
}

/// Gives a scatter or gather a region, and offsets of which some collide. QEMU would not drop those outside it.
fn prepare_region(instruction: &Instruction, state: &mut State, rng: &mut Rng) {
    let register = |letter| instruction.register(letter).expect("a scatter or gather has this operand");
    let element_bytes = if instruction.form.syntax.contains(").w") { 4 } else { 2 };
    *state.general(register('t').index) = VECTOR_SCRATCH + 4 * rng.u32(..8);
    *state.control(&register('u').to_string()) = REGION_BYTES - 1;
    let mut offset = || rng.u32(..REGION_BYTES) / element_bytes * element_bytes;
    let are_halfwords = instruction.form.syntax.contains("Vv.h");
    for part in register('v').parts() {
        state.vector(part).fill_with(|| if are_halfwords { offset() << 16 | offset() } else { offset() });
    }
}

fn prepared(packet: &Packet, extent: Extent, rng: &mut Rng) -> State {
    let mut state = values::state(extent, rng);
    for (ends, [start, count]) in packet.ends_loop.iter().zip([["sa0", "lc0"], ["sa1", "lc1"]]) {
        if *ends {
            *state.control(start) = landing(packet, rng);
            *state.control(count) = rng.u32(..4);
        }
    }
    // QEMU 7.2 adds `gp` to an absolute address.
    if !*QEMU_HAS_V73 {
        *state.control("gp") = 0;
    }
    // QEMU applies the key to the wrong word of a frame's record, except in a return.
    if packet.instructions.iter().any(|instruction| instruction.form.shape.contains("frame")) {
        *state.control("framekey") = 0;
    }
    for instruction in &packet.instructions {
        prepare(instruction, landing(packet, rng), &mut state, rng);
    }
    state
}

fn prepare(instruction: &Instruction, landing: u32, state: &mut State, rng: &mut Rng) {
    let registers = address_registers(instruction);
    let Some(&RegisterName { index: base, .. }) = registers.first() else { return };
    let shape = instruction.form.shape.as_str();
    if has_offsets(instruction) {
        return prepare_region(instruction, state, rng);
    }
    if shape.contains("vmem") {
        let vectors = instruction.immediate('i').filter(|_| shape.contains("(R+#)")).unwrap_or(0);
        let anywhere = VECTOR_SCRATCH + 128 * rng.u32(..3) + rng.u32(..128) * rng.u32(..4).min(1);
        let is_gathered = instruction.reads().any(|register| register.file == File::Gathered);
        let address = if is_gathered { LAST_VECTOR } else { anywhere };
        *state.general(base) = address.wrapping_sub(vectors.wrapping_mul(128));
        return;
    }
    let bytes = match shape {
        _ if shape.contains("memd") || shape.contains("alloc") => 8,
        _ if shape.contains("memw") || shape.contains("RR = memb") || shape.contains("RR = memub") => 4,
        _ if shape.contains("h(") || shape.contains("h_fifo") => 2,
        _ => 1,
    };
    // A narrow range, so that two accesses in one packet often meet.
    let address = SCRATCH + SCRATCH_BYTES / 2 + rng.u32(..16) / bytes * bytes;
    let Some(access) = Access::of(instruction) else {
        *state.general(base) = if is_indirect(instruction) { landing } else { address };
        if shape.contains("return") {
            *state.memory(address + 4) = landing ^ *state.control("framekey");
        }
        return;
    };
    let number = |after: usize| instruction.operands[access.first + after].number().expect("a constant");
    match access.mode {
        "R+#" => *state.general(base) = address.wrapping_sub(number(1)),
        "C+#" => *state.control("gp") = address.wrapping_sub(number(1)) & !63,
        "R+R<<#" => {
            *state.general(base) = address.wrapping_sub(*state.general(registers[1].index) << number(2));
        }
        "R<<#+#" => *state.general(base) = (8 * rng.u32(..8)) >> number(1),
        "R++M:brev" => *state.general(base) = address & !0xffff | u32::from((address as u16).reverse_bits()),
        _ => *state.general(base) = address,
    }
    if access.mode.contains("circ") {
        for [modifier, start] in [["m0", "cs0"], ["m1", "cs1"]] {
            let alignment = if rng.u32(..4) == 0 { rng.u32(..16) << 24 } else { 0 };
            let increment = [rng.u32(..) & 0xf0fe_0000, rng.u32(..4) << 17, 0xf0fe_0000][rng.usize(..3)];
            *state.control(modifier) = increment | alignment | rng.u32(..40);
            *state.control(start) = address - rng.u32(..20);
        }
    }
}
