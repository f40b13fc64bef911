use hexprof_isa::{Form, Instruction, Unit};
use hexprof_model::chip::Chip;

use super::register::{BYTES, Register, mask};
use super::*;
use crate::Options;
use crate::processor::Core;

/// What `isa/tables/hvx/undefined.txt` holds, and `docs/instruction-set.md` lists.
const UNDEFINED: [&str; 5] = ["valign4", "Rtt.ub", "mpyz", "zextract", "z = "];
/// `v1 = vadd(v0.w,v0.w)`, not last in its packet, for a `.new` store to name.
const PRODUCER: u32 = 0x1c40_4001;
const END_OF_PACKET: u32 = 0xc000;

fn vector_forms() -> impl Iterator<Item = &'static Form> {
    hexprof_isa::forms().iter().filter(|form| matches!(form.unit, Unit::Hvx(_)))
}

/// An instruction of the form, with random operands.
fn instance(form: &Form, random: &mut fastrand::Rng) -> Instruction {
    loop {
        let word = form.bits | random.u32(..) & !form.mask | END_OF_PACKET;
        if let Ok(mut packet) = hexprof_isa::decode(&[PRODUCER, word], 0) {
            return packet.instructions.remove(1);
        }
    }
}

#[test]
fn every_form_is_bound_unless_no_source_defines_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bound = 0;
    for form in vector_forms() {
        let is_defined = !UNDEFINED.iter().any(|mark| form.syntax.contains(mark));
        for arch in [73, 75, 79, 81].into_iter().filter(|&arch| arch >= form.since) {
            let step = bind(&instance(form, &mut random), arch);
            assert_eq!(step.is_some(), is_defined, "{} on v{arch}", form.syntax);
        }
        bound += usize::from(is_defined);
    }
    assert_eq!(bound, 663);
}

/// A vector whose bytes are often extreme, with any hidden bits.
fn random_register(random: &mut fastrand::Rng) -> Register {
    let edges = random.usize(..4);
    let mut byte =
        |_| if random.usize(..4) < edges { [0, 0x7f, 0x80, 0xff][random.usize(..4)] } else { random.u8(..) };
    Register { bytes: std::array::from_fn(&mut byte), hidden: std::array::from_fn(|i| byte(i) % 16) }
}

#[test]
fn every_build_gives_the_same_bits() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut core = Core::new(&Chip::preset("v81").unwrap(), &Options::default()).unwrap();
    let pool: Vec<Register> = (0..500).map(|_| random_register(&mut random)).collect();
    for make in [catalog::<false>, catalog::<true>] {
        let builds = [Level::Plain, Level::Vector, Level::Wide].map(make);
        for form in vector_forms().filter(|form| !form.loads && !form.stores) {
            for _ in 0..30 {
                let instruction = instance(form, &mut random);
                let start = random.usize(..pool.len() - 36);
                let scalar = random.u32(..) >> (random.u32(..2) * 28);
                let results = builds.each_ref().map(|build| {
                    let step = bind_in(build, &instruction)?;
                    prepare(&mut core, &pool[start..], scalar);
                    (step.exec)(&mut core, &step.operands);
                    Some((0..32).map(|i| *core.v(i)).chain((0..4).map(|i| *core.q(i))).collect::<Vec<_>>())
                });
                assert!(results[0] == results[1] && results[0] == results[2], "{instruction}");
            }
        }
    }
}

fn prepare(core: &mut Core, pool: &[Register], scalar: u32) {
    for i in 0..32 {
        *core.v_mut(i) = pool[usize::from(i)];
        core.set_r(i, scalar);
    }
    for i in 0..4 {
        let bytes: &[u8; BYTES] = &pool[32 + usize::from(i)].bytes;
        *core.q_mut(i) = Register::of(|byte| mask::<u8>(bytes[byte] & 1 == 1));
    }
}
