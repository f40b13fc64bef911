use std::io::Cursor;

use hexprof_analyzer::{Labelled, Phase, Selection, Stream};
use hexprof_collector::Reader;
use hexprof_tui::Options;
use ratatui::crossterm::event::{Event, KeyCode, MouseButton, MouseEventKind};
use ratatui::style::{Color, Modifier};

use crate::driver::{Driver, Exported, log};
use crate::snapshots::{CONVOLUTION, qnn_csv};

fn batches(log: &str) -> Vec<Labelled> {
    let reader = Reader::new(Cursor::new(log.to_owned())).unwrap();
    Stream::new(Selection::default()).label(reader).map(Result::unwrap).collect()
}

/// The line of the slowest op whose line has `text`, as the screen spells it.
fn slowest_line(log: &str, text: &str) -> String {
    let usec = |line: &str| line.split("|usec ").nth(1)?.split(' ').next()?.parse::<u64>().ok();
    let lines = (1..).zip(log.lines()).filter(|(_, line)| line.contains(text));
    let (number, _) = lines.max_by_key(|(number, line)| (usec(line), u64::MAX - number)).unwrap();
    format!("line {}", hexprof_model::figures::count(number))
}

fn exported_lines(driver: &Driver) -> Vec<u64> {
    let Ok(Exported::Trace(batches)) = driver.exports.try_recv() else { panic!("no trace was exported") };
    batches.iter().flat_map(|labelled| labelled.selected_ops().map(|op| op.op.line)).collect()
}

#[test]
fn enter_goes_from_a_group_to_its_slowest_op_and_its_tiles_and_esc_comes_back() {
    let log = log(3, 6);
    let line = slowest_line(&log, "2048:2048 x 2048:1 ");
    let mut driver = Driver::open(&log);
    driver.press("/2048:2048 HVX\n").shows("1 of 1 group");
    driver.press("\n").shows("HVX 3").shows(&line);
    driver.press("\n").shows("[Tiles]").shows("32 tiles").shows(&line);
    driver
        .press("\x1b")
        .shows("HVX 3")
        .press("\x1b")
        .shows("1 of 1 group")
        .press("\x1b")
        .shows("of 9 groups");
}

#[test]
fn the_selection_carries_across_views_and_groupings() {
    let mut driver = Driver::open(&log(2, 4));
    driver.press("/RMS 2048:128\n\x1b3").shows("RMS_NORM  2048:128");
    driver.press("]").shows("MUL_MAT  2048:2048 x 2048:128");
    driver
        .press("2")
        .shows("\nMUL_MAT  2048:2048 x 2048:128")
        .press("6")
        .shows("\nMUL_MAT  2048:2048 x 2048:128");
    driver.press("5").shows("prefill › MUL_MAT › 2048:2048 x 2048:128");
    driver.press("bj\n").shows("layer-1 › MUL_MAT › 2048:2048 x 2048:128");
    driver.click("CONT").press("4").shows("CONT  64:2048");
    driver.press("bj\n").shows("2 of 3 groups").shows("\nCONT\n8 ops");
}

#[test]
fn steps_go_through_a_group_in_order_and_stop_at_its_ends() {
    let mut driver = Driver::open(&log(1, 2));
    driver.press("/CONT\n\nNNN").shows("line 5").press("N").shows("no op further");
    driver.press("n").shows("line 10").press("n").shows("line 16").press("[").shows("line 15");
}

#[test]
fn a_menu_or_a_click_on_a_title_sorts() {
    let first_row = |driver: &mut Driver| driver.text().lines().nth(3).unwrap().to_owned();
    let mut driver = Driver::open(&log(1, 9));
    assert!(first_row(driver.press("2")).contains("MUL_MAT"));
    assert!(first_row(driver.click("count").shows("▾count")).contains("CONT"));
    assert!(first_row(driver.press("s").click("max").shows("▾max")).contains(":128"));
}

#[test]
fn the_mouse_changes_views_selects_zooms_and_pans() {
    let mut driver = Driver::open(&log(3, 3));
    driver.click("Hotspots").click("CONT").shows("6 ops").click("CONT").shows("HMX").shows("CONT  64:2048");
    driver.press("]++").click("COMP 4").shows("Clicked: HVX_COMP, info 4");
    let rule = |driver: &mut Driver| {
        driver
            .text()
            .lines()
            .find(|line| line.contains("batch gaps"))
            .unwrap()
            .split("  ")
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let before = rule(&mut driver);
    let panned = rule(driver.mouse(MouseEventKind::Drag(MouseButton::Left), (70, 8)));
    assert!(panned[0] == before[0] && panned[1] != before[1], "{before:?} {panned:?}");
    assert_ne!(rule(driver.mouse(MouseEventKind::ScrollUp, (40, 8)))[0], before[0]);
}

#[test]
fn an_export_holds_exactly_what_is_selected() {
    let mut driver = Driver::open(&log(1, 2));
    driver.press("/CONT\nej\n").shows("Wrote run-group");
    assert_eq!(exported_lines(&driver), [5, 10, 16, 21]);
    driver.press("\nNNNej\n").shows("Wrote run-range");
    assert_eq!(exported_lines(&driver), [4, 5, 6]);
    driver.press("4ej\n").shows("Wrote run-op");
    assert_eq!(exported_lines(&driver), [5]);

    driver.press("2e\n");
    let Ok(Exported::Markdown(page)) = driver.exports.try_recv() else { panic!("no page was exported") };
    assert!(page.contains("4 ops") && page.contains("| `CONT`") && !page.contains("| `MUL_MAT`"), "{page}");
    driver.exports = std::sync::mpsc::channel().1;
    driver.press("e\n").shows("the disk is full");
}

#[test]
fn a_qnn_node_is_exported_and_found_from_the_flamegraph() {
    let mut driver = Driver::open(&qnn_csv());
    driver
        .press("5jl\n")
        .shows("/head/fc/MatMul")
        .shows("12,000 in 3 runs")
        .press("e")
        .hides("Trace")
        .press("\n");
    let Ok(Exported::Markdown(page)) = driver.exports.try_recv() else { panic!("no page was exported") };
    assert!(page.contains("/head/fc/MatMul") && !page.contains("conv1"), "{page}");
}

#[test]
fn cycles_of_a_critical_path_are_never_called_a_sum_over_threads() {
    let of_path = qnn_csv().replace("(execute) time (cycles)", "(critical path execute) time (cycles)");
    let mut driver = Driver::open(&of_path);
    for view in ["1", "2", "4", "5"] {
        driver.press(view).shows("critical path").hides("summed");
    }
}

#[test]
fn an_op_type_opens_its_costliest_node() {
    let profile = qnn_csv().replace("/encoder/act/Relu", "/encoder/act/MatMul");
    Driver::open(&profile).press("2bj\nj").shows("2 of 2 groups").press("\n").shows("/head/fc/MatMul");
}

#[test]
fn a_frame_has_the_colour_of_what_it_is_and_not_of_what_it_is_called() {
    let colour = |name: &str| {
        let mut driver = Driver::open(&qnn_csv().replace("/head/", &format!("/{name}/")));
        let screen = driver.press("5").text();
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(name)).unwrap();
        let column = line[..line.find(name).unwrap()].chars().count();
        driver.buffer()[(column as u16, row as u16)].bg
    };
    assert_ne!(colour("head"), Color::Reset);
    assert_eq!(["decode", "HMX", "MUL_MAT"].map(colour), [colour("head"); 3]);
}

#[test]
fn a_qnn_name_of_very_many_parts_does_not_overflow_the_stack() {
    let profile = qnn_csv().replace("/encoder/conv1", &"/a".repeat(20_000));
    Driver::open(&profile).press("5j").shows("24,000 cycles");
}

#[test]
fn a_pause_freezes_the_figures_and_loses_nothing() {
    let mut options = Options::new("live");
    options.live = true;
    let (mut driver, feed) = Driver::start(options);
    let mut batches = batches(&log(1, 5)).into_iter();
    driver.press("1").shows("Waiting for profile lines").shows("LIVE");
    assert!(batches.by_ref().take(2).all(|labelled| feed.batch(labelled)));
    driver.wait_until(|driver| driver.text().contains("20 ops")).press(" ").shows("PAUSED");
    assert!(batches.all(|labelled| feed.batch(labelled)));
    feed.finish(Err("the cable came out".into()));
    driver.press("bj\n1").shows("20 ops").press(" ");
    driver.wait_until(|driver| !driver.explorer.is_reading()).shows("50 ops").shows("the cable came out");
}

#[test]
fn a_lane_is_as_full_from_afar_as_its_spans_make_it() {
    let whole = log(3, 40);
    let early = log(3, 39);
    check_fill(&whole);
    // A late last pass squeezes the others into a few columns, which are drawn from summaries of summaries.
    check_fill(&(early.clone() + &whole[early.len()..].replace("0.01.", "0.03.")));
}

fn check_fill(log: &str) {
    const COLUMNS: usize = 72;
    let batches = batches(log);
    let time = |labelled: &Labelled, cycles| labelled.placement.at(cycles) as f64;
    let first = &batches[0];
    let last = &batches[batches.len() - 1];
    let start = time(first, first.batch.ops[0].start.unwrap());
    let column = (time(last, last.batch.ops[9].end().unwrap()) - start) / COLUMNS as f64;
    let mut busy = [0.0; COLUMNS];
    for labelled in &batches {
        for span in labelled.batch.threads[0].spans.iter().filter(|span| span.kind().is_hvx()) {
            let [from, to] =
                [span.start(), span.end()].map(|cycles| (time(labelled, cycles) - start) / column);
            for (left, share) in (0..).map(f64::from).zip(&mut busy) {
                *share += (to.min(left + 1.0) - from.max(left)).max(0.0);
            }
        }
    }
    let screen = Driver::open(log).press("3").text();
    let row = screen.lines().find_map(|line| line.strip_prefix("HVX 0  ")).unwrap();
    assert_eq!(row.chars().count(), COLUMNS);
    for (symbol, share) in row.chars().zip(busy) {
        let height = " ▁▂▃▄▅▆▇".chars().position(|level| level == symbol).unwrap() as f64;
        assert!((height - share * 7.0).abs() <= 1.0, "{symbol} stands for {share} in {row}");
    }
}

#[test]
fn lost_events_are_not_drawn_as_idle() {
    let log = log(3, 1);
    let cut: String = log.split_inclusive('\n').take(120).collect();
    Driver::open(&cut).shows("warning").press("3").shows("????").shows("? events lost");
}

#[test]
fn ops_that_flags_leave_out_are_not_on_the_timeline() {
    let mut selection = Selection::default();
    selection.phases = vec![Phase::Decode];
    Driver::open_with(&log(3, 3), Options::new("run.log"), selection)
        .press("3")
        .shows("decode")
        .hides("prefill")
        .hides("HMX");
}

#[test]
fn without_colour_nothing_is_coloured_and_bars_still_show() {
    let mut options = Options::new("run.log");
    options.colour = false;
    let mut driver = Driver::open_with(&log(3, 3), options, Selection::default());
    for view in ["1", "2", "\n", "\n", "5"] {
        let cells = &driver.press(view).buffer().content;
        assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    }
    let mut second_frame = (0..80).map(|x| &driver.buffer()[(x, 3)]);
    assert!(second_frame.all(|cell| cell.modifier.contains(Modifier::REVERSED)));
}

#[test]
fn a_logs_text_cannot_steer_the_terminal() {
    let log = CONVOLUTION.replace("w x x", "w\x07\u{9b}2J x 層\u{202e}").replace("|----|", "|k\u{9b}1m|");
    let mut driver = Driver::open(&log);
    for keys in ["1", "2", "bjjjjjjj\n", "3", "4", "l", "l", "l", "l", "5jjj", "e"] {
        let text = driver.press(keys).text();
        assert!(!text.contains(['\x07', '\u{9b}', '\u{202e}']), "{text}");
    }
    driver.press("\x1b4").shows(r"\u{9b}2J");
}

#[test]
fn no_key_click_or_size_panics() {
    let huge =
        CONVOLUTION.replace("usec 100", &format!("usec {}", u64::MAX)) + &CONVOLUTION.replace("200000", "0");
    let two_sessions =
        log(3, 2) + &log(3, 2).replace("HTP0", "HTP1").replace("ggml-hex: Hexagon Arch version v73\n", "");
    let keys: Vec<char> = "123456334hjklhjkl+++--fgG[]nN\n\n\n\x1b\x1b/sbe? ".chars().collect();
    let mut seeded = fastrand::Rng::with_seed(1);
    let mut random = |below: usize| seeded.usize(..below);
    for log in [two_sessions, log(2, 3), huge, qnn_csv()] {
        let mut driver = Driver::open(&log);
        for _ in 0..400 {
            let at = (random(100) as u16, random(30) as u16);
            match random(16) {
                0 => driver.resize([0, 59, 60, 61, 80, 133][random(6)], [1, 16, 16, 17, 24, 40][random(6)]),
                1 | 2 => driver.mouse(MouseEventKind::Down(MouseButton::Left), at),
                3 => driver.mouse(
                    [MouseEventKind::ScrollUp, MouseEventKind::Drag(MouseButton::Left)][random(2)],
                    at,
                ),
                4 => driver.send(&Event::Key(
                    [KeyCode::PageDown, KeyCode::PageUp, KeyCode::BackTab][random(3)].into(),
                )),
                _ => driver.press(&keys[random(keys.len())].to_string()),
            };
        }
        driver.resize(80, 24).press("\x1b\x1b1").shows("Hottest");
    }
}

#[test]
fn a_session_with_no_op_in_view_takes_no_room() {
    let first = log(1, 2);
    let mut driver = Driver::open(&format!("{first}{}", first.replace("HTP0", "HTP1")));
    let rows_of_ops = |driver: &Driver| driver.text().lines().filter(|line| line.starts_with("op ")).count();
    assert_eq!(rows_of_ops(driver.press("3g")), 2);
    assert_eq!(rows_of_ops(driver.press("f")), 1);
}
