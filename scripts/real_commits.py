"""Replays a repository's commits as pull requests and merges, and adds up what each tool's jobs cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from checkouts import Checkout, Project, Tool, is_test, test_main
from processes import git, print_table

# Training after this many commits stands in for the nightly job. Its time is in no figure.
COMMITS_PER_TRAINING = 5


@dataclass
class Totals:
    """The sums over one tool's jobs."""

    pull_request_cases: int = 0
    pull_request_cpu_seconds: float = 0
    broken_pushes_caught: int = 0
    main_cpu_seconds: float = 0
    false_failures: int = 0


class Replay:
    """Makes the same pushes in each tool's clone. What pytest alone finds is taken as the truth."""

    def __init__(self, project: Project, work: Path, start: str) -> None:
        self.checkouts = {tool: Checkout(tool, project, work, start) for tool in Tool}
        self.totals = {tool: Totals() for tool in Tool}
        self.merged: str | None = None
        self.failures_on_main: set[str] = set()

    def merge(self, commit: str) -> None:
        for checkout in self.checkouts.values():
            checkout.switch("main")
            checkout.take(commit)
            checkout.commit()
        jobs = test_main(self.checkouts)
        self.merged = commit
        self.failures_on_main = jobs[Tool.PYTEST].failures
        for tool, job in jobs.items():
            self.totals[tool].main_cpu_seconds += job.cpu_seconds
            self.totals[tool].false_failures += len(job.failures - self.failures_on_main)

    def pull_request(self, branch: str, commit: str, paths: Sequence[str] = (".",)) -> None:
        """Proposes to make these paths as they are at `commit`."""
        for checkout in self.checkouts.values():
            checkout.switch(branch)
            checkout.take(commit, paths)
            checkout.commit()
        jobs = {tool: checkout.test_pull_request() for tool, checkout in self.checkouts.items()}
        is_broken = jobs[Tool.PYTEST].is_broken(self.failures_on_main)
        new_failures = jobs[Tool.PYTEST].failures - self.failures_on_main
        for tool, job in jobs.items():
            totals = self.totals[tool]
            totals.pull_request_cases += job.cases
            totals.pull_request_cpu_seconds += job.cpu_seconds
            # A failure that only this tool has catches nothing.
            if is_broken and job.is_broken(known_failures=job.failures - new_failures):
                totals.broken_pushes_caught += 1
        costs = [f"{tool.value} {job.cases} cases in {job.cpu_seconds:.1f} s" for tool, job in jobs.items()]
        print(f"{branch}, {'broken' if is_broken else 'passing'}: {', '.join(costs)}")

    def print_totals(self) -> None:
        header = ["Tool", "Cases in pull requests", "Their CPU", "Broken pushes caught"]
        rows = [
            [
                tool.value,
                totals.pull_request_cases,
                f"{totals.pull_request_cpu_seconds:.1f} s",
                totals.broken_pushes_caught,
                f"{totals.main_cpu_seconds:.1f} s",
                totals.false_failures,
            ]
            for tool, totals in self.totals.items()
        ]
        print_table([*header, "CPU on main", "False failures on main"], rows)


def code_to_revert(repository: Path, parent: str, commit: str) -> list[str]:
    """If a commit changes tests, its other Python files. Reverting those is likely a real regression."""
    paths = git(repository, "diff", "--name-only", "--no-renames", "-z", parent, commit).split("\0")[:-1]
    if not any(map(is_test, paths)):
        return []
    return [f":(literal){path}" for path in paths if path.endswith(".py") and not is_test(path)]


def replay_commits(project: Project, work: Path, count: int) -> None:
    """Replays the last `count` commits that change Python, and prints a table."""
    log = ["rev-list", "--first-parent", "--min-parents=1", "--reverse", f"--max-count={count}"]
    commits = git(project.repository, *log, project.revision, "--", "*.py").split()
    if not commits:
        raise SystemExit(f"{project.repository} has no commit that changes Python, after its first.")
    replay = Replay(project, work, f"{commits[0]}^")
    for number, commit in enumerate(commits, 1):
        parent = git(project.repository, "rev-parse", f"{commit}^").strip()
        if replay.merged != parent:
            replay.merge(parent)
        replay.pull_request(f"commit-{commit:.8}", commit)
        replay.merge(commit)
        if paths := code_to_revert(project.repository, parent, commit):
            replay.pull_request(f"revert-{commit:.8}", parent, paths)
        if number % COMMITS_PER_TRAINING == 0:
            shortlist = replay.checkouts[Tool.SHORTLIST]
            shortlist.switch("main")
            # It declines while the history has too few failures, and the jobs then go on without a model.
            shortlist.call("shortlist-trainer", "train")
    replay.print_totals()
