import importlib
import sys

import pytest


def import_tool(shared, name):
    """Import an external reference evaluator, which shares no code with this package."""
    if (directory := str(shared / "tools")) not in sys.path:
        sys.path.append(directory)
    return importlib.import_module(name)


@pytest.fixture(scope="session")
def judge(shared):
    return import_tool(shared, "judge")


@pytest.fixture(scope="session")
def flaws(shared):
    return import_tool(shared, "flaws")
