"""What the comparisons of boosters share: generated matrices, the loss, and the way to Shortlist's booster."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from processes import ROOT, build

Array = NDArray[Any]

LIGHTGBM_DEFAULTS: dict[str, Any] = {
    "num_iterations": 100,
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 1e-3,
    "lambda_l2": 0.0,
    "max_delta_step": 0.0,
    "feature_fraction": 1.0,
    "max_bin": 255,
}


@dataclass
class Outcome:
    fitting_seconds: float
    scoring_seconds: float
    scores: Array


def generate(seed: int, offset: float, rows: int, features: int) -> tuple[Array, Array]:
    """Eight features decide the label: one is mostly zero, one has four values and one is often missing."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features)).astype(np.float32)
    x[:, 5] = random.exponential(size=rows) * (random.random(rows) < 0.1)
    x[:, 6] = random.integers(0, 4, rows)
    missing = random.random(rows) < 0.2
    odds = offset + x[:, 0] - np.tanh(2 * x[:, 1]) + x[:, 2] * x[:, 3] + np.sin(2 * x[:, 4])
    odds += x[:, 5] + (x[:, 6] == 2) + np.where(missing, 1.0, 0.5 * x[:, 7])
    x[missing, 7] = np.nan
    return x, random.random(rows) < 1 / (1 + np.exp(-odds))


def log_loss(scores: Array, labels: Array, weights: Array | None = None) -> float:
    return float(np.average(np.logaddexp(0, np.where(labels, -scores, scores)), weights=weights))


class Booster:
    def __init__(self, profile: str) -> None:
        if profile == "release":
            build()
        else:
            subprocess.run(
                ["cargo", "build", "--quiet", "--locked", "--example", "boost"], check=True, cwd=ROOT
            )
        self.program = ROOT / "target" / ("debug" if profile == "dev" else profile) / "examples/boost"

    def fit(
        self, params: dict[str, Any], train: Array, labels: Array, held_out: Array, **more: Array
    ) -> Outcome:
        """`more` may have `weights` and `starting_scores`."""
        absent = {"weights": np.empty(0), "starting_scores": np.empty(0)}
        return self.run(
            {"fit": params}, absent | more | {"train": train, "labels": labels, "held_out": held_out}
        )

    def score(self, ensemble: dict[str, Any], held_out: Array) -> Outcome:
        return self.run({"score": ensemble}, {"held_out": held_out})

    def run(self, task: dict[str, Any], arrays: dict[str, Array]) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            for name, array in arrays.items():
                array.astype("<f4").tofile(Path(folder, name))
            text = json.dumps([task, arrays["held_out"].shape[1]])
            printed = subprocess.check_output([self.program], input=text, text=True, cwd=folder)
        fitting, scoring, scores = json.loads(printed)
        return Outcome(fitting, scoring, np.array(scores))
