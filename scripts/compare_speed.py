"""Time Shortlist's booster beside LightGBM and XGBoost, on the same matrices and threads, and print Markdown.

They take turns, and each time is the median of its rounds. Scoring is of each peer's own trees, and fails
if Shortlist's scores of them differ. Needs lightgbm, xgboost-cpu and polars.
"""

import argparse
import json
import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import lightgbm
import numpy as np
import polars as pl
import xgboost
from boosting import LIGHTGBM_DEFAULTS, Array, Booster, generate, log_loss

Json = dict[str, Any]
# A leaf's output, or a split's feature, threshold, side for missing values and children.
Node = float | tuple[int, float, bool, Json, Json]

THREADS = len(os.sched_getaffinity(0))
SCORED_ROWS = 100_000
# XGBoost has no least number of rows for a leaf, so all three get its least hessian.
PARAMS = LIGHTGBM_DEFAULTS | {"num_iterations": 200, "min_sum_hessian_in_leaf": 1.0, "lambda_l2": 10.0}
IN_XGBOOST = {
    "objective": "binary:logistic",
    "tree_method": "hist",
    "grow_policy": "lossguide",
    "max_depth": 0,
    "max_leaves": PARAMS["num_leaves"],
    "eta": PARAMS["learning_rate"],
    "min_child_weight": PARAMS["min_sum_hessian_in_leaf"],
    "lambda": PARAMS["lambda_l2"],
    "max_bin": PARAMS["max_bin"],
    "nthread": THREADS,
}


@dataclass
class Peer:
    score: Callable[[Array], Array]
    read_trees: Callable[[], Json]


def as_ensemble(roots: list[Json], read: Callable[[Json], Node]) -> Json:
    """In the form in which Shortlist stores trees."""

    def add(tree: Json, node: Node) -> Json:
        if not isinstance(node, tuple):
            tree["leaves"].append(node)
            return tree
        feature, threshold, missing_left, left, right = node
        split = {"feature": feature, "threshold": threshold, "missing_left": missing_left}
        split["first"] = len(tree["leaves"])
        tree["splits"].append(split)
        split["middle"] = len(add(tree, read(left))["leaves"])
        return add(tree, read(right))

    return {"base": 0, "trees": [add({"splits": [], "leaves": []}, read(root)) for root in roots]}


def float_below(value: np.float32) -> float:
    return float(np.nextafter(value, np.float32("-inf")))


def fit_lightgbm(train: Array, labels: Array, **more: str) -> Peer:
    params = PARAMS | more | {"objective": "binary", "verbose": -1, "num_threads": THREADS}
    model = lightgbm.train(params, lightgbm.Dataset(train, labels, params=params))

    def read(node: Json) -> Node:
        if "leaf_value" in node:
            return float(node["leaf_value"])
        exact = min(node["threshold"], float(np.finfo(np.float32).max))
        near = np.float32(exact)
        # Where training saw none, it takes a missing value for zero.
        missing_left = node["default_left"] if node["missing_type"] == "NaN" else exact >= 0
        threshold = float(near) if float(near) <= exact else float_below(near)
        return node["split_feature"], threshold, missing_left, node["left_child"], node["right_child"]

    return Peer(
        lambda rows: np.asarray(model.predict(rows, raw_score=True, num_threads=THREADS)),
        lambda: as_ensemble([tree["tree_structure"] for tree in model.dump_model()["tree_info"]], read),
    )


def fit_xgboost(train: Array, labels: Array) -> Peer:
    matrix = xgboost.QuantileDMatrix(train, labels, max_bin=PARAMS["max_bin"], nthread=THREADS)
    rate = float(labels.mean())
    model = xgboost.train(IN_XGBOOST | {"base_score": rate}, matrix, PARAMS["num_iterations"])

    def read(node: Json) -> Node:
        if "leaf" in node:
            return float(node["leaf"])
        left, right = sorted(node["children"], key=lambda child: child["nodeid"] != node["yes"])
        threshold = float_below(np.float32(node["split_condition"]))
        return int(node["split"][1:]), threshold, node["missing"] == node["yes"], left, right

    return Peer(
        lambda rows: np.asarray(model.inplace_predict(rows, predict_type="margin")),
        lambda: (
            as_ensemble([json.loads(tree) for tree in model.get_dump(dump_format="json")], read)
            | {"base": np.log(rate / (1 - rate))}
        ),
    )


def exported(folder: Path) -> tuple[Array, Array]:
    """The tests that no rule decides for, shuffled."""
    scores = pl.read_parquet(folder / "scores/*.parquet")
    features = pl.read_parquet(folder / "features/*.parquet").select(pl.col(pl.Float32, pl.Float64))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(scores["risk"].is_not_null()))
    return np.ascontiguousarray(features.to_numpy()[rows], np.float32), scores["new_failure"].to_numpy()[rows]


def compare(ours: Booster, name: str, x: Array, labels: Array, rounds: int) -> None:
    held = min(SCORED_ROWS, len(x) // 3)
    train, held_out, scored_rows = (
        (x[:-held], labels[:-held]),
        x[-held:],
        np.resize(x, (SCORED_ROWS, x.shape[1])),
    )
    peers: dict[str, Callable[[Array, Array], Peer]] = {
        "LightGBM": fit_lightgbm,
        "XGBoost": fit_xgboost,
        "LightGBM, sampling": partial(fit_lightgbm, data_sample_strategy="goss"),
    }
    fitting, scoring, own_scoring = (defaultdict[str, list[float]](list) for _ in range(3))
    losses = {}
    for _ in range(rounds):
        for maker, more in (("Shortlist", {}), ("Shortlist, every row", {"sampled_rows": len(x)})):
            own = ours.fit(PARAMS | more, *train, held_out)
            fitting[maker].append(own.fitting_seconds)
            losses[maker] = log_loss(own.scores, labels[-held:])
        for maker, fit in peers.items():
            started = time.perf_counter()
            peer = fit(*train)
            fitted = time.perf_counter()
            scores = peer.score(scored_rows)
            scoring[maker].append(time.perf_counter() - fitted)
            same = ours.score(peer.read_trees(), scored_rows)
            np.testing.assert_allclose(same.scores, scores, atol=1e-4)
            fitting[maker].append(fitted - started)
            own_scoring[maker].append(same.scoring_seconds)
            losses[maker] = log_loss(peer.score(held_out), labels[-held:])

    print(f"\n{name}, {len(train[0]):,} by {x.shape[1]}, with {labels[-held:].sum():,} failures held out\n")
    print(
        "| Booster | Training, s | Over ours | Log loss, over ours | Scoring, ms | Over ours of its trees |"
    )
    print("|---|---|---|---|---|---|")
    for maker, times in fitting.items():
        cells = [maker, f"{median(times):.2f}", f"{median(times) / median(fitting['Shortlist']):.2f}"]
        cells.append(f"{losses[maker] / losses['Shortlist']:.3f}")
        if maker in peers:
            seconds = median(scoring[maker])
            cells += [f"{seconds * 1e3:.0f}", f"{seconds / median(own_scoring[maker]):.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path, nargs="*", help="folders that `shortlist-trainer export` wrote")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ours = Booster("release")
    print(f"LightGBM {lightgbm.__version__} and XGBoost {xgboost.__version__} on {THREADS} threads")
    compare(ours, "Generated", *generate(0, -3.0, 1_000_000 + SCORED_ROWS, 40), options.rounds)
    for folder in options.exports:
        compare(ours, folder.name, *exported(folder), options.rounds)


if __name__ == "__main__":
    main()
