import unittest

from wordstats import commonest, words


class Wordstats(unittest.TestCase):
    def test_words(self):
        self.assertEqual(words("The cat, the hat."), ["the", "cat", "the", "hat"])

    def test_commonest(self):
        self.assertEqual(commonest(["b", "a", "b", "c", "b", "a"], 2), [("b", 3), ("a", 2)])
