//! Machine code: each word goes to the decoder, and the whole to the translator and the instructions.
#![no_main]

use std::sync::LazyLock;

use hexprof_emulator::{Driver, Machine, Options};
use hexprof_model::chip::Chip;

/// One chip from before qfloat changed, and the newest.
static CHIPS: LazyLock<[Chip; 2]> =
    LazyLock::new(|| ["v75", "v81"].map(|name| Chip::preset(name).expect("a preset")));

/// The input starts with the values of `r0` and `r1`, and a word that picks the chip.
const HEADER_WORDS: usize = 3;

/// Ends a run the second time that it is asked.
struct Impatient(bool);

impl Driver for Impatient {
    fn is_interrupted(&mut self) -> bool {
        std::mem::replace(&mut self.0, true)
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let Some((&[first, second, choice], code)) = words.split_first_chunk::<HEADER_WORDS>() else { return };
    for start in 0..code.len() {
        if let Ok(packet) = hexprof_isa::decode(&code[start..], first) {
            assert!(packet.words <= code.len() - start, "a packet is longer than its words");
            assert!(!packet.instructions.is_empty() && packet.to_string().is_ascii());
        }
    }
    let mut machine = Machine::new(&CHIPS[choice as usize % 2], Options::default()).expect("a machine");
    let Ok(address) = machine.load_words(code) else { return };
    let vtcm = machine.memory().vtcm().start;
    // Nearly every run ends in a fault, which is fine. A panic is not.
    let _ =
        machine.call(address, &[first, second, vtcm, vtcm + 0x1000, vtcm + 0x2000], &mut Impatient(false));
});
