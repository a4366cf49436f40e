"""The pytest plugin of `shortlist run`. `hook.rs` describes the exchange."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import pytest

FOLDER = Path(__file__).parent
EXCHANGE = json.loads((FOLDER / "order.json").read_text("utf-8"))
(FOLDER / "loaded").touch()
IS_LISTING: bool = EXCHANGE["is_listing"]
IS_RETRY: bool = EXCHANGE["order"]["is_retry"]
BY_FUNCTION: bool = EXCHANGE["settings"]["unit"] == "function"
SKIPPED: set[str] = set(EXCHANGE["order"]["skipped"])


def file_of(node_id: str) -> str:
    # Outside its root, pytest leaves the path out of a file's ids.
    return node_id.partition("::")[0] or "(outside the root)"


def name_of(node_id: str) -> str:
    if not BY_FUNCTION:
        return file_of(node_id)
    # Parameters follow a `[`, and xdist's group an `@`.
    return file_of(node_id) + "::" + node_id.partition("::")[2].partition("[")[0].partition("@")[0]


RANKS = {file: rank for rank, file in enumerate(dict.fromkeys(map(file_of, EXCHANGE["order"]["selected"])))}
SKIPPED_FILES = set() if EXCHANGE["settings"]["collects_all"] else set(map(file_of, SKIPPED)) - set(RANKS)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    if IS_LISTING or IS_RETRY:
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if IS_LISTING or IS_RETRY:
        config.option.xmlpath = None
    # xdist hands its workers' reports to the controller.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(config))


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    try:
        return collection_path.relative_to(config.rootpath).as_posix() in SKIPPED_FILES or None
    except ValueError:
        return None


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, Any, None]:
    places = {id(item): place for place, item in enumerate(items)}
    yield
    # After the other plugins, which may pick by place, and whose own order stands.
    kept = [places.get(id(item), -1) for item in items]
    if len(kept) < len(places):
        (FOLDER / "cases-were-dropped").touch()
    if kept == sorted(kept):
        items.sort(key=lambda item: RANKS.get(file_of(item.nodeid), -1))
    deselected = [item for item in items if name_of(item.nodeid) in SKIPPED]
    if deselected:
        config.hook.pytest_deselected(items=deselected)
        items[:] = [item for item in items if name_of(item.nodeid) not in SKIPPED]


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.events = (FOLDER / "events.jsonl").open("a", encoding="utf-8", errors="replace", buffering=1)
        self.awaited: defaultdict[str, set[str]] = defaultdict(set)
        self.outcomes: dict[str, str] = {}
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def emit(self, event: str, **fields: object) -> None:
        self.events.write(json.dumps({"event": event, **fields}, ensure_ascii=False) + "\n")

    def expect(self, node_ids: Iterable[str]) -> None:
        if not self.awaited:
            for node_id in node_ids:
                self.awaited[name_of(node_id)].add(node_id)

    def coverage(self) -> Any:
        """pytest-cov's plugin, if it has a threshold."""
        plugin = self.config.pluginmanager.getplugin("_cov")
        return plugin if plugin and plugin.options.cov_fail_under else None

    def pytest_sessionstart(self) -> None:
        if EXCHANGE["is_partial"] and self.coverage():
            self.coverage().options.cov_fail_under = None
            self.emit("threshold", name="pytest-cov's fail-under")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not BY_FUNCTION and report.nodeid.endswith(".py"):
            self.emit("case", test=name_of(report.nodeid), outcome="failed")
        elif report.failed:
            self.emit("fault", message=f"{report.nodeid} could not be collected")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.expect(item.nodeid for item in session.items)
        if IS_LISTING:
            for test, path in {name_of(item.nodeid): item.path for item in session.items}.items():
                self.emit("listed", test=test, file=str(path))
            workers = self.config.getoption("numprocesses", None)
            self.emit("complete", workers=workers if isinstance(workers, int) else 1, cases=len(session.items))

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
            self.emit("case", test=test, outcome="failed")
        elif str(report.outcome) == "rerun":
            self.outcomes[case] = "flaky"
        elif report.when == "call" and report.passed and not is_subtest:
            self.outcomes.setdefault(case, "passed")
        if report.when == "teardown" and report.failed:
            # A wider fixture's error is blamed on whichever test ran last.
            self.emit("fault", message=f"a fixture failed to tear down after {test}")
        if report.when == "teardown" and str(report.outcome) != "rerun":
            outcome = self.outcomes.pop(case, "skipped")
            if outcome != "failed":
                self.emit("case", test=test, outcome=outcome)
            self.awaited[test].discard(case)
            if not self.awaited[test]:
                self.emit("finished", test=test, seconds=self.seconds[test])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        status = session.exitstatus
        yield
        if session.exitstatus not in (status, 0):
            self.emit("fault", message="a plugin failed the session")

    def pytest_unconfigure(self) -> None:
        coverage = self.coverage()
        if coverage and (coverage.cov_total or 0) < coverage.options.cov_fail_under:
            self.emit("threshold", name="pytest-cov's fail-under")
        self.events.close()
