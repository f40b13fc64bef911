//! Scans chunks on several threads and hands them over in order.

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::chunk::Chunker;
use crate::scan::Scanned;

/// More scanners than this only wait for the one thread that assembles.
const MOST_SCANNERS: usize = 3;
const CHUNKS_AHEAD: usize = 4;

struct Feed {
    chunker: Chunker,
    spent: Receiver<Scanned>,
}

impl Feed {
    /// The next chunk, not yet scanned, in the buffers of a spent one.
    fn next(&mut self) -> Option<Scanned> {
        let mut scanned = self.spent.try_recv().unwrap_or_default();
        scanned.chunk = self.chunker.next(std::mem::take(&mut scanned.chunk.text))?;
        Some(scanned)
    }
}

pub(crate) struct Pipeline {
    feed: Arc<Mutex<Feed>>,
    spent: Sender<Scanned>,
    scanners: usize,
    /// A slot for each chunk, in order, which its scanner fills. `None` until the scanners start.
    slots: Option<Receiver<Receiver<Scanned>>>,
}

impl Pipeline {
    pub(crate) fn new(chunker: Chunker, threads: Option<usize>) -> Self {
        let cores = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
        let (spent, returned) = channel();
        let feed = Arc::new(Mutex::new(Feed { chunker, spent: returned }));
        Self { feed, spent, scanners: if cores > 1 { cores.min(MOST_SCANNERS) } else { 0 }, slots: None }
    }

    pub(crate) fn next(&mut self) -> Option<Scanned> {
        if let Some(slots) = &self.slots {
            return slots.recv().ok().map(|slot| slot.recv().expect("a scanner thread panicked"));
        }
        let mut feed = self.feed.lock().ok()?;
        let mut scanned = feed.next()?;
        let worth_threads = self.scanners > 0 && !feed.chunker.has_ended();
        drop(feed);
        if worth_threads {
            self.start_scanners();
        }
        scanned.scan();
        Some(scanned)
    }

    pub(crate) fn recycle(&self, scanned: Scanned) {
        let _ = self.spent.send(scanned);
    }

    fn start_scanners(&mut self) {
        let (announce, slots) = sync_channel(CHUNKS_AHEAD);
        let start = || {
            let (feed, announce) = (Arc::clone(&self.feed), announce.clone());
            // Never joined: one may be waiting on a pipe. Each ends once the pipeline is dropped.
            thread::Builder::new().spawn(move || while scan_one(&feed, &announce).is_some() {}).is_ok()
        };
        let started = (0..self.scanners).filter(|_| start()).count();
        (self.scanners, self.slots) = (0, (started > 0).then_some(slots));
    }
}

fn scan_one(feed: &Mutex<Feed>, announce: &SyncSender<Receiver<Scanned>>) -> Option<()> {
    let (deliver, slot) = sync_channel(1);
    let mut feed = feed.lock().ok()?;
    let mut scanned = feed.next()?;
    announce.send(slot).ok()?;
    drop(feed);
    scanned.scan();
    deliver.send(scanned).ok()
}
