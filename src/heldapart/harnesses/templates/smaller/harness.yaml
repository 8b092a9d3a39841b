# Make a Python function smaller while it answers as before.
name: smaller
goal: Make slugify() smaller without changing its answers.
artefact: solution.py            # what the Mage may change: a file, or a list of files and globs
minimize: nodes                  # of the syntax tree; or bytes, lines, words

gate:
  call: solution:slugify         # gets each input as its arguments; the baseline's answer is right

gap:
  heldApartRule: The Mage sees the examples only; witnesses are generated after it commits.
  examples: examples.jsonl       # the Mage sees these
  witnesses: make.py:witness     # and never these: a generator, or a file like the examples
  draw: 1000

mage: reduce                     # a search that needs no key; try --mage anthropic:MODEL
limits: {seconds: 1}             # for one case
