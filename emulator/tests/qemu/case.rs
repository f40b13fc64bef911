//! A case is a packet and some states to run it from. Thousands go into one program.

use std::fmt::Write as _;

use hexprof_isa::Packet;

use crate::program::FIXED;
use crate::state::{
    CONTROLS, Extent, MEMORY, MORE, PREDICATES, SCRATCH_BYTES, State, VECTOR_MEMORY, VECTOR_SCRATCH,
    VECTOR_SCRATCH_BYTES, VECTORS,
};

/// The data has the scratch memory, the program's variables, and then the states.
pub(crate) const STATES_OFFSET: usize = 256;
/// The variables that hold the address of the present state, and after it that of the first case to run.
pub(crate) const CURSOR_OFFSET: usize = SCRATCH_BYTES as usize + 8;

const CASE_BYTES: u32 = 64;
/// `call load` and `r31 = memw(##link)` come before a case's own words.
const PRELUDE_BYTES: u32 = 12;
/// The code around a case's own words.
const FRAME_BYTES: usize = 40;

/// One packet. Two more follow it that count in `r28`, so that a branch over one or both shows.
pub(crate) struct Case {
    pub words: Vec<u32>,
    pub packet: Packet,
    pub states: Vec<State>,
}

/// Where the code of the case with this number starts.
pub(crate) fn entry_of(number: usize) -> u32 {
    FIXED + CASE_BYTES * number as u32
}

/// The address of the packet of the case with this number.
pub(crate) fn address_of(number: usize) -> u32 {
    entry_of(number) + PRELUDE_BYTES
}

/// A program that runs each case from each of its states, and leaves the results in their place.
pub(crate) fn assembly(cases: &[Case], extent: Extent) -> String {
    let mut text = format!(
        ".set link, data+{SCRATCH_BYTES}; .set cursor, data+{CURSOR_OFFSET}; .set entry, cursor+4
         .set caller, cursor+8
         .section .fixed,\"ax\"\n"
    );
    for case in cases {
        let words: Vec<String> = case.words.iter().map(u32::to_string).collect();
        let padding = CASE_BYTES as usize - FRAME_BYTES - 4 * words.len();
        writeln!(
            text,
            "1: call load; r31 = memw(##link)
             .word {}
             r28 = add(r28,#1); r28 = add(r28,#2)
             {{ memw(##link) = r31; call save }}
             {{ if (p0) jump 1b; jump 2f }}
             .space {padding}
             2:",
            words.join(","),
        )
        .expect("a string takes text");
    }
    text += "r31 = memw(##caller); jumpr r31
             .globl main
             main: memw(##caller) = r31; r0 = memw(##entry); jumpr r0\n";
    text + &load(extent).join("\n") + "\n" + &save(extent).join("\n") + "\n"
}

/// The routine that sets every register from the present state.
fn load(extent: Extent) -> Vec<String> {
    let mut lines = vec!["load: r0 = memw(##cursor)".to_owned()];
    if extent == Extent::Vector {
        lines.push(format!("r1 = add(r0,#{}); r2 = ##0x01010101; r3 = ##{VECTOR_SCRATCH}", 4 * PREDICATES));
        lines.extend((0..4).map(|n| format!("v0 = vmem(r1++#1); q{n} = vand(v0,r2)")));
        lines.extend(copy_vector_scratch("r1", "r3"));
        lines.push(format!("r1 = add(r0,#{})", 4 * VECTORS));
        lines.extend((0..32).map(|n| format!("v{n} = vmem(r1++#1)")));
    }
    lines.push(format!("r1 = add(r0,#{}); r4 = ##data", 4 * MEMORY));
    lines.extend(copy_scratch("r1", "r4"));
    lines.extend(
        CONTROLS.iter().zip(32..).map(|(name, at)| format!("r2 = memw(r0+#{}); {name} = r2", 4 * at)),
    );
    lines.push("r2 = memw(r0+#124); memw(##link) = r2; r30 = memw(r0+#120)".into());
    lines.extend((0..15).rev().map(|n| format!("r{}:{} = memd(r0+#{})", 2 * n + 1, 2 * n, 8 * n)));
    lines.push("jumpr r31".into());
    lines
}

/// The routine that writes every register over the present state, and sets `p0` if the case has another.
fn save(extent: Extent) -> Vec<String> {
    let mut lines = vec!["save: memw(##link+4) = r0; r0 = memw(##cursor); memw(r0+#4) = r1".to_owned()];
    lines.extend((1..15).map(|n| format!("memd(r0+#{}) = r{}:{}", 8 * n, 2 * n + 1, 2 * n)));
    lines.push("memw(r0+#120) = r30; r3:2 = memd(##link); memw(r0+#124) = r2; memw(r0+#0) = r3".into());
    lines.extend(
        CONTROLS.iter().zip(32..).map(|(name, at)| format!("r2 = {name}; memw(r0+#{}) = r2", 4 * at)),
    );
    lines.push(format!("r1 = add(r0,#{}); r4 = ##data", 4 * MEMORY));
    lines.extend(copy_scratch("r4", "r1"));
    if extent == Extent::Vector {
        lines.push(format!("r1 = add(r0,#{}); r2 = ##0x01010101; r3 = ##{VECTOR_SCRATCH}", 4 * VECTORS));
        lines.extend((0..32).map(|n| format!("vmem(r1++#1) = v{n}")));
        lines.extend((0..4).map(|n| format!("v0 = vand(q{n},r2); vmem(r1++#1) = v0")));
        lines.push(format!("r1 = add(r0,#{})", 4 * VECTOR_MEMORY));
        lines.extend(copy_vector_scratch("r3", "r1"));
    }
    lines.push(format!("r2 = memw(r0+#{}); r0 = add(r0,#{})", 4 * MORE, 4 * extent.words()));
    lines.push("memw(##cursor) = r0; p0 = cmp.eq(r2,#1); jumpr r31".into());
    lines
}

fn copy_scratch(from: &str, to: &str) -> Vec<String> {
    vec![format!("r3:2 = memd({from}++#8); memd({to}++#8) = r3:2"); SCRATCH_BYTES as usize / 8]
}

fn copy_vector_scratch(from: &str, to: &str) -> Vec<String> {
    vec![format!("v0 = vmem({from}++#1); vmem({to}++#1) = v0"); VECTOR_SCRATCH_BYTES as usize / 128]
}
