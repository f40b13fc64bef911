//! Each constant of a chip costs what it says, and the profile holds every cycle.

use hexprof_emulator::Options;
use hexprof_model::chip::Constant;

use crate::guest::{KERNELS, PROBES, chip_with, probe, run, watched};

/// As in `probes.c`.
const TURNS: f64 = 1000.0;
const MEBIBYTE: f64 = 1_048_576.0;

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.05, "{found} is not {expected}");
}

/// How many cycles a turn of the loop in `entry` takes beyond one in `baseline`, at 1 GHz.
fn extra_cycles(entry: &str, baseline: &str, changes: &[(Constant, f64)]) -> f64 {
    let chip = chip_with(&[changes, &[(Constant::Clock, 1000.0)]].concat());
    let cycles = |entry| f64::from(run(&PROBES, entry, &chip, Options::default()).result.unwrap());
    (cycles(entry) - cycles(baseline)) / TURNS
}

#[test]
#[ignore = "needs clang 22"]
fn a_product_of_the_packet_befores_result_stalls() {
    let changes = [(Constant::VectorInterlock, 7.0)];
    assert_near(extra_cycles("dependent_products", "independent_products", &changes), 7.0);
}

#[test]
#[ignore = "needs clang 22"]
fn a_load_waits_for_ddr_unless_it_was_prefetched() {
    let changes = [(Constant::DdrLatency, 200.0), (Constant::Level2, 30.0), (Constant::ScalarVtcm, 50.0)];
    assert_near(extra_cycles("missing_loads", "cached_loads", &changes), 230.0);
    assert_near(extra_cycles("prefetched_loads", "cached_loads", &changes), 30.0);
    assert_near(extra_cycles("vtcm_loads", "cached_loads", &changes), 50.0);
}

#[test]
#[ignore = "needs clang 22"]
fn transfers_take_their_time_on_one_bus() {
    let chip = chip_with(&[(Constant::Clock, 1000.0), (Constant::DdrBandwidth, 4.0)]);
    let cycles = |entry| run(&PROBES, entry, &chip, watched()).cycles as f64;
    assert_near(cycles("one_transfer"), MEBIBYTE / 4.0);
    assert_near(cycles("two_transfers"), MEBIBYTE / 2.0);
    assert_eq!(probe("data_arrives_late").result, Ok(7 << 8));
}

#[test]
fn a_run_takes_the_same_cycles_whatever_watches_it() {
    let chip = chip_with(&[]);
    let plain = run(&KERNELS, "main", &chip, Options::default());
    let checked = run(&KERNELS, "main", &chip, watched());
    assert_eq!(plain.result, Ok(0));
    assert_eq!((checked.cycles, checked.packets), (plain.cycles, plain.packets));
    assert_eq!(checked.hazards, []);
}

#[test]
fn the_profile_holds_every_packet_and_each_cycle_of_the_first_thread() {
    let whole = run(&KERNELS, "main", &chip_with(&[]), watched());
    let samples = || whole.segments.iter().flat_map(|segment| &segment.samples);
    assert_eq!(samples().map(|sample| sample.packets).sum::<u64>(), whole.packets);
    let leader: f64 = samples().filter(|sample| sample.thread == 0).map(|sample| sample.cycles).sum();
    assert!((leader - whole.cycles as f64).abs() < 2.0, "{leader} of {}", whole.cycles);
}
