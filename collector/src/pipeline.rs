//! Scans chunks on several threads and hands them over in order.
//!
//! The caller's thread is one of them: it scans a later chunk rather than wait for the next. So there are no
//! more threads than cores, and they seldom sleep.

use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::chunk::Chunker;
use crate::scan::Scanned;

/// More scanners than this only wait for the one thread that assembles.
const MAX_SCANNERS: usize = 3;
/// Beyond one for each thread.
const CHUNKS_AHEAD: usize = 3;

/// Where a chunk's scanner delivers it, or `None` after the last.
type Delivery = Receiver<Option<Scanned>>;

struct Shared {
    /// Their number bounds how far the scanners run ahead.
    spare_buffers: Mutex<Receiver<Scanned>>,
    feed: Mutex<Feed>,
}

/// Both are under one lock: a chunk's delivery is announced as the chunk is read, which keeps chunks in order.
struct Feed {
    chunker: Chunker,
    announce: Sender<Delivery>,
}

impl Shared {
    /// `None` once there is no more to read, or nobody to read it for.
    fn scan_into(&self, mut scanned: Scanned) -> Option<()> {
        let (deliver, delivery) = sync_channel(1);
        let chunk = {
            let Feed { chunker, announce } = &mut *self.feed.lock().ok()?;
            announce.send(delivery).ok()?;
            chunker.next(std::mem::take(&mut scanned.chunk.text))
        };
        let Some(chunk) = chunk else { return deliver.send(None).ok().and(None) };
        scanned.chunk = chunk;
        scanned.scan();
        deliver.send(Some(scanned)).ok()
    }

    fn scan_next(&self) -> Option<()> {
        let spare = self.spare_buffers.lock().ok()?.recv().ok()?;
        self.scan_into(spare)
    }

    /// `None` also if the scanners are as far ahead as they may be.
    fn scan_next_if_there_is_room(&self) -> Option<()> {
        let spare = self.spare_buffers.try_lock().ok()?.try_recv().ok()?;
        self.scan_into(spare)
    }
}

pub(crate) struct Pipeline {
    shared: Arc<Shared>,
    spent: Sender<Scanned>,
    deliveries: Receiver<Delivery>,
    /// They start once the log has turned out to be longer than a chunk.
    unstarted_scanners: usize,
    /// A live source can keep its reader waiting, while an earlier chunk is ready to be handed over.
    caller_scans: bool,
    live: bool,
}

impl Pipeline {
    pub(crate) fn new(chunker: Chunker, threads: Option<usize>) -> Self {
        let cores = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
        let (spent, spare) = channel();
        let (announce, deliveries) = channel();
        let live = chunker.is_live();
        let shared =
            Shared { spare_buffers: Mutex::new(spare), feed: Mutex::new(Feed { chunker, announce }) };
        let unstarted_scanners = cores.saturating_sub(1).min(MAX_SCANNERS);
        let pipeline = Self {
            shared: Arc::new(shared),
            spent,
            deliveries,
            unstarted_scanners,
            caller_scans: true,
            live,
        };
        pipeline.recycle(Scanned::default());
        pipeline
    }

    /// Each chunk must be recycled before the next is asked for.
    pub(crate) fn next(&mut self) -> Option<Scanned> {
        let delivery = self.scan_while_waiting(&self.deliveries)?;
        let scanned = self.scan_while_waiting(&delivery).expect("a scanner thread panicked")?;
        if self.unstarted_scanners > 0 && !self.shared.feed.lock().ok()?.chunker.has_ended() {
            self.start_scanners();
        }
        Some(scanned)
    }

    pub(crate) fn recycle(&self, scanned: Scanned) {
        let _ = self.spent.send(scanned);
    }

    fn scan_while_waiting<T>(&self, awaited: &Receiver<T>) -> Option<T> {
        loop {
            if let Ok(arrived) = awaited.try_recv() {
                return Some(arrived);
            }
            if !self.caller_scans || self.shared.scan_next_if_there_is_room().is_none() {
                return awaited.recv().ok();
            }
        }
    }

    fn start_scanners(&mut self) {
        let wanted = std::mem::take(&mut self.unstarted_scanners);
        (0..wanted + CHUNKS_AHEAD).for_each(|_| self.recycle(Scanned::default()));
        let start = || {
            let shared = Arc::clone(&self.shared);
            // Never joined: one may be waiting on a pipe. Each ends once the pipeline is dropped.
            thread::Builder::new().spawn(move || while shared.scan_next().is_some() {}).is_ok()
        };
        let started = (0..wanted).filter(|_| start()).count();
        self.caller_scans = started == 0 || !self.live;
    }
}
