"""A recursive-descent parser that draws the line between right and wrong where ptxas does."""
