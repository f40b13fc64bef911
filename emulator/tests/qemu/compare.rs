//! Runs cases in the emulator and in QEMU, and says where the two differ.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom, Write};

use hexprof_isa::{File, Instruction, Register};

use crate::case::{CURSOR_OFFSET, Case, STATES_OFFSET, assembly, entry_of};
use crate::faults::is_excused;
use crate::program::{DATA, Program};
use crate::state::{CONTROLS, Extent, MORE, VECTOR_WORDS, VECTORS, name_of};

/// The differing words that a failure shows for each case, and the cases that it shows.
const WORDS_SHOWN: usize = 3;
const CASES_SHOWN: usize = 25;

/// The cases in one program, with their states laid out as its data.
struct Batch {
    program: Program,
    data: Vec<u8>,
    /// The offset of each case's first state in the data.
    offsets: Vec<usize>,
}

impl Batch {
    fn of(cases: &[Case], extent: Extent) -> Self {
        let mut words = vec![0; STATES_OFFSET / 4];
        let mut offsets = Vec::new();
        for case in cases {
            offsets.push(4 * words.len());
            for (at, state) in case.states.iter().enumerate() {
                let more = words.len() + MORE;
                words.extend(&state.0);
                words[more] = u32::from(at + 1 < case.states.len());
            }
        }
        let program = Program::assemble(&assembly(cases, extent), 4 * words.len());
        Self { program, data: bytemuck::cast_slice(&words).to_vec(), offsets }
    }

    /// The values of the variables that make the program start at this case.
    fn start_at(&self, number: usize) -> [u8; 8] {
        bytemuck::cast([DATA + self.offsets[number] as u32, entry_of(number)])
    }

    /// The case that the program was at, by its cursor.
    fn case_at(&self, cursor: [u8; 4]) -> usize {
        let offset = (u32::from_le_bytes(cursor) - DATA) as usize;
        self.offsets.partition_point(|&start| start <= offset) - 1
    }

    /// The data after the emulator has run every case. It must stop at none.
    fn emulate(&self, cases: &[Case]) -> Vec<u8> {
        let mut data = self.data.clone();
        data[CURSOR_OFFSET..][..8].copy_from_slice(&self.start_at(0));
        if let Err(fault) = self.program.emulate("v73", &mut data) {
            let case = &cases[self.case_at(bytemuck::pod_read_unaligned(&data[CURSOR_OFFSET..][..4]))];
            panic!("{} {:08x?}: {fault}", case.packet, case.words);
        }
        data
    }

    /// The data after QEMU has run every case. Where it stops, the case is noted and it starts again after it.
    fn run_qemu(&self, refused: &mut BTreeSet<usize>) -> std::io::Result<Vec<u8>> {
        let mut file = Program::data_file(&self.data);
        let mut next = 0;
        while next < self.offsets.len() {
            file.seek(SeekFrom::Start(CURSOR_OFFSET as u64))?;
            file.write_all(&self.start_at(next))?;
            if self.program.run_qemu(&file) {
                break;
            }
            let mut cursor = [0; 4];
            file.seek(SeekFrom::Start(CURSOR_OFFSET as u64))?;
            file.read_exact(&mut cursor)?;
            refused.insert(self.case_at(cursor));
            next = self.case_at(cursor) + 1;
            assert!(refused.len() <= 100 + next / 5, "QEMU stops at most cases");
        }
        let mut data = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut data)?;
        Ok(data)
    }
}

/// Fails with one example for each kind of packet that differs. Gives the cases that QEMU could not run.
pub(crate) fn compare(cases: &[Case], extent: Extent) -> Vec<&Case> {
    let batch = Batch::of(cases, extent);
    let ours = words_of(&batch.emulate(cases));
    let mut refused = BTreeSet::new();
    let theirs = batch.run_qemu(&mut refused).expect("the data's file can be read and written");
    let theirs = words_of(&theirs);
    let mut faults = BTreeMap::new();
    let mut changed = 0;
    for (number, case) in cases.iter().enumerate().filter(|(number, _)| !refused.contains(number)) {
        for (at, before) in case.states.iter().enumerate() {
            let start = batch.offsets[number] / 4 + at * extent.words();
            let [ours, theirs] = [&ours, &theirs].map(|data| &data[start..][..extent.words()]);
            changed += usize::from(ours[..MORE] != before.0[..MORE]);
            if ours != theirs && !is_excused(&case.packet, ours, theirs) {
                let syntaxes = case.packet.instructions.iter().map(|instruction| &instruction.form.syntax);
                let kind: Vec<&String> = syntaxes.collect();
                faults.entry((kind.len(), kind)).or_insert_with(|| describe(case, &before.0, ours, theirs));
            }
        }
    }
    assert!(changed > cases.len(), "the cases did not run");
    let shown: Vec<&str> = faults.values().take(CASES_SHOWN).map(String::as_str).collect();
    assert!(
        faults.is_empty(),
        "{} kinds of {} cases differ:\n{}",
        faults.len(),
        cases.len(),
        shown.join("\n")
    );
    refused.into_iter().map(|number| &cases[number]).collect()
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn describe(case: &Case, before: &[u32], ours: &[u32], theirs: &[u32]) -> String {
    let differing: Vec<usize> = (0..ours.len()).filter(|&at| ours[at] != theirs[at]).collect();
    let lane = differing[0] % VECTOR_WORDS;
    let positions = |register: Register| {
        register.parts().filter_map(move |index| match register.file {
            File::General => Some(usize::from(index)),
            File::Vector => Some(VECTORS + usize::from(index) * VECTOR_WORDS + lane),
            _ => None,
        })
    };
    let status = (0..CONTROLS.len()).filter(|&at| ["p3:0", "usr"].contains(&CONTROLS[at])).map(|at| 32 + at);
    let read = case.packet.instructions.iter().flat_map(Instruction::reads).flat_map(positions);
    let sources: Vec<String> =
        read.chain(status).map(|at| format!("{}={:x}", name_of(at), before[at])).collect();
    let result = |&at: &usize| format!("{}={:x} (QEMU {:x})", name_of(at), ours[at], theirs[at]);
    let results: Vec<String> = differing.iter().take(WORDS_SHOWN).map(result).collect();
    format!("{} {:08x?}: from {} we have {}", case.packet, case.words, sources.join(" "), results.join(", "))
}

/// Tells the reader what a test left out. It goes around the test runner, which hides a passing test's output.
pub(crate) fn announce(text: &str) {
    writeln!(std::io::stderr(), "{text}").expect("standard error is open");
}
