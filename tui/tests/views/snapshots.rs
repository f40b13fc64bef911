//! Each view at 80x24. After a change that is meant, accept it with `INSTA_UPDATE=always cargo test`.

use hexprof_analyzer::Selection;
use hexprof_tui::Options;
use insta::assert_snapshot;

use crate::driver::{Driver, log};

pub(crate) const CONVOLUTION: &str = "ggml-hex: Hexagon Arch version v73
ggml-hex: HTP0 profile-op CONV_2D|w x x -> y|3:3:64:64 x 56:56:64:1 -> 56:56:64:1|f16 x f32 -> f32\
|2:6:18:1152 x 4:224:12544:802816 -> 4:224:12544:802816|----|usec 100 cycles 200000 start 1000 mhz 2000.0
";

/// Three inferences of three nodes, as ONNX Runtime writes them.
pub(crate) fn qnn_csv() -> String {
    let inference = |slowness: u64| {
        let nodes = [("/encoder/conv1/Conv", 6000), ("/encoder/act/Relu", 1000), ("/head/fc/MatMul", 3000)];
        let node = |(id, (name, cycles)): (u64, (&str, u64))| {
            format!("0,NODE,{},CYCLES,BACKEND,SUB-EVENT,{name}:OpId_{id} (cycles)\n", cycles * slowness)
        };
        format!(
            "0,BACKEND,4,COUNT,BACKEND,ROOT,Number of HVX threads used\n\
             0,BACKEND,{},CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)\n{}\
             0,BACKEND,{},US,BACKEND,ROOT,Accelerator (execute) time\n",
            10_000 * slowness,
            (1..).zip(nodes).map(node).collect::<String>(),
            700 * slowness,
        )
    };
    let header =
        "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n";
    header.to_owned() + &[2, 1, 1].map(inference).concat()
}

#[test]
fn overview() {
    // Without colour, the parts of a bar differ in their symbols.
    let mut options = Options::new("run.log");
    options.colour = false;
    assert_snapshot!(Driver::open_with(&log(1, 20), options, Selection::default()).text());
}

#[test]
fn hotspots() {
    let mut driver = Driver::open(&log(1, 20));
    assert_snapshot!(driver.press("2j").text());
    assert_snapshot!("hotspots_wide", driver.resize(150, 18).text());
}

#[test]
fn timeline() {
    let mut driver = Driver::open(&log(3, 5));
    assert_snapshot!("timeline_whole", driver.press("3").text());
    assert_snapshot!("timeline_op", driver.press("2/hmx 8192:128\n\n").text());
    assert_snapshot!("timeline_tile", driver.press("++").text());
}

#[test]
fn op() {
    let mut driver = Driver::open(&log(3, 5));
    assert_snapshot!("op_tiles", driver.press("2/hmx 8192:128\n\n\n").text());
    assert_snapshot!("op_phases", driver.press("h").text());
    assert_snapshot!("op_operands", driver.press("h").text());
    let mut driver = Driver::open(CONVOLUTION);
    assert_snapshot!("op_vtcm", driver.press("4ll").text());
    assert_snapshot!("op_plan", driver.press("l").text());
}

#[test]
fn flame() {
    assert_snapshot!(Driver::open(&log(3, 5)).press("5jjjj").text());
}

#[test]
fn pmu() {
    assert_snapshot!(Driver::open(&log(2, 5)).press("6").text());
}

#[test]
fn overlays() {
    let mut driver = Driver::open(&log(1, 5));
    let help = driver.press("2?").text();
    assert_snapshot!("help", help);
    assert_eq!(driver.press("9").text(), help, "a digit that is no tab does nothing");
    assert_snapshot!("export", driver.press("\x1be").text());
}

#[test]
fn qnn() {
    let mut driver = Driver::open(&qnn_csv());
    for (name, key) in [("qnn_overview", "1"), ("qnn_hotspots", "2"), ("qnn_node", "\n"), ("qnn_flame", "5")]
    {
        assert_snapshot!(name, driver.press(key).text());
    }
    driver.press("3").shows("no start times").press("6").shows("no PMU counters");
}
