import sys

import pytest

from heldapart.kit import MissingExtra


@pytest.mark.parametrize(
    ("mark", "command"),
    [
        ("pipx_metadata.json", 'pipx install --force ".[dask]"'),
        ("uv-receipt.toml", 'uv tool install --force ".[dask]"'),
        ("pyvenv.cfg", f'{sys.executable} -m pip install ".[dask]"'),
    ],
    ids=["pipx", "uv", "pip"],
)
def test_a_missing_extra_is_installed_as_heldapart_was(tmp_path, monkeypatch, mark, command):
    (tmp_path / mark).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert command in MissingExtra.of("dask", "--cluster").advice
