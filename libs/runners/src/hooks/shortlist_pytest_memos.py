"""Recognises a hand-written cache or lazy value in Python source.

The sign is a function that first tests some state which outlives the call, and then fills it or has it filled.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Union

Function = (ast.FunctionDef, ast.AsyncFunctionDef)
FunctionNode = Union[ast.FunctionDef, ast.AsyncFunctionDef]
# The methods that put something into a container.
FILLING_METHODS = {"setdefault", "update", "append", "extend", "add", "set", "put"}
# These set up a new object, so nothing that they write was there before.
CONSTRUCTORS = {"__init__", "__post_init__", "__setstate__"}
# The nodes whose code belongs to no function around them.
DEFINITIONS = (*Function, ast.ClassDef)
# The expressions whose value nothing else holds, or nothing can fill.
LITERALS = (ast.Constant, ast.Dict, ast.List, ast.Set, ast.DictComp, ast.ListComp, ast.SetComp)


class Lifetime(Enum):
    """How long a cache's state lasts."""

    PROCESS = "as long as a module or a class"
    CLOSURE = "as long as the function itself, which another function made"
    INSTANCE = "as long as the object that the function is a method of"


@dataclass
class Summary:
    """What one function does with state. A piece of state goes by the last name in its path."""

    written: dict[str, Lifetime]
    tested: set[str]
    called: set[str]
    returns_a_value: bool


def find_memos(source: bytes, first_lines: set[int]) -> dict[int, Lifetime]:
    """Gives the first line of each function that is a cache. Only those at `first_lines` are looked at."""
    scopes = [scope for scope in functions_in(ast.parse(source), []) if first_line(scope[-1]) in first_lines]
    nodes = [scope[-1] for scope in scopes]
    summaries = [summarize(scope[-1], scope[:-1]) for scope in scopes]
    written_by: dict[str, dict[str, Lifetime]] = {}
    for node, summary in zip(nodes, summaries):
        if node.name not in CONSTRUCTORS:
            written_by.setdefault(node.name, {}).update(summary.written)
    memos = {}
    for node, summary in zip(nodes, summaries):
        written = dict(summary.written)
        variables = variables_of(node)
        for name in summary.called:
            for state, lifetime in written_by.get(name, {}).items():
                # An inner function that fills a variable of this one keeps nothing beyond the call.
                if lifetime is not Lifetime.CLOSURE or state not in variables:
                    written[state] = lifetime
        lifetimes = {written[state] for state in summary.tested if state in written}
        if Lifetime.PROCESS in lifetimes:
            memos[first_line(node)] = Lifetime.PROCESS
        elif Lifetime.CLOSURE in lifetimes:
            memos[first_line(node)] = Lifetime.CLOSURE
        elif lifetimes and summary.returns_a_value and node.name not in CONSTRUCTORS:
            memos[first_line(node)] = Lifetime.INSTANCE
    return memos


def functions_in(node: ast.AST, outer: list[FunctionNode]) -> Iterator[list[FunctionNode]]:
    """Gives each function after those that it is nested in."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield [*outer, child]
            yield from functions_in(child, [*outer, child])
        elif not isinstance(child, ast.expr):
            yield from functions_in(child, outer)


def first_line(function: FunctionNode) -> int:
    """The line that the function's code object starts at."""
    return min([function.lineno, *(decorator.lineno for decorator in function.decorator_list)])


def own_nodes(statements: list[ast.stmt]) -> list[ast.AST]:
    nodes: list[ast.AST] = list(statements)
    for node in nodes:
        if not isinstance(node, DEFINITIONS):
            nodes.extend(ast.iter_child_nodes(node))
    return nodes


def path_of(node: ast.AST) -> list[str]:
    """`cls._cache` for `cls._cache[key]` and for `type(cls)._cache`. It is empty for what has no such path."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Subscript):
        return path_of(node.value)
    if isinstance(node, ast.Attribute):
        owner = ["cls"] if is_call_of(node.value, "type") else path_of(node.value)
        return [*owner, node.attr] if owner else []
    return []


def is_call_of(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name


def names_in(node: ast.AST) -> set[str]:
    """Strings count too, for `hasattr` and `__dict__`."""
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            names.add(part.id)
        elif isinstance(part, ast.Attribute):
            names.add(part.attr)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            names.add(part.value)
    return names


def summarize(function: FunctionNode, outer: list[FunctionNode]) -> Summary:
    nodes = own_nodes(function.body)
    summary = Summary({}, set(), set(), returns_a_value=False)
    targets: list[ast.AST] = []
    # What each variable is assigned from, since `hit = cache.get(key)` and `if hit` test the cache.
    sources: dict[str, list[ast.expr]] = {}
    for node in nodes:
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                targets.extend(target.elts if isinstance(target, ast.Tuple) else [target])
                if isinstance(target, ast.Name):
                    sources.setdefault(target.id, []).append(node.value)
        elif isinstance(node, (ast.If, ast.IfExp)):
            summary.tested |= names_in(node.test)
        elif isinstance(node, ast.BoolOp):
            summary.tested |= names_in(node.values[0])
        elif isinstance(node, ast.Try) and node.handlers or is_suppressing(node):
            summary.tested |= names_in(first_attempted(node))
        elif isinstance(node, ast.Return) and node.value:
            summary.returns_a_value = True
        elif isinstance(node, ast.Call):
            summary.called.update(path_of(node.func)[-1:])
            targets.extend(targets_of_call(node))
    for variable in summary.tested & sources.keys():
        summary.tested.update(*map(names_in, sources[variable]))

    local = variables_of(function)
    enclosed = enclosed_state(function, outer)
    for written in targets:
        path = path_of(written)
        if path and path[0] in local and not isinstance(written, ast.Name):
            # A variable may be another name for the state, as after `cache = self._cache`.
            aliased = [value for value in sources.get(path[0], []) if not isinstance(value, ast.Subscript)]
            path = next((path_of(value) + path[1:] for value in aliased if path_of(value)), path)
        if lifetime := lifetime_of(path, local, enclosed):
            summary.written[path[-1]] = lifetime
    return summary


def first_attempted(block: ast.AST) -> ast.AST:
    """The statement that a `try` or `suppress` starts with, without the handlers of a `try` within it."""
    first: ast.AST = block.body[0]  # type: ignore[attr-defined]
    return first_attempted(first) if isinstance(first, ast.Try) else first


def variables_of(function: FunctionNode) -> set[str]:
    """The names that each call of the function binds anew."""
    variables = fresh_parameters(function.args)
    declared: set[str] = set()
    for node in own_nodes(function.body):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            variables.add(node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            variables.add(node.name)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            declared.update(node.names)
    return variables - declared


def enclosed_state(function: FunctionNode, outer: list[FunctionNode]) -> set[str]:
    """The outer functions' variables that cannot be another name for state that lasts longer than the closure."""
    fresh: set[str] = set()
    for scope in outer:
        variables = variables_of(scope)
        given = {node.arg for node in ast.walk(scope.args) if isinstance(node, ast.arg)}
        if scope.args.kwarg:
            given.remove(scope.args.kwarg.arg)
        for node in own_nodes(scope.body):
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and not isinstance(node.value, LITERALS):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                given.update(*map(names_in, targets))
        fresh = (fresh | variables) - given
    nodes = own_nodes(function.body)
    return fresh - {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def is_suppressing(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and "suppress" in names_in(node.items[0].context_expr)


def targets_of_call(call: ast.Call) -> list[ast.AST]:
    """What a call writes to, spelled as the target of an assignment."""
    if isinstance(call.func, ast.Attribute) and call.func.attr in FILLING_METHODS:
        return [ast.Subscript(call.func.value, call)]
    if is_call_of(call, "setattr") and len(call.args) > 1:
        owner, name = call.args[:2]
        # A name that is in a variable goes by the variable's, as it does in `hasattr`.
        return [ast.Attribute(owner, attribute) for attribute in names_in(name)]
    return []


def fresh_parameters(arguments: ast.arguments) -> set[str]:
    """The parameters but those whose default is a container, which every call shares."""
    positional = arguments.posonlyargs + arguments.args
    defaults = [*zip(reversed(positional), reversed(arguments.defaults))]
    shared = {
        parameter.arg
        for parameter, default in [*defaults, *zip(arguments.kwonlyargs, arguments.kw_defaults)]
        if isinstance(default, (ast.Dict, ast.List, ast.Call))
    }
    parameters = [*positional, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg]
    return {parameter.arg for parameter in parameters if parameter} - shared


def lifetime_of(path: list[str], local: set[str], enclosed: set[str]) -> Lifetime | None:
    if not path or (len(path) == 1 and path[0] in local and path[0] != "self"):
        return None
    if path[0] == "self" and "__class__" not in path:
        return Lifetime.INSTANCE
    if path[0] in ("cls", "self"):
        return Lifetime.PROCESS
    if path[0] in local:
        return None
    return Lifetime.CLOSURE if path[0] in enclosed else Lifetime.PROCESS
