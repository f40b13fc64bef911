//! Traces, decoded with Perfetto's own types.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use hexprof_analyzer::{Selection, Stream};
use hexprof_collector::Reader;
use hexprof_exporters::trace::{TraceFormat, TraceWriter};
use perfetto_protos::trace::Trace;
use perfetto_protos::trace_packet::TracePacket;
use perfetto_protos::track_event::track_event::Type;
use protobuf::Message;

const OPERANDS: &str = "a x b -> c|8:1 x 8:1 -> 8:1|f32 x f32 -> f32|4:32 x 4:32 -> 4:32|hvx vtcm 4096";

/// At 1,000 MHz, so a cycle is a nanosecond. The counter wraps in the first op.
fn batch(session: &str, host_millis: u32) -> String {
    let stamp = |cycles: u32| cycles.wrapping_sub(20_000);
    let op = |name, start, usec: u32| {
        format!(
            "profile-op {name}|{OPERANDS}|usec {usec} cycles {} start {} mhz 1000.0",
            usec * 1000,
            stamp(start)
        )
    };
    let event = |name, thread, info, end, time| {
        format!("trace-evt {name}: thread {thread} info {info} {end} {}", stamp(time))
    };
    let time = format!("usec 100 cycles 100000 start {} mhz 1000.0", stamp(0));
    let lines = [
        format!("profile-op OPBATCH|----|n-ops 2|evt-cnt 6,0,0,0,2,0,0,0,0,0|----|----|{time}"),
        op("ADD", 10_000, 30),
        op("MUL", 50_000, 40),
        event("DMA", 0, 1, "start", 11_000),
        event("DMA", 0, 2, "start", 12_000),
        event("DMA", 0, 1, "stop", 15_000),
        event("DMA", 0, 2, "stop", 25_000),
        event("HVX_COMP", 0, 0, "start", 26_000),
        event("HVX_COMP", 0, 0, "stop", 26_007),
        event("HMX_COMP", 4, 0, "start", 60_000),
        event("HMX_COMP", 4, 0, "stop", 80_000),
    ];
    let prefix = format!("0.{:02}.{:03}.100 D ggml-hex: {session}", host_millis / 1000, host_millis % 1000);
    lines.map(|line| format!("{prefix} {line}\n")).concat()
}

fn trace(log: &str, selection: Selection, format: TraceFormat) -> Vec<u8> {
    let mut writer = TraceWriter::new(Vec::new(), format);
    for labelled in Stream::new(selection).label(Reader::new(Cursor::new(log.to_owned())).unwrap()) {
        writer.add(&labelled.unwrap()).unwrap();
    }
    writer.finish().unwrap()
}

fn packets(bytes: &[u8]) -> Vec<TracePacket> {
    let unpack = |packet: TracePacket| {
        if !packet.has_compressed_packets() {
            return vec![packet];
        }
        let mut plain = Vec::new();
        flate2::read::ZlibDecoder::new(packet.compressed_packets()).read_to_end(&mut plain).unwrap();
        packets(&plain)
    };
    Trace::parse_from_bytes(bytes).unwrap().packet.into_iter().flat_map(unpack).collect()
}

#[derive(Debug, Default, PartialEq)]
struct Picture {
    /// `track: name start+length`, sorted.
    slices: Vec<String>,
    /// `track: time=value`.
    samples: Vec<String>,
    /// By id, the names of the slices at an arrow's two ends.
    arrows: HashMap<u64, [String; 2]>,
}

fn decode(bytes: &[u8]) -> Picture {
    let mut tracks = HashMap::new();
    let mut names = HashMap::new();
    let mut open = Vec::new();
    let mut picture = Picture::default();
    for packet in packets(bytes) {
        names
            .extend(packet.interned_data.event_names.iter().map(|name| (name.iid(), name.name().to_owned())));
        if packet.has_track_descriptor() {
            tracks.insert(packet.track_descriptor().uuid(), packet.track_descriptor().name().to_owned());
        }
        if !packet.has_track_event() {
            continue;
        }
        let event = packet.track_event();
        let time = packet.timestamp();
        let track = &tracks[&event.track_uuid()];
        for (end, ids) in [&event.flow_ids, &event.terminating_flow_ids].into_iter().enumerate() {
            for id in ids {
                picture.arrows.entry(*id).or_default()[end].clone_from(&names[&event.name_iid()]);
            }
        }
        match event.type_() {
            Type::TYPE_SLICE_BEGIN => open.push((names[&event.name_iid()].clone(), time)),
            Type::TYPE_SLICE_END => {
                let (name, start) = open.pop().unwrap();
                picture.slices.push(format!("{track}: {name} {start}+{}", time - start));
            }
            _ => picture.samples.push(format!("{track}: {time}={}", event.counter_value())),
        }
    }
    picture.slices.sort();
    picture
}

fn picture(log: &str, selection: Selection) -> Picture {
    decode(&trace(log, selection, TraceFormat::Perfetto))
}

#[test]
fn every_op_and_span_is_one_slice_of_its_own_length() {
    let picture = picture(&batch("HTP0", 1), Selection::default());
    let expected = [
        "Graph passes: other 1010000+80000",
        "HMX: HMX_COMP 1060000+20000",
        "HVX 0: HVX_COMP 1026000+7",
        "Thread 0 DMA: DMA 1011000+4000",
        "Thread 0 DMA: DMA 1012000+13000",
        "ops: ADD (8:1 x 8:1 -> 8:1) 1010000+30000",
        "ops: MUL (8:1 x 8:1 -> 8:1) 1050000+40000",
        "ops: batch 1000000+100000",
    ];
    assert_eq!(picture.slices, expected);
    let depth: Vec<_> =
        picture.samples.iter().filter_map(|sample| sample.strip_prefix("DMA depth: ")).collect();
    assert_eq!(depth, ["1011000=1", "1012000=2", "1015000=1", "1025000=0"]);
    assert!(picture.samples.contains(&"clock MHz: 1000000=1000".to_owned()));
}

#[test]
fn host_time_places_batches_and_a_selection_moves_nothing() {
    let log = [batch("HTP0", 1), batch("HTP1", 1), batch("HTP0", 9)].concat();
    let whole = picture(&log, Selection::default()).slices;
    let batches: Vec<_> = whole.iter().filter_map(|slice| slice.strip_prefix("ops: batch ")).collect();
    assert_eq!(batches, ["1000000+100000", "1000000+100000", "9000000+100000"]);
    let mut selection = Selection::default();
    selection.tail = Some(1);
    selection.devices = vec!["HTP0".to_owned()];
    let mut selected = picture(&log, selection).slices;
    selected.retain(|slice| !slice.starts_with("Graph passes"));
    assert_eq!(
        selected,
        [
            "HMX: HMX_COMP 9060000+20000",
            "ops: MUL (8:1 x 8:1 -> 8:1) 9050000+40000",
            "ops: batch 9000000+100000"
        ]
    );
}

/// Where the slices whose names start with `name` lie.
fn windows(log: &str, name: &str) -> Vec<String> {
    let slices = picture(log, Selection::default()).slices;
    let named = slices.iter().filter(|slice| slice.starts_with(&format!("ops: {name}")));
    named.map(|slice| slice.rsplit(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn virtual_sessions_share_a_counter_and_npus_do_not() {
    let batch = |session: &str, start: u64| {
        let time = format!("usec 100 cycles 100000 start {start} mhz 1000.0");
        let head = format!("ggml-hex: {session} profile-op");
        format!("{head} OPBATCH|----|n-ops 1|----|----|----|{time}\n{head} ADD|{OPERANDS}|{time}\n")
    };
    let early = batch("HTP0:0", 500_000);
    let late = batch("HTP0:1", 650_000);
    assert_eq!(windows(&[&*early, &late].concat(), "batch"), ["0+100000", "150000+100000"]);
    assert_eq!(windows(&[&*late, &early].concat(), "batch"), ["0+100000", "150000+100000"]);
    assert_eq!(windows(&(early + &batch("HTP1:0", 650_000)), "batch"), ["0+100000", "0+100000"]);
}

#[test]
fn a_first_op_that_outlasts_the_counter_keeps_its_wrap() {
    let op = |usec: u64, start: u64| {
        let cycles = (usec * 2000) as u32;
        let start = (start * 2000) as u32;
        format!("HTP0 profile-op ADD|{OPERANDS}|usec {usec} cycles {cycles} start {start} mhz 1.0\n")
    };
    let log = op(2_500_000, 0) + &op(100, 2_500_000) + "HTP0 profile-batch n-ops 2 htp-ops-usec 2500100\n";
    assert_eq!(windows(&log, "ADD"), ["0+2500000000", "2500000000+100000"]);
}

#[test]
fn a_large_trace_is_deflated_and_holds_the_same() {
    let log: String = (1..3000).map(|millis| batch("HTP0", millis)).collect();
    let [deflated, plain] = [TraceFormat::Perfetto, TraceFormat::PlainPerfetto]
        .map(|format| trace(&log, Selection::default(), format));
    assert!(deflated.len() < plain.len());
    assert!(decode(&deflated) == decode(&plain));
}

#[test]
fn chromes_format_has_the_same_slices_with_their_arguments() {
    let json: serde_json::Value =
        serde_json::from_slice(&trace(&batch("HTP0", 1), Selection::default(), TraceFormat::ChromeJson))
            .unwrap();
    let slices: Vec<_> =
        json["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert_eq!(slices.len(), 8);
    assert_eq!((slices[1]["ts"].as_f64(), slices[1]["dur"].as_f64()), (Some(1010.0), Some(30.0)));
    let args = ["names", "kernel", "line"].map(|key| slices[1]["args"][key].to_string());
    assert_eq!(args, ["\"a x b -> c\"", "\"hvx vtcm 4096\"", "2"]);
}

#[test]
fn arrows_link_a_tiles_steps_and_known_regions_have_counters() {
    let picture = picture(include_str!("../../sample-traces/conv-after.log"), Selection::default());
    let mut links: Vec<String> = picture.arrows.values().map(|ends| ends.join(" to ")).collect();
    links.sort();
    links.dedup();
    assert_eq!(
        links,
        ["DMA to HVX_A_PREP", "HMX_COMP to HVX_O_PROC", "HVX_A_PREP to HMX_COMP", "HVX_O_PROC to DMA"]
    );
    assert!(picture.samples.iter().any(|sample| sample.starts_with("VTCM region ")));
}
