"""Compare Shortlist, as `init` sets it up, with pytest-testmon and plain pytest on any Python repository.

One part replays real commits as pull requests and merges. The other seeds faults, half of them outside
function bodies. Each prints a line for every pull request, and then a table. pytest's arguments follow `--`.
"""

import argparse
import io
import sys
import tempfile
from pathlib import Path

from checkouts import Project
from processes import RELEASE, build, git
from real_commits import replay_commits
from seeded_faults import seed_faults


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("repository", type=Path, help="a git repository, which is only read")
    add("python", type=Path, help="a Python with the project's dependencies, pytest and pytest-testmon")
    add("pytest_arguments", nargs="*", help="further arguments for pytest")
    add("--until", default="HEAD", help="the last commit to replay, and the one to seed faults in")
    add("--commits", type=int, default=20, help="how many commits to replay; 0 leaves that part out")
    add("--faults", type=int, default=100, help="how many faults to seed; 0 leaves that part out")
    add("--seed", type=int, default=1, help="the random seed that draws the faults")
    add("--path", type=Path, default=Path(), help="the folder to import the project from, such as src")
    add("--sources", type=Path, help="the folder to seed faults in, if it is not all of --path")
    add("--timeout", type=float, default=300, help="the seconds after which a job counts as hanging")
    add("--binaries", type=Path, help="a folder with Shortlist's programs, in place of a release build")
    add("--keep", type=Path, help="work in this new folder and leave it, with a branch for each fault")
    return parser.parse_intermixed_args()


def main() -> None:
    options = parse_options()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    if options.binaries is None:
        build()
    project = Project(
        repository=options.repository.absolute(),
        revision=git(options.repository, "rev-parse", "--verify", f"{options.until}^{{commit}}").strip(),
        python=options.python.absolute(),
        import_path=options.path,
        pytest_arguments=options.pytest_arguments,
        binaries=(options.binaries or RELEASE).absolute(),
        job_seconds=options.timeout,
    )
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        if options.commits:
            replay_commits(project, work / "commits", options.commits)
        if options.faults:
            seed_faults(
                project, work / "faults", options.sources or options.path, options.faults, options.seed
            )


if __name__ == "__main__":
    main()
