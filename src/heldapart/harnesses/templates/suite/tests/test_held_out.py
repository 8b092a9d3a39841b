import unittest

from intervals import merge


class HeldOut(unittest.TestCase):
    def test_none(self) -> None:
        self.assertEqual(merge([]), [])

    def test_touching(self) -> None:
        self.assertEqual(merge([(2, 3), (1, 2), (3, 4)]), [(1, 4)])

    def test_one_inside_another(self) -> None:
        self.assertEqual(merge([(1, 9), (2, 3), (5, 6)]), [(1, 9)])
