"""Keeping the headers that are meant for one server from reaching another.

The SDKs add a gateway's headers and an organisation's id from the environment to every request,
whatever its address, and they follow redirects. So each request is checked as it leaves.
"""

import os
from typing import Any
from urllib.parse import urlsplit

from heldapart.models.access import KEY_VARIABLES, Access

_OWN_SERVERS = {"openai": "https://api.openai.com", "anthropic": "https://api.anthropic.com"}
_ACCOUNT = {"openai": ("openai-organization", "openai-project"), "anthropic": ()}
_LOGINS = ("authorization", "x-api-key", "api-key")


def guard(request: Any, access: Access, vendor: str) -> None:
    """An httpx request hook. `vendor` is the one whose SDK made the request."""
    target, headers = _origin(str(request.url)), request.headers
    usual = os.environ.get(f"{vendor.upper()}_BASE_URL", "").strip() or _OWN_SERVERS[vendor]
    if not _is_same_server(_origin(usual), target):
        for name in _ACCOUNT[vendor]:
            headers.pop(name, None)
        lines = os.environ.get(f"{vendor.upper()}_CUSTOM_HEADERS", "").split("\n")
        custom = {(name.strip().lower(), value.strip()) for name, _, value in map(_split, lines)}
        keys = {os.environ.get(name, "").strip() for name in KEY_VARIABLES[vendor]}
        keys -= {"", access.key}
        for name, value in list(headers.items()):
            is_foreign_key = name in _LOGINS and value.removeprefix("Bearer ") in keys
            if (name, value) in custom or (is_foreign_key and access.key):
                del headers[name]
        if access.key and not any(name in headers for name in _LOGINS):
            if vendor == "anthropic" and access.variable != "ANTHROPIC_AUTH_TOKEN":
                headers["x-api-key"] = access.key
            else:
                headers["authorization"] = f"Bearer {access.key}"
    if access.key and not _is_same_server(_origin(access.base_url or usual), target):
        for name in _LOGINS:  # a redirect
            headers.pop(name, None)


def _split(line: str) -> tuple[str, str, str]:
    return line.partition(":")


def _origin(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return "", 0


def _is_same_server(meant: tuple[str, int], target: tuple[str, int]) -> bool:
    """A move from http to https stays on the same server."""
    return meant == target or (meant[1] == 80 and target == (meant[0], 443))
