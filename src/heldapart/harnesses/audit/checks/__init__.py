"""The checks: pure functions of a `Suite`. None of them reads a file, a network or a model."""
