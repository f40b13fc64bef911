//! A real sshd serves each connection to a port on loopback. Keys and configuration are the test's own.

use std::fs;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use crate::bench::{Bench, installed, said, signal, wait_until};

#[derive(Default)]
struct Connections {
    open: Vec<(TcpStream, Child)>,
    refused: bool,
}

struct Board {
    bench: Bench,
    connections: Arc<Mutex<Connections>>,
    _keys: tempfile::TempDir,
}

impl Board {
    fn start() -> Self {
        let [sshd, ssh, keygen] = ["sshd", "ssh", "ssh-keygen"].map(installed);
        // As root, sshd insists on the empty folder that its service would have made.
        let _ = fs::create_dir("/run/sshd");
        let keys = tempfile::tempdir().unwrap();
        let folder = keys.path().display();
        for key in ["host", "user"] {
            let arguments = ["-q", "-t", "ed25519", "-N", "", "-f", &format!("{folder}/{key}")];
            assert!(Command::new(&keygen).args(arguments).status().unwrap().success());
        }
        let bench = Bench::new(&["--target", "linux:board"]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = format!(
            "HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPermitUserRC no\n\
             PasswordAuthentication no\nSetEnv \"HOME={}\"\n",
            bench.path("").display()
        );
        let client = format!(
            "HostName 127.0.0.1\nPort {}\nIdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n\
             UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile /dev/null\n\
             StrictHostKeyChecking accept-new\nBatchMode yes\n",
            listener.local_addr().unwrap().port()
        );
        fs::write(keys.path().join("server"), server).unwrap();
        fs::write(keys.path().join("client"), client).unwrap();
        bench.install("tools/ssh", &format!("#!/bin/sh\nexec {} -F {folder}/client \"$@\"", ssh.display()));

        let connections = Arc::<Mutex<Connections>>::default();
        let shared = Arc::clone(&connections);
        let configuration = keys.path().join("server");
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut connections = shared.lock().unwrap();
                if !connections.refused {
                    let end = || Stdio::from(OwnedFd::from(socket.try_clone().unwrap()));
                    let mut server = Command::new(&sshd);
                    server.args(["-i", "-e", "-f"]).arg(&configuration);
                    let server = server.stdin(end()).stdout(end()).stderr(Stdio::null()).spawn().unwrap();
                    connections.open.push((socket, server));
                }
            }
        });
        Self { bench, connections, _keys: keys }
    }

    fn cut(&self, for_good: bool) {
        let mut connections = self.connections.lock().unwrap();
        connections.refused = for_good;
        for (socket, mut server) in connections.open.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
            server.wait().unwrap();
        }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.cut(true);
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_whole_run_uses_the_folder_in_the_users_home() {
    let board = Board::start();
    assert_eq!(board.bench.check_a_whole_run().setting("target").as_deref(), Some("linux:board"));
}

#[test]
#[ignore = "needs sshd"]
fn a_crash_an_interrupt_and_a_missing_program_are_told_apart() {
    for check in [Bench::check_a_crash, Bench::check_an_interrupt, Bench::check_a_missing_program] {
        let board = Board::start();
        check(&board.bench);
    }
}

#[test]
#[ignore = "needs sshd"]
fn after_a_cut_the_rest_is_fetched_and_the_program_stopped() {
    let board = Board::start();
    let bench = &board.bench;
    let child = board.bench.start_hanging();
    // The program ignores the first two signals, which leaves it time to log one more batch.
    signal("STOP", child.id());
    board.cut(false);
    fs::write(bench.path("go-on"), "").unwrap();
    wait_until("the program logs more", || bench.path("went-on").exists());
    signal("CONT", child.id());
    assert!(said(&child.wait_with_output().unwrap(), 1).contains("connection was lost"));
    let capture = bench.capture("run.log");
    assert_eq!((capture.ops(), capture.ended().as_str()), (8, "connection lost"));
    bench.assert_tidy();
}

#[test]
#[ignore = "needs sshd"]
fn a_board_that_stays_away_stops_the_program_and_keeps_its_copy() {
    let board = Board::start();
    let bench = &board.bench;
    let child = board.bench.start_hanging();
    board.cut(true);
    let said = said(&child.wait_with_output().unwrap(), 1);
    let capture = bench.capture("run.log");
    assert_eq!((capture.ops(), capture.ended().as_str()), (6, "connection lost"));
    wait_until("the board has stopped the program", || !bench.has_strays());
    let copy = bench.device_copies()[0].join("log");
    assert!(said.contains(copy.parent().unwrap().file_name().unwrap().to_str().unwrap()), "{said}");
    assert_eq!(crate::bench::Capture::read(&copy).ops(), 6);
}

#[test]
#[ignore = "needs sshd"]
fn an_unreachable_board_and_a_missing_folder_say_so() {
    let board = Board::start();
    assert!(said(&board.bench.run("-o run.log --target-dir ~/other"), 1).contains("~/other does not exist"));
    board.cut(true);
    assert!(said(&board.bench.run("-o run.log"), 1).contains("cannot reach linux:board"));
}
