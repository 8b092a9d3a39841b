import random
import sys

from wordstats import commonest, words

rng = random.Random(int(sys.argv[1]))
vocabulary = ["".join(rng.choices("abcdefgh", k=rng.randint(3, 9))) for _ in range(300)]
text = ", ".join(rng.choices(vocabulary, k=2000)).title()
for _ in range(10):
    found = commonest(words(text), 1)
print([count for _, count in found])
