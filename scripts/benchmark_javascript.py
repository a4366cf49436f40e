"""Compare Shortlist, as `init` sets it up, with `jest --changedSince` or `vitest --changed` on any repository.

The repository must have its packages installed, with `typescript` for the faults. One part replays real commits
as pull requests and merges, and the other seeds faults. The test command follows `--`, and must pass further
flags on to the runner, as `npx jest` and `pnpm -r test` do.
"""

from pathlib import Path

from comparison import compare, shared_options
from runners import Jest, Tool, Vitest


def main() -> None:
    parser = shared_options(__doc__)
    add = parser.add_argument
    add("runner", choices=["jest", "vitest"], help="the runner that the command starts")
    add("command", nargs="+", help="the test command")
    add("--peer-on-faults", action="store_true", help="run the runner's own flag on the faults too")
    options = parser.parse_intermixed_args()
    runner = Jest(options.command) if options.runner == "jest" else Vitest(options.command)
    selectors = [Tool.PEER, Tool.SHORTLIST] if options.peer_on_faults else [Tool.SHORTLIST]
    compare(options, runner, options.sources or Path(), selectors)


if __name__ == "__main__":
    main()
