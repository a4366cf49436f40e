"""Finds out which lines of the project's Python run, by the cheapest means that this Python has.

The callbacks run in the middle of tests, so they call nothing that a test can replace with a mock.
"""

from __future__ import annotations

import builtins
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_NEWLOCALS
from threading import get_ident
from types import CodeType, FrameType
from typing import Any, Optional

# The functions below see the built-in names as they are now, whatever a test patches.
globals()["__builtins__"] = dict(vars(builtins))

# The line numbers that ran, under the file names that the code objects have.
Lines = dict[str, set[int]]
# What Python calls for each line of one function.
LineCallback = Callable[[FrameType, str, object], None]
# The callbacks of a module's functions, by line. A function that needs no more line events has None.
Callbacks = dict[int, Optional[LineCallback]]

# The ids of `sys.monitoring` that are not set aside for debuggers, coverage, profilers or optimizers.
FREE_TOOL_IDS = (4, 3)
# The flags of the functions whose frames can be resumed.
RESUMABLE = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
# After this many line events a function is checked, and gets no more in this test if all its lines have run.
EVENTS_BETWEEN_CHECKS = 16
# After this many checks in one test a function counts as a whole, which bounds the cost of a long loop.
# On rich and jinja a lower number saved no time, and credited up to a fifth more lines.
MAX_CHECKS = 30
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
    if not code.co_flags & CO_NEWLOCALS:
        return lines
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


class CallbackTracer(Tracer):
    """For Python before 3.12. It notes lines with `sys.settrace`.

    While another tool has that, as coverage.py or a debugger does, it notes whole functions with `sys.setprofile`.
    """

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.is_own = is_own
        self.lines: Lines = {}
        # Reading a frame's code is slow, as that is an audit event. So a function's callback is kept under its
        # module's `__file__` and the line that it starts or resumes at. A module of others has None.
        self.callbacks: dict[object, Callbacks | None] = {}
        # The callbacks that are set aside until the lines are next taken, since their functions count as a whole.
        self.set_aside: list[tuple[Callbacks, int, LineCallback | None]] = []
        self.takes = 0
        self.is_setting_trace = False
        self.is_paused = True
        self.gettrace, self.settrace = sys.gettrace, sys.settrace
        self.getprofile, self.setprofile = sys.getprofile, sys.setprofile
        self.getframe = sys._getframe
        self.main_thread = get_ident()
        self.trace, self.profile = self.call_callbacks()
        # Some tests skip themselves, or do otherwise, when they find a tracer.
        sys.gettrace = lambda: None if self.gettrace() is self.trace else self.gettrace()
        if self.gettrace() is None:
            threading.settrace(self.trace)
        else:
            threading.setprofile(self.profile)

    def call_callbacks(self) -> tuple[Any, Any]:
        """Gives the functions for `sys.settrace` and `sys.setprofile`. Every call in the process pays for one."""
        callbacks = self.callbacks

        def trace(frame: FrameType, _event: str, _argument: object) -> LineCallback | None:
            try:
                of_module = callbacks[frame.f_globals.get("__file__") or frame.f_globals.get("__name__")]
                return None if of_module is None else of_module[frame.f_lineno]
            except (KeyError, TypeError):
                return self.first_call(frame)

        def profile(frame: FrameType, event: str, _argument: object) -> None:
            if event == "call" and trace(frame, event, None):
                self.add_whole(frame, frame.f_lineno)

        return trace, profile

    def callbacks_of(self, frame: FrameType, code: CodeType) -> Callbacks:
        """Generated code, such as a dataclass's, has the globals of a module that it is no part of."""
        path = frame.f_globals.get("__file__")
        name = frame.f_globals.get("__name__")
        if path is None and type(name) is str and name.startswith("namedtuple_"):
            self.callbacks[name] = None
        if type(path) is not str or not (path == code.co_filename or code.co_filename.startswith("<frozen ")):
            return {}
        of_module = self.callbacks.setdefault(path, {} if self.is_own(code.co_filename) else None)
        # A module's own code runs once, and may start on the line of its first function.
        return {} if of_module is None or code.co_name == "<module>" else of_module

    def first_call(self, frame: FrameType) -> LineCallback | None:
        code = frame.f_code
        of_module = self.callbacks_of(frame, code)
        if not self.is_own(code.co_filename):
            return None
        start = frame.f_lineno
        if not READS_ITS_VARIABLES.isdisjoint(code.co_names):
            self.add_whole(frame, start)
            return None
        seen = self.lines.setdefault(code.co_filename, set())
        add = seen.add
        own_lines = lines_of(code)
        events_left = EVENTS_BETWEEN_CHECKS
        checks = 0
        takes = self.takes

        def on_line(frame: FrameType, _event: str, _argument: object) -> None:
            nonlocal events_left, checks, takes
            add(frame.f_lineno)
            events_left -= 1
            if events_left > 0:
                return
            events_left = EVENTS_BETWEEN_CHECKS
            checks = checks + 1 if takes == self.takes else 1
            takes = self.takes
            # Two pieces of code that start on one line share a callback.
            if (checks > MAX_CHECKS or own_lines <= seen) and frame.f_code is code:
                seen.update(own_lines)
                self.ignore_calls(code, of_module, start)
                # A generator, or a loop in another thread, may go on in the next test.
                if get_ident() == self.main_thread and not code.co_flags & RESUMABLE:
                    frame.f_trace_lines = False

        of_module[start] = on_line
        return on_line

    def add_whole(self, frame: FrameType, start: int) -> None:
        """Credits a function with all its lines, and ignores its further calls until the lines are taken."""
        code = frame.f_code
        if self.is_own(code.co_filename):
            self.lines.setdefault(code.co_filename, set()).update(lines_of(code))
            self.ignore_calls(code, self.callbacks_of(frame, code), start)

    def ignore_calls(self, code: CodeType, of_module: Callbacks, start: int) -> None:
        # A lambda in a decorator or a default starts on the line of a function that still needs its events.
        if code.co_name != "<lambda>" and (start not in of_module or of_module[start]):
            self.set_aside.append((of_module, start, of_module.get(start)))
            of_module[start] = None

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
        if self.is_setting_trace or self.gettrace() is not self.trace:
            return
        # coverage.py takes the threads' tracer too.
        if getattr(threading, "_profile_hook", None) is None:
            threading.setprofile(self.profile)
        if self.getprofile() is None:
            self.setprofile(self.profile)
            frame: FrameType | None = self.getframe()
            while frame:
                self.add_whole(frame, frame.f_code.co_firstlineno)
                frame = frame.f_back

    def is_intact(self) -> bool:
        return self.is_paused or self.gettrace() is self.trace or self.getprofile() is self.profile

    def take(self) -> Lines:
        self.takes += 1
        while self.set_aside:
            of_module, start, callback = self.set_aside.pop()
            if callback:
                of_module[start] = callback
            else:
                of_module.pop(start, None)
        taken = {}
        for path, lines in [entry for entry in list(self.lines.items()) if entry[1]]:
            # The callbacks hold on to the set, and other threads may be adding to it.
            taken[path] = lines.copy()
            lines -= taken[path]
        return taken
