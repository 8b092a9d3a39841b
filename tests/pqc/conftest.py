import pytest

pytest.importorskip("numba")
pytest.importorskip("zstandard")
