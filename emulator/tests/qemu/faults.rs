//! The packets for which QEMU is no judge, because it does not do what the manuals say.

use hexprof_isa::{File, Flow, Instruction, Packet, Register};

use crate::program::QEMU_HAS_V73;

/// Whether the installed QEMU is known to get this packet wrong.
pub(crate) fn meets_qemu_fault(packet: &Packet) -> bool {
    let instructions = &packet.instructions;
    let branches = |instruction: &Instruction| !matches!(instruction.flow(), Flow::Next | Flow::Loop { .. });
    // It writes the link register even where an earlier jump cancels the call.
    let mut later_branches = instructions.iter().filter(|instruction| branches(instruction)).skip(1);
    let has_second_call = later_branches.any(|second| matches!(second.flow(), Flow::Call(_)));
    // It gives a vector load slot 0 unless a store follows, and then finds no slot for the rest.
    let is_vector_access = |instruction: &&Instruction| instruction.form.shape.contains("vmem");
    let mut from_access = instructions.iter().skip_while(|instruction| !is_vector_access(instruction));
    let lacks_slot = from_access.any(|later| !later.form.loads && !later.form.stores);
    // QEMU 10 can misjudge a new predicate whose bits differ. QEMU 7.2 agrees with us.
    let has_mixed_bits = |instruction: &Instruction| {
        let is_compare = ["= cmp", "= !cmp", ";"].iter().any(|mark| instruction.form.shape.contains(mark));
        !is_compare && instruction.writes().any(|result| result.file == File::Predicate)
    };
    let jumps_on_new =
        |instruction: &Instruction| branches(instruction) && instruction.form.shape.contains("P.new");
    let misjumps = instructions.iter().any(has_mixed_bits) && instructions.iter().any(jumps_on_new);
    // QEMU 7.2 can give an access the slot of another instruction, and then cancels both together.
    let accesses = |instruction: &Instruction| instruction.form.loads || instruction.form.stores;
    let shares_slot = !*QEMU_HAS_V73
        && instructions.iter().any(accesses)
        && instructions.iter().any(|other| other.is_conditional() && !accesses(other));
    shares_slot
        || has_second_call
        || misjumps
        || lacks_slot
        || instructions.iter().any(|instruction| misreads_vector(instruction, packet))
}

/// QEMU 10 rounds a subnormal tie of `sfmpy:lib` away from zero. QEMU 7.2 rounds it to even, as we do.
pub(crate) fn is_excused(packet: &Packet, ours: &[u32], theirs: &[u32]) -> bool {
    let is_tie = |(&ours, &theirs): (&u32, &u32)| theirs == ours.wrapping_add(1) && ours & 0x7f80_0001 == 0;
    packet.instructions.iter().any(|instruction| instruction.form.shape.ends_with(":lib"))
        && ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).all(is_tie)
}

/// Beside a `.tmp` copy it can miss a `.cur` load, read the copy as its own source, and find no `.new` value.
/// And where a `.cur` load's condition fails, it shows another instruction's result in place of the old value.
fn misreads_vector(instruction: &Instruction, packet: &Packet) -> bool {
    let registers = || {
        packet
            .instructions
            .iter()
            .flat_map(Instruction::registers)
            .filter(|register| register.file == File::Vector)
    };
    let overlap = |a: Register, b: Register| a.parts().any(|part| b.parts().any(|other| other == part));
    instruction.writes().any(|result| {
        let is_forwarded =
            |source: Register| registers().any(|other| (other.cur || other.tmp) && overlap(source, other));
        let has_forwarded_source =
            instruction.reads().any(|source| source.file == File::Vector && is_forwarded(source));
        let is_stored = registers().any(|other| other.new && overlap(result, other));
        let writers = registers().filter(|other| other.written && overlap(result, *other)).count();
        let hides_load = registers().any(|other| other.cur);
        result.tmp && (has_forwarded_source || is_stored || hides_load) || result.cur && writers > 1
    })
}
