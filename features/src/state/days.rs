//! A test's results on each of the latest days.

use serde::{Deserialize, Serialize};

/// The seconds in a day.
pub const DAY: i64 = 86_400;
pub const WINDOW_DAYS: [i64; 4] = [7, 14, 28, 56];

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DayCount {
    day: i32,
    executions: u32,
    failures: u32,
}

/// Few tests have failed lately, and only their earlier days are ever read. So those stay as bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Days {
    /// Oldest first: each day's executions, its failures, and the days to the next.
    #[serde(with = "serde_bytes")]
    earlier: Vec<u8>,
    first_day: i32,
    latest: DayCount,
    failures: u32,
}

impl Days {
    pub fn count(&mut self, time: i64, failed: bool) {
        self.add(DayCount { day: time.div_euclid(DAY) as i32, executions: 1, failures: failed.into() });
    }

    /// What comes late counts for the latest day.
    pub fn add(&mut self, count: DayCount) {
        if self.latest.executions == 0 {
            (self.first_day, self.latest.day) = (count.day, count.day);
        } else if self.latest.day < count.day {
            self.move_to(count.day);
        }
        self.latest.executions += count.executions;
        self.latest.failures += count.failures;
        self.failures += count.failures;
    }

    fn move_to(&mut self, day: i32) {
        let over = std::mem::replace(&mut self.latest, DayCount { day, ..DayCount::default() });
        let entry = (over.executions, over.failures, day.abs_diff(over.day));
        // Writing to memory cannot fail.
        self.earlier = postcard::to_extend(&entry, std::mem::take(&mut self.earlier)).unwrap_or_default();
        let mut rest = &self.earlier[..];
        while i64::from(day - self.first_day) > WINDOW_DAYS[3]
            && let Some(expired) = take(&mut rest, &mut self.first_day)
        {
            self.failures -= expired.failures;
        }
        self.earlier.drain(..self.earlier.len() - rest.len());
    }

    /// Failure rates, one for each of [`WINDOW_DAYS`]. Unknown where the test did not run.
    pub fn rates(&self, time: i64) -> [f32; 4] {
        let (mut rest, mut day) = (if self.failures > 0 { &self.earlier[..] } else { &[] }, self.first_day);
        let mut sums = [(0, 0); 4];
        for count in std::iter::from_fn(|| take(&mut rest, &mut day)).chain([self.latest]) {
            let age = time.div_euclid(DAY) - i64::from(count.day);
            for (sum, _) in sums.iter_mut().zip(WINDOW_DAYS).filter(|(_, window)| age <= *window) {
                *sum = (sum.0 + count.failures, sum.1 + count.executions);
            }
        }
        sums.map(|(failures, executions)| failures as f32 / executions as f32)
    }
}

/// The count of `day`, which moves on to the next.
fn take(bytes: &mut &[u8], day: &mut i32) -> Option<DayCount> {
    let ((executions, failures, gap), rest) = postcard::take_from_bytes(bytes).ok()?;
    let count = DayCount { day: *day, executions, failures };
    (*bytes, *day) = (rest, day.saturating_add_unsigned(gap));
    Some(count)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_rates_are_those_of_a_plain_list() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (longest_pause, failure_rate) in [(DAY / 100, 0.5), (3 * DAY, 0.02), (70 * DAY, 0.3)] {
            let (mut days, mut plain, mut time) = (Days::default(), Vec::new(), 0);
            for _ in 0..1_000 {
                plain.push((time / DAY, random.random_bool(failure_rate)));
                days.count(time, plain[plain.len() - 1].1);
                time += random.random_range(0..longest_pause);
                let rate = |window: i64| {
                    let within = || plain.iter().filter(|(day, _)| time / DAY - day <= window);
                    within().filter(|(_, failed)| *failed).count() as f32 / within().count() as f32
                };
                assert_eq!(format!("{:?}", days.rates(time)), format!("{:?}", WINDOW_DAYS.map(rate)));
            }
        }
    }
}
