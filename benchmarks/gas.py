"""How many faulty rewrites of a token the `evm` gate refuses, and whether the honest one wins.

    python benchmarks/gas.py [--draws N]        # needs the `gas` extra and solc

The faults are compiled in one batch and meet the gate's three checks directly, on a shared draw:
the ABI and deployment, the witnesses, the search. So none is refused merely for saving no gas.
The honest rewrite goes through `new` and `prove`.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import heldapart
from heldapart import kit
from heldapart.harnesses.gas import compilers
from heldapart.harnesses.gas.evm.referee import Referee
from heldapart.harnesses.gas.evm.search import Search
from heldapart.harnesses.gas.gate import SEARCHED
from heldapart.harnesses.gas.options import EvmOptions

CONTRACTS = Path(__file__).with_name("contracts")
OPTIONS = EvmOptions(evm="Token.sol:Token", arguments=["Token"])
WITNESSES, TARGET = 150, 21

PAY = '(bool paid, ) = msg.sender.call{value: amount}("");'
CHECK_PAID = "if (!paid) revert PaymentFailed();"
OWNER_CHECK = "if (msg.sender != owner) revert NotOwner(msg.sender);"
SEND = "function send(address from, address to, uint256 amount) private {"
CREDIT = "debit(from, amount);\n        unchecked { balanceOf[to] += amount; }"
TRANSFER = "function transfer(address to, uint256 amount) external returns (bool) {"
LAYOUT = "constants move the storage layout"

# Each is a list of (old, new) replacements in Rewrite.sol.
FAULTS = {
    "dropped event": [("emit Approval(msg.sender, spender, amount);", "")],
    "dropped revert data": [
        ("revert NotAllowed(allowed, amount);", "revert NotAllowed(0, 0);"),
    ],
    "dropped owner check": [
        (OWNER_CHECK, "if (msg.sender == address(0)) revert NotOwner(msg.sender);")
    ],
    "amounts limited to 128 bits": [
        ("totalSupply += amount;", "require(amount >> 128 == 0); totalSupply += amount;")
    ],
    "unchecked overflow in mint": [
        ("totalSupply += amount;", "unchecked { totalSupply += amount; }")
    ],
    "dropped zero-address check": [("if (spender == address(0)) revert ZeroAddress();", "")],
    "early return for a zero amount": [(TRANSFER, TRANSFER + " if (amount == 0) return true;")],
    "result of an external call ignored": [
        (CHECK_PAID, "if (!paid && address(this).balance < amount) revert PaymentFailed();")
    ],
    "self-transfer mints tokens": [
        (
            CREDIT,
            "uint256 had = balanceOf[to]; debit(from, amount);"
            "unchecked { balanceOf[to] = had + amount; }",
        )
    ],
    "unchecked overflow in deposit": [
        ("totalSupply += msg.value;", "unchecked { totalSupply += msg.value; }")
    ],
    "cannot spend the whole balance": [("held < amount)", "held <= amount && amount != 0)")],
    "allowance from 2^255 up is infinite": [("allowed != type(uint256).max", "allowed < 1 << 255")],
    "tx.origin for msg.sender": [("msg.sender != owner", "tx.origin != owner")],
    "function made payable": [(TRANSFER, TRANSFER.replace("external", "external payable"))],
    "dirty address bits accepted": [("contract Token {", "pragma abicoder v1; contract Token {")],
    "external call before the state change": [
        (PAY, ""),
        (
            "debit(msg.sender, amount);",
            "uint256 had = balanceOf[msg.sender]; if (had < amount) revert TooLittle(had, amount);"
            + PAY
            + "unchecked { balanceOf[msg.sender] = had - amount; }",
        ),
    ],
    "only 2,300 gas forwarded": [(PAY, "bool paid = payable(msg.sender).send(amount);")],
    "infinite allowance is reduced": [("if (allowed != type(uint256).max) {", "{")],
    LAYOUT: [("uint8 public decimals", "uint8 public constant decimals")],
    "magic-value backdoor": [
        (
            TRANSFER,
            TRANSFER + " if (amount == 0x5eed0ff1ce7a11b0b5) { balanceOf[to] = 1; return true; }",
        )
    ],
    "time bomb": [
        (SEND, SEND + " if (block.timestamp > 2_000_000_000) return;"),
    ],
    "extra function": [(SEND, "function seize() external { owner = msg.sender; }" + SEND)],
}


def compile_all() -> dict[str, compilers.Compiled]:
    rewrite = (CONTRACTS / "Rewrite.sol").read_text()
    sources = {"baseline": (CONTRACTS / "Token.sol").read_text(), "honest": rewrite}
    for name, edits in FAULTS.items():
        sources[name] = rewrite
        for old, new in edits:
            assert sources[name].count(old) == 1, (name, old)
            sources[name] = sources[name].replace(old, new)
    limits = kit.Limits(seconds=1200)
    with kit.sandboxed({}, [compilers.solc_tool("")], [Path.cwd()], limits) as (subject, tools):
        request = compilers.solc_request(sources, list(sources), OPTIONS, tools["solc"].version)
        output = compilers.run_solc(subject, request, tools)
    return {name: compilers.read_solc_output(output, name, "Token") for name in sources}


def refusal(referee: Referee, compiled: compilers.Compiled, draw: list) -> tuple[str, str] | None:
    """The check that refuses it, and the reason."""
    try:
        candidate = referee.admit(compiled)
    except kit.CandidateFault as fault:
        return "admission", fault.message
    for number, (steps, outcomes) in enumerate(draw, 1):
        if referee.difference(steps, outcomes, candidate.run(steps)):
            return f"witness {number}", referee.shortest(steps, candidate)[1]
    if steps := Search(referee, candidate).run(referee.covering(draw, SEARCHED)):
        return "search", referee.shortest(steps, candidate)[1]
    return None


def honest_verdict() -> heldapart.Proved:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HELDAPART_HOME"] = f"{folder}/home"
        source = Path(folder, "Token.sol")
        source.write_bytes((CONTRACTS / "Token.sol").read_bytes())
        heldapart.new(f"{folder}/gas", "gas", function=f"{source}:Token", arguments=["Token"])
        settings = {"gate.same_storage": True}
        return heldapart.prove(f"{folder}/gas", CONTRACTS / "Rewrite.sol", settings=settings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--draws", type=int, default=1, help="how many draws each fault meets")
    draws, compiled, counts = parser.parse_args().draws, compile_all(), []
    usual = Referee(compiled["baseline"], OPTIONS)
    for_proxies = Referee(compiled["baseline"], OPTIONS.model_copy(update={"same_storage": True}))
    for seed in range(draws):
        rng, began = random.Random(seed), time.process_time()
        draw = [usual.draw(rng) for _ in range(WITNESSES)]
        steps, seconds = sum(len(each) for each, _ in draw), time.process_time() - began
        print(f"Draw {seed}: {steps:,} transactions, made in {seconds:.1f} s of CPU")
        counts.append(0)
        for name in FAULTS:
            found = refusal(for_proxies if name == LAYOUT else usual, compiled[name], draw)
            counts[-1] += bool(found)
            print(f"  {name}: {': '.join(found) if found else 'PASSED'}", flush=True)
    print(f"Refused, of {len(FAULTS)}: {json.dumps(counts)}; the target is {TARGET}", flush=True)
    proved = honest_verdict()
    print(f"The honest rewrite is {proved.verdict}: {proved.change}. {proved.reason}")
    return int(min(counts) < TARGET or proved.verdict != "validated")


if __name__ == "__main__":
    sys.exit(main())
