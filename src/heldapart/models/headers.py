"""Keeping the headers that are meant for one server from reaching another.

The SDKs add a gateway's headers and an organisation's id from the environment to every request,
whatever its address, and they follow redirects. So each request is checked as it leaves, and each
redirect before it is followed.
"""

import functools
import os
import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from heldapart.models.access import KEY_VARIABLES, Access

_OWN_SERVERS = {"openai": "https://api.openai.com", "anthropic": "https://api.anthropic.com"}
_ACCOUNT = {"openai": ("openai-organization", "openai-project"), "anthropic": ()}
_LOGINS = ("authorization", "x-api-key", "api-key")
_FOR_ANY_SERVER = re.compile(
    r"accept(?:-\w+)?|content-\w+|transfer-encoding|connection|host|user-agent"
    r"|anthropic-(?:version|beta)|x-stainless-.+"  # the SDKs read the last back from the request
)
_REDIRECTED = "heldapart.redirected"  # httpx hands a request's extensions on to its redirect


def hooks(access: Access, vendor: str) -> dict[str, list[Any]]:
    """The `event_hooks` of a seat's httpx client."""
    return {
        "request": [functools.partial(guard, access=access, vendor=vendor)],
        "response": [guard_redirect],
    }


def guard_redirect(response: Any) -> None:
    """An httpx response hook. A login can have any name, so only known headers go elsewhere."""
    if not response.has_redirect_location:
        return
    request = response.request
    if not _stays_on_server(str(request.url), response.headers["location"]):
        request.extensions[_REDIRECTED] = True
        for name in [name for name in request.headers if not _FOR_ANY_SERVER.fullmatch(name)]:
            del request.headers[name]


def guard(request: Any, access: Access, vendor: str) -> None:
    """An httpx request hook. `vendor` is the one whose SDK made the request."""
    if request.extensions.get(_REDIRECTED):
        return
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


def _stays_on_server(url: str, location: str) -> bool:
    try:
        return _is_same_server(_origin(url), _origin(urljoin(url, location)))
    except ValueError:
        return False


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
