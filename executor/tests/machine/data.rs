//! Bytes really move, and tiles are really multiplied.

use half::f16;
use hexprof_executor::{Ddr, DdrTensor, Dma, tile_index};
use hexprof_model::{GgmlType, Tensor};

use crate::rig::{chip, run_on, tensors};

#[test]
fn a_descriptor_moves_rows_between_two_strides() {
    let mut tensors = tensors();
    tensors[0].bytes_mut().iter_mut().zip(0..=255).for_each(|(byte, value)| *byte = value);
    let program = run_on(&chip(&[]), Some(&mut tensors), |machine, [input, ..]| {
        let mut main = machine.main();
        main.dma_push(Dma::new(Ddr::at(0, 1), input, 2).rows(3, 10, 128))?;
        main.dma_pop();
        main.dma_push(Dma::new(input, Ddr::at(1, 0), 2).rows(3, 128, 3))?;
        main.dma_pop();
        Ok(())
    });
    assert_eq!(tensors[1].bytes()[..10], [1, 2, 0, 11, 12, 0, 21, 22, 0, 0]);
    assert_eq!(program.unwrap().ddr_bytes, [6, 6]);
}

#[test]
fn a_tensor_lies_as_its_strides_say() {
    let transposed = Tensor::new(GgmlType::F16, [3, 5, 1, 1], Some([16, 2, 48, 48]));
    let tensor = DdrTensor::zeroed(&transposed).unwrap();
    assert_eq!((tensor.offset([2, 4, 0, 0]), tensor.bytes().len()), (40, 42));
    assert_eq!(DdrTensor::zeroed(&Tensor::contiguous(GgmlType::F32, [1 << 20, 1 << 11, 1, 1])), None);
}

type Element = fn(usize, usize) -> f32;

/// Two tiles of activations, from `first_row` on, times one of weights.
fn product(
    activations: Element,
    first_row: u64,
    weights: Element,
    scale: f32,
) -> impl Fn(usize, usize) -> f32 {
    let mut result = Vec::new();
    let run = run_on(&chip(&[]), Some(&mut tensors()), |machine, [input, resident, output]| {
        machine.main().hvx(None, 0, &[], |memory| {
            for (region, element) in [(input, activations), (resident, weights)] {
                let halves = memory.write::<f16>(region)?;
                for (row, column) in (0..64 * 32).map(|at| (at / 32, at % 32)) {
                    halves[tile_index(row, column)] = f16::from_f32(element(row, column));
                }
            }
            Ok(())
        })?;
        machine.hmx_push(1, 1, |hmx| {
            hmx.multiply(input, first_row, resident)?;
            hmx.store(output, scale)
        })?;
        machine.hmx_pop();
        machine.main().hvx(None, 0, &[], |memory| {
            result = memory.read::<f16>(output.tile(0))?.to_vec();
            Ok(())
        })
    });
    run.expect("a sound kernel");
    move |row, column| result[tile_index(row, column)].to_f32()
}

#[test]
fn hmx_multiplies_from_any_row_of_a_run_of_tiles() {
    let activation: Element = |row, k| ((3 * row + k) % 7) as f32 - 3.0;
    let weight: Element = |k, column| ((k + 2 * column) % 5) as f32;
    for first_row in [0, 1, 6, 31] {
        let found = product(activation, first_row as u64, weight, 1.0);
        for (row, column) in (0..32 * 32).map(|at| (at / 32, at % 32)) {
            let expected: f32 = (0..32).map(|k| activation(first_row + row, k) * weight(k, column)).sum();
            assert!((found(row, column) - expected).abs() < 1e-6, "{first_row} {row} {column}");
        }
    }
}

#[test]
fn the_accumulator_is_wide_and_is_rounded_once_after_its_scale() {
    // In fp16, 2048 + 1 is 2048. The whole sum, 2079, rounds to 2080.
    let found = product(|_, k| if k == 0 { 2048.0 } else { 1.0 }, 0, |_, _| 1.0, 1.0);
    assert_eq!(found(0, 0) as u32, 2080);
    let large = |scale| product(|_, _| 256.0, 0, |_, _| 256.0, scale)(0, 0);
    assert!(large(1.0).is_infinite());
    assert_eq!(large(1.0 / 64.0) as u32, 32768);
}
