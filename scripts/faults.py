"""Seeds faults in the Python package of a scratch repository, and times commands on them."""

import ast
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).parent.parent / "target/release"
# An expression, and the text to put before and after it.
Site = tuple[ast.expr, bytes, bytes]


@dataclass
class Job:
    status: int
    seconds: float
    output: str
    summary: str


def job(*command: str | Path, limit: float = 3600) -> Job:
    start = time.perf_counter()
    done = subprocess.run(
        ["timeout", "--kill-after=10", str(limit), *command],
        env=os.environ | {"CI": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        text=True,
        errors="replace",
    )
    return Job(done.returncode, time.perf_counter() - start, done.stdout, done.stderr)


def git(*arguments: str | Path) -> None:
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def is_in_a_function(node: ast.expr) -> bool:
    return node.lineno == node.end_lineno and node.col_offset > 4


def conditions(file: Path) -> list[Site]:
    tests = (node.test for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.If))
    return [(test, b"not (", b")") for test in tests if is_in_a_function(test)]


def many_kinds(file: Path) -> list[Site]:
    """A negated condition, a number that is off by one, or a result that is lost."""
    sites = conditions(file)
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            sites.append((node, b"(", b" + 1)"))
        elif isinstance(node, ast.Return) and node.value and not isinstance(node.value, ast.Constant):
            sites.append((node.value, b"[(", b"), None][1]"))
    return [site for site in sites if is_in_a_function(site[0])]


def faults(files: list[Path], seed: int, sites_in: Callable[[Path], list[Site]]) -> Iterator[Path]:
    """Commits each fault on a branch of its own, and gives its file."""
    chance = random.Random(seed)
    sites = {file: sites_in(file) for file in files}
    candidates = [file for file in files if sites[file]]
    for number in range(10_000):
        git("switch", "--force-create", f"fault-{number}", "main")
        file = chance.choice(candidates)
        node, before, after = chance.choice(sites[file])
        lines = file.read_bytes().splitlines(keepends=True)
        line, start, end = lines[node.lineno - 1], node.col_offset, node.end_col_offset
        lines[node.lineno - 1] = line[:start] + before + line[start:end] + after + line[end:]
        file.write_bytes(b"".join(lines))
        git("commit", "--all", "--message", "Seed a fault")
        yield file
