# Improve a prompt's accuracy on a table of cases.
name: prompt
goal: Rewrite the prompt so that more tickets go to the right team.
artefact: prompt.md
maximize: accuracy

gate:
  # The solver. This one is a stand-in that matches keywords: it is not a model, and a gain under it
  # says nothing about one. For real use, write anthropic:MODEL or openai:MODEL here.
  prompt: stand_in.py:reply
  scorer: normalised             # or exact, number, regex, json, score.py:function

gap:
  heldApartRule: The Mage sees half of the cases; the sealed half is used once, when the run ends.
  cases: cases.csv               # made-up tickets; bring 400 or more of your own
  columns: {input: ticket, expected: team}

# Ready-made candidates, written with all the cases in view. A model sees only its half:
# try --mage anthropic:MODEL.
mage: files:candidates
