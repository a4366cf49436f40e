"""Loads the pytest plugin of `shortlist run`, unless Python or pytest is too old for it.

This file must load in any Python, so it has no annotations and no newer syntax. PYTEST_DONT_REWRITE
"""

import json
import os
import platform
import sys

import pytest

OLDEST_PYTHON = (3, 9)
OLDEST_PYTEST = 7
FOLDER = os.path.dirname(__file__)

# `version_tuple` came with pytest 7, and has a word for its first part in a build that does not know its version.
MAJOR = getattr(pytest, "version_tuple", (0,))[0]

if sys.version_info < OLDEST_PYTHON or (isinstance(MAJOR, int) and MAJOR < OLDEST_PYTEST):
    with open(os.path.join(FOLDER, "too-old"), "w") as note:
        note.write("Shortlist's plugin needs Python 3.9 and pytest 7 or later, and this is Python ")
        note.write(platform.python_version() + " with pytest " + pytest.__version__)
else:
    from shortlist_pytest_packages import describe

    pytest_plugins = ["shortlist_pytest", "shortlist_pytest_confirm"]
    with open(os.path.join(FOLDER, "order.json"), "rb") as order:
        START = json.load(order)
    SETTINGS = START["settings"]
    if SETTINGS["left_out_functions"] or START["order"]["is_quiet"]:
        pytest_plugins.append("shortlist_pytest_rewriting")
    if SETTINGS["rechecks_failures"]:
        pytest_plugins.append("shortlist_pytest_recheck")
    if SETTINGS["collects_coverage"]:
        pytest_plugins.append("shortlist_pytest_coverage")
    # xdist's workers come after its controller, and leave its file alone.
    if not os.path.exists(os.path.join(FOLDER, "packages")):
        with open(os.path.join(FOLDER, "packages"), "wb") as packages:
            packages.write(describe(SETTINGS["top"]).encode())
