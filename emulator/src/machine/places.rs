//! Addresses and stacks, as functions and source lines.

use super::Machine;
use super::threads::{Key, Thread, ThreadState};
use crate::hazards::Finding;
use crate::{Fault, Frame, Hazard, HazardKind, Site, StackId, Stop, ThreadPlace};

/// A bad address this near to a buffer has run off it. One further away is a wild pointer.
const NEAR_BYTES: u32 = 1 << 20;

impl Machine {
    /// The function at a guest address with those inlined into it, the innermost first. An import is one frame.
    pub fn frames_at(&self, address: u32) -> Vec<Frame> {
        let named = |function: String| vec![Frame { function, file: None, line: None }];
        if let Some(import) = self.import_at(address) {
            return named(import.name.to_string());
        }
        let offset = address.wrapping_sub(self.base);
        let frames = self.library.as_ref().map(|library| library.frames_at(offset)).unwrap_or_default();
        if frames.is_empty() { named(format!("{offset:#x}")) } else { frames }
    }

    /// The call that made a stack. `None` in a thread's first function.
    pub fn caller(&self, stack: StackId) -> Option<Site> {
        self.core.recorder.caller(stack)
    }

    /// The hazards found since this was last asked. Each is given once in a machine's life.
    pub fn take_hazards(&mut self) -> Vec<Hazard> {
        let findings = self.core.hazards.as_mut().map(|hazards| hazards.take_findings()).unwrap_or_default();
        let mut named: Vec<_> = findings.iter().map(|finding| self.name_hazard(finding)).collect();
        if let Some(hazards) = &mut self.core.hazards {
            named.retain(|hazard| hazards.is_news(hazard));
        }
        named
    }

    pub(super) fn name_hazard(&self, finding: &Finding) -> Hazard {
        let vtcm = self.core.memory.vtcm();
        Hazard {
            kind: finding.kind,
            cycle: crate::time::whole_cycles(finding.at),
            address: finding.address,
            vtcm_offset: finding.address.checked_sub(vtcm.start),
            function: self.function_of(finding.site),
            frames: self.frames_of(finding.site),
            other_function: finding.other.map(|site| self.function_of(site)),
            other_frames: finding.other.map(|site| self.frames_of(site)).unwrap_or_default(),
        }
    }

    /// The library's function that holds a site, or that called the import.
    fn function_of(&self, site: Site) -> String {
        let caller = self.import_at(site.address).and_then(|_| self.caller(site.stack));
        self.frames_at(caller.unwrap_or(site).address).pop().map(|frame| frame.function).unwrap_or_default()
    }

    fn frames_of(&self, site: Site) -> Vec<Frame> {
        let sites = std::iter::successors(Some(site), |site| self.caller(site.stack));
        sites.flat_map(|site| self.frames_at(site.address)).collect()
    }

    pub(super) fn place_of(&self, thread: &Thread, address: u32) -> ThreadPlace {
        let doing = match thread.state {
            ThreadState::Ready => "running",
            ThreadState::Spinning(_) => "spinning",
            ThreadState::AwaitingDma => "waiting for DMA",
            ThreadState::Blocked { until: Some(_), .. } => "asleep",
            ThreadState::Blocked { key: Key::Driver(_), .. } => "waiting for the host",
            ThreadState::Blocked { .. } => "blocked",
        };
        let is_code = self.core.memory.page(address).has(crate::memory::Page::EXECUTE);
        ThreadPlace {
            name: thread.name.clone(),
            number: thread.id.0,
            doing,
            offset: is_code.then(|| address - self.base),
            frames: self.frames_of(Site { address, stack: thread.context.calls.id() }),
        }
    }

    /// Stops the machine for one thread's fault at the packet at `address`.
    pub(super) fn stop_thread(&mut self, index: usize, fault: Fault, address: u32) -> Stop {
        let thread = &self.threads[index];
        let site = Site { address, stack: thread.context.calls.id() };
        let place = self.place_of(thread, address);
        if let Some((outside, hazards)) = self.overrun(&fault).zip(self.core.hazards.as_mut()) {
            hazards.report(HazardKind::OutOfBounds, outside, site, None);
        }
        self.stop.get_or_insert(Stop { fault, threads: vec![place] }).clone()
    }

    /// The address of a fault that is a transfer out of bounds, or an access that ran off a buffer.
    fn overrun(&self, fault: &Fault) -> Option<u32> {
        match *fault {
            Fault::Transfer { address } | Fault::OutsideVtcm { address, .. } => Some(address),
            Fault::Read { address, .. } | Fault::Write { address, .. } => {
                self.core.memory.is_near_buffer(address, NEAR_BYTES).then_some(address)
            }
            _ => None,
        }
    }
}
