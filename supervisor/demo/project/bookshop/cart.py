from bookshop import utils

BULK = 3


class Cart:
    def __init__(self):
        self.books = []

    def add(self, book):
        self.books.append(book)
        utils.log(0, f"added {book.slug} at {utils.format_price(book.cents)}")

    def total(self):
        cents = sum(book.cents for book in self.books)
        if len(self.books) >= BULK:
            utils.log(1, "a tenth off for buying in bulk")
            return cents * 9 // 10
        return cents
