//! Holds the decoder against `llvm-mc` 22, in both directions.
//!
//! The tables are complete by counting: LLVM numbers its instructions, and words made from our tables reach every
//! number but those listed here. A second test asks about words that are made without our tables.
//! `HEXPROF_SEEDS` sets the number of rounds; 32 of them try every value of every register field alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::ops::RangeInclusive;
use std::process::{Command, Output};

use fastrand::Rng;
use hexprof_isa::{DecodeError, Form, Instruction, Packet, Register, Unit, decode, forms};

const LAST: u32 = 0xc000;
const NOT_LAST: u32 = 0x4000;
/// The three 5-bit fields that mostly hold registers.
const FIELD_SHIFTS: [u32; 3] = [16, 8, 0];
/// `r27 = #0`, `v27 = v1`, `v27:26 = vcombine(v1,v0)` and `vtmp.w = vgather(r0,m0,v0.w).w`.
const PRODUCERS: [u32; 4] = [0x7800_001b, 0x1e03_21fb, 0x1f40_01fa, 0x2f00_0000];
/// `p0 = cmp.eq(r0,r0)`.
const COMPARE: u32 = 0xf200_0000;
const NEWEST: u32 = 81;

/// Words of supervisor and guest mode that LLVM knows, by a name in their text.
#[rustfmt::skip]
const PRIVILEGED: &[&str] = &[
    "ciad", "crswap", "cswi", "ctlbw", "dccleanidx", "dccleaninvidx", "dcinvidx", "dckill", "dctagr", "dctagw",
    "dmcfgrd", "dmcfgwr", "dmsyncht", "dmtlbsynch", "getimask", "iassignr", "iassignw", "icdatar", "icdataw",
    "icinvidx", "ickill", "ictagr", "ictagw", "k0lock", "k0unlock", "l2cleanidx", "l2cleaninvidx", "l2gclean",
    "l2gcleaninv", "l2gunlock", "l2invidx", "l2kill", "l2locka", "l2tagr", "l2tagw", "l2unlocka", "memw_phys",
    "nmi", "resume", "rte", "setimask", "setprio", "siad", "start", "stop", "swi", "tlbinvasid", "tlblock", "tlboc",
    "tlbp", "tlbpp", "tlbr", "tlbunlock", "tlbw", "wait",
];

/// LLVM 22's numbers for the instructions that have an encoding. They start at `A2_abs`.
const ENCODED: RangeInclusive<u32> = 930..=3420;
/// Its code generator's second names for other instructions, such as `PS_jmpret` and `J2_loop0iext`, and the
/// reserved class of duplexes.
#[rustfmt::skip]
const SECOND_NAMES: &[RangeInclusive<u32>] = &[
    1255..=1257, 1273..=1274, 1342..=1342, 1378..=1378, 1380..=1380, 1382..=1382, 1384..=1384, 1757..=1757,
    2094..=2102, 2117..=2117, 2120..=2127, 2606..=2613, 2642..=2643,
];
/// The instructions in [`PRIVILEGED`], and the transfers of system and guest registers.
#[rustfmt::skip]
const NOT_FOR_USERS: &[RangeInclusive<u32>] = &[
    1340..=1341, 1392..=1392, 1694..=1694, 3341..=3343, 3345..=3345, 3347..=3347, 3350..=3353, 3355..=3359,
    3361..=3364, 3366..=3375, 3377..=3387, 3389..=3394, 3396..=3397, 3399..=3406, 3416..=3417,
];

fn is_privileged(word: u32, text: &str) -> bool {
    // Transfers to and from the system registers, and to the guest's.
    let transfers = matches!(word >> 21, 0x310 | 0x318 | 0x338 | 0x368 | 0x374..=0x377 | 0x378..=0x37b);
    transfers || text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|name| PRIVILEGED.contains(&name))
}

fn rounds() -> u64 {
    std::env::var("HEXPROF_SEEDS").map_or(1, |text| text.parse().expect("HEXPROF_SEEDS is a number"))
}

fn run_llvm(packets: &[Vec<u32>], architecture: u32, flags: &[&str]) -> Output {
    let mut input = String::new();
    for packet in packets {
        let bytes: Vec<String> =
            packet.iter().flat_map(|word| word.to_le_bytes()).map(|b| b.to_string()).collect();
        writeln!(input, "[{}]", bytes.join(" ")).expect("a string takes text");
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, input).expect("the file is written");
    Command::new("llvm-mc-22")
        .args(["--disassemble", "-triple=hexagon", &format!("-mcpu=hexagonv{architecture}")])
        .arg(format!(
            "-mattr=+hvxv{architecture},+hvx-length128b,+hvx-qfloat,+hvx-ieee-fp,+audio,+zreg,+cabac"
        ))
        .args(flags)
        .arg(file.path())
        .output()
        .expect("llvm-mc-22 runs")
}

/// LLVM's lines for each packet, or `None` where it refuses one.
fn disassemble(packets: &[Vec<u32>], architecture: u32) -> Vec<Option<Vec<String>>> {
    let output = run_llvm(packets, architecture, &[]);
    let warnings = String::from_utf8_lossy(&output.stderr);
    let refusals = warnings.lines().filter(|line| line.ends_with("invalid instruction encoding"));
    let refused: BTreeSet<usize> = refusals.filter_map(|line| line.split(':').nth(1)?.parse().ok()).collect();
    let text = String::from_utf8_lossy(&output.stdout);
    let mut printed = text.split('{').skip(1).map(|packet| {
        let (body, _) = packet.split_once('}').expect("a packet is closed");
        let lines =
            body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("immext"));
        lines.map(str::to_owned).collect()
    });
    let mut next = || printed.next().expect("LLVM prints or refuses each packet");
    (1..=packets.len()).map(|line| (!refused.contains(&line)).then(&mut next)).collect()
}

fn lines(packet: &Packet) -> Vec<String> {
    packet.instructions.iter().map(ToString::to_string).collect()
}

fn extender(rng: &mut Rng) -> u32 {
    rng.u32(..) & 0x0fff_3fff | NOT_LAST
}

/// Puts `word` last in a packet, perhaps after a compare, a producer of a new value and an extender.
fn with_company(word: u32, rng: &mut Rng) -> Vec<u32> {
    let company = [COMPARE | rng.u32(..4), PRODUCERS[rng.usize(..PRODUCERS.len())], extender(rng)];
    let chosen = company.into_iter().filter(|_| rng.bool()).map(|other| other | NOT_LAST);
    chosen.chain([word]).collect()
}

/// Every value of the opcode bits (31:21, 13 and 7:5), with the other fields empty or random.
fn blind_packets(round: u64) -> Vec<Vec<u32>> {
    let mut rng = Rng::with_seed(round);
    let mut packets = Vec::new();
    for opcode in 1 << 11..1 << 15 {
        let word = opcode >> 4 << 21 | (opcode & 8) << 10 | (opcode & 7) << 5 | LAST;
        let swept: BTreeSet<u32> =
            FIELD_SHIFTS.iter().map(|shift| word | (round as u32 % 32) << shift).collect();
        packets.extend(swept.into_iter().map(|word| vec![word]));
        for _ in 0..2 {
            let filled =
                FIELD_SHIFTS.iter().fold(word, |word, at| word | (rng.u32(..32) * rng.u32(..2)) << at);
            packets.push(with_company(filled, &mut rng));
        }
    }
    for _ in 0..20_000 {
        packets.push(with_company(rng.u32(..) & !LAST, &mut rng));
    }
    packets
}

/// Notes where we do not print what LLVM does, once for each text without its numbers.
fn compare(words: &[u32], theirs: &[String], faults: &mut BTreeMap<String, String>) {
    let ours = decode(words, 0).map(|packet| lines(&packet));
    let text = theirs.last().cloned().unwrap_or_default();
    // LLVM lets a scalar store or jump name a vector as its new value, which no assembler can write.
    let is_nonsense = ours == Err(DecodeError::NoProducer) && !text.contains("vmem") && text.contains('v');
    let is_excused = is_nonsense || ours.is_err() && is_privileged(words[words.len() - 1], &text);
    if ours.as_deref() != Ok(theirs) && !is_excused {
        let kind =
            text.split("0x").next().unwrap_or_default().replace(|c: char| c.is_ascii_digit() || c == '-', "");
        faults.entry(kind).or_insert_with(|| format!("{words:08x?}: LLVM {theirs:?}, we {ours:?}"));
    }
}

fn assert_none(faults: BTreeMap<String, String>) {
    let faults: Vec<String> = faults.into_values().collect();
    assert!(faults.is_empty(), "{} differences:\n{}", faults.len(), faults.join("\n"));
}

#[test]
#[ignore = "needs llvm-mc 22"]
fn what_llvm_knows_has_the_same_text() {
    let mut faults = BTreeMap::new();
    for round in 0..rounds() {
        let packets = blind_packets(round);
        let texts = disassemble(&packets, NEWEST);
        assert!(texts.iter().flatten().count() > packets.len() / 10, "LLVM refused nearly everything");
        for (words, theirs) in packets.iter().zip(texts) {
            theirs.inspect(|theirs| compare(words, theirs, &mut faults));
        }
    }
    assert_none(faults);
}

/// Whether `packet` ends in `form`, and holds what that needs but no more. LLVM checks whole packets.
fn is_sample(packet: &Packet, form: &Form) -> bool {
    let Some((last, others)) = packet.instructions.split_last() else { return false };
    let feeds = |other: &Instruction| {
        let makes =
            |used: Register| other.writes().any(|made| made.file == used.file && made.index == used.index);
        last.reads().any(|used| used.new && makes(used))
    };
    let needed = last.reads().filter(|used| used.new && !form.syntax.contains(';')).count();
    let company = &others[..others.len() - usize::from(form.is_duplex_half())];
    last.form.id == form.id && company.len() == needed && company.iter().all(feeds)
}

/// Random packets that end in `form`.
fn samples(form: &Form, rng: &mut Rng) -> Vec<Vec<u32>> {
    let attempts = (0..100_000).map(|_| {
        let bits = form.bits | rng.u32(..) & !form.mask;
        let word =
            if form.is_duplex_half() { rng.u32(..) & 0xffff_2000 | bits & 0x1fff } else { bits | LAST };
        with_company(word, rng)
    });
    let count = if form.is_duplex_half() { 40 } else { 8 };
    // LLVM refuses an absolute address without an extender, so every other sample has one.
    let mut wants_extender = false;
    let is_wanted = |words: &Vec<u32>| {
        let Ok(packet) = decode(words, 0) else { return false };
        let is_extended = packet.words > packet.instructions.len();
        let fits = is_sample(&packet, form) && (is_extended || !wants_extender);
        wants_extender ^= fits && form.is_extendable() && !form.is_duplex_half();
        fits
    };
    attempts.filter(is_wanted).take(count).collect()
}

#[test]
#[ignore = "needs llvm-mc 22"]
fn the_forms_are_llvms_from_the_same_architecture_on() {
    let mut rng = Rng::with_seed(rounds());
    let mut owners = Vec::new();
    let mut packets = Vec::new();
    let known = || forms().iter().filter(|form| form.unit != Unit::Hmx);
    for form in known() {
        packets.extend(samples(form, &mut rng));
        owners.resize(packets.len(), form.id);
    }
    let mut faults = BTreeMap::new();
    for architecture in [73, 75, 79, NEWEST] {
        let mut accepted = BTreeSet::new();
        for ((words, owner), theirs) in packets.iter().zip(&owners).zip(disassemble(&packets, architecture)) {
            if let Some(theirs) = theirs {
                compare(words, &theirs, &mut faults);
                accepted.insert(*owner);
            }
        }
        for form in known().filter(|form| accepted.contains(&form.id) != (form.since <= architecture)) {
            let fault = format!(
                "{} ({:08x}, from v{}): LLVM differs on v{architecture}",
                form.syntax, form.bits, form.since
            );
            faults.entry(form.syntax.clone()).or_insert(fault);
        }
    }
    assert_none(faults);
    assert_reaches_every_instruction(&packets);
}

fn assert_reaches_every_instruction(packets: &[Vec<u32>]) {
    let output = run_llvm(packets, NEWEST, &["--show-inst"]);
    let text = String::from_utf8_lossy(&output.stdout);
    let numbers = text.split("<MCInst ").filter_map(|rest| rest.split([' ', '>']).next()?.parse().ok());
    let reached: BTreeSet<u32> = numbers.collect();
    let is_listed =
        |number: &u32| SECOND_NAMES.iter().chain(NOT_FOR_USERS).any(|range| range.contains(number));
    let wrong: Vec<u32> = ENCODED.filter(|number| reached.contains(number) == is_listed(number)).collect();
    assert!(wrong.is_empty(), "LLVM's instructions {wrong:?} are neither reached nor listed, or both");
    assert_eq!(reached.last(), Some(ENCODED.end()));
}
