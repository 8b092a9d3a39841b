name: prompt
goal: >
  Shorten the handbook of this made-up library. A reader who has only the handbook must still be
  able to answer members' questions about every rule and figure in it.
artefact: handbook.md
minimize: words
constraints:
  accuracy: {min: 0.9}
gate:
  # A stand-in that picks a sentence by shared words. It is not a model, and a gain under it says
  # nothing about one. For a real solver: --set gate.prompt=anthropic:MODEL
  prompt: stand_in.py:reply
  instructions: Answer the question from this handbook, with one number.
  scorer: number
gap:
  heldApartRule: >
    The Mage sees five questions; the others are generated after each proposal is fixed.
  examples: examples.csv
  witnesses: questions.py:witness
  draw: 200
mage: files:candidates           # three ready-made candidates; try --mage anthropic:MODEL
