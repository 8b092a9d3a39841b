"""The `gate:` block of a repository's harness."""

from pydantic import Field

from heldapart import kit

from .settings import SEARCH, TESTS, TOLERANCE


class RepositoryOptions(kit.Settings):
    repository: str
    """The commit that the baseline is. Results name it."""
    head: str | None = None
    """The commit that the candidate is, where there is only one."""
    tests: str = TESTS
    """The shell line that runs the tests."""
    workload: str | None = None
    """The shell line that is timed. The gate fills in `{seed}`."""
    build: str | None = None
    """A shell line that runs once for each version, before all else."""
    roots: list[str] = ["src", ""]  # noqa: RUF012
    """The folders that packages are imported from."""
    search: float = Field(SEARCH, gt=0, le=3600)
    """Seconds of variants, for each side."""
    tolerance: float = Field(TOLERANCE, ge=0, lt=1)
    """How far a float may be from the baseline's, as a share of it."""
    copies: dict[str, str] = {}  # noqa: RUF012
    """Files of the project that equal one of the baseline's, with the path of that one."""
