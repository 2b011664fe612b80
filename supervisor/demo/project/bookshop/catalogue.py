from dataclasses import dataclass

from bookshop import utils


@dataclass(frozen=True)
class Book:
    slug: str
    title: str
    cents: int


def load(lines):
    books = {}
    for line in lines:
        title, _, price = line.rpartition(";")
        if not title:
            utils.log(2, f"skipped a line with no price: {line}")
            continue
        book = Book(utils.slugify(title), title, utils.parse_price(price))
        books[book.slug] = book
    utils.log(1, f"loaded {len(books)} books")
    return books
