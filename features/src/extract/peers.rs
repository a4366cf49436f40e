//! How each test compares with the live ones, and what its neighbours' failures say about it.
//!
//! Most tests have never failed. Their folders and names are all that sets them apart.
//!
//! The features of neighbours were kept because they lowered the cost across the replayed histories.
//! No tuning of the single constants is on record.

use super::columns::{Column, highest, ranks};
use crate::row::Feature::*;
use crate::state::State;
use crate::text::words::WordIndex;

/// A failure is recent for this many runs.
const RECENT_RUNS: u32 = 10;
/// Past this many failures, more of them add time and no signal.
const MAX_NEIGHBOURS: usize = 20;
/// An edit's weight is multiplied by this with each later run.
const EDIT_DECAY: f32 = 0.97;
/// An edit decays for at most this many runs, which keeps its weight out of the slow subnormal numbers.
const MAX_EDIT_AGE: u32 = 1_000;
/// A test counts this many extra failures alone, so that failing together once proves little.
const PRIOR_FAILURES: f32 = 2.0;
/// The mean over the tests with a word of a name counts this many extra tests that never failed.
const PRIOR_TESTS_OF_NAME: f32 = 2.0;
/// The mean over the tests with a word of a path counts this many extra average tests.
const PRIOR_TESTS_OF_PATH: f32 = 3.0;
/// The product over a path's words is capped, so that it stays finite.
const MAX_PATH_ODDS: f32 = 1e30;
/// The past failure shares weigh as at most this many broken runs.
const MAX_EVIDENCE_RUNS: u32 = 70;
/// An even share for every test weighs as this many broken runs.
const EVEN_SHARE_RUNS: f32 = 5.0;
/// The recent failure share's weight in the expected one.
const RECENT_WEIGHT: f32 = 0.3;
/// The lasting failure share's weight in the expected one.
const LASTING_WEIGHT: f32 = 0.7;
/// This is added to the share of runs that break, so that it is never zero.
const BASE_BROKEN_RATE: f32 = 0.002;

/// The values that tests are compared by, each in the order of ids.
struct TestValues {
    rates: Vec<f32>,
    edits: Vec<f32>,
    lines_written: Vec<f32>,
    edited_lately: Vec<f32>,
    /// NaN where no duration is known.
    seconds: Vec<f32>,
    recent_shares: Vec<f32>,
    lasting_shares: Vec<f32>,
}

impl TestValues {
    /// A history is large, so all values are read in one pass.
    fn read(state: &State) -> Self {
        let column = || Vec::with_capacity(state.tests.len());
        let mut values = Self {
            rates: column(),
            edits: column(),
            lines_written: column(),
            edited_lately: column(),
            seconds: column(),
            recent_shares: column(),
            lasting_shares: column(),
        };
        let edit_weight = |step: u32| EDIT_DECAY.powi((state.runs - step).min(MAX_EDIT_AGE) as i32);
        for test in state.tests.values() {
            let [.., slowest_rate] = test.decayed_rates;
            let [recent, lasting] = test.failure_share.at(state.broken_runs);
            values.rates.push(slowest_rate);
            values.edits.push(test.edits as f32);
            values.lines_written.push(test.lines_written);
            values.edited_lately.push(test.last_edit.map_or(0.0, edit_weight));
            values.seconds.push(test.seconds.unwrap_or(f32::NAN));
            values.recent_shares.push(recent);
            values.lasting_shares.push(lasting);
        }
        values
    }
}

/// The columns that compare tests. `live` and `failing` hold indexes of tests.
pub fn describe(state: &State, live: &[usize], failing: &[usize]) -> Vec<Column> {
    let TestValues { rates, edits, lines_written, edited_lately, seconds, recent_shares, lasting_shares } =
        TestValues::read(state);
    let failed_lately =
        |test: &usize| state.tests[*test].last_failure.is_some_and(|at| state.runs - at.step <= RECENT_RUNS);
    let recent_failures: Vec<usize> = live.iter().copied().filter(failed_lately).collect();
    let names = &state.names;
    let near = |words: &WordIndex, tests: &[usize]| {
        words.similarity_to_tests(&tests[..tests.len().min(MAX_NEIGHBOURS)])
    };
    let folders: Vec<(f32, f32)> = names.folder_sums(&edited_lately, live).collect();
    let failed_with = |tests: &[usize]| {
        let histories = tests.iter().map(|test| &state.tests[*test]);
        highest(
            state.tests.len(),
            histories.map(|test| (&test.failed_with, 1.0 / (test.failures as f32 + PRIOR_FAILURES))),
        )
    };
    let mut columns = vec![
        (RateRank, ranks(&rates, live)),
        (NearFailing, near(&names.path_words, failing)),
        (NearRecentFailure, near(&names.path_words, &recent_failures)),
        (NamedLikeRecentFailure, near(&names.name_words, &recent_failures)),
        (EditRank, ranks(&edits, live)),
        (LinesWrittenRank, ranks(&lines_written, live)),
        (DepthRank, ranks(&names.depths, live)),
        (FolderShare, folders.iter().map(|(_, count)| count / live.len().max(1) as f32).collect()),
        (FolderEdits, folders.iter().map(|(edits, count)| edits / (count + 1.0)).collect()),
        (FailedWithFailing, failed_with(failing)),
        (FailedWithRecentFailure, failed_with(&recent_failures)),
    ];
    let timed: Vec<usize> = live.iter().copied().filter(|test| !seconds[*test].is_nan()).collect();
    if !timed.is_empty() {
        let known = |(rank, seconds): (f32, &f32)| if seconds.is_nan() { f32::NAN } else { rank };
        columns.push((SecondsRank, ranks(&seconds, &timed).into_iter().zip(&seconds).map(known).collect()));
    }
    columns.extend(failure_share_columns(state, live, normalize(recent_shares), normalize(lasting_shares)));
    columns
}

/// Each test's share of the broken runs, and its neighbours' as a multiple of an average test's.
fn failure_share_columns(state: &State, live: &[usize], recent: Vec<f32>, lasting: Vec<f32>) -> [Column; 9] {
    let names = &state.names;
    let tests = state.tests.len() as f32;
    let live_tests = live.len().max(1) as f32;
    let by_folder = |failure_share: &[f32]| {
        names.folder_sums(failure_share, live).map(|(sum, count)| sum / count.max(1.0) * live_tests).collect()
    };
    let by_name = |failure_share: &[f32]| {
        names.name_words.fold_neighbours(failure_share, 0.0, |most, sum, count| {
            most.max(sum * tests / (count + PRIOR_TESTS_OF_NAME))
        })
    };
    // Naive Bayes over the words of its path.
    let by_path = names.path_words.fold_neighbours(&lasting, 1.0, |odds, sum, count| {
        odds * ((sum * tests + PRIOR_TESTS_OF_PATH) / (count + PRIOR_TESTS_OF_PATH))
    });
    // While few runs have broken, every test keeps an even share of the next.
    let evidence = state.broken_runs.min(MAX_EVIDENCE_RUNS) as f32;
    let [_, medium_rate, lasting_rate] = state.broken_rates;
    let broken_rate = medium_rate.midpoint(lasting_rate) + BASE_BROKEN_RATE;
    let expected = |(recent, lasting): (&f32, &f32)| {
        let share = RECENT_WEIGHT * recent + LASTING_WEIGHT * lasting;
        (share * evidence + EVEN_SHARE_RUNS / live_tests) / (evidence + EVEN_SHARE_RUNS) * broken_rate
    };
    [
        (ExpectedBlame, recent.iter().zip(&lasting).map(expected).collect()),
        (FolderRecentBlame, by_folder(&recent)),
        (FolderLastingBlame, by_folder(&lasting)),
        (NameRecentBlame, by_name(&recent)),
        (NameLastingBlame, by_name(&lasting)),
        (PathBlame, by_path.iter().map(|odds| odds.min(MAX_PATH_ODDS)).collect()),
        (BlameRank, ranks(&lasting, live)),
        (RecentBlame, recent),
        (LastingBlame, lasting),
    ]
}

/// Divides by the total plus one, so that the result is small while few runs have broken.
fn normalize(mut values: Vec<f32>) -> Vec<f32> {
    let total = values.iter().sum::<f32>() + 1.0;
    for value in &mut values {
        *value /= total;
    }
    values
}
