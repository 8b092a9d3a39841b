"""Other versions of Python, and environments made of them."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, write


@functools.cache
def other_python(version):
    """From .ci/toolchains, pyenv or PATH."""
    places = [
        *(ROOT / ".tools").glob(f"python{version}/bin/python{version}"),
        *Path.home().glob(f".pyenv/versions/{version}.*/bin/python{version}"),
        *filter(None, [shutil.which(f"python{version}")]),
    ]
    for place in places:
        if subprocess.run([place, "-V"], capture_output=True).returncode == 0:
            return Path(place)
    return lacking(f"Python {version}")


def lacking(tool):
    """Skips the test; in CI, which installs every tool, fails it."""
    (pytest.fail if os.environ.get("HELDAPART_TEST_TOOLS") else pytest.skip)(f"{tool} is missing")


def environment(folder, python=sys.executable, files=None):
    """A virtual environment with these files installed. Returns its Python."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    write(next(folder.glob("lib/python*/site-packages")), files or {})
    return folder / "bin/python"
