//! Takes over the terminal, and gives it back on every way out.

use std::io::{self, BufWriter, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};

/// Room for a whole frame, so that the terminal gets it in one write.
const FRAME_BYTES: usize = 1 << 16;
/// How often the listening thread looks whether the terminal has been given back.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

static TAKEN: AtomicBool = AtomicBool::new(false);

/// Dropping it restores the terminal.
pub(crate) struct Terminal(());

pub(crate) type Canvas = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

impl Terminal {
    pub(crate) fn take() -> io::Result<Self> {
        // A panic's message would vanish with the alternate screen, so that is left first.
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
        }));
        enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        let terminal = Self(());
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        Ok(terminal)
    }

    /// What frames are drawn on, once the terminal is taken.
    pub(crate) fn canvas() -> io::Result<Canvas> {
        ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout())))
    }

    /// False once a thread has panicked.
    pub(crate) fn is_taken() -> bool {
        TAKEN.load(Ordering::SeqCst)
    }

    /// On a thread of its own: once the terminal has hung up, crossterm's reading never returns.
    pub(crate) fn listen(mut hear: impl FnMut(io::Result<Event>) -> bool + Send + 'static) {
        std::thread::spawn(move || {
            while Self::is_taken() {
                let heard = match event::poll(POLL_INTERVAL) {
                    Ok(false) => continue,
                    Ok(true) => event::read(),
                    Err(error) => Err(error),
                };
                let has_failed = heard.is_err();
                if !hear(heard) || has_failed {
                    break;
                }
            }
        });
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Errors are ignored: they mean that the terminal is gone.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, Show);
        let _ = disable_raw_mode();
    }
}
