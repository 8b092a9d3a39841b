"""The ecdsa.fail evaluator: read an ops file, draw test points, simulate, count the failures."""

from importlib.util import find_spec

from heldapart.kit import MissingExtra

if not all(map(find_spec, ("numba", "numpy", "zstandard"))):
    raise MissingExtra.of("pqc", "The circuit evaluator")
