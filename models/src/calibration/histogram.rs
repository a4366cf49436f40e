//! An amount for each narrow band of scores.

/// A band spans a factor of `e` to the power of one over this, which is about 6%.
const BANDS_PER_LOG: f64 = 16.0;
/// The natural logarithm of the score at which the bands begin. Lower scores fall in the first band.
const LOWEST_LOG: f64 = -24.0;
/// How many bands there are. The last also holds every higher score.
pub(super) const BANDS: usize = 480;

/// The band that holds a score.
pub(super) fn band_of(score: f64) -> usize {
    // The cast takes a negative number to 0.
    (((score.ln() - LOWEST_LOG) * BANDS_PER_LOG) as usize).min(BANDS - 1)
}

/// The lowest score of a band.
pub(super) fn lowest_score(band: usize) -> f64 {
    if band == 0 { 0.0 } else { (LOWEST_LOG + band as f64 / BANDS_PER_LOG).exp() }
}

/// One amount for each band, from the lowest scores up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Histogram(pub [f64; BANDS]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0.0; BANDS])
    }
}

impl Histogram {
    /// Adds an amount to the band of a score.
    pub fn add(&mut self, score: f64, amount: f64) {
        self.0[band_of(score)] += amount;
    }

    /// Multiplies every amount.
    pub fn scale(&mut self, factor: f64) {
        for amount in &mut self.0 {
            *amount *= factor;
        }
    }

    /// The same amounts, with every score divided by `divisor`.
    pub fn with_scores_over(&self, divisor: f64) -> Self {
        let mut moved = Self::default();
        for (band, amount) in self.0.iter().enumerate() {
            moved.add(lowest_score(band).midpoint(lowest_score(band + 1)) / divisor, *amount);
        }
        moved
    }

    /// For each band, the sum of its amount and all lower ones.
    pub fn running_totals(&self) -> [f64; BANDS] {
        let mut sum = 0.0;
        self.0.map(|amount| {
            sum += amount;
            sum
        })
    }

    /// The sum of all amounts.
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_score_is_below_the_lowest_of_its_band() {
        for score in [0.0, 1e-300, 1e-9, 0.003, 0.5, 1.0, 99.0, 1e9] {
            let band = band_of(score);
            assert!(lowest_score(band) <= score, "{score}");
            assert!(band == BANDS - 1 || score < lowest_score(band + 1), "{score}");
        }
    }
}
