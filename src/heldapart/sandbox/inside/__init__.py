"""The code that runs inside the sandbox.

The worker cannot read this package, so the engine sends it these modules. They import little:
all that the worker holds is copied by every fork, and seen by every candidate.
"""
