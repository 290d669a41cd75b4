import random
import unittest


class Queue(unittest.TestCase):
    def test_reply_comes_in_time(self):
        """Stands for a race: it passes seven times in ten, whatever the code does."""
        self.assertLess(random.random(), 0.7)
