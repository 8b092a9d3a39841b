"""The data that the gate judges by: agreements, spells, weights and known hosts."""

from collections.abc import Container, Iterator
from pathlib import Path

from heldapart import kit

_DATA = Path(__file__).parent / "data"


class Spell(kit.Settings):
    effect: str
    yang: bool
    weight: int
    covers: tuple[str, ...]
    costs: tuple[str, ...] = ()
    breaks: tuple[str, ...] = ()


class _Registry(kit.Settings):
    version: int
    address: str
    agreements: dict[str, tuple[str, ...]]
    spells: dict[str, Spell]
    weights: dict[str, dict[str, int]]


REGISTRY = kit.YamlFile.read(_DATA / "registry.yaml").check(_Registry)
AGREEMENTS = list(REGISTRY.agreements)
"""Most protective first."""
SPELLS = REGISTRY.spells

_hosts = kit.YamlFile.read(_DATA / "hosts.yaml").data
TRACKERS: dict[str, str] = {d: kind for kind, ds in _hosts["trackers"].items() for d in ds}
PROVIDERS: dict[str, str] = {d: feature for feature, ds in _hosts["features"].items() for d in ds}
CONSENT_MANAGERS = frozenset(_hosts["banners"])
FEATURES: list[str] = list(_hosts["features"])


def domains_of(host: str) -> Iterator[str]:
    """a.b.c, then b.c, then c."""
    while host:
        yield host
        host = host.partition(".")[2]


def listed(host: str, domains: Container[str]) -> str:
    """The longest of `domains` that `host` is, or lies under; empty if there is none."""
    return next((domain for domain in domains_of(host) if domain in domains), "")


def category(host: str) -> str:
    """A kind of tracker, `service` for the provider of a feature, or `unknown`."""
    if domain := listed(host, TRACKERS):
        return TRACKERS[domain]
    return "service" if listed(host, PROVIDERS) else "unknown"


def is_weaker(agreement: str, other: str) -> bool:
    return AGREEMENTS.index(agreement) > AGREEMENTS.index(other)
