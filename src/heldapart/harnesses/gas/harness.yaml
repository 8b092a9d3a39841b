name: gas
goal: Make Savings use less gas, with the same ABI and behaviour.
artefact: Savings.vy
minimize: gas
gate:
  evm: Savings.vy
  arguments: [3600]
  length: 16
gap:
  heldApartRule: >
    The Mage sees two sequences of transactions. The witnesses are drawn after it commits.
  examples: examples.jsonl
  draw: 100
mage: files:candidates           # three ready-made candidates; try --mage anthropic:MODEL
