"""Telling a file of passwords or private keys from the rest of a project."""

import re

_BY_NAME = re.compile(
    r"(?:.*[._-])?(?:secrets?|credentials?)(?:\.(?:json|ya?ml|toml|ini|cfg|txt|csv))?"
    r"|.*\.(?:env|p12|pfx|jks|tfvars|tfstate)"
)
_MAY_HOLD_A_KEY = re.compile(r"[^.]*|.*\.(?:pem|key|asc|json|ya?ml|txt)")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY")


def holds_credentials(name: str, data: bytes) -> bool:
    """Source code never counts, since a candidate may have to import it."""
    name = name.rpartition("/")[2].lower()
    return bool(
        _BY_NAME.fullmatch(name) or (_MAY_HOLD_A_KEY.fullmatch(name) and _PRIVATE_KEY.search(data))
    )
