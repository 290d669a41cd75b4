import unittest

from price import with_tax


class Price(unittest.TestCase):
    def test_tax(self):
        total = with_tax(100)
        self.assertEqual([total, total], [120, 125])
