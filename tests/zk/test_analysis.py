"""The proof and the search, against exhaustive search on small fields; and the R1CS reader."""

import itertools
import json
import random
import struct
from collections import Counter, defaultdict

import pytest
from support import cli

from heldapart import kit
from heldapart.harnesses.zk.analysis import r1cs
from heldapart.harnesses.zk.analysis.algebra import Effort, is_odd_prime, plus, square_root
from heldapart.harnesses.zk.analysis.audit import audit
from heldapart.harnesses.zk.analysis.inputs import InputMaker, effort_for
from heldapart.harnesses.zk.analysis.model import Model, Range
from heldapart.harnesses.zk.analysis.search import Search
from heldapart.harnesses.zk.analysis.uniqueness import prove_unique

BN254 = 21888242871839275222246405745257275088548364400416034343698204186575808495617


def system(p, outputs, inputs, constraints):
    constraints = [tuple(plus({}, 1, form, p) for form in each) for each in constraints]
    wires = 1 + max(outputs + inputs, *(w for each in constraints for form in each for w in form))
    given = range(outputs + 1, outputs + inputs + 1)
    return r1cs.System(p, wires, range(1, outputs + 1), given, constraints)


def solutions(circuit):
    """Every witness, by trying each value of each wire in turn."""
    p, due = circuit.prime, defaultdict(list)
    for constraint in circuit.constraints:
        due[max((w for form in constraint for w in form), default=0) or 1].append(constraint)

    def holds(witness, constraint):
        a, b, c = (sum(k * witness[w] for w, k in form.items()) for form in constraint)
        return (a * b - c) % p == 0

    found = [(1,)]
    for wire in range(1, circuit.wires):
        longer = ((*start, value) for start in found for value in range(p))
        found = [witness for witness in longer if all(holds(witness, c) for c in due[wire])]
    return found


def bit(wire):
    return {wire: 1}, {wire: 1, 0: -1}, {}


def random_system(rng):
    """Gadgets that each rule applies to, often with a flaw or a substitution."""
    p, count = rng.choice([(3, 7), (5, 5), (5, 6), (7, 5), (11, 4), (13, 4)])
    wires, constraints = list(range(1, count + 1)), []
    inputs = rng.choice([1, 1, 2])

    def form(size=2):
        return {w: rng.randrange(1, p) for w in rng.sample([0, *wires], rng.randint(1, size))}

    for _ in range(rng.randint(1, 4)):
        x, y, z, *others = rng.sample(wires, count)
        factor = rng.choice([{2: 1}, {2: 1, 0: rng.randrange(p)}, form()])
        bits = [y, z, *others][: rng.randint(1, 3)]
        weights = {b: rng.choice([2**i, 2**i, -(2**i), i + 1]) for i, b in enumerate(bits)}
        constraints += rng.choice(
            [
                [(form(), form(), form(3))],
                [(form(), form(), {x: 1})],
                [({}, {}, form(4))],
                [({}, {}, form(4)), ({}, {}, form(4))],
                [
                    *map(bit, bits),
                    ({}, {}, {rng.choice([x, 2]): -1, 0: rng.randrange(p), **weights}),
                ],
                [(factor, {x: 1}, {0: 1, y: -1}), (factor, {y: 1}, {})],
                [(factor, {x: 1}, form()), (factor, {y: 1}, {0: 1})],
                [
                    (factor, {x: 1}, {}),
                    (plus(factor, 1, {0: 1}, p), {y: 1}, {}),
                    ({}, {}, {x: 1, y: 1, 0: -1}),
                ],
                [(factor, plus(factor, rng.randrange(p), {0: 1}, p), {})],
                [(factor, {x: 1}, {x: rng.randrange(p), 2: 1})],
            ]
        )
    if len(constraints) > 1 and rng.random() < 0.3:
        del constraints[rng.randrange(len(constraints))]
    return (
        system(p, 1, inputs, [*constraints, ({}, {}, {count: 0})])
        if any(map(any, constraints))
        else None
    )


def compare_with_exhaustive_search(seeds):
    seen = Counter()
    for seed in seeds:
        if not (circuit := random_system(rng := random.Random(seed))):
            continue
        assumed = {2: Range(0, 1)} if rng.random() < 0.1 else {}
        witnesses = [w for w in solutions(circuit) if not assumed or w[2] <= 1]
        outputs = defaultdict(set)
        for witness in witnesses:
            outputs[tuple(witness[w] for w in circuit.inputs)].add(witness[1])
        is_unique, model = all(len(each) == 1 for each in outputs.values()), Model(circuit, assumed)
        for wire, (low, width) in model.ranges.items():
            if wire < circuit.wires:
                assert all((w[wire] - low) % circuit.prime <= width for w in witnesses), seed
        found = audit(model)
        assert found.verdict != ("under-constrained" if is_unique else "unique"), seed
        assert all(tuple(witness) in witnesses for witness in found.witnesses), seed
        seen[found.verdict, is_unique and bool(witnesses)] += 1
        for given in itertools.product(range(circuit.prime), repeat=len(circuit.inputs)):
            search = Search(model, effort_for(model), rng)
            if search.solve(dict(zip(circuit.inputs, given, strict=True))):
                assert given in outputs, seed
            elif search.is_exhaustive:
                assert given not in outputs, seed
    return seen


def test_no_verdict_and_no_refusal_is_wrong_on_small_fields():
    seen = compare_with_exhaustive_search(range(400))
    assert seen["unique", True] > 40 and seen["under-constrained", False] > 100


@pytest.mark.parametrize("d", range(1, 7))
def test_edwards_addition_is_proved_only_where_it_is_complete(d):
    # x (1 + d·u·v) = u + v, with u and v free: 0 / 0 occurs if and only if d is a square.
    circuit = system(7, 1, 2, [({2: 1}, {3: 1}, {4: 1}), ({0: 1, 4: d}, {1: 1}, {2: 1, 3: 1})])
    counts = Counter(witness[2:4] for witness in solutions(circuit))
    assert (not prove_unique(Model(circuit)).doubtful) == (max(counts.values()) == 1)


def split(bits, broken=None):
    total = {bits + 1: -1} | {i + 1: 2**i for i in range(bits)}
    return system(
        BN254, bits, 1, [*(bit(i + 1) for i in range(bits) if i != broken), ({}, {}, total)]
    )


@pytest.mark.parametrize(
    ("circuit", "verdict"),
    [
        (split(32), "unique"),
        (split(253), "unique"),
        (split(254), "under-constrained"),
        (split(32, broken=17), "under-constrained"),
        (system(BN254, 1, 1, [({2: 1, 0: -(3**36)}, {1: 1}, {})]), "under-constrained"),
        (system(BN254, 1, 1, [({1: 1}, {1: 1}, {2: 1})]), "under-constrained"),
    ],
)
def test_known_faults_get_two_witnesses(circuit, verdict):
    found = audit(Model(circuit))
    assert found.verdict == verdict
    assert all(map(circuit.holds, found.witnesses))


def test_roots_and_primes():
    for p in (3, 13, 17, 97):
        roots = {value: square_root(value, p) for value in range(p)}
        assert {v for v, root in roots.items() if root is not None} == {x * x % p for x in range(p)}
        assert all(root is None or root * root % p == value for value, root in roots.items())
    primes = [n for n in range(3, 2000) if all(n % k for k in range(2, n))]
    assert list(filter(is_odd_prime, range(2000))) == primes and is_odd_prime(BN254)


def as_file(circuit, count=None, private=None, labels=None):
    def form(terms):
        packed = (struct.pack("<I", w) + k.to_bytes(32, "little") for w, k in terms.items())
        return struct.pack("<I", len(terms)) + b"".join(packed)

    sizes = (circuit.wires, len(circuit.outputs), 0, private or len(circuit.inputs), circuit.wires)
    header = struct.pack("<I", 32) + circuit.prime.to_bytes(32, "little")
    sections = {
        2: b"".join(form(terms) for each in circuit.constraints for terms in each),
        1: header + struct.pack("<IIIIQI", *sizes, count or len(circuit.constraints)),
        3: struct.pack(f"<{circuit.wires}Q", *(labels or range(circuit.wires))),
    }
    body = b"".join(struct.pack("<IQ", kind, len(data)) + data for kind, data in sections.items())
    return b"r1cs" + struct.pack("<II", 1, 3) + body


def test_a_damaged_or_oversized_file_is_refused():
    data = as_file(split(2))
    assert r1cs.read(data, "c.r1cs").constraints == split(2).constraints
    for end in range(0, len(data), 3):
        with pytest.raises(kit.BadInput, match=r"c\.r1cs"):
            r1cs.read(data[:end], "c.r1cs")
    with pytest.raises(kit.BadInput, match="the limit is 1,000,000"):
        r1cs.read(as_file(split(2), count=2**32 - 1), "c.r1cs")
    with pytest.raises(kit.BadInput, match="no odd prime"):
        r1cs.read(as_file(system(15, 1, 1, [({}, {}, {1: 3, 2: 1})])), "c.r1cs")
    for at in range(0, len(data), 4):
        try:
            r1cs.read(data[:at] + b"\xff" + data[at + 1 :], "c.r1cs")
        except kit.BadInput as refusal:
            assert "c.r1cs" in refusal.message


def test_a_wire_in_the_place_of_a_removed_input_is_no_input():
    circuit = system(BN254, 1, 1, [({}, {}, {1: 1, 2: -1})])
    found = audit(Model(r1cs.read(as_file(circuit, labels=[0, 1, 3]), "c.r1cs")))
    assert found.verdict == "unknown" and "removed 1 of the private inputs" in found.sentence


@pytest.mark.parametrize(("broken", "status"), [(None, 0), (1, 1)])
def test_the_command_exits_0_only_for_unique(tmp_path, broken, status):
    (tmp_path / "c.r1cs").write_bytes(as_file(circuit := split(3, broken)))
    (tmp_path / "c.sym").write_text("1,1,0,main.low\r\n4,4,0,main.in\r\n")
    done = cli("zk", "check", tmp_path / "c.r1cs", "--json")
    said = json.loads(done.out)
    assert (done.code, said["verdict"]) == (status, ["unique", "under-constrained"][status])
    if status:
        first, second = ([*map(int, witness)] for witness in said["witnesses"])
        assert circuit.holds(first) and circuit.holds(second) and first[4] == second[4]
        assert first != second and said["signals"] == ["1", "low", "w2", "w3", "in"]


def test_every_root_of_a_factor_is_aimed_at():
    # A zero test of x·(x − 39999), which differs from one of x at a single input.
    product = ({2: 1}, {2: 1, 0: -39999}, {3: 1})
    model = Model(
        system(BN254, 1, 1, [product, ({3: 1}, {4: 1}, {0: 1, 1: -1}), ({3: 1}, {1: 1}, {})])
    )
    found = InputMaker(model).solved(random.Random(0), Effort(10**6), prove_unique(model).factors)
    assert {witness[2] for witness in found} == {0, 39999}
