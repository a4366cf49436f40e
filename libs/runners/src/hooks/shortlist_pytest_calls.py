"""Estimates which of the project's functions one of them may call, from the names in its code."""

from __future__ import annotations

import gc
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from inspect import CO_NEWLOCALS
from types import CodeType, FunctionType, ModuleType
from typing import Any

from shortlist_pytest_watch import namespace_of

# The type of what `functools.cache` and `functools.lru_cache` make.
FUNCTOOLS_CACHE = type(lru_cache(int))
# A search for what a value wraps or holds stops after this many objects.
MAX_CONTENTS = 100
# A name that no namespace explains stands for the project's functions of that name, if there are at most so many.
MAX_NAMESAKES = 2
# These are far more likely to be a built-in type's than the project's.
COMMON_NAMES = {
    name for kind in (str, bytes, int, list, dict, set, re.Pattern, re.Match) for name in dir(kind)
}
# Python calls these methods without their names appearing anywhere.
BASIC_METHODS = {"__new__", "__init__", "__post_init__", "__getattr__", "__call__"}
IMPLICIT_METHODS = {name for name in COMMON_NAMES if name.startswith("__") and name != "__repr__"}
IMPLICIT_METHODS |= {*BASIC_METHODS, "__next__", "__enter__", "__exit__"}
OPERATORS = IMPLICIT_METHODS - BASIC_METHODS


def is_class(value: object) -> bool:
    """Unlike `isinstance`, this never asks a proxy for its `__class__`."""
    return issubclass(type(value), type)


def attributes_of(holder: object) -> dict[str, Any]:
    """What a module or a class itself defines."""
    return dict(vars(type)["__dict__"].__get__(holder)) if is_class(holder) else dict(namespace_of(holder))


def contents(value: Any) -> list[Any]:
    """A value and what it wraps or holds, nearest first. It runs none of their code."""
    found = [value]
    for part in found:
        kind = type(part)
        if kind is FunctionType:
            inner = [*(part.__closure__ or ()), *vars(part).values()]
        elif kind is FUNCTOOLS_CACHE:
            inner = list(vars(part).values())
        elif is_class(part) or issubclass(kind, ModuleType):
            inner = []
        else:
            inner = gc.get_referents(part)
        # What the collector does not track holds only text and numbers.
        found.extend(filter(gc.is_tracked, inner[: MAX_CONTENTS - len(found)]))
    return found


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def own_modules(is_own: Callable[[str], bool]) -> dict[str, object]:
    """The project's loaded modules, by their files."""
    modules: dict[str, object] = {}
    for module in list(sys.modules.values()):
        path = namespace_of(module).get("__file__")
        if isinstance(path, str) and is_own(path):
            modules[path] = module
    return modules


def with_classes(module: object) -> list[object]:
    """A module, and the classes that it defines."""
    holders = [module]
    name = namespace_of(module).get("__name__")
    for holder in holders:
        for value in attributes_of(holder).values():
            is_own_class = is_class(value) and attributes_of(value).get("__module__") == name
            if is_own_class and not any(value is known for known in holders):
                holders.append(value)
    return holders


class Calls:
    """The project's loaded code. `module_codes` has the code of each module that has run."""

    def __init__(self, module_codes: list[CodeType], is_own: Callable[[str], bool]) -> None:
        self.is_own = is_own
        self.modules = own_modules(is_own)
        holders = [holder for module in self.modules.values() for holder in with_classes(module)]
        # The attributes of each of the project's modules and classes, under its identity.
        self.attributes = {id(holder): attributes_of(holder) for holder in holders}
        self.classes: list[Any] = [holder for holder in holders if is_class(holder)]
        codes = (code for module in module_codes for code in with_nested(module))
        self.functions = [code for code in codes if code.co_flags & CO_NEWLOCALS]
        self.namesakes: defaultdict[str, list[CodeType]] = defaultdict(list)
        # The functions that use each global or attribute name.
        self.mentioning: defaultdict[str, list[CodeType]] = defaultdict(list)
        for code in self.functions:
            self.namesakes[code.co_name].append(code)
            for name in code.co_names:
                self.mentioning[name].append(code)
        self.class_of_method: dict[int, Any] = {}
        for kind in self.classes:
            for value in self.attributes[id(kind)].values():
                self.class_of_method.update((id(code), kind) for code in self.codes_in(contents(value)))

    def codes_in(self, values: Iterable[Any]) -> list[CodeType]:
        """The code of those values that are functions of the project."""
        codes = (value.__code__ for value in values if type(value) is FunctionType)
        return [code for code in codes if self.is_own(code.co_filename)]

    def reachable(self, start: list[CodeType]) -> list[CodeType]:
        """Some functions, and those that they may call, directly or not.

        A method counts if its name is mentioned and its class is too, which is Bacon and Sweeney's rapid type analysis.
        """
        reached: dict[int, CodeType] = {}
        names = set(IMPLICIT_METHODS)
        # The attributes that have not been followed yet, of each class and module that is mentioned.
        unfollowed: dict[int, dict[str, Any]] = {}
        values: list[Any] = []
        for code in start:
            if kind := self.class_of_method.get(id(code)):
                for relative in (*kind.__mro__, *type.__subclasses__(kind)):
                    # Operators are seldom used on `self`, and following them would reach most of a class.
                    attributes = self.attributes.get(id(relative), {})
                    unfollowed[id(relative)] = {
                        name: attributes[name] for name in attributes.keys() - OPERATORS
                    }
        pending = list(start)
        while pending or values:
            for code in (
                inner for outer in pending for inner in with_nested(outer) if id(inner) not in reached
            ):
                reached[id(code)] = code
                names.update(code.co_names)
            pending, values = self.follow(pending, values, names, unfollowed)
            pending = [code for code in pending if id(code) not in reached]
        return list(reached.values())

    def follow(
        self, codes: list[CodeType], values: list[Any], names: set[str], unfollowed: dict[int, dict[str, Any]]
    ) -> tuple[list[CodeType], list[Any]]:
        """One step of `reachable`. Gives the functions that it finds, and the values that the next step is to open."""
        found: list[CodeType] = []
        for code in codes:
            of_module = self.attributes.get(id(self.modules.get(code.co_filename)), {})
            for name in {name for inner in with_nested(code) for name in inner.co_names}:
                if name in of_module:
                    values.append(of_module[name])
                elif name not in COMMON_NAMES and len(self.namesakes.get(name, ())) <= MAX_NAMESAKES:
                    found += self.namesakes.get(name, ())
        parts = [part for value in values for part in contents(value)]
        for part in parts:
            for holder in part.__mro__ if is_class(part) else [part]:
                if id(holder) in self.attributes and id(holder) not in unfollowed:
                    unfollowed[id(holder)] = dict(self.attributes[id(holder)])
        named = [rest.pop(name) for rest in unfollowed.values() for name in names & rest.keys()]
        return found + self.codes_in(parts), named
