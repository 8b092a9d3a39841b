"""Runs in the sandbox beside the baseline, and turns a function's type hints into expressions.

Each expression makes a value from `rng` with the functions of `makers.py`. This package is copied
there as text, so it imports nothing from heldapart.
"""
