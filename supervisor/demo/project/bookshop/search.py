import bookshop.utils as helpers


def find(books, query):
    words = set(helpers.slugify(query).split("-"))
    found = [book for slug, book in books.items() if words <= set(slug.split("-"))]
    helpers.log(0, f"{helpers.shorten(query, 30)!r} found {len(found)} books")
    return found
