"""Tells the project's files from those of Python and of installed packages."""

from __future__ import annotations

import filecmp
import os

# The names of the folders that packages are installed in.
INSTALL_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


class ProjectPaths:
    """The repository at `top`, whose Python project is in the folder `base`."""

    def __init__(self, top: str, base: str) -> None:
        self.top = os.path.realpath(top) + os.sep
        self.start = os.getcwd()
        self.separator = os.sep
        self.other_folders = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
        # Where each package that the project may have installed a copy of, as tox does, has its source.
        self.sources: dict[str, str] = {}
        for folder in (base, os.path.join(base, "src")):
            if os.path.isdir(folder):
                self.sources.update(dict.fromkeys(os.listdir(folder), os.path.realpath(folder)))

    def is_own_code(self, path: str) -> bool:
        """Whether this may be a Python file of the project. It goes by the text alone, so no mock can notice."""
        if not path.endswith(".py"):
            return False
        if installed := installed_part(path):
            return installed.partition(self.separator)[0] in self.sources
        return not path.startswith(self.other_folders)

    def in_repository(self, path: str) -> str | None:
        """Git's spelling of a path, which is empty for the root. None for one that is no part of the repository."""
        if "\0" in path:
            return None
        real = os.path.realpath(os.path.join(self.start, path))
        if installed := installed_part(real):
            folder = self.sources.get(installed.partition(os.sep)[0])
            if folder is None or not is_copy(real, os.path.join(folder, installed)):
                return None
            real = os.path.join(folder, installed)
        if not (real + os.sep).startswith(self.top):
            return None
        return real[len(self.top) :].replace(os.sep, "/")


def installed_part(path: str) -> str:
    """What follows `site-packages` in a path, if anything does."""
    for folder in INSTALL_FOLDERS:
        if folder in path:
            return path.rpartition(folder)[2]
    return ""


def is_copy(path: str, source: str) -> bool:
    try:
        return os.path.isdir(source) or filecmp.cmp(path, source, shallow=False)
    except OSError:
        return False
