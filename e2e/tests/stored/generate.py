"""Writes a small store, and the plans that follow from it, with the `shortlist` programs on the PATH.

The files beside this script came from release 0.4.0 (commit 3e45e35). `../cli/release_store.rs` checks
that today's programs still agree with them, so never write them again with a later build. To pin another
release, give this script a new folder:

    PATH=RELEASE_FOLDER:$PATH python generate.py NEW_FOLDER
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

MODULES = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "jay", "koi", "owl", "pig"]
TESTS = [f"tests/test_{module}.py" for module in MODULES]
START = datetime(2025, 3, 1, tzinfo=UTC)
# Enough hourly runs to calibrate a recall target of 0.8.
TRAINING_RUNS = 72
# An hour after the last record.
NOW = "2025-03-04T06:00:00Z"

SELECT = f"CI=true shortlist select --format json --at {NOW}"
COMMANDS = {
    "recall": f"{SELECT} --tests tests.txt --recall 0.8",
    "budget": f"{SELECT} --tests tests.txt --budget 50%",
    "affected": f"{SELECT} --tests tests.txt --strategy affected",
    "variant": f"{SELECT} --tests tests.txt --budget 20s --variant windows",
    "shard": f"{SELECT} --tests tests.txt --budget 50% --shard 1/2",
    "from_plan": f"{SELECT} --from-plan plan.json --shard 2/2",
    "prior": f"{SELECT} --tests tests.txt --budget 50% --prior ours.prior",
}


def source(module: str, negative_result: int = 0) -> str:
    return f"def {module}(x):\n    if x < 0:\n        return {negative_result}\n    return x\n"


def source_of_test(module: str) -> str:
    return f"from src.{module} import {module}\n\n\ndef test_it():\n    assert {module}(1) == 1\n"


def project() -> dict[str, dict[str, str]]:
    """The files that `main` holds, and those that the branch `topic` then changes."""
    main = {"shortlist.toml": "full_run_share = 0\nmin_tests = 1\n", "tests.txt": "\n".join(TESTS) + "\n"}
    for module in MODULES:
        main[f"src/{module}.py"] = source(module)
        main[f"tests/test_{module}.py"] = source_of_test(module)
    return {"main": main, "topic": {"src/fox.py": source("fox", negative_result=1)}}


def run(line: str, folder: Path) -> str:
    variables = {"PATH": os.environ["PATH"], "SHORTLIST_STORE": "../store"}
    return subprocess.check_output(line, shell=True, cwd=folder, env=variables, text=True)


def commit(files: dict[str, str], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    author = "-c user.name=test -c user.email=test@example.invalid"
    run(f"git add {' '.join(files)} && git {author} commit --quiet --message {folder.name}", folder)


def new_repository(folder: Path) -> Path:
    run(f"git init --quiet --initial-branch main {folder.name}", folder.parent)
    # The tests' sandbox starts with this commit, and ranking without a model reads the git log.
    commit({"README.md": "start\n"}, folder)
    commit(project()["main"], folder)
    return folder


def at(hour: int) -> str:
    return f"--at {START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}"


def record(folder: Path, hour: int, changed: str, failed: list[str], flags: str, slowdown: int = 1) -> None:
    cases = ""
    for number, module in enumerate(MODULES):
        seconds = slowdown * (1 + number % 3)
        failure = "<failure/>" if module in failed else ""
        cases += f"<testcase name='it' file='tests/test_{module}.py' time='{seconds}'>{failure}</testcase>"
    (folder / "report.xml").write_text(f"<testsuite>{cases}</testsuite>")
    (folder / "changed.txt").write_text(f"src/{changed}.py")
    run(f"CI=true shortlist record report.xml --changed changed.txt --run {hour} {at(hour)} {flags}", folder)


def record_history(folder: Path, seed: int) -> None:
    """Every other change breaks its module's test, and now and then the test that comes before it."""
    chance = random.Random(seed)
    for hour in range(TRAINING_RUNS):
        number = chance.randrange(len(MODULES))
        failed = []
        if hour % 2 == 1:
            failed.append(MODULES[number])
            if chance.random() < 0.2:
                failed.append(MODULES[number - 1])
        record(folder, hour, MODULES[number], failed, f"--branch pr/{hour}")


def coverage() -> str:
    """Of all the tests, only those of `ant` and `owl` reach the line of `fox` that `topic` changes."""
    sections = [(module, module, [1, 0, 1]) for module in MODULES]
    sections += [("ant", "fox", [1, 1, 0]), ("owl", "fox", [1, 1, 0])]
    lcov = ""
    for test, module, hits in sections:
        # The `def` line runs on import, and so belongs to no test.
        lines = "".join(f"DA:{line},{count}\n" for line, count in enumerate(hits, start=2))
        lcov += f"TN:tests_test_{test}_py\nSF:src/{module}.py\n{lines}end_of_record\n"
    return lcov


def write_store(scratch: Path) -> None:
    (scratch / "store").mkdir()
    team = new_repository(scratch / "team")
    record_history(team, seed=1)
    end = TRAINING_RUNS
    run(f"shortlist push --strict && shortlist pull --all {at(end)}", team)
    run(f"shortlist-trainer train --prior ../ours.prior {at(end)} && shortlist push --model", team)

    # The refreshed model ingests these records.
    record(team, end + 1, "cat", [], "--branch main")
    record(team, end + 2, "cat", ["pig"], "--branch main --variant windows", slowdown=3)
    run(f"shortlist push --strict && shortlist refresh {at(end + 3)}", team)

    # These stay pending.
    record(team, end + 4, "fox", ["jay"], "--branch topic")
    record(team, end + 5, "dog", [], "--branch main")
    (team / "lcov.info").write_text(coverage())
    run(f"shortlist coverage lcov.info {at(end + 5)}", team)
    run(f"shortlist coverage lcov.info --variant windows {at(end + 5)} && shortlist push --strict", team)


def write_prior(scratch: Path) -> None:
    record_history(new_repository(scratch / "other"), seed=2)
    run("mv other/.shortlist zoo && shortlist-trainer pretrain --out ours.prior zoo", scratch)


def write_plans(scratch: Path, out: Path) -> None:
    job = new_repository(scratch / "job")
    run("git switch --quiet --create topic", job)
    commit(project()["topic"], job)
    shutil.copy(scratch / "ours.prior", job)
    plans = out / "plans"
    plans.mkdir()
    # A prior ranks only while there is no model.
    (plans / "prior.json").write_text(run(COMMANDS["prior"], job))
    run(f"shortlist pull --strict --at {NOW}", job)
    (job / "plan.json").write_text(run(COMMANDS["budget"], job))
    for name, command in COMMANDS.items():
        if name != "prior":
            (plans / f"{name}.json").write_text(run(command, job))


def main() -> None:
    out = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_prior(scratch)
        write_store(scratch)
        shutil.copytree(scratch / "store", out / "store")
        shutil.copy(scratch / "ours.prior", out)
        write_plans(scratch, out)
    (out / "project.json").write_text(json.dumps(project(), indent=2) + "\n")
    (out / "commands.json").write_text(json.dumps(COMMANDS, indent=2) + "\n")


if __name__ == "__main__":
    main()
