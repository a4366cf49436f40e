//! The stored types of what training has learned for a suite.

use std::io;

use serde::{Deserialize, Serialize};
use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;
use shortlist_core::ComputedSignals;

use super::calibration::StoredFailuresOnly;
use super::trees::StoredEnsemble;
use crate::change_risk::ChangeRisk;
use crate::ranking::ranker::Ranker;
use crate::ranking::strategy::Strategy;

/// How a file holds a suite's rankers.
#[derive(Serialize, Deserialize)]
pub struct StoredRankers(Vec<StoredRanker>);

#[derive(Serialize, Deserialize)]
struct StoredRanker {
    strategy: StoredStrategy,
    ensemble: Option<StoredEnsemble>,
    /// Only format 4 fills this in. Later formats have a section for the calibrations.
    calibration: StoredFailuresOnly,
}

impl Stores<Vec<Ranker>> for StoredRankers {
    fn store(rankers: &Vec<Ranker>) -> io::Result<Self> {
        let mut stored = Vec::new();
        for ranker in rankers {
            stored.push(StoredRanker {
                strategy: StoredStrategy::new(ranker.strategy),
                ensemble: Stores::store(&ranker.ensemble)?,
                calibration: StoredFailuresOnly::default(),
            });
        }
        Ok(Self(stored))
    }

    fn restore(self) -> io::Result<Vec<Ranker>> {
        let mut rankers = Vec::new();
        for stored in self.0 {
            let Some(strategy) = stored.strategy.live() else { continue };
            let ensemble = stored.ensemble.restore()?;
            rankers.push(Ranker { strategy, ensemble, calibration: stored.calibration.into_calibration()? });
        }
        Ok(rankers)
    }
}

/// A file holds the place of a variant in this list, so none may be moved or removed.
#[derive(Serialize, Deserialize)]
enum StoredStrategy {
    Model,
    FirstDay,
    Paper,
    Tree,
    Recent,
    RecentPerSecond,
    Window,
    Path,
    Distance,
    Random,
    All,
    Affected,
    AffectedRecent,
}

impl StoredStrategy {
    fn new(strategy: Strategy) -> Self {
        match strategy {
            Strategy::Model => Self::Model,
            Strategy::FirstDay => Self::FirstDay,
            Strategy::Paper => Self::Paper,
            Strategy::Tree => Self::Tree,
            Strategy::Recent => Self::Recent,
            Strategy::RecentPerSecond => Self::RecentPerSecond,
            Strategy::Window => Self::Window,
            Strategy::Path => Self::Path,
            Strategy::Distance => Self::Distance,
            Strategy::Random => Self::Random,
            Strategy::All => Self::All,
        }
    }

    /// Format 4 has rankers for the two `affected` rules. Those learn nothing, so nothing is lost without them.
    fn live(self) -> Option<Strategy> {
        Some(match self {
            Self::Model => Strategy::Model,
            Self::FirstDay => Strategy::FirstDay,
            Self::Paper => Strategy::Paper,
            Self::Tree => Strategy::Tree,
            Self::Recent => Strategy::Recent,
            Self::RecentPerSecond => Strategy::RecentPerSecond,
            Self::Window => Strategy::Window,
            Self::Path => Strategy::Path,
            Self::Distance => Strategy::Distance,
            Self::Random => Strategy::Random,
            Self::All => Strategy::All,
            Self::Affected | Self::AffectedRecent => return None,
        })
    }
}

stored_struct! {
    pub struct StoredSignals for ComputedSignals {
        dependencies: bool,
        coverage: bool,
    }
}

stored_struct! {
    pub struct StoredChangeRisk for ChangeRisk {
        ensemble: StoredEnsemble,
        slope: f64,
        shift: f64,
    }
}

#[cfg(test)]
mod tests {
    use crate::model::Model;

    /// A released trainer wrote this, from four runs with dependency distances and without a prior.
    /// With distances it stored rankers for `affected` and `affected-recent`, beside the one for `distance`.
    const WITH_AFFECTED_RANKERS: &[u8] = include_bytes!("../../../tests/stored/model-4.affected.bin");

    #[test]
    fn format_4_opens_without_its_rankers_for_the_affected_rules() {
        let model = Model::from_bytes(WITH_AFFECTED_RANKERS).unwrap();
        let rankers = &model.suites["default"].rankers;
        let names: Vec<&str> = rankers.iter().map(|ranker| ranker.strategy.name()).collect();
        assert_eq!(
            names,
            [
                "model",
                "paper",
                "tree",
                "recent",
                "recent-per-second",
                "window",
                "path",
                "distance",
                "random",
                "all"
            ]
        );
    }
}
