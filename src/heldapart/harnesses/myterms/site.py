"""A site's address, and its statement at /.well-known/myterms-configuration."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from heldapart import kit

from .catalogue import AGREEMENTS

CONFIGURATION_PATH = "/.well-known/myterms-configuration"
MOST_JSON = 64 << 10

_HOST = re.compile(r"(?=.{1,253}$)[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f:]+")


def ascii_host(host: str) -> str:
    """One spelling for each host. Raises ValueError for what is not one."""
    plain = host.strip().rstrip(".").lower().encode("idna").decode()
    if not _HOST.fullmatch(plain):
        raise ValueError(f"`{kit.clip(host, 80)}` is not a host name, such as ads.example.com")
    return plain


@dataclass(frozen=True)
class Site:
    origin: str
    host: str

    @classmethod
    def of(cls, address: str) -> Self:
        """The site that an address lies on. HTTPS is assumed."""
        try:
            parts = urlsplit(address if "://" in address else f"https://{address}")
            host, port = ascii_host(parts.hostname or ""), parts.port
        except ValueError:
            raise kit.BadInput(
                f"`{kit.clip(address, 80)}` is not a site.", "Write it as https://shop.example."
            ) from None
        if parts.scheme != "https" and not (parts.scheme == "http" and _is_loopback(host)):
            raise kit.BadInput(f"{host} is not named by an HTTPS address.", f"Use https://{host}.")
        usual = 443 if parts.scheme == "https" else 80
        place = f"[{host}]" if ":" in host else host
        if port not in (None, usual):
            place += f":{port}"
        return cls(f"{parts.scheme}://{place}", host)

    @property
    def domain(self) -> str:
        return self.host.removeprefix("www.")

    def is_called(self, name: str) -> bool:
        """Whether `name` is its origin, its host and port, or its domain."""
        name = name.lower().rstrip("/")
        return name in (self.origin, self.origin.partition("://")[2], self.host, self.domain)


@dataclass(frozen=True)
class Statement:
    agreements: tuple[str, ...] = ()
    """The registered ones that the site lists, most protective first."""
    counter: str | None = None
    did: str | None = None
    """The key that the site signs its answers with."""

    @classmethod
    def parse(cls, data: bytes, name: object) -> Self:
        """Codes outside the registry, and a counter-offer that is not listed, are ignored."""
        found = kit.parse_json(data, name)
        if not isinstance(found, dict) or not isinstance(found.get("agreements"), list):
            raise kit.BadInput(f"{name}: a site's configuration needs a list `agreements`.")
        codes = [_code(entry) for entry in found["agreements"]]
        known = tuple(code for code in AGREEMENTS if code in codes)
        counter, did = _code(found.get("counterOffer")), found.get("did")
        return cls(
            known,
            counter if counter in known else next(iter(known), None),
            did if isinstance(did, str) else None,
        )

    @property
    def open(self) -> tuple[str, ...]:
        """What may be offered. A site that lists nothing has ruled nothing out."""
        return self.agreements or tuple(AGREEMENTS)


def _code(entry: object) -> str:
    code = entry.get("code") if isinstance(entry, dict) else entry
    return code.strip().upper() if isinstance(code, str) else ""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
