//! The private folder with the stand-in and the socket, and the threads that answer on it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::{env, io};

use hexprof_collector::capture::{Emulation, Launch, OpLine};
use hexprof_model::Note;
use tempfile::TempDir;

use super::error::StartError;
use super::host::Host;
use super::journal::Journal;
use super::program;
use super::run::SharedRun;
use crate::Npu;

/// The dynamic loader skips a library for another processor, so both can be on its path.
const STAND_INS: [(&str, &[u8]); 2] = [
    ("aarch64", include_bytes!("../../stand-in/libcdsprpc-aarch64.so")),
    ("x86_64", include_bytes!("../../stand-in/libcdsprpc-x86_64.so")),
];
const SOCKET: &str = "socket";
const FOLDER_VARIABLE: &str = "HEXPROF_FASTRPC";
const HOST_LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
const NPU_LIBRARY_PATH: &str = "ADSP_LIBRARY_PATH";

/// Serves one run, in which each process that connects gets sessions of its own.
pub(crate) struct Server {
    folder: TempDir,
    run: Arc<SharedRun>,
    door: Option<JoinHandle<()>>,
    journal: Journal,
}

impl Server {
    pub(crate) fn start(npu: &Npu, launch: &mut Launch) -> Result<Self, StartError> {
        let environment = |name: &str| launch.variables.get(name).cloned().or_else(|| env::var_os(name));
        let runner = program::runner(&launch.command[0], &environment)?;
        // QEMU does not search PATH.
        if let Some(path) = program::find(&launch.command[0], &environment).filter(|_| !runner.is_empty()) {
            launch.command[0] = path.into();
        }
        let no_folder = |error| StartError::Folder(env::temp_dir(), error);
        let folder = furnished_folder().map_err(no_folder)?;
        let listener = UnixListener::bind(folder.path().join(SOCKET)).map_err(no_folder)?;
        let host_path =
            with_stand_ins(folder.path(), environment(HOST_LIBRARY_PATH).as_deref()).map_err(no_folder)?;
        let (reports, received) = mpsc::channel();
        let run = Arc::new(SharedRun::new(npu.clone(), environment(NPU_LIBRARY_PATH), reports));

        launch.command.splice(..0, runner);
        launch.variables.insert(HOST_LIBRARY_PATH.to_owned(), host_path);
        launch.variables.insert(FOLDER_VARIABLE.to_owned(), folder.path().into());
        let shared = Arc::clone(&run);
        let door = thread::spawn(move || admit(&listener, &shared));
        Ok(Self {
            folder,
            run,
            door: Some(door),
            journal: Journal::new(received, npu.ignored_functions.clone()),
        })
    }

    fn close(&mut self) {
        self.run.is_over.store(true, Ordering::SeqCst);
        let Some(door) = self.door.take() else { return };
        // The door looks at the flag when it next opens. If the socket was removed, it never will.
        if UnixStream::connect(self.folder.path().join(SOCKET)).is_ok() {
            let _ = door.join();
        }
    }
}

impl Emulation for Server {
    fn news(&mut self) -> Vec<Note> {
        self.journal.news()
    }

    fn notes_of(&mut self, op: &OpLine) -> Vec<Note> {
        self.journal.notes_of(op)
    }

    fn has_stopped(&self) -> bool {
        self.run.stopped().is_some()
    }

    fn finish(&mut self) -> Option<String> {
        self.close();
        self.journal.finish();
        self.run.stopped().map(str::to_owned)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close();
    }
}

fn furnished_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    let folder = builder.prefix("hexprof-").permissions(Permissions::from_mode(0o700)).tempdir()?;
    for (processor, library) in STAND_INS {
        let place = folder.path().join(processor);
        fs::create_dir(&place)?;
        fs::write(place.join("libcdsprpc.so"), library)?;
    }
    Ok(folder)
}

fn with_stand_ins(folder: &Path, search: Option<&OsStr>) -> io::Result<OsString> {
    let ours = STAND_INS.map(|(processor, _)| folder.join(processor));
    let others = search.into_iter().flat_map(env::split_paths).filter(|other| !other.as_os_str().is_empty());
    env::join_paths(ours.into_iter().chain(others)).map_err(io::Error::other)
}

/// Gives each process a thread. At the end of the run it hangs up on them all, which ends any that are left.
fn admit(listener: &UnixListener, run: &Arc<SharedRun>) {
    let mut links = Vec::new();
    thread::scope(|scope| {
        for link in
            listener.incoming().map_while(Result::ok).take_while(|_| !run.is_over.load(Ordering::SeqCst))
        {
            let link = Arc::new(link);
            links.push(Arc::downgrade(&link));
            scope.spawn(move || {
                if panic::catch_unwind(AssertUnwindSafe(|| Host::new(Arc::clone(run)).serve(&link))).is_err()
                {
                    run.stop("a fault in hexprof's emulator itself: please report it");
                }
            });
        }
        for link in links.iter().filter_map(std::sync::Weak::upgrade) {
            let _ = link.shutdown(Shutdown::Both);
        }
    });
}
