"""Runs a failed case again with all that coverage left out, at the end of its own session.

That spares most red jobs a second start of pytest. Only a failure that comes back the same shows anything, since the
first run may have left state behind. In any other event `shortlist run` checks in a new process. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Generator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import pytest
from _pytest.assertion.rewrite import AssertionRewritingHook
from _pytest.runner import runtestprotocol
from shortlist_pytest import BASE, FOLDER, UNCOLLECTED, Collected, exchange, file_of, name_of
from shortlist_pytest_confirm import may_write_reports

# This file says that the case has failed again.
FAILED_AGAIN = "failed-again"
# These differ between two runs of one failure: an object's address, and the number of a temporary folder.
INCIDENTAL = re.compile(r"0x[0-9a-f]+|id='\d+'|pytest-\d+[/\\]\w+")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recheck())


def describe(report: pytest.TestReport) -> tuple[str, str]:
    """The phase that failed, with the place and the message of its error."""
    crash = getattr(report.longrepr, "reprcrash", report.longrepr)
    return report.when, INCIDENTAL.sub("", str(crash))


def would_be_noticed(config: pytest.Config) -> bool:
    """Whether running a case again would show in the user's output, logs or reports."""
    options = ("usepdb", "trace", "setupshow", "log_file", "log_cli_level")
    return (
        config.getoption("capture", "no") not in ("fd", "sys")
        or any(config.getoption(name, None) for name in options)
        or (config.pluginmanager.has_plugin("logging") and any(map(config.getini, ("log_file", "log_cli"))))
        or may_write_reports(config)
    )


def import_uncollected_files(session: pytest.Session) -> None:
    finders = sys.meta_path[:]
    # Rewriting their assertions would be most of the work.
    sys.meta_path[:] = [finder for finder in finders if not isinstance(finder, AssertionRewritingHook)]
    try:
        for file in sorted(file for file in UNCOLLECTED if file.endswith(".py")):
            module = ImportedModule.from_parent(session, path=(BASE / file).resolve())
            # This hook captures what the import prints, and its errors.
            module.ihook.pytest_make_collect_report(collector=module)
    finally:
        added = [finder for finder in sys.meta_path if finder not in finders]
        sys.meta_path[:] = added + finders


class ImportedModule(pytest.Module):
    """A test file that is only imported. Its cases may be very many."""

    def collect(self) -> list[pytest.Item]:
        with suppress(pytest.skip.Exception):
            self.obj  # noqa: B018
        return []


class UnreportedRuns:
    """Runs cases inside the other plugins' wrappers, and keeps their reports from everyone."""

    def __init__(self) -> None:
        self.failures: list[pytest.TestReport] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        self.failures += [
            report for report in runtestprotocol(item, log=False, nextitem=nextitem) if report.failed
        ]
        return True


class Recheck:
    def __init__(self) -> None:
        # The first failure of each case, by the case's id.
        self.failures: dict[str, pytest.TestReport] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.failures.setdefault(report.nodeid, report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        """Acts once the user's reports and the summary are written."""
        yield
        failed = [item for item in session.items if item.nodeid in self.failures]
        if not failed or session.exitstatus != pytest.ExitCode.TESTS_FAILED:
            return
        known = set(exchange()["order"]["known_failures"])
        if not known.isdisjoint(map(name_of, failed)) or would_be_noticed(session.config):
            return
        # The job's outcome must not depend on an error in this.
        with suppress(Exception, pytest.exit.Exception), warnings.catch_warnings(record=True):
            if self.fails_again(failed[0], session):
                (FOLDER / FAILED_AGAIN).touch()

    def fails_again(self, failed: pytest.Item, session: pytest.Session) -> bool:
        """Runs the case's file up to the case, after importing all the other files."""
        cases = [item for item in Collected.items if file_of(item) == file_of(failed)]
        cases = cases[: cases.index(failed) + 1]
        import_uncollected_files(session)
        runs = UnreportedRuns()
        session.config.pluginmanager.register(runs)
        for item, following in zip_longest(cases, cases[1:]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        before = self.failures[failed.nodeid]
        return [(report.nodeid, describe(report)) for report in runs.failures] == [
            (before.nodeid, describe(before))
        ]
