//! Tells code that was compiled for 64-byte vectors, which would run here and give wrong results.
//!
//! No header or attribute records the vector length, and the instructions are the same. The one sure sign is
//! a function that aligns its stack to 64 bytes and keeps a vector there. Code without it passes unnoticed.

use super::{Library, words};

const PARSE_BITS: u32 = 0xc000;
/// `r29 = and(r29,#-64)`.
const ALIGN_STACK_TO_64: u32 = 0x763d_381d;
/// The bits that say `vmem(r29+#…)` or `vmemu(r29+#…)`, and their value.
const ON_STACK_MASK: u32 = 0xff1f_0000;
const ON_STACK: u32 = 0x281d_0000;
/// All set in `vmemu`.
const UNALIGNED: u32 = 0xe0;

impl Library {
    /// A function that was surely compiled for 64-byte vectors.
    pub(super) fn function_with_short_vectors(&self) -> Option<&str> {
        let function = self.functions().iter().find(|function| {
            let code = &self.code_at(function.start).unwrap_or_default()[..function.size as usize];
            let is_vector = |word| word & ON_STACK_MASK == ON_STACK && word & UNALIGNED != UNALIGNED;
            let whole_words = words(code).filter(|word| word & PARSE_BITS != 0);
            whole_words.skip_while(|word| word & !PARSE_BITS != ALIGN_STACK_TO_64).any(is_vector)
        });
        function.map(|function| function.name.as_str())
    }
}
