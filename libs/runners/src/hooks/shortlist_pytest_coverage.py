"""The plugin that measures each test function's coverage. `measurement.rs` describes its output.

It has to start before the project is imported, and so before anyone knows which tests are to be measured.
It has no assertions, and pytest would spend time looking for them: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import gc
import json
import linecache
import os
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
from _pytest.assertion import rewrite
from shortlist_pytest import BASE, FOLDER, TOP, exchange, file_of, function_of
from shortlist_pytest_caches import Caches
from shortlist_pytest_lines import lines_of
from shortlist_pytest_paths import ProjectPaths
from shortlist_pytest_watch import NOBODY, SHARED, Watch, namespace_of

# These numbers are those of `markers.rs`. The first stands in place of a test, and the others of a line.
SHARED_TEST = IMPORTED = 2**32 - 1
OPENED = 0
# The names of the environment variables that some code reads.
VARIABLE = re.compile(
    r"""(?:environ(?:\.get)?[\[(]|getenv\()\s*["'](\w+)|["'](\w+)["'] (?:not )?in os\.environ"""
)

# The hooks that pytest calls around a test's fixtures and its function.
PHASE_HOOKS = [
    *(
        f"pytest_runtest_{phase}"
        for phase in ("protocol", "setup", "call", "teardown", "makereport", "logreport")
    ),
    "pytest_fixture_setup",
]

STARTED = time.time()
PATHS = ProjectPaths(str(TOP), str(BASE))
WATCH = Watch(PATHS)


@contextmanager
def paused() -> Iterator[None]:
    """Spares the cost of tracing pytest's own work."""
    WATCH.pause(WATCH.credited())
    try:
        yield
    finally:
        WATCH.resume()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Collector(config))


class Collector:
    """Tells `WATCH` on whose behalf code runs. A fixture that outlives a test is named with an `@`."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        # The cases that each function has, that the user's command selects, and that have been measured.
        self.collected: Counter[str] = Counter()
        self.selected: Counter[str] = Counter()
        self.ended: Counter[str] = Counter()
        self.partly_collected: set[str] = set()
        self.partly_run: set[str] = set()
        # The functions that are not to be measured.
        self.ruled_out: set[str] = set()
        # The function that is being measured, if one is.
        self.test = NOBODY
        # The measured functions that each name in a context stands for.
        self.tests_of: defaultdict[str, set[str]] = defaultdict(set)
        self.caches = Caches(WATCH, self.tests_of)
        self.test_files: set[str] = set()
        self.skipped: set[str] = set()
        self.has_own_phase_hook = False
        # Whether the project's code may run outside the current test's fixtures, call and teardown.
        self.traces_all_phases = True

    def has_own_implementation(self, hook: str) -> bool:
        implementations = getattr(self.config.hook, hook).get_hookimpls()
        codes = (getattr(implementation.function, "__code__", None) for implementation in implementations)
        return any(code and PATHS.is_own_code(code.co_filename) for code in codes)

    def pause_in(self, hook: str) -> Generator[None, Any, None]:
        """Wraps a hook in which pytest does much work, and the project none unless it implements the hook."""
        if WATCH.credited() and not self.has_own_implementation(hook):
            with paused():
                yield
        else:
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_generate_tests(self) -> Generator[None, Any, None]:
        WATCH.resume()
        yield
        # Until the next collector starts, pytest only makes items, of which there may be very many.
        WATCH.pause(WATCH.credited())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, None]:
        yield
        WATCH.resume()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        WATCH.resume()
        outcome = yield
        if outcome.excinfo or outcome.get_result().failed:
            self.partly_collected.add(file_of(collector))
        if not self.has_own_implementation("pytest_itemcollected") and isinstance(collector, pytest.Module):
            WATCH.pause(WATCH.credited())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        with paused():
            self.collected.update(map(function_of, items))
            self.test_files.update(map(str, {item.path for item in items}))
        yield from self.pause_in("pytest_collection_modifyitems")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, Any, None]:
        """Starts before Shortlist's own selection is applied, and ends after."""
        with paused():
            self.selected.update(map(function_of, session.items))
            self.find_partly_collected(session.items)
        yield from self.pause_in("pytest_collection_finish")
        WATCH.switch(NOBODY)
        self.has_own_phase_hook = any(map(self.has_own_implementation, PHASE_HOOKS))
        order = exchange()["order"]
        self.ruled_out = set(order["still_measured"]) | self.partly_run
        if not order["keeps_coverage"] or self.ruled_out.issuperset(map(function_of, session.items)):
            self.ruled_out.update(self.collected)
            WATCH.stop()

    def find_partly_collected(self, items: list[pytest.Item]) -> None:
        """With a test's name on the command line, or `--lf`, pytest leaves out tests and does not say which."""
        folder = self.config.invocation_params.dir
        named = [argument for argument in self.config.args if "::" in argument]
        files = {(folder / argument.partition("::")[0]).resolve() for argument in named}
        has_unknown_file = not all(file.is_file() for file in files)
        is_last_failed = self.config.getoption("lf", False)
        if files or is_last_failed:
            for item in {item.path: item for item in items}.values():
                if is_last_failed or has_unknown_file or item.path.resolve() in files:
                    self.partly_collected.add(file_of(item))
        if is_last_failed or any("[" in argument for argument in named):
            # Each function with parameters may have cases that were left out.
            self.partly_run = {function_of(item) for item in items if "[" in item.name}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        function = function_of(item)
        if function in self.ruled_out:
            yield
            return
        self.test = (function,)
        self.tests_of[function].add(function)
        if not isinstance(item, pytest.Function):
            # A doctest, for one, depends on text that never runs as the file's own code.
            WATCH.opened[str(item.path)].update(self.test)
        forget_sources()
        processes = process_state()
        counts = self.caches.counts()
        WATCH.switch(self.test)
        self.traces_all_phases = self.has_own_phase_hook or type(item) is not pytest.Function
        self.pause_between_phases()
        outcome = yield
        WATCH.switch(NOBODY)
        self.caches.note_hits(counts, self.test)
        if processes != process_state() or processes[1]:
            WATCH.unsure.add(function)
        if not outcome.excinfo:
            self.ended[function] += 1
        self.test = NOBODY

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        WATCH.resume()
        yield
        self.pause_between_phases()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        WATCH.resume()
        yield
        self.pause_between_phases()

    def pause_between_phases(self) -> None:
        if not self.traces_all_phases:
            WATCH.pause(WATCH.credited())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        outcome = yield
        if not self.test:
            return
        # The request also knows the fixtures that the test asked for as it ran.
        for fixture in getattr(getattr(item, "_request", None) or item, "fixturenames", []):
            self.tests_of[f"@{fixture}"].update(self.test)
        if outcome.excinfo or outcome.get_result().failed:
            WATCH.unsure.update(self.test)
        elif outcome.get_result().skipped and not hasattr(outcome.get_result(), "wasxfail"):
            self.note_skip(item)

    def note_skip(self, item: pytest.Item) -> None:
        self.skipped.update(self.test)
        # An edit of the test may end the skipping, though none of its lines ran.
        function = getattr(item, "function", None)
        while "__wrapped__" in namespace_of(function):
            function = namespace_of(function)["__wrapped__"]
        code = getattr(function, "__code__", None)
        if isinstance(code, CodeType):
            WATCH.credit(code.co_filename, lines_of(code), self.test)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """A fixture that outlives a test is traced whoever sets it up, since a measured test may use it later."""
        if fixturedef.scope == "function" or not WATCH.handlers:
            WATCH.resume()
            yield
            return
        outer = WATCH.context
        # Whoever uses a fixture also uses those that it asks for as it runs.
        context = (f"@{fixturedef.argname}", *(name for name in outer if name.startswith("@")))
        counts = self.caches.counts()
        WATCH.switch(context)
        WATCH.resume()
        outcome = yield
        WATCH.switch(outer)
        self.caches.note_hits(counts, context)
        if not outcome.excinfo:
            self.caches.note_lasting(outcome.get_result(), context)
        # The last to be added is the first to run, so the teardown falls to the fixture too.
        fixturedef.addfinalizer(lambda: WATCH.switch(context))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if WATCH.context[:1] == (f"@{fixturedef.argname}",):
            WATCH.switch(self.test)

    def pytest_unconfigure(self) -> None:
        WATCH.stop()
        if not self.collected:
            return
        # What follows makes many objects and no garbage, and each collection would go over the whole heap.
        collects_garbage = gc.isenabled()
        gc.disable()
        try:
            text = json.dumps(self.measurement())
        except Exception as cause:  # noqa: BLE001
            # The tests' outcome must not depend on this.
            (FOLDER / "no-coverage").write_text(f"{type(cause).__name__}: {cause}", "utf-8", "replace")
        else:
            (FOLDER / f"coverage-{os.getpid()}.json").write_text(text, "utf-8")
        # pytest collects the garbage several times as it ends.
        WATCH.ran.clear()
        if collects_garbage:
            gc.enable()

    def measurement(self) -> dict[str, object]:
        places = {function: place for place, function in enumerate(self.collected)}
        places_of = {
            name: {places[test] for test in tests if test in places} for name, tests in self.tests_of.items()
        }
        places_of[SHARED[0]] = {SHARED_TEST}

        def tests(users: Iterable[str]) -> list[int]:
            return list(set().union(*(places_of.get(user, ()) for user in users)))

        if self.ended:
            self.caches.credit_users(self.test_files)
        if self.config.inipath:
            WATCH.opened[str(self.config.inipath)].update(SHARED)
        unsure = range(len(places)) if SHARED[0] in WATCH.unsure else tests(WATCH.unsure)
        # An empty module runs a line 0, and Python gives some instructions no line.
        uses = [
            (path, [line or 1 for line in lines if line is not None], users)
            for path, sets in WATCH.ran.items()
            for lines, users in sets.items()
        ]
        uses += [(path, [OPENED], users) for path, users in WATCH.opened.items()]
        for name, users in WATCH.imported_by_name.items():
            path = namespace_of(sys.modules.get(name)).get("__file__")
            if isinstance(path, str) and PATHS.is_own_code(path):
                uses.append((path, [IMPORTED], users))
        locate = cache(PATHS.in_repository)
        files = defaultdict(list)
        for path, lines, users in uses:
            if (located := locate(path)) and (indices := tests(users)):
                files[located].append({"lines": lines, "tests": indices})
        folders = [(locate(path), tests(users)) for path, users in WATCH.listed.items()]
        check_unchanged(files)
        return {
            "functions": [
                {
                    "name": function,
                    "collected": collected,
                    "selected": self.selected[function],
                    "ended": self.ended[function],
                    "was_skipped": function in self.skipped,
                }
                for function, collected in self.collected.items()
            ],
            "partly_collected": list(self.partly_collected),
            "files": files,
            "folders": [(path, indices) for path, indices in folders if path is not None and indices],
            "unsure": list(unsure),
            "variables": list(variables_for_skipping(files)) if self.skipped else [],
        }


def forget_sources() -> None:
    """Makes a test that reads the project's source through `inspect` open it, even if another test has."""
    for path, entry in list(linecache.cache.items()):
        # Only an entry with a time can be read from its file again.
        if len(entry) > 1 and entry[1] is not None and PATHS.is_own_code(path):
            linecache.cache.pop(path, None)


def process_state() -> tuple[str, bool]:
    """How many processes `multiprocessing` has made, and whether any is running. It raises no audit event."""
    module = namespace_of(sys.modules.get("multiprocessing.process"))
    return repr(module.get("_process_counter", count(1))), bool(module.get("_children"))


def check_unchanged(paths: Iterable[str]) -> None:
    for path in paths:
        file = Path(PATHS.top, path)
        if path.endswith(".py") and file.is_file() and STARTED < file.stat().st_mtime <= time.time():
            raise RuntimeError(f"{path} was edited while the tests ran")


def variables_for_skipping(paths: Iterable[str]) -> set[str]:
    """The environment variables that are read in the files that can skip a test."""
    names: set[str] = set()
    for path in paths:
        file = Path(PATHS.top, path)
        if path.endswith(".py") and file.is_file():
            text = file.read_text("utf-8", "replace")
            if "skip" in text.lower() and ("pytest" in text or "unittest" in text):
                names.update(first or second for first, second in VARIABLE.findall(text))
    return names


# Rewriting the assertions is most of the work of collecting.
rewrite.rewrite_asserts = paused()(rewrite.rewrite_asserts)
WATCH.start()
