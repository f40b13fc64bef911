//! Deliberately broken kernels. Where a line mends one, the mended kernel must pass.

use hexprof_executor::{Buffer, Ddr, Dma, Machine, TILE_BYTES, Thread};
use hexprof_model::{EventKind, Region};

use crate::rig::{Outcome, chip, run_on, tensors};

fn fault(kernel: impl FnOnce(&mut Machine, [Buffer; 3]) -> Outcome) -> Option<String> {
    run_on(&chip(&[]), Some(&mut tensors()), kernel).err().map(|fault| fault.to_string())
}

/// `kernel` is told whether to be sound.
#[track_caller]
fn assert_caught(expected: &str, kernel: impl Fn(&mut Machine, [Buffer; 3], bool) -> Outcome) {
    assert_eq!(fault(|machine, regions| kernel(machine, regions, true)), None);
    assert_eq!(fault(|machine, regions| kernel(machine, regions, false)).as_deref(), Some(expected));
}

fn on_thread_2(machine: &mut Machine, mut job: impl FnMut(&mut Thread) -> Outcome) -> Outcome {
    machine.parallel(4, |thread| if thread.index() == 2 { job(thread) } else { Ok(()) })
}

fn fetch(tile: Buffer) -> Dma {
    Dma::new(Ddr::at(0, 0), tile, TILE_BYTES)
}

fn read(thread: &mut Thread, region: Buffer, tile: u64) -> Outcome {
    thread.hvx(EventKind::HVX_COMP, tile, &[], |memory| memory.read::<u8>(region.tile(tile)).map(drop))
}

fn write(thread: &mut Thread, region: Buffer, tile: u64) -> Outcome {
    thread.hvx(EventKind::HVX_A_PREP, tile, &[], |memory| memory.write::<u8>(region.tile(tile)).map(drop))
}

/// Tile 1 of the input times tile 3 of the weights, into tile 5 of the output.
fn multiply(machine: &mut Machine, [input, weights, output]: [Buffer; 3]) -> Outcome {
    machine.hmx_push(1, 1, |hmx| {
        hmx.multiply(input.tile(1), 0, weights.tile(3))?;
        hmx.store(output.tile(5), 1.0)
    })
}

#[test]
fn a_plan_larger_than_vtcm() {
    let plan = |bytes| [Region::new("input", 0, 4096), Region::new("weights", 4096, bytes)];
    assert!(Machine::new(&chip(&[]), &plan((1 << 20) - 4096), None).is_ok());
    assert_eq!(
        Machine::new(&chip(&[]), &plan((1 << 20) - 4095), None).err().unwrap().to_string(),
        "VTCM overflow: region \"weights\" ends at byte 1,048,577, and the chip has 1,048,576: make the \
         tiles smaller"
    );
}

#[test]
fn a_step_past_its_region() {
    assert_caught(
        "VTCM overflow: thread 2's HVX_A_PREP of tile 8 takes 2048 bytes of region \"input\" at tile 8 \
         (byte 16384), where 0 are left",
        |machine, [input, ..], sound| {
            on_thread_2(machine, |thread| write(thread, input, if sound { 7 } else { 8 }))
        },
    );
}

#[test]
fn a_transfer_whose_last_row_leaves_its_region() {
    assert_caught(
        "VTCM overflow: thread 2's DMA descriptor 0 takes 4224 bytes of region \"weights\" at tile 6 \
         (byte 12288), where 4096 are left",
        |machine, [_, weights, _], sound| {
            on_thread_2(machine, |thread| {
                let dma = Dma::new(Ddr::at(0, 0), weights.skip(6 * TILE_BYTES), 128);
                thread.dma_push(dma.rows(if sound { 2 } else { 3 }, 128, TILE_BYTES))?;
                thread.dma_pop();
                Ok(())
            })
        },
    );
}

#[test]
fn a_full_dma_ring() {
    assert_caught(
        "full DMA ring: thread 2's DMA descriptor 255, for region \"input\" at tile 7 (byte 16320), finds \
         255 unpopped, and a device would drop it: pop before pushing more",
        |machine, [input, ..], sound| {
            on_thread_2(machine, |thread| {
                for row in 0..256 {
                    if sound && row == 255 {
                        thread.dma_pop();
                    }
                    thread.dma_push(Dma::new(Ddr::at(0, 0), input.piece(row, 64), 64))?;
                }
                thread.dma_flush();
                Ok(())
            })
        },
    );
}

#[test]
fn a_read_before_its_transfer_is_popped() {
    assert_caught(
        "read before pop: thread 2's HVX_COMP of tile 1 reads region \"input\" at tile 1 (byte 2048) before \
         thread 2's DMA descriptor 1, which fills it, is popped",
        |machine, [input, ..], sound| {
            on_thread_2(machine, |thread| {
                (0..2).try_for_each(|tile| thread.dma_push(fetch(input.tile(tile))))?;
                thread.dma_pop();
                read(thread, input, 0)?;
                if sound {
                    thread.dma_pop();
                }
                read(thread, input, 1)
            })
        },
    );
}

#[test]
fn a_job_on_weights_that_are_still_arriving() {
    assert_caught(
        "read before pop: thread 0's HMX job 0 reads region \"weights\" at tile 3 (byte 6144) before \
         thread 0's DMA descriptor 0, which fills it, is popped",
        |machine, regions, sound| {
            machine.main().dma_push(fetch(regions[1].tile(3)))?;
            if sound {
                machine.main().dma_pop();
            }
            multiply(machine, regions)?;
            machine.hmx_pop();
            Ok(())
        },
    );
}

#[test]
fn a_read_before_its_job_is_popped() {
    assert_caught(
        "read before pop: thread 2's HVX_COMP of tile 5 reads region \"output\" at tile 5 (byte 10240) \
         before thread 0's HMX job 0, which fills it, is popped",
        |machine, regions, sound| {
            multiply(machine, regions)?;
            if sound {
                machine.hmx_pop();
            }
            on_thread_2(machine, |thread| read(thread, regions[2], 5))
        },
    );
}

#[test]
fn a_write_to_what_dma_is_still_sending() {
    assert_caught(
        "overwritten in use: thread 2's HVX_A_PREP of tile 4 writes region \"output\" at tile 4 (byte 8192) \
         while thread 2's DMA descriptor 0 still uses it: pop that first",
        |machine, [.., output], sound| {
            on_thread_2(machine, |thread| {
                thread.dma_push(Dma::new(output.tile(4), Ddr::at(1, 0), TILE_BYTES))?;
                read(thread, output, 4)?;
                write(thread, output, if sound { 5 } else { 4 })?;
                thread.dma_pop();
                Ok(())
            })
        },
    );
}

#[test]
fn a_write_to_what_hmx_is_still_reading() {
    assert_caught(
        "overwritten in use: thread 2's HVX_A_PREP of tile 1 writes region \"input\" at tile 1 (byte 2048) \
         while thread 0's HMX job 0 still uses it: pop that first",
        |machine, regions, sound| {
            multiply(machine, regions)?;
            on_thread_2(machine, |thread| write(thread, regions[0], if sound { 2 } else { 1 }))?;
            machine.hmx_pop();
            Ok(())
        },
    );
}

#[test]
fn a_prefetch_over_what_hmx_is_still_reading() {
    assert_caught(
        "overwritten in use: thread 0's DMA descriptor 0 writes region \"weights\" at tile 3 (byte 6144) \
         while thread 0's HMX job 0 still uses it: pop that first",
        |machine, regions, sound| {
            multiply(machine, regions)?;
            machine.main().dma_push(fetch(regions[1].tile(if sound { 4 } else { 3 })))?;
            machine.main().dma_pop();
            machine.hmx_pop();
            Ok(())
        },
    );
}

#[test]
fn two_threads_on_one_tile_without_a_join() {
    assert_caught(
        "race: thread 1's HVX_COMP of tile 6 and thread 0's HVX_A_PREP of tile 6 share region \"input\" at \
         tile 6 (byte 12288) in one parallel step, and one writes it: join between them",
        |machine, [input, ..], sound| {
            machine.parallel(2, |thread| match thread.index() {
                0 => write(thread, input, 6),
                _ => read(thread, input, if sound { 5 } else { 6 }),
            })?;
            machine.parallel(2, |thread| read(thread, input, 6))
        },
    );
}

#[test]
fn a_full_hmx_ring() {
    assert_caught(
        "full HMX ring: thread 0's HMX job 15 finds no free slot: pop before pushing more",
        |machine, regions, sound| {
            (0..if sound { 15 } else { 16 }).try_for_each(|_| multiply(machine, regions))?;
            (0..15).for_each(|_| machine.hmx_pop());
            Ok(())
        },
    );
}

#[test]
fn other_faults_name_their_cause() {
    type Kernel = fn(&mut Machine, [Buffer; 3]) -> Outcome;
    let cases: [(Kernel, &str); 8] = [
        (|m, [input, ..]| m.main().dma_push(fetch(input)), "ends before thread 0's DMA descriptor 0"),
        (multiply, "ends before thread 0's HMX job 0"),
        (|m, [a, b, _]| m.main().dma_push(Dma::new(a, b, 8)), "from VTCM to VTCM"),
        (
            |m, [a, ..]| m.main().dma_push(Dma::new(Ddr::at(0, 65530), a, 8)),
            "byte 65538 of operand 0, which has 65536",
        ),
        (
            |m, [a, ..]| m.main().hvx(None, 0, &[], |memory| memory.read::<f32>(a.slice(2, 4)).map(drop)),
            "region \"input\" at tile 0 (byte 2) as elements of 4 bytes",
        ),
        (|m, _| m.hmx_push(2, 1, |_| Ok(())), "declares (2, 1) multiplies and stores, and performs (0, 0)"),
        (|m, _| m.parallel(5, |_| Ok(())), "asks for 5 threads, and the chip has 4"),
        (|m, _| m.region("bias").map(drop), "no region \"bias\""),
    ];
    for (kernel, expected) in cases {
        let message = fault(kernel).unwrap();
        assert!(message.contains(expected), "{message}");
    }
}
