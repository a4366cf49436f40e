//! Sums of gradients, in whole numbers. They come out the same in any order, and subtract exactly.

use std::ops::{Add, Sub};

/// A gradient, and a hessian above a count of rows. One vector instruction adds all three.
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

#[derive(Clone, Copy, Debug)]
pub struct Sums {
    pub gradient: f64,
    pub hessian: f64,
    pub rows: f64,
}

/// The finest units in which the sums over all rows fit. With a million rows, the mean hessian keeps 22 bits.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    units: [f64; 2],
    inverses: [f64; 2],
    count_bits: u32,
}

impl Scale {
    /// `totals` are of the gradients' and the hessians' sizes.
    pub fn new(totals: [f64; 2], rows: usize) -> Self {
        let count_bits = usize::BITS - rows.leading_zeros();
        let unit = |total: f64, bits: u32| 2_f64.powi(total.max(1e-30).log2().ceil() as i32 - bits as i32);
        let units = [unit(totals[0], 62), unit(totals[1], 62 - count_bits)];
        Self { units, inverses: units.map(f64::recip), count_bits }
    }

    #[inline(always)]
    pub fn pack(&self, [gradient, hessian]: [f32; 2]) -> Packed {
        let whole = |value: f32, inverse: f64| (f64::from(value) * inverse) as i64;
        Packed([whole(gradient, self.inverses[0]), whole(hessian, self.inverses[1]) << self.count_bits | 1])
    }

    #[inline(always)]
    pub fn unpack(&self, Packed([gradient, rest]): Packed) -> Sums {
        Sums {
            gradient: gradient as f64 * self.units[0],
            hessian: (rest >> self.count_bits) as f64 * self.units[1],
            rows: (rest & ((1 << self.count_bits) - 1)) as f64,
        }
    }
}
