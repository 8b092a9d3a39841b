"""python -m addition P A OUT [GIVEN]: write the circuit for y² = x³ + A·x + b modulo P to OUT."""

import sys

from . import builder, opsfile

p, a, out, *path = sys.argv[1:]
given = opsfile.Stored(*path) if path else None
with open(out, "wb") as file:
    opsfile.write(file, builder.build(int(p), int(a), given))
