"""python -m addition P A OUT [GIVEN]: write the circuit for y² = x³ + A·x + b modulo P to OUT."""

import sys

from . import builder, opsfile

p, a, out, *given = sys.argv[1:]
with open(out, "wb") as file:
    opsfile.write(file, builder.build(int(p), int(a), opsfile.read(given[0]) if given else None))
