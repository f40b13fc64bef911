//! Shows a running program's output, with a progress line under it. A thread of its own does the writing,
//! so that a paused terminal or pager never holds up the capture.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hexprof_collector::capture::{Counts, Event, Stream};
use hexprof_model::figures::{counted, traffic};

use crate::output::tell;

const REDRAW: Duration = Duration::from_millis(100);
/// Output that arrives while this many bytes wait to be shown is left to the capture alone.
const BACKLOG_LIMIT: usize = 16 << 20;

enum Message {
    Output(Stream, Vec<u8>),
    Progress(Counts),
}

impl Message {
    fn memory(&self) -> usize {
        size_of::<Self>() + if let Self::Output(_, bytes) = self { bytes.len() } else { 0 }
    }
}

/// Passes the program's output and counts on to the thread that shows them.
pub(super) struct Console {
    /// The memory of the messages that have not been shown yet.
    backlog: Arc<AtomicUsize>,
    bytes_not_shown: u64,
    messages: Sender<Message>,
    writer: JoinHandle<()>,
    /// When the progress line is next due; `None` without a terminal.
    next_progress: Option<Instant>,
}

/// What has been captured so far, in words.
pub(super) fn spell(counts: Counts) -> String {
    format!("{}, {}", counted(counts.batches, "batch"), counted(counts.ops, "op"))
}

impl Console {
    /// With `keep_stdout_clear`, the program's standard output goes to our standard error.
    pub(super) fn open(keep_stdout_clear: bool) -> Self {
        let (messages, received) = mpsc::channel::<Message>();
        let backlog = Arc::<AtomicUsize>::default();
        let waiting = Arc::clone(&backlog);
        let writer = thread::spawn(move || {
            let mut screen = Screen { keep_stdout_clear, ..Screen::default() };
            for message in received {
                waiting.fetch_sub(message.memory(), Ordering::Relaxed);
                screen.show(message);
            }
            screen.close();
        });
        Self {
            backlog,
            bytes_not_shown: 0,
            messages,
            writer,
            next_progress: io::stderr().is_terminal().then(Instant::now),
        }
    }

    pub(super) fn hear(&mut self, event: Event) {
        let message = match event {
            Event::Output(stream, bytes) if !bytes.is_empty() => Message::Output(stream, bytes.to_vec()),
            Event::Progress(counts) if self.next_progress.is_some_and(|due| Instant::now() >= due) => {
                self.next_progress = Some(Instant::now() + REDRAW);
                Message::Progress(counts)
            }
            _ => return,
        };
        if self.backlog.load(Ordering::Relaxed) <= BACKLOG_LIMIT {
            self.backlog.fetch_add(message.memory(), Ordering::Relaxed);
            let _ = self.messages.send(message);
        } else if let Message::Output(_, bytes) = message {
            self.bytes_not_shown += bytes.len() as u64;
        }
    }

    /// Waits until all has been shown.
    pub(super) fn close(self) {
        drop(self.messages);
        let _ = self.writer.join();
        if self.bytes_not_shown > 0 {
            let size = traffic(self.bytes_not_shown);
            tell(&format!(
                "warning: {size} of the program's output came too fast to show. The capture holds it."
            ));
        }
    }
}

/// Write errors are ignored: the capture matters more than whoever watches it.
#[derive(Default)]
struct Screen {
    keep_stdout_clear: bool,
    progress_width: usize,
    /// The stream whose last line is unfinished, as with generated text.
    open_line: Option<Stream>,
}

impl Screen {
    fn show(&mut self, message: Message) {
        match message {
            Message::Output(stream, bytes) => {
                self.clear_progress();
                let stream = if self.keep_stdout_clear { Stream::Err } else { stream };
                write(stream, &bytes);
                if stream == Stream::Err || io::stdout().is_terminal() {
                    self.open_line = (!bytes.ends_with(b"\n")).then_some(stream);
                }
            }
            Message::Progress(counts) if self.open_line.is_none() => {
                let line = format!("recording: {}", spell(counts));
                self.progress_width = self.progress_width.max(line.len());
                write(Stream::Err, format!("\r{line:0$}", self.progress_width).as_bytes());
            }
            Message::Progress(_) => {}
        }
    }

    fn clear_progress(&mut self) {
        if self.progress_width > 0 {
            write(Stream::Err, format!("\r{:1$}\r", "", std::mem::take(&mut self.progress_width)).as_bytes());
        }
    }

    fn close(mut self) {
        self.clear_progress();
        if let Some(stream) = self.open_line {
            write(stream, b"\n");
        }
    }
}

fn write(stream: Stream, bytes: &[u8]) {
    // A Windows console refuses bytes that are not UTF-8.
    let text = cfg!(windows).then(|| String::from_utf8_lossy(bytes));
    let bytes = text.as_deref().map_or(bytes, str::as_bytes);
    let _ = match stream {
        Stream::Out => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Err => io::stderr().write_all(bytes),
    };
}
