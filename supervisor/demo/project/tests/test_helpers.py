import unittest

from bookshop.utils import format_price, parse_price, shorten, slugify


class HelpersTest(unittest.TestCase):
    def test_prices_go_both_ways(self):
        self.assertEqual(format_price(parse_price("$7.9")), "$7.90")

    def test_a_slug_has_only_words(self):
        self.assertEqual(slugify("Oxen, Vol. 2"), "oxen-vol-2")

    def test_short_text_is_left_alone(self):
        self.assertEqual(shorten("Oxen", 4), "Oxen")
