import unittest

import shop


class Quote(unittest.TestCase):
    def test_total_includes_shipping(self):
        self.assertEqual(shop.quote("tea", "pot")["total"], 3350)
