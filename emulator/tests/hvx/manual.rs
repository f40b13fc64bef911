//! What QEMU gets wrong or lacks, against the manual's text.

use crate::lanes::{D, U, V, array, run, usual, word};

/// `r6 = #0` with the bits of its constant, and `m0 = r6`.
const SET_R6: u32 = 0x7800_c006;
const CONSTANT_SHIFT: u32 = 5;
const SET_M0: u32 = 0x6226_c006;
/// The register that points at the next result.
const RESULT: u32 = 2;

fn numbers() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    array(|| random.u32(1..))
}

#[test]
fn a_scatter_drops_what_lies_outside_its_region() {
    const LAST_BYTE: u32 = 40;
    let values = numbers();
    let mut lane = (0..32).cycle();
    let offsets = array(|| 4 * (31 - lane.next().unwrap()));
    let words = [
        SET_R6 | LAST_BYTE << CONSTANT_SHIFT,
        SET_M0,
        word("vscatter(Rt,Mu,Vv.w).w = Vw", U, V, RESULT),
        word("Vd = vmem(Rt+#s4)", D, 0, RESULT),
    ];
    let got: Vec<u32> = run("v73", &words, &values, &offsets).low;
    for (i, got) in got.into_iter().enumerate() {
        let is_inside = 4 * (i % 32) <= LAST_BYTE as usize;
        assert_eq!(got, if is_inside { values[i ^ 31] } else { 0 }, "lane {i}");
    }
}

#[test]
fn a_scatter_release_advances_its_address() {
    let values = numbers();
    // The step back undoes the load of each turn, so every turn reads the first vector.
    let words = [word("vmem(Rx++#s3):scatter_release", 0, 7, 0), usual("Vd = Vu")];
    let got: Vec<u32> = run("v73", &words, &values, &values).low;
    assert_eq!(got, values[..32].repeat(values.len() / 32));
}

#[test]
fn a_pair_with_an_odd_number_is_reversed() {
    let u = numbers();
    let v: Vec<u32> = u.iter().map(|number| !number).collect();
    let got = run::<u32, u32>("v73", &[word("Vdd = vcombine(Vu,Vv)", D + 1, U, V)], &u, &v);
    assert!(got.low == u && got.high == v);
}
