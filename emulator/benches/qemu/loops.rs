//! The loops, and their timing.

use crate::program::{Program, VTCM};

/// The vectors that a loop's inner turns read, and so the number of those turns.
const VECTORS: u32 = 128;
const DATA_BYTES: usize = 128 * (VECTORS as usize + 2);
/// Each figure is from a run of at least this much CPU time.
const LEAST_SECONDS: f64 = 0.5;

struct Loop {
    name: &'static str,
    chip: &'static str,
    in_qemu: bool,
    /// The packets of one turn. `r0` and `r1` point into VTCM, and `r2` into ordinary memory.
    packets: &'static str,
}

const SUM_OF_PRODUCTS: &str = "{ v0 = vmem(r0++#1); v3.qf32 = vmpy(v0.sf,v1.sf) }
                               { v1 = vmem(r1++#1); v4.qf32 = vadd(v4.qf32,v3.qf32) }
                               { v5.sf = v4.qf32; nop }";
const WIDENING_PRODUCTS: &str = "{ v0 = vmem(r0++#1); v3:2.qf32 = vmpy(v0.hf,v1.hf) }
                                 { v1 = vmem(r1++#1); v4.qf32 = vadd(v4.qf32,v2.qf32) }
                                 { v5.qf32 = vadd(v5.qf32,v3.qf32); nop }";

const LOOPS: [Loop; 8] = [
    Loop {
        name: "HVX byte dot products",
        chip: "v73",
        in_qemu: true,
        packets: "{ v0 = vmem(r0++#1); v2.w += vrmpy(v0.b,v1.b) }
                  { v1 = vmem(r1++#1); v3.w += vrmpy(v0.ub,v1.b) }",
    },
    Loop {
        name: "HVX nibbles, lookups and shuffles",
        chip: "v73",
        in_qemu: true,
        packets: "{ v0 = vmem(r0++#1); v2 = vand(v0,v1); v3.ub = vlsr(v0.ub,r4) }
                  { v4.b = vlut32(v2.b,v1.b,#0); v5.b = vsub(v3.b,v1.b) }
                  { v7:6 = vshuff(v5,v4,r4); vmem(r1++#1) = v6 }",
    },
    Loop {
        name: "Scalar integers",
        chip: "v73",
        in_qemu: true,
        packets: "{ r6 = memw(r2++#4); r7 += mpyi(r6,r4); r8 = xor(r8,r7) }
                  { p0 = cmp.gt(r6,r8); r9 = lsr(r7,#3); if (p0.new) r10 = add(r10,#1) }
                  { r8 = add(r8,r9); memw(r2+#-4) = r8.new }",
    },
    Loop {
        name: "Scalar floats",
        chip: "v73",
        in_qemu: true,
        packets: "{ r6 = memw(r2++#4); r7 += sfmpy(r8,r9) }
                  { r8 = convert_w2sf(r6); r10 = sfadd(r10,r8) }
                  { r9 = sfmpy(r8,r5); p0 = sfcmp.gt(r7,r10) }",
    },
    Loop { name: "qf32 sums of products, v75", chip: "v75", in_qemu: false, packets: SUM_OF_PRODUCTS },
    Loop { name: "qf32 sums of products, v79", chip: "v79", in_qemu: false, packets: SUM_OF_PRODUCTS },
    Loop { name: "Widening qfloat products, v75", chip: "v75", in_qemu: false, packets: WIDENING_PRODUCTS },
    Loop { name: "Widening qfloat products, v79", chip: "v79", in_qemu: false, packets: WIDENING_PRODUCTS },
];

impl Loop {
    /// A program that fills VTCM from its data, and then goes over it as often as the data's first word says.
    fn program(&self) -> Program {
        let source = format!(
            ".globl main
             main: r0 = ##data; r1 = ##{VTCM}; loop0(1f,#{VECTORS})
             1: {{ v0.cur = vmem(r0++#1); vmem(r1++#1) = v0.new }}:endloop0
             r3 = memw(##data); r4 = #4; r5 = ##0x3f123456; loop1(2f,r3)
             2: {{ r0 = ##{VTCM}; r2 = ##data+128 }}
             {{ r1 = r0; loop0(3f,#{VECTORS}) }}
             3: {}:endloop0
             {{ nop }}:endloop1
             jumpr r31\n",
            self.packets
        );
        Program::assemble(&source, DATA_BYTES)
    }
}

/// The CPU time of this process and of its finished children.
fn cpu_seconds() -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let text = std::fs::read_to_string("/proc/self/stat").expect("Linux has this file");
    let (_, fields) = text.rsplit_once(')').expect("the name ends in a parenthesis");
    let ticks =
        fields.split_whitespace().skip(11).take(4).map(|field| field.parse::<f64>().expect("a count"));
    ticks.sum::<f64>() / TICKS_PER_SECOND
}

/// Millions of turns a second. The run doubles until it is long enough for its start not to matter.
fn rate(run: impl Fn(&mut [u8])) -> f64 {
    let mut data = vec![0; DATA_BYTES];
    let mut passes: u32 = 1000;
    loop {
        fastrand::Rng::with_seed(1).fill(&mut data);
        data[..4].copy_from_slice(&passes.to_le_bytes());
        let start = cpu_seconds();
        run(&mut data);
        let seconds = cpu_seconds() - start;
        if seconds >= LEAST_SECONDS {
            return f64::from(passes) * f64::from(VECTORS) / seconds / 1e6;
        }
        passes *= 2;
    }
}

pub(crate) fn print_rates() {
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_chosen = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    println!("Millions of turns a second\n");
    println!("| Loop | Packets a turn | hexprof | QEMU | Times as fast |\n|---|--:|--:|--:|--:|");
    for subject in LOOPS.iter().filter(|subject| is_chosen(subject.name)) {
        let program = subject.program();
        let ours = rate(|data| _ = program.emulate(subject.chip, data).expect("the loop runs"));
        let comparison = if subject.in_qemu {
            let theirs = rate(|data| assert!(program.run_qemu(&Program::data_file(data))));
            format!("{theirs:.1} | {:.2}", ours / theirs)
        } else {
            "cannot run it |".to_owned()
        };
        println!("| {} | {} | {ours:.1} | {comparison} |", subject.name, subject.packets.lines().count());
    }
}
