//! Threads: atomics, spinning, and runs that would never end.

use std::sync::Arc;

use hexprof_emulator::{Driver, Fault, Machine, Options};

use crate::guest::{PROBES, chip_with, probe};

#[test]
#[ignore = "needs clang 22"]
fn no_atomic_addition_is_lost() {
    assert_eq!(probe("atomic_sum").result, Ok(4000));
}

#[test]
#[ignore = "needs clang 22"]
fn a_second_of_spinning_runs_next_to_no_packets() {
    let run = probe("spins_for_a_second");
    assert_eq!(run.result, Ok(0));
    assert!(run.cycles > 1_900_000_000 && run.packets < 1000, "{} in {}", run.packets, run.cycles);
}

#[test]
#[ignore = "needs clang 22"]
fn threads_that_can_never_go_on_are_each_shown() {
    let stop = probe("spins_for_ever").result.unwrap_err();
    assert_eq!(stop.fault, Fault::Deadlock);
    let doing: Vec<_> = stop.threads.iter().map(|thread| thread.doing).collect();
    assert_eq!(doing, ["blocked", "spinning"]);
    assert!(stop.threads[1].frames.iter().any(|frame| frame.function == "await_flag"), "{stop}");
    assert_eq!(probe("spins_without_pause").result.unwrap_err().fault, Fault::Deadlock);
}

#[test]
#[ignore = "needs clang 22"]
fn an_interrupt_shows_where_a_busy_thread_is() {
    struct Impatient(u32);
    impl Driver for Impatient {
        fn is_interrupted(&mut self) -> bool {
            self.0 += 1;
            self.0 > 1
        }
    }
    let mut machine = Machine::new(&chip_with(&[]), Options::default()).unwrap();
    machine.load(Arc::clone(&PROBES), &mut ()).unwrap();
    let stop = machine.call(machine.symbol("counts_for_ever").unwrap(), &[], &mut Impatient(0)).unwrap_err();
    assert_eq!(stop.fault, Fault::Interrupted);
    assert_eq!(stop.threads[0].frames[0].function, "counts_for_ever");
}

#[test]
#[ignore = "needs clang 22"]
fn each_thread_has_its_own_thread_local_variables() {
    assert_eq!(probe("thread_locals").result, Ok(0));
}
