//! A child whose outputs are read as fast as it writes them, whatever happens to them next.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::Stream;

const TICK: Duration = Duration::from_millis(20);
/// How long to listen after the child's end. A daemon that it started may hold its pipes for ever.
const LINGER: Duration = Duration::from_secs(2);

/// A name that no other run has.
pub(super) fn unique_name() -> String {
    format!("hexprof-{:016x}", RandomState::new().hash_one(std::process::id()))
}

pub(super) struct Chunk {
    pub(super) stream: Stream,
    pub(super) arrived: Instant,
    pub(super) bytes: Vec<u8>,
}

pub(super) enum Next {
    Chunk(Chunk),
    Idle,
    Ended(ExitStatus),
}

pub(super) struct Process {
    child: Child,
    chunks: Receiver<Chunk>,
    ended: Option<(ExitStatus, Instant)>,
}

impl Process {
    pub(super) fn spawn(command: &mut Command, reads_input: bool) -> io::Result<Self> {
        let input = if reads_input { Stdio::inherit() } else { Stdio::null() };
        let mut child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (sender, chunks) = mpsc::channel();
        if let (Some(out), Some(err)) = (child.stdout.take(), child.stderr.take()) {
            drain(out, Stream::Out, sender.clone());
            drain(err, Stream::Err, sender);
        }
        Ok(Self { child, chunks, ended: None })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// Waits for a moment at most. `Ended` comes after the last chunk.
    pub(super) fn next(&mut self) -> Next {
        let received = self.chunks.recv_timeout(TICK);
        if self.ended.is_none() {
            self.ended = self.child.try_wait().ok().flatten().map(|status| (status, Instant::now()));
        }
        match (received, self.ended) {
            (Ok(chunk), Some((status, at))) if chunk.arrived > at + LINGER => Next::Ended(status),
            (Ok(chunk), _) => Next::Chunk(chunk),
            (Err(RecvTimeoutError::Disconnected), Some((status, _))) => Next::Ended(status),
            (Err(RecvTimeoutError::Disconnected), None) => {
                thread::sleep(TICK);
                Next::Idle
            }
            (Err(RecvTimeoutError::Timeout), Some((status, at))) if at.elapsed() > LINGER => {
                Next::Ended(status)
            }
            (Err(RecvTimeoutError::Timeout), _) => Next::Idle,
        }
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

fn drain(mut pipe: impl Read + Send + 'static, stream: Stream, chunks: Sender<Chunk>) {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let bytes = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => buffer[..length].to_vec(),
            };
            if chunks.send(Chunk { stream, arrived: Instant::now(), bytes }).is_err() {
                return;
            }
        }
    });
}
