"""The parts of `speed.py` and `cluster.py`."""
