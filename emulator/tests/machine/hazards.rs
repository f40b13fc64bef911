//! Hazards are found in our broken kernels, and not in the mended ones, whatever the chip's speeds.

use hexprof_emulator::HazardKind;
use hexprof_model::chip::{Chip, Constant};

use crate::guest::{KERNELS, PROBES, chip_with, run, watched};

/// The hazards that one run can show. A stale read takes two.
const KERNELS_AND_KINDS: [(&str, HazardKind); 8] = [
    ("read_in_flight", HazardKind::ReadInFlight),
    ("overwrite_in_flight", HazardKind::WriteInFlight),
    ("changed_descriptor", HazardKind::ChangedDescriptor),
    ("second_chain", HazardKind::SecondChain),
    ("shared_vtcm", HazardKind::Race),
    ("hmx_race", HazardKind::Race),
    ("outside_vtcm", HazardKind::OutOfBounds),
    ("transfer_outside", HazardKind::OutOfBounds),
];

fn chips() -> [Chip; 4] {
    [
        chip_with(&[]),
        chip_with(&[(Constant::DdrBandwidth, 0.01), (Constant::HmxTile, 1e5)]),
        chip_with(&[(Constant::Wake, 1e5)]),
        chip_with(&[
            (Constant::DdrBandwidth, 1e4),
            (Constant::DmaStart, 0.0),
            (Constant::Wake, 0.0),
            (Constant::Packet, 50.0),
        ]),
    ]
}

#[test]
fn a_broken_kernel_has_its_hazard_at_any_speed() {
    for (speed, chip) in chips().iter().enumerate() {
        for (name, kind) in KERNELS_AND_KINDS {
            let hazards = run(&KERNELS, &format!("broken_{name}"), chip, watched()).hazards;
            let kinds: Vec<_> = hazards.iter().map(|hazard| hazard.kind).collect();
            assert_eq!(kinds, [kind], "{name} on chip {speed}: {hazards:#?}");
        }
    }
}

#[test]
fn a_mended_kernel_has_none_at_any_speed() {
    for (speed, chip) in chips().iter().enumerate() {
        for (name, _) in KERNELS_AND_KINDS {
            let mended = run(&KERNELS, &format!("mended_{name}"), chip, watched());
            assert_eq!((mended.result, mended.hazards), (Ok(0), Vec::new()), "{name} on chip {speed}");
        }
    }
}

#[test]
#[ignore = "needs clang 22"]
fn polls_byte_flags_and_grants_are_judged_alike_at_any_speed() {
    let probes_and_kinds = [
        ("polls_after_reading_a_field", None),
        ("waits_for_byte_flags", None),
        ("stays_in_its_vtcm", None),
        ("starts_with_attributes", None),
        ("ignores_the_poll", Some(HazardKind::ReadInFlight)),
        ("clears_a_descriptor", Some(HazardKind::ChangedDescriptor)),
        ("looks_at_its_own_byte", Some(HazardKind::Race)),
        ("leaves_its_vtcm", Some(HazardKind::OutOfBounds)),
    ];
    for (speed, chip) in chips().iter().enumerate() {
        for (name, kind) in probes_and_kinds {
            let probe = run(&PROBES, name, chip, watched());
            let kinds: Vec<_> = probe.hazards.iter().map(|hazard| hazard.kind).collect();
            assert_eq!((probe.result, kinds), (Ok(0), Vec::from_iter(kind)), "{name} on chip {speed}");
        }
    }
}
