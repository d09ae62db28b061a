"""A recursive-descent parser that accepts and rejects the same syntax as ptxas."""
