//! A child whose outputs are read as fast as it writes them, so that its timing is not disturbed.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::Stream;

const TICK: Duration = Duration::from_millis(20);
/// With more bytes than this waiting to be written, the child must wait too.
const BACKLOG_LIMIT: usize = 16 << 20;
/// After the child's end, a filter may still pass on its output, and a daemon may hold its pipes for ever.
/// The pipes are read for at most this long after that. `device.sh` has the same limit.
const LINGER_LIMIT: Duration = Duration::from_mins(1);
/// The default of [`Process::patience`].
const USUAL_PATIENCE: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 << 10;

/// A name that no other run has.
pub(super) fn unique_name() -> String {
    format!("hexprof-{:016x}", RandomState::new().hash_one(std::process::id()))
}

pub(super) struct OutputChunk {
    pub(super) stream: Stream,
    pub(super) arrived: Instant,
    pub(super) bytes: Vec<u8>,
}

pub(super) enum Next {
    Chunk(OutputChunk),
    Idle,
    Ended(ExitStatus),
}

impl OutputChunk {
    fn memory(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

#[derive(Clone, Copy)]
struct Exit {
    status: ExitStatus,
    time: Instant,
}

pub(super) struct Process {
    child: Child,
    chunks: Receiver<OutputChunk>,
    /// The memory of the chunks that have not been taken yet.
    backlog: Arc<AtomicUsize>,
    exit: Option<Exit>,
    /// When the child ended, or when the last chunk came after that.
    last_activity: Instant,
    /// After the child's end, pipes that are silent for this long are given up.
    pub(super) patience: Duration,
    /// Another process still held the pipes when they were given up.
    pub(super) left_output_open: bool,
}

impl Process {
    pub(super) fn spawn(command: &mut Command, reads_input: bool) -> io::Result<Self> {
        let input = if reads_input { Stdio::inherit() } else { Stdio::null() };
        let mut child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (sender, chunks) = mpsc::channel();
        let backlog = Arc::default();
        if let Some((out, err)) = child.stdout.take().zip(child.stderr.take()) {
            drain(out, Stream::Out, sender.clone(), Arc::downgrade(&backlog));
            drain(err, Stream::Err, sender, Arc::downgrade(&backlog));
        }
        Ok(Self {
            child,
            chunks,
            backlog,
            exit: None,
            last_activity: Instant::now(),
            patience: USUAL_PATIENCE,
            left_output_open: false,
        })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.exit.is_some()
    }

    /// Waits for a moment at most. `Ended` comes after the last chunk.
    pub(super) fn next(&mut self) -> Next {
        let received = self.chunks.recv_timeout(TICK);
        if self.exit.is_none() {
            self.last_activity = Instant::now();
            let status = self.child.try_wait().ok().flatten();
            self.exit = status.map(|status| Exit { status, time: self.last_activity });
        }
        match (received, self.exit) {
            (Ok(chunk), Some(exit)) if chunk.arrived > exit.time + LINGER_LIMIT => self.give_up(exit),
            (Ok(chunk), _) => {
                self.last_activity = Instant::now();
                self.backlog.fetch_sub(chunk.memory(), Ordering::Relaxed);
                Next::Chunk(chunk)
            }
            (Err(RecvTimeoutError::Disconnected), Some(exit)) => Next::Ended(exit.status),
            (Err(RecvTimeoutError::Disconnected), None) => {
                thread::sleep(TICK);
                Next::Idle
            }
            (Err(RecvTimeoutError::Timeout), Some(exit)) if self.last_activity.elapsed() > self.patience => {
                self.give_up(exit)
            }
            (Err(RecvTimeoutError::Timeout), _) => Next::Idle,
        }
    }

    fn give_up(&mut self, exit: Exit) -> Next {
        self.left_output_open = true;
        Next::Ended(exit.status)
    }

    pub(super) fn kill(&mut self) {
        // It fails only if the child has ended already.
        let _ = self.child.kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}

fn drain(
    mut pipe: impl Read + Send + 'static,
    stream: Stream,
    chunks: Sender<OutputChunk>,
    backlog: Weak<AtomicUsize>,
) {
    thread::spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        while let Some(backlog) = backlog.upgrade() {
            if backlog.load(Ordering::Relaxed) > BACKLOG_LIMIT {
                drop(backlog);
                thread::sleep(Duration::from_millis(1));
                continue;
            }
            let bytes = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => buffer[..length].to_vec(),
            };
            let chunk = OutputChunk { stream, arrived: Instant::now(), bytes };
            backlog.fetch_add(chunk.memory(), Ordering::Relaxed);
            if chunks.send(chunk).is_err() {
                return;
            }
        }
    });
}
