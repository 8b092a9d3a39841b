import json
from pathlib import Path

import pytest
from release import scenes

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def then(release):
    """Reads what was recorded of the release."""
    return lambda name: json.loads((release / f"{name}.json").read_bytes())


@pytest.fixture
def sample(release, tmp_path, monkeypatch):
    """A copy of what the release stored, with its home in use."""
    copy = scenes.opened_copy(release, tmp_path)
    monkeypatch.setenv("HELDAPART_HOME", str(copy / "home"))
    return copy
