"""Time windows: a grid from a period and an anchor, so that machines agree without talking."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

TOKEN = r"^\d{4}-\d\d-\d\d(T\d{4})?\+[1-9]\d{0,5}[dh]$"

_HOURS = {"h": 1, "hour": 1, "d": 24, "day": 24, "w": 168, "week": 168}
_LONGEST = timedelta(days=3660)


def period_of(text: str) -> timedelta:
    found = re.fullmatch(r"(\d{1,6}) ?([a-z]+?)s?", text.strip().lower())
    if not found or found[2] not in _HOURS:
        raise ValueError("a period is a number of hours, days or weeks, such as 12h, 7d or 2w")
    period = timedelta(hours=int(found[1]) * _HOURS[found[2]])
    if not timedelta() < period <= _LONGEST:
        raise ValueError("a period is from one hour to ten years")
    return period


def moment_of(text: str) -> datetime:
    """A time with no zone is UTC, never local: local time would split the grid."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError("write it as 2026-01-05 or 2026-01-05T08:00+02:00") from None
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year is from 1900 to 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Window:
    start: datetime
    period: timedelta

    @classmethod
    def at(cls, moment: datetime, period: timedelta, anchor: datetime) -> "Window":
        anchor = anchor.replace(second=0, microsecond=0)
        return cls(anchor + (moment - anchor) // period * period, period)

    @classmethod
    def of(cls, token: str) -> "Window":
        start, _, period = token.partition("+")
        return cls(moment_of(start), period_of(period))

    @property
    def end(self) -> datetime:
        return self.start + self.period

    @property
    def token(self) -> str:
        """Names the length too, so that windows of different grids are never taken for one."""
        hours = self.period // timedelta(hours=1)
        length = f"{hours}h" if hours % 24 else f"{hours // 24}d"
        return f"{self.start:%Y-%m-%dT%H%M}".removesuffix("T0000") + f"+{length}"
