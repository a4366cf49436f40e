"""Describes this Python and its installed packages, in words that do not depend on where they are installed.

The plugin imports it. Shortlist also runs it by itself, with the repository's root as its argument, to learn
whether the stored coverage still holds before it starts pytest. So it imports nothing that is slow to load.
"""

from __future__ import annotations

import os
import sys

# Tests do not use these, and CI services update them unasked.
INSTALLERS = {"pip", "uv", "wheel", "shortlist_cli"}
# The files that give a project its name.
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")


def describe(top: str) -> str:
    """One line for Python, and one for each package but the project's own, whose version changes with its code."""
    top = os.path.realpath(top)
    packages = set()
    own_names = names_in_manifests(top) | names_in_manifests(os.getcwd())
    for folder in sys.path:
        if not os.path.isdir(folder):
            continue
        is_source = (os.path.realpath(folder) + os.sep).startswith(top + os.sep) and "-packages" not in folder
        for entry in os.listdir(folder):
            release, _, ending = entry.rpartition(".")
            if ending == "dist-info" or (ending == "egg-info" and not is_source):
                name, _, version = release.partition("-")
                origin = read(os.path.join(folder, entry, "direct_url.json"))
                if normalized(name) not in INSTALLERS | own_names and not is_from_folder(origin, top):
                    # A package from git keeps its version from one commit to the next.
                    commit = origin.partition('"commit_id"')[2].partition(",")[0].strip(':"} ')
                    packages.add(f"{normalized(name)} {version} {commit}".strip())
    version = ".".join(map(str, sys.version_info[:3]))
    python = f"{sys.implementation.name} {version}{getattr(sys, 'abiflags', '')} {sys.platform}"
    return "\n".join([python, *sorted(packages)])


def normalized(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def is_from_folder(origin: str, top: str) -> bool:
    """Whether the text of a package's `direct_url.json` says that it was installed from within `top`."""
    url = top.replace(os.sep, "/").replace(" ", "%20")
    return '"dir_info"' in origin and (f'{url}"' in origin or f"{url}/" in origin)


def names_in_manifests(folder: str) -> set[str]:
    """The first `name` in each manifest, which is the project's own."""
    names = set()
    for manifest in MANIFESTS:
        for line in read(os.path.join(folder, manifest)).splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "name":
                names.add(normalized(value.strip("\"', ")))
                break
    return names


if __name__ == "__main__":
    sys.stdout.buffer.write(describe(sys.argv[1]).encode())
