"""This package's source, for a sandbox that cannot read heldapart."""

from pathlib import Path


def behaviour_files(package: str = "_heldapart_behaviour") -> dict[str, bytes]:
    """The files to pass to `Subject.with_files`, under the folder `package`."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return {f"{package}/{source.name}": source.read_bytes() for source in sources}
