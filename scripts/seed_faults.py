"""Seed faults in a Python package, put its pytest suite behind `shortlist run`, and say what that saved.

The changes are simulated: each is one broken condition, and then its fix. First everything runs, until the
history has enough broken runs to train on. Then each fault is timed with pytest alone and with Shortlist.
"""

import argparse
import subprocess
from pathlib import Path
from statistics import median

from faults import PROGRAMS, Job, conditions, faults, git, job


def fix(file: Path) -> None:
    git("checkout", "main", "--", file)
    file.write_bytes(file.read_bytes() + b"# Fixed.\n")
    git("commit", "--all", "--message", "Fix it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the package's folder, in a scratch repository on `main`")
    parser.add_argument("--warm-up", type=int, default=25, help="broken runs to train on")
    parser.add_argument("--trials", type=int, default=20, help="faults that break a test, to measure on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("pytest", nargs="+", help="the test command")
    options = parser.parse_args()
    shortlist: list[str | Path] = [PROGRAMS / "shortlist", "run", "--", *options.pytest]

    first = job(*shortlist)
    if first.status != 0:
        raise SystemExit(f"the suite must pass on main:\n{first.summary}")
    limit = 3 * first.seconds
    seeded = faults(sorted(options.sources.rglob("*.py")), options.seed, conditions)
    broken = 0
    while broken < options.warm_up:
        file = next(seeded)
        status = job(*shortlist, limit=limit).status
        if status != 0:
            broken += status == 1
            fix(file)
            job(*shortlist)
    subprocess.run([PROGRAMS / "shortlist-trainer", "train"], check=True)

    pairs: list[tuple[Job, Job]] = []
    while sum(alone.status != 0 for alone, _ in pairs) < options.trials:
        file = next(seeded)
        alone = job(*options.pytest, limit=limit)
        # A fault that hangs, or that stops the package from loading, is no test of selection.
        if alone.status in (0, 1):
            pairs.append((alone, job(*shortlist)))
            print(file, alone.status, pairs[-1][1].status, pairs[-1][1].summary.splitlines()[0], flush=True)
            if pairs[-1][1].status != 0:
                fix(file)
                job(*shortlist)

    caught = sum(alone.status != 0 and selected.status != 0 for alone, selected in pairs)
    plain, shortened = (sum(pair[side].seconds for pair in pairs) for side in (0, 1))
    git("switch", "main")
    overhead = median(job(*shortlist).seconds - job(*options.pytest).seconds for _ in range(5))
    print(f"{len(pairs)} changes: caught {caught} of the {options.trials} that break a test")
    print(
        f"wall time: {plain:.0f} s alone, {shortened:.0f} s with Shortlist, {1 - shortened / plain:.0%} saved"
    )
    print(f"a run of everything takes {overhead:.2f} s longer with Shortlist")


if __name__ == "__main__":
    main()
