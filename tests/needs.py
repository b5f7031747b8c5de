"""Skip marks for tests that need more than a fresh clone."""

import os
import shutil

import pytest

root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"needs {name} on the PATH")
