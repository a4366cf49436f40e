//! Tries a git command again when it fails.

use std::time::{Duration, Instant};

use anyhow::Result;
use backon::BlockingRetryable;

/// The pause before each further attempt.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(900)];

/// Repeats `attempt` until it succeeds, and otherwise returns its last error.
///
/// It pauses only if as much time again is then left before the deadline.
pub(super) fn retry_until<T>(deadline: Instant, attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let pauses = PAUSES.into_iter().take_while(move |pause| Instant::now() + 2 * *pause < deadline);
    attempt.retry(pauses).call()
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn last_error(time_left: Duration) -> String {
        let mut attempts = 0;
        let result: Result<()> = retry_until(Instant::now() + time_left, || {
            attempts += 1;
            bail!("attempt {attempts}")
        });
        result.unwrap_err().to_string()
    }

    #[test]
    fn a_failure_is_tried_four_times_if_the_deadline_allows() {
        assert_eq!(last_error(Duration::from_hours(1)), "attempt 4");
        assert_eq!(last_error(Duration::from_millis(150)), "attempt 1");
    }
}
