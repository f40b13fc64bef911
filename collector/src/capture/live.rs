//! A capture in the background.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use super::{CaptureError, Destination, Event, Job, Outcome, record};

/// A running capture that prints nothing. Dropping it stops the program and closes the capture.
pub struct Live {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<Outcome, CaptureError>>>,
}

impl Live {
    /// Returns once the program has started, with the capture's bytes as they come.
    pub fn start(
        job: Job,
        destination: Option<Destination>,
    ) -> Result<(Self, impl Read + Send + 'static), CaptureError> {
        let stop = Arc::new(AtomicBool::new(false));
        let (sender, chunks) = mpsc::channel();
        let flag = Arc::clone(&stop);
        let thread = thread::spawn(move || {
            record(&job, destination.as_ref(), &flag, &mut |event| {
                if let Event::Captured(bytes) = event {
                    // The capture goes on if its reader has left.
                    let _ = sender.send(bytes.to_vec());
                }
            })
        });
        let live = Self { stop, thread: Some(thread) };
        match chunks.recv() {
            Ok(header) => Ok((live, CapturedBytes { current: Cursor::new(header), later: chunks })),
            Err(_) => Err(live.finish().err().unwrap_or(CaptureError::Interrupted)),
        }
    }

    /// Stops the program if it still runs, and says how the capture ended.
    pub fn finish(mut self) -> Result<Outcome, CaptureError> {
        self.join().unwrap_or(Err(CaptureError::Interrupted))
    }

    fn join(&mut self) -> Option<Result<Outcome, CaptureError>> {
        self.stop.store(true, Ordering::SeqCst);
        self.thread.take()?.join().ok()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.join();
    }
}

struct CapturedBytes {
    current: Cursor<Vec<u8>>,
    later: mpsc::Receiver<Vec<u8>>,
}

impl Read for CapturedBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.later.recv().unwrap_or_default());
        }
        self.current.read(buffer)
    }
}
