use ndarray::Array2;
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
        let mut rows = Array2::zeros((candidates.len(), FEATURE_COUNT));
        let mut standings = Vec::new();
        let mut expected_seconds = Vec::new();
        let seconds = state.expected_seconds();
        let view = std::cell::LazyCell::new(|| View::new(state, occasion));
        for (candidate, mut cells) in candidates.iter().zip(rows.rows_mut()) {
            let standing = view.standing(*candidate);
            let row = if let Standing::Open(id) = standing { view.row(id, *candidate) } else { Row::UNKNOWN };
            cells.assign(&ndarray::aview1(&row.0));
            standings.push(standing);
            expected_seconds.push(seconds.as_ref().map(|seconds| seconds(state.id(candidate.name))));
        }
        Self {
            step: state.runs(),
            standings,
            rows,
            expected_seconds,
            nearness: nearness(occasion, candidates),
        }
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
