# Make a Python function faster while it answers as before.
name: faster
goal: Make count_pairs() faster without changing its answers.
artefact: solution.py
minimize: time                   # paired against the best so far, on new inputs each time

gate:
  call: solution:count_pairs     # gets each input as its arguments; the baseline's answer is right

gap:
  heldApartRule: The Mage sees the examples only; witnesses are generated after it commits.
  examples: examples.jsonl
  witnesses: make.py:witness     # time is measured on these, so make them like your real inputs
  draw: 200
  margin: 0.02                   # the least gain that counts

mage: files:candidates           # ready-made candidates, one a round; try --mage anthropic:MODEL
