//! The machine that a kernel is written against.

use hexprof_model::Region;
use hexprof_model::chip::{Chip, MAX_HVX_THREADS};

use crate::memory::Data;
use crate::program::{Command, MAX_COMMANDS};
use crate::vtcm::Regions;
use crate::{Actor, Buffer, DdrTensor, Fault, Hmx, Program, Thread, hmx};

#[derive(Clone, Copy, Default)]
pub(crate) struct Ring {
    pub(crate) pushed: u64,
    pub(crate) popped: u64,
}

impl Ring {
    pub(crate) fn pending(self) -> u64 {
        self.pushed - self.popped
    }
}

/// The HTP for the length of one op. The kernel's own code is its thread 0.
pub struct Machine<'a> {
    pub(crate) arch: u32,
    pub(crate) regions: Regions,
    pub(crate) data: Option<Data<'a>>,
    pub(crate) program: Program,
    /// One for each HVX thread.
    pub(crate) rings: Vec<Ring>,
    hmx_ring: Ring,
}

impl<'a> Machine<'a> {
    /// `tensors` are the op's inputs and then its outputs. Without them the machine is timing-only: it has
    /// no memory, does no arithmetic and cannot see who shares a buffer, but records the same program.
    pub fn new(chip: &Chip, plan: &[Region], tensors: Option<&'a mut [DdrTensor]>) -> Result<Self, Fault> {
        let mut regions = Regions::new(chip.vtcm_bytes);
        for region in plan {
            regions.add(region.clone())?;
        }
        let threads = chip.hvx_threads.clamp(1, MAX_HVX_THREADS) as usize;
        Ok(Self {
            arch: chip.arch,
            regions,
            data: tensors.map(|tensors| Data::new(chip.vtcm_bytes, tensors)),
            program: Program {
                regions: plan.to_vec(),
                threads: vec![Vec::new(); threads],
                ..Program::default()
            },
            rings: vec![Ring::default(); threads],
            hmx_ring: Ring::default(),
        })
    }

    /// The whole of the plan's region of that name.
    pub fn region(&self, name: &str) -> Result<Buffer, Fault> {
        self.regions.named(name)
    }

    /// A region that lies over others, for a phase in which they are unused. The log does not list it.
    pub fn overlay(&mut self, region: Region) -> Result<Buffer, Fault> {
        self.regions.add(region)
    }

    /// Gives an input another layout, as the backend does when it loads weights. It takes no time.
    pub fn repack(&mut self, operand: u8, repack: impl FnOnce(&DdrTensor) -> Vec<u8>) {
        if let Some(data) = &mut self.data {
            data.repack(operand, repack);
        }
    }

    /// Traces the op's fixed set-up time as INIT. Call it first, or not at all.
    pub fn trace_init(&mut self) {
        self.program.push(0, Command::Init);
    }

    /// Thread 0, while the others sleep.
    pub fn main(&mut self) -> Thread<'_, 'a> {
        Thread { machine: self, number: 0 }
    }

    /// Runs `job` on threads 0 to `threads - 1` side by side, and waits for all of them.
    pub fn parallel(
        &mut self,
        threads: u64,
        mut job: impl FnMut(&mut Thread) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let available = self.rings.len() as u32;
        if !(1..=available.into()).contains(&threads) {
            return Err(Fault::Threads { asked: threads, available });
        } else if threads == 1 {
            return job(&mut self.main());
        }
        self.check_length()?;
        self.program.push(0, Command::Fork { threads: threads as usize });
        if let Some(data) = &mut self.data {
            data.hazards.get_mut().fork();
        }
        for number in 0..threads as u16 {
            job(&mut Thread { machine: self, number })?;
            self.program.push(number, if number == 0 { Command::Join } else { Command::Park });
        }
        self.data.as_mut().map_or(Ok(()), |data| data.hazards.get_mut().join(&self.regions))
    }

    /// Queues an HMX job and returns at once. Its tiles are off limits until it is popped. The time comes
    /// from the two counts, and `job` must perform exactly those; a timing-only machine never calls it.
    pub fn hmx_push(
        &mut self,
        multiplies: u64,
        stores: u64,
        job: impl FnOnce(&mut Hmx) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.check_length()?;
        let actor = Actor::Hmx { job: self.hmx_ring.pushed };
        if self.hmx_ring.pending() == hmx::RING_SLOTS - 1 {
            return Err(Fault::HmxRingFull { actor });
        }
        if let Some(data) = &mut self.data {
            let mut hmx = Hmx::new(data, &self.regions, actor);
            job(&mut hmx)?;
            hmx.finish(multiplies, stores)?;
        }
        self.hmx_ring.pushed += 1;
        self.program.hmx_jobs += 1;
        self.program.tile_multiplies += multiplies;
        self.program.push(0, Command::HmxPush { multiplies, stores });
        Ok(())
    }

    /// Waits for the oldest job. It does nothing on an empty ring.
    pub fn hmx_pop(&mut self) {
        if self.hmx_ring.pending() == 0 {
            return;
        }
        self.hmx_ring.popped += 1;
        self.program.push(0, Command::HmxPop);
        if let Some(data) = &mut self.data {
            data.hazards.get_mut().pop_job();
        }
    }

    /// Ends the op. Every ring must be empty, since the next op owns all of VTCM.
    pub fn finish(self) -> Result<Program, Fault> {
        if let Some((thread, ring)) = (0..).zip(&self.rings).find(|(_, ring)| ring.pending() > 0) {
            return Err(Fault::Unfinished { pending: Actor::Dma { thread, descriptor: ring.popped } });
        } else if self.hmx_ring.pending() > 0 {
            return Err(Fault::Unfinished { pending: Actor::Hmx { job: self.hmx_ring.popped } });
        }
        Ok(self.program)
    }

    #[inline]
    pub(crate) fn check_length(&self) -> Result<(), Fault> {
        if self.program.commands < MAX_COMMANDS { Ok(()) } else { Err(Fault::TooManySteps) }
    }
}
