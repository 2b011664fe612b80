import sys
from html import escape
from pathlib import Path

from bookshop import catalogue, utils

SHELF = ["The Odyssey;$12.50", "Journey to the West;$18", "A Field Guide to Oxen;$7.9"]


def page(books):
    items = [f"<li>{escape(book.title)}: {utils.format_price(book.cents)}</li>" for book in books.values()]
    return f"<!doctype html><title>Bookshop</title><h1>Bookshop</h1><ul>{''.join(items)}</ul>"


def build(folder):
    folder.mkdir(exist_ok=True)
    (folder / "index.html").write_text(page(catalogue.load(SHELF)))
    utils.log(1, f"built the site in {folder}")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
