"""The unlock lattice: which blades a person has earned, and which constellations are spent."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from heldapart import kit

STANDING = "heldapart.myterms-standing/1"
FILE = "standing.json"

_LEVELS = ((3, 1), (10, 3), (15, 5), (30, 10), (50, 20))  # (forgings, domains) for levels 1 to 5


def asked(layer: int) -> tuple[int, int]:
    """The forgings and the distinct domains that unlock a layer, its level included."""
    forgings, domains = _LEVELS[layer - 2] if layer > 1 else (0, 0)
    return max(forgings, 3 * layer), max(domains, layer // 2)


@dataclass(frozen=True)
class Standing:
    spent: frozenset[str] = frozenset()
    """The hash of every constellation forged."""
    domains: int = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        match kit.parse_json(kit.read_bytes(path), path):
            case {"type": kind, "spent": list(spent), "domains": int(domains)} if kind == STANDING:
                return cls(frozenset(map(str, spent)), domains)
        raise kit.BadInput(
            f"{path} is not a standing that this heldapart reads.",
            "`heldapart myterms status` writes yours again.",
        )

    def as_dict(self) -> dict[str, Any]:
        return {"type": STANDING, "domains": self.domains, "spent": sorted(self.spent)}

    @property
    def level(self) -> int:
        return sum(self._has(*level) for level in _LEVELS)

    @property
    def layer(self) -> int:
        """The most yang lines that a blade may have."""
        return sum(self._has(*asked(layer)) for layer in range(1, 7))

    def refusal(self, blade: int, constellation: str) -> str | None:
        """Why this may not be forged."""
        if (layer := blade.bit_count()) > self.layer:
            forgings, domains = asked(layer)
            takes = f"{forgings} forgings" + (f" on {domains} domains" if domains > 1 else "")
            have = f"there are {len(self.spent)} on {self.domains}"
            return f"blade {blade} is locked: layer {layer} takes {takes}, and {have}"
        if constellation in self.spent:
            return f"double spend: the constellation {kit.short(constellation)} is already forged"
        return None

    def _has(self, forgings: int, domains: int) -> bool:
        return len(self.spent) >= forgings and self.domains >= domains
