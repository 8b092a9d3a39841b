"""Fetching from the hosts that the manifest names, and from no other."""

import functools
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from heldapart.kit import MB, Blocked

if TYPE_CHECKING:
    import ssl

SECONDS = 20
MAX_BYTES = 32 * MB
_MAX_REDIRECTS = 5


class Unreachable(Blocked):
    """A target or gateway gave no usable answer."""


class Refused(Unreachable):
    """The server answered with an error."""

    def __init__(self, host: str, status: int) -> None:
        super().__init__(f"{host} answered {status}.")
        self.status = status


def get(
    url: str, headers: Mapping[str, str] | None = None, hosts: Sequence[str] = ()
) -> tuple[bytes, str | None]:
    """The body, and the character set that the server named."""
    import httpx2

    home, deadline = urlsplit(url), time.monotonic() + 3 * SECONDS
    host = home.netloc.rpartition("@")[2]
    try:
        with httpx2.Client(timeout=SECONDS, headers=headers, verify=_trust()) as client:
            for _ in range(_MAX_REDIRECTS):
                with client.stream("GET", url) as response:
                    if response.next_request:
                        url = str(response.next_request.url)
                        _stay(url, host, hosts)
                        continue
                    if response.status_code != 200:
                        raise Refused(host, response.status_code)
                    body = bytearray()
                    for chunk in response.iter_bytes():
                        body += chunk
                        if len(body) > MAX_BYTES or time.monotonic() > deadline:
                            limits = f"{MAX_BYTES // MB} MB or {3 * SECONDS} s"
                            raise Unreachable(f"{host} went past the limit of {limits}.")
                    return bytes(body), response.charset_encoding
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise Unreachable(f"{host} cannot be reached: {error or 'timed out'}.") from None
    raise Unreachable(f"{host} redirects more than {_MAX_REDIRECTS} times.")


def _stay(url: str, host: str, others: Sequence[str]) -> None:
    there = urlsplit(url).netloc.lower()
    if not any(f".{there}".endswith(f".{name.lower()}") for name in (host, *others)):
        raise Unreachable(f"{host} redirects to {there}, which the manifest does not name.")


@functools.cache
def _trust() -> "ssl.SSLContext":
    import httpx2

    return httpx2.create_ssl_context()
