from collections import Counter

from bookshop.utils import log


class Stock:
    def __init__(self):
        self.copies = Counter()

    def receive(self, book, copies):
        self.copies[book.slug] += copies
        log(1, f"received {copies} of {book.slug}")

    def take(self, book):
        if not self.copies[book.slug]:
            raise LookupError(f"{book.title} is sold out")
        self.copies[book.slug] -= 1
        log(0 if self.copies[book.slug] else 1, f"{self.copies[book.slug]} of {book.slug} left")
