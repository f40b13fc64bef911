//! One thread's calls, followed as they happen. Optimised code keeps no frame pointers to walk.

use super::StackId;
use crate::time::Ticks;

/// A call that never returns and uses no stack would otherwise fill the host's memory.
const DEEPEST: usize = 1 << 16;
/// A return may pass over frames, as after a call that only fetches the program counter.
const FRAMES_SEARCHED: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct OpenCall {
    /// The stack inside the function.
    pub stack: StackId,
    pub callee: u32,
    pub return_address: u32,
    pub start: Ticks,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CallStack {
    pub(super) open: Vec<OpenCall>,
    current: StackId,
}

impl CallStack {
    #[inline(always)]
    pub(crate) fn id(&self) -> StackId {
        self.current
    }

    pub(crate) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn push(&mut self, stack: StackId, callee: u32, return_address: u32, start: Ticks) {
        if self.open.len() < DEEPEST {
            self.open.push(OpenCall { stack, callee, return_address, start });
            self.current = stack;
        }
    }

    #[inline]
    pub(crate) fn returns_to(&self, address: u32) -> bool {
        self.open.iter().rev().take(FRAMES_SEARCHED).any(|call| call.return_address == address)
    }

    pub(super) fn pop(&mut self) -> Option<OpenCall> {
        let call = self.open.pop();
        self.current = self.open.last().map_or(StackId::default(), |caller| caller.stack);
        call
    }
}
