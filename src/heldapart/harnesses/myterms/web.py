"""The only requests that this harness makes: to the site that the person named."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import httpx2

from heldapart import kit

SECONDS = 10


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    location: str | None


def request(
    url: str, most: int, body: bytes | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """A GET, or with `body` a POST. No redirect is followed. Raises `Blocked` with no answer."""
    due, data = time.monotonic() + SECONDS, bytearray()
    # Unpacked, a small body could pass the limit many times over in one step.
    sent = {"User-Agent": "heldapart", "Accept-Encoding": "identity", **(headers or {})}
    method = "GET" if body is None else "POST"
    try:
        with httpx2.stream(method, url, content=body, headers=sent, timeout=SECONDS) as response:
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > most:
                    raise kit.BadInput(f"{url} is larger than the limit of {most >> 10:,} KB.")
                if time.monotonic() > due:
                    raise httpx2.ReadTimeout(f"it took more than {SECONDS} s")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise kit.Blocked(f"{url} gave no answer: {error or type(error).__name__}.") from None
    onward = response.next_request
    return Response(response.status_code, bytes(data), str(onward.url) if onward else None)
