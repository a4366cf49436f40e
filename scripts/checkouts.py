"""Gives plain pytest, pytest-testmon and Shortlist a clone each of one repository, and runs their CI jobs."""

import os
import re
import resource
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from xml.etree import ElementTree

from processes import clean_environment, git

CONFIGURATION = "shortlist.toml"
# What the tools keep between jobs.
STATE = [".shortlist", ".testmondata*", ".pytest_cache"]
# pytest's exit statuses when every test passes, and when none is selected.
PASSING_STATUSES = (0, 5)
# pytest's exit status when it ran to its end, and a test failed.
TESTS_FAILED = 1
# How long a job that is asked to stop may take to do so.
SECONDS_TO_STOP = 5


class Tool(Enum):
    """What chooses the tests of a job."""

    PYTEST = "pytest alone"
    TESTMON = "pytest-testmon"
    SHORTLIST = "Shortlist"


@dataclass
class Project:
    """What is benchmarked, and with which programs."""

    repository: Path
    revision: str
    python: Path
    import_path: Path
    pytest_arguments: list[str]
    binaries: Path
    job_seconds: float


@dataclass
class Job:
    """One run of a test command. `status` is `None` if it reached the time limit."""

    status: int | None
    cpu_seconds: float
    cases: int
    failures: set[str]
    output: str

    def is_broken(self, known_failures: set[str]) -> bool:
        """Whether it has a new failure, hung, or failed without naming a test."""
        if self.status is None or self.failures - known_failures:
            return True
        return self.status not in PASSING_STATUSES and not self.failures


def is_test(path: str) -> bool:
    return re.search(r"(^|/)(tests?/|testing/|test_|conftest\.py$)|_test\.py$", path) is not None


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wait_or_stop(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    try:
        return child.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        # The job has its own session, so an interrupt of the benchmark does not reach it either.
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGTERM)
            try:
                child.wait(SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()


class Checkout:
    """One tool's clone, with `main` at `start`. Shortlist's is set up by `init` alone."""

    def __init__(self, tool: Tool, project: Project, work: Path, start: str) -> None:
        self.tool = tool
        self.project = project
        self.folder = work / tool.name.lower()
        self.environment = clean_environment() | {
            "CI": "true",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": str(self.folder / project.import_path),
        }
        git(project.repository, "clone", "--shared", "--no-checkout", ".", self.folder)
        git(self.folder, "checkout", "-B", "main", start)
        git(self.folder, "remote", "remove", "origin")
        (self.folder / ".git/info/exclude").write_text("\n".join([*STATE, "__pycache__", ""]))
        if tool is Tool.SHORTLIST:
            self.call("shortlist", "init").check_returncode()
            git(self.folder, "add", CONFIGURATION)
            self.commit()

    def call(self, program: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        """Runs one of Shortlist's programs."""
        command = [str(self.project.binaries / program), *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, check=False
        )

    def switch(self, branch: str) -> None:
        """Goes to `main`, or starts another branch from it."""
        git(self.folder, "checkout", "--force", "-B", branch, "main")

    def take(self, revision: str, paths: Sequence[str] = (".",)) -> None:
        """Makes these paths as they are at `revision`, but keeps Shortlist's configuration."""
        restore = ["restore", "--staged", "--worktree", "--source", revision]
        git(self.folder, *restore, "--", *paths, f":(exclude){CONFIGURATION}")

    def commit(self) -> None:
        git(self.folder, "commit", "--all", "--allow-empty", "--message", "Change")

    def test_main(self) -> Job:
        """Every test runs, and the selectors update what they know."""
        return self.run(self.command(testmon="--testmon-noselect", shortlist=[]))

    def test_pull_request(self, *pytest_arguments: str) -> Job:
        """The selectors choose by what they learned on `main`."""
        command = self.command(testmon="--testmon-nocollect", shortlist=["--base", "main"])
        return self.run([*command, *pytest_arguments])

    def command(self, *, testmon: str, shortlist: list[str]) -> list[str]:
        pytest = [str(self.project.python), "-m", "pytest", "-q", *self.project.pytest_arguments]
        alone = [*pytest, "-p", "no:pytest-testmon"]
        match self.tool:
            case Tool.PYTEST:
                return alone
            case Tool.TESTMON:
                return [*pytest, testmon]
            case Tool.SHORTLIST:
                return [str(self.project.binaries / "shortlist"), "run", *shortlist, "--", *alone]

    def run(self, command: list[str]) -> Job:
        report = self.folder.with_suffix(".xml")
        report.unlink(missing_ok=True)
        log = self.folder.with_suffix(".log")
        cpu_before = children_cpu_seconds()
        with log.open("wb") as output:
            child = subprocess.Popen(
                [*command, f"--junitxml={report}"],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            status = wait_or_stop(child, self.project.job_seconds)
        cpu_seconds = children_cpu_seconds() - cpu_before
        has_report = status is not None and report.exists()
        cases = list(ElementTree.parse(report).iter("testcase")) if has_report else []
        failures = {
            f"{case.get('classname')}::{case.get('name')}"
            for case in cases
            if any(result.tag in ("failure", "error") for result in case)
        }
        return Job(status, cpu_seconds, len(cases), failures, log.read_text(errors="replace"))


def test_main(checkouts: dict[Tool, Checkout]) -> dict[Tool, Job]:
    """Runs each tool's job on `main`, and exits if one of them runs no test."""
    jobs = {tool: checkout.test_main() for tool, checkout in checkouts.items()}
    for tool, job in jobs.items():
        if not job.cases:
            raise SystemExit(f"{job.output}\n{tool.value} finished no test on main. Its output is above.")
        if job.status not in (*PASSING_STATUSES, TESTS_FAILED):
            print(f"{tool.value} broke off on main after {job.cases} cases, which distorts its figures.")
    return jobs
