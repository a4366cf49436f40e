//! Takes in trees that XGBoost has fitted to an exported table, from the JSON of its `save_model`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use shortlist_booster::{Tree, TreeEnsemble};
use shortlist_features::Feature;

/// The model's attribute that holds the Unix time of the newest run that it saw.
const SEEN_UNTIL: &str = "shortlist_seen_until";
const MAX_LEAVES: usize = 4_096;
const MAX_DEPTH: usize = 256;

/// Trees that were fitted elsewhere.
#[derive(Clone, Debug)]
pub struct ImportedTrees {
    pub ensemble: TreeEnsemble,
    /// Only later runs can calibrate them.
    pub seen_until: Timestamp,
    pub suite: Option<String>,
}

#[derive(Deserialize)]
struct File {
    learner: Learner,
}

#[derive(Deserialize)]
struct Learner {
    attributes: BTreeMap<String, String>,
    feature_names: Vec<String>,
    gradient_booster: Booster,
    learner_model_param: Parameters,
    objective: Objective,
}

#[derive(Deserialize)]
struct Booster {
    name: String,
    model: Option<Trees>,
}

#[derive(Deserialize)]
struct Trees {
    #[serde(default)]
    trees: Vec<Nodes>,
    /// The first tree of each round.
    #[serde(default)]
    iteration_indptr: Vec<usize>,
}

#[derive(Deserialize)]
struct Parameters {
    base_score: String,
}

#[derive(Deserialize)]
struct Objective {
    name: String,
}

/// One entry for each node. A leaf has no children, and its output in place of a condition.
#[derive(Deserialize)]
struct Nodes {
    left_children: Vec<i32>,
    right_children: Vec<i32>,
    split_indices: Vec<usize>,
    split_conditions: Vec<f32>,
    default_left: Vec<u8>,
    split_type: Vec<u8>,
}

impl ImportedTrees {
    /// The table's times are whole seconds.
    pub fn may_have_seen(&self, time: Timestamp) -> bool {
        time.as_second() <= self.seen_until.as_second()
    }

    pub fn from_xgboost(json: &str) -> Result<Self, String> {
        let File { learner } = serde_json::from_str(json)
            .map_err(|cause| format!("is not a model that XGBoost saved as JSON: {cause}"))?;
        let Learner { attributes, feature_names, gradient_booster, learner_model_param, objective } = learner;
        let kind = (objective.name.as_str(), gradient_booster.name.as_str());
        let (Some(Trees { mut trees, iteration_indptr }), ("binary:logistic", "gbtree")) =
            (gradient_booster.model, kind)
        else {
            return Err(format!(
                "is a `{}` {} model, and must be a `binary:logistic` gbtree",
                kind.0, kind.1
            ));
        };
        let stated = attributes.get(SEEN_UNTIL).ok_or(format!(
            "does not say which runs it saw; set its attribute `{SEEN_UNTIL}` to the Unix time of the newest"
        ))?;
        let seen_until = stated.parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
        let seen_until =
            seen_until.ok_or(format!("its `{SEEN_UNTIL}` is `{stated}`, and must be whole Unix seconds"))?;
        let known = |name: &String| {
            let feature = Feature::ALL.iter().find(|feature| feature.name() == name);
            feature.copied().ok_or(format!("has the feature `{name}`, which `export` does not write"))
        };
        let features: Vec<Feature> = feature_names.iter().map(known).collect::<Result<_, _>>()?;
        if features.is_empty() {
            return Err("has no feature names; give it those of the exported columns".to_owned());
        }
        let rate = learner_model_param.base_score.trim_matches(['[', ']']).parse::<f64>().ok();
        let rate =
            rate.filter(|rate| *rate > 0.0 && *rate < 1.0).ok_or("its base_score is not one probability")?;
        // After early stopping, XGBoost's estimators score without the rounds that followed the best.
        let best_round = attributes.get("best_iteration").and_then(|round| round.parse::<u32>().ok());
        let end = best_round.and_then(|round| iteration_indptr.get(round as usize + 1));
        trees.truncate(end.copied().unwrap_or(usize::MAX));
        let copy = |(number, nodes): (usize, &Nodes)| {
            let mut tree = Tree::default();
            nodes.copy(0, 0, &features, &mut tree).map(|()| tree).ok_or(format!(
                "tree {number} is damaged, splits by category, or has over {MAX_LEAVES} leaves or {MAX_DEPTH} levels"
            ))
        };
        let trees = trees.iter().enumerate().map(copy).collect::<Result<Vec<_>, _>>()?;
        if trees.is_empty() {
            return Err("has no trees".to_owned());
        }
        Ok(Self {
            ensemble: TreeEnsemble { base: (rate / (1.0 - rate)).ln() as f32, trees },
            seen_until,
            suite: attributes.get("shortlist_suite").cloned(),
        })
    }
}

impl Nodes {
    fn copy(&self, node: i32, depth: usize, features: &[Feature], tree: &mut Tree) -> Option<()> {
        let node =
            usize::try_from(node).ok().filter(|_| depth <= MAX_DEPTH && tree.leaves.len() < MAX_LEAVES)?;
        let value = *self.split_conditions.get(node).filter(|value| value.is_finite())?;
        let left = *self.left_children.get(node)?;
        if left == -1 {
            tree.leaves.push(value);
            return Some(());
        }
        self.split_type.get(node).filter(|kind| **kind == 0)?;
        let feature = *features.get(*self.split_indices.get(node)?)?;
        // XGBoost sends a value that equals the condition right, and we send it left.
        let split = tree.open_split(feature as usize, value.next_down(), *self.default_left.get(node)? != 0);
        self.copy(left, depth + 1, features, tree)?;
        tree.turn_right(split);
        self.copy(*self.right_children.get(node)?, depth + 1, features, tree)
    }
}
