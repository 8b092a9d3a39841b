# Write a gate of your own, for a problem with many right answers or a metric of its own.
name: custom
goal: Make change() pay each amount exactly, with as few coins as it can.
artefact: solution.py
minimize: coins                  # from the gate's `score`

gate:
  class: gate.py:Change          # makes the witnesses, judges each answer, and scores them all
  call: solution:change

gap:
  heldApartRule: The Mage sees ten examples; the gate generates witnesses after it commits.
  examples: 10

mage: files:candidates           # ready-made candidates, one a round; try --mage anthropic:MODEL
