//! qfloat before v79 against the manual's definition, and from v79 against IEEE arithmetic.

use half::{bf16, f16};

use crate::lanes::{
    D, R, Results, SCALAR, U, V, array, assert_lanes, halves, random_float, run, singles, usual, word,
};

#[derive(Clone, Copy, PartialEq)]
struct Format {
    name: &'static str,
    exponent_bits: u32,
    fraction_bits: u32,
    is_qfloat: bool,
}

const SF: Format = Format { name: "sf", exponent_bits: 8, fraction_bits: 23, is_qfloat: false };
const HF: Format = Format { name: "hf", exponent_bits: 5, fraction_bits: 10, is_qfloat: false };
const QF32: Format = Format { name: "qf32", is_qfloat: true, ..SF };
const QF16: Format = Format { name: "qf16", is_qfloat: true, ..HF };

/// The manual's `sig * 2^exp`, with `low` for what a double cannot hold of `sig`.
#[derive(Clone, Copy, Debug)]
struct Value {
    sig: f64,
    exp: i32,
    low: f64,
}

impl Value {
    fn number(self) -> f64 {
        self.sig * 2f64.powi(self.exp)
    }
}

impl Format {
    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn last_place(self) -> f64 {
        1.0 / f64::from(1 << self.fraction_bits)
    }

    /// Section 4.6: a two's complement fraction with an implied low 1 and no implied high bit, then the exponent.
    fn value(self, bits: u32) -> Value {
        let is_negative = bits >> (self.width() - 1) == 1;
        let field = |shift: u32, width: u32| (bits >> shift & ((1 << width) - 1)).cast_signed();
        if self.is_qfloat {
            let fraction =
                f64::from(2 * field(self.exponent_bits, self.fraction_bits) + 1) * self.last_place();
            let sig = if is_negative { fraction - 2.0 } else { fraction };
            return Value { sig, exp: field(0, self.exponent_bits) - self.bias(), low: 0.0 };
        }
        let exponent = field(self.fraction_bits, self.exponent_bits);
        let sig = f64::from(exponent.min(1)) + f64::from(field(0, self.fraction_bits)) * self.last_place();
        Value { sig: if is_negative { -sig } else { sig }, exp: exponent.max(1) - self.bias(), low: 0.0 }
    }

    fn random(self, seed: u64) -> Vec<u32> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lane = || random_float(&mut random, self.exponent_bits, self.fraction_bits, self.is_qfloat);
        array(|| if self.width() == 16 { lane() << 16 | lane() } else { lane() })
    }

    fn lanes(self, words: &[u32]) -> Vec<Value> {
        let split =
            |&word: &u32| if self.width() == 16 { vec![word & 0xffff, word >> 16] } else { vec![word] };
        words.iter().flat_map(split).map(|bits| self.value(bits)).collect()
    }

    /// Whether `got` is the manual's `rnd_sat` of `exact`: saturated, or the nearest odd significand at the exact
    /// result's exponent or the next. The manual does not say which way a tie goes.
    fn is_rounded(self, got: Value, exact: Value) -> bool {
        let least = -self.bias();
        let greatest = self.bias() + 1;
        let is_zero = exact.sig == 0.0 && exact.low == 0.0;
        if is_zero || exact.exp < least - 1 {
            let sign_holds = is_zero || got.sig * exact.sig > 0.0;
            return got.exp == least && got.sig.abs() <= self.last_place() && sign_holds;
        }
        // At exactly -2 the significand still fits, unless the sign is applied last.
        let fits = exact.sig.abs() < 2.0 || exact.sig.abs() <= 2.0 && got.exp == exact.exp;
        let exponents = (exact.exp + i32::from(!fits)).max(least)..=(exact.exp + 1).min(greatest);
        if exponents.is_empty() {
            return got.exp == greatest && got.sig * exact.sig.signum() >= 2.0 - self.last_place();
        }
        let distance = |sig: f64| {
            let difference = exact.sig - sig;
            [difference.abs(), difference.signum() * exact.low]
        };
        let neighbours = exponents.clone().flat_map(|exp| {
            let place = self.last_place() * 2f64.powi(exp - exact.exp);
            let odd = (exact.sig / place / 2.0).floor() * 2.0 + 1.0;
            let fitting =
                [odd - 2.0, odd, odd + 2.0].into_iter().filter(|odd| odd.abs() * self.last_place() < 2.0);
            fitting.map(move |odd| odd * place)
        });
        let own = distance(got.sig * 2f64.powi(got.exp - exact.exp));
        exponents.contains(&got.exp) && neighbours.map(distance).all(|other| own <= other)
    }
}

/// The behaviour of `vadd` in section 6.13.
fn sum(u: Value, v: Value, format: Format) -> Value {
    let [first, second] = if u.exp > v.exp { [u, v] } else { [v, u] };
    let log = if first.sig == 0.0 {
        -1 - format.fraction_bits.cast_signed()
    } else {
        first.sig.abs().log2().floor() as i32
    };
    let exp = (first.exp + log).max(second.exp);
    let [first, second] = [first, second].map(|value| value.sig * 2f64.powi(value.exp - exp));
    let sig = first + second;
    Value { sig, exp, low: (first - sig) + second }
}

#[test]
fn sums_and_products_before_v79_are_the_manuals() {
    let operands = [[QF32; 3], [QF32, SF, SF], [QF32, QF32, SF], [QF16; 3], [QF16, HF, HF], [QF16, QF16, HF]];
    let widening = [[QF32, QF16, QF16], [QF32, HF, HF], [QF32, QF16, HF]];
    let sums = operands.into_iter().flat_map(|formats| [("vadd", formats), ("vsub", formats)]);
    let products = operands.into_iter().chain(widening).filter(|&formats| formats != [QF32, QF32, SF]);
    for (seed, (name, [d, a, b])) in (0..).zip(sums.chain(products.map(|formats| ("vmpy", formats)))) {
        let widens = d.width() > a.width();
        let syntax =
            format!("Vd{}.{} = {name}(Vu.{},Vv.{})", if widens { "d" } else { "" }, d.name, a.name, b.name);
        for round in 0..8 {
            let u = a.random(100 * seed + round);
            let v = b.random(100 * seed + round + 50);
            let results: Results<u32> = run("v75", &[usual(&syntax)], &u, &v);
            let got = d.lanes(&if widens { results.interleaved() } else { results.low });
            for ((got, u), v) in got.into_iter().zip(a.lanes(&u)).zip(b.lanes(&v)) {
                let exact = match name {
                    "vadd" => sum(u, v, d),
                    "vsub" => sum(u, Value { sig: -v.sig, ..v }, d),
                    _ => Value { sig: u.sig * v.sig, exp: u.exp + v.exp, low: 0.0 },
                };
                assert!(d.is_rounded(got, exact), "{syntax} of {u:?} and {v:?} gave {got:?} for {exact:?}");
            }
        }
    }
}

#[test]
fn a_plain_qfloat_converts_to_the_nearest_ieee_float() {
    let finite = |number: f64, greatest: f64| Some(number).filter(|number| number.abs() <= greatest);
    let to_half = |value: &Value| finite(value.number(), 65504.0).map(|number| f16::from_f32(number as f32));
    for chip in ["v75", "v79"] {
        let u = QF32.random(1);
        let v = QF32.random(2);
        let even = QF32.lanes(&u);
        let odd = QF32.lanes(&v);
        let got = run(chip, &[usual("Vd.sf = Vu.qf32")], &u, &v).low;
        assert_lanes(chip, &got, |i| finite(even[i].number(), f32::MAX.into()).map(|number| number as f32));
        let got = run(chip, &[usual("Vd.hf = Vuu.qf32")], &u, &v).low;
        assert_lanes(chip, &got, |i| to_half(&[&even, &odd][i % 2][i / 2]));
        let u = QF16.random(3);
        let narrow = QF16.lanes(&u);
        assert_lanes(chip, &run(chip, &[usual("Vd.hf = Vu.qf16")], &u, &u).low, |i| to_half(&narrow[i]));
    }
}

#[test]
fn upstreams_raw_constant_has_its_value() {
    let raw = array(|| 0x5082_u16);
    let got: Vec<f16> = run("v73", &[usual("Vd.hf = Vu.qf16")], &raw, &raw).low;
    assert_eq!(got[0], f16::from_f32(1289.0 / 1024.0 / 8192.0));
}

type Operation = fn(f32, f32) -> f32;
const OPERATIONS: [(&str, Operation); 3] =
    [("vadd", |a, b| a + b), ("vsub", |a, b| a - b), ("vmpy", |a, b| a * b)];

#[test]
fn from_v79_one_operation_and_a_conversion_are_ieee() {
    for (name, operation) in OPERATIONS {
        let u = singles(1);
        let v = singles(2);
        let words = [usual(&format!("Vd.qf32 = {name}(Vu.sf,Vv.sf)")), word("Vd.sf = Vu.qf32", D, D, 0)];
        // A product does not normalise its operands, so a subnormal one loses bits.
        let is_exact = |i: usize| name != "vmpy" || !u[i].is_subnormal() && !v[i].is_subnormal();
        assert_lanes(name, &run("v79", &words, &u, &v).low, |i| is_exact(i).then(|| operation(u[i], v[i])));
        let normalise = |register| word("Vd.qf32 = Vu.sf", register, register, 0);
        let words =
            [normalise(U), normalise(V), usual(&format!("Vd.qf32 = {name}(Vu.qf32,Vv.qf32)")), words[1]];
        assert_lanes(name, &run("v81", &words, &u, &v).low, |i| Some(operation(u[i], v[i])));

        let u = halves(3);
        let v = halves(4);
        let words = [usual(&format!("Vd.qf16 = {name}(Vu.hf,Vv.hf)")), word("Vd.hf = Vu.qf16", D, D, 0)];
        assert_lanes(name, &run("v79", &words, &u, &v).low, |i| {
            let result = operation(u[i].to_f32(), v[i].to_f32());
            let is_tiny = |number: f32| number != 0.0 && number.abs() < 4.0 * f16::MIN_POSITIVE.to_f32();
            let loses_bits =
                name == "vmpy" && [u[i].to_f32(), v[i].to_f32(), result].into_iter().any(is_tiny);
            (!loses_bits).then(|| f16::from_f32(result))
        });
    }
}

#[test]
fn from_v79_widening_and_scalar_products_are_ieee() {
    let u = halves(5);
    let v = halves(6);
    let product = |i: usize| u[i].to_f32() * v[i].to_f32();
    let widen = usual("Vdd.qf32 = vmpy(Vu.hf,Vv.hf)");
    let got = run("v79", &[widen, word("Vd.hf = Vuu.qf32", D, D, 0)], &u, &v).low;
    assert_lanes("hf", &got, |i| Some(f16::from_f32(product(i))));
    let got: Vec<bf16> = run("v81", &[widen, word("Vd.bf = Vuu.qf32", D, D, 0)], &u, &v).low;
    assert_lanes("bf", &got, |i| Some(bf16::from_f32(product(i))));
    let got =
        run("v79", &[word("Vd.qf16 = vmpy(Vu.hf,Rt.hf)", D, U, R), word("Vd.hf = Vu.qf16", D, D, 0)], &u, &v)
            .low;
    assert_lanes("Rt.hf", &got, |i| {
        u[i].is_normal().then(|| f16::from_f32(u[i].to_f32() * [-1.5, 2.0][i % 2]))
    });
    let u = singles(7);
    let got =
        run("v79", &[word("Vd.qf32 = vmpy(Vu.sf,Rt.sf)", D, U, R), word("Vd.sf = Vu.qf32", D, D, 0)], &u, &u)
            .low;
    assert_lanes("Rt.sf", &got, |i| (!u[i].is_subnormal()).then(|| u[i] * f32::from_bits(SCALAR)));
}

#[test]
fn v81_negates_and_takes_logarithms() {
    let u = singles(8);
    let through =
        |syntax| run::<_, f32>("v81", &[usual(syntax), word("Vd.sf = Vu.qf32", D, D, 0)], &u, &u).low;
    assert_lanes("vneg", &through("Vd.qf32 = vneg(Vu.sf)"), |i| Some(-u[i]));
    assert_lanes("vabs", &through("Vd.qf32 = vabs(Vu.sf)"), |i| Some(u[i].abs()));
    let got: Vec<i32> = run("v81", &[usual("Vd.w = vilog2(Vu.sf)")], &u, &u).low;
    assert_lanes("vilog2", &got, |i| {
        let logarithm = f64::from(u[i].abs()).log2().floor();
        Some(if logarithm == f64::INFINITY {
            i32::MAX - 1
        } else if u[i].is_nan() {
            i32::MAX
        } else {
            logarithm as i32
        })
    });
}

#[test]
fn a_copy_drops_the_hidden_bits_and_a_merge_restores_them() {
    let u = singles(9);
    let v = singles(10);
    let ones = 6;
    let saved = 8;
    let add = usual("Vd.qf32 = vadd(Vu.sf,Vv.sf)");
    let copy = word("Vd = Vu", D, D, 0);
    let convert = word("Vd.sf = Vu.qf32", D, D, 0);
    let dropped: Vec<f32> = run("v79", &[add, copy, convert], &u, &v).low;
    let changed = (0..u.len()).filter(|&i| dropped[i].to_bits() != (u[i] + v[i]).to_bits()).count();
    assert!(changed > u.len() / 4, "{changed}");
    // `r6 = #-1`.
    let set_ones = 0x78df_ffe0 | ones;
    let save = word("Vd = vgetqfext(Vu.x,Rt)", saved, D, ones);
    let restore =
        [word("Vd.x = vsetqfext(Vu,Rt)", saved, saved, ones), word("Vd = vmerge(Vu.x,Vv.w)", D, saved, D)];
    let got = run("v79", &[set_ones, add, save, copy, restore[0], restore[1], convert], &u, &v).low;
    assert_lanes("restored", &got, |i| Some(u[i] + v[i]));
}
