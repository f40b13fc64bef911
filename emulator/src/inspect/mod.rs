//! A library's code, looked at without running it: functions, loops, spills and calls.

mod annotator;
mod flow;
mod listing;
mod loops;
mod stack;
#[cfg(test)]
mod tests;
mod unnamed;

use std::sync::Arc;

use hexprof_isa::{DecodeError, MAX_PACKET_WORDS, Packet};
use hexprof_model::code::{Listing, SourceFrame};

pub use self::annotator::Annotator;
use crate::library::{Function, Library};
use crate::memory::WORD_BYTES;

/// A library with all its functions, named or not.
#[derive(Debug)]
pub struct Inspector {
    library: Arc<Library>,
    /// By rising offset.
    functions: Vec<Function>,
}

impl Inspector {
    /// In a stripped library, this finds the unnamed functions by what calls them.
    pub fn new(library: Arc<Library>) -> Self {
        let mut functions = library.functions().to_vec();
        if library.is_stripped() {
            functions.extend(unnamed::functions(&library));
            functions.sort_by_key(|function| function.start);
        }
        Self { library, functions }
    }

    /// Its own functions, by rising offset, without the linker's stubs.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| !function.stub)
    }

    /// The function or stub that holds an offset.
    pub fn function_at(&self, offset: u32) -> Option<&Function> {
        Function::holding(&self.functions, offset)
    }

    /// A function's packets without their text and source lines, which is enough to count.
    pub fn outline(&self, function: &Function) -> Listing {
        listing::of(self, function, listing::Detail::Outline)
    }

    /// A function's packets with their text and source lines.
    pub fn listing(&self, function: &Function) -> Listing {
        listing::of(self, function, listing::Detail::Full)
    }

    /// Where an offset is in the source, the innermost inlined function first. Empty outside all functions.
    pub fn frames_at(&self, offset: u32) -> Vec<SourceFrame> {
        let frames = self.library.frames_at(offset).into_iter();
        let frames: Vec<_> = frames
            .map(|frame| SourceFrame::new(frame.function.into(), frame.file.map(Arc::from), frame.line))
            .collect();
        match self.function_at(offset) {
            Some(function) if frames.is_empty() => {
                vec![SourceFrame::new(function.name.as_str().into(), None, None)]
            }
            _ => frames,
        }
    }
}

/// The words from `offset` on that a packet can have, short of `end`.
fn words_at(library: &Library, offset: u32, end: u32) -> Vec<u32> {
    let code = library.code_at(offset).unwrap_or_default().as_chunks().0.iter();
    let most = MAX_PACKET_WORDS.min((end.saturating_sub(offset) / WORD_BYTES) as usize);
    code.take(most).map(|&word| u32::from_le_bytes(word)).collect()
}

/// The packet at `offset`, which must end by `end`. Zeros are padding, though they spell a pair of loads.
fn packet_at(library: &Library, offset: u32, end: u32) -> Result<Packet, DecodeError> {
    match words_at(library, offset, end).as_slice() {
        [0, ..] => Err(DecodeError::Unknown { word: 0, address: offset }),
        words => hexprof_isa::decode(words, offset),
    }
}

/// The offset that an instruction makes with `add(pc,#…)`, which is how shared code names its tables.
fn relative_to_pc(instruction: &hexprof_isa::Instruction) -> Option<u32> {
    let distance = instruction.immediate('i').filter(|_| instruction.form.syntax.contains("add(pc,"))?;
    Some(instruction.packet_address.wrapping_add(distance))
}
