"""Compare Shortlist, as `init` sets it up, with pytest-testmon and plain pytest on any Python repository.

One part replays real commits as pull requests and merges. The other seeds faults, half of them outside
function bodies. Each prints a line for every pull request, and then a table. pytest's arguments follow `--`.
"""

from pathlib import Path

from comparison import compare, shared_options
from runners import Pytest, Tool


def main() -> None:
    parser = shared_options(__doc__)
    add = parser.add_argument
    add("python", type=Path, help="a Python with the project's dependencies, pytest and pytest-testmon")
    add("pytest_arguments", nargs="*", help="further arguments for pytest")
    add("--path", type=Path, default=Path(), help="the folder to import the project from, such as src")
    options = parser.parse_intermixed_args()
    runner = Pytest(options.python.absolute(), options.path, options.pytest_arguments)
    compare(options, runner, options.sources or options.path, [Tool.PEER, Tool.SHORTLIST])


if __name__ == "__main__":
    main()
