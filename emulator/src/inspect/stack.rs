//! Vector spills: loads and stores of a vector at a fixed place on the stack.
//!
//! A `vmem` reaches only eight vectors from its base, so compilers spill through other registers too. A
//! register counts if on every path it is the stack or frame pointer plus a constant.

use hexprof_isa::{File, Flow, Instruction, Unit};

use super::flow::Node;

/// A bit for each general register.
type RegisterSet = u32;
const STACK_AND_FRAME_POINTER: RegisterSet = 0b11 << 29;
const LOST_IN_A_CALL: RegisterSet = 0xffff | 1 << 28;
/// The forms that leave a pointer at a fixed place.
const KEEP_PLACE: [&str; 3] = ["R = add(R,#)", "R = and(R,#)", "R = R"];

/// For each node, how many of its instructions spill or reload a vector.
pub(super) fn spills_of_each(nodes: &[Node]) -> Vec<u8> {
    let mut on_entry: Vec<Option<RegisterSet>> = vec![None; nodes.len()];
    let mut pending = vec![(0, STACK_AND_FRAME_POINTER)];
    while let Some((index, arriving)) = pending.pop() {
        let Some(known) = on_entry.get_mut(index) else { continue };
        let common = known.map_or(arriving, |known| known & arriving);
        if known.replace(common) != Some(common) {
            let leaving = after(&nodes[index], common);
            pending.extend(nodes[index].next.iter().map(|&next| (next, leaving)));
        }
    }
    let count = |(node, pointers): (&Node, Option<RegisterSet>)| {
        let pointers = pointers.unwrap_or(STACK_AND_FRAME_POINTER);
        node.instructions().iter().filter(|instruction| is_spill(instruction, pointers)).count() as u8
    };
    nodes.iter().zip(on_entry).map(count).collect()
}

fn is_spill(instruction: &Instruction, pointers: RegisterSet) -> bool {
    // One that steps its base walks through an array.
    let is_fixed = |base: u8| pointers & !written(instruction) & 1 << base != 0;
    matches!(instruction.form.unit, Unit::Hvx(_)) && instruction.base().is_some_and(is_fixed)
}

/// The registers that point to a fixed place after a packet, given those before it.
fn after(node: &Node, pointers: RegisterSet) -> RegisterSet {
    let mut result = pointers;
    let mut calls = false;
    for instruction in node.instructions() {
        calls |= matches!(instruction.flow(), Flow::Call(_));
        let shape = &instruction.form.shape;
        let action =
            shape.split_once(") ").filter(|_| instruction.is_conditional()).map_or(&**shape, |parts| parts.1);
        let from_pointer = read(instruction) & pointers != 0 && KEEP_PLACE.contains(&action);
        if !from_pointer {
            result &= !written(instruction);
        } else if !instruction.is_conditional() {
            result |= written(instruction);
        }
    }
    STACK_AND_FRAME_POINTER | if calls { result & !LOST_IN_A_CALL } else { result }
}

fn read(instruction: &Instruction) -> RegisterSet {
    general(instruction.reads())
}

fn written(instruction: &Instruction) -> RegisterSet {
    general(instruction.writes())
}

fn general(registers: impl Iterator<Item = hexprof_isa::Register>) -> RegisterSet {
    let parts =
        registers.filter(|register| register.file == File::General).flat_map(hexprof_isa::Register::parts);
    parts.fold(0, |set, index| set | 1 << index)
}
