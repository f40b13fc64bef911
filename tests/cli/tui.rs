//! `hexprof tui`, through a pseudo-terminal.

use crate::support::Scratch;

#[test]
fn without_a_terminal_it_points_to_report() {
    assert!(Scratch::new().write("run.log", "").failure("tui run.log", 1).contains("use `hexprof report`"));
}

#[test]
fn flags_for_a_capture_need_a_program() {
    for flags in ["--target adb", "--profile 3", "-o other.log", "--hex-nhvx 2"] {
        let failure = |line: String| Scratch::new().failure(&line, 2);
        assert!(failure(format!("tui {flags}")).contains("<PROGRAM>"), "{flags}");
        assert!(failure(format!("tui run.log {flags}")).contains("cannot be used with"), "{flags}");
    }
}

#[cfg(unix)]
mod on_a_terminal {
    use std::fs::File;
    use std::io::{Read, Write};
    use std::sync::mpsc::{self, Receiver};
    use std::time::Duration;

    use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

    use crate::support::Scratch;

    /// Only a hang takes this long.
    const PATIENCE: Duration = Duration::from_mins(1);

    /// Two ops, of 10 and 30 µs.
    fn batch(number: u64) -> String {
        let line = "ggml-hex: HTP0 profile-op";
        let start = number * 1_000_000;
        let operands = "a x b -> c|64:1 x 64:1 -> 64:1|f32 x f32 -> f32|4:256 x 4:256 -> 4:256|----";
        format!(
            "{line} OPBATCH|----|n-ops 2|----|----|----|usec 50 cycles 100000 start {start} mhz 2000.0\n\
             {line} ADD|{operands}|usec 10 cycles 20000 start {} mhz 2000.0\n\
             {line} MUL|{operands}|usec 30 cycles 60000 start {} mhz 2000.0\n",
            start + 1000,
            start + 30_000
        )
    }

    struct Terminal {
        child: Box<dyn Child + Send + Sync>,
        pty: Box<dyn MasterPty + Send>,
        keys: Box<dyn Write + Send>,
        output: Receiver<Vec<u8>>,
        emulator: vt100::Parser,
        modes_before: String,
    }

    impl Terminal {
        /// In `script`, `$HEXPROF` is the binary.
        fn run(scratch: &Scratch, script: &str) -> Self {
            let pair =
                native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
            let modes_before = modes(&*pair.master);
            let mut command = CommandBuilder::new("sh");
            command.args(["-c", script]);
            command.cwd(scratch.path(""));
            command.env("HEXPROF", env!("CARGO_BIN_EXE_hexprof"));
            command.env("TERM", "xterm-256color");
            let child = pair.slave.spawn_command(command).unwrap();
            let mut screen = pair.master.try_clone_reader().unwrap();
            let (send, output) = mpsc::channel();
            std::thread::spawn(move || {
                let mut bytes = [0; 4096];
                while let Ok(count @ 1..) = screen.read(&mut bytes) {
                    drop(send.send(bytes[..count].to_vec()));
                }
            });
            let keys = pair.master.take_writer().unwrap();
            let emulator = vt100::Parser::new(24, 80, 0);
            Self { child, pty: pair.master, keys, output, emulator, modes_before }
        }

        fn text(&self) -> String {
            self.emulator.screen().contents()
        }

        #[track_caller]
        fn expect(&mut self, text: &str) -> &mut Self {
            while !self.text().contains(text) {
                let Ok(bytes) = self.output.recv_timeout(PATIENCE) else {
                    panic!("no `{text}` in\n{}", self.text())
                };
                self.emulator.process(&bytes);
            }
            self
        }

        fn press(&mut self, keys: &str) -> &mut Self {
            self.keys.write_all(keys.as_bytes()).unwrap();
            self
        }

        /// Gives what is left on the screen.
        #[track_caller]
        fn expect_restored_with(&mut self, status: u32) -> String {
            while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
                self.emulator.process(&bytes);
            }
            let screen = self.emulator.screen();
            assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{}", self.text());
            assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
            assert_eq!(self.child.wait().unwrap().exit_code(), status, "{}", self.text());
            // macOS forgets a terminal's modes once its last user has left.
            assert!(cfg!(target_os = "macos") || modes(&*self.pty) == self.modes_before);
            self.text()
        }
    }

    impl Drop for Terminal {
        fn drop(&mut self) {
            if matches!(self.child.try_wait(), Ok(None)) {
                drop(self.child.kill());
            }
        }
    }

    fn modes(pty: &dyn MasterPty) -> String {
        format!("{:?}", pty.get_termios().map(|modes| (modes.local_flags, modes.output_flags)))
    }

    #[test]
    fn one_key_shows_an_emulated_ops_code_over_its_source() {
        let scratch = crate::code::emulated("cont_tiled");
        let mut terminal = Terminal::run(&scratch, "exec $HEXPROF tui k.log --source-dir src");
        terminal.expect("7 Code").press("4").expect("[Phases]").press("c").expect("[Lines]");
        terminal.press("l").expect("[Functions]").expect("copy_tiles");
        terminal.press("ll").expect("pushed by").expect("dma_push(worker, ");
        terminal.press("l").expect("written by DMA in fetch_tile");
        terminal.press("\x7f").expect("[Phases]").press("q").expect_restored_with(0);
    }

    #[test]
    fn it_follows_a_growing_log_pauses_exports_and_restores_the_terminal() {
        let scratch = Scratch::new();
        let mut log = File::create(scratch.path("run.log")).unwrap();
        let mut append = |text: &str| log.write_all(text.as_bytes()).unwrap();
        let mut terminal = Terminal::run(&scratch, "exec $HEXPROF tui --follow run.log");
        terminal.expect("Waiting for profile lines");
        assert!(
            terminal.emulator.screen().alternate_screen() && modes(&*terminal.pty) != terminal.modes_before
        );

        let second = batch(2);
        append(&(batch(1) + &second[..150]));
        terminal.expect("40 µs: 2 ops");
        append(&second[150..]);
        terminal.expect("80 µs: 4 ops").press(" ").expect("PAUSED");
        append(&batch(3));
        terminal.press("2").expect("2 ops: median 30 µs").press("e\r").expect("Wrote run-group.md");
        assert!(scratch.read("run-group.md").contains("60 µs: 2 ops"));
        terminal.press(" ").expect("3 ops: median 30 µs").press("e\r").expect("Wrote run-group-2.md");

        // The down arrow, Enter, and then a click on the first tab.
        terminal
            .press("\x1b[B\r")
            .expect("10 µs, 20,000 cycles")
            .press("ej\r")
            .expect("Wrote run-range.perfetto-trace");
        assert!(
            std::fs::read(scratch.path("run-range.perfetto-trace"))
                .unwrap()
                .windows(3)
                .any(|name| name == b"ADD")
        );
        terminal.press("\x1b[<0;5;2M").expect("120 µs: 6 ops");
        assert_eq!(terminal.press("q").expect_restored_with(0), "");
    }

    #[test]
    fn keys_come_from_the_terminal_while_the_log_comes_from_a_pipe() {
        let scratch = Scratch::new();
        let mut terminal = Terminal::run(scratch.write("run.log", batch(1)), "cat run.log | $HEXPROF tui");
        terminal.expect("ended").press("2").expect("1 of 2 groups").press("\x03").expect_restored_with(0);
    }

    #[test]
    fn a_request_to_terminate_restores_the_terminal() {
        let scratch = Scratch::new();
        let mut terminal = Terminal::run(scratch.write("run.log", batch(1)), "exec $HEXPROF tui run.log");
        let id = terminal.expect("2 ops").child.process_id().unwrap();
        assert!(
            std::process::Command::new("sh").args(["-c", &format!("kill {id}")]).status().unwrap().success()
        );
        terminal.expect_restored_with(0);
    }

    #[test]
    fn a_file_that_is_no_log_gets_the_usual_message() {
        let scratch = Scratch::new();
        let mut terminal =
            Terminal::run(scratch.write("notes.txt", "hello\n"), "exec $HEXPROF tui notes.txt");
        assert!(terminal.expect_restored_with(1).contains("notes.txt has no profile lines"));
    }

    #[test]
    fn it_runs_a_program_keeps_its_capture_and_stops_it_on_leaving() {
        let scratch = Scratch::new();
        scratch
            .write("lines", batch(1))
            .write("program", "echo $$ $GGML_HEXAGON_PROFILE >seen; cat lines >&2; exec sleep 600");
        let mut terminal = Terminal::run(&scratch, "exec $HEXPROF tui --profile 2 -o kept.log -- sh program");
        let left = terminal.expect("2 ops").expect("LIVE").press("q").expect_restored_with(0);
        assert!(left.contains("captured kept.log: interrupted"), "{left}");
        assert_eq!(scratch.json("report kept.log")["totals"]["op_usec"], 40);
        let seen = scratch.read("seen");
        let (id, mode) = seen.trim().split_once(' ').unwrap();
        let is_alive =
            std::process::Command::new("sh").args(["-c", &format!("kill -0 {id}")]).output().unwrap();
        assert_eq!((mode, is_alive.status.success()), ("2", false));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn it_watches_a_program_on_the_emulator() {
        use crate::emulated_build::{ON_EMULATOR, with_package};
        let scratch = with_package();
        let script =
            format!("exec $HEXPROF tui {ON_EMULATOR} -- test-backend-ops cont_tiled mended_hmx_race");
        Terminal::run(&scratch, &script)
            .expect("2 ops")
            .expect("SIMULATED")
            .press("q")
            .expect_restored_with(0);
    }

    #[test]
    fn a_program_that_fails_has_its_last_words_shown() {
        let scratch = Scratch::new();
        scratch.write("program", "echo cannot load the model >&2; exit 7");
        let left = Terminal::run(&scratch, "exec $HEXPROF tui -- sh program").expect_restored_with(1);
        assert!(left.contains("  cannot load the model") && left.contains("exit 7"), "{left}");
    }
}
