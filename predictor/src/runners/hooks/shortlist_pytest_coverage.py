"""Collects each test's lines, with coverage.py, and the files that it opens. `Measured` describes the output.

It has to start before the project is imported, and so before anyone knows whether this run is a full one.
"""

from __future__ import annotations

import json
import os
import sys
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

import pytest
from shortlist_pytest import FOLDER, START, exchange, name_of

TOP: str = os.path.realpath(START["settings"]["top"]) + os.sep
SHARED = 2**32 - 1
OPENED = 0
STARTS_A_PROCESS = {
    "subprocess.Popen",
    "os.system",
    "os.fork",
    "os.forkpty",
    "os.posix_spawn",
    "os.spawn",
    "os.exec",
}
# These read a module to run it or to show it, which its lines account for.
READERS_OF_CODE = ("importlib._bootstrap", "_frozen_importlib", "_pytest.", "coverage.")


def give_up(cause: str) -> None:
    (FOLDER / "no-coverage").write_text(cause, "utf-8")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    try:
        import coverage
    except ImportError:
        give_up("pytest's environment lacks the package `coverage`")
    else:
        if (
            sys.gettrace()
            or coverage.Coverage.current()
            or getattr(early_config.known_args_namespace, "cov_source", None)
        ):
            give_up("another tool measures this run; give its report to `shortlist coverage` instead")
        else:
            tracer = coverage.Coverage(
                data_file=None, config_file=False, include=[TOP + "*"], omit=["*/site-packages/*"]
            )
            early_config.pluginmanager.register(Collector(tracer))
    yield


class Collector:
    def __init__(self, tracer: Any) -> None:
        self.tracer = tracer
        self.is_on = True
        self.context = ""
        # For each context, the tests that it counts for. Any other is shared.
        self.tests_of: defaultdict[str, set[str]] = defaultdict(set)
        self.unsure: set[str] = set()
        # What was imported before now has run lines that nobody saw.
        loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        self.opened = {(path, "") for path in loaded if isinstance(path, str)}
        with suppress(Exception):
            # The newer core cannot tell one test from the next.
            tracer.set_option("run:core", "ctrace")
        tracer.set_option("run:disable_warnings", ["no-data-collected"])
        tracer.start()
        sys.addaudithook(self.audit)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.is_on and event in STARTS_A_PROCESS:
            self.unsure.add(self.context)
        elif (
            self.is_on
            and event in ("open", "sqlite3.connect")
            and isinstance(arguments[0], (str, bytes, os.PathLike))
        ):
            with suppress(OSError, ValueError):
                path = os.path.abspath(os.fsdecode(arguments[0]))
                if not path.endswith(".py") or not self.is_read_as_code():
                    self.opened.add((path, self.context))

    def is_read_as_code(self) -> bool:
        frame: FrameType | None = sys._getframe(2)
        while frame and frame.f_globals.get("__name__", "").startswith(
            ("pathlib", "tokenize", "linecache", "inspect")
        ):
            frame = frame.f_back
        return (
            not self.context or not frame or frame.f_globals.get("__name__", "").startswith(READERS_OF_CODE)
        )

    @contextmanager
    def within(self, context: str) -> Iterator[None]:
        outer = self.context
        self.switch(context)
        try:
            yield
        finally:
            self.switch(outer)

    def switch(self, context: str) -> None:
        self.context = context
        if self.is_on:
            self.tracer.switch_context(context)

    def stop(self) -> None:
        if self.is_on:
            self.is_on = False
            self.tracer.stop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        if not exchange()["order"]["keeps_coverage"]:
            self.stop()
        test, trace = name_of(item.nodeid), sys.gettrace()
        self.tests_of[test].add(test)
        with self.within(test):
            yield
        if sys.gettrace() is not trace and self.is_on:
            give_up(f"{test} replaced the tracer")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        with self.within(self.context if fixturedef.scope == "function" else f"@{fixturedef.argname}"):
            yield

    def pytest_runtest_makereport(self, item: pytest.Item) -> None:
        # The request also knows the fixtures that the test asked for as it ran.
        for fixture in getattr(getattr(item, "_request", None) or item, "fixturenames", []):
            self.tests_of[f"@{fixture}"].add(name_of(item.nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.unsure.add(name_of(report.nodeid))

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        was_on = self.is_on
        self.stop()
        if (
            config.getoption("keyword")
            or config.getoption("lf", False)
            or any("::" in path for path in config.args)
        ):
            give_up("the command runs only some cases of its tests")
        elif was_on and self.tests_of:
            (FOLDER / f"coverage-{os.getpid()}.json").write_text(json.dumps(self.measured()), "utf-8")

    def measured(self) -> dict[str, object]:
        places = {test: place for place, test in enumerate(sorted(set().union(*self.tests_of.values())))}
        of_context = {context: [places[test] for test in tests] for context, tests in self.tests_of.items()}
        files: defaultdict[str, defaultdict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        data = self.tracer.get_data()
        for path in data.measured_files():
            for line, contexts in data.contexts_by_lineno(path).items():
                for context in contexts:
                    files[path][max(line, 1)].update(of_context.get(context) or [SHARED])
        for path, context in self.opened:
            files[os.path.realpath(path)][OPENED].update(of_context.get(context) or [SHARED])
        return {
            "tests": list(places),
            "files": {
                path[len(TOP) :].replace(os.sep, "/"): {line: sorted(tests) for line, tests in lines.items()}
                for path, lines in files.items()
                if path.startswith(TOP)
            },
            "unsure": [test for context in self.unsure for test in of_context.get(context, [])],
        }
