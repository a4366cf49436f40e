"""Compare Shortlist's selectors with pytest-testmon, on simulated faults in a real package from PyPI.

Each fault is one edit to a line that the tests run. The first ones are run in full and trained on. For each later
one, the whole suite says what fails, and each selector what it would run. Needs pytest, coverage and pytest-testmon.
"""

import argparse
import json
import os
import shutil
import sys
import tarfile
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from faults import PROGRAMS, Job, faults, git, job, many_kinds

CONFIG = """unit = "function"
full_run_share = 0
full_run_every_runs = 20000

[graph]
collect_coverage = true
"""
SHORTLIST = PROGRAMS / "shortlist"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "--tb=line", "tests"]
ALONE = [*PYTEST, "-pno:pytest-testmon"]
TESTMON = "pytest-testmon"
WITH_GRAPH = "the model with the graph"
SELECTORS = {
    "static `affected`": ["--strategy", "affected", "--history", ".git/no-history"],
    "dynamic `affected`": ["--strategy", "affected"],
    "the model": ["--model", ".git/blind.bin"],
    WITH_GRAPH: [],
}


@dataclass
class Trial:
    failed: set[str]
    selected: set[str]
    # To choose the tests. For testmon that is not apart from running them.
    overhead: float | None = None
    wall_seconds: float | None = None


def must(done: Job) -> Job:
    if done.status != 0:
        raise SystemExit(done.output + done.summary)
    return done


def set_up(requirement: str, folder: Path) -> None:
    name = requirement.partition("=")[0]
    must(
        job(
            sys.executable,
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--no-binary",
            name,
            "-d",
            folder,
            requirement,
        )
    )
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "source", filter="data")
    os.chdir(next((folder / "source").iterdir()))
    Path("shortlist.toml").write_text(CONFIG)
    git("init", "--initial-branch=main")
    git("config", "user.name", "benchmark")
    git("config", "user.email", "benchmark@example.invalid")
    git("add", "--all")
    git("commit", "--message", "Start")


def run_tests(command: list[str], limit: float) -> tuple[Job, dict[str, tuple[str, float]]]:
    """Gives the outcome and the seconds of each test that ran, under Shortlist's name for it."""
    report = Path(".git/report.xml")
    report.unlink(missing_ok=True)
    done = job(*command, f"--junitxml={report}", limit=limit)
    read = job(SHORTLIST, "record", report, "--dry-run", "--format", "json", "--history", ".git/no-history")
    results = json.loads(read.output)["results"] if read.output else []
    return done, {own["test"]: (own["outcome"], own.get("seconds", 0.0)) for own in results}


def lines_run() -> dict[str, set[int]]:
    data = "--data-file=.git/coverage"
    must(job(sys.executable, "-m", "coverage", "run", "--rcfile=/dev/null", data, *ALONE[1:]))
    report = must(job(sys.executable, "-m", "coverage", "json", "--rcfile=/dev/null", data, "-o-")).output
    return {path: set(file["executed_lines"]) for path, file in json.loads(report)["files"].items()}


def failures_in(results: dict[str, tuple[str, float]]) -> set[str]:
    return {test for test, (outcome, _) in results.items() if outcome == "failed"}


def try_selectors(failed: set[str], limit: float) -> dict[str, Trial]:
    for stale in Path().glob(".testmondata*"):
        stale.unlink()
    shutil.copy(".git/testmondata", ".testmondata")
    done, ran = run_tests([*PYTEST, "--testmon"], limit)
    trials = {TESTMON: Trial(failed, set(ran), wall_seconds=done.seconds)}
    for name, flags in SELECTORS.items():
        planned = must(job(SHORTLIST, "select", "--tests", ".git/tests.txt", "--format", "json", *flags))
        selected = {test["test"] for test in json.loads(planned.output)["selected"]}
        trials[name] = Trial(failed, selected, overhead=planned.seconds)
    earlier = set(Path(".shortlist/records").iterdir())
    trials[WITH_GRAPH].wall_seconds = job(SHORTLIST, "run", "--", *ALONE, limit=limit).seconds
    for record in set(Path(".shortlist/records").iterdir()) - earlier:
        record.unlink()
    return trials


def print_table(trials: dict[str, list[Trial]], seconds: dict[str, float]) -> None:
    print(
        "| Selector | Faults caught | Missed, and caught by testmon | Recall | Tests | Test time | Choosing | Whole job |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name, own in trials.items():
        broken = [(trial, peer) for trial, peer in zip(own, trials[TESTMON], strict=True) if trial.failed]
        caught = [
            (bool(trial.failed & trial.selected), bool(peer.failed & peer.selected)) for trial, peer in broken
        ]
        cells = [
            f"{sum(ours for ours, _ in caught)} of {len(broken)}",
            str(sum(theirs and not ours for ours, theirs in caught)),
            f"{mean(len(trial.failed & trial.selected) / len(trial.failed) for trial, _ in broken):.3f}",
            f"{mean(len(trial.selected) for trial in own) / len(seconds):.1%}",
            f"{mean(sum(seconds.get(test, 0) for test in trial.selected) for trial in own) / sum(seconds.values()):.1%}",
            *(
                f"{mean(known):.2f} s" if (known := [time for time in times if time is not None]) else ""
                for times in ([trial.overhead for trial in own], [trial.wall_seconds for trial in own])
            ),
        ]
        print(f"| {name} | {' | '.join(cells)} |")


def compare(sources: Path, warm_up: int, wanted: int, seed: int) -> None:
    run = [str(SHORTLIST), "run", "--", *ALONE]
    executed = lines_run()
    first, results = run_tests(ALONE, 3600)
    shutil.copy(".git/report.xml", ".git/green.xml")
    Path(".git/tests.txt").write_text("\n".join(results))
    traced, by_testmon = must(job(*run)), must(job(*PYTEST, "--testmon"))
    shutil.move(".testmondata", ".git/testmondata")
    print(
        f"{len(results)} tests: {must(first).seconds:.1f} s alone, {traced.seconds:.1f} s while Shortlist",
        end=" ",
    )
    print(f"collects their coverage, and {by_testmon.seconds:.1f} s while testmon does", flush=True)

    limit, broken = 3 * first.seconds, 0
    seeded = faults(
        sorted(sources.rglob("*.py")),
        seed,
        lambda file: [site for site in many_kinds(file) if site[0].lineno in executed.get(str(file), ())],
    )
    while broken < warm_up:
        next(seeded)
        broken += job(*run, limit=limit).status == 1
        # The fault is never merged, so main passes as it did.
        git("switch", "main")
        must(job(SHORTLIST, "record", ".git/green.xml", "--run", os.urandom(8).hex()))
    must(job(PROGRAMS / "shortlist-trainer", "train", "--ignore-distances", "--model", ".git/blind.bin"))
    must(job(PROGRAMS / "shortlist-trainer", "train"))

    trials: dict[str, list[Trial]] = defaultdict(list)
    while sum(bool(trial.failed) for trial in trials["every test"]) < wanted:
        next(seeded)
        whole, outcomes = run_tests(ALONE, limit)
        # A fault that hangs, or that stops the package from loading, is no test of selection.
        if whole.status in (0, 1):
            failed = failures_in(outcomes)
            trials["every test"].append(Trial(failed, set(results), wall_seconds=whole.seconds))
            for name, trial in try_selectors(failed, 3 * limit).items():
                trials[name].append(trial)
            print(
                {
                    name: (len(own[-1].selected), len(failed - own[-1].selected))
                    for name, own in trials.items()
                },
                file=sys.stderr,
            )
    print(
        f"{len(trials['every test'])} faults, of which {wanted} break a test, after {warm_up} such to train on"
    )
    print_table(trials, {test: seconds for test, (_, seconds) in results.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirement", help="such as boltons==26.2.0, with its tests in tests/")
    parser.add_argument("sources", type=Path, help="the package's folder in its source release")
    parser.add_argument("--warm-up", type=int, default=40, help="faults that break a test, to train on")
    parser.add_argument("--trials", type=int, default=100, help="faults that break a test, to measure on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        set_up(options.requirement, (options.keep or Path(scratch)).absolute())
        compare(options.sources, options.warm_up, options.trials, options.seed)


if __name__ == "__main__":
    main()
