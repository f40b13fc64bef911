//! What Ctrl-C and a request to terminate do. By default: remove unfinished files and exit.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

const STATUS_INTERRUPTED: i32 = 130;

static REQUESTED: AtomicBool = AtomicBool::new(false);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static UNFINISHED_FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished_files() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED_FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn listen() {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(|| {
        // Without a handler the system's default applies, which still leaves every good file alone.
        let _ = ctrlc::set_handler(|| {
            REQUESTED.store(true, Ordering::SeqCst);
            if DEFERRALS.load(Ordering::SeqCst) == 0 {
                let files = unfinished_files();
                for path in files.iter() {
                    let _ = std::fs::remove_file(path);
                }
                std::process::exit(STATUS_INTERRUPTED);
            }
        });
    });
}

/// Has this unfinished file removed if the process is interrupted.
pub(crate) fn remove_on_interrupt(path: &Path) {
    listen();
    unfinished_files().push(path.to_owned());
}

/// While one of these lives, an interrupt only raises [`Deferral::flag`], and its holder must wind down.
pub(crate) struct Deferral(());

impl Deferral {
    pub(crate) fn new() -> Self {
        DEFERRALS.fetch_add(1, Ordering::SeqCst);
        listen();
        Self(())
    }

    #[expect(clippy::unused_self, reason = "the flag means something only while a deferral lives")]
    pub(crate) fn flag(&self) -> &'static AtomicBool {
        &REQUESTED
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, Ordering::SeqCst);
    }
}
