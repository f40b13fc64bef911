//! DDR bandwidth, shared equally by everything that is moving bytes.
//!
//! A transfer keeps its share while it pays for its rows. Letting the others have that share would hide all
//! row costs behind a busy bus, and on v81 eight queues of short rows were measured not to fill it.

use std::collections::VecDeque;

/// A piece of traffic. Times are cycles since the op began.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flow {
    /// It cannot start earlier.
    pub(super) ready: f64,
    /// Its time on an otherwise idle bus, which sharing multiplies.
    pub(super) on_bus: f64,
    /// Added to its time on the bus.
    pub(super) overhead: f64,
    /// Work that overlaps its time on the bus.
    pub(super) at_least: f64,
}

/// Serves its flows in order, one at a time.
#[derive(Clone, Default)]
struct Channel {
    queue: VecDeque<Flow>,
    /// For the first flow once it has started: when it did, and the fraction still to do.
    running: Option<(f64, f64)>,
    /// That flow's whole time at the present share.
    pace: f64,
}

pub(super) struct Bus {
    channels: Vec<Channel>,
    /// Channels below this one are DMA queues.
    dma_channels: usize,
    /// A bit for each channel that has flows.
    loaded: u32,
    now: f64,
    /// Time in which any DMA queue was at work.
    pub(super) dma_busy: f64,
}

pub(super) struct Served {
    pub(super) channel: usize,
    pub(super) start: f64,
    pub(super) end: f64,
}

impl Bus {
    /// Each thread has two channels: its DMA queue, and `threads` further on, its own loads and stores.
    pub(super) fn new(threads: usize) -> Self {
        let channels = vec![Channel::default(); 2 * threads];
        Self { channels, dma_channels: threads, loaded: 0, now: 0.0, dma_busy: 0.0 }
    }

    pub(super) fn submit(&mut self, channel: usize, flow: Flow) {
        self.channels[channel].queue.push_back(flow);
        self.loaded |= 1 << channel;
    }

    /// Advances to the next flow's end. Every flow that is ready before then must have been submitted.
    pub(super) fn serve(&mut self) -> Option<Served> {
        while self.loaded != 0 {
            let (sharers, next_start) = self.start_ready_flows();
            let (mut next, mut ending) = (next_start, None);
            for index in bits(sharers) {
                let channel = &mut self.channels[index];
                let (flow, (start, left)) = channel.queue.front().zip(channel.running)?;
                channel.pace =
                    flow.at_least.max(flow.overhead + flow.on_bus * f64::from(sharers.count_ones()));
                let end = self.now + left * channel.pace;
                if end < next {
                    (next, ending) = (end, Some(Served { channel: index, start, end }));
                }
            }
            self.advance(sharers, next);
            if let Some(served) = ending {
                let channel = &mut self.channels[served.channel];
                channel.queue.pop_front();
                channel.running = None;
                self.loaded &= !(u32::from(channel.queue.is_empty()) << served.channel);
                return Some(served);
            }
        }
        None
    }

    /// The channels that are running, and when the next of the others starts.
    fn start_ready_flows(&mut self) -> (u32, f64) {
        let (mut running, mut next_start) = (0, f64::INFINITY);
        for index in bits(self.loaded) {
            let channel = &mut self.channels[index];
            if channel.running.is_none() {
                let ready = channel.queue[0].ready;
                if ready > self.now {
                    next_start = next_start.min(ready);
                    continue;
                }
                channel.running = Some((self.now, 1.0));
            }
            running |= 1 << index;
        }
        (running, next_start)
    }

    fn advance(&mut self, running: u32, to: f64) {
        let elapsed = to - self.now;
        for index in bits(running) {
            let Channel { running: Some((_, left)), pace, .. } = &mut self.channels[index] else { continue };
            if elapsed > 0.0 {
                *left = (*left - elapsed / *pace).max(0.0);
            }
        }
        if running & ((1 << self.dma_channels) - 1) != 0 {
            self.dma_busy += elapsed;
        }
        self.now = to;
    }
}

fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
