"""The pytest plugin of `shortlist run`. `hook/mod.rs` describes the exchange.

Collecting is slow, so one session both lists and runs: it waits for its order once it has collected.
"""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Generator, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import pytest

FOLDER = Path(__file__).parent
START = json.loads((FOLDER / "order.json").read_text("utf-8"))
BY_FUNCTION: bool = START["settings"]["unit"] == "function"
LISTS_ONLY: bool = START["settings"]["lists_only"]
KEEPS_OWN_REPORTS: bool = LISTS_ONLY or START["order"]["is_retry"]
EVENTS = (FOLDER / "events.jsonl").open("a", encoding="utf-8", errors="replace", buffering=1)
(FOLDER / "loaded").touch()
# Each item's place before the other plugins had their say. Empty if collecting broke off.
PLACES: dict[int, int] = {}


def emit(event: str, **fields: object) -> None:
    EVENTS.write(json.dumps({"event": event, **fields}, ensure_ascii=False) + "\n")


def is_abandoned() -> bool:
    try:
        if os.name == "posix":
            os.kill(START["settings"]["parent"], 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return (FOLDER / "stop").exists()


@cache
def exchange() -> Any:
    while START["is_listing"] and not (FOLDER / "next-order.json").exists():
        if is_abandoned():
            pytest.exit("Shortlist has stopped")
        time.sleep(0.005)
    given = json.loads((FOLDER / "next-order.json").read_text("utf-8")) if START["is_listing"] else START
    if given["is_partial"]:
        os.environ["SHORTLIST_PARTIAL"] = "1"
    return given


def file_of(node_id: str) -> str:
    # Outside its root, pytest leaves the path out of a file's ids.
    return node_id.partition("::")[0] or "(outside the root)"


def name_of(node_id: str) -> str:
    if not BY_FUNCTION:
        return file_of(node_id)
    # Parameters follow a `[`, and xdist's group an `@`.
    return file_of(node_id) + "::" + node_id.partition("::")[2].partition("[")[0].partition("@")[0]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    if KEEPS_OWN_REPORTS:
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if KEEPS_OWN_REPORTS:
        config.option.xmlpath = None
    # xdist hands its workers' reports to the controller.
    if not hasattr(config, "workerinput") and not LISTS_ONLY:
        config.pluginmanager.register(Reporter(config))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None, Any, None]:
    places = {id(item): place for place, item in enumerate(items)}
    outcome = yield
    if not outcome.excinfo:
        PLACES.update(places)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    """Comes after every filter and plugin, so they see what they would without Shortlist."""
    if START["is_listing"]:
        announce(session)
    if LISTS_ONLY:
        return
    order, items = exchange()["order"], session.items
    places = [PLACES.get(id(item), -1) for item in items]
    # An order that a plugin has made stands.
    if places == sorted(places):
        ranks = {file: rank for rank, file in enumerate(dict.fromkeys(map(file_of, order["selected"])))}
        items.sort(key=lambda item: ranks.get(file_of(item.nodeid), -1))
    skipped = set(order["skipped"])
    deselected = [item for item in items if name_of(item.nodeid) in skipped]
    if deselected:
        session.config.hook.pytest_deselected(items=deselected)
        items[:] = [item for item in items if name_of(item.nodeid) not in skipped]


def announce(session: pytest.Session) -> None:
    try:
        (FOLDER / "listing").touch(exist_ok=False)
    except FileExistsError:
        return  # Another of xdist's workers has the same list.
    if PLACES and not session.testsfailed:
        for test, path in {name_of(item.nodeid): item.path for item in session.items}.items():
            emit("listed", test=test, file=str(path))
        workers = getattr(session.config, "workerinput", {}).get("workercount")
        workers = workers or session.config.getoption("numprocesses", None)
        emit("complete", workers=workers if isinstance(workers, int) else 1, cases=len(session.items))
    terminal = session.config.pluginmanager.getplugin("terminalreporter")
    if terminal and terminal.isatty:
        terminal.line("")
        terminal.flush()
    (FOLDER / "listed").touch()


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.awaited: defaultdict[str, set[str]] = defaultdict(set)
        self.outcomes: dict[str, str] = {}
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def expect(self, node_ids: Iterable[str]) -> None:
        if not self.awaited:
            for node_id in node_ids:
                self.awaited[name_of(node_id)].add(node_id)
        if exchange()["is_partial"] and self.coverage():
            self.coverage().options.cov_fail_under = None
            emit("threshold", name="pytest-cov's fail-under")

    def coverage(self) -> Any:
        """pytest-cov's plugin, if it has a threshold."""
        plugin = self.config.pluginmanager.getplugin("_cov")
        return plugin if plugin and plugin.options.cov_fail_under else None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not BY_FUNCTION and report.nodeid.endswith(".py"):
            emit("case", test=name_of(report.nodeid), outcome="failed")
        elif report.failed:
            emit("fault", message=f"{report.nodeid} could not be collected")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.expect(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.expect(ids)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        case, test = report.nodeid, name_of(report.nodeid)
        is_subtest = hasattr(report, "context")
        self.seconds[test] += 0 if is_subtest else report.duration
        if report.failed and self.outcomes.get(case) != "failed":
            # At once, since the teardown may never end.
            self.outcomes[case] = "failed"
            emit("case", test=test, outcome="failed")
        elif str(report.outcome) == "rerun":
            self.outcomes[case] = "flaky"
        elif report.when == "call" and report.passed and not is_subtest:
            self.outcomes.setdefault(case, "passed")
        if report.when == "teardown" and report.failed:
            # A wider fixture's error is blamed on whichever test ran last.
            emit("fault", message=f"a fixture failed to tear down after {test}")
        if report.when == "teardown" and str(report.outcome) != "rerun":
            outcome = self.outcomes.pop(case, "skipped")
            if outcome != "failed":
                emit("case", test=test, outcome=outcome)
            self.awaited[test].discard(case)
            if not self.awaited[test]:
                emit("finished", test=test, seconds=self.seconds[test])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        selects_none = (
            (FOLDER / "next-order.json").exists()
            and exchange()["is_partial"]
            and not exchange()["order"]["selected"]
        )
        if selects_none and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        status = session.exitstatus
        yield
        if session.exitstatus not in (status, 0):
            emit("fault", message="a plugin failed the session")

    def pytest_unconfigure(self) -> None:
        coverage = self.coverage()
        if coverage and (coverage.cov_total or 0) < coverage.options.cov_fail_under:
            emit("threshold", name="pytest-cov's fail-under")
