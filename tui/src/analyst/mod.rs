//! The thread that does whatever could take longer than a frame: folding, regrouping and exporting.

mod digest;
mod export;
mod inspection;
mod listing;
mod log;
mod nodes;

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::stacks::Level;

pub(crate) use self::digest::{Anchor, Branch, Digest, Entry, Members, Point, Series, Unit};
pub use self::export::{Export, ExportAction};
pub(crate) use self::export::{Format, Scope};
pub(crate) use self::inspection::{Inspection, Question, circumstances, operands};
pub(crate) use self::listing::{Heading, Listing, Row};
use self::log::LogFolds;
use self::nodes::NodeFolds;
use crate::Options;
use crate::feed::{Facts, Input};
use crate::store::Indexed;

/// Between digests of a growing log. One that is slow to make waits longer, so that reading keeps its pace.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// How the hotspots are listed and the flamegraph is stacked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Arrangement {
    pub(crate) keys: Vec<Key>,
    pub(crate) sort: Sort,
    pub(crate) levels: Vec<Level>,
}

impl Arrangement {
    /// The first is the usual one: by layer, a real model's ops are narrower than a terminal's cell.
    pub(crate) const STACKINGS: [&[Key]; 5] = [
        &[Key::Session, Key::Phase, Key::Op, Key::Shape],
        &[Key::Session, Key::Phase, Key::Layer, Key::Op, Key::Shape],
        &[Key::Phase, Key::Role, Key::Op, Key::Shape],
        &[Key::Op, Key::Kernel, Key::Shape],
        &[Key::Op],
    ];

    pub(crate) fn new(keys: &[Key]) -> Self {
        Self { keys: keys.to_vec(), sort: Sort::default(), levels: Self::levels(Self::STACKINGS[0]) }
    }

    pub(crate) fn levels(keys: &[Key]) -> Vec<Level> {
        keys.iter().copied().map(Level::Key).chain([Level::Engine]).collect()
    }
}

pub(crate) enum Request {
    Add(Input),
    Pause(bool),
    Arrange(Arrangement),
    Inspect(Question),
    Export(Scope, Format),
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

/// A ggml log or a profile of nodes.
trait Subject {
    fn digest(&mut self, arrangement: &Arrangement, facts: &Facts) -> Digest;
    fn inspect(&self, question: Question, facts: &Facts) -> Inspection;
    fn export(
        &self,
        scope: &Scope,
        format: Format,
        facts: &Facts,
        action: &mut ExportAction,
    ) -> Result<String, String>;
}

pub(crate) struct Analyst<S> {
    send: S,
    export: ExportAction,
    arrangement: Arrangement,
    log: LogFolds,
    nodes: Option<NodeFolds>,
    facts: Facts,
    ending: Option<Result<(), String>>,
    /// Input waits here, so that requests overtake it and a pause loses none.
    backlog: VecDeque<Input>,
    paused: bool,
    unsent: Vec<Indexed>,
    has_news: bool,
    next_digest: Instant,
}

impl<S: Fn(Update)> Analyst<S> {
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

    fn add(&mut self, input: Input) {
        self.has_news |= !matches!(input, Input::Facts(_)) || !self.log.is_empty();
        match input {
            Input::Batch(stored) => self.unsent.push(self.log.add(stored)),
            Input::Facts(facts) => self.facts = *facts,
            Input::Nodes(profile) => self.nodes = Some(NodeFolds::new(*profile)),
            Input::End(ending) => self.ending = Some(ending),
        }
    }

    fn serve(&mut self, request: Request) {
        let subject: &dyn Subject = self.nodes.as_ref().map_or(&self.log, |nodes| nodes);
        let answer = match request {
            Request::Add(input) => return self.backlog.push_back(input),
            Request::Close => return,
            Request::Inspect(question) => Answer::Inspected(Box::new(subject.inspect(question, &self.facts))),
            Request::Export(scope, format) => {
                Answer::Exported(subject.export(&scope, format, &self.facts, &mut self.export))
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
        let subject: &mut dyn Subject = self.nodes.as_mut().map_or(&mut self.log, |nodes| nodes);
        let mut digest = subject.digest(&self.arrangement, &self.facts);
        digest.progress = self.facts.progress;
        digest.ending.clone_from(&self.ending);
        (self.send)(Update::Grown(std::mem::take(&mut self.unsent), Box::new(digest)));
        self.has_news = false;
        self.next_digest = Instant::now() + SHORTEST_PAUSE.max(began.elapsed() * 4);
    }
}
