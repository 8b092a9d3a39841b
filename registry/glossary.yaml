# The project's words. Every reviewer is shown this file.
format: 1
terms:
  Mage: the seat that proposes candidates
  Swordsman: the gate, deterministic code that proves a candidate
  Gap: what keeps the witnesses from the Mage, and draws them after it commits
  harness: a folder with harness.yaml
  artefact: the files that the Mage may change
  example: a test case that the Mage may see
  witness: a test case that it may not
  mirage: a candidate that passed the examples and not the witnesses
  result: the signed record of a validated candidate
  κ: the SHA-256 of an object's canonical JSON
