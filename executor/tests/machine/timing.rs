//! Times that can be worked out by hand. Each op ends one cycle after its last step.

use hexprof_executor::{Cost, Ddr, Dma, Program, Thread, Timing};
use hexprof_model::chip::Constant::{
    self, Clock, DdrBandwidth, DmaCall, DmaDescriptor, DmaRow, Fork, HmxJob, HmxStore, HmxTile,
    HvxDdrBandwidth, HvxPack, HvxStep, OpFixed,
};

use crate::rig::{Outcome, chip, compute, program, run_on};

fn time(program: &Program, constants: &[(Constant, f64)]) -> Timing {
    program.time(&chip(constants))
}

/// Pushes a read of `rows` rows of 100 bytes.
fn fetch(thread: &mut Thread, into: hexprof_executor::Buffer, rows: u64) -> Outcome {
    thread.dma_push(Dma::new(Ddr::at(0, 0), into, 100).rows(rows, 200, 100))
}

#[test]
fn a_transfer_costs_its_bytes_its_rows_and_its_start() {
    let read = program(|machine, [input, ..]| {
        fetch(&mut machine.main(), input, 10)?;
        machine.main().dma_pop();
        Ok(())
    });
    let cases: [(&[_], u64); 6] = [
        (&[], 1000),
        (&[(DdrBandwidth, 4.0)], 250),
        (&[(DmaRow, 7.0)], 1070),
        (&[(DmaDescriptor, 50.0)], 1050),
        (&[(DmaCall, 5.0), (OpFixed, 300.0)], 1310),
        (&[(Clock, 2000.0)], 2000),
    ];
    for (constants, cycles) in cases {
        assert_eq!(time(&read, constants).cycles.0, cycles + 1, "{constants:?}");
    }
    assert!((time(&read, &[(Clock, 2000.0)]).usec - 1.0).abs() < 1e-3);
}

#[test]
fn a_copy_within_ddr_crosses_the_bus_twice() {
    let copy = program(|machine, _| {
        machine.main().dma_push(Dma::new(Ddr::at(0, 0), Ddr::at(1, 0), 500))?;
        machine.main().dma_pop();
        Ok(())
    });
    assert_eq!(time(&copy, &[]).cycles.0, 1001);
}

#[test]
fn v73_needs_a_descriptor_for_each_row_of_a_wide_stride() {
    let cycles = [73, 75].map(|arch| {
        let mut chip = chip(&[(DmaDescriptor, 50.0)]);
        chip.arch = arch;
        let read = run_on(&chip, None, |machine, [input, ..]| {
            machine.main().dma_push(Dma::new(Ddr::at(0, 0), input, 100).rows(4, 1 << 16, 100))?;
            machine.main().dma_pop();
            Ok(())
        });
        read.unwrap().time(&chip).cycles.0
    });
    assert_eq!(cycles, [601, 451]);
}

#[test]
fn work_hides_a_transfer_and_the_rest_is_a_wait() {
    for (work, cycles, waited) in [(400, 1001, 600), (1500, 1501, 0)] {
        let overlapped = program(|machine, [input, ..]| {
            let mut main = machine.main();
            fetch(&mut main, input, 10)?;
            compute(&mut main, 0, work)?;
            main.dma_pop();
            Ok(())
        });
        let Timing { cycles: total, dma_wait, dma_busy, hvx_busy, .. } = time(&overlapped, &[]);
        assert_eq!([total.0, dma_wait.0, dma_busy.0, hvx_busy.0], [cycles, waited, 1000, work]);
    }
}

#[test]
fn a_ring_is_served_in_order_and_rings_share_the_bus() {
    let reads = program(|machine, [input, ..]| {
        machine.parallel(2, |thread| {
            let rows: &[u64] = if thread.index() == 0 { &[5, 1] } else { &[1] };
            rows.iter().try_for_each(|&rows| fetch(thread, input, rows))?;
            thread.dma_flush();
            Ok(())
        })
    });
    let spans = reads.spans(&chip(&[]));
    let ends = |thread: usize| spans[thread].iter().map(|span| span.end().0).collect::<Vec<_>>();
    // Both run at half speed until thread 1's 100 bytes are through.
    assert_eq!([ends(0), ends(1)], [vec![600, 700], vec![200]]);
}

#[test]
fn a_thread_on_ddr_has_its_own_limit_and_leaves_the_rest_to_dma() {
    let both = program(|machine, [input, ..]| {
        let mut main = machine.main();
        fetch(&mut main, input, 15)?;
        main.hvx(None, 0, &[Cost::Load { operand: 0, bytes: 250 }], |_| Ok(()))?;
        main.dma_pop();
        Ok(())
    });
    // The load takes a quarter of the bus for 1000 cycles, in which DMA moves 750 of its 1500 bytes.
    let timing = time(&both, &[(HvxDdrBandwidth, 0.25)]);
    assert_eq!([timing.hvx_busy.0, timing.cycles.0], [1000, 1751]);
}

#[test]
fn a_parallel_step_lasts_as_long_as_its_slowest_thread() {
    let uneven = program(|machine, _| {
        machine.parallel(3, |thread| {
            let costs = [Cost::Copy(100), Cost::Pack([0, 30, 10][thread.index() as usize])];
            thread.hvx(None, 0, &costs, |_| Ok(()))
        })
    });
    let timing = time(&uneven, &[(HvxPack, 10.0), (HvxStep, 5.0), (Fork, 40.0)]);
    assert_eq!([timing.cycles.0, timing.hvx_busy.0, timing.join_wait.0], [446, 715, 300]);
}

#[test]
fn hmx_runs_its_jobs_in_order_beside_hvx_and_wakes_once() {
    let jobs = program(|machine, _| {
        machine.hmx_push(10, 1, |_| Ok(()))?;
        machine.hmx_push(20, 2, |_| Ok(()))?;
        compute(&mut machine.main(), 0, 150)?;
        (0..2).for_each(|_| machine.hmx_pop());
        Ok(())
    });
    let timing = time(&jobs, &[(HmxTile, 8.0), (HmxStore, 20.0), (HmxJob, 50.0)]);
    assert_eq!([timing.cycles.0, timing.hmx_busy.0, timing.hmx_wait.0], [351, 300, 200]);
    assert_eq!((jobs.hmx_jobs, jobs.tile_multiplies), (2, 30));
}

#[test]
fn the_bus_never_idles_while_a_transfer_waits_and_never_beats_its_bandwidth() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let mut bytes = 0;
        let mixed = program(|machine, [input, ..]| {
            machine.parallel(4, |thread| {
                for _ in 0..random.u32(..12) {
                    let rows = random.u64(..9);
                    bytes += 100 * rows;
                    fetch(thread, input, rows)?;
                    compute(thread, 0, random.u64(..900))?;
                    (0..random.u32(..3)).for_each(|_| thread.dma_pop());
                }
                thread.dma_flush();
                Ok(())
            })
        });
        let timing = time(&mixed, &[]);
        assert!(timing.dma_busy.0 == bytes && timing.cycles.0 > bytes, "{bytes} {timing:?}");
    }
}
