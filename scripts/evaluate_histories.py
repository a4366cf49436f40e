"""Replay each history with a prior trained on the others, and print the figures as Markdown.

A history whose name ends in `-mutants` is simulated: it is in no prior and in no mean.
Fails if the independent scorer disagrees with a figure that `evaluate` printed.
"""

import argparse
import json
import math
import os
import runpy
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl
from processes import RELEASE, ROOT, build

BASELINES = "first-day,paper,tree,recent,recent-per-second,window,path,distance,random,all"
Figures = dict[str, Any]


@dataclass
class Replays:
    history: Path
    strategies: dict[str, Figures]
    closed_loop: Figures
    no_prior: Figures


def is_real(history: Path) -> bool:
    return not history.name.endswith("-mutants")


def trainer(*arguments: str | Path) -> str:
    # One thread each, since the histories run side by side.
    environment = os.environ | {"RAYON_NUM_THREADS": "1"}
    command = [RELEASE / "shortlist-trainer", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=environment).stdout


def replay(history: Path, histories: list[Path], out: Path) -> Replays:
    prior = out / f"{history.name}.prior"
    trainer(
        "pretrain", *(other for other in histories if other != history and is_real(other)), "--out", prior
    )

    def evaluate(*options: str | Path) -> dict[str, Figures]:
        printed = trainer("evaluate", "--history", history, "--recall", "0.95", "--format", "json", *options)
        strategies: dict[str, Figures] = json.loads(printed)["strategies"]
        return strategies

    model = evaluate("--prior", prior, "--decisions", out / f"{history.name}.parquet")
    return Replays(
        history,
        strategies=evaluate("--prior", prior, "--strategy", BASELINES) | model,
        closed_loop=evaluate("--prior", prior, "--closed-loop")["model"],
        no_prior=evaluate("--prior", "none")["model"],
    )


def value(figure: Any) -> float:
    return float(figure["value"] if isinstance(figure, dict) else figure)


def check_against_scorer(scorer: Path, replays: list[Replays], out: Path) -> None:
    score = runpy.run_path(str(scorer))["figures"]
    for each in replays:
        scored = score(each.history, pl.read_parquet(out / f"{each.history.name}.parquet"))
        for name, printed in each.strategies["model"].items():
            if not math.isclose(value(printed), scored[name], abs_tol=1e-6):
                raise SystemExit(
                    f"{each.history.name}: {name} is {printed}, and {scored[name]} by the scorer"
                )


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for cells in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


def pooled(of_histories: list[Figures]) -> str:
    """The recall over all broken runs together, with Wilson's 95% interval."""
    runs = sum(figures["broken_runs"] for figures in of_histories)
    caught = sum(
        value(figures["recall"]) * figures["broken_runs"] for figures in of_histories if figures["recall"]
    )
    centre = (caught + 1.96**2 / 2) / (runs + 1.96**2)
    reach = 1.96 * math.sqrt(caught * (1 - caught / runs) + 1.96**2 / 4) / (runs + 1.96**2)
    return f"{caught / runs:.3f} ({centre - reach:.3f}-{centre + reach:.3f}) | {runs:,}"


def print_means(replays: list[Replays]) -> None:
    real = [each for each in replays if is_real(each.history)]
    rows = {f"`{name}`": [each.strategies[name] for each in real] for name in real[0].strategies}
    rows["`model`, closed loop"] = [each.closed_loop for each in real]
    rows["`model`, no prior"] = [each.no_prior for each in real]
    costs = ["cost@90", "cost@95", "cost"]
    table = [
        [name, *(f"{fmean(figures[cost] for figures in each):.3f}" for cost in costs), pooled(each)]
        for name, each in rows.items()
    ]
    print_table(["Strategy", *costs, "Pooled recall", "Broken runs"], sorted(table, key=lambda row: row[3]))


def print_histories(replays: list[Replays]) -> None:
    def estimate(recall: Figures) -> str:
        return f"{recall['value']:.3f} ({recall['interval'][0]:.2f}-{recall['interval'][1]:.2f})"

    def row(each: Replays) -> list[str]:
        model, recent = each.strategies["model"], each.strategies["recent-per-second"]
        name = each.history.name + ("" if is_real(each.history) else " (simulated)")
        costs = [f"{cost:.3f}" for cost in (recent["cost@90"], model["cost@90"], model["cost"])]
        return [name, str(model["broken_runs"]), *costs, estimate(model["recall"]), str(model["rule_breaks"])]

    heading = ["History", "Broken runs", "Recent: cost@90", "cost@90", "cost", "recall", "Rule breaks"]
    print_table(heading, [row(each) for each in replays])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=Path, help="a folder with one folder of tables for each history")
    parser.add_argument("--scorer", type=Path, help="a Python file whose `figures` scores decisions")
    parser.add_argument("--out", type=Path, default=ROOT / "target/decisions")
    args = parser.parse_args()
    histories = sorted(
        (path for path in args.histories.iterdir() if path.is_dir()), key=lambda p: p.name.lower()
    )
    build()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        replays = list(pool.map(lambda history: replay(history, histories, args.out), histories))
    if args.scorer:
        check_against_scorer(args.scorer, replays, args.out)
    print_means(replays)
    print_histories(replays)


if __name__ == "__main__":
    main()
