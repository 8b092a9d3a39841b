"""The two files that people write: the terms, which the Mage edits, and the person's intent."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field

from heldapart import kit

from .catalogue import AGREEMENTS, FEATURES, SPELLS
from .site import Site, ascii_host

MOST_SPELLS = 6
MOST_BLOCKED = 1000


def _one_of(what: str, known: Iterable[str]) -> Callable[[str], str]:
    spelt = {name.lower(): name for name in known}

    def check(name: str) -> str:
        if found := spelt.get(name.strip().lower()):
            return found
        listing = ", ".join(spelt.values())
        raise ValueError(f"`{kit.clip(name, 60)}` is not {what}, which are {listing}")

    return check


def _need(name: str) -> str:
    return (
        ascii_host(name) if "." in name else _one_of("a host or among the features", FEATURES)(name)
    )


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [] if value is None else value


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise ValueError("a spell can be cast once")
    return names


Agreement = Annotated[str, AfterValidator(_one_of("among the registry's agreements", AGREEMENTS))]
_Spell = Annotated[str, AfterValidator(_one_of("among the spells", SPELLS))]
_Listed = BeforeValidator(_as_list)


class Intent(kit.Settings):
    needs: Annotated[tuple[Annotated[str, AfterValidator(_need)], ...], _Listed] = ()
    """Features, or hosts, that have to keep working."""
    friction: int = Field(default=3, ge=0)
    """How many interruptions a page may cost."""
    weakest: Agreement = "SD-BASE-A"
    """The least protective agreement that the person will sign."""


class Terms(kit.Settings):
    agreement: Agreement
    """the id of an agreement, such as SD-BASE."""
    spells: Annotated[tuple[_Spell, ...], _Listed, AfterValidator(_distinct)] = Field(
        default=(), max_length=MOST_SPELLS
    )
    block: Annotated[tuple[Annotated[str, AfterValidator(ascii_host)], ...], _Listed] = Field(
        default=(), max_length=MOST_BLOCKED
    )
    blade: int | None = None
    """The proposer's claim, if it makes one. It is checked, and never used."""
    hash: str | None = None
    """Likewise."""

    @classmethod
    def parse(cls, text: str, name: str = "terms.yaml") -> Self:
        return kit.YamlFile.parse(text, name).check(cls)

    def as_text(self) -> str:
        hosts = "".join(f'\n  - "{host}"' for host in self.block) or " []"
        return f"agreement: {self.agreement}\nspells: [{', '.join(self.spells)}]\nblock:{hosts}\n"

    def changed(self, **values: Any) -> Self:
        """Other terms, of which the old claims would not be true."""
        return self.model_copy(update={"blade": None, "hash": None, **values})


def hexagram(spells: Iterable[str]) -> list[int]:
    """Six lines from the bottom, in the order cast: 1 for a yang spell, else 0."""
    lines = [int(SPELLS[name].yang) for name in spells]
    return lines + [0] * (MOST_SPELLS - len(lines))


def blade_of(spells: Iterable[str]) -> int:
    return sum(line << place for place, line in enumerate(hexagram(spells)))


def constellation_hash(site: Site, terms: Terms) -> str:
    """Reordering the spells, or casting a twin, makes no new constellation to spend."""
    effects = sorted({SPELLS[name].effect for name in terms.spells})
    return kit.kappa({"domain": site.domain, "agreement": terms.agreement, "effects": effects})
