"""Lets `shortlist run` confirm failures: notes the cases that fail, and in a confirmation runs only those.

It has no assertions, and pytest would spend time looking for them: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import gc
import json
import os
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
START = json.loads((FOLDER / "order.json").read_text("utf-8"))
# A confirmation, and a quiet start that checks a failure, must leave all as the first attempt left it.
IS_EXTRA_START: bool = START["settings"]["cases_to_confirm"] is not None or START["order"]["is_quiet"]
FAILED_CASES = "failed-cases.json"
# A plugin with one of these hooks follows each result, which is how reports are made.
RESULT_HOOKS = ("pytest_runtest_logreport", "pytest_runtest_logfinish")
# A plugin that uses one of these names in one of these hooks writes a file at the end.
LAST_HOOKS = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
WRITING_NAMES = {"open", "write_text", "write_bytes"}
# These packages write no report in a confirmation.
QUIET_PACKAGES = {
    "_pytest",
    "xdist",
    "pytest_cov",
    "pytest_rerunfailures",
    "pytest_sugar",
    "pytest_instafail",
    "syrupy",
}
# These of pytest's own plugins keep what `--last-failed` and its like read.
CACHING_PLUGINS = ("lfplugin", "nfplugin", "stepwiseplugin")


def may_write_reports(config: pytest.Config) -> bool:
    for hook in RESULT_HOOKS + LAST_HOOKS:
        for implementation in getattr(config.hook, hook).get_hookimpls():
            function = implementation.function
            package = (getattr(function, "__module__", None) or "").partition(".")[0]
            if package in QUIET_PACKAGES or package.startswith("shortlist_pytest"):
                continue
            names = getattr(getattr(function, "__code__", None), "co_names", ())
            if hook in RESULT_HOOKS or WRITING_NAMES.intersection(names):
                return True
    return False


class FailureLog:
    """Notes each failed case with its test. Its file is missing if a confirmation could overwrite a report."""

    def __init__(self) -> None:
        self.failed: list[tuple[str, str]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.failed.append((getattr(report, "shortlist_test", ""), report.nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.failed and not may_write_reports(session.config):
            (FOLDER / FAILED_CASES).write_text(json.dumps(self.failed), "utf-8")


class Confirmation:
    """Collects only the files of the failed cases, and runs only those cases."""

    def __init__(self, failed_cases: Path) -> None:
        selected = set(START["order"]["selected"])
        failed = [case for case in json.loads(failed_cases.read_text("utf-8")) if case[0] in selected]
        self.ids = {node_id for _, node_id in failed}
        base = Path(START["settings"]["base"]).resolve()
        self.files = list(
            dict.fromkeys(os.path.normpath(base / test.partition("::")[0]) for test, _ in failed)
        )

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        # A test of an installed package has no file to name.
        if self.files and all(map(os.path.isfile, self.files)):
            config.args = self.files

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid in self.ids]


def pytest_sessionstart(session: pytest.Session) -> None:
    if IS_EXTRA_START:
        for name in CACHING_PLUGINS:
            if session.config.pluginmanager.has_plugin(name):
                session.config.pluginmanager.unregister(name=name)


def pytest_unconfigure() -> None:
    # pytest now collects the garbage several times, for warnings that nobody reads in an extra start.
    if IS_EXTRA_START and hasattr(gc, "freeze"):
        gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    failed_cases = START["settings"]["cases_to_confirm"]
    if not IS_EXTRA_START:
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(FailureLog())
        return
    option = config.option
    option.maxfail = 1 if START["order"]["is_quiet"] else 0
    option.log_file = os.devnull
    # pytest empties this folder, in which the first attempt may have left something for the user.
    option.basetemp = str(FOLDER / "temp")
    # Starting xdist's workers would cost more than the few cases do.
    option.dist = "no"
    option.numprocesses = None
    option.tx = []
    if failed_cases is not None:
        config.pluginmanager.register(Confirmation(Path(failed_cases)))
