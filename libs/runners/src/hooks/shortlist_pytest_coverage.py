"""Collects each test's lines, with coverage.py, and the files that it opens. `Measured` describes the output.

It has to start before the project is imported, and so before anyone knows whether this run is a full one.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from multiprocessing.process import BaseProcess
from types import FrameType, ModuleType
from typing import Any

import pytest
from shortlist_pytest import FOLDER, START, exchange, name_of

TOP: str = os.path.realpath(START["settings"]["top"]) + os.sep
# In place of a test, and of a line.
SHARED = IMPORTED = 2**32 - 1
OPENED = 0
STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec"}
# These read a module to run it or to show it, which its lines account for.
READERS_OF_CODE = ("importlib._bootstrap", "_frozen_importlib", "_pytest.", "coverage.")
READING_FOR_OTHERS = ("pathlib", "tokenize", "linecache", "inspect")


def give_up(cause: str) -> None:
    (FOLDER / "no-coverage").write_text(cause, "utf-8")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    try:
        import coverage
    except ImportError:
        give_up("pytest's environment lacks the package `coverage`")
    else:
        has_pytest_cov = getattr(early_config.known_args_namespace, "cov_source", None)
        if has_pytest_cov or sys.gettrace() or coverage.Coverage.current():
            give_up("another tool measures this run; give its report to `shortlist coverage` instead")
        else:
            tracer = coverage.Coverage(
                data_file=None, config_file=False, include=[TOP + "*"], omit=["*/site-packages/*"]
            )
            early_config.pluginmanager.register(Collector(Watch(tracer)))
    yield


class Watch:
    """Notes what the process does, under a context. The empty one is for what all tests share."""

    def __init__(self, tracer: Any) -> None:
        self.tracer = tracer
        self.is_on = True
        self.context = ""
        self.starting_processes: set[str] = set()
        # What was imported before now has run lines that nobody saw.
        loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        self.uses = {(path, OPENED, "") for path in loaded if isinstance(path, str)}
        with suppress(Exception):
            # The newer core cannot tell one test from the next.
            tracer.set_option("run:core", "ctrace")
        tracer.set_option("run:disable_warnings", ["no-data-collected"])
        tracer.start()
        sys.addaudithook(self.audit)
        self.patch()

    def patch(self) -> None:
        """For what raises no audit event."""
        exec_module, import_module, start = (
            SourceFileLoader.exec_module,
            importlib.import_module,
            BaseProcess.start,
        )

        def run_for_all(loader: SourceFileLoader, module: ModuleType) -> None:
            with self.within(""):
                exec_module(loader, module)

        def import_by_name(name: str, package: str | None = None) -> ModuleType:
            module = import_module(name, package)
            if isinstance(path := getattr(module, "__dict__", {}).get("__file__"), str):
                self.uses.add((path, IMPORTED, self.context))
            return module

        def start_process(process: BaseProcess) -> None:
            self.starting_processes.add(self.context)
            start(process)

        patches = pytest.MonkeyPatch()
        patches.setattr(SourceFileLoader, "exec_module", run_for_all)
        patches.setattr(importlib, "import_module", import_by_name)
        patches.setattr(BaseProcess, "start", start_process)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_on:
            return
        if event in ("open", "sqlite3.connect") and isinstance(arguments[0], (str, bytes, os.PathLike)):
            with suppress(OSError, ValueError):
                path = os.path.abspath(os.fsdecode(arguments[0]))
                if not path.endswith(".py") or not self.is_read_as_code():
                    self.uses.add((path, OPENED, self.context))
        elif event in ("os.fork", "os.forkpty"):
            self.starting_processes.add(self.context)
        elif event in STARTS_A_PROGRAM:
            # Many libraries ask the system something as they load, which says nothing of the project.
            command = str(arguments[:2])
            if self.context or any(word in command for word in ("python", ".py", "./", TOP)):
                self.starting_processes.add(self.context)

    def is_read_as_code(self) -> bool:
        frame: FrameType | None = sys._getframe(2)
        while frame and frame.f_globals.get("__name__", "").startswith(READING_FOR_OTHERS):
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
        if self.is_on and context != self.context:
            self.tracer.switch_context(context)
        self.context = context

    def stop(self) -> None:
        if self.is_on:
            self.is_on = False
            self.tracer.stop()

    def lines(self) -> Iterator[tuple[str, int, str]]:
        """Each path, line and context."""
        data = self.tracer.get_data()
        for path in data.measured_files():
            for line, contexts in data.contexts_by_lineno(path).items():
                yield from ((path, max(line, 1), context) for context in contexts)
        yield from ((os.path.realpath(path), line, context) for path, line, context in self.uses)


class Collector:
    """Names the contexts: a test by itself, and a fixture that outlives one with an `@`."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.test = ""
        self.tests_of: defaultdict[str, set[str]] = defaultdict(set)
        self.cut_short: set[str] = set()

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.cut_short.update(name_of(item) for item in items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        if not exchange()["order"]["keeps_coverage"]:
            self.watch.stop()
        self.test, trace = name_of(item), sys.gettrace()
        self.tests_of[self.test].add(self.test)
        with self.watch.within(self.test):
            yield
        if sys.gettrace() is not trace and self.watch.is_on:
            give_up(f"{self.test} replaced the tracer")
        self.test = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        with self.watch.within(f"@{fixturedef.argname}"):
            yield
        # The last to be added is the first to run, so the teardown falls to the fixture too.
        fixturedef.addfinalizer(lambda: self.watch.switch(f"@{fixturedef.argname}"))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if self.watch.context == f"@{fixturedef.argname}":
            self.watch.switch(self.test)

    def pytest_runtest_makereport(self, item: pytest.Item) -> None:
        # The request also knows the fixtures that the test asked for as it ran.
        for fixture in getattr(getattr(item, "_request", None) or item, "fixturenames", []):
            self.tests_of[f"@{fixture}"].add(name_of(item))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # What is skipped here may run on the next machine.
        if report.failed or (report.skipped and not hasattr(report, "wasxfail")):
            self.cut_short.add(self.test)

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        was_on = self.watch.is_on
        self.watch.stop()
        if config.getoption("lf", False) or any("::" in path for path in config.args):
            give_up("the command collects only some cases of its tests")
        elif was_on and self.tests_of:
            (FOLDER / f"coverage-{os.getpid()}.json").write_text(json.dumps(self.measured()), "utf-8")

    def measured(self) -> dict[str, object]:
        places = {test: place for place, test in enumerate(sorted(set().union(*self.tests_of.values())))}
        of_context = {context: [places[test] for test in tests] for context, tests in self.tests_of.items()}
        files: defaultdict[str, defaultdict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for path, line, context in self.watch.lines():
            if path.startswith(TOP):
                files[path[len(TOP) :].replace(os.sep, "/")][line].update(of_context.get(context) or [SHARED])
        unsure = {places[test] for test in self.cut_short if test in places}
        for context in self.watch.starting_processes:
            unsure.update(of_context.get(context, places.values()))
        return {
            "tests": list(places),
            "files": {
                path: {line: sorted(tests) for line, tests in lines.items()} for path, lines in files.items()
            },
            "unsure": sorted(unsure),
        }
