//! A test's results on each of the latest days.

/// The seconds in a day.
pub const DAY: i64 = 86_400;
/// The numbers of days over which failure rates are computed, shortest first.
pub const WINDOW_DAYS: [i64; 4] = [7, 14, 28, 56];

/// A test's results on one day.
#[derive(Clone, Copy, Debug, Default)]
pub struct DayCount {
    /// The number of days since the Unix epoch.
    pub day: i32,
    /// How often the test ran.
    pub executions: u32,
    /// How often it failed.
    pub failures: u32,
}

/// A test's results on each day that it ran, as far back as the longest of [`WINDOW_DAYS`].
#[derive(Clone, Debug, Default)]
pub struct Days {
    /// The days before the latest.
    pub earlier: EarlierDays,
    /// The oldest day that is kept.
    pub first_day: i32,
    /// The latest day on which the test ran.
    pub latest: DayCount,
    /// The failures of all these days together.
    pub failures: u32,
}

/// Few tests have failed lately, and only their earlier days are ever read. So the days stay as a file holds them.
///
/// Each day is three LEB128 numbers: its executions, its failures, and the days to the next. The bytes
/// always hold whole days, so reading them cannot fail.
#[derive(Clone, Debug, Default)]
pub struct EarlierDays(Vec<u8>);

const NUMBERS_PER_DAY: usize = 3;
/// Each byte holds this many bits of a number, lowest first.
const BITS_PER_BYTE: u32 = 7;
/// This bit is set in every byte of a number but its last.
const CONTINUES: u8 = 1 << BITS_PER_BYTE;

fn ends_number(byte: &u8) -> bool {
    byte & CONTINUES == 0
}

impl EarlierDays {
    /// Gives `None` unless the bytes hold whole days.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        // Most numbers take one byte, and this is the quickest way to see that all do.
        let numbers = if bytes.is_ascii() {
            bytes.len()
        } else {
            bytes.iter().filter(|byte| ends_number(byte)).count()
        };
        let is_whole = numbers.is_multiple_of(NUMBERS_PER_DAY) && bytes.last().is_none_or(ends_number);
        is_whole.then_some(Self(bytes))
    }

    /// The bytes that [`Self::from_bytes`] takes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    fn push(&mut self, count: DayCount, next_day: i32) {
        for mut number in [count.executions, count.failures, next_day.abs_diff(count.day)] {
            while number >= CONTINUES.into() {
                self.0.push(number as u8 | CONTINUES);
                number >>= BITS_PER_BYTE;
            }
            self.0.push(number as u8);
        }
    }
}

impl Days {
    /// Counts one result at a Unix time. One that comes late counts for the latest day.
    pub fn count(&mut self, time: i64, failed: bool) {
        let day = time.div_euclid(DAY) as i32;
        if self.latest.executions == 0 {
            self.first_day = day;
            self.latest.day = day;
        } else if self.latest.day < day {
            self.move_to(day);
        }
        self.latest.executions += 1;
        self.latest.failures += u32::from(failed);
        self.failures += u32::from(failed);
    }

    fn move_to(&mut self, day: i32) {
        self.earlier.push(self.latest, day);
        self.latest = DayCount { day, ..DayCount::default() };
        let mut rest = self.earlier.as_bytes();
        while i64::from(day - self.first_day) > WINDOW_DAYS[3]
            && let Some(expired) = take_day(&mut rest, &mut self.first_day)
        {
            self.failures -= expired.failures;
        }
        let expired_bytes = self.earlier.0.len() - rest.len();
        self.earlier.0.drain(..expired_bytes);
    }

    /// Failure rates, one for each of [`WINDOW_DAYS`]. Unknown where the test did not run.
    pub fn rates(&self, time: i64) -> [f32; 4] {
        let mut rest = if self.failures > 0 { self.earlier.as_bytes() } else { &[] };
        let mut day = self.first_day;
        let mut sums = [(0, 0); 4];
        for count in std::iter::from_fn(|| take_day(&mut rest, &mut day)).chain([self.latest]) {
            let age = time.div_euclid(DAY) - i64::from(count.day);
            for (sum, _) in sums.iter_mut().zip(WINDOW_DAYS).filter(|(_, window)| age <= *window) {
                *sum = (sum.0 + count.failures, sum.1 + count.executions);
            }
        }
        sums.map(|(failures, executions)| failures as f32 / executions as f32)
    }
}

/// Takes the count of `day` from the start of `bytes`, and moves `day` on to the next. Gives `None` at their end.
fn take_day(bytes: &mut &[u8], day: &mut i32) -> Option<DayCount> {
    let count = DayCount { day: *day, executions: take_number(bytes)?, failures: take_number(bytes)? };
    *day = day.saturating_add_unsigned(take_number(bytes)?);
    Some(count)
}

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = bytes.split_at(bytes.iter().position(ends_number)? + 1);
    *bytes = rest;
    Some(number.iter().rev().fold(0, |high, byte| high << BITS_PER_BYTE | u32::from(byte & !CONTINUES)))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn earlier_days_are_leb128_and_must_be_whole() {
        let mut days = EarlierDays::default();
        days.push(DayCount { day: 10, executions: 300, failures: 128 }, 12);
        let bytes = days.as_bytes();
        assert_eq!(bytes, [0xac, 0x02, 0x80, 0x01, 0x02]);
        let mut day = 10;
        let count = take_day(&mut &*bytes, &mut day).unwrap();
        assert_eq!((count.executions, count.failures, day), (300, 128, 12));

        assert!(EarlierDays::from_bytes(bytes.to_vec()).is_some());
        for cut_short in [&bytes[..4], &bytes[..3], &[1, 0], &[1, 0, 1, 0x80]] {
            assert!(EarlierDays::from_bytes(cut_short.to_vec()).is_none(), "{cut_short:?}");
        }
    }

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
