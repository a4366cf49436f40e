//! How each test compares with the live ones, and what its neighbours' failures say about it.
//!
//! Most tests have never failed. Their folders and names are all that sets them apart.

use super::columns::{Column, highest, ranks};
use crate::row::Feature::*;
use crate::state::State;
use crate::state::history::TestHistory;
use crate::text::words::WordIndex;

/// A failure is recent for this many runs.
const RECENT_RUNS: u32 = 10;
/// Past this many failures, more of them add time and no signal.
const MAX_NEIGHBOURS: usize = 20;

pub fn describe(state: &State, live: &[usize], failing: &[usize]) -> Vec<Column> {
    // A history is large, so all are read in one pass.
    let traits: Vec<[f32; 7]> = state.tests.values().map(|test| traits_of(test, state)).collect();
    let [rates, edits, lines_written, edited_lately, seconds, recent_blame, lasting_blame] =
        std::array::from_fn(|place| Vec::from_iter(traits.iter().map(|traits| traits[place])));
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
            histories.map(|test| (&test.failed_with, 1.0 / (test.failures as f32 + 2.0))),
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
    columns.extend(spread_blame(state, live, shares(recent_blame), shares(lasting_blame)));
    columns
}

fn traits_of(test: &TestHistory, state: &State) -> [f32; 7] {
    let edited_lately =
        test.last_edit.map_or(0.0, |step| 0.97_f32.powi((state.runs - step).min(1_000) as i32));
    let ([recent, lasting], seconds) =
        (test.failure_share.at(state.broken_runs), test.seconds.unwrap_or(f32::NAN));
    [test.decayed_rates[3], test.edits as f32, test.lines_written, edited_lately, seconds, recent, lasting]
}

/// The neighbours' blame is given as a multiple of an average test's.
fn spread_blame(state: &State, live: &[usize], recent: Vec<f32>, lasting: Vec<f32>) -> [Column; 9] {
    let (names, tests, live_tests) = (&state.names, state.tests.len() as f32, live.len().max(1) as f32);
    let by_folder = |failure_share: &[f32]| {
        names.folder_sums(failure_share, live).map(|(sum, count)| sum / count.max(1.0) * live_tests).collect()
    };
    let by_name = |failure_share: &[f32]| {
        names
            .name_words
            .fold_neighbours(failure_share, 0.0, |most, sum, count| most.max(sum * tests / (count + 2.0)))
    };
    // Naive Bayes over the words of its path.
    let by_path = names
        .path_words
        .fold_neighbours(&lasting, 1.0, |odds, sum, count| odds * ((sum * tests + 3.0) / (count + 3.0)));
    // While few runs have broken, every test keeps an even share of the next.
    let evidence = state.broken_runs.min(70) as f32;
    let broken_rate = state.broken_rates[1].midpoint(state.broken_rates[2]) + 0.002;
    let expected = |(recent, lasting): (&f32, &f32)| {
        ((0.3 * recent + 0.7 * lasting) * evidence + 5.0 / live_tests) / (evidence + 5.0) * broken_rate
    };
    [
        (ExpectedBlame, recent.iter().zip(&lasting).map(expected).collect()),
        (FolderRecentBlame, by_folder(&recent)),
        (FolderLastingBlame, by_folder(&lasting)),
        (NameRecentBlame, by_name(&recent)),
        (NameLastingBlame, by_name(&lasting)),
        (PathBlame, by_path.iter().map(|odds| odds.min(1e30)).collect()),
        (BlameRank, ranks(&lasting, live)),
        (RecentBlame, recent),
        (LastingBlame, lasting),
    ]
}

fn shares(mut values: Vec<f32>) -> Vec<f32> {
    let total = values.iter().sum::<f32>() + 1.0;
    values.iter_mut().for_each(|value| *value /= total);
    values
}
