//! What a library's functions hold, counted without running them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hexprof_model::code::{Helper, ListedPacket, Listing, SourceFrame};
use serde::Serialize;

use super::AnnotatedListing;

/// One function's counts. They count places in the code, not how often each runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FunctionCounts {
    /// Its symbol.
    pub name: String,
    /// Its offset in the library.
    pub address: u32,
    /// Its length.
    pub bytes: u32,
    /// Its packets.
    pub packets: u64,
    /// Its hardware and branch loops.
    pub loops: u64,
    /// Vector loads and stores at a fixed place on the stack.
    pub vector_spills: u64,
    /// Those of them that are inside a loop.
    pub vector_spills_in_loops: u64,
    /// Soft-float calls and software divides together.
    pub soft_calls: u64,
    /// Those of them that are inside a loop.
    pub soft_calls_in_loops: u64,
    /// Calls for `double` arithmetic and half-float conversions.
    pub soft_floats: u64,
    /// Those of them that are inside a loop.
    pub soft_floats_in_loops: u64,
    /// Calls for integer division and remainder.
    pub divides: u64,
    /// Those of them that are inside a loop.
    pub divides_in_loops: u64,
    /// Words that can run and are no known instruction.
    pub unknown_words: u64,
}

impl FunctionCounts {
    /// Counts a function.
    pub fn of(listing: &Listing) -> Self {
        let sum = |figure: &dyn Fn(&ListedPacket) -> u64| listing.packets.iter().map(figure).sum::<u64>();
        let in_loops = |figure: &dyn Fn(&ListedPacket) -> u64| {
            sum(&|packet| if packet.site.loops.is_empty() { 0 } else { figure(packet) })
        };
        let spills = |packet: &ListedPacket| u64::from(packet.site.vector_spills);
        let calls = |packet: &ListedPacket| u64::from(packet.helper.is_some());
        let floats = |packet: &ListedPacket| u64::from(packet.helper == Some(Helper::SoftFloat));
        let divides = |packet: &ListedPacket| u64::from(packet.helper == Some(Helper::Divide));
        let loops: BTreeSet<_> = listing.packets.iter().flat_map(|packet| &packet.site.loops).collect();
        Self {
            name: listing.name.clone(),
            address: listing.address,
            bytes: listing.bytes,
            packets: listing.packets.len() as u64,
            loops: loops.len() as u64,
            vector_spills: sum(&spills),
            vector_spills_in_loops: in_loops(&spills),
            soft_calls: sum(&calls),
            soft_calls_in_loops: in_loops(&calls),
            soft_floats: sum(&floats),
            soft_floats_in_loops: in_loops(&floats),
            divides: sum(&divides),
            divides_in_loops: in_loops(&divides),
            unknown_words: sum(&|packet| packet.unknown_words.into()),
        }
    }
}

/// Where an address of a crash report lies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ResolvedAddress {
    /// As it was given.
    pub address: u32,
    /// Its offset in the library.
    pub offset: u32,
    /// The function that holds it.
    pub function: String,
    /// Its distance from that function's start.
    pub function_offset: u32,
    /// The innermost inlined function first.
    pub frames: Vec<SourceFrame>,
    /// The instructions of its packet. Empty if it points at data.
    pub text: Vec<String>,
}

impl ResolvedAddress {
    /// Finds `offset` in the function that holds it.
    pub fn new(address: u32, offset: u32, function: &Listing) -> Self {
        let packet = function.packets.iter().rfind(|packet| packet.site.address <= Some(offset));
        Self {
            address,
            offset,
            function: function.name.clone(),
            function_offset: offset.saturating_sub(function.address),
            frames: packet.map(|packet| packet.site.frames.clone()).unwrap_or_default(),
            text: packet.map(|packet| packet.text.clone()).unwrap_or_default(),
        }
    }
}

/// What `hexprof code` shows of a library.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LibraryView {
    /// 75 for v75.
    pub architecture: u32,
    /// Of the whole file.
    pub sha256: String,
    /// Whether it has DWARF line tables.
    pub has_lines: bool,
    /// The sum over `functions`.
    pub packets: u64,
    /// The sum over `functions`.
    pub unknown_words: u64,
    /// Those with the most spills and soft calls in loops first, and then the longest.
    pub functions: Vec<FunctionCounts>,
    /// The functions that were asked for.
    pub listings: Vec<AnnotatedListing>,
    /// The addresses that were asked for.
    pub addresses: Vec<ResolvedAddress>,
}

impl LibraryView {
    /// A view of these functions. The caller adds what it knows of the file.
    pub fn new(mut functions: Vec<FunctionCounts>) -> Self {
        functions.sort_by_key(|function| {
            Reverse((function.vector_spills_in_loops + function.soft_calls_in_loops, function.packets))
        });
        Self {
            packets: functions.iter().map(|function| function.packets).sum(),
            unknown_words: functions.iter().map(|function| function.unknown_words).sum(),
            functions,
            ..Self::default()
        }
    }
}
