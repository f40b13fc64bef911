//! A function as the plain data that the views show.

use hexprof_isa::{Flow, Instruction, Packet, Unit};
use hexprof_model::code::{Helper, ListedPacket, Listing, Site};

use super::flow::{self, Node};
use super::{Inspector, loops, stack};
use crate::library::Function;

/// Whether to spend the time on text and source lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Outline,
    Full,
}

pub(super) fn of(inspector: &Inspector, function: &Function, detail: Detail) -> Listing {
    let nodes = flow::nodes(&inspector.library, &(function.start..function.start + function.size));
    let mut listing = Listing::default();
    listing.name.clone_from(&function.name);
    listing.address = function.start;
    listing.bytes = function.size;
    let facts = loops::around_each(&nodes).into_iter().zip(stack::spills_of_each(&nodes));
    for (node, (loops, vector_spills)) in nodes.iter().zip(facts) {
        let mut packet = ListedPacket::default();
        packet.site.address = Some(node.words.start);
        packet.site.loops = loops;
        packet.site.vector_spills = vector_spills;
        packet.site.instructions = node.instructions().len() as u8;
        packet.site.hvx_units = node.instructions().iter().map(hvx_units).sum::<u8>().min(Site::HVX_UNITS);
        packet.suffix = node.packet.as_ref().map_or("", Packet::suffix);
        packet.unknown_words = node.unknown.len() as u8;
        let mut called =
            node.instructions().iter().filter_map(|instruction| callee(inspector, function, instruction));
        packet.helper = called.find_map(|callee| Helper::named(&callee.name));
        if detail == Detail::Full {
            packet.site.frames = inspector.frames_at(node.words.start);
            packet.text = text(inspector, function, node);
        }
        listing.packets.push(packet);
    }
    listing
}

fn hvx_units(instruction: &Instruction) -> u8 {
    let Unit::Hvx(held) = instruction.form.unit else { return 0 };
    let kinds = u8::from(held.alu || held.multiply) + u8::from(held.shift) + u8::from(held.permute);
    if held.double { kinds.max(2) } else { kinds }
}

/// The other function that an instruction calls or jumps to.
fn callee<'a>(
    inspector: &'a Inspector,
    caller: &Function,
    instruction: &Instruction,
) -> Option<&'a Function> {
    match instruction.flow() {
        Flow::Call(Some(target)) => inspector.function_at(target),
        Flow::Jump(Some(target)) => {
            inspector.function_at(target).filter(|callee| callee.start != caller.start)
        }
        _ => None,
    }
}

fn text(inspector: &Inspector, function: &Function, node: &Node) -> Vec<String> {
    let known = node.instructions().iter().map(|instruction| {
        let text = instruction.to_string();
        let named = callee(inspector, function, instruction)
            .filter(|callee| instruction.target() == Some(callee.start));
        match named.and_then(|callee| Some((text.strip_suffix(&format!("{:#x}", callee.start))?, callee))) {
            Some((start, callee)) => format!("{start}{}", callee.name),
            None => text,
        }
    });
    // The decoder saw a `nop` in place of each unknown word.
    let known = known.filter(|text| node.unknown.is_empty() || text != "nop");
    node.unknown.iter().map(|word| format!(".word {word:#010x}")).chain(known).collect()
}
