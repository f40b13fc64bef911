//! The functions that a stripped library does not name. Each starts where something calls or points.

use std::collections::BTreeSet;

use hexprof_isa::Flow;

use super::{flow, relative_to_pc};
use crate::library::{Function, Library};
use crate::memory::WORD_BYTES;

pub(super) fn functions(library: &Library) -> Vec<Function> {
    let spans = library.code_spans();
    let mut starts: BTreeSet<u32> = library.pointed_to().chain(library.initialisers()).collect();
    starts.extend(library.entry());
    for packet in spans.iter().flat_map(|span| flow::sweep(library, span.clone())) {
        let is_named = library.function_at(packet.address).is_some();
        starts.extend(packet.instructions.iter().filter_map(|instruction| match instruction.flow() {
            Flow::Call(target) => target,
            Flow::Jump(target) if is_named => target,
            _ => relative_to_pc(instruction),
        }));
    }
    starts.retain(|&start| start.is_multiple_of(WORD_BYTES) && library.function_at(start).is_none());

    let mut ends = starts.clone();
    ends.extend(library.functions().iter().map(|function| function.start));
    let function = |&start: &u32| {
        let span = spans.iter().find(|span| span.contains(&start))?;
        let end = ends.range(start + 1..).next().map_or(span.end, |&next| next.min(span.end));
        Some(Function { name: format!("code_{start:#x}"), start, size: end - start, stub: false })
    };
    starts.iter().filter_map(function).collect()
}
