# The versions that this project's documents may name, and the one that they may call current.
format: 1
artifacts:
  heldapart:
    current: 0.1.0
    lineage: [0.1.0]
