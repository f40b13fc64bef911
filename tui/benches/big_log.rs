//! Opens a large mode 3 log in the explorer, and prints how soon it shows, how long frames take, and how
//! much memory it holds.
//!
//! ```text
//! cargo bench -p hexprof-tui --bench big_log             # writes a log of 1 GB to the temporary folder
//! cargo bench -p hexprof-tui --bench big_log -- 200      # of 200 MB
//! cargo bench -p hexprof-tui --bench big_log -- /full/path/run.log
//! ```
//!
//! A frame is all that the screen's thread does: taking in what has arrived, the key, drawing, and encoding
//! the changed cells. The bytes are then thrown away, so a terminal's own time is not in it.

#[path = "../tests/views/made_up.rs"]
mod made_up;
#[path = "../tests/views/reading.rs"]
mod reading;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::time::{Duration, Instant};

use hexprof_analyzer::Selection;
use hexprof_model::figures::{duration, or_unknown, percent, traffic};
use hexprof_tui::{Explorer, Options};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{Event, KeyCode};
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};

const SCREEN: Rect = Rect::new(0, 0, 200, 50);
/// Each halves the time in view: enough to go from hours to the deepest zoom.
const ZOOMS: usize = 36;

struct Bench {
    explorer: Explorer,
    terminal: Terminal<CrosstermBackend<io::Sink>>,
}

impl Bench {
    fn frame(&mut self, key: Option<char>) -> Duration {
        let began = Instant::now();
        self.explorer.receive(Duration::ZERO);
        key.inspect(|key| self.explorer.handle(&Event::Key(KeyCode::Char(*key).into())));
        self.terminal.draw(|frame| self.explorer.draw(frame)).expect("a sink takes anything");
        began.elapsed()
    }

    fn frames(&mut self, keys: &str) -> Vec<Duration> {
        keys.chars().map(|key| self.frame(Some(key))).collect()
    }
}

fn main() -> io::Result<()> {
    let log = log()?;
    let size = log.metadata()?.len();
    let terminal = Terminal::with_options(
        CrosstermBackend::new(io::sink()),
        TerminalOptions { viewport: Viewport::Fixed(SCREEN) },
    )?;

    let began = Instant::now();
    let (explorer, feed) = Explorer::new(Options::new("benchmark"), Box::new(|_, _| Err(String::new())));
    std::thread::spawn(move || {
        reading::read(log, Selection::default(), &feed);
        feed.finish(Ok(()));
    });
    let mut bench = Bench { explorer, terminal };
    while !bench.explorer.has_ops() && bench.explorer.is_reading() {
        bench.explorer.receive(Duration::from_secs(1));
    }
    assert!(bench.explorer.has_ops(), "the log has no profile lines");
    bench.frame(None);
    let first_screen = began.elapsed();

    let mut while_reading = bench.frames("3");
    while bench.explorer.is_reading() {
        std::thread::sleep(Duration::from_millis(50));
        while_reading.push(bench.frame(None));
    }
    let whole_log = began.elapsed();

    let at_each_zoom = "hlll+".repeat(ZOOMS) + &"-".repeat(ZOOMS) + "G" + &"+".repeat(ZOOMS);
    let timeline = bench.frames(&at_each_zoom);
    let other_views = bench.frames(&"1jjj2jjjkk4lllll]n5jjjl+-6".repeat(4));
    let memory = peak_memory();

    println!("log of {}, screen of {}x{}", traffic(size), SCREEN.width, SCREEN.height);
    println!("first screen with figures   {}", spell(first_screen));
    println!("whole log read              {}", spell(whole_log));
    print_frames("timeline, while reading", while_reading);
    print_frames("timeline, at every zoom", timeline);
    print_frames("the other views", other_views);
    let share = |bytes| format!("{}, {} of the log", traffic(bytes), percent(bytes as f64 / size as f64));
    println!("peak memory                 {}", or_unknown(memory, share));
    Ok(())
}

/// `cargo test` runs this too, without `--bench`, and gets a small log.
fn log() -> io::Result<File> {
    let usual = if std::env::args().any(|word| word == "--bench") { "1000" } else { "2" };
    let asked = std::env::args().skip(1).find(|word| !word.starts_with("--")).unwrap_or(usual.into());
    let Ok(megabytes) = asked.parse::<u64>() else { return File::open(asked) };
    let mut file = tempfile::tempfile()?;
    for pass in made_up::Passes::new(3, 16) {
        file.write_all(pass.as_bytes())?;
        if file.stream_position()? >= megabytes * 1_000_000 {
            break;
        }
    }
    file.sync_all()?;
    file.rewind()?;
    Ok(file)
}

fn spell(time: Duration) -> String {
    duration(time.as_micros() as f64)
}

fn print_frames(name: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let median = spell(times[times.len() / 2]);
    let slowest = spell(times[times.len() - 1]);
    println!("{name:28}{} frames: median {median}, slowest {slowest}", times.len());
}

/// The most that was ever resident. Only Linux tells.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
