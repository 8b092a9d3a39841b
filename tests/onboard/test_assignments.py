"""Which attributes a generated witness assigns, and how an assignment is made."""

from dataclasses import dataclass

from heldapart.authoring.new.hints.attributes import assignable
from heldapart.authoring.new.hints.objects import parameters
from heldapart.behaviour.calls import build
from heldapart.core.cases import Case
from heldapart.kit import New
from heldapart.seats.swordsman.hunt.wording import call


class Account:
    def __init__(self, rate: int, tags: list[str], entries: list[int], size: int, limit: int):
        if limit < 0:
            raise ValueError(limit)
        self.rate = rate
        self.tags = list(tags)
        self.entries = entries
        self.size = size
        self.limit = limit
        self._area = self.size**2

    def add(self, amount: int) -> None:
        self.entries.append(amount * self.rate)

    @property
    def area(self) -> int:
        return self._area

    @area.setter
    def area(self, area: int) -> None:
        self._area = area


@dataclass
class Point:
    x: int


@dataclass(frozen=True)
class Fixed:
    x: int


class Clearing:
    def __setattr__(self, name, value):
        vars(self).update({name: value, "is_cleared": True})


def test_attributes_that_are_checked_derived_from_or_maintained_are_not_assigned():
    assert assignable(Account) == ["rate", "tags"]
    assert assignable(Point) == ["x"]
    assert assignable(Fixed) == []


def test_a_witness_assigns_plain_attributes_and_properties_with_a_setter():
    (helper,) = parameters(Account.add, Account)[0]["helpers"]
    assigned = [line.split('"')[3] for line in helper.splitlines() if "__setattr__" in line]
    assert assigned == ["rate", "tags", "area"]


def test_an_assignment_goes_through_the_class_unless_it_is_frozen():
    step = [["__setattr__", "x", 2]]
    assert build(New(f"{__name__}:Clearing", then=step)).is_cleared
    assert build(New(f"{__name__}:Fixed", [1], then=step)).x == 2


def test_a_counterexample_with_a_history_can_be_pasted():
    steps = [["add", 2], ["__setattr__", "rate", 5]]
    account = New("bank:Account", [3, [], [], 1, 0], then=steps)
    pasted = {"Account": Account}
    exec(call("bank:Account.add", Case([account, 10])), pasted)
    assert pasted["obj"].entries == [6, 50]
