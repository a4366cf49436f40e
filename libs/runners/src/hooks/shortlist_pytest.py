"""The pytest plugin of `shortlist run`. `hook/mod.rs` describes the exchange.

Collecting is slow, so one session both lists and runs: it waits for its order once it has collected.
It has no assertions, and pytest would spend time looking for them: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Generator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

FOLDER = Path(__file__).parent
START = json.loads((FOLDER / "order.json").read_text("utf-8"))
BY_FUNCTION: bool = START["settings"]["unit"] == "function"
LISTS_ONLY: bool = START["settings"]["lists_only"]
TOP = Path(START["settings"]["top"]).resolve()
# The folder that tests' names start from.
BASE = Path(START["settings"]["base"]).resolve()
KEEPS_OWN_REPORTS: bool = LISTS_ONLY or START["order"]["is_retry"]
# The test files that coverage rules out, by the names that their tests start with.
UNCOLLECTED: set[str] = set(START["settings"]["uncollected"])
EVENTS = (FOLDER / "events.jsonl").open("a", encoding="utf-8", errors="replace", buffering=1)
atexit.register(EVENTS.close)
(FOLDER / "loaded").touch()
ALWAYS_MARKER = "shortlist_always"
# With these markers of pytest-dependency, pytest-depends, pytest-order and pytest's manual, a test needs others.
DEPENDENCY_MARKERS = {"dependency", "depends", "order", "run", "incremental"}
# These modules deselect for `-k`, `-m` and `--deselect`, which look at one item at a time.
PLAIN_FILTERS = {"_pytest.mark", "_pytest.main"}
# The hooks in which a plugin can fail a session whose tests have run, and the names that it would do that with.
LAST_HOOKS = ("pytest_runtestloop", "pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
STATUS_NAMES = {"exitstatus", "testsfailed", "exit", "_exit", "SystemExit"}
# These packages fail a session only for its tests, for a coverage threshold, or under `--fail-on-flaky`.
KNOWN_PACKAGES = {"_pytest", "xdist", "pytest_cov", "pytest_rerunfailures", __name__}


class Collected:
    """What is known of the items before any were left out."""

    # Each item's place before the other plugins had their say. None if collecting broke off.
    places: dict[int, int] | None = None
    # The items that would run without Shortlist, in their order.
    items: tuple[pytest.Item, ...] = ()
    # How many items pytest's plain filters have deselected.
    filtered = 0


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


@cache
def from_base(path: Path) -> str | None:
    """None for a file outside the repository, such as one of an installed package."""
    for spelling in (path, path.resolve()):
        if spelling.is_relative_to(TOP):
            return os.path.relpath(spelling, BASE).replace(os.sep, "/")
    return None


def file_of(node: pytest.Item | pytest.Collector) -> str:
    # A node's id starts from pytest's root, which depends on the command, and may have no path outside it.
    return from_base(node.path) or node.nodeid.partition("::")[0] or "(outside the root)"


def function_of(item: pytest.Item) -> str:
    # Parameters follow a `[`, and xdist's group an `@`.
    return file_of(item) + "::" + item.nodeid.partition("::")[2].partition("[")[0].partition("@")[0]


def name_of(item: pytest.Item) -> str:
    return function_of(item) if BY_FUNCTION else file_of(item)


def cases_of(items: list[pytest.Item]) -> list[tuple[str, str]]:
    """Each item's id, and the name of its test."""
    return [(item.nodeid, name_of(item)) for item in items]


def cases_file(worker: dict[str, Any]) -> Path:
    """Where one of xdist's workers leaves its cases."""
    return FOLDER / f"cases-{worker['testrunuid']}-{worker['workerid']}.json"


def has_session_check(config: pytest.Config) -> bool:
    """Whether a plugin may set the exit status. Watching the status cannot tell, once a test has failed."""
    if config.getoption("fail_on_flaky", False):
        return True
    for hook in LAST_HOOKS:
        for implementation in getattr(config.hook, hook).get_hookimpls():
            function = implementation.function
            package = (getattr(function, "__module__", None) or "").partition(".")[0]
            names = getattr(getattr(function, "__code__", None), "co_names", ())
            if package not in KNOWN_PACKAGES and STATUS_NAMES.intersection(names):
                return True
    return False


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    if KEEPS_OWN_REPORTS:
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if KEEPS_OWN_REPORTS:
        config.option.xmlpath = None
    config.addinivalue_line("markers", f"{ALWAYS_MARKER}: Shortlist never skips this test")
    # xdist hands its workers' reports to the controller.
    if not hasattr(config, "workerinput") and not LISTS_ONLY:
        config.pluginmanager.register(Reporter(config))


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """pytest does not ask this of a file that the command line names."""
    return True if UNCOLLECTED and from_base(collection_path) in UNCOLLECTED else None


def pytest_deselected(items: list[pytest.Item]) -> None:
    caller = sys._getframe(1)
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("pluggy"):
        caller = caller.f_back
    if caller.f_globals.get("__name__") in PLAIN_FILTERS:
        Collected.filtered += len(items)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None, Any, None]:
    places = {id(item): place for place, item in enumerate(items)}
    outcome = yield
    if not outcome.excinfo:
        Collected.places = places


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    """Comes after every filter and plugin, so they see what they would without Shortlist."""
    if START["is_listing"]:
        announce(session)
    if LISTS_ONLY:
        return
    order = exchange()["order"]
    items = session.items
    Collected.items = tuple(items)
    if not START["settings"]["keep_order"]:
        put_riskiest_first(items, order["selected"])
    skipped = set(order["skipped"])
    left_out = leave_out(
        [item for item in items if name_of(item) not in skipped], order["left_out_functions"]
    )
    deselected = [item for item in items if name_of(item) in skipped or id(item) in left_out]
    if deselected:
        session.config.hook.pytest_deselected(items=deselected)
        items[:] = [item for item in items if name_of(item) not in skipped and id(item) not in left_out]
    if hasattr(session.config, "workerinput"):
        # xdist's controller has no items to take the names from.
        cases_file(session.config.workerinput).write_text(json.dumps(cases_of(items)), "utf-8")


def leave_out(items: list[pytest.Item], ruled_out: list[str]) -> set[int]:
    """The ids of the items that their tests can run without. Reports each test that loses some."""
    if not ruled_out:
        return set()
    of_file: defaultdict[str, list[pytest.Item]] = defaultdict(list)
    for item in items:
        of_file[file_of(item)].append(item)
    functions = set(ruled_out) - {function_of(item) for item in items if is_marked(item)}
    left_out: set[int] = set()
    for file, own in of_file.items():
        if any(mark.name in DEPENDENCY_MARKERS for item in own for mark in item.iter_markers()):
            continue
        # A selected test must have a result.
        if functions.issuperset(map(function_of, own)):
            functions.discard(function_of(own[0]))
        leaving = [item for item in own if function_of(item) in functions]
        if leaving:
            emit("narrowed", test=file, cases=sum(not is_marked_to_skip(item) for item in leaving))
            left_out.update(map(id, leaving))
    return left_out


def is_marked(item: pytest.Item) -> bool:
    return item.get_closest_marker(ALWAYS_MARKER) is not None


def is_marked_to_skip(item: pytest.Item) -> bool:
    conditions = (condition for mark in item.iter_markers("skipif") for condition in mark.args)
    return item.get_closest_marker("skip") is not None or any(condition is True for condition in conditions)


def put_riskiest_first(items: list[pytest.Item], selected: list[str]) -> None:
    places = [(Collected.places or {}).get(id(item), -1) for item in items]
    # An order that a plugin has made stands.
    if places == sorted(places):
        files = dict.fromkeys(test.partition("::")[0] for test in selected)
        ranks = {file: rank for rank, file in enumerate(files)}
        items.sort(key=lambda item: ranks.get(file_of(item), -1))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    """The name travels with the report, also from xdist's workers."""
    outcome = yield
    if not outcome.excinfo and isinstance(collector, pytest.Module):
        outcome.get_result().shortlist_test = file_of(collector)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Outside pytest's root, cases of two files can have one id, so the id alone does not give the name."""
    outcome = yield
    if not outcome.excinfo:
        outcome.get_result().shortlist_test = name_of(item)
        outcome.get_result().shortlist_function = function_of(item)


def named_files(config: pytest.Config) -> set[Path]:
    """The files that the command line gives, whole or by a node id. pytest collects only what it names of them."""
    given = config.invocation_params.args
    has_file_of_arguments = any(word.startswith("@") for word in map(str, given))
    names = (word for word in config.args if word in given or has_file_of_arguments)
    paths = (config.invocation_params.dir / name.partition("::")[0] for name in names)
    return {path.resolve() for path in paths if path.is_file()}


def list_tests(session: pytest.Session) -> None:
    of_test: defaultdict[str, list[pytest.Item]] = defaultdict(list)
    for item in session.items:
        of_test[name_of(item)].append(item)
    named = named_files(session.config)
    for test, items in of_test.items():
        marked = {function_of(item) for item in items if is_marked(item)}
        is_named = bool(named) and items[0].path.resolve() in named
        requirement = "named" if is_named else "marked" if marked else None
        functions = [
            function for function in dict.fromkeys(map(function_of, items)) if function not in marked
        ]
        path = str(items[0].path)
        emit(
            "listed",
            test=test,
            file=path,
            requirement=requirement,
            functions=None if BY_FUNCTION else functions,
        )


def announce(session: pytest.Session) -> None:
    try:
        (FOLDER / "listing").touch(exist_ok=False)
    except FileExistsError:
        return  # Another of xdist's workers has the same list.
    if Collected.places is not None and not session.testsfailed:
        list_tests(session)
        workers = getattr(session.config, "workerinput", {}).get("workercount")
        workers = workers or session.config.getoption("numprocesses", None)
        workers = workers if isinstance(workers, int) else 1
        # Any other filter, such as one that makes shards, may depend on which files were collected.
        is_separable = len(session.items) + Collected.filtered == len(Collected.places)
        is_separable &= not session.config.getoption("lf", False)
        emit("complete", workers=workers, cases=len(session.items), is_separable=is_separable)
    terminal = session.config.pluginmanager.getplugin("terminalreporter")
    if terminal and terminal.isatty:
        terminal.line("")
        terminal.flush()
    (FOLDER / "listed").touch()


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.awaited: defaultdict[str, set[str]] = defaultdict(set)
        self.tests: dict[str, str] = {}
        self.outcomes: dict[tuple[str, str], str] = {}
        self.rerun: set[tuple[str, str]] = set()
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def expect(self, cases: list[tuple[str, str]]) -> None:
        self.tests = dict(cases)
        for node_id, test in cases:
            self.awaited[test].add(node_id)
        if exchange()["is_partial"] and self.coverage():
            self.coverage().options.cov_fail_under = None
            emit("threshold", name="pytest-cov's fail-under")

    def coverage(self) -> Any:
        """pytest-cov's plugin, if it has a threshold."""
        plugin = self.config.pluginmanager.getplugin("_cov")
        return plugin if plugin and plugin.options.cov_fail_under else None

    def has_deselected(self) -> bool:
        """A session that never got to list has no order to wait for."""
        has_order = not START["is_listing"] or (FOLDER / "next-order.json").exists()
        return has_order and bool(exchange()["order"]["skipped"])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not BY_FUNCTION and hasattr(report, "shortlist_test"):
            emit("case", test=report.shortlist_test, outcome="failed")
        elif report.failed:
            emit("fault", message=f"{report.nodeid} could not be collected")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.expect(cases_of(session.items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        if not self.tests:
            self.expect(json.loads(cases_file(node.workerinput).read_text("utf-8")))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        node_id = report.nodeid
        # A report that a plugin has made itself, as xdist does for a crash, carries no name.
        test = (
            getattr(report, "shortlist_test", None) or self.tests.get(node_id) or node_id.partition("::")[0]
        )
        case = (test, node_id)
        if report.failed and not BY_FUNCTION:
            emit("function_failed", test=test, function=getattr(report, "shortlist_function", node_id))
        if hasattr(report, "context"):
            outcome = "failed" if report.failed else "passed" if report.passed else "skipped"
            emit("case", test=test, id=f"{node_id} subtest", outcome=outcome)
            return
        self.seconds[test] += report.duration
        if report.failed and self.outcomes.get(case) != "failed":
            # At once, since the teardown may never end.
            self.outcomes[case] = "failed"
            emit("case", test=test, id=node_id, outcome="failed")
        elif str(report.outcome) == "rerun":
            self.rerun.add(case)
        elif report.when == "call" and report.passed:
            self.outcomes.setdefault(case, "flaky" if case in self.rerun else "passed")
        if report.when == "teardown" and report.failed:
            # A wider fixture's error is blamed on whichever test ran last.
            emit("fault", message=f"a fixture failed to tear down after {test}")
        if report.when == "teardown" and str(report.outcome) != "rerun":
            outcome = self.outcomes.pop(case, "skipped")
            if outcome != "failed":
                emit("case", test=test, id=node_id, outcome=outcome)
            self.awaited[test].discard(node_id)
            if not self.awaited[test]:
                emit("finished", test=test, seconds=self.seconds[test])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo and not session.testscollected and self.has_deselected():
            # Otherwise pytest takes the status for "no tests", and hands that to plugins that add their own to it.
            session.testscollected = 1

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        if has_session_check(self.config):
            emit("session_check")
        status = session.exitstatus
        yield
        if session.exitstatus not in (status, 0):
            emit("fault", message="a plugin failed the session")

    def pytest_unconfigure(self) -> None:
        coverage = self.coverage()
        if coverage and (coverage.cov_total or 0) < coverage.options.cov_fail_under:
            emit("threshold", name="pytest-cov's fail-under")
