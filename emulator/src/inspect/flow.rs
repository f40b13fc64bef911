//! A function's packets, and which can follow which.
//!
//! Decoding follows the branches from the function's start. So data among the code is never taken for an
//! unknown instruction, and never shifts the packets that come after it.

use std::collections::BTreeMap;
use std::ops::Range;

use hexprof_isa::{DecodeError, Flow, Instruction, Packet};

use super::{packet_at, relative_to_pc, words_at};
use crate::library::Library;
use crate::memory::WORD_BYTES;

const PARSE_BITS: u32 = 0xc000;
const NOP: u32 = 0x7f00_0000;
/// What follows a call to one of these belongs to another path.
const NEVER_RETURN: [&str; 7] =
    ["abort", "exit", "_Exit", "_Assert", "__assert_fail", "__stack_chk_fail", "qurt_thread_exit"];

/// A packet, or words that should be one.
pub(super) struct Node {
    pub(super) words: Range<u32>,
    /// With a `nop` for each unknown word. `None` if the words cannot form a packet.
    pub(super) packet: Option<Packet>,
    pub(super) unknown: Vec<u32>,
    /// Indices of the nodes that can run next.
    pub(super) next: Vec<usize>,
}

impl Node {
    pub(super) fn instructions(&self) -> &[Instruction] {
        self.packet.as_ref().map_or(&[], |packet| &packet.instructions)
    }
}

/// A place still to decode, with what the path to it has set up.
#[derive(Clone, Copy)]
struct OpenPath {
    offset: u32,
    /// The starts of the inner and the outer hardware loop.
    loop_starts: [Option<u32>; 2],
    /// The latest table of jump targets whose address was taken.
    table: Option<u32>,
}

/// The nodes by rising offset. The first is where the function starts.
pub(super) fn nodes(library: &Library, span: &Range<u32>) -> Vec<Node> {
    let mut found = BTreeMap::new();
    let mut paths = vec![OpenPath { offset: span.start, loop_starts: [None; 2], table: None }];
    while let Some(mut path) = paths.pop() {
        if !span.contains(&path.offset)
            || !path.offset.is_multiple_of(WORD_BYTES)
            || found.contains_key(&path.offset)
        {
            continue;
        }
        let node = reached_node(library, path.offset, span.end);
        let targets = follow(library, span, &node, &mut path);
        paths.extend(targets.iter().map(|&offset| OpenPath { offset, ..path }));
        found.insert(path.offset, (node, targets));
    }
    let starts: Vec<_> = found.keys().copied().chain([span.end]).collect();
    let gaps: Vec<_> =
        found.values().zip(&starts[1..]).map(|((node, _), &end)| node.words.end..end).collect();
    for packet in gaps.into_iter().flat_map(|gap| sweep(library, gap)) {
        let words = packet.address..packet.end();
        let node = Node { words, packet: Some(packet), unknown: Vec::new(), next: Vec::new() };
        found.insert(node.words.start, (node, Vec::new()));
    }
    let starts: Vec<_> = found.keys().copied().collect();
    let linked = found.into_values().map(|(node, targets)| Node {
        next: targets.iter().filter_map(|target| starts.binary_search(target).ok()).collect(),
        ..node
    });
    linked.collect()
}

/// Every packet in `span` that decodes, stepping over the words that do not.
pub(super) fn sweep(library: &Library, span: Range<u32>) -> impl Iterator<Item = Packet> {
    let mut offset = span.start;
    std::iter::from_fn(move || {
        while offset < span.end {
            match packet_at(library, offset, span.end) {
                Ok(packet) => {
                    offset = packet.end();
                    return Some(packet);
                }
                Err(_) => offset = offset.saturating_add(WORD_BYTES),
            }
        }
        None
    })
}

fn reached_node(library: &Library, offset: u32, end: u32) -> Node {
    let mut words = words_at(library, offset, end);
    let last = words.iter().position(|word| matches!(word & PARSE_BITS, 0 | PARSE_BITS));
    words.truncate(last.map_or(words.len(), |last| last + 1));
    let original = words.clone();
    let mut unknown = Vec::new();
    let packet = loop {
        match hexprof_isa::decode(&words, offset) {
            Ok(packet) => break Some(packet),
            Err(DecodeError::Unknown { word, address }) if unknown.len() < words.len() => {
                let parse_bits = if word & PARSE_BITS == 0 { PARSE_BITS } else { word & PARSE_BITS };
                words[((address - offset) / WORD_BYTES) as usize] = NOP | parse_bits;
                unknown.push(word);
            }
            Err(_) => break None,
        }
    };
    if packet.is_none() {
        unknown = original;
    }
    Node {
        words: offset..offset.saturating_add(WORD_BYTES * words.len().max(1) as u32),
        packet,
        unknown,
        next: Vec::new(),
    }
}

/// The offsets that can run after `node`. It notes in `path` what the node sets up.
fn follow(library: &Library, span: &Range<u32>, node: &Node, path: &mut OpenPath) -> Vec<u32> {
    let mut targets = Vec::new();
    let mut falls_through = true;
    for instruction in node.instructions() {
        let leaves = match instruction.flow() {
            Flow::Jump(Some(target)) => {
                targets.push(target);
                true
            }
            Flow::Jump(None) => {
                targets.extend(path.table.into_iter().flat_map(|table| cases(library, span, table)));
                true
            }
            Flow::Call(Some(target)) => library.function_at(target).is_some_and(|called| {
                NEVER_RETURN.contains(&called.name.as_str()) || is_return_helper(&called.name)
            }),
            Flow::Return => true,
            Flow::Loop { level, start } => {
                path.loop_starts[usize::from(level)] = Some(start);
                false
            }
            _ => false,
        };
        falls_through &= !leaves || instruction.is_conditional();
        let table = relative_to_pc(instruction).filter(|&table| cases(library, span, table).next().is_some());
        path.table = table.or(path.table);
    }
    let ends_loop = node.packet.as_ref().map_or([false; 2], |packet| packet.ends_loop);
    targets.extend(path.loop_starts.iter().zip(ends_loop).filter_map(|(start, ends)| start.filter(|_| ends)));
    targets.extend(falls_through.then_some(node.words.end));
    targets.sort_unstable();
    targets.dedup();
    targets
}

/// It restores registers and returns for its caller.
fn is_return_helper(name: &str) -> bool {
    name.starts_with("__restore_") && name.ends_with("_deallocframe")
}

/// The targets of a `switch`: distances from the table's start, for as long as they land in the function.
fn cases<'a>(library: &'a Library, span: &'a Range<u32>, table: u32) -> impl Iterator<Item = u32> + 'a {
    const MAX_CASES: usize = 4096;
    let bytes = library.data_at(table).filter(|_| !span.contains(&table)).unwrap_or_default();
    let targets = bytes.as_chunks().0.iter().map(move |&word| table.wrapping_add(u32::from_le_bytes(word)));
    // The next table may follow at once. Its targets are shifted, and so mostly fall inside a packet.
    targets
        .take(MAX_CASES)
        .take_while(move |&target| span.contains(&target) && follows_packet(library, target))
}

fn follows_packet(library: &Library, offset: u32) -> bool {
    let before = words_at(library, offset.wrapping_sub(WORD_BYTES), offset);
    before.first().is_some_and(|word| matches!(word & PARSE_BITS, 0 | PARSE_BITS))
}
