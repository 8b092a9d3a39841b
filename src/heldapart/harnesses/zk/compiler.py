"""Running circom, and a circuit's witness program, in the sandbox."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

from heldapart import kit

from .analysis import r1cs
from .analysis.inputs import Inputs
from .analysis.r1cs import System

Prime = Literal[
    "bn128", "bls12377", "bls12381", "goldilocks", "grumpkin", "pallas", "secq256r1", "vesta"
]
PRIMES = get_args(Prime)
TOOLS = (
    kit.Tool("circom", "npm install -g circom2", npm="circom2", version="2", npm_version=""),
    kit.Tool("node", "apt-get install nodejs (or `brew install node`)"),
)
R1CS, SYMBOLS, PROGRAM, COUNTED = "main.r1cs", "main.sym", "main_js/main.wasm", "counted/main.r1cs"

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PRAGMA = re.compile(r"pragma\s+circom\s+(\d{1,4})\.(\d{1,4})\.(\d{1,4})")
_BATCH_BYTES = 8 * kit.MB


class Compiler:
    """It writes the main component itself, so that a candidate cannot change the interface."""

    def __init__(
        self, tools: Mapping[str, kit.InstalledTool], main: str, prime: str, limits: kit.Limits
    ) -> None:
        self._tools, self._main, self._prime, self._limits = tools, main, prime, limits

    def input_names(self, subject: kit.Subject, texts: Mapping[str, str]) -> list[str]:
        """Only without simplification does every private input keep its wire."""
        made = self._compile(subject, texts, [], [["--O0", "--r1cs", "--sym"]])
        signals = system_of(made).signals
        return list(dict.fromkeys(re.split(r"[.\[]", name)[0] for name in signals))

    def build(
        self,
        subject: kit.Subject,
        texts: Mapping[str, str],
        inputs: Sequence[str],
        counted_at: int = 1,
    ) -> dict[str, bytes]:
        """The circuit at --O1, with every input public; and, if that differs, as it is counted."""
        runs = [["--O1", "--r1cs", "--sym", "--wasm"]]
        if counted_at != 1:
            runs.append([f"--O{counted_at}", "--r1cs", "-o", "counted"])
        made = self._compile(subject, texts, inputs, runs)
        return {name: made[name] for name in (R1CS, SYMBOLS, PROGRAM, COUNTED) if name in made}

    def witnesses(
        self, subject: kit.Subject, system: System, inputs: Sequence[Inputs]
    ) -> Iterator[list[int] | None]:
        """What the witness program makes of each input. None unless it satisfies the system."""
        width = 4 * -(-system.prime.bit_length() // 32)
        size = width * system.wires
        subject, batch = _with_script(subject, "witness.cjs"), max(1, _BATCH_BYTES // size)
        signals = [(_fnv(name), wires) for name, wires in system.signals.items()]
        for start in range(0, len(inputs), batch):
            part = inputs[start : start + batch]
            given = [
                [[*divmod(key, 1 << 32), [hex(each[w]) for w in wires]] for key, wires in signals]
                for each in part
            ]
            done = subject.run(
                [*self._tools["node"].command, "witness.cjs", PROGRAM],
                json.dumps(given),
                seconds=min(self._limits.total, self._limits.seconds * (1 + len(part) / 10)),
            )
            if done.fault or done.status:
                raise kit.CandidateFault(f"its witness program {done.fault or 'crashed'}")
            at, data = 0, done.stdout
            for each in part:
                at += 1
                if not data[at - 1]:
                    yield None
                    continue
                places = range(at, at := at + size, width)
                witness = [int.from_bytes(data[i : i + width], "little") for i in places]
                is_asked = all(witness[wire] == value for wire, value in each.items())
                yield witness if is_asked and system.holds(witness) else None

    def _compile(
        self,
        subject: kit.Subject,
        texts: Mapping[str, str],
        public: Sequence[str],
        runs: Sequence[Sequence[str]],
    ) -> Mapping[str, bytes]:
        listed = f" {{public [{', '.join(public)}]}}" if public else ""
        versions = [found for text in texts.values() for found in _PRAGMA.findall(text)]
        version = ".".join(max(versions, key=lambda v: list(map(int, v)), default="200"))
        main = f'pragma circom {version};\ninclude "included/{next(iter(texts))}";\n'
        main += f"component main{listed} = {self._main};\n"
        files = {f"included/{name}": text.encode() for name, text in texts.items()}
        files |= {"main.circom": main.encode(), "counted/.keep": b""}
        subject = _with_script(subject.with_files(files), "compile.cjs")
        lines = [["main.circom", "--prime", self._prime, *run] for run in runs]
        circom = self._tools["circom"]
        commands = [[*circom.command, *line] for line in lines]
        if circom.npm:  # the package's own command opens every folder above, and may not here
            flags = ["--no-warnings", "--experimental-wasi-unstable-preview1"]
            script = ["compile.cjs", f"{circom.path}/circom.wasm", json.dumps(lines)]
            commands = [[*self._tools["node"].command, *flags, *script]]
        made: dict[str, bytes] = {}
        for command in commands:
            done = subject.run(command, writable=True, seconds=self._limits.total)
            if done.fault or done.status < 0:
                raise kit.CandidateFault(f"circom {done.fault or 'crashed'}")
            if done.status:
                raise kit.CandidateFault(f"circom refuses it: {_complaint(done)}")
            made |= done.files
        return made


def system_of(product: Mapping[str, bytes]) -> System:
    try:
        return r1cs.read(product[R1CS], "The circuit", product[SYMBOLS].decode())
    except kit.BadInput as refusal:
        raise kit.CandidateFault(refusal.message) from None


def count_of(product: Mapping[str, bytes]) -> int:
    return r1cs.read_header(product.get(COUNTED) or product[R1CS], "The circuit").constraints


def _with_script(subject: kit.Subject, name: str) -> kit.Subject:
    return subject.with_files({name: Path(__file__).with_name(name).read_bytes()})


def _complaint(done: kit.Completed) -> str:
    said = _COLOUR.sub("", (done.stderr or done.stdout).decode(errors="replace"))
    said = said[max(said.find("error"), 0) :].partition("previous errors were found")[0]
    return re.sub(r'"(?:[^"\n]*/)?included/([^"\n]*)"', r"\1", said)[:1200].strip()


def _fnv(name: str) -> int:
    """The 64-bit FNV-1a hash, by which a witness program knows its inputs."""
    value = 0xCBF29CE484222325
    for byte in name.encode():
        value = (value ^ byte) * 0x100000001B3 % (1 << 64)
    return value
