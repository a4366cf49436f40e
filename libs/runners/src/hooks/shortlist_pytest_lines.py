"""Finds out which lines of the project's Python run, by the cheapest means that this Python has.

The callbacks run in the middle of tests, so they call nothing that a test can replace with a mock.
"""

from __future__ import annotations

import builtins
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

# The functions below see the built-in names as they are now, whatever a test patches.
globals()["__builtins__"] = dict(vars(builtins))

# The line numbers that ran, under the file names that the code objects have.
Lines = dict[str, set[int]]

# The ids of `sys.monitoring` that are not set aside for debuggers, coverage, profilers or optimizers.
FREE_TOOL_IDS = (4, 3)
# After this many line events of one file in one test, its functions count as a whole, which costs far less.
MAX_LINE_EVENTS = 20_000
# Python refreshes the dictionary of a frame's variables at each line event, which code with these names can see.
READS_ITS_VARIABLES = frozenset({"locals", "vars", "exec", "eval"})


def lines_of(code: CodeType) -> set[int]:
    """Each line of a function's own code."""
    if sys.version_info >= (3, 10):
        lines = {line for _, _, line in code.co_lines() if line}
    else:
        lines = {code.co_firstlineno}
        line = code.co_firstlineno
        for step in memoryview(code.co_lnotab).cast("b")[1::2]:
            line += step
            lines.add(line)
    # The first line is the `def`, which belongs to the code around it, unless the function has no other.
    return lines - {code.co_firstlineno} or lines


class Tracer:
    """What both ways of tracing offer. Lines may be noted during a pause too."""

    def resume(self) -> None:
        """Starts or goes on to trace the calling thread."""

    def pause(self) -> None:
        """Lets the calling thread run at full speed."""

    def stop(self) -> None:
        """Ends all tracing."""

    def make_way(self) -> None:
        """Somebody is about to call `sys.settrace`."""

    def is_intact(self) -> bool:
        """Whether it has seen every line since it resumed."""
        return True

    def take(self) -> Lines:
        """Gives the lines that ran since the last call."""
        raise NotImplementedError


def new_tracer(is_own: Callable[[str], bool]) -> Tracer:
    """`is_own` tells the project's files by their names."""
    monitoring = getattr(sys, "monitoring", None)
    for tool in FREE_TOOL_IDS:
        if monitoring and monitoring.get_tool(tool) is None:
            return MonitoringTracer(monitoring, tool, is_own)
    return CallbackTracer(is_own)


class MonitoringTracer(Tracer):
    """For Python 3.12 and later. Each line reports once, and then costs nothing until it is taken."""

    def __init__(self, monitoring: Any, tool: int, is_own: Callable[[str], bool]) -> None:
        self.tool = tool
        self.hits: list[tuple[CodeType, int]] = []
        self.set_events = monitoring.set_events
        self.set_local_events = monitoring.set_local_events
        self.line_event = monitoring.events.LINE
        disable = monitoring.DISABLE

        def on_start(code: CodeType, _offset: int) -> object:
            if is_own(code.co_filename):
                self.set_local_events(tool, code, self.line_event)
            return disable

        def on_line(code: CodeType, line: int) -> object:
            self.hits.append((code, line))
            return disable

        monitoring.use_tool_id(tool, "shortlist")
        monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
        monitoring.register_callback(tool, self.line_event, on_line)
        self.set_events(tool, monitoring.events.PY_START)

    def stop(self) -> None:
        self.set_events(self.tool, 0)

    def take(self) -> Lines:
        hits = self.hits
        self.hits = []
        lines: Lines = defaultdict(set)
        # Code objects of different files can be equal, so they are told apart by identity.
        codes: dict[int, CodeType] = {}
        previous = None
        for code, line in hits:
            if code is not previous:
                previous = codes[id(code)] = code
                of_file = lines[code.co_filename]
            of_file.add(line)
        # `restart_events` would do this too, but for all code and all tools.
        for code in codes.values():
            self.set_local_events(self.tool, code, 0)
            self.set_local_events(self.tool, code, self.line_event)
        return lines


class TracedFile:
    """What has run of one file since its lines were last taken."""

    def __init__(self, name: str, touched: set[TracedFile]) -> None:
        self.name = name
        self.touched = touched
        self.lines: set[int] = set()
        self.events_left = MAX_LINE_EVENTS
        # The functions that count as a whole, by their first lines and names.
        self.whole: set[tuple[int, str]] = set()

        def on_line(frame: FrameType, event: str, _argument: object) -> None:
            if frame.f_lineno not in self.lines and event == "line":
                self.lines.add(frame.f_lineno)
                touched.add(self)
            self.events_left -= 1
            if self.events_left < 0:
                self.add_whole(frame.f_code)
                frame.f_trace = None

        self.on_line = on_line

    def add_whole(self, code: CodeType) -> None:
        key = (code.co_firstlineno, code.co_name)
        if key not in self.whole:
            self.whole.add(key)
            self.lines |= lines_of(code)
            self.touched.add(self)

    def take(self) -> set[int]:
        lines = self.lines
        self.lines = set()
        self.whole = set()
        self.events_left = MAX_LINE_EVENTS
        return lines


class CallbackTracer(Tracer):
    """For Python before 3.12. It notes lines with `sys.settrace`.

    While another tool has that, as coverage.py or a debugger does, it notes whole functions with `sys.setprofile`.
    """

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.is_own = is_own
        self.files: dict[str, TracedFile | None] = {}
        self.touched: set[TracedFile] = set()
        # The names of modules that are known to be no part of the project. They are the quickest to check.
        self.other_modules: set[object] = set()
        self.is_setting_trace = False
        self.is_paused = True
        self.gettrace, self.settrace = sys.gettrace, sys.settrace
        self.getprofile, self.setprofile = sys.getprofile, sys.setprofile
        self.getframe = sys._getframe
        self.trace, self.profile = self.callbacks()
        # Some tests skip themselves, or do otherwise, when they find a tracer.
        sys.gettrace = lambda: None if self.gettrace() is self.trace else self.gettrace()
        if self.gettrace() is None:
            threading.settrace(self.trace)
        else:
            threading.setprofile(self.profile)

    def callbacks(self) -> tuple[Any, Any]:
        """Gives the functions for `sys.settrace` and `sys.setprofile`. Every call in the process pays for one."""
        other_modules = self.other_modules
        files = self.files

        def trace(frame: FrameType, _event: str, _argument: object) -> Any:
            if frame.f_globals.get("__name__") in other_modules:
                return None
            code = frame.f_code
            file = files.get(code.co_filename) or self.file_of(frame, code)
            if file is None:
                return None
            if file.events_left >= 0 and READS_ITS_VARIABLES.isdisjoint(code.co_names):
                return file.on_line
            file.add_whole(code)
            return None

        def profile(frame: FrameType, event: str, _argument: object) -> None:
            if event == "call" and frame.f_globals.get("__name__") not in other_modules:
                self.add_whole(frame)

        return trace, profile

    def file_of(self, frame: FrameType, code: CodeType) -> TracedFile | None:
        name = code.co_filename
        if name not in self.files:
            self.files[name] = TracedFile(name, self.touched) if self.is_own(name) else None
        file = self.files[name]
        # Generated code, such as a dataclass's, has the globals of a module that it is no part of.
        if file is None and (name == frame.f_globals.get("__file__") or name.startswith("<frozen ")):
            module = frame.f_globals.get("__name__")
            if module not in (None, "__main__"):
                self.other_modules.add(module)
        return file

    def add_whole(self, frame: FrameType) -> None:
        code = frame.f_code
        if file := self.file_of(frame, code):
            file.add_whole(code)

    def set_own_trace(self, function: Any) -> None:
        self.is_setting_trace = True
        self.settrace(function)
        self.is_setting_trace = False

    def resume(self) -> None:
        self.is_paused = False
        if self.gettrace() is None:
            self.set_own_trace(self.trace)
        elif self.gettrace() is not self.trace and self.getprofile() is None:
            self.setprofile(self.profile)

    def pause(self) -> None:
        self.is_paused = True
        if self.gettrace() is self.trace:
            self.set_own_trace(None)
        if self.getprofile() is self.profile:
            self.setprofile(None)

    def stop(self) -> None:
        self.pause()
        if getattr(threading, "_trace_hook", None) is self.trace:
            threading.settrace(None)  # type: ignore[arg-type, unused-ignore]
        if getattr(threading, "_profile_hook", None) is self.profile:
            threading.setprofile(None)

    def make_way(self) -> None:
        if self.is_setting_trace:
            return
        # coverage.py takes the threads' tracer too.
        if getattr(threading, "_profile_hook", None) is None and self.gettrace() is self.trace:
            threading.setprofile(self.profile)
        if self.gettrace() is self.trace and self.getprofile() is None:
            self.setprofile(self.profile)
            frame: FrameType | None = self.getframe()
            while frame:
                self.add_whole(frame)
                frame = frame.f_back

    def is_intact(self) -> bool:
        return self.is_paused or self.gettrace() is self.trace or self.getprofile() is self.profile

    def take(self) -> Lines:
        lines = {}
        while self.touched:
            file = self.touched.pop()
            lines[file.name] = file.take()
        return lines
