"""Time `evaluate` over a folder of histories beside a reference replay of them, with no cached features.

Each history has a prior from the others. Making those is timed apart, since a user has the built-in one.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from processes import RELEASE, Measured, build, measure

TRAINER = RELEASE / "shortlist-trainer"


def print_row(work: str, runs: list[Measured], reference: Measured) -> None:
    seconds, processor = sum(run.seconds for run in runs), sum(run.processor_seconds for run in runs)
    ratios = f"{reference.seconds / seconds:.1f} | {reference.processor_seconds / processor:.1f}"
    print(f"| {work} | {seconds:.0f} | {processor:.0f} | {ratios} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=Path, help="a folder with one folder of tables for each history")
    parser.add_argument("reference", type=Path, help="a Python file that takes `blend OUT HISTORY...`")
    options = parser.parse_args()
    histories = sorted(path for path in options.histories.iterdir() if path.is_dir())
    build()
    with tempfile.TemporaryDirectory() as scratch:
        prior, decisions = Path(scratch, "prior.bin"), Path(scratch, "decisions.parquet")
        priors, replays = [], []
        for history in histories:
            others = (
                other for other in histories if other != history and not other.name.endswith("-mutants")
            )
            priors.append(measure(TRAINER, "pretrain", *others, "--out", prior))
            replays.append(
                measure(TRAINER, "evaluate", "--history", history, "--prior", prior, "--decisions", decisions)
            )
        reference = measure(
            sys.executable, "-B", options.reference, "blend", scratch, *histories, TMPDIR=scratch
        )
    print("| Work | Seconds | Processor seconds | Times faster | By processor time |\n|---|---|---|---|---|")
    print_row("The reference", [reference], reference)
    print_row("`evaluate`", replays, reference)
    print_row("`evaluate`, and `pretrain` for each", replays + priors, reference)


if __name__ == "__main__":
    main()
