//! One process on the DSP, as its user sees it: load a library, call it, and learn what happened.

mod call;
mod driver;
mod load;
mod places;
mod schedule;
mod stale;
mod threads;

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::chip::Chip;

pub use call::{Call, Outcome};
pub use driver::{Driver, Message, Stream};
pub use load::LoadError;
use load::{Binding, BoundImport};
use threads::Thread;
pub use threads::ThreadId;

use crate::processor::{Code, Core, Pmu};
use crate::time::{Ticks, whole_cycles};
use crate::{Fault, Library, Memory, Stop, imports};

/// How a machine runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether to look for hazards. It does not change the cycles.
    pub hazards: bool,
    /// Whether to give the [`Driver`] a [`crate::Segment`] for each part of the run.
    pub activity: bool,
    /// The byte that VTCM holds at first.
    pub stale_vtcm: u8,
    /// What `getenv` sees, as names and values.
    pub environment: Vec<(String, String)>,
}

/// One process on the DSP. After a [`Stop`] it runs no more.
pub struct Machine {
    core: Core,
    code: Code,
    chip: Chip,
    options: Options,
    library: Option<Arc<Library>>,
    base: u32,
    imports: Vec<BoundImport>,
    system: imports::SystemState,
    /// The threads that live, in order of creation.
    threads: Vec<Thread>,
    threads_made: u32,
    /// What ended threads returned, until someone asks.
    results: HashMap<ThreadId, u64>,
    /// The thread that runs the present call or request.
    leader: Option<ThreadId>,
    /// The depth of the call in which the leader first read the timer. Deeper reads are inside an op.
    timing_depth: Option<usize>,
    /// The latest time that any thread has reached.
    now: Ticks,
    /// Set by an import that wants [`Machine::run`] to return.
    yielding: bool,
    /// The state at the start of the present op, if the op can be run again.
    before_op: Option<Box<stale::Snapshot>>,
    stop: Option<Stop>,
}

impl Machine {
    /// A machine with empty memory and no threads.
    pub fn new(chip: &Chip, options: Options) -> io::Result<Self> {
        let mut core = Core::new(chip, &options)?;
        if options.stale_vtcm != 0 {
            let vtcm = core.memory.vtcm();
            core.memory.write(vtcm.start, &vec![options.stale_vtcm; vtcm.len()]).map_err(io::Error::other)?;
        }
        let own_traps = [("(thread exit)", Binding::ThreadExit), ("(return to import)", Binding::Resume)];
        Ok(Self {
            core,
            code: Code::default(),
            chip: chip.clone(),
            options,
            library: None,
            base: 0,
            imports: own_traps.map(|(name, binding)| BoundImport { name: name.into(), binding }).into(),
            system: imports::SystemState::default(),
            threads: Vec::new(),
            threads_made: 0,
            results: HashMap::default(),
            leader: None,
            timing_depth: None,
            now: 0,
            yielding: false,
            before_op: None,
            stop: None,
        })
    }

    /// The guest's memory.
    pub fn memory(&mut self) -> &mut Memory {
        &mut self.core.memory
    }

    /// The simulated cycles since the machine began.
    pub fn cycles(&self) -> u64 {
        whole_cycles(self.now)
    }

    /// The packets that all threads have run, apart from spinning.
    pub fn packets(&self) -> u64 {
        self.core.pmu.packets
    }

    /// Whether the emulator counts this PMU event. Any other reads as 0, and is unknown.
    pub fn counts_pmu_event(id: u16) -> bool {
        Pmu::default().total(id, 0).is_some()
    }

    /// Calls a guest function on a new thread, and runs all threads until it returns `r1:0`.
    pub fn call(&mut self, address: u32, arguments: &[u32], driver: &mut dyn Driver) -> Result<u64, Stop> {
        let thread = self.start(address, arguments)?;
        loop {
            self.schedule(Some(thread), driver)?;
            if let Some(result) = self.take_result(thread) {
                return Ok(result);
            } else if self.is_idle() {
                return Err(self.halt(Fault::Deadlock));
            }
        }
    }

    /// Makes a thread that will call a guest function at the next [`Self::run`].
    pub fn start(&mut self, address: u32, arguments: &[u32]) -> Result<ThreadId, Stop> {
        let thread = self.spawn_call(address, arguments).map_err(|fault| self.halt(fault))?;
        self.lead(thread);
        Ok(thread)
    }

    /// Runs until no thread can go on by itself, or an import calls [`Call::yield_to_host`].
    pub fn run(&mut self, driver: &mut dyn Driver) -> Result<(), Stop> {
        self.schedule(None, driver)
    }

    /// Like [`Self::run`], but it also returns as soon as `thread` ends.
    pub fn run_until_end_of(&mut self, thread: ThreadId, driver: &mut dyn Driver) -> Result<(), Stop> {
        self.schedule(Some(thread), driver)
    }

    /// Whether every thread waits for something that only the host can give.
    pub fn is_idle(&self) -> bool {
        self.core.dma.is_idle() && self.earliest().is_none()
    }

    /// What a thread returned, once it has ended. Each result is given once.
    pub fn take_result(&mut self, thread: ThreadId) -> Option<u64> {
        self.results.remove(&thread)
    }

    /// Wakes the threads that a driver's import blocked on `key`.
    pub fn wake(&mut self, key: u64) {
        self.wake_blocked(threads::Key::Driver(key), u32::MAX, self.now);
    }

    /// Stops the machine for a cause of no single thread, and says where each of them is.
    pub fn halt(&mut self, fault: Fault) -> Stop {
        let threads = self.threads.iter().map(|thread| self.place_of(thread, thread.context.pc)).collect();
        self.stop.get_or_insert(Stop { fault, threads }).clone()
    }

    fn lead(&mut self, thread: ThreadId) {
        self.leader = Some(thread);
        self.timing_depth = None;
    }
}
