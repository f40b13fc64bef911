//! DDR bandwidth, shared fairly: a flow that needs less than an equal share leaves the rest to the others.

use std::collections::VecDeque;

/// A piece of traffic. Times are cycles since the op began.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flow {
    /// It cannot start earlier.
    ready: f64,
    /// The time for which it needs the whole bus.
    pub(super) on_bus: f64,
    /// Its time with the bus to itself.
    pub(super) alone: f64,
    /// The share of the bus that it then uses.
    demand: f64,
}

impl Flow {
    pub(super) fn new(on_bus: f64, at_least: f64) -> Self {
        let alone = at_least.max(on_bus);
        Self { ready: 0.0, on_bus, alone, demand: on_bus / alone }
    }
}

/// How far a flow has come.
#[derive(Clone, Copy)]
struct Progress {
    start: f64,
    /// The fraction still to do.
    left: f64,
}

/// Who has the bus at one moment.
struct Sharing {
    /// A bit for each channel whose first flow has started.
    running: u32,
    /// When the next of the other channels starts.
    next_start: f64,
}

/// Serves its flows in order, one at a time.
#[derive(Clone, Default)]
struct Channel {
    queue: VecDeque<Flow>,
    /// For the first flow, once it has started.
    running: Option<Progress>,
    /// That flow's whole time at the present share.
    pace: f64,
}

#[derive(Clone)]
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

    /// A bus that serves DMA queues alone.
    pub(super) fn of_queues(queues: usize) -> Self {
        let channels = vec![Channel::default(); queues];
        Self { channels, dma_channels: queues, loaded: 0, now: 0.0, dma_busy: 0.0 }
    }

    pub(super) fn submit(&mut self, channel: usize, ready: f64, flow: Flow) {
        self.channels[channel].queue.push_back(Flow { ready, ..flow });
        self.loaded |= 1 << channel;
    }

    /// Advances to the next flow's end. Every flow that is ready before then must have been submitted.
    pub(super) fn serve(&mut self) -> Option<Served> {
        self.serve_before(f64::INFINITY)
    }

    /// Advances to the next flow's end, or to `limit` if that comes first.
    pub(super) fn serve_before(&mut self, limit: f64) -> Option<Served> {
        while self.loaded != 0 {
            let Sharing { running: sharers, next_start } = self.start_ready_flows();
            let slowdown = self.slowdown(sharers);
            let mut next = next_start;
            let mut ending = None;
            for index in bits(sharers) {
                let channel = &mut self.channels[index];
                let flow = channel.queue.front()?;
                let Progress { start, left } = channel.running?;
                channel.pace = flow.alone.max(flow.on_bus * slowdown);
                let end = self.now + left * channel.pace;
                if end < next {
                    next = end;
                    ending = Some(Served { channel: index, start, end });
                }
            }
            if next > limit {
                self.advance(sharers, limit.max(self.now));
                return None;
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

    fn start_ready_flows(&mut self) -> Sharing {
        let mut running = 0;
        let mut next_start = f64::INFINITY;
        for index in bits(self.loaded) {
            let channel = &mut self.channels[index];
            if channel.running.is_none() {
                let ready = channel.queue[0].ready;
                if ready > self.now {
                    next_start = next_start.min(ready);
                    continue;
                }
                channel.running = Some(Progress { start: self.now, left: 1.0 });
            }
            running |= 1 << index;
        }
        Sharing { running, next_start }
    }

    /// The reciprocal of the share that each of the most demanding flows gets.
    fn slowdown(&self, mut hungry: u32) -> f64 {
        let mut left = 1.0;
        loop {
            let share = left / f64::from(hungry.count_ones());
            let before = hungry;
            for index in bits(hungry) {
                let demand = self.channels[index].queue[0].demand;
                if demand < share {
                    left -= demand;
                    hungry &= !(1 << index);
                }
            }
            if hungry == before || hungry == 0 {
                return if hungry == 0 { 0.0 } else { share.recip() };
            }
        }
    }

    fn advance(&mut self, running: u32, to: f64) {
        let elapsed = to - self.now;
        for index in bits(running) {
            let Channel { running: Some(Progress { left, .. }), pace, .. } = &mut self.channels[index] else {
                continue;
            };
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
