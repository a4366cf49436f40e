"""Fit Shortlist's booster and LightGBM to the same matrices with the same parameters.

Prints both held-out log losses, and fails if ours is more than 2% above LightGBM's.
The matrices are generated, with missing values, weights and both common and rare labels.
"""

import sys
from typing import Any

import lightgbm
import numpy as np
from boosting import LIGHTGBM_DEFAULTS, Booster, generate, log_loss

TOLERANCE = 0.02
TRAIN_ROWS, HELD_OUT_ROWS, FEATURES = 40_000, 60_000, 20
REGULARISED = LIGHTGBM_DEFAULTS | {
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


def log_losses(ours: Booster, seed: int, offset: float, params: dict[str, Any], warm: bool) -> list[float]:
    """Ours, then LightGBM's. `warm` adds row weights and starting scores."""
    x, labels = generate(seed, offset, TRAIN_ROWS + HELD_OUT_ROWS, FEATURES)
    train, held_out = slice(TRAIN_ROWS), slice(TRAIN_ROWS, None)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(x)) if warm else np.ones(len(x))
    start = offset + 0.5 * x[:, 0] if warm else np.zeros(len(x))
    more = {"weights": weights[train]} | ({"starting_scores": start[train]} if warm else {})

    dataset = lightgbm.Dataset(
        x[train], labels[train], weight=weights[train], init_score=more.get("starting_scores")
    )
    peer = lightgbm.train(params | {"objective": "binary", "verbose": -1}, dataset)
    both = [
        ours.fit(params, x[train], labels[train], x[held_out], **more).scores,
        np.asarray(peer.predict(x[held_out], raw_score=True)),
    ]
    return [log_loss(start[held_out] + scores, labels[held_out], weights[held_out]) for scores in both]


def main() -> int:
    cases = [
        ("LightGBM's defaults", -1.0, LIGHTGBM_DEFAULTS, False),
        ("rare labels, small monotone trees", -6.0, REGULARISED, False),
        ("the same, with weights and starting scores", -6.0, REGULARISED, True),
    ]
    print(f"{'case':44} {'ours':>8} {'LightGBM':>8} {'ratio':>6}")
    booster, ratios = Booster("dev"), []
    for seed, (name, offset, params, warm) in enumerate(cases):
        ours, peer = log_losses(booster, seed, offset, params, warm)
        ratios.append(ours / peer)
        print(f"{name:44} {ours:8.5f} {peer:8.5f} {ours / peer:6.4f}")
    return 0 if all(ratio <= 1 + TOLERANCE for ratio in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
