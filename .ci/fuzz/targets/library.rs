//! A Hexagon ELF file: its headers, relocations, symbols, debug information and code.
#![no_main]

use std::sync::Arc;

use hexprof_emulator::{Inspector, Library};

const BASE: u32 = 0x10_0000;
/// Zeroing a larger image would only slow the fuzzer.
const MAX_IMAGE_BYTES: usize = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(library) = Library::parse(bytes) else { return };
    if library.span().len() <= MAX_IMAGE_BYTES {
        for segment in library.image(BASE, |_| 4).unwrap_or_default() {
            assert!(library.span().contains(&(segment.address - BASE)), "a segment lies outside the library");
        }
    }
    for offset in library.initialisers() {
        assert!(library.code_at(offset).is_some(), "an initialiser is no code");
    }
    let inspector = Inspector::new(Arc::new(library));
    for function in inspector.functions() {
        let span = function.start..function.start + function.size;
        for packet in inspector.listing(function).packets {
            assert!(
                packet.site.address.is_some_and(|at| span.contains(&at)),
                "a packet lies outside its function"
            );
        }
    }
});
