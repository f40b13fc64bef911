//! FastRPC on the NPU's side: the imports with which a library uses its queues and maps its buffers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hexprof_emulator::{Call, Driver, Fault, Message, Outcome, Segment, Stream};
use hexprof_model::Note;

use super::buffers::Buffers;
use super::error::Status;
use super::queue::{self, Callback, Queue, QueuePacket, Reference};
use super::run::SharedRun;

/// The key on which every thread waits for a packet.
pub(crate) const PACKET: u64 = 0;
const NO_TIMEOUT: u32 = u32::MAX;
/// The step of an import that has waited.
const WAITED: u32 = 1;
/// A `struct dspqueue_buffer`: four words, and a pointer with room for 64 bits.
const REFERENCE_BYTES: u32 = 24;
const MAP_FAILED: u32 = u32::MAX;

/// Why an import does not return 0 at once.
enum Early {
    Status(Status),
    Outcome(Outcome),
    Fault(Fault),
}

impl From<Status> for Early {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl From<Fault> for Early {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

type Import = fn(&mut Services, &mut Call) -> Result<u32, Early>;

const IMPORTS: [(&str, Import); 15] = [
    ("dspqueue_import", Services::import_queue),
    ("dspqueue_close", Services::close_queue),
    ("dspqueue_peek", |services, call| services.await_request(call, 4)?.peek(call)),
    ("dspqueue_peek_noblock", |services, call| services.poll(call)?.peek(call)),
    ("dspqueue_read", |services, call| services.await_request(call, 8)?.read(call)),
    ("dspqueue_read_noblock", |services, call| services.poll(call)?.read(call)),
    ("dspqueue_write", Services::write),
    ("dspqueue_write_noblock", Services::write),
    // It only wakes the host's processor early.
    ("dspqueue_write_early_wakeup_noblock", |_, _| Ok(0)),
    ("HAP_mmap", Services::map),
    ("HAP_mmap2", Services::map),
    ("HAP_munmap", Services::unmap),
    ("HAP_munmap2", Services::unmap),
    ("HAP_mmap_get", Services::find_mapping),
    ("HAP_mmap_put", |_, _| Ok(0)),
];

/// What a session's machine gets from outside, and what it has given.
pub(crate) struct Services {
    run: Arc<SharedRun>,
    pub buffers: Buffers,
    /// By their numbers, which are also the library's pointers to them.
    pub queues: BTreeMap<u32, Queue>,
    pub segments: Vec<Segment>,
    /// No time passes while the host works, so a wait for a packet times out only while this is set.
    pub times_out: bool,
}

impl Services {
    pub(crate) fn new(run: Arc<SharedRun>) -> Self {
        Self {
            run,
            buffers: Buffers::default(),
            queues: BTreeMap::new(),
            segments: Vec::new(),
            times_out: false,
        }
    }

    /// The queue that an import's first argument names.
    fn queue(&mut self, call: &Call) -> Result<&mut Queue, Early> {
        let queue = self.queues.get_mut(&call.argument(0)?).filter(|queue| queue.is_imported);
        Ok(queue.ok_or(Status::BAD_PARAMETER)?)
    }

    fn import_queue(&mut self, call: &mut Call) -> Result<u32, Early> {
        let number = call.argument(0)?;
        let function = call.argument(2)?;
        let context = call.argument(4)?;
        let queue = self.queues.get_mut(&number).ok_or(Status::BAD_PARAMETER)?;
        if std::mem::replace(&mut queue.is_imported, true) {
            return Err(Status::BUSY.into());
        }
        queue.callback = (function != 0).then_some(Callback { function, context, thread: None });
        give(call, 5, number)
    }

    fn close_queue(&mut self, call: &mut Call) -> Result<u32, Early> {
        let queue = self.queue(call)?;
        // A callback may still be using what its owner is about to free.
        if let Some(thread) = queue.callback.take().and_then(|callback| callback.thread)
            && thread != call.thread()
        {
            return Err(Early::Outcome(Outcome::Join { thread, step: WAITED }));
        }
        queue.is_imported = false;
        call.wake(PACKET, u32::MAX);
        Ok(0)
    }

    /// Goes on only if a request is there.
    fn poll(&mut self, call: &mut Call) -> Result<&mut Self, Early> {
        // A library may poll for ever, and only the host can give it something.
        self.queue(call)?.requests.peek().inspect_err(|_| call.yield_to_host())?;
        Ok(self)
    }

    /// Goes on once a request is there. The import's timeout is its argument number `timeout_index`.
    fn await_request(&mut self, call: &mut Call, timeout_index: u32) -> Result<&mut Self, Early> {
        let timeout = call.argument(timeout_index)?;
        if self.queue(call)?.requests.peek().is_ok() {
            Ok(self)
        } else if timeout == 0 || (timeout != NO_TIMEOUT && call.step() == WAITED && self.times_out) {
            if timeout == 0 {
                call.yield_to_host();
            }
            Err(Status::EXPIRED.into())
        } else {
            Err(Early::Outcome(Outcome::Block { key: PACKET, timeout: None, step: WAITED }))
        }
    }

    fn peek(&mut self, call: &mut Call) -> Result<u32, Early> {
        let packet = self.queue(call)?.requests.peek()?;
        give(call, 1, packet.flags_read())?;
        give(call, 2, packet.buffers.len() as u32)?;
        give(call, 3, packet.message.len() as u32)
    }

    fn read(&mut self, call: &mut Call) -> Result<u32, Early> {
        let queue = self.queue(call)?;
        let packet = queue.requests.take(call.argument(2)?, call.argument(5)?)?;
        queue.is_unanswered = true;
        call.begin_request();
        let mut words = Vec::new();
        for part in &packet.buffers {
            let address = self.buffers.address_of(part.fd).map_or(0, |start| start.wrapping_add(part.offset));
            words.extend(part.words().into_iter().chain([address, 0]).flat_map(u32::to_le_bytes));
        }
        call.write(call.argument(4)?, &words)?;
        call.write(call.argument(7)?, &packet.message)?;
        give(call, 1, packet.flags_read())?;
        give(call, 3, packet.buffers.len() as u32)?;
        give(call, 6, packet.message.len() as u32)
    }

    fn write(&mut self, call: &mut Call) -> Result<u32, Early> {
        let count = call.argument(2)?;
        let message_bytes = call.argument(4)?;
        if count > queue::MAX_BUFFERS || message_bytes > queue::MAX_MESSAGE_BYTES {
            return Err(Status::BAD_PARAMETER.into());
        }
        let table = call.read(call.argument(3)?, count * REFERENCE_BYTES)?;
        let words: Vec<_> = table.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let reference = |&[fd, bytes, offset, flags, _, _]: &[u32; 6]| Reference { fd, bytes, offset, flags };
        let buffers = words.as_chunks().0.iter().map(reference).collect();
        let message = call.read(call.argument(5)?, message_bytes)?;
        let packet = QueuePacket { flags: call.argument(1)?, buffers, message }.checked(&self.buffers)?;
        let queue = self.queue(call)?;
        queue.responses.0.push_back(packet);
        queue.is_unanswered = queue.requests.peek().is_ok();
        call.end_request();
        call.yield_to_host();
        Ok(0)
    }

    fn map(&mut self, call: &mut Call) -> Result<u32, Early> {
        let bytes = call.argument(1)?;
        let fd = call.argument(4)?;
        let offset = call.argument(5)?;
        Ok(self.buffers.map(fd, offset, bytes, call.memory()).unwrap_or(MAP_FAILED))
    }

    fn unmap(&mut self, call: &mut Call) -> Result<u32, Early> {
        self.buffers.unmap(call.argument(0)?, call.memory())?;
        Ok(0)
    }

    fn find_mapping(&mut self, call: &mut Call) -> Result<u32, Early> {
        let address = self.buffers.address_of(call.argument(0)?).ok_or(Status::BAD_PARAMETER)?;
        let physical = call.argument(2)?;
        if physical != 0 {
            call.write(physical, &u64::from(address).to_le_bytes())?;
        }
        give(call, 1, address)
    }
}

/// Stores a result through the pointer that is argument number `index`, unless that is null. Gives success.
fn give(call: &mut Call, index: u32, value: u32) -> Result<u32, Early> {
    let place = call.argument(index)?;
    if place != 0 {
        call.write(place, &value.to_le_bytes())?;
    }
    Ok(0)
}

fn find(name: &str) -> Option<Import> {
    IMPORTS.iter().find(|row| row.0 == name).map(|row| row.1)
}

impl Driver for Services {
    fn provides(&self, name: &str) -> bool {
        find(name).is_some()
    }

    fn import(&mut self, name: &str, call: &mut Call<'_>) -> Result<Outcome, Fault> {
        let import = find(name).ok_or_else(|| Fault::MissingImport(name.to_owned()))?;
        match import(self, call) {
            Ok(result) => Ok(Outcome::Return(result)),
            Err(Early::Status(status)) => Ok(Outcome::Return(status.on_npu())),
            Err(Early::Outcome(outcome)) => Ok(outcome),
            Err(Early::Fault(fault)) => Err(fault),
        }
    }

    fn message(&mut self, message: Message) {
        let text = String::from_utf8_lossy(message.bytes.trim_ascii_end()).into_owned();
        let is_error = matches!(message.stream, Stream::Error | Stream::ErrorLog);
        self.run.note(Note::Message { is_error, text });
    }

    fn segment(&mut self, segment: Segment) {
        self.segments.push(segment);
    }

    fn is_interrupted(&mut self) -> bool {
        self.run.is_over.load(Ordering::SeqCst)
    }
}
