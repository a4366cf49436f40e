"""Spares pytest from rewriting the assertions of the functions that will not run, which is half of collecting.

Their assertions still hold if something calls them, and only lack pytest's explanation. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
from _pytest.assertion import rewrite
from shortlist_pytest import DEPENDENCY_MARKERS, START, from_base

LEFT_OUT: set[str] = set(START["settings"]["left_out_functions"])
# A quiet start imports every test file, and runs the tests of only one.
IDLE_FILES = {test.partition("::")[0] for test in START["order"]["skipped"] if START["order"]["is_quiet"]}
IDLE_FILES -= {test.partition("::")[0] for test in START["order"]["selected"]}
REWRITE_ASSERTS = getattr(rewrite, "rewrite_asserts", None)
WRITE_PYC = getattr(rewrite, "_write_pyc", None)
# The paths of the modules that were rewritten in part, whose bytecode a later run must not find.
PARTLY_REWRITTEN: set[str] = set()


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> list[pytest.Item] | None:
    """Only the import of an idle file matters, and its cases may be very many."""
    return [] if IDLE_FILES and from_base(collector.path) in IDLE_FILES else None


def left_out_in(body: list[ast.stmt], scope: str) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    classes = [node for node in body if isinstance(node, ast.ClassDef)]
    # A method that is left out of its own class may run in a class that inherits it.
    bases = {ast.unparse(base) for node in classes for base in node.bases}
    for node in body:
        if isinstance(node, ast.ClassDef) and node.name not in bases:
            yield from left_out_in(node.body, f"{scope}::{node.name}")
        elif (
            isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and f"{scope}::{node.name}" in LEFT_OUT
        ):
            yield node


def rewrite_the_rest(
    module: ast.Module, source: bytes, module_path: str | None = None, config: Any = None
) -> None:
    if module_path and from_base(Path(module_path)) in IDLE_FILES:
        PARTLY_REWRITTEN.add(module_path)
        return
    runs_whole = any(f"mark.{marker}".encode() in source for marker in DEPENDENCY_MARKERS)
    file = from_base(Path(module_path)) if module_path and not runs_whole else None
    hidden = [(function, function.body) for function in left_out_in(module.body, file)] if file else []
    if hidden:
        PARTLY_REWRITTEN.add(str(module_path))
    for function, _ in hidden:
        function.body = []
    if REWRITE_ASSERTS:
        REWRITE_ASSERTS(module, source, module_path, config)
    for function, body in hidden:
        function.body = body


def write_if_whole(state: Any, code: CodeType, *others: Any) -> bool:
    return code.co_filename not in PARTLY_REWRITTEN and bool(WRITE_PYC and WRITE_PYC(state, code, *others))


# Under `-O`, Python drops every assertion that pytest has not rewritten.
if __debug__ and REWRITE_ASSERTS and WRITE_PYC:
    vars(rewrite).update(rewrite_asserts=rewrite_the_rest, _write_pyc=write_if_whole)
