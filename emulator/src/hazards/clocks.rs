//! Vector clocks: what each thread and each DMA engine knows of the others' progress.

use std::sync::Arc;

use crate::dma::ENGINES;

const ACTORS: usize = 2 * ENGINES;

/// A thread, or a thread's DMA engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Actor(u8);

impl Actor {
    pub(super) fn thread(slot: usize) -> Self {
        Self(slot as u8)
    }

    pub(super) fn engine(slot: usize) -> Self {
        Self((ENGINES + slot) as u8)
    }

    pub(super) fn is_engine(self) -> bool {
        self.index() >= ENGINES
    }

    /// `None` for an engine.
    pub(super) fn slot(self) -> Option<usize> {
        (!self.is_engine()).then_some(self.index())
    }

    fn index(self) -> usize {
        usize::from(self.0) % ACTORS
    }
}

/// A point in one actor's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Moment {
    pub actor: Actor,
    /// For an engine, the number of its descriptor from 1.
    pub epoch: u64,
}

/// The latest epoch of each actor that is known to be over. It changes seldom, so copies share it.
#[derive(Clone, Debug)]
pub(super) struct Knowledge(Arc<[u64; ACTORS]>);

impl Default for Knowledge {
    fn default() -> Self {
        Self(Arc::new([0; ACTORS]))
    }
}

impl Knowledge {
    #[inline]
    pub(super) fn has_seen(&self, moment: Moment) -> bool {
        self.0[moment.actor.index()] >= moment.epoch
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn add(&mut self, release: &Release) {
        self.merge(&release.knowledge);
        let epoch = &mut Arc::make_mut(&mut self.0)[release.moment.actor.index()];
        *epoch = release.moment.epoch.max(*epoch);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (ours, &theirs) in Arc::make_mut(&mut self.0).iter_mut().zip(other.0.iter()) {
            *ours = theirs.max(*ours);
        }
    }
}

/// All that an actor had done and knew when it stored a word, or ended a transfer.
#[derive(Clone, Debug)]
pub(crate) struct Release {
    pub(super) moment: Moment,
    pub(super) knowledge: Knowledge,
}

/// One actor's clock.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    pub moment: Moment,
    pub knowledge: Knowledge,
    /// Whether a store has told of the present epoch, so that later work needs a new one.
    is_published: bool,
}

impl Clock {
    pub(super) fn of(actor: Actor) -> Self {
        Self { moment: Moment { actor, epoch: 0 }, knowledge: Knowledge::default(), is_published: true }
    }

    /// The moment of an access that is made now.
    #[inline]
    pub(super) fn tick(&mut self) -> Moment {
        self.moment.epoch += u64::from(self.is_published);
        self.is_published = false;
        self.moment
    }

    #[inline]
    pub(super) fn publish(&mut self) -> Moment {
        self.is_published = true;
        self.moment
    }

    pub(super) fn release(&mut self) -> Release {
        Release { moment: self.publish(), knowledge: self.knowledge.clone() }
    }

    #[inline]
    pub(super) fn has_seen(&self, moment: Moment) -> bool {
        moment.actor == self.moment.actor || self.knowledge.has_seen(moment)
    }

    pub(super) fn acquire(&mut self, release: &Release) {
        // One who has seen an epoch must know all that its actor knew in it.
        self.tick();
        self.knowledge.add(release);
    }

    pub(super) fn learn(&mut self, knowledge: &Knowledge) {
        self.tick();
        self.knowledge.merge(knowledge);
    }
}
