//! The world outside the machine: it shows what the guest prints, and keeps what the guest did.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use hexprof_emulator::{Driver, Message, Segment, Stream};
use hexprof_model::text::printable;

/// Where the guest's text goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Echo {
    AsPrinted,
    /// Standard output is for our own result.
    ToStandardError,
    Nothing,
}

pub(crate) struct Console {
    echo: Echo,
    interrupt: &'static AtomicBool,
    /// Of all that the guest printed.
    printed: DefaultHasher,
    pub(crate) segments: Vec<Segment>,
}

impl Console {
    pub(crate) fn new(echo: Echo, interrupt: &'static AtomicBool) -> Self {
        Self { echo, interrupt, printed: DefaultHasher::new(), segments: Vec::new() }
    }

    /// Equal for two runs that printed the same.
    pub(crate) fn digest(&self) -> u64 {
        self.printed.finish()
    }
}

/// A file or a pipe gets the guest's very bytes. A terminal gets only text, so that a library cannot steer it.
fn show(mut out: impl Write + IsTerminal, bytes: &[u8]) {
    // A reader that has gone away is no fault of the guest's.
    let _ = if out.is_terminal() {
        let text = String::from_utf8_lossy(bytes);
        let plain = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
        out.write_all(text.split('\n').map(plain).collect::<Vec<_>>().join("\n").as_bytes())
    } else {
        out.write_all(bytes)
    };
    let _ = out.flush();
}

impl Driver for Console {
    fn message(&mut self, mut message: Message) {
        if matches!(message.stream, Stream::Log | Stream::ErrorLog) {
            message.bytes.push(b'\n');
        }
        self.printed.write(&message.bytes);
        match self.echo {
            Echo::Nothing => {}
            Echo::AsPrinted if message.stream == Stream::Output => show(io::stdout().lock(), &message.bytes),
            _ => show(io::stderr().lock(), &message.bytes),
        }
    }

    fn segment(&mut self, segment: Segment) {
        self.segments.push(segment);
    }

    fn is_interrupted(&mut self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}
