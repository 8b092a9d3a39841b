"""Witnesses: a member's question about one of the handbook's ten figures."""

import random

_FIGURES = {
    21: ["how many days do I get for a book", "after how many days is a book due"],
    7: ["how many days do I get for a film", "after how many days is a film due"],
    12: ["how many items can I hold", "what is the limit on items at once"],
    3: ["how many times can I renew", "how many renewals do I get"],
    20: ["what is the daily fine", "how many cents is the fine if I am late"],
    4: ["what is the fee for a lost card", "how many dollars is a new card"],
    15: ["how much is printing", "how many cents is it to print a page"],
    2: ["how many hours do I get in a study room", "what is the limit in hours on a room"],
    45: ["how many minutes do I get on a computer", "what is the length of a computer session"],
    10: ["until what age do children need an adult", "at what age can children come alone"],
}
_OPENINGS = ["", "Hi, ", "Hello, ", "Sorry, ", "Excuse me, ", "Remind me, ", "Good morning, "]
_ENDINGS = ["?", " now?", " today?", ", exactly?", " again?"]


def witness(rng: random.Random) -> dict[str, object]:
    figure = rng.choice(list(_FIGURES))
    question = rng.choice(_OPENINGS) + rng.choice(_FIGURES[figure]) + rng.choice(_ENDINGS)
    return {"input": question[0].upper() + question[1:], "expected": figure}
