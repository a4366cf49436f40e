use ndarray::Array2;
use rayon::prelude::*;
use shortlist_datasets::Link;
use shortlist_features::{Candidate, FEATURE_COUNT, Occasion, Row, Standing, State, View};

/// What the past says about some tests for one change. Every field has one entry for each test.
pub struct Assessment {
    /// The number of runs before this one.
    pub step: u32,
    pub standings: Vec<Standing>,
    /// Unknown throughout for a test that runs by rule.
    pub rows: Array2<f32>,
    pub expected_seconds: Vec<Option<f32>>,
    /// From 0 for a test that the change cannot reach, to 1. Without a graph, any may be reached.
    pub nearness: Vec<f32>,
}

impl Assessment {
    pub fn new(state: &State, occasion: Occasion<'_>, candidates: &[Candidate<'_>]) -> Self {
        let mut assessment = Self {
            step: state.runs(),
            standings: vec![Standing::New; candidates.len()],
            rows: Array2::zeros((candidates.len(), FEATURE_COUNT)),
            expected_seconds: vec![None; candidates.len()],
            nearness: nearness(occasion, candidates),
        };
        if !candidates.is_empty() {
            assessment.fill(state, &View::new(state, occasion), candidates);
        }
        assessment
    }

    fn fill(&mut self, state: &State, view: &View<'_>, candidates: &[Candidate<'_>]) {
        const MIN_TESTS_PER_THREAD: usize = 2_000;
        let seconds = state.expected_seconds();
        let (rows, _) = self.rows.as_slice_mut().unwrap_or_default().as_chunks_mut();
        let tests = (candidates, rows, &mut self.standings, &mut self.expected_seconds).into_par_iter();
        tests.with_min_len(MIN_TESTS_PER_THREAD).for_each_init(
            || state.finder(),
            |find, (candidate, row, standing, expected)| {
                let id = find(candidate.name);
                *standing = view.standing(id, *candidate);
                *row = if let Standing::Open(id) = *standing {
                    view.row(id, *candidate).0
                } else {
                    Row::UNKNOWN.0
                };
                *expected = seconds.as_ref().map(|seconds| seconds(id));
            },
        );
    }
}

pub(crate) fn nearness(occasion: Occasion<'_>, candidates: &[Candidate<'_>]) -> Vec<f32> {
    let has_graph = (occasion.has_graph || !occasion.own_graphs.is_empty()) && occasion.change.is_scorable();
    let nearness = |test: &Candidate<'_>| match test.link {
        link if has_graph && !Link::may_reach(link, test.distance) => 0.0,
        Some(Link::Covers) => 1.0,
        _ => 1.0 / (2.0 + test.distance.unwrap_or(8).min(8) as f32),
    };
    candidates.iter().map(nearness).collect()
}
