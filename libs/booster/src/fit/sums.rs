//! Sums of gradients, in whole numbers. They come out the same in any order, and subtract exactly.

use std::ops::{Add, Sub};

/// The sums over some rows, in a form that one vector instruction adds.
///
/// The first number is the gradient. The second has the hessian in its high bits and the count of rows in its
/// low bits. A [`Scale`] gives the units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Packed(pub [i64; 2]);

impl Add for Packed {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([self.0[0].wrapping_add(other.0[0]), self.0[1].wrapping_add(other.0[1])])
    }
}

impl Sub for Packed {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self([self.0[0].wrapping_sub(other.0[0]), self.0[1].wrapping_sub(other.0[1])])
    }
}

/// The sums over some rows, as ordinary numbers.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    /// The sum of the loss's first derivatives.
    pub gradient: f64,
    /// The sum of the loss's second derivatives.
    pub hessian: f64,
    /// How many rows there are.
    pub rows: f64,
}

/// The bits that a sum may take, which leaves an `i64` its sign and one to spare.
const SUM_BITS: u32 = 62;
/// A smaller total counts as this, so that its logarithm is finite.
const MIN_TOTAL: f64 = 1e-30;

/// Converts to and from [`Packed`], in the finest units in which the sums over all rows fit.
///
/// With a million rows, the mean hessian keeps 22 bits.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    /// What 1 stands for in a packed gradient, and in a packed hessian.
    units: [f64; 2],
    inverses: [f64; 2],
    /// How many bits the count of rows takes.
    count_bits: u32,
}

impl Scale {
    /// A scale for this many rows, whose absolute gradients and hessians add up to no more than the two totals.
    pub fn new([gradient_total, hessian_total]: [f64; 2], rows: usize) -> Self {
        let count_bits = usize::BITS - rows.leading_zeros();
        let unit =
            |total: f64, bits: u32| 2_f64.powi(total.max(MIN_TOTAL).log2().ceil() as i32 - bits as i32);
        let units = [unit(gradient_total, SUM_BITS), unit(hessian_total, SUM_BITS - count_bits)];
        Self { units, inverses: units.map(f64::recip), count_bits }
    }

    /// Packs one row's gradient and hessian, with a count of 1.
    #[inline(always)]
    pub fn pack(&self, [gradient, hessian]: [f32; 2]) -> Packed {
        let whole = |value: f32, inverse: f64| (f64::from(value) * inverse) as i64;
        Packed([whole(gradient, self.inverses[0]), whole(hessian, self.inverses[1]) << self.count_bits | 1])
    }

    /// Turns packed sums back into ordinary numbers.
    #[inline(always)]
    pub fn unpack(&self, Packed([gradient, rest]): Packed) -> Sums {
        Sums {
            gradient: to_float(gradient) * self.units[0],
            hessian: to_float((rest as u64 >> self.count_bits) as i64) * self.units[1],
            rows: above(TWO_TO_52, rest as u64 & ((1 << self.count_bits) - 1)) - TWO_TO_52,
        }
    }
}

/// From here up to twice it, a float's lowest bit is worth 1.
const TWO_TO_52: f64 = (1_u64 << 52) as f64;
/// From here up to twice it, a float's lowest bit is worth 2^32.
const TWO_TO_84: f64 = (1_u128 << 84) as f64;

/// The float that lies `lowest_bits` steps above a power of two.
#[inline(always)]
fn above(power: f64, lowest_bits: u64) -> f64 {
    f64::from_bits(power.to_bits() | lowest_bits)
}

/// The same as a cast, for which AVX2 has no vector instruction.
#[inline(always)]
fn to_float(whole: i64) -> f64 {
    // Adding 2^63 makes it unsigned. Each half then goes into a float's lowest bits, and the offsets come off again.
    let raised = whole as u64 ^ 1 << 63;
    let high = above(TWO_TO_84, raised >> 32) - (TWO_TO_84 + (1_u64 << 63) as f64 + TWO_TO_52);
    high + above(TWO_TO_52, raised & u64::from(u32::MAX))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    #[test]
    fn to_float_is_a_cast() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let drawn = (0..64_000).map(|step| random.random::<i64>() >> (step % 64));
        for whole in drawn.chain([i64::MIN, i64::MAX]) {
            assert_eq!(super::to_float(whole), whole as f64);
        }
    }
}
