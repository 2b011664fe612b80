"""Plans: reading, checking, ordering and expanding them."""
