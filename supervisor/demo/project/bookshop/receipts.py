from bookshop.utils import format_price, log, shorten


def receipt(cart):
    lines = [f"{shorten(book.title, 20):<20} {format_price(book.cents):>7}" for book in cart.books]
    lines.append(f"{'Total':<20} {format_price(cart.total()):>7}")
    log(1, f"printed a receipt of {len(lines)} lines")
    return "\n".join(lines)
