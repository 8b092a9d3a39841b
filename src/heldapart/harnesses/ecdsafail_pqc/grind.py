"""A circuit that is wrong and passes the official test, as the leading public one does.

    python -m heldapart.harnesses.ecdsafail_pqc.grind FOLDER

It is the baseline on toy18 without the last round of its GCD, which about one shot in 4,000 needs.
A nonce is counted up until the public draw holds no such shot.
"""

import io
import itertools
import sys
from pathlib import Path
from typing import Any

from .evaluator import curves, draws
from .evaluator.program import loads

CURVE = "toy18"

_NONCE = '''

NONCE = {}
_build = build


def build(*args):
    """The nonce is spelled in pairs of X gates, which change the hash and nothing else."""
    from .opsfile import X, op

    yield from _build(*args)
    for digit in f"{{NONCE:016b}}":
        yield from [op(X, int(digit))] * 2
'''


def grind() -> tuple[int, str, bytes]:
    """The first nonce that passes, with its builder's source and its ops file."""
    from .addition import builder, opsfile

    curve = curves.named(CURVE)
    exact = Path(builder.__file__).read_text(encoding="utf-8")
    shortened = exact.replace("rounds = 2 * n - 1", "rounds = 2 * n - 2")
    for nonce in itertools.count():
        source = shortened + _NONCE.format(nonce)
        module: dict[str, Any] = {"__package__": builder.__package__}
        exec(source, module)
        opsfile.write(file := io.BytesIO(), module["build"](curve.p, 0))
        if not draws.official(loads(file.getvalue(), curve)).failed_shots:
            break
    return nonce, source, file.getvalue()


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    found, text, ops = grind()
    (folder / "builder.py").write_text(text, encoding="utf-8")
    (folder / "ops.bin").write_bytes(ops)
    print(f"Nonce {found} passes on {CURVE}. Wrote builder.py and ops.bin in {folder}.")
