//! The thread that does whatever could take longer than a frame: folding, regrouping and exporting.
//!
//! A [`Worker`] holds one [`Explored`] input, which is a `log` or a profile of `nodes`. Both give their results in
//! the same forms: a `digest` of the whole, an `offer` of choices, an `inspection` of the selection, and an
//! `export`. Those modules do not know which kind of input they serve.

mod anchor;
mod arrangement;
mod arrival;
mod digest;
mod explored;
mod export;
mod inspection;
mod listing;
mod log;
mod nodes;
mod offer;

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

pub(crate) use self::anchor::Anchor;
pub(crate) use self::arrangement::Arrangement;
pub(crate) use self::arrival::Arrival;
pub use self::arrival::Facts;
pub(crate) use self::digest::{Digest, Members, PassBar, PassSeries};
use self::explored::Explored;
pub use self::export::{Export, ExportAction};
pub(crate) use self::export::{ExportFormat, Scope};
pub(crate) use self::inspection::{Inspection, Question, StageTime, circumstances, operands};
pub(crate) use self::listing::{Heading, HotspotList, ListedGroup};
use self::log::LogFolds;
use self::nodes::NodeFolds;
use crate::options::Options;
use crate::store::Indexed;

/// The least time between two digests of a growing log.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// The pause is also this many times as long as the last digest took, so that reading keeps its pace.
const PAUSE_PER_WORK: u32 = 4;

pub(crate) enum Request {
    Add(Arrival),
    Pause(bool),
    Arrange(Arrangement),
    Inspect(Question),
    Export(Scope, ExportFormat),
    Close,
}

/// Each request but `Add` and `Close` gets one answer.
pub(crate) enum Answer {
    Done,
    Inspected(Box<Inspection>),
    Exported(Result<String, String>),
}

pub(crate) enum Update {
    /// The digest describes the log up to the last of these batches.
    Grown(Vec<Indexed>, Box<Digest>),
    Answer(Answer),
}

/// Folds the input as it arrives, and answers the screen's requests in between. `send` takes its updates.
pub(crate) struct Worker<S> {
    send: S,
    export: ExportAction,
    arrangement: Arrangement,
    log: LogFolds,
    nodes: Option<NodeFolds>,
    facts: Facts,
    ending: Option<Result<(), String>>,
    /// Input waits here, so that requests overtake it and a pause loses none.
    backlog: VecDeque<Arrival>,
    paused: bool,
    unsent: Vec<Indexed>,
    has_news: bool,
    next_digest: Instant,
}

impl<S: Fn(Update)> Worker<S> {
    pub(crate) fn new(options: &Options, export: ExportAction, send: S) -> Self {
        let arrangement = Arrangement::new(&options.keys);
        Self {
            send,
            export,
            log: LogFolds::new(options.name.clone(), &arrangement, options.pmu_ids),
            arrangement,
            nodes: None,
            facts: Facts::default(),
            ending: None,
            backlog: VecDeque::new(),
            paused: false,
            unsent: Vec::new(),
            has_news: false,
            next_digest: Instant::now(),
        }
    }

    pub(crate) fn run(mut self, requests: &Receiver<Request>) {
        loop {
            match requests.recv_timeout(self.patience()) {
                Ok(Request::Close) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(request) => self.serve(request),
                Err(RecvTimeoutError::Timeout) => self.work(),
            }
        }
    }

    /// How long there is nothing to do but wait for a request.
    fn patience(&self) -> Duration {
        match (self.paused, self.backlog.is_empty(), self.has_news) {
            (false, false, _) => Duration::ZERO,
            (false, true, true) => self.next_digest.saturating_duration_since(Instant::now()),
            _ => Duration::MAX,
        }
    }

    fn work(&mut self) {
        if let Some(input) = self.backlog.pop_front() {
            self.add(input);
        }
        if self.has_news && (self.ending.is_some() || Instant::now() >= self.next_digest) {
            self.publish();
        }
    }

    fn add(&mut self, input: Arrival) {
        self.has_news |= !matches!(input, Arrival::Facts(_)) || !self.log.is_empty();
        match input {
            Arrival::Batch(stored) => self.unsent.push(self.log.add(stored)),
            Arrival::Facts(facts) => self.facts = *facts,
            Arrival::Nodes(profile) => self.nodes = Some(NodeFolds::new(*profile)),
            Arrival::End(ending) => self.ending = Some(ending),
        }
    }

    fn serve(&mut self, request: Request) {
        let explored: &dyn Explored = self.nodes.as_ref().map_or(&self.log, |nodes| nodes);
        let answer = match request {
            Request::Add(input) => return self.backlog.push_back(input),
            Request::Close => return,
            Request::Inspect(question) => {
                Answer::Inspected(Box::new(explored.inspect(question, &self.facts)))
            }
            Request::Export(scope, format) => {
                Answer::Exported(explored.export(&scope, format, &self.facts, &mut self.export))
            }
            Request::Pause(paused) => {
                self.paused = paused;
                self.publish();
                Answer::Done
            }
            Request::Arrange(arrangement) => {
                self.arrangement = arrangement;
                self.publish();
                Answer::Done
            }
        };
        (self.send)(Update::Answer(answer));
    }

    fn publish(&mut self) {
        let began = Instant::now();
        let explored: &mut dyn Explored = self.nodes.as_mut().map_or(&mut self.log, |nodes| nodes);
        let mut digest = explored.digest(&self.arrangement, &self.facts);
        digest.progress = self.facts.progress;
        digest.ending.clone_from(&self.ending);
        (self.send)(Update::Grown(std::mem::take(&mut self.unsent), Box::new(digest)));
        self.has_news = false;
        self.next_digest = Instant::now() + SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_WORK);
    }
}
