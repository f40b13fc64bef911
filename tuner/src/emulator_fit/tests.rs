use std::convert::Infallible;

use super::*;

/// Packets, cache misses and wake-ups of a made-up op.
const WORK: [(&str, [f64; 3]); 6] = [
    ("ADD", [90_000.0, 10.0, 1.0]),
    ("ADD", [2_000.0, 5.0, 4.0]),
    ("ROPE", [40_000.0, 900.0, 1.0]),
    ("ROPE+MUL", [5_000.0, 20.0, 8.0]),
    ("SQR", [1_000.0, 700.0, 0.0]),
    ("SQR", [70_000.0, 0.0, 2.0]),
];

/// The made-up ops' times on a chip. Those of the kind `odd` take twice what the constants explain.
fn times_on(chip: &Chip, odd: &str) -> CaseTimes {
    let mhz = chip[Constant::Clock];
    let mut times = CaseTimes::default();
    for (index, (op, [packets, misses, wakes])) in WORK.into_iter().enumerate() {
        let nanoseconds = misses * chip[Constant::DdrLatency] + wakes * chip[Constant::Wake];
        let cycles = packets * chip[Constant::Packet] + nanoseconds * mhz / 1e3;
        let cycles = if kind_of(op) == odd { 2.0 * cycles } else { cycles };
        times.add_made_up(op, index as u64, cycles, mhz);
    }
    times
}

fn device() -> Chip {
    let mut chip = start();
    chip.figure_mut(Constant::Packet).value *= 1.2;
    chip.figure_mut(Constant::DdrLatency).value *= 0.6;
    chip
}

fn start() -> Chip {
    Chip::preset("v75").unwrap().unfitted()
}

fn fit(logged: &CaseTimes) -> Result<EmulatorFit, EmulatorFitError<Infallible>> {
    fit_emulator(logged, &start(), "a.log", &mut |chip| Ok(times_on(chip, "")))
}

#[test]
fn a_fit_finds_the_devices_constants_and_keeps_those_that_no_op_depends_on() {
    let fit = fit(&times_on(&device(), "")).unwrap();
    for constant in [Constant::Packet, Constant::DdrLatency, Constant::Wake] {
        assert!((fit.fitted[constant] / device()[constant] - 1.0).abs() < 0.05, "{fit:#?}");
        assert_eq!(fit.fitted.figure(constant).basis, Basis::Fitted);
    }
    assert_eq!(fit.fitted.figure(Constant::Scatter), start().figure(Constant::Scatter));
    assert!(fit.before.error.median > 0.1 && fit.left_out.unwrap().error.worst < 0.06, "{fit:#?}");
    assert_eq!(fit.kinds.len(), 3);
}

#[test]
fn a_kind_that_is_left_out_has_no_say_in_its_own_error() {
    let fit = fit(&times_on(&device(), "ROPE")).unwrap();
    for row in fit.rows.iter().filter(|row| row.kind() == "ROPE") {
        assert!((row.left_out_error.unwrap() + 0.5).abs() < 0.05, "{row:?}");
    }
}

#[test]
fn logs_of_other_ops_cannot_be_fitted() {
    let mut logged = CaseTimes::default();
    logged.add_made_up("NORM", 0, 1e4, 1e3);
    assert!(matches!(fit(&logged), Err(EmulatorFitError::NoCommonShape)));
}
