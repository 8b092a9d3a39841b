import unittest

from intervals import merge


class Seen(unittest.TestCase):
    def test_apart(self) -> None:
        self.assertEqual(merge([(5, 6), (1, 2)]), [(1, 2), (5, 6)])

    def test_overlapping(self) -> None:
        self.assertEqual(merge([(1, 4), (3, 8)]), [(1, 8)])
