"""Pushes seeded faults as pull requests, and counts those that each selector catches."""

import shutil
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from checkouts import STATE, Checkout, Job, Project, Tool, is_test, test_main
from faults import Fault, Place, draw_faults
from processes import git, print_table

SELECTORS = (Tool.TESTMON, Tool.SHORTLIST)


@dataclass
class Trial:
    """One fault, and the tools that caught it. pytest alone runs only if a selector's job passed."""

    fault: Fault
    caught_by: set[Tool]

    def breaks_a_test(self) -> bool:
        return bool(self.caught_by)

    def is_missed(self) -> bool:
        return self.breaks_a_test() and Tool.SHORTLIST not in self.caught_by


def copy_state(source: Path, target: Path) -> None:
    """Replaces what the tools keep in `target` with what they keep in `source`."""
    target.mkdir(exist_ok=True)
    for pattern in STATE:
        for stale in target.glob(pattern):
            if stale.is_dir():
                shutil.rmtree(stale)
            else:
                stale.unlink()
        for kept in source.glob(pattern):
            if kept.is_dir():
                shutil.copytree(kept, target / kept.name)
            else:
                shutil.copy2(kept, target)


def push(checkout: Checkout, branch: str, fault: Fault, known_failures: set[str]) -> Job:
    """Each job starts from what the tool knew after `main`, so that no fault helps to catch a later one."""
    checkout.switch(branch)
    copy_state(checkout.folder.with_suffix(".state"), checkout.folder)
    file = checkout.folder / fault.path
    file.write_bytes(fault.edit.apply(file.read_bytes()))
    checkout.commit()
    return checkout.test_pull_request(f"--maxfail={len(known_failures) + 1}")


def judge(checkouts: dict[Tool, Checkout], branch: str, fault: Fault, known_failures: set[str]) -> Trial:
    jobs = {tool: push(checkouts[tool], branch, fault, known_failures) for tool in SELECTORS}
    if not all(job.is_broken(known_failures) for job in jobs.values()):
        jobs[Tool.PYTEST] = push(checkouts[Tool.PYTEST], branch, fault, known_failures)
    broken = {tool for tool, job in jobs.items() if job.is_broken(known_failures)}
    # A failure that the full run does not confirm is flaky, or comes from the selection itself.
    is_refuted = Tool.PYTEST in jobs and Tool.PYTEST not in broken
    trial = Trial(fault, set() if is_refuted else broken)
    outcomes = [
        f"{tool.value} {'fails' if tool in broken else 'passes'} "
        + ("at the time limit" if job.status is None else f"after {job.cases} cases")
        for tool, job in jobs.items()
    ]
    print(f"{branch}, {fault.edit.kind} at {fault.path}:{fault.edit.start[0]}: {', '.join(outcomes)}")
    if trial.is_missed():
        failures = set().union(*(job.failures for job in jobs.values())) - known_failures
        print(f"Shortlist missed {branch}, which fails {sorted(failures)}:")
        print(git(checkouts[Tool.SHORTLIST].folder, "diff", "main"), jobs[Tool.SHORTLIST].output, sep="\n")
    return trial


def table_row(name: str, trials: list[Trial]) -> list[object]:
    return [
        name,
        len(trials),
        sum(trial.breaks_a_test() for trial in trials),
        *(sum(tool in trial.caught_by for trial in trials) for tool in SELECTORS),
        sum(trial.is_missed() and Tool.TESTMON in trial.caught_by for trial in trials),
    ]


def seed_faults(project: Project, work: Path, sources: Path, count: int, seed: int) -> None:
    """Judges `count` faults in the files under `sources` that are not tests, and prints a table."""
    checkouts = {tool: Checkout(tool, project, work, project.revision) for tool in Tool}
    folder = checkouts[Tool.PYTEST].folder
    paths = git(folder, "ls-files", "-z", "--", sources / "*.py").split("\0")[:-1]
    files = {Path(path): (folder / path).read_bytes() for path in paths if not is_test(path)}
    if not files:
        raise SystemExit(f"{project.repository} has no Python in {sources}, other than tests.")

    # No time is reported here, so the jobs on main may leave bytecode, which speeds up all later ones.
    for checkout in checkouts.values():
        del checkout.environment["PYTHONDONTWRITEBYTECODE"]
    known_failures = set().union(*(job.failures for job in test_main(checkouts).values()))
    for checkout in checkouts.values():
        # Python could mistake one fault's bytecode for another's of the same size and second.
        checkout.environment["PYTHONDONTWRITEBYTECODE"] = "1"
        copy_state(checkout.folder, checkout.folder.with_suffix(".state"))
    print(f"{len(known_failures)} cases fail on main, and do not count.")

    faults = enumerate(islice(draw_faults(files, seed), count), 1)
    trials = [judge(checkouts, f"fault-{number}", fault, known_failures) for number, fault in faults]
    rows = [table_row(place.value, [own for own in trials if own.fault.place is place]) for place in Place]
    caught = [f"Caught by {tool.value}" for tool in SELECTORS]
    header = ["Faults", "Seeded", "Break a test", *caught, "Caught by pytest-testmon and not by Shortlist"]
    print_table(header, [*rows, table_row("All", trials)])
