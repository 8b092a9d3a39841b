# Improve a program in any language: a case on standard input, its answer on standard output.
name: command
goal: Make the program that writes Roman numerals shorter without changing what it prints.
artefact: roman.awk
minimize: bytes                  # or time

gate:
  command: awk -f roman.awk      # runs in the sandbox, in the candidate's folder, once for a case
  # build: cc -O2 -o roman roman.c   # for a compiled language, with `command: ./roman`

gap:
  heldApartRule: The Mage sees the examples only; witnesses are generated after it commits.
  examples: examples.jsonl
  witnesses: make.py:witness
  draw: 80                       # each is a process, so put many lines in one

mage: files:candidates           # ready-made candidates, one a round; try --mage anthropic:MODEL
