import unittest

from bookshop import catalogue, receipts, search, site
from bookshop.cart import Cart
from bookshop.stock import Stock


class ShopTest(unittest.TestCase):
    def setUp(self):
        self.books = catalogue.load(site.SHELF)
        self.cart = Cart()
        for book in self.books.values():
            self.cart.add(book)

    def test_three_books_cost_a_tenth_less(self):
        self.assertEqual(self.cart.total(), 3456)

    def test_a_receipt_shortens_long_titles(self):
        self.assertIn("A Field Guide to ...   $7.90", receipts.receipt(self.cart))

    def test_search_ignores_case_and_order(self):
        self.assertEqual(search.find(self.books, "WEST journey"), [self.books["journey-to-the-west"]])

    def test_the_last_copy_sells_once(self):
        stock, book = Stock(), self.books["the-odyssey"]
        stock.receive(book, 1)
        stock.take(book)
        self.assertRaises(LookupError, stock.take, book)

    def test_the_page_shows_prices(self):
        self.assertIn("The Odyssey: $12.50", site.page(self.books))
