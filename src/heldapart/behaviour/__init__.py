"""What a caller can notice of a call: observing it, varying it, and comparing two observations.

This package is copied into the sandbox and runs under the project's own Python, so it uses the
standard library alone, relative imports, and nothing newer than Python 3.10.
"""
