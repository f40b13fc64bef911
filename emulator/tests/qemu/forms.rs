//! Every scalar and integer vector form, one at a time.

use std::collections::BTreeSet;

use fastrand::Rng;
use hexprof_emulator::{Fault, Machine, Options};
use hexprof_isa::{File, Form, Instruction, Operand, Packet, Register, Unit, decode, forms};
use hexprof_model::chip::Chip;

use crate::case::{Case, address_of};
use crate::compare::{announce, compare};
use crate::faults::meets_qemu_fault;
use crate::program::QEMU_HAS_V73;
use crate::state::Extent;
use crate::{seeds, setup};

pub(crate) const LAST: u32 = 0xc000;
pub(crate) const NOT_LAST: u32 = 0x4000;
/// `r0 = add(r0,r0)`, `p0 = cmp.gt(r0,r0)` and `v0.w = vadd(v0.w,v0.w)`, each with the bits of its registers.
const PRODUCER: [u32; 2] = [0xf300_0000, 0x001f_1f1f];
const COMPARE: [u32; 2] = [0xf240_0000, 0x001f_1f03];
const VECTOR_SUM: [u32; 2] = [0x1c40_0000, 0x001f_1f1f];
/// `v0.tmp = vmem(r0+#0)`, which a histogram counts.
const TEMPORARY_LOAD: [u32; 2] = [0x2800_0040, 0x001f_001f];
/// `vmem(r0+#0) = vtmp.new`, which follows a gather.
const GATHERED_STORE: [u32; 2] = [0x2820_0022, 0x001f_0000];
/// The high halves `r0 = #0` and `r0 = memw(r0+#0)`, and the bits of a duplex's class.
const HIGH_HALVES: [u32; 2] = [0x0800_0000, 0];
const DUPLEX_CLASS: u32 = 0xe000_2000;
const GP: u8 = 11;

/// The emulator stops at these by name: they ask an operating system or a debugger, or have no public meaning.
const REFUSED: &[&str] = &[
    "trap0", "trap1", "diag", "memcpy", "dmpause", "dmresume", "valign4", "Rtt.ub", "mpyz", "zextract",
    "z = ",
];
/// Vector floats, which `tests/hvx` covers. No QEMU has them.
const FLOATS: &[&str] = &[".qf", ".sf", ".hf", ".bf", ".f8", ".x", "vfmv"];
/// QEMU 10 stops at these, reads counters that are not ours, or forgets their increment.
const NOT_IN_QEMU: &[&str] =
    &["unpause", "brkpt", "trace", ":deprecated", "= Gs", "++#s3):scatter_release", "++Mu):scatter_release"];

/// QEMU 7.2 runs these, with other results than QEMU 10.
const WRONG_IN_OLD_QEMU: &[&str] = &[
    "gp+",
    "Pv) Vd.cur",
    "Pv) Vd.tmp",
    "Cd = Rs",
    "Cdd = Rss",
    "2uw",
    "2ud",
    "+= sfmpy",
    "-= sfmpy",
    "_rl(",
    "release(",
];

fn has_any(form: &Form, marks: &[&str]) -> bool {
    marks.iter().any(|mark| form.syntax.contains(mark))
}

/// The forms of this extent that both the emulator and QEMU should have.
pub(crate) fn comparable_forms(extent: Extent) -> impl Iterator<Item = &'static Form> {
    forms().iter().filter(move |form| {
        let belongs = match form.unit {
            Unit::Dma | Unit::Hmx => false,
            Unit::Hvx(_) => extent == Extent::Vector,
            _ => extent == Extent::Scalar,
        };
        belongs
            && (*QEMU_HAS_V73 || !has_any(form, WRONG_IN_OLD_QEMU))
            && [REFUSED, FLOATS, NOT_IN_QEMU].iter().all(|marks| !has_any(form, marks))
    })
}

/// Whether QEMU can be asked about a packet. Its counters are not ours, `c5` is reserved, and it has no reversed
/// pairs.
pub(crate) fn is_comparable(packet: &Packet) -> bool {
    let is_shared = |register: Register| match register.file {
        File::Control if !*QEMU_HAS_V73 && register.parts().any(|index| index == GP) => false,
        File::Control => register.parts().all(|index| !matches!(index, 5 | 14 | 15 | 18..)),
        _ => register.index.is_multiple_of(register.width),
    };
    packet.instructions.iter().flat_map(Instruction::registers).all(is_shared) && !meets_qemu_fault(packet)
}

pub(crate) fn extender(rng: &mut Rng) -> u32 {
    // Half are small, of either sign, so that a comparison with one can go both ways.
    [rng.u32(..), rng.u32(..), rng.u32(..4), !rng.u32(..4)][rng.usize(..4)] & 0x0fff_3fff | NOT_LAST
}

/// A random member of `form`, with what makes its new values and what shows its temporary ones.
fn with_company(form: &Form, rng: &mut Rng) -> Vec<u32> {
    let has = |part: &str| form.shape.contains(part);
    let random = |[bits, registers]: [u32; 2], rng: &mut Rng| bits | rng.u32(..) & registers | NOT_LAST;
    let bits = form.bits | rng.u32(..) & !form.mask & !LAST;
    let company = [
        (has("P.new") && !has(";"), COMPARE),
        (has("R.new"), PRODUCER),
        (has("V.new"), VECTOR_SUM),
        (has(".cur") || has(".tmp"), [VECTOR_SUM[0] | (bits & 31) << 8, 0x001f_001f]),
    ];
    let needed = company.into_iter().filter(|(is_needed, _)| *is_needed);
    let mut words: Vec<u32> = needed.map(|(_, other)| random(other, rng)).collect();
    if form.is_duplex_half() {
        words.push(rng.u32(..) & DUPLEX_CLASS | HIGH_HALVES[rng.usize(..2)] | rng.u32(..16) << 16 | bits);
    } else if has("hist") {
        words.extend([bits | NOT_LAST, random(TEMPORARY_LOAD, rng) | LAST]);
    } else if has("vgather") {
        words.extend([bits | NOT_LAST, random(GATHERED_STORE, rng) | LAST]);
    } else {
        words.extend((form.is_extendable() && rng.bool()).then(|| extender(rng)));
        words.push(bits | LAST);
    }
    words
}

/// Whether each `.new` register has a writer, and no register has two that could both act. Results for a
/// predicate are ANDed, but for `p3` at the end of a loop.
pub(crate) fn is_well_formed(packet: &Packet) -> bool {
    let mut written: Vec<(File, u8, &Instruction)> = Vec::new();
    for instruction in &packet.instructions {
        // A syntax may name one field twice.
        let mut results = instruction.operands.clone();
        results.retain(|operand| operand.register().is_some_and(|register| register.written));
        results.dedup();
        for register in results.iter().filter_map(Operand::register) {
            for part in register.parts() {
                let clashes = |&(file, index, other): &(File, u8, &Instruction)| {
                    (file, index) == (register.file, part)
                        && file != File::Predicate
                        && !are_opposite(other, instruction)
                };
                if written.iter().any(clashes) {
                    return false;
                }
                written.push((register.file, part, instruction));
            }
        }
    }
    if packet.ends_loop[0]
        && written
            .iter()
            .any(|&(file, index, _)| matches!((file, index), (File::Predicate, 3) | (File::Control, 4)))
    {
        return false;
    }
    let mut new = packet.instructions.iter().flat_map(Instruction::reads).filter(|read| read.new);
    new.all(|read| written.iter().any(|&(file, index, _)| (file, index) == (read.file, read.index)))
}

fn are_opposite(first: &Instruction, second: &Instruction) -> bool {
    let starts = |a: &Instruction, b: &Instruction| {
        a.form.shape.starts_with("if (P") && b.form.shape.starts_with("if (!P")
    };
    (starts(first, second) || starts(second, first)) && first.reads().next() == second.reads().next()
}

/// Whether each set bit matters. QEMU takes an odd number for a pair as it is, where LLVM drops its low bit.
pub(crate) fn is_canonical(words: &[u32], packet: &Packet) -> bool {
    let has_pair = |instruction: &&Instruction| {
        !instruction.form.is_duplex_half() && instruction.registers().any(|register| register.width == 2)
    };
    packet.instructions.iter().filter(has_pair).all(|instruction| {
        [1, 1 << 8, 1 << 16].into_iter().filter(|bit| instruction.word & bit != 0).all(|bit| {
            let clear = |&word: &u32| if word == instruction.word { word & !bit } else { word };
            let cleared: Vec<u32> = words.iter().map(clear).collect();
            !decode(&cleared, 0).is_ok_and(|other| other.to_string() == packet.to_string())
        })
    })
}

fn attempt(form: &Form, rng: &mut Rng) -> Option<Vec<u32>> {
    let words = with_company(form, rng);
    let packet = decode(&words, 0).ok()?;
    let is_there = packet.instructions.iter().any(|instruction| instruction.form.id == form.id);
    (is_there && is_well_formed(&packet) && is_canonical(&words, &packet)).then_some(words)
}

fn state_count(form: &Form) -> usize {
    match form.unit {
        Unit::Xtype if has_any(form, &["sf", "df"]) => 200,
        Unit::Xtype => 24,
        Unit::Hvx(_) => 4,
        _ => 6,
    }
}

fn compare_every_form(extent: Extent) {
    const CASES_PER_FORM: usize = 3;
    let mut left_out = BTreeSet::new();
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut cases: Vec<Case> = Vec::new();
        for form in comparable_forms(extent).flat_map(|form| [form; CASES_PER_FORM]) {
            let address = address_of(cases.len());
            let found = (0..100_000).find_map(|_| {
                setup::case(attempt(form, &mut rng)?, address, extent, state_count(form), &mut rng)
                    .filter(|case| is_comparable(&case.packet))
            });
            cases.push(found.unwrap_or_else(|| panic!("no packet can be made for `{}`", form.syntax)));
        }
        for case in compare(&cases, extent) {
            let syntaxes =
                case.packet.instructions.iter().map(|instruction| instruction.form.syntax.as_str());
            left_out.insert(syntaxes.collect::<Vec<_>>().join("; "));
        }
    }
    if !*QEMU_HAS_V73 {
        announce(&format!("this QEMU is old, so forms with any of {WRONG_IN_OLD_QEMU:?} were left out"));
    }
    let count = comparable_forms(extent).count();
    announce(&format!("of {count} forms, this QEMU could not run {}: {left_out:?}", left_out.len()));
    assert!(left_out.is_empty() || !*QEMU_HAS_V73, "a QEMU with v73 should run them all");
}

#[test]
#[ignore = "needs clang 22 and qemu-hexagon"]
fn every_scalar_form_gives_qemus_bits() {
    compare_every_form(Extent::Scalar);
}

#[test]
#[ignore = "needs clang 22 and qemu-hexagon"]
fn every_integer_vector_form_gives_qemus_bits() {
    compare_every_form(Extent::Vector);
}

/// Running a form may well fail on its zero registers, but only a refused one may fail as unknown.
#[test]
fn every_form_runs_or_stops_by_name() {
    /// `trap0(#0)`, which ends the run wherever a packet goes on.
    const TRAP: u32 = 0x5400_c000;
    let mut rng = Rng::with_seed(0);
    let chip = Chip::preset("v81").unwrap();
    let mut wrong = Vec::new();
    // Most guest registers are privileged, and the matrix unit has tests of its own.
    for form in forms().iter().filter(|form| form.unit != Unit::Hmx && !form.shape.ends_with('G')) {
        // A write to the packet counter has no public meaning either.
        let is_usual = |words: &Vec<u32>| !form.shape.starts_with('C') || !matches!(words[0] & 31, 18 | 19);
        let mut words =
            (0..100_000).find_map(|_| attempt(form, &mut rng).filter(is_usual)).expect(&form.syntax);
        words.resize(5, TRAP);
        let mut machine = Machine::new(&chip, Options::default()).unwrap();
        let address = machine.load_words(&words).unwrap();
        let packet = decode(&words, address).unwrap();
        let text = packet.instructions.iter().find(|found| found.form.id == form.id).unwrap().to_string();
        let fault =
            machine.start(address, &[]).and_then(|_| machine.run(&mut ())).err().map(|stop| stop.fault);
        let is_unknown = matches!(&fault, Some(Fault::Unsupported(what)) if what.contains(&text));
        if is_unknown != has_any(form, REFUSED) {
            wrong.push(format!("{packet}: {fault:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
