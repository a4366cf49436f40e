"""Fit Shortlist's booster and LightGBM to the same matrices with the same parameters.

Prints both held-out log losses, and fails if ours is more than 2% above LightGBM's.
The matrices are generated, with missing values, weights and both common and rare labels.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TOLERANCE = 0.02
TRAIN_ROWS, HELD_OUT_ROWS, FEATURES = 40_000, 60_000, 20
PLAIN: dict[str, Any] = {
    "num_iterations": 100,
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 1e-3,
    "lambda_l2": 0.0,
    "max_delta_step": 0.0,
    "feature_fraction": 1.0,
    "max_bin": 255,
    "monotone_constraints": [0] * FEATURES,
}
REGULARISED = PLAIN | {
    "num_iterations": 200,
    "learning_rate": 0.05,
    "num_leaves": 8,
    "min_data_in_leaf": 40,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 5.0,
    "max_delta_step": 2.0,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "monotone_constraints": [1, -1] + [0] * (FEATURES - 2),
}


def generate(seed: int, offset: float) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    rows = TRAIN_ROWS + HELD_OUT_ROWS
    x = random.normal(size=(rows, FEATURES)).astype(np.float32)
    x[:, 5] = random.exponential(size=rows) * (random.random(rows) < 0.1)
    x[:, 6] = random.integers(0, 4, rows)
    missing = random.random(rows) < 0.2
    odds = offset + x[:, 0] - np.tanh(2 * x[:, 1]) + x[:, 2] * x[:, 3] + np.sin(2 * x[:, 4])
    odds += x[:, 5] + (x[:, 6] == 2) + np.where(missing, 1.0, 0.5 * x[:, 7])
    x[missing, 7] = np.nan
    return x, random.random(rows) < 1 / (1 + np.exp(-odds))


def our_scores(problem: dict[str, Any]) -> Array:
    command = ["cargo", "run", "--quiet", "--package", "shortlist-trainer", "--example", "boost"]
    text = json.dumps(problem).replace("NaN", "null")
    root = Path(__file__).parent.parent
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True, cwd=root)
    return np.array(json.loads(done.stdout))


def log_losses(seed: int, offset: float, params: dict[str, Any], warm: bool) -> tuple[float, float]:
    """Ours, then LightGBM's. `warm` adds row weights and starting scores."""
    x, labels = generate(seed, offset)
    train, held_out = slice(TRAIN_ROWS), slice(TRAIN_ROWS, None)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(x)) if warm else np.ones(len(x))
    start = offset + 0.5 * x[:, 0] if warm else np.zeros(len(x))
    starting_scores = start[train].tolist() if warm else None

    dataset = lightgbm.Dataset(x[train], labels[train], weight=weights[train], init_score=starting_scores)
    peer = lightgbm.train(params | {"objective": "binary", "verbose": -1}, dataset)
    problem = {
        "train": x[train].tolist(),
        "held_out": x[held_out].tolist(),
        "labels": labels[train].tolist(),
        "weights": weights[train].tolist(),
        "starting_scores": starting_scores,
    }

    def loss(scores: Array) -> float:
        margins = np.where(labels[held_out], 1, -1) * (start[held_out] + scores)
        return float(np.average(np.logaddexp(0, -margins), weights=weights[held_out]))

    return loss(our_scores(params | problem)), loss(np.asarray(peer.predict(x[held_out], raw_score=True)))


def main() -> int:
    cases = [
        ("LightGBM's defaults", -1.0, PLAIN, False),
        ("rare labels, small monotone trees", -6.0, REGULARISED, False),
        ("the same, with weights and starting scores", -6.0, REGULARISED, True),
    ]
    print(f"{'case':44} {'ours':>8} {'LightGBM':>8} {'ratio':>6}")
    ratios = []
    for seed, (name, offset, params, warm) in enumerate(cases):
        ours, peer = log_losses(seed, offset, params, warm)
        ratios.append(ours / peer)
        print(f"{name:44} {ours:8.5f} {peer:8.5f} {ours / peer:6.4f}")
    return 0 if all(ratio <= 1 + TOLERANCE for ratio in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
