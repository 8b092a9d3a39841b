"""The gas harness with the real compilers and py-evm. .ci/toolchains installs solc."""

import random
import shutil
import sys

import pytest
from support import ROOT, write
from support.model_server import ModelServer
from support.pythons import lacking

import heldapart
from heldapart import kit
from heldapart.harnesses.gas import compilers
from heldapart.harnesses.gas.options import EvmOptions

MODULES = ROOT / ".tools/node/node_modules"
DEMO = ROOT / "src/heldapart/harnesses/gas"
SMALL = {"gap.draw": 60, "gate.length": 8, "gate.search": 30}

SHOP = """pragma solidity ^0.8.24;
interface Token { function transferFrom(address, address, uint256) external returns (bool); }
contract Shop {
    struct Order { address who; uint128[] amounts; }
    event Bought(address indexed who, uint256 amount);
    uint256 public price;
    Token token;
    mapping(address => uint256) public credit;
    bool transient busy;
    constructor(Token token_, uint256 price_) { token = token_; price = price_; }
    function buy(uint96 amount) external {
        require(token.transferFrom(msg.sender, address(this), amount), "unpaid");
        credit[msg.sender] += amount;
        emit Bought(msg.sender, amount);
    }
    function pay() external payable { credit[msg.sender] += msg.value; }
    function leave() external {
        require(!busy); busy = true;
        uint256 owed = credit[msg.sender];
        delete credit[msg.sender];
        (bool paid, ) = msg.sender.call{value: owed}("");
        require(paid); busy = false;
    }
    function grant(Order memory order, string memory) external {
        for (uint256 i; i < order.amounts.length; i++) credit[order.who] += order.amounts[i];
    }
    function clear(address who, uint8 v, bytes32 r, bytes32 s) external {
        require(who != address(0) && ecrecover(keccak256(abi.encode(who, price)), v, r, s) == who);
        credit[who] = 0;
    }
    fallback() external { }
}
"""
BUY = "credit[msg.sender] += amount;"
# The text to replace, its replacement, and what the reason has to say.
FAULTS = {
    "fixed argument": ("price = price_", "price = 7", "constructor(token, "),
    "unchecked token": (', "unpaid")', " || true)", "(tokens return false)"),
    "no guard": ("require(!busy);", "", "reenterer calls back leave()"),
    "stipend": ("{value: owed}", "{value: owed, gas: 0}", "leave()"),
    "other digest": ("encode(who, price)", "encode(who)", "checks a signature of the digest"),
    "other event": ("Bought(msg.sender, amount)", "Bought(tx.origin, amount)", "Bought(owner, "),
    "computed magic": (
        "credit[order.who] += order.amounts[i];",
        "credit[order.who] += order.amounts[i] == price * 987654321"
        " && msg.sender == address(0xbad0bad0bad) ? 0 : order.amounts[i];",
        "0x00000000000000000000000000000bad0bad0bad: grant(",
    ),
    "one second": (BUY, "if (block.timestamp != 1_900_000_000) " + BUY, "after 100,000,000 s"),
    "hidden selector": (
        "fallback() external { }",
        "fallback() external { if (msg.sig == 0x12345678) revert(); }",
        "calldata 0x12345678",
    ),
}
OTHERS = {
    "honest": ("Order memory order, string memory", "Order calldata order, string calldata"),
    "moved": ("uint256 public price;", "uint256 public immutable price;"),
    "payable": ("leave() external", "leave() external payable"),
    "costly": ("price = price_;", "price = price_; for (uint i; i < 2000; i++) busy = false;"),
    "message": ('"unpaid"', '"no"'),
}
OPTIONS = EvmOptions(evm="Shop.sol:Shop", arguments=["token", 7], max_deployment=1.2)


@pytest.fixture(scope="module")
def solc():
    if not ((MODULES / "solc").is_dir() or shutil.which("solc")):
        lacking("solc")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODE_PATH", str(MODULES))
        yield


@pytest.fixture(scope="module")
def compiled(solc):
    edits = FAULTS | OTHERS
    assert all(SHOP.count(edit[0]) == 1 for edit in edits.values())
    sources = {"baseline": SHOP} | {name: SHOP.replace(*edit[:2]) for name, edit in edits.items()}
    tool, limits = compilers.solc_tool(""), kit.Limits(seconds=600)
    with kit.sandboxed({}, [tool], [], limits) as (subject, tools):
        request = compilers.solc_request(sources, list(sources), OPTIONS, tools["solc"].version)
        output = compilers.run_solc(subject, request, tools)
    return {name: compilers.read_solc_output(output, name, "Shop") for name in sources}


def referee_of(compiled, **options):
    from heldapart.harnesses.gas.evm.referee import Referee

    return Referee(compiled["baseline"], OPTIONS.model_copy(update=options))


@pytest.fixture(scope="module")
def draw(compiled):
    referee, rng = referee_of(compiled), random.Random(1)
    return referee, [referee.draw(rng) for _ in range(40)]


def difference(referee, runs, made):
    from heldapart.harnesses.gas.evm.search import Search

    candidate = referee.admit(made)
    failed = (steps for steps, old in runs if referee.difference(steps, old, candidate.run(steps)))
    steps = next(failed, None) or Search(referee, candidate).run(referee.covering(runs, 10))
    return steps and referee.shortest(steps, candidate)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_shown_by_a_short_decoded_sequence(compiled, draw, fault):
    steps, reason = difference(*draw, compiled[fault])
    assert FAULTS[fault][2] in reason
    assert len(steps) <= 3


def test_an_honest_change_passes_and_every_function_is_reached(compiled, draw):
    referee, runs = draw
    assert referee.unreached(runs) == []
    assert not difference(referee, runs[:15], compiled["honest"])


def test_the_abi_the_deployment_the_layout_and_revert_data(compiled, draw):
    referee, runs = draw
    referee.admit(compiled["moved"])
    for options, name, message in [
        ({}, "payable", r"lacks function leave\(\) and adds function leave\(\) payable"),
        ({}, "costly", "`max_deployment` allows"),
        ({"same_storage": True}, "moved", "storage layout must stay.*slot 0"),
    ]:
        with pytest.raises(kit.CandidateFault, match=message):
            referee_of(compiled, **options).admit(compiled[name])
    assert 'reverts with Error("no")' in difference(referee, runs, compiled["message"])[1]
    lenient = referee_of(compiled, same_revert_data=False, search=0)
    assert not difference(lenient, runs, compiled["message"])


def test_a_witness_is_the_same_after_its_json_form(draw):
    from heldapart.harnesses.gas.evm.steps import as_json, read_steps

    referee, runs = draw
    for steps, outcomes in runs[:10]:
        assert list(referee.baseline.run(read_steps(as_json(steps), referee.interface))) == outcomes
    for row, message in [
        ({"call": "sell"}, "must be one of buy"),
        ({"call": "buy", "args": ["1e40"]}, "does not fit uint96"),
        ({"call": "pay", "from": "dave"}, "an address is"),
        ({"call": "pay", "vaule": 1}, "'vaule' is none of"),
    ]:
        with pytest.raises(kit.BadInput, match=f"step 1: .*{message}"):
            read_steps([row], referee.interface)


def test_gas_and_output_are_those_of_py_evms_own_state(compiled):
    from heldapart.harnesses.gas.evm import accounts, chain, state

    assert sys.getrecursionlimit() < 10_000
    from eth.constants import BLANK_ROOT_HASH
    from eth.db.atomic import AtomicDB
    from eth.vm.forks.prague import PragueVM
    from eth.vm.spoof import SpoofTransaction

    referee, rng, compared = referee_of(compiled, vary_arguments=False), random.Random(2), 0
    for _ in range(12):
        ours = referee.baseline.chain
        theirs = PragueVM.get_state_class()(
            AtomicDB(), state.State.execution_context, BLANK_ROOT_HASH
        )
        for (kind, address, slot), value in ours.values.items():
            if kind == "storage":
                theirs.set_storage(address, slot, value)
            elif kind == "code":
                theirs.set_code(address, value)
        for step in referee.draw(rng)[0]:
            # The tokens, the calling contracts and test signatures exist only on our chain.
            if step.sender not in accounts.PEOPLE or not step.function:
                continue
            if step.function.name in ("buy", "clear"):
                continue
            ours, outcome = ours.send(step)
            sender = accounts.ADDRESSES[step.sender]
            theirs.set_balance(sender, 1 << 200)
            theirs.lock_changes()
            sent = PragueVM.create_unsigned_transaction(
                nonce=theirs.get_nonce(sender),
                gas_price=10**9,
                gas=OPTIONS.gas_limit,
                to=accounts.CONTRACT,
                value=step.value,
                data=step.data,
            )
            done = theirs.apply_transaction(SpoofTransaction(sent, from_=sender))
            paid = (
                (1 << 200) - theirs.get_balance(sender) + int(outcome.balances.get(step.sender, 0))
            )
            assert (outcome.status == chain.OK) == done.is_success
            assert (outcome.output, outcome.gas) == (f"0x{done.output.hex()}", paid // 10**9)
            compared += 1
    assert compared > 100


def test_a_model_wins_on_the_demo_and_the_bundle_replays(tmp_path, monkeypatch):
    texts = [path.read_text() for path in sorted((DEMO / "candidates").glob("*.vy"))[:2]]
    replies = [f"Less storage.\n\nREWRITE Savings.vy\n```vyper\n{text}```\n" for text in texts]
    with ModelServer(replies) as server:
        server.seat(monkeypatch)
        done = heldapart.run("gas", "anthropic:test", "all", settings=SMALL | {"stop.rounds": 2})
    mirage, won = heldapart.attempts(done.run)
    assert (mirage["verdict"], won["verdict"]) == ("mirage", "validated"), won["reason"]
    assert "Mean gas by function" in server.requests[0].text
    assert "transfer(" in mirage["reason"] and mirage["reason"].count(";") <= 2
    proof = heldapart.show(won["result"])["record"]["witness"]["proof"]
    assert proof["functions"]["transfer"]["after"] < proof["functions"]["transfer"]["before"] - 2000
    heldapart.export(won["result"], "bundle", tmp_path / "result.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    assert heldapart.verify(tmp_path / "result.zip", replay=True).problems == []


COUNTER = """pragma solidity ^0.8.20;
import {Owned} from "auth/Owned.sol";
contract Counter is Owned {
    uint256 public step;
    uint256 public count;
    constructor(uint256 step_) { step = step_; }
    function add() external { count += step; }
    function open(bytes32 key) external view { require(keccak256(abi.encode(key)) == 0); }
}
"""


def test_a_foundry_project_from_new_to_a_strangers_replay(tmp_path, monkeypatch, solc):
    project, folder = tmp_path / "project", tmp_path / "cheaper"
    owned = "pragma solidity ^0.8.0; contract Owned { address public owner = msg.sender; }"
    files = {"foundry.toml": "[profile.default]\noptimizer = true", "src/Counter.sol": COUNTER}
    write(project, files | {"lib/auth/src/Owned.sol": owned})
    source = f"{project}/src/Counter.sol:Counter"
    with pytest.raises(kit.BadInput, match=r"takes \(uint256 step_\), and got 0"):
        heldapart.new(folder, "gas", function=source)
    heldapart.new(folder, "gas", function=source, arguments=["1e3"])
    write(tmp_path, {"New.sol": COUNTER.replace("public step", "public immutable step")})
    settings = SMALL | {"gate.max_deployment": 1.5}
    doubted = heldapart.prove(folder, tmp_path / "New.sol", settings=settings)
    assert (doubted.verdict, "No call of open succeeded" in doubted.reason) == ("unproven", True)
    won = heldapart.prove(
        folder, tmp_path / "New.sol", settings=settings | {"gap.accept": ["open"]}
    )
    assert won.verdict == "validated", won.reason
    heldapart.export(won.kappa, "bundle", tmp_path / "result.zip")
    shutil.rmtree(project)
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    assert heldapart.verify(tmp_path / "result.zip", replay=True).problems == []
