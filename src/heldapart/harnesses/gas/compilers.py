"""Running solc and Vyper in the sandbox."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart import kit

from .options import EvmOptions

_SOLC_JS = """
const solc = require(process.argv[1]);
process.stdout.write(solc.compile(require("fs").readFileSync("input.json", "utf8")));
"""
_KNOWS_PRAGUE, _CAN_OMIT_METADATA = (0, 8, 27), (0, 8, 18)
_LONGEST_COMPLAINT = 1200


@dataclass(frozen=True)
class Compiled:
    abi: Sequence[Mapping[str, Any]]
    bytecode: bytes
    layout: Sequence[str]
    """Each storage variable's place and type."""

    def dumps(self) -> bytes:
        return json.dumps([self.abi, self.bytecode.hex(), self.layout]).encode()

    @classmethod
    def loads(cls, data: bytes) -> "Compiled":
        abi, bytecode, layout = json.loads(data)
        return cls(abi, bytes.fromhex(bytecode), layout)


def split_target(target: str) -> tuple[str, str]:
    """The file, and the contract's name if one is given."""
    if not (found := re.fullmatch(r"(.+\.sol)(?::([\w$]+))?|(.+\.vy)(?::\w+)?", target)):
        raise kit.BadInput(
            f"{target[:200]!a} names no contract.", "Write Token.sol:Token, or Token.vy."
        )
    return found[1] or found[3], found[2] or ""


def solc_tool(version: str) -> kit.Tool:
    package = f"solc@{version}" if version else "solc"
    return kit.Tool("solc", f"npm install -g {package}", npm="solc", version=version)


def compile_solidity(
    subject: kit.Subject,
    sources: Mapping[str, str],
    options: EvmOptions,
    tools: Mapping[str, kit.InstalledTool],
) -> Compiled:
    unit, name = split_target(options.evm)
    request = solc_request(sources, [unit], options, tools["solc"].version)
    return read_solc_output(run_solc(subject, request, tools), unit, name)


def run_solc(
    subject: kit.Subject, request: Mapping[str, Any], tools: Mapping[str, kit.InstalledTool]
) -> Any:
    solc, given = tools["solc"], json.dumps(request).encode()
    if solc.npm:
        command = [*tools["node"].command, "-e", _SOLC_JS, solc.path]
        done = subject.with_files({"input.json": given}).run(command)
    else:
        done = subject.run([*solc.command, "--standard-json"], given)
    if done.fault or done.status:
        raise kit.CandidateFault(f"solc {done.fault or 'crashed'}")
    return json.loads(done.stdout)


def solc_request(
    sources: Mapping[str, str], units: Sequence[str], options: EvmOptions, version: str
) -> dict[str, Any]:
    numbers, runs = tuple(map(int, re.findall(r"\d+", version)[:3])), options.optimizer_runs
    wanted = ["abi", "evm.bytecode.object", "storageLayout"]
    settings: dict[str, Any] = {
        "remappings": options.remappings,
        "optimizer": {"enabled": runs is not None, "runs": 200 if runs is None else runs},
        "outputSelection": {unit: {"*": wanted} for unit in units},
    }
    # A hash of the source in the code would make every comment change the bytecode.
    if numbers >= _CAN_OMIT_METADATA:
        settings["metadata"] = {"appendCBOR": False}
    elif numbers >= (0, 6):
        settings["metadata"] = {"bytecodeHash": "none"}
    if options.evm_version or numbers >= _KNOWS_PRAGUE:
        settings["evmVersion"] = options.evm_version or "prague"
    if options.via_ir:
        settings["viaIR"] = True
    texts = {unit: {"content": text} for unit, text in sources.items()}
    return {"language": "Solidity", "sources": texts, "settings": settings}


def read_solc_output(output: Mapping[str, Any], unit: str, name: str) -> Compiled:
    if errors := [each for each in output.get("errors", ()) if each["severity"] == "error"]:
        said = "\n".join(each.get("formattedMessage", each["message"]).strip() for each in errors)
        raise kit.CandidateFault(f"solc refuses it: {said[:_LONGEST_COMPLAINT]}")
    contracts = output.get("contracts", {}).get(unit, {})
    deployable = [each for each, made in contracts.items() if made["evm"]["bytecode"]["object"]]
    if name not in deployable and (name or len(deployable) != 1):
        raise kit.CandidateFault(
            f"{unit} must have a deployable contract {name or 'that you name'}, and it has "
            f"{', '.join(deployable) or 'none'}"
        )
    made = contracts[name or deployable[0]]
    if "__" in (bytecode := made["evm"]["bytecode"]["object"]):
        raise kit.CandidateFault("it needs a linked library; make the library's functions internal")
    layout = made.get("storageLayout") or {"storage": []}
    places = [
        f"slot {each['slot']}+{each['offset']}: {_solidity_type(each['type'], layout['types'])}"
        for each in layout["storage"]
    ]
    return Compiled(made["abi"], bytes.fromhex(bytecode), places)


def _solidity_type(key: str, types: Mapping[str, Any], within: Sequence[str] = ()) -> str:
    """Its shape in storage, without the names of structs and contracts."""
    kind, inner = types[key], [*within, key]
    if key in within:
        return "itself"
    if "members" in kind:
        return f"({', '.join(_solidity_type(m['type'], types, inner) for m in kind['members'])})"
    if "value" in kind:
        names = (_solidity_type(kind[part], types, inner) for part in ("key", "value"))
        return f"mapping({' => '.join(names)})"
    if "base" in kind:
        length = kind["label"].rpartition("[")[2]
        return f"{_solidity_type(kind['base'], types, inner)}[{length}"
    label = str(kind["label"])
    return "address" if label.startswith(("contract ", "address")) else label.partition(" ")[0]


def compile_vyper(
    subject: kit.Subject, sources: Mapping[str, str], options: EvmOptions
) -> Compiled:
    files = {f"sources/{unit}": text.encode() for unit, text in sources.items()}
    command = [sys.executable, "-I", "-m", "vyper", "-f", "abi,bytecode,layout", "-p", "sources"]
    if options.evm_version:
        command += ["--evm-version", options.evm_version]
    entry = f"sources/{split_target(options.evm)[0]}"
    done = subject.with_files(files).run([*command, "--no-bytecode-metadata", entry])
    if done.fault or done.status < 0:
        raise kit.CandidateFault(f"Vyper {done.fault or 'crashed'}")
    if done.status:
        said = done.stderr.decode(errors="replace")
        if "No module named vyper" in said:
            raise kit.MissingExtra.of("gas", "A Vyper contract")
        said = said.rpartition("vyper.exceptions.")[2].replace("sources/", "").strip()
        raise kit.CandidateFault(f"Vyper refuses it: {said[:_LONGEST_COMPLAINT]}")
    abi, bytecode, layout = done.stdout.decode().splitlines()[-3:]
    places = list(_vyper_places(json.loads(layout).get("storage_layout", {})))
    return Compiled(json.loads(abi), bytes.fromhex(bytecode.removeprefix("0x")), places)


def _vyper_places(layout: Mapping[str, Any]) -> Iterator[str]:
    for each in layout.values():
        if isinstance(each.get("slot"), int):
            yield f"slot {each['slot']}: {each['type']}"
        else:  # a module's variables
            yield from _vyper_places(each)
