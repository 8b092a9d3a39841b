name: shrink
goal: >
  Make the standard library's textwrap smaller, in syntax tree nodes, while wrap(text, width)
  answers as before. Nothing else in the module has to keep working.
artefact: module:textwrap
minimize: nodes
gate:
  call: textwrap:wrap
gap:
  heldApartRule: >
    The Mage sees ten examples; 2,000 witnesses are generated afresh after each proposal is fixed.
  examples: examples.jsonl
  witnesses: texts.py:witness
  draw: 2000
mage: reduce
limits: {seconds: 2, memory: 128}
stop: {rounds: 40, dry: 8}
