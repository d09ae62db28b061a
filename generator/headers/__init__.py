"""Finding and fetching headers, and the short ones of our own in `stand_ins/`."""
