//! One process on the NPU: a machine, and the ways in which the host makes it run.

use std::sync::Arc;

use hexprof_emulator::{Annotator, Fault, Library, Machine, Options, Segment};

use super::driver::{PACKET, Services};
use super::error::{Failure, Status};
use super::invoke::{Arguments, Files, Output};
use super::journal::Report;
use super::module::Uri;
use super::run::SharedRun;
use super::timeline::{Stretch, Work};
use super::wire::{Argument, Scalars};

/// Method 0, with two buffers in and a handle out.
const OPEN: Scalars = Scalars(0x0002_0001);
/// Method 1, with a handle in.
const CLOSE: Scalars = Scalars(0x0100_0010);
/// A call that still waits after so many timeouts of the other threads will wait for ever.
const MAX_TIMEOUTS: u32 = 64;

/// An interface of the library that the host has opened.
#[derive(Clone, Copy)]
pub(crate) struct Interface {
    skel: u32,
    /// The library's own handle.
    handle: u64,
}

pub(crate) struct Session {
    pub machine: Machine,
    pub services: Services,
    run: Arc<SharedRun>,
    number: usize,
    library: Option<Arc<Library>>,
    annotator: Option<Annotator>,
}

impl Session {
    pub(crate) fn new(run: &Arc<SharedRun>) -> Result<Self, Failure> {
        let mut options = Options::default();
        options.hazards = run.npu.finds_hazards;
        options.activity = true;
        let machine = Machine::new(&run.npu.chip, options);
        let machine = machine.map_err(|error| Failure::Fatal(format!("no memory for a session: {error}")))?;
        let services = Services::new(Arc::clone(run));
        Ok(Self {
            machine,
            services,
            run: Arc::clone(run),
            number: run.number_machine(),
            library: None,
            annotator: None,
        })
    }

    /// Loads the library if need be, and opens it through its skel.
    pub(crate) fn open(&mut self, uri: &Uri, text: &str) -> Result<Interface, Failure> {
        let Uri { file, entry, .. } = uri;
        let library = self.run.libraries.open(file, &self.run).map_err(Failure::Fatal)?;
        match &self.library {
            Some(loaded) if Arc::ptr_eq(loaded, &library) => {}
            Some(_) => return Err(unsupported(&format!("a second library in one session ({file})"))),
            None => {
                let loaded = self.machine.load(Arc::clone(&library), &mut self.services);
                loaded.map_err(|error| Failure::Fatal(format!("cannot load {file}: {error}")))?;
                self.annotator = Some(Annotator::new(Arc::clone(&library)));
                self.library = Some(library);
            }
        }
        let no_skel =
            || format!("{file} has no function {entry}: use the library that was built with the program");
        let skel = self.machine.symbol(entry).ok_or_else(|| Failure::Fatal(no_skel()))?;
        let copied = |data: Vec<u8>| Argument::Copied { bytes: data.len() as u32, data };
        let text = [text.as_bytes(), b"\0"].concat();
        let length = (text.len() as u32).to_le_bytes().to_vec();
        let arguments = [copied(length), copied(text), Argument::Handle(0)];
        let outputs = self.invoke(Interface { skel, handle: 0 }, OPEN, &arguments, &Files::new())?;
        Ok(Interface { skel, handle: outputs[0].handle })
    }

    pub(crate) fn close(&mut self, interface: Interface) -> Result<(), Failure> {
        self.invoke(interface, CLOSE, &[Argument::Handle(interface.handle)], &Files::new()).map(drop)
    }

    /// Calls the skel, and gives what the arguments after the inputs then hold.
    pub(crate) fn invoke(
        &mut self,
        interface: Interface,
        scalars: Scalars,
        arguments: &[Argument],
        files: &Files,
    ) -> Result<Vec<Output>, Failure> {
        let placed = Arguments::place(arguments, files, self.machine.memory())?;
        let registers =
            [interface.handle as u32, (interface.handle >> u32::BITS) as u32, scalars.0, placed.address];
        let result = self.call(interface.skel, &registers)?;
        let outputs = placed.outputs(scalars.inputs(), self.machine.memory());
        placed.release(self.machine.memory());
        self.publish();
        if result == 0 { Ok(outputs?) } else { Err(Status(result).into()) }
    }

    fn call(&mut self, function: u32, registers: &[u32]) -> Result<u32, Failure> {
        let thread = self.machine.start(function, registers)?;
        let mut timeouts = 0;
        loop {
            self.start_callbacks()?;
            self.machine.run_until_end_of(thread, &mut self.services)?;
            self.services.times_out = false;
            if let Some(result) = self.machine.take_result(thread) {
                return Ok(result as u32);
            }
            if self.machine.is_idle() {
                timeouts += 1;
                if timeouts > MAX_TIMEOUTS {
                    return Err(self.deadlock());
                }
                self.services.times_out = true;
                self.machine.wake(PACKET);
            }
        }
    }

    /// Runs until the library answers, finds its queue empty, or can do no more.
    pub(crate) fn advance(&mut self) -> Result<(), Failure> {
        self.start_callbacks()?;
        self.machine.run(&mut self.services)?;
        // A callback that was on its way out has missed the news.
        if self.start_callbacks()? {
            self.machine.run(&mut self.services)?;
        }
        Ok(())
    }

    /// Gives whether it started any.
    fn start_callbacks(&mut self) -> Result<bool, Failure> {
        let mut started = false;
        for (&number, queue) in &mut self.services.queues {
            let Some(callback) = &mut queue.callback else { continue };
            callback.thread = callback.thread.filter(|&thread| self.machine.take_result(thread).is_none());
            if callback.thread.is_none()
                && std::mem::take(&mut queue.has_news)
                && queue.requests.peek().is_ok()
            {
                callback.thread =
                    Some(self.machine.start(callback.function, &[number, 0, callback.context])?);
                started = true;
            }
        }
        Ok(started)
    }

    pub(crate) fn is_unanswered(&self) -> bool {
        self.services.queues.values().any(|queue| queue.is_unanswered)
    }

    pub(crate) fn deadlock(&mut self) -> Failure {
        self.machine.halt(Fault::Deadlock).into()
    }

    /// Tells the journal what the machine has done. The host learns of it only afterwards, so the journal has it
    /// before the host's log does.
    pub(crate) fn publish(&mut self) {
        let Some(annotator) = &mut self.annotator else { return };
        let stretch = |segment: Segment| Stretch {
            profile: annotator.profile(&self.machine, std::slice::from_ref(&segment), segment.cycles.start),
            cycles: segment.cycles,
        };
        let stretches = self.services.segments.drain(..).map(stretch).collect();
        let hazards = self.machine.take_hazards();
        self.run.report(Report::Work(Work {
            machine: self.number,
            end: self.machine.cycles(),
            stretches,
            hazards,
        }));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.publish();
        }
    }
}

pub(crate) fn unsupported(what: &str) -> Failure {
    Failure::Fatal(format!("the emulator does not provide {what}"))
}
