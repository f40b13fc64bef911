//! Byte dot products and table lookups with AVX2's own instructions, which the compiler does not find by itself.

use std::arch::x86_64::{
    __m256i, _mm256_add_epi32, _mm256_adds_epu8, _mm256_and_si256, _mm256_madd_epi16, _mm256_or_si256,
    _mm256_packus_epi16, _mm256_packus_epi32, _mm256_permute4x64_epi64, _mm256_set1_epi8, _mm256_set1_epi16,
    _mm256_set1_epi32, _mm256_setzero_si256, _mm256_shuffle_epi8, _mm256_slli_epi16, _mm256_srai_epi16,
    _mm256_srli_epi16, _mm256_srlv_epi32, _mm256_xor_si256,
};

use bytemuck::cast;

use super::catalog::Catalog;
use super::register::Register;
use super::simd::Level;
use super::sources::Sources;
use crate::processor::Core;
use crate::translate::Operands;

/// A vector in four of the host's.
type Quarters = [__m256i; 4];

const SIGNED: bool = true;
const UNSIGNED: bool = false;

#[target_feature(enable = "avx2")]
pub(super) fn add(catalog: &mut Catalog) {
    dots::<SIGNED, SIGNED, false>(catalog, "w", "vrmpy(Vu.b,Vv.b)");
    dots::<UNSIGNED, SIGNED, false>(catalog, "w", "vrmpy(Vu.ub,Vv.b)");
    dots::<UNSIGNED, UNSIGNED, false>(catalog, "uw", "vrmpy(Vu.ub,Vv.ub)");
    dots::<UNSIGNED, SIGNED, true>(catalog, "w", "vrmpy(Vu.ub,Rt.b)");
    dots::<UNSIGNED, UNSIGNED, true>(catalog, "uw", "vrmpy(Vu.ub,Rt.ub)");
    let mut offer = |syntax, exec: super::Exec| catalog.offer(syntax, Level::Vector, Some(exec));
    offer("Vd.b = vlut32(Vu.b,Vv.b,Rt8)", |core, operands| look_up_bytes(core, operands, core.r(operands.t)));
    offer("Vd.b = vlut32(Vu.b,Vv.b,#u3)", |core, operands| look_up_bytes(core, operands, operands.i));
    offer("Vdd.h = vlut16(Vu.b,Vv.h,Rt8)", |core, operands| {
        look_up_halfwords(core, operands, core.r(operands.t));
    });
    offer("Vdd.h = vlut16(Vu.b,Vv.h,#u3)", |core, operands| look_up_halfwords(core, operands, operands.i));
}

#[inline(always)]
fn quarters(register: &Register) -> Quarters {
    cast(register.bytes)
}

#[inline(always)]
fn register(quarters: Quarters) -> Register {
    Register::from(cast::<_, [u8; 128]>(quarters))
}

#[target_feature(enable = "avx2")]
fn dots<const U_SIGNED: bool, const V_SIGNED: bool, const BY_SCALAR: bool>(
    catalog: &mut Catalog,
    lane: &str,
    call: &str,
) {
    let plain: super::Exec = |core, operands| {
        dot::<U_SIGNED, V_SIGNED, BY_SCALAR>(core, operands, [_mm256_setzero_si256(); 4]);
    };
    let accumulating: super::Exec = |core, operands| {
        dot::<U_SIGNED, V_SIGNED, BY_SCALAR>(core, operands, quarters(core.v(operands.x)));
    };
    catalog.offer(&format!("Vd.{lane} = {call}"), Level::Vector, Some(plain));
    catalog.offer(&format!("Vx.{lane} += {call}"), Level::Vector, Some(accumulating));
}

#[inline]
#[target_feature(enable = "avx2")]
fn dot<const U_SIGNED: bool, const V_SIGNED: bool, const BY_SCALAR: bool>(
    core: &mut Core,
    operands: &Operands,
    mut sums: Quarters,
) {
    let s = Sources { core, operands };
    let u = quarters(s.u());
    let v = if BY_SCALAR { [_mm256_set1_epi32(s.rt().cast_signed()); 4] } else { quarters(s.v()) };
    for k in 0..4 {
        let [u_even, u_odd] = widen::<U_SIGNED>(u[k]);
        let [v_even, v_odd] = widen::<V_SIGNED>(v[k]);
        let products = _mm256_add_epi32(_mm256_madd_epi16(u_even, v_even), _mm256_madd_epi16(u_odd, v_odd));
        sums[k] = _mm256_add_epi32(sums[k], products);
    }
    *core.v_mut(operands.d) = register(sums);
}

/// The even and the odd bytes, as halfwords.
#[inline]
#[target_feature(enable = "avx2")]
fn widen<const IS_SIGNED: bool>(bytes: __m256i) -> [__m256i; 2] {
    if IS_SIGNED {
        [_mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(bytes)), _mm256_srai_epi16::<8>(bytes)]
    } else {
        [_mm256_and_si256(bytes, _mm256_set1_epi16(0xff)), _mm256_srli_epi16::<8>(bytes)]
    }
}

/// The 64 bytes of the table that bit 0 of `control` picks.
#[inline(always)]
fn section(table: &Register, control: u32) -> [__m256i; 2] {
    cast(table.bytes.as_chunks::<64>().0[control as usize & 1])
}

/// The entry of `table`, which repeats its 16 bytes, for each index whose upper four bits are `upper`, or else 0.
#[inline]
#[target_feature(enable = "avx2")]
fn look_up(table: __m256i, indices: __m256i, upper: u32) -> __m256i {
    // The sum sets the top bit of each index that does not match, and for that the shuffle gives 0.
    let matched = _mm256_xor_si256(indices, _mm256_set1_epi8((upper << 4) as i8));
    _mm256_shuffle_epi8(table, _mm256_adds_epu8(matched, _mm256_set1_epi8(0x70)))
}

/// The low bytes of the halfwords of `entries[0]` as one table, and of `entries[1]` as another.
#[inline]
#[target_feature(enable = "avx2")]
fn tables(entries: [__m256i; 2]) -> [__m256i; 2] {
    let packed = _mm256_packus_epi16(widen::<UNSIGNED>(entries[0])[0], widen::<UNSIGNED>(entries[1])[0]);
    [_mm256_permute4x64_epi64::<0b10_00_10_00>(packed), _mm256_permute4x64_epi64::<0b11_01_11_01>(packed)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn look_up_bytes(core: &mut Core, operands: &Operands, control: u32) {
    let shift = _mm256_set1_epi32(4 * (control & 2).cast_signed());
    let [first, second] = section(core.v(operands.v), control);
    let [first, second] = tables([_mm256_srlv_epi32(first, shift), _mm256_srlv_epi32(second, shift)]);
    let mut result = quarters(core.v(operands.u));
    for part in &mut result {
        *part = _mm256_or_si256(
            look_up(first, *part, 2 * (control % 8)),
            look_up(second, *part, 2 * (control % 8) + 1),
        );
    }
    *core.v_mut(operands.d) = register(result);
}

#[inline]
#[target_feature(enable = "avx2")]
fn look_up_halfwords(core: &mut Core, operands: &Operands, control: u32) {
    let shift = _mm256_set1_epi32(8 * (control & 2).cast_signed());
    let half = _mm256_set1_epi32(0xffff);
    let [first, second] = section(core.v(operands.v), control);
    let first = _mm256_and_si256(_mm256_srlv_epi32(first, shift), half);
    let second = _mm256_and_si256(_mm256_srlv_epi32(second, shift), half);
    let entries = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi32(first, second));
    let [low_bytes, high_bytes] = tables([entries, _mm256_srli_epi16::<8>(entries)]);
    let indices = quarters(core.v(operands.u));
    let mut even = indices;
    let mut odd = indices;
    for k in 0..4 {
        let [low_even, low_odd] = widen::<UNSIGNED>(look_up(low_bytes, indices[k], control));
        let high = look_up(high_bytes, indices[k], control);
        even[k] = _mm256_or_si256(low_even, _mm256_slli_epi16::<8>(high));
        odd[k] = _mm256_or_si256(low_odd, _mm256_and_si256(high, _mm256_set1_epi16(!0xff)));
    }
    core.set_vv(operands.d, &[register(even), register(odd)]);
}
