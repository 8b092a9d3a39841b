name: circles
goal: >
  Place 26 circles in the unit square, none overlapping, so that the sum of their radii is as large
  as it can be. The record is 2.635983.
artefact: packing.py
maximize: radii
gate:
  class: gate.py:Packing
gap:
  heldApartRule: >
    Nothing is hidden, since there is one problem: the candidate returns circles and never a score,
    and the gate checks every constraint in exact rational arithmetic.
  census: true
  margin: 1e-7                   # the least gain that counts, so that rounding sets no record
mage: class:search.py:Hopping    # a search that needs no key; try --mage anthropic:MODEL
limits: {seconds: 60}
stop: {dry: 2, target: 2.635982}
