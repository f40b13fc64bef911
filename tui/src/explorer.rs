//! The loop: take what has arrived, then draw once.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ratatui::Frame;
use ratatui::crossterm::event::Event;

use crate::feed::Feed;
use crate::options::Options;
use crate::screen::Screen;
use crate::terminal::Terminal;
use crate::worker::{Answer, ExportAction, Question, Request, Update, Worker};

/// How often a request to stop is looked for.
const TICK: Duration = Duration::from_millis(50);

enum Message {
    Update(Update),
    Terminal(io::Result<Event>),
}

/// The interactive viewer. [`Self::run`] shows it on the terminal. Its other methods drive it without one.
pub struct Explorer {
    screen: Screen,
    inbox: Receiver<Message>,
    /// The other end of `inbox`, for the thread that listens to the terminal.
    to_inbox: Sender<Message>,
    requests: Sender<Request>,
    worker: Option<JoinHandle<()>>,
    unanswered: usize,
    asked: Option<Question>,
    terminal_error: Option<io::Error>,
}

impl Explorer {
    /// An empty explorer, and the feed that fills it. `export` writes what the user asks to export.
    pub fn new(options: Options, export: ExportAction) -> (Self, Feed) {
        let (to_inbox, inbox) = mpsc::channel();
        let (requests, to_serve) = mpsc::channel();
        let updates = to_inbox.clone();
        let worker = Worker::new(&options, export, move |update| drop(updates.send(Message::Update(update))));
        let feed = Feed::new(requests.clone());
        let explorer = Self {
            screen: Screen::new(options),
            inbox,
            to_inbox,
            requests,
            worker: Some(thread::spawn(move || worker.run(&to_serve))),
            unanswered: 0,
            asked: None,
            terminal_error: None,
        };
        (explorer, feed)
    }

    /// Returns when the user quits, `stop` is raised, or the input ends with nothing to show. The terminal
    /// is then as it was.
    pub fn run(mut self, stop: &AtomicBool) -> io::Result<()> {
        let _terminal = Terminal::take()?;
        let mut canvas = Terminal::canvas()?;
        let events = self.to_inbox.clone();
        Terminal::listen(move |event| events.send(Message::Terminal(event)).is_ok());
        let mut has_changed = true;
        while !self.screen.is_closed() && !stop.load(Ordering::SeqCst) {
            if !Terminal::is_taken() {
                return Err(io::Error::other("one of its threads failed"));
            }
            if has_changed {
                canvas.draw(|frame| self.draw(frame))?;
            }
            has_changed = self.receive(TICK);
            self.terminal_error.take().map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Takes in all that has arrived, waiting up to `patience` for the first of it. False if nothing came.
    pub fn receive(&mut self, patience: Duration) -> bool {
        let Ok(first) = self.inbox.recv_timeout(patience) else { return false };
        let messages: Vec<_> = std::iter::once(first).chain(self.inbox.try_iter()).collect();
        for message in messages {
            match message {
                Message::Terminal(Ok(event)) => self.handle(&event),
                Message::Terminal(Err(error)) => self.terminal_error = Some(error),
                Message::Update(Update::Grown(batches, digest)) => self.screen.model.grow(batches, *digest),
                Message::Update(Update::Answer(answer)) => self.hear(answer),
            }
        }
        true
    }

    fn hear(&mut self, answer: Answer) {
        self.unanswered -= 1;
        match answer {
            Answer::Done => {}
            Answer::Inspected(inspection) => self.screen.model.inspected(*inspection),
            Answer::Exported(result) => self.screen.exported(result),
        }
    }

    /// Acts on a key, or on something that the mouse did.
    pub fn handle(&mut self, event: &Event) {
        if let Some(request) = self.screen.handle(event) {
            self.ask(request);
        }
    }

    /// Draws one frame.
    pub fn draw(&mut self, frame: &mut Frame) {
        self.screen.draw(frame);
        // One at a time, so that holding a key down does not queue up ops that are no longer selected.
        let question = self.screen.question(frame.area().width);
        if let Some(question) = question.filter(|_| question != self.asked && self.unanswered == 0) {
            self.asked = Some(question);
            self.ask(Request::Inspect(question));
        }
    }

    fn ask(&mut self, request: Request) {
        self.asked.take_if(|_| matches!(request, Request::Arrange(_)));
        self.unanswered += usize::from(self.requests.send(request).is_ok());
    }

    /// Whether any op has arrived.
    pub fn has_ops(&self) -> bool {
        self.screen.model.digest.has_ops
    }

    /// Whether the input has yet to end.
    pub fn is_reading(&self) -> bool {
        self.screen.model.digest.ending.is_none()
    }

    /// Whether something that the user asked for is still being worked out.
    pub fn is_working(&self) -> bool {
        self.unanswered > 0
    }
}

impl Drop for Explorer {
    /// Lets an export that has begun finish.
    fn drop(&mut self) {
        if self.requests.send(Request::Close).is_ok() {
            drop(self.worker.take().map(JoinHandle::join));
        }
    }
}
