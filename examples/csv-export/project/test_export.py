import unittest

from export import to_csv


class Export(unittest.TestCase):
    def test_has_every_column(self):
        customers = [{"id": 1, "name": "Tea Rooms", "email": "orders@tea.test"}]
        self.assertEqual(to_csv(customers), "id,name,email\n1,Tea Rooms,orders@tea.test\n")
