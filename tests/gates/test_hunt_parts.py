"""The hunt's inputs stay inside what is declared, and its calls can be pasted."""

import random
import re
import string

import pytest

from heldapart.behaviour.variants import Hints
from heldapart.core.cases import Case
from heldapart.core.plain import New
from heldapart.seats.swordsman.hunt import aims, patterns, wording
from heldapart.seats.swordsman.hunt.aims import Aim
from heldapart.seats.swordsman.hunt.generated import Generated
from heldapart.seats.swordsman.hunt.inputs import Input
from heldapart.seats.swordsman.hunt.rows import Rows, hinted_parameters

HINTS = Hints(("..", "ZZ"), (-7, 5000, 2.5))
AIMS = [Aim(None, 5000), Aim(3, -7), Aim("a", "ZZ"), Aim(2, 10**9), Aim(0.5, 99.5)]


def explore(domain, start, rounds=300):
    """Inputs from every way of making one, each the parent of later ones."""
    rng, found = random.Random(1), [start]
    for _ in range(rounds):
        found += filter(None, [domain.varied(rng.choice(found), rng.choice(found), rng)])
    small = [made for made in found if len(made.text) < 300]
    for aim in AIMS:
        found += filter(None, domain.aimed(rng.choice(small), aim, rng))
    found += filter(None, domain.simpler(rng.choice(small)))
    return [made.case.input for made in found]


def test_a_generator_gives_only_inputs_that_it_could_give_by_chance():
    def witness(rng):
        xs = sorted(rng.sample(range(10, 99), rng.randint(2, 6)))
        name = "".join(rng.choices(string.ascii_lowercase, k=rng.randrange(1, 9)))
        coin = rng.choices(["never", "heads"], [0, 1])[0]
        return Case(
            [xs, rng.randrange(len(xs)), name, rng.uniform(1, 2), rng.randrange(0, 9, 4), coin]
        )

    domain = Generated(witness, HINTS)
    inputs = explore(domain, domain.fresh(random.Random(0)))
    assert len(set(map(repr, inputs))) > 150
    for xs, index, name, share, stepped, coin in inputs:
        assert xs == sorted(set(xs) & set(range(10, 99)))
        assert 0 <= index < len(xs) <= 6
        assert re.fullmatch("[a-z]{1,8}", name)
        assert 1 <= share <= 2
        assert (stepped, coin) in {(0, "heads"), (4, "heads"), (8, "heads")}


def test_a_longer_list_leaves_the_other_arguments_as_they_were():
    def witness(rng):
        xs = [rng.randrange(100) for _ in range(rng.randint(0, 900))]
        return Case([xs, rng.randrange(10**9)])

    domain, rng = Generated(witness, HINTS), random.Random(0)
    parent = domain.fresh(rng)
    xs, other = parent.case.input
    longer = next(filter(None, domain.aimed(parent, Aim(len(xs), 899), rng))).case.input
    assert (len(longer[0]), longer[0][: len(xs)], longer[1]) == (900, xs, other)


def test_a_generator_that_would_never_end_is_stopped():
    def witness(rng):
        return Case([[rng.random() for _ in range(rng.choice([1, 1, 1, 10**12]))]])

    made = [Generated(witness, HINTS).fresh(random.Random(seed)) for seed in (1, 5)]
    assert {each and len(each.case.input[0]) for each in made} == {1, None}


def bank():
    rng = random.Random(0)
    for _ in range(60):
        xs = sorted(rng.randrange(50) for _ in range(rng.randint(1, 9)))
        dna = "".join(rng.choices("ACGT", k=rng.randint(1, 9)))
        shop = New("shop:Cart", [[rng.randint(1, 9)]], then=[["__setattr__", "_n", 1]])
        yield Case([xs, rng.randrange(len(xs)), dna, rng.choice(["up", "down"]), shop])


def test_inputs_like_the_rows_keep_what_all_rows_have_in_common():
    cases = list(bank())
    inputs = explore(Rows(cases, (), False, True, HINTS), Input.of(cases[0]))
    assert max(len(given[2]) for given in inputs) > 100
    assert len({repr(given[4]) for given in inputs}) > 4
    for xs, index, dna, mode, shop in inputs:
        assert xs == sorted(xs)
        assert min(xs) >= 0 <= index < len(xs)
        assert re.fullmatch("[ACGT]+", dna)
        assert mode in ("up", "down")
        assert shop.then == [["__setattr__", "_n", 1]]


def test_in_a_bank_only_hinted_arguments_vary():
    source = b"def f(xs: 'list[int]', index, dna: Gene, mode: Literal['up'], *, z: int): ..."
    cases, hinted = list(bank()), hinted_parameters(source, "f")
    assert hinted == {0, "xs", "z"}
    inputs = explore(Rows(cases, hinted, False, False, HINTS), Input.of(cases[0]))
    assert any(given[0] != sorted(given[0]) for given in inputs)
    assert all(given[1:] == cases[0].input[1:] for given in inputs)
    assert not Rows(cases, (), False, False, HINTS).may_vary


def test_constants_are_worked_out_and_messages_left():
    lines = [
        "if n > 5 * 10 ** 3 or s == b'x':",
        "case -2:",
        "raise ValueError('no')",
        "9 ** 9 ** 9",
    ]
    assert aims.constants(lines) == [5000, b"x", -2, 9, 387420489]


@pytest.mark.parametrize("pattern", [r"^v\d+\.\d{2}(rc|b)?$", r"[A-F0-9]{8}-[^-]\w*", r"(?:a|b)\s"])
def test_a_pattern_matches_its_samples(pattern):
    found = patterns.samples(pattern)
    assert found
    assert all(re.fullmatch(pattern, text) for text in found)


@pytest.mark.parametrize(
    "value",
    [
        [0] * 5001,
        [*range(3000)],
        [1, *[True] * 40, 2],
        [[] for _ in range(500)],
        "ab " * 900 + "a",
        b"\0" * 999 + b"!",
        dict.fromkeys(range(999), -0.0),
        {f"k{n}" for n in range(9)},
        (float("inf"),),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_call_is_short_and_can_be_pasted(value):
    text = wording.call("lib:f", Case({"x": value}))
    assert len(text) < 90
    again = eval(text, {"f": lambda x: x})
    assert again == value
    assert isinstance(value, set) or repr(again) == repr(value)
