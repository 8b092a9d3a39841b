name: speedup
goal: Make distance(a, b), the Levenshtein distance, faster without changing its answers.
artefact: levenshtein.py
minimize: time
gate:
  call: levenshtein:distance
gap:
  heldApartRule: >
    The Mage sees six short examples. Witnesses are generated after each proposal is fixed, and
    every timed call gets new ones.
  examples: examples.jsonl
  witnesses: pairs.py:witness
  draw: 200
mage: files:candidates           # three ready-made candidates; try --mage anthropic:MODEL
