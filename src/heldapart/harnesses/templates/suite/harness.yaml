# Improve code that has a test suite, with some of the test files held out.
name: suite
goal: Make merge() simpler while its tests pass.
artefact: intervals.py
context: tests                   # what else a candidate needs; `project: ..` gives it a whole project
minimize: nodes                  # or time, or a metric that `benchmark` prints

gate:
  suite: python -m unittest discover -v -s tests   # or pytest, go test -v, cargo test, …
  held_out: tests/test_held_out.py                 # the Mage never sees these
  # benchmark: python train.py --seed {seed}       # prints `loss: 0.25`, for `minimize: loss`

gap:
  heldApartRule: The Mage sees one test file; the other is laid out only after it commits.

mage: files:candidates           # ready-made candidates, one a round; try --mage anthropic:MODEL
