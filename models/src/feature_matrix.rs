//! The feature rows of some tests for one change.

use ndarray::Array2;
use rayon::prelude::*;
use shortlist_core::Reach;
use shortlist_features::{Candidate, ChangeContext, FEATURE_COUNT, FeatureExtractor, Row, State, TestStatus};

use crate::error::Result;

/// What the past says about some tests for one change. Every field has one entry for each test.
pub struct FeatureMatrix {
    /// The number of runs before this one.
    pub step: u32,
    /// Whether each test must run, or can be scored.
    pub statuses: Vec<TestStatus>,
    /// Each test's features. All are unknown for a test that is new, failing or edited.
    pub rows: Array2<f32>,
    /// How long each test usually takes.
    pub expected_seconds: Vec<Option<f32>>,
    /// How near each test is to the change, from 0 where it cannot be reached to 1. Without a graph, any may be reached.
    pub nearness: Vec<f32>,
}

impl FeatureMatrix {
    /// Computes the candidates' features from the state as it was before the change.
    pub fn new(
        state: &State,
        change_context: ChangeContext<'_>,
        candidates: &[Candidate<'_>],
    ) -> Result<Self> {
        let mut matrix = Self {
            step: state.runs(),
            statuses: vec![TestStatus::New; candidates.len()],
            rows: Array2::zeros((candidates.len(), FEATURE_COUNT)),
            expected_seconds: vec![None; candidates.len()],
            nearness: nearness(change_context, candidates),
        };
        if !candidates.is_empty() {
            matrix.fill(state, &FeatureExtractor::new(state, change_context)?, candidates);
        }
        Ok(matrix)
    }

    fn fill(&mut self, state: &State, view: &FeatureExtractor<'_>, candidates: &[Candidate<'_>]) {
        const MIN_TESTS_PER_THREAD: usize = 2_000;
        let seconds = state.expected_seconds();
        let (rows, _) = self.rows.as_slice_mut().unwrap_or_default().as_chunks_mut();
        let tests = (candidates, rows, &mut self.statuses, &mut self.expected_seconds).into_par_iter();
        tests.with_min_len(MIN_TESTS_PER_THREAD).for_each_init(
            || state.finder(),
            |find, (candidate, row, status, expected)| {
                let id = find(candidate.name);
                *status = view.status(id, *candidate);
                *row = if let Some(id) = status.scored_id() {
                    view.row(id, *candidate).0
                } else {
                    Row::UNKNOWN.0
                };
                *expected = seconds.as_ref().map(|seconds| seconds(id));
            },
        );
    }
}

pub(crate) fn nearness(change_context: ChangeContext<'_>, candidates: &[Candidate<'_>]) -> Vec<f32> {
    /// Tests that are this many hops away or more, or at an unknown distance, are equally far.
    const FAR: u32 = 8;
    let has_any_graph = (change_context.has_user_distances || !change_context.signals.is_empty())
        && change_context.change.is_scorable();
    let nearness = |test: &Candidate<'_>| match test.reach {
        reach if has_any_graph && !Reach::may_reach(reach, test.distance) => 0.0,
        Some(Reach::Covers) => 1.0,
        // Even at no distance, a test stays behind those whose coverage holds the change.
        _ => 1.0 / (2.0 + test.distance.unwrap_or(FAR).min(FAR) as f32),
    };
    candidates.iter().map(nearness).collect()
}
