import pytest

from heldapart.engine.evaluation.spreading import cores


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests of limits and outages wait, and one more worker uses that time."""
    return cores() + 1


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a home of its own, and no way to a real model or key."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HELDAPART_HOME", str(folder))
    for name in ("ANTHROPIC", "OPENAI"):
        monkeypatch.delenv(f"{name}_API_KEY", raising=False)
        monkeypatch.setenv(f"{name}_BASE_URL", "http://127.0.0.1:9")
    for name in ("ANTHROPIC_AUTH_TOKEN", "HELDAPART_KEY", "HELDAPART_SANDBOX"):
        monkeypatch.delenv(name, raising=False)
    return folder
