use hexprof_model::code::{AccessEngine, CodeProfile, VtcmUse};

use super::made_up::{folded, place, profile, read, sample, site};
use super::*;

/// `main` calls `copy`, whose loop starts `shift` lines down and divides in an inlined function.
fn copy(shift: u32, divide_cycles: u64) -> CodeProfile {
    let main = site(0x10, "main:3", &[]);
    let head = site(0x40, &format!("copy:{}", 20 + shift), &[0x40]);
    let call = site(0x44, &format!("column:9 copy:{}", 21 + shift), &[0x40]);
    profile([
        sample(std::slice::from_ref(&main), 1, 10),
        sample(&[main.clone(), head], 5, 20),
        sample(&[main.clone(), call.clone()], 5, 30),
        sample(&[main.clone(), site(0x48, "copy:", &[0x40])], 5, 5),
        sample(&[main, call, site(0, "__hexagon_umodsi3", &[])], 0, divide_cycles),
    ])
}

#[test]
fn functions_add_up_and_a_line_carries_the_helper_that_it_calls() {
    let view = folded(copy(0, 100), 2).view();
    let functions: Vec<_> =
        view.functions.iter().map(|row| (&*row.name, row.usage.cycles, row.total_cycles)).collect();
    assert_eq!(functions, [("__hexagon_umodsi3", 200, 200), ("copy", 110, 310), ("main", 20, 330)]);
    assert_eq!((view.totals.cycles, view.totals.packet_fill), (330, Some(0.5)));
    assert_eq!(view.functions[0].usage.packet_fill, None);

    let lines: Vec<_> = view.lines.iter().map(|row| (row.frame.line.unwrap(), row.usage.cycles)).collect();
    assert_eq!((lines, view.cycles_without_line), (vec![(9, 260), (20, 40), (3, 20)], 10));
    assert_eq!((view.lines[0].soft_call_cycles, view.lines[0].inlined_into[0].line), (200, Some(21)));
    assert_eq!((&*view.inlined_functions[0].name, view.inlined_functions[0].total_cycles), ("column", 260));

    let [only] = view.loops.as_slice() else { panic!("{:?}", view.loops) };
    assert_eq!((only.frame.to_string().as_str(), only.turns), ("copy (k.c:20)", 10));
    assert_eq!(only.cycles_per_turn, Some(31.0));
}

#[test]
fn without_debug_information_there_are_functions_and_loops_but_no_lines() {
    let view = folded(profile([sample(&[site(0x40, "copy", &[0x40])], 5, 20)]), 1).view();
    assert_eq!(
        (view.functions.len(), view.loops[0].frame.to_string(), view.lines.len()),
        (1, "copy".into(), 0)
    );
}

#[test]
fn lines_that_only_shifted_did_not_move() {
    let change = CodeChange::between(&folded(copy(0, 100), 1), &folded(copy(7, 40), 3)).unwrap();
    let functions: Vec<_> =
        change.functions.iter().map(|row| (&*row.name, row.before_cycles, row.after_cycles)).collect();
    assert_eq!(functions, [("__hexagon_umodsi3", 300, 120)]);
    let lines: Vec<_> =
        change.lines.iter().map(|row| (row.frame.line, row.before_cycles, row.after_cycles)).collect();
    assert_eq!(lines, [(Some(9), 390, 210)]);
    assert_eq!(CodeChange::between(&Code::default(), &folded(copy(0, 1), 1)), None);
}

#[test]
fn a_transfer_belongs_to_the_line_above_the_queue() {
    let push = place(&[site(0x40, "dmlink:2 append:5 dma_queue_push:8 fetch:31", &[])]);
    let mut profile = copy(0, 1);
    // The first cannot start earlier, the second came 30 cycles late, and the third was already queued.
    profile.descriptors =
        vec![read(&push, 64, 10..60, 50), read(&push, 64, 90..140, 50), read(&push, 256, 140..190, 50)];
    let view = folded(profile, 1).view();
    let [row] = view.transfers.as_slice() else { panic!("{:?}", view.transfers) };
    assert_eq!((row.frame.to_string().as_str(), row.descriptors, row.bytes), ("fetch (k.c:31)", 3, 6144));
    assert_eq!((row.row_bytes.round() as u64, row.wait_cycles, row.hideable_wait_cycles), (128, 150, 30));
}

#[test]
fn the_vtcm_map_parts_where_the_writer_or_the_reader_changes() {
    let used = |bytes, function, engine, written| {
        let mut used = VtcmUse::default();
        used.bytes = bytes;
        used.place = place(&[site(0x40, function, &[])]);
        used.engine = engine;
        used.written = written;
        used
    };
    let mut profile = copy(0, 1);
    profile.vtcm = vec![
        used(2048..4096, "overwritten", AccessEngine::Hvx, true),
        used(0..4096, "fetch", AccessEngine::Dma, true),
        used(8192..10240, "fetch", AccessEngine::Dma, true),
        used(2048..4096, "pack", AccessEngine::Hvx, false),
    ];
    let map = folded(profile, 1).view().vtcm.unwrap();
    let regions: Vec<_> =
        map.regions.iter().map(|region| (region.reader.is_some(), region.pieces.clone())).collect();
    assert_eq!(regions, [(false, vec![[0, 2048], [8192, 10240]]), (true, vec![[2048, 4096]])]);
    assert_eq!(map.regions[1].writer.as_ref().unwrap().function, "fetch");
    assert_eq!((map.touched_bytes, map.end), (6144, 10240));
}
