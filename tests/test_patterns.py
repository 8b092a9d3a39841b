import re
from pathlib import Path

import heldapart


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, as in Debian 12, `(?:ab?c)*+` matches all of aca. Write `(?>(?:…)*)`."""
    assert not [
        f"{path.name}:{number}"
        for path in Path(heldapart.__file__).parent.rglob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,{}]+\})\+", line)
    ]
