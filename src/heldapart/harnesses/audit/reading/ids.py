"""Claim ids: their spellings, bands such as C18-C37, and the ids that file names give."""

import functools
import re
from typing import NamedTuple

RANGE = re.compile(r"\s?(?:[-–]|\.\.|to|through)\s?")
_MAX_BAND = 500
_NUMBERED = re.compile(r"((?:[A-Za-z]+[-_ ]?){0,5}?)(\d{1,5})(?:[-_ .]+(.*))?")
_DATE = re.compile(r"(?:19|20)\d\d[-_.]?\d\d")
_INDEX = re.compile(r"/(?:readme|_?index)(?=\.[^/]*$)", re.IGNORECASE)
_COMPANION = re.compile(
    r".*\b(?:amend|addend|appendi|annex|supplement|errat|follow-?up|implementation-(?:p|s|r|g)).*"
    r"|^(?:\d{1,4}|[a-z]\d|(?:part|phase|stage|step|rev).?\d\w?)-.*"
    r"|(?:(?:^|-)(?:implementation|impl|plan|spec|tasks|notes|review|summary|report|status|research"
    r"|checklist|evidence|progress|prompt|draft|v\d+))+$"
)


class Numbered(NamedTuple):
    """What the name of a file such as `adr/0002-use-redis.md` says."""

    id: str
    series: str
    """Its folder and prefix. Projects number each series from one."""
    slug: str
    others: tuple[str, ...]
    """What else prose may call it, where the name has a bare number."""
    is_formal: bool = False
    """Whether its text has a record's form."""

    @property
    def subject(self) -> str:
        """The slug without what marks a companion: a translation, a plan, an amendment."""
        if re.match(r"[A-Z]-", self.slug):  # RFC-004-A is an addendum to RFC-004
            return ""
        return _COMPANION.sub("", re.sub(r"[_ ]", "-", self.slug.partition(".")[0].lower()))


@functools.cache
def id_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![0-9A-Za-z_#])(?:{pattern})(?![0-9A-Za-z_]|\.\d)")


def spelled(name: str) -> str:
    """`ADR #7` and `ADR 7` are written `ADR-7`."""
    return re.sub(r"-?[ #]+(?=\d)", "-", name)


@functools.lru_cache(maxsize=1 << 14)
def split_id(name: str) -> tuple[str, int]:
    """The letters and the number. It orders ids, and is the same for `ADR-7` and `ADR-0007`."""
    stem = name.rstrip("0123456789")
    return stem, int(name[len(stem) :][:18] or 0)


def band(first: str, last: str) -> list[str]:
    """Every id from one to the other; none if they are no band."""
    (stem, low), (other, high) = split_id(first), split_id(last)
    if not stem.endswith(other) or not 0 < high - low <= _MAX_BAND:
        return []
    return [f"{stem}{n:0{len(first) - len(stem)}}" for n in range(low, high + 1)]


def in_band(text: str) -> list[str]:
    """The ids of a register's entry such as `C18-C37`; none if it is one id."""
    found = re.fullmatch(rf"(\D+\d+){RANGE.pattern}(\D*\d+)", text)
    return band(found[1], found[2]) if found else []


def numbered(path: str, title: str, pattern: str) -> Numbered | None:
    """The id that a file's name gives it, or a README's folder.

    The letters come from the name, the title or the folders. Four digits need none.
    """
    folder, _, name = _INDEX.sub("", path).rpartition("/")
    found = _NUMBERED.fullmatch(name.rpartition(".")[0][:200])
    if not found or _DATE.match(name, found.start(2)):
        return None
    prefix, digits = found[1].upper(), found[2]
    kinds = re.findall(r"[A-Z]{2,}", prefix)
    kinds += re.findall(rf"\b([A-Z]{{2,}})[- #]*0*{int(digits)}\b", title[:40])
    if not prefix:
        words = folder.upper().replace("DECISION", "ADR")
        kinds += [word.removesuffix("S") for word in reversed(re.findall(r"[A-Z]{2,}", words))]
        if len(digits) == 4 and digits[0] == "0":
            kinds += re.findall(r"[A-Z]{2,}", pattern)
    ids = (f"{kind}{joint}{digits}" for kind in kinds for joint in ("-", ""))
    if not (fitting := list(dict.fromkeys(filter(id_pattern(pattern).fullmatch, ids)))):
        return None
    slug = (found[3] or "") if int(digits) else ""  # drafts share 0000 until they get a number
    return Numbered(fitting[0], f"{folder}/{found[1]}", slug, tuple(fitting[1:]))
