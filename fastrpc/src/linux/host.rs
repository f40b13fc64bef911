//! One process of the host program: its shared memory and its sessions, and the answers to its requests.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hexprof_model::chip::Chip;

use super::driver::PACKET;
use super::error::{Failure, Status};
use super::invoke::Files;
use super::module::Uri;
use super::queue::{Queue, QueuePacket};
use super::run::SharedRun;
use super::session::{self, Interface, Session};
use super::wire::{self, Reply, Request};

/// A session's domain is the NPU's, plus [`DOMAINS`] for each session before it.
const NPU_DOMAIN: u32 = 3;
const DOMAINS: u32 = 8;
const MAX_SESSIONS: u32 = 16;
/// How long a program may wait for an answer while nothing happens. Another of its threads might still act.
const PATIENCE: Duration = Duration::from_secs(5);
/// Fewer packets than these in one run are only threads that look at a flag or a queue again.
const PACKETS_OF_PROGRESS: u64 = 10_000;

#[derive(Clone, Copy)]
struct Handle {
    session: u32,
    interface: Interface,
}

pub(crate) struct Host {
    run: Arc<SharedRun>,
    files: Files,
    sessions: BTreeMap<u32, Session>,
    reserved: u32,
    handles: HashMap<u32, Handle>,
    /// The number of the latest handle or queue.
    numbered: u32,
    /// Since when the program has only waited for an answer.
    waiting: Option<Instant>,
}

impl Host {
    pub(crate) fn new(run: Arc<SharedRun>) -> Self {
        let handles = HashMap::new();
        Self {
            run,
            files: Files::new(),
            sessions: BTreeMap::new(),
            reserved: 0,
            handles,
            numbered: 0,
            waiting: None,
        }
    }

    /// Answers until the process ends.
    pub(crate) fn serve(mut self, mut link: &UnixStream) {
        while let Ok(request) = Request::receive(&mut link) {
            let answer = self.run.stopped().is_none().then(|| self.answer(request));
            let reply = match answer {
                Some(Ok(reply)) => reply,
                Some(Err(Failure::Refused(status))) => Reply::of_status(status.0.cast_signed()),
                Some(Err(Failure::Fatal(why))) => {
                    self.run.stop(&why);
                    Reply::of_status(wire::STOPPED)
                }
                None => Reply::of_status(wire::STOPPED),
            };
            if reply.send(&mut link).is_err() {
                break;
            }
        }
    }

    fn answer(&mut self, request: Request) -> Result<Reply, Failure> {
        let waiting = self.waiting.take();
        let reply = Reply::default();
        match request {
            Request::Allocate { process, fd } => self.adopt(process, fd)?,
            Request::Free { fd } => self.free(fd),
            Request::Map { domain, fd, bytes, flags } => {
                let file = Arc::clone(self.files.get(&fd).ok_or(Status::BAD_PARAMETER)?);
                let session = self.session(session_of(domain)?)?;
                session.services.buffers.share(fd, file, bytes, flags, session.machine.memory())?;
            }
            Request::Unmap { domain, fd } => {
                let session = self.session(session_of(domain)?)?;
                session.services.buffers.withdraw(fd, session.machine.memory())?;
            }
            Request::Capability { domain, attribute } => {
                session_of(domain)?;
                return Ok(reply.number(capability(&self.run.npu.chip, attribute)?));
            }
            Request::Reserve if self.reserved + 1 == MAX_SESSIONS => return Err(Status::BUSY.into()),
            Request::Reserve => {
                self.reserved += 1;
                return Ok(reply.number(self.reserved));
            }
            Request::Open { uri } => return Ok(reply.number(self.open(&uri)?)),
            Request::Invoke { handle, scalars, arguments } => {
                let handle = self.handles.get(&handle).ok_or(Status::BAD_PARAMETER)?;
                let session = self.sessions.get_mut(&handle.session).ok_or(Status::BAD_PARAMETER)?;
                let outputs = session.invoke(handle.interface, scalars, &arguments, &self.files)?;
                return Ok(outputs.iter().fold(reply, |reply, output| reply.bytes(&output.data)));
            }
            Request::Close { handle } => {
                let handle = self.handles.remove(&handle).ok_or(Status::BAD_PARAMETER)?;
                self.session(handle.session)?.close(handle.interface)?;
            }
            Request::QueueCreate { domain } => {
                let number = self.next_number();
                self.session(session_of(domain)?)?.services.queues.insert(number, Queue::default());
                return Ok(reply.number(number));
            }
            Request::QueueClose { queue } if self.queue(queue)?.is_imported => {
                return Err(Status::BUSY.into());
            }
            Request::QueueClose { queue } => drop(self.owner(queue)?.services.queues.remove(&queue)),
            Request::QueueWrite { queue, packet } => self.write(queue, packet)?,
            Request::QueueRead { queue, max_buffers, max_bytes } => {
                self.await_response(queue, waiting)?;
                let packet = self.queue(queue)?.responses.take(max_buffers, max_bytes)?;
                self.owner(queue)?.publish();
                return Ok(reply.packet(&packet));
            }
            Request::QueuePeek { queue } => {
                self.await_response(queue, waiting)?;
                let packet = self.queue(queue)?.responses.peek()?;
                let sizes = [packet.flags_read(), packet.buffers.len() as u32, packet.message.len() as u32];
                return Ok(sizes.into_iter().fold(reply, Reply::number));
            }
            Request::Unsupported { what } => return Err(session::unsupported(&what)),
        }
        Ok(reply)
    }

    fn next_number(&mut self) -> u32 {
        self.numbered += 1;
        self.numbered
    }

    /// A session starts when it is first used.
    fn session(&mut self, number: u32) -> Result<&mut Session, Failure> {
        Ok(match self.sessions.entry(number) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(_) if number >= MAX_SESSIONS => return Err(Status::BAD_PARAMETER.into()),
            Entry::Vacant(entry) => entry.insert(Session::new(&self.run)?),
        })
    }

    fn owner(&mut self, queue: u32) -> Result<&mut Session, Status> {
        let mut sessions = self.sessions.values_mut();
        sessions.find(|session| session.services.queues.contains_key(&queue)).ok_or(Status::BAD_PARAMETER)
    }

    fn queue(&mut self, queue: u32) -> Result<&mut Queue, Status> {
        self.owner(queue)?.services.queues.get_mut(&queue).ok_or(Status::BAD_PARAMETER)
    }

    /// Opens a block of shared memory that the process has made.
    fn adopt(&mut self, process: u32, fd: u32) -> Result<(), Failure> {
        let path = format!("/proc/{process}/fd/{fd}");
        let file = File::options().read(true).write(true).open(&path).map_err(|error| {
            Failure::Fatal(format!(
                "cannot open the program's shared memory, {path}: {error}. Run the program as the same user and \
                 in the same container as hexprof"
            ))
        })?;
        self.files.insert(fd, Arc::new(file));
        Ok(())
    }

    /// The process may use the fd again, so no session may keep it.
    fn free(&mut self, fd: u32) {
        self.files.remove(&fd);
        for session in self.sessions.values_mut() {
            let _ = session.services.buffers.withdraw(fd, session.machine.memory());
        }
    }

    fn open(&mut self, text: &str) -> Result<u32, Failure> {
        let uri = Uri::parse(text).ok_or_else(|| session::unsupported(&format!("the URI {text}")))?;
        let interface = self.session(uri.session)?.open(&uri, text)?;
        let number = self.next_number();
        self.handles.insert(number, Handle { session: uri.session, interface });
        Ok(number)
    }

    fn write(&mut self, number: u32, packet: QueuePacket) -> Result<(), Failure> {
        let packet = packet.checked(&self.owner(number)?.services.buffers)?;
        let queue = self.queue(number)?;
        queue.requests.0.push_back(packet);
        queue.has_news = true;
        queue.is_unanswered = true;
        let session = self.owner(number)?;
        session.machine.wake(PACKET);
        session.advance()
    }

    /// Where no response is there, gives a turn to each session that owes one: it may have been waiting for
    /// another through shared memory. A queue that owes none runs nothing, however often it is polled.
    fn await_response(&mut self, number: u32, waiting: Option<Instant>) -> Result<(), Failure> {
        let queue = self.queue(number)?;
        if queue.responses.peek().is_ok() || !queue.is_unanswered {
            return Ok(());
        }
        let mut has_progressed = false;
        for session in self.sessions.values_mut().filter(|session| session.is_unanswered()) {
            let before = session.machine.packets();
            session.advance()?;
            has_progressed |= session.machine.packets() - before >= PACKETS_OF_PROGRESS;
        }
        if has_progressed || self.queue(number)?.responses.peek().is_ok() {
            return Ok(());
        }
        let since = *self.waiting.insert(waiting.unwrap_or_else(Instant::now));
        if since.elapsed() > PATIENCE { Err(self.owner(number)?.deadlock()) } else { Ok(()) }
    }
}

fn session_of(domain: u32) -> Result<u32, Status> {
    /// The program leaves the choice to the driver.
    const ANY_DOMAIN: u32 = u32::MAX;
    match domain {
        ANY_DOMAIN => Ok(0),
        _ if domain % DOMAINS == NPU_DOMAIN => Ok(domain / DOMAINS),
        _ => Err(Status::UNSUPPORTED),
    }
}

/// The answer to `DSPRPC_GET_DSP_INFO`, by the numbers of `enum remote_dsp_attributes`.
fn capability(chip: &Chip, attribute: u32) -> Result<u32, Status> {
    const DOMAIN_SUPPORT: u32 = 0;
    const UNSIGNED_PD_SUPPORT: u32 = 1;
    const HVX_SUPPORT_64B: u32 = 2;
    const HVX_SUPPORT_128B: u32 = 3;
    const VTCM_PAGE: u32 = 4;
    const VTCM_COUNT: u32 = 5;
    const ARCH_VER: u32 = 6;
    const ASYNC_FASTRPC_SUPPORT: u32 = 9;
    const STATUS_NOTIFICATION_SUPPORT: u32 = 10;
    Ok(match attribute {
        DOMAIN_SUPPORT | UNSIGNED_PD_SUPPORT | VTCM_COUNT => 1,
        HVX_SUPPORT_64B | ASYNC_FASTRPC_SUPPORT | STATUS_NOTIFICATION_SUPPORT => 0,
        HVX_SUPPORT_128B => chip.hvx_threads,
        VTCM_PAGE => chip.vtcm_bytes as u32,
        // v75 is 0x75.
        ARCH_VER => ((chip.arch / 10) << 4) | (chip.arch % 10),
        _ => return Err(Status::UNSUPPORTED),
    })
}
