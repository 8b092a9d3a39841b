"""A figure beside its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: str
    target: str = ""
    is_met: bool | None = None
    """None for a figure that has no target."""

    def __str__(self):
        mark = {True: "met", False: "MISSED", None: ""}[self.is_met]
        return f"  {self.what:<46}{self.value:>16}   {self.target:<20}{mark}".rstrip()


def at_most(what, value, most, form):
    """`form` prints the value and the target, as "{:.2f} s" does."""
    return Figure(what, form.format(value), f"at most {form.format(most)}", value <= most)


def at_least(what, value, least, form):
    return Figure(what, form.format(value), f"at least {form.format(least)}", value >= least)
