//! A bar on the terminal, for work that turns out to take over a second.

use std::io::{self, IsTerminal, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);

/// Clears its bar when dropped.
pub(crate) struct Progress(Ticker);

/// A handle that other threads can advance.
#[derive(Clone)]
pub(crate) struct Ticker {
    bar: ProgressBar,
    shows_at: Option<Instant>,
}

impl Progress {
    /// `total` is `None` for a pipe.
    pub(crate) fn of_bytes(label: &str, total: Option<u64>) -> Self {
        let counter =
            if total.is_some() { "[{bar:30}] {bytes}/{total_bytes}, {eta} left" } else { "{bytes}" };
        Self::new(label, total, counter)
    }

    /// `total` is `None` where the number of steps is not known beforehand.
    pub(crate) fn of_steps(label: &str, total: Option<u64>) -> Self {
        Self::new(
            label,
            total,
            if total.is_some() { "[{bar:30}] {pos}/{len}, {elapsed}" } else { "{pos}, {elapsed}" },
        )
    }

    fn new(label: &str, total: Option<u64>, counter: &str) -> Self {
        let bar =
            ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()).with_message(label.to_owned());
        if let Ok(style) = ProgressStyle::with_template(&format!("{{msg}} {counter}")) {
            bar.set_style(style.progress_chars("=> "));
        }
        Self(Ticker { bar, shows_at: io::stderr().is_terminal().then(|| Instant::now() + PATIENCE) })
    }

    pub(crate) fn ticker(&self) -> Ticker {
        self.0.clone()
    }

    pub(crate) fn wrap<R: Read>(&self, source: R) -> impl Read + use<R> {
        Counted { source, ticker: self.ticker() }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.bar.finish_and_clear();
    }
}

impl Ticker {
    pub(crate) fn advance(&self, amount: u64) {
        let Some(shows_at) = self.shows_at else { return };
        if self.bar.is_hidden() && !self.bar.is_finished() && Instant::now() >= shows_at {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(amount);
    }
}

struct Counted<R> {
    source: R,
    ticker: Ticker,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect(|count| self.ticker.advance(*count as u64))
    }
}
