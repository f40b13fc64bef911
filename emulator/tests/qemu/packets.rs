//! Random packets, whose instructions share registers and memory, so that their order matters.

use std::collections::BTreeSet;
use std::process::Command;

use fastrand::Rng;
use hexprof_isa::{Form, Unit, decode};

use crate::case::address_of;
use crate::compare::{announce, compare};
use crate::forms::{LAST, NOT_LAST, comparable_forms, extender, is_canonical, is_comparable, is_well_formed};
use crate::state::Extent;
use crate::{seeds, setup};

const LOOP_END: u32 = 0x8000;

/// The forms that may stand in each slot, from 3 down, in groups that are equally likely.
type Slots = [Vec<Vec<&'static Form>>; 4];

fn scalar_slots() -> Slots {
    let group = |wanted: &dyn Fn(&Form) -> bool| -> Vec<&'static Form> {
        comparable_forms(Extent::Scalar).filter(|form| !form.is_duplex_half() && wanted(form)).collect()
    };
    let class = |form: &Form| form.bits >> 28;
    let is_plain = |form: &Form| {
        let only_last = ["R.new", "alloc", "_locked", "_aq", "_rl", "release"]
            .iter()
            .any(|part| form.shape.contains(part));
        !only_last && form.loads != form.stores
    };
    let alu = group(&|form| form.unit == Unit::Alu32);
    let compares = group(&|form| form.unit == Unit::Alu32 && form.shape.starts_with('P'));
    let xtype = group(&|form| form.unit == Unit::Xtype);
    let jumps = group(&|form| form.unit == Unit::Jump && class(form) == 5);
    let compounds = group(&|form| class(form) == 1);
    let loads = group(&|form| form.unit == Unit::Load && is_plain(form));
    let stores = group(&|form| form.unit == Unit::Store && is_plain(form));
    let last =
        group(&|form| matches!(form.unit, Unit::Load | Unit::Store) && !is_plain(form) || class(form) == 2);
    let upper = [alu.clone(), compares.clone(), xtype, jumps, compounds];
    let lower = [alu, compares, loads, stores];
    [
        [&upper[..], &[group(&|form| class(form) == 6)]].concat(),
        upper.to_vec(),
        lower.to_vec(),
        [&lower[..], &[last.clone(), last]].concat(),
    ]
}

fn vector_slots() -> Slots {
    let group = |wanted: &dyn Fn(&Form) -> bool| -> Vec<&'static Form> {
        let needs_company = |form: &Form| ["vgather", "hist"].iter().any(|name| form.shape.contains(name));
        comparable_forms(Extent::Vector).filter(|form| !needs_company(form) && wanted(form)).collect()
    };
    let scalar: Vec<&Form> = comparable_forms(Extent::Scalar)
        .filter(|form| form.unit == Unit::Alu32 && !form.is_duplex_half())
        .collect();
    let arithmetic = group(&|form| !form.loads && !form.stores);
    let copies = group(&|form| ["= Vu", "vcombine(Vu,Vv)"].iter().any(|end| form.syntax.ends_with(end)));
    let loads = group(&|form| form.loads);
    let stores = group(&|form| form.stores);
    let upper = vec![scalar, arithmetic.clone(), arithmetic.clone(), copies];
    [upper.clone(), upper, vec![arithmetic.clone(), loads.clone()], vec![arithmetic, loads, stores]]
}

fn random_packet(slots: &Slots, extent: Extent, rng: &mut Rng) -> Option<Vec<u32>> {
    // With few bits set, instructions often name the same registers.
    let varied = if extent == Extent::Scalar { !LAST } else { 0xffe7_27e7 };
    let sparse = |rng: &mut Rng| rng.u32(..) & rng.u32(..) & varied;
    let has_duplex = extent == Extent::Scalar && rng.u32(..4) == 0;
    let mut words = Vec::new();
    for groups in &slots[..if has_duplex { 2 } else { 4 }] {
        if rng.u32(..5) > 0 {
            let group = rng.choice(groups)?;
            let form = rng.choice(group)?;
            words.extend((form.is_extendable() && rng.u32(..4) == 0).then(|| extender(rng)));
            words.push(form.bits | sparse(rng) & !form.mask | NOT_LAST);
        }
    }
    if has_duplex {
        words.extend((rng.u32(..4) == 0).then(|| extender(rng)));
        words.push(rng.u32(..) & 0xff77_3f77);
    } else {
        *words.last_mut()? |= LAST;
    }
    for at in 0..(words.len() - 1).min(2) {
        if rng.u32(..10) == 0 {
            words[at] ^= NOT_LAST | LOOP_END;
        }
    }
    decode(&words, 0)
        .is_ok_and(|packet| {
            packet.words == words.len()
                && is_comparable(&packet)
                && is_well_formed(&packet)
                && is_canonical(&words, &packet)
        })
        .then_some(words)
}

/// Those of the packets that break none of the rules that LLVM checks.
fn valid(packets: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let line = |words: &Vec<u32>| format!("{:?}\n", bytemuck::cast_slice::<_, u8>(words)).replace(',', "");
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, packets.iter().map(line).collect::<String>()).expect("the file is written");
    let arguments = [
        "--disassemble",
        "-triple=hexagon",
        "-mcpu=hexagonv73",
        "-mattr=+audio,+cabac,+hvxv73,+hvx-length128b",
    ];
    let output =
        Command::new("llvm-mc-22").args(arguments).arg(file.path()).output().expect("llvm-mc-22 runs");
    let warnings = String::from_utf8_lossy(&output.stderr);
    let refusals = warnings.lines().filter(|line| line.ends_with("invalid instruction encoding"));
    let refused: BTreeSet<usize> = refusals.filter_map(|line| line.split(':').nth(1)?.parse().ok()).collect();
    packets.into_iter().zip(1..).filter(|(_, line)| !refused.contains(line)).map(|(words, _)| words).collect()
}

fn compare_random_packets(slots: &Slots, extent: Extent, attempts: usize) {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let packets = valid((0..attempts).filter_map(|_| random_packet(slots, extent, &mut rng)).collect());
        let mut cases = Vec::new();
        for words in packets {
            cases.extend(setup::case(words, address_of(cases.len()), extent, 3, &mut rng));
        }
        assert!(cases.len() > 1000, "only {} packets are valid", cases.len());
        let refused = compare(&cases, extent);
        let example = refused.first().map(|case| format!(", such as {}", case.packet)).unwrap_or_default();
        announce(&format!("of {} packets, this QEMU could not run {}{example}", cases.len(), refused.len()));
    }
}

#[test]
#[ignore = "needs clang 22 and qemu-hexagon"]
fn random_scalar_packets_give_qemus_bits() {
    compare_random_packets(&scalar_slots(), Extent::Scalar, 15_000);
}

#[test]
#[ignore = "needs clang 22 and qemu-hexagon"]
fn random_vector_packets_give_qemus_bits() {
    compare_random_packets(&vector_slots(), Extent::Vector, 10_000);
}
