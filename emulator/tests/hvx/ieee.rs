//! The IEEE and 8-bit float forms against Rust's floats and the `half` crate.

use half::{bf16, f16};
use hexprof_emulator::Fault;

use crate::lanes::{D, Results, U, V, array, assert_lanes, halves, run, singles, try_run, usual, word};

type Operation = fn(f32, f32) -> f32;
const OPERATIONS: [(&str, Operation); 3] =
    [("vadd", |a, b| a + b), ("vsub", |a, b| a - b), ("vmpy", |a, b| a * b)];

fn one<A: bytemuck::Pod, T: bytemuck::Pod>(syntax: &str, u: &[A], v: &[A]) -> Results<T> {
    run("v81", &[usual(syntax)], u, v)
}

fn bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    array(|| random.u8(..))
}

/// A sign, four bits of exponent with a bias of 8, and three of fraction. Minus zero is NaN.
fn fp8(code: u8) -> f32 {
    let exponent = i32::from(code >> 3 & 15);
    let magnitude = (f32::from(exponent != 0) + f32::from(code & 7) / 8.0) * 2f32.powi(exponent.max(1) - 8);
    match code {
        0x80 => f32::NAN,
        0x81.. => -magnitude,
        _ => magnitude,
    }
}

#[test]
fn arithmetic_is_ieee() {
    for (name, operation) in OPERATIONS {
        let u = singles(1);
        let v = singles(2);
        let got = one(&format!("Vd.sf = {name}(Vu.sf,Vv.sf)"), &u, &v).low;
        assert_lanes(name, &got, |i| Some(operation(u[i], v[i])));
        let u = halves(3);
        let v = halves(4);
        let exact = |i: usize| operation(u[i].to_f32(), v[i].to_f32());
        let got = one(&format!("Vd.hf = {name}(Vu.hf,Vv.hf)"), &u, &v).low;
        assert_lanes(name, &got, |i| Some(f16::from_f32(exact(i))));
        assert_lanes(name, &one(&format!("Vdd.sf = {name}(Vu.hf,Vv.hf)"), &u, &v).interleaved(), |i| {
            Some(exact(i))
        });
        let bfloat = |half: f16| bf16::from_bits(half.to_bits()).to_f32();
        let got = one(&format!("Vdd.sf = {name}(Vu.bf,Vv.bf)"), &u, &v).interleaved();
        assert_lanes(name, &got, |i| Some(operation(bfloat(u[i]), bfloat(v[i]))));
        let u = bytes(5);
        let v = bytes(6);
        let got = one(&format!("Vdd.hf = {name}(Vu.f8,Vv.f8)"), &u, &v).interleaved();
        assert_lanes(name, &got, |i| Some(f16::from_f32(operation(fp8(u[i]), fp8(v[i])))));
    }
}

#[test]
fn an_accumulating_product_is_rounded_once() {
    let u = halves(7);
    let v = halves(8);
    let words = [usual("Vdd.sf = vcvt(Vu.hf)"), usual("Vxx.sf += vmpy(Vu.hf,Vv.hf)")];
    let fused = |i: usize| u[i].to_f64() * v[i].to_f64() + u[i].to_f64();
    assert_lanes("sf", &run("v73", &words, &u, &v).interleaved(), |i| Some(fused(i) as f32));
    let got: Vec<f16> = run("v73", &[usual("Vd = Vu"), usual("Vx.hf += vmpy(Vu.hf,Vv.hf)")], &u, &v).low;
    for (i, got) in got.into_iter().enumerate().filter(|(_, got)| got.is_normal()) {
        let error = |bits: u16| (f16::from_bits(bits).to_f64() - fused(i)).abs();
        assert!(error(got.to_bits()) <= error(got.to_bits() + 1).min(error(got.to_bits() - 1)), "lane {i}");
    }
    let product = |i: usize| u[i].to_f64() * v[i].to_f64();
    let got = one("Vd.sf = vdmpy(Vu.hf,Vv.hf)", &u, &v).low;
    assert_lanes("vdmpy", &got, |i| Some((product(2 * i) + product(2 * i + 1)) as f32));
}

#[test]
fn floats_are_ordered_as_numbers() {
    let u = singles(9);
    let v = singles(10);
    let has_nan = |i: usize| u[i].is_nan() || v[i].is_nan();
    let greater = |i: usize| if has_nan(i) { f32::NAN } else { std::cmp::max_by(u[i], v[i], f32::total_cmp) };
    let lesser = |i: usize| if has_nan(i) { f32::NAN } else { std::cmp::min_by(u[i], v[i], f32::total_cmp) };
    for prefix in ["v", "vf"] {
        assert_lanes(prefix, &one(&format!("Vd.sf = {prefix}max(Vu.sf,Vv.sf)"), &u, &v).low, |i| {
            Some(greater(i))
        });
        assert_lanes(prefix, &one(&format!("Vd.sf = {prefix}min(Vu.sf,Vv.sf)"), &u, &v).low, |i| {
            Some(lesser(i))
        });
    }
    let select = |comparison| [word(comparison, 0, U, V), usual("Vd = vmux(Qt4,Vu,Vv)")];
    let got = run("v79", &select("Qd4 = vcmp.gt(Vu.sf,Vv.sf)"), &u, &v).low;
    assert_lanes("gt", &got, |i| Some(if u[i] > v[i] { u[i] } else { v[i] }));
    // Before v79 a NaN is a large number with its sign.
    let got = run("v75", &[usual("Vd.sf = vmax(Vu.sf,Vv.sf)")], &u, &v).low;
    assert_lanes("v75", &got, |i| Some(std::cmp::max_by(u[i], v[i], f32::total_cmp)));
    let u = halves(11);
    let v = halves(12);
    let got = run("v75", &select("Qd4 = vcmp.gt(Vu.hf,Vv.hf)"), &u, &v).low;
    assert_lanes("hf", &got, |i| {
        u[i].partial_cmp(&v[i]).map(|order| if order.is_gt() { u[i] } else { v[i] })
    });
    let got = run("v81", &select("Qd4 = vcmp.eq(Vu.hf,Vv.hf)"), &u, &v).low;
    assert_lanes("eq", &got, |i| Some(if u[i] == v[i] { u[i] } else { v[i] }));
}

#[test]
fn conversions_round_and_saturate() {
    let u = singles(13);
    let v = singles(14);
    let paired = |i: usize| [&u, &v][i % 2][i / 2];
    assert_lanes("hf", &one("Vd.hf = vcvt(Vu.sf,Vv.sf)", &u, &v).low, |i| Some(f16::from_f32(paired(i))));
    assert_lanes("bf", &one("Vd.bf = vcvt(Vu.sf,Vv.sf)", &u, &v).low, |i| Some(bf16::from_f32(paired(i))));
    assert_lanes("w", &one("Vd.w = Vu.sf", &u, &v).low, |i| (!u[i].is_nan()).then(|| u[i] as i32));
    assert_lanes("sf", &one("Vd.sf = Vu.w", &u, &v).low, |i| Some(u[i].to_bits().cast_signed() as f32));
    let u = halves(15);
    let v = halves(16);
    let number = |half: f16| Some(half.to_f32()).filter(|number| !number.is_nan());
    let nearest = |half: f16| number(half).map(f32::round_ties_even);
    assert_lanes("h", &one("Vd.h = Vu.hf", &u, &v).low, |i| number(u[i]).map(|number| number as i16));
    assert_lanes("rnd", &one("Vd.h = Vu.hf:rnd", &u, &v).low, |i| nearest(u[i]).map(|number| number as i16));
    assert_lanes("uh", &one("Vd.uh = vcvt(Vu.hf)", &u, &v).low, |i| {
        nearest(u[i]).map(|number| number as u16)
    });
    let got = one("Vd.hf = Vu.h", &u, &v).low;
    assert_lanes("from h", &got, |i| Some(f16::from_f32(u[i].to_bits().cast_signed().into())));
}

#[test]
fn every_half_widens_exactly_and_every_tie_goes_to_even() {
    let mut next = 0..=u16::MAX;
    while !next.is_empty() {
        let u = array(|| f16::from_bits(next.next().unwrap()));
        assert_lanes("widened", &one("Vdd.sf = vcvt(Vu.hf)", &u, &u).interleaved(), |i| Some(u[i].to_f32()));
        let tie =
            |half: &f16| half.to_f32().midpoint(f16::from_bits(half.to_bits().wrapping_add(1)).to_f32());
        let ties: Vec<f32> = u.iter().map(tie).collect();
        let (even, odd) = ties.split_at(ties.len() / 2);
        let got = one("Vd.hf = vcvt(Vu.sf,Vv.sf)", even, odd).low;
        assert_lanes("narrowed", &got, |i| Some(f16::from_f32([even, odd][i % 2][i / 2])));
    }
}

#[test]
fn bytes_survive_a_trip_through_halves() {
    let codes = bytes(17);
    for (name, lane) in [("vcvt", "b"), ("vcvt", "ub"), ("vcvt2", "b"), ("vcvt2", "ub"), ("vcvt", "f8")] {
        let there = usual(&format!("Vdd.hf = {name}(Vu.{lane})"));
        let back = word(&format!("Vd.{lane} = {name}(Vu.hf,Vv.hf)"), D, D, D + 1);
        assert_eq!(run::<u8, u8>("v79", &[there, back], &codes, &codes).low, codes, "{name} of {lane}");
    }
    let words = [
        usual("Vdd.qf16 = Vu.f8"),
        word("Vd.f8 = Vu.qf16", D, D, 0),
        word("Vd.f8 = Vu.qf16", D + 1, D + 1, 0),
    ];
    let got: Vec<u16> = run("v81", &words, &codes, &codes).interleaved();
    assert!(got.into_iter().eq(codes.into_iter().map(u16::from)));
}

#[test]
fn a_half_becomes_the_nearest_fp8() {
    let u = halves(18);
    let got: Vec<u16> = one("Vd.f8 = vcvt(Vu.hf,Vv.hf)", &u, &u).low;
    for (half, got) in u.into_iter().map(f16::to_f32).zip(got) {
        let error = |code: u8| (f64::from(fp8(code)) - f64::from(half)).abs();
        let codes = (0..=u8::MAX).filter(|&code| code != 0x80);
        let nearest = codes.min_by(|&a, &b| error(a).total_cmp(&error(b)).then((a & 1).cmp(&(b & 1))));
        assert_eq!(got as u8, nearest.filter(|_| half.abs() < 248.0).unwrap_or(0x80), "{half}");
    }
}

#[test]
fn a_form_that_no_source_defines_stops_the_run_by_name() {
    let zeros = array(|| 0_u8);
    let stop = try_run::<u8, u8>("v81", &[usual("Vd = valign4(Vu,Vv,Rt8)")], &zeros, &zeros).err().unwrap();
    assert!(matches!(&stop.fault, Fault::Unsupported(what) if what.contains("valign4(")), "{stop}");
}
